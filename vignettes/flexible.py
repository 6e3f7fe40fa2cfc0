# %% [markdown]
# # What did the formula miss?
#
# With many rows, shrinking a straight-line model gains almost nothing. What costs predictions then
# is what the formula leaves out. `prior="flexible"` adds it, and says what it found.
#
# The data are I-Cheng Yeh's tests of the strength of concrete. A mixture was often tested at
# several ages, so we hold out whole mixtures: one in every four.

# %%
import pandas as pd

from bayeshrink import ShrinkOLS, datasets

concrete = datasets.load("concrete").drop_duplicates()
recipe = ["cement", "slag", "ash", "water", "plasticizer", "coarse", "fine"]
concrete["mixture"] = concrete.groupby(recipe).ngroup()
held = concrete.mixture % 4 == 0
train, test = concrete[~held], concrete[held]

plain = ShrinkOLS.from_formula("strength ~ . - mixture", train).fit()
print(plain.compare_priors(groups="mixture").round(3))

# %% [markdown]
# The priors that only shrink give least squares back. The flexible one is far ahead.
#
# ## What was missed

# %%
flexible = plain.with_prior("flexible")
print(flexible.summary())

# %% The size of each addition: the bend in age is far the largest
flexible.plot_components()

# %% [markdown]
# Much is missed, but one thing matters most: the bend in age.

# %% Strength rises steeply in the first weeks, and then levels off
flexible.plot_prediction("age")

# %% [markdown]
# ## A better formula
#
# That shape suggests the logarithm of age. The summary also found that the ingredients bend, that
# some of them interact with age, and that the noise is unequal. All that fits in a formula.

# %%
better = ShrinkOLS.from_formula(
    "strength ~ s(log(age)) + log(age) * (cement + slag + ash + water) + coarse"
    " + s(cement) + s(slag) + s(ash) + s(water) + s(plasticizer) + s(fine)",
    train,
    variance="mean",
).fit()
fits = {"least squares": plain.ols, "flexible": flexible, "better formula": better}


def scores(fit):
    table = fit.get_prediction(test).summary_frame()
    return {
        "log score": fit.log_score(test),
        "RMSE": ((test.strength - table["mean"]) ** 2).mean() ** 0.5,
        "coverage": test.strength.between(table.obs_ci_lower, table.obs_ci_upper).mean(),
    }


print(pd.DataFrame({name: scores(fit) for name, fit in fits.items()}).T.round(2))

# %% [markdown]
# The better formula has most of the gain, and its terms can be named and tested. The flexible fit
# still predicts best. Every interval covers less than 95% here: tests of one mixture are alike, so
# a new mixture is harder to predict than a new row. That is why `compare_priors` was given
# `groups`. Neither richer fit has the paper's guarantee.
