# %% [markdown]
# # Pooled countries and a curve
#
# How does life expectancy follow income? Gapminder has twelve records for each of 142 countries.
# We keep a fifth of them at random, so that some countries have seven rows and some have none, as
# groups do in most real data.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from bayeshrink import ShrinkOLS, datasets

world = datasets.load("gapminder")
world["income"] = np.log10(world.gdp)
train = world.sample(frac=0.2, random_state=0)
test = world.drop(train.index)

res = ShrinkOLS.from_formula("life ~ s(income) + year + (1|country)", train).fit()
print(res.summary())

# %% [markdown]
# `(1|country)` gives each country its own level, and `s(income)` a curve. How much each may vary is
# integrated out, so there is nothing to tune and no fit is singular.
#
# ## Pooling
#
# A country's own estimate is its rows' mean distance from the curve and the trend. Its pooled
# effect is drawn toward zero, and the more so the fewer rows it has.

# %% Each country's own estimate and its pooled effect: those with one row move most
effects = res.group_effects("country")
typical = res.predict(train.assign(country="none of them"))
own = (train.life - typical).groupby(train.country).mean()[effects.index]
x = effects.rows + np.random.default_rng(0).uniform(-0.35, 0.35, len(effects))

figure, ax = plt.subplots(figsize=(6, 3.8), layout="constrained")
ax.vlines(x, own, effects.estimate, color="grey", linewidth=0.7)
ax.plot(x, own, "s", color="#D55E00", markersize=3, fillstyle="none", label="Its own rows")
ax.plot(x, effects.estimate, "o", color="#0072B2", markersize=3, label="Pooled")
ax.axhline(0, color="grey", linewidth=0.8)
ax.set(xlabel="Rows for the country", ylabel="Years above the curve and the trend")
figure.legend(loc="outside upper right", ncols=2, frameon=False)

# %% [markdown]
# ## The curve
#
# The line is the mean over the rows, had each one that income.

# %% Life expectancy rises with the logarithm of income, and levels off among the richest
res.plot_prediction("income")
print(res.slopes("income", at=[3, 3.5, 4, 4.5]).iloc[:, :4].round(1))

# %% [markdown]
# ## A new country
#
# A country that the fit never saw is predicted as a new draw, with a wider interval.

# %%
seen = test.country.isin(train.country)
best_known, unseen = effects.rows.idxmax(), test.country[~seen].iloc[0]
rows = test[test.country.isin([best_known, unseen])].groupby("country").tail(1).set_index("country")
table = res.get_prediction(rows).summary_frame()[["mean", "obs_ci_lower", "obs_ci_upper"]]
print(table.assign(observed=rows.life, rows=effects.rows).fillna(0).round(1))

# %% [markdown]
# ## Did it help?
#
# A coefficient for each country cannot predict a new one at all, so it has no score there.

# %%
fits = {
    "no countries": ShrinkOLS.from_formula("life ~ income + year", train, prior="flat").fit(),
    "unpooled": ShrinkOLS.from_formula("life ~ income + year + country", train, prior="flat").fit(),
    "pooled, with the curve": res,
    "and a trend for each": ShrinkOLS.from_formula(
        "life ~ s(income) + s(year) + (year|country)", train
    ).fit(),
}
scores = {
    name: {
        "countries seen": fit.log_score(test[seen]),
        "new countries": np.nan if name == "unpooled" else fit.log_score(test[~seen]),
    }
    for name, fit in fits.items()
}
print(pd.DataFrame(scores).T.round(2))
print(f"Leaving out each country foresaw {res.loo(groups='country').log_score.mean():.2f}.")

# %% [markdown]
# Countries differ far more than a country's rows do, so pooling moves the known ones only a little.
# Its chief gain here is an honest prediction for a new one. Letting each country have its own trend
# helps most. None of these fits has the paper's guarantee.
