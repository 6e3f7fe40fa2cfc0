# %% [markdown]
# # Choosing a prior
#
# | Prior | What it shrinks | Guarantee at the training rows | Needs |
# |---|---|---|---|
# | `"stein"` | Every direction alike | Dominates OLS | 3 to shrink; more rows than columns |
# | `"adaptive"` | Weak directions harder | Dominates OLS | The same |
# | `"ridge"` | Weak directions much harder | None | Any shape of data |
# | `"flexible"` | Also adds curves, interactions and a noise model | None | The rows at hand |
# | `"flat"` | Nothing | Is OLS | More rows than columns |
#
# None has anything to tune. The guarantee concerns prediction under the normal linear model; see
# [Is shrinkage safe for my new rows?](safety.md)
#
# ## Ask the data
#
# `compare_priors` predicts each row from all the others, under each prior. `gain` is the
# mean log score less that of OLS, and `gain_se` is its standard error.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from bayeshrink import ShrinkOLS, datasets

survey = datasets.load("anes96")
formula = "age ~ TVnews + educ + income + selfLR + ClinLR + DoleLR + PID + vote + log1p(popul)"
print(ShrinkOLS.from_formula(formula, survey.iloc[::20]).fit().compare_priors().round(3))

# %% [markdown]
# Every prior beats OLS here, and ridge most. With all 944 rows, shrinkage alone has next to nothing
# to gain. The [flexible prior](flexible.md) still does, because the formula is not quite right.

# %%
print(ShrinkOLS.from_formula(formula, survey).fit().compare_priors().round(3))

# %% [markdown]
# Ridge has no guarantee, and can lose. It expects the signal to lie where the predictors vary most.
# On Longley's nearly collinear series it scores below OLS, though with 16 rows the standard error
# is large. The two priors with a guarantee shrink little, and lose nothing.

# %%
print(
    ShrinkOLS.from_formula("TOTEMP ~ .", datasets.load("longley")).fit().compare_priors().round(3)
)

# %% [markdown]
# ## More columns than rows
#
# The Tecator data hold the near-infrared spectra of meat samples, in 100 channels, recorded on a
# Tecator Infratec Food and Feed Analyzer. We predict fat content from 39 samples. Least squares
# does not exist, so neither do the priors that improve on it, and the default becomes ridge. It
# integrates over its penalty, and its intervals allow for not knowing it.

# %%
meats = datasets.load("tecator").drop_duplicates()
train = meats.iloc[::5]
test = meats.drop(train.index)
res = ShrinkOLS.from_formula("fat ~ . - water - protein", train).fit()
table = res.get_prediction(test).summary_frame()
print(f"{res.nobs} rows, {len(res.params)} coefficients, {res.edf:.1f} effective coefficients")
print(f"Held-out RMSE {np.sqrt(np.mean((test.fat - table['mean']) ** 2)):.2f}", end=", ")
print(f"against a standard deviation of {test.fat.std():.2f}")
print(f"95% intervals cover {test.fat.between(table.obs_ci_lower, table.obs_ci_upper).mean():.1%}")

# %% [markdown]
# The error is about a third of the spread in fat, and the intervals cover a little less than they
# should. There are no tests and no guarantee here. Without held-out rows, check the fit by leaving
# each row out: if the predictive distributions are calibrated, the line stays mostly within the
# band. With so few rows, only a gross fault would show.

# %% Leave-one-out calibration of the ridge fit to the Tecator data
res.plot_calibration()

# %% [markdown]
# ## A kernel basis
#
# A basis may also have more functions than there are rows. Here 60 Gaussian bumps are fitted to 30
# simulated points. A formula can call your own functions; `s(x)` is the ready-made curve.

# %% Sixty Gaussian bumps fitted to thirty points give a smooth curve near the true one
rng = np.random.default_rng(0)


def truth(x):
    return np.sin(x) + x / 4


def bumps(x):
    return np.exp(-(np.subtract.outer(np.asarray(x), np.linspace(0, 10, 60)) ** 2) / 2)


curve = pd.DataFrame({"x": rng.uniform(0, 10, 30)})
curve["y"] = truth(curve.x) + rng.normal(0, 0.3, 30)
smooth = ShrinkOLS.from_formula("y ~ bumps(x)", curve, prior="ridge").fit()
print(f"{smooth.edf:.1f} effective coefficients; noise s.d. {smooth.scale**0.5:.2f}, truly 0.30")

smooth.plot_prediction("x")
grid = np.linspace(curve.x.min(), curve.x.max(), 200)
plt.plot(grid, truth(grid), "k--", linewidth=1)

# %% [markdown]
# The dashed line is the true curve. The amount of smoothing came from the data; the width of the
# bumps was our choice, and `loo().log_score.mean()` can compare such choices.
