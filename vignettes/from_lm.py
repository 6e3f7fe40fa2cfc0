# %% [markdown]
# # Coming from `lm` and statsmodels
#
# The formulas are R's and the names are statsmodels'.
#
# | R | statsmodels | bayeshrink |
# |---|---|---|
# | `lm(f, df)` | `smf.ols(f, df).fit()` | `ShrinkOLS.from_formula(f, df).fit()` |
# | `summary(fit)` | `res.summary()` | the same |
# | `coef(fit)`, `vcov(fit)` | `res.params`, `res.cov_params()` | the same, but shrunken |
# | `confint(fit)` | `res.conf_int()` | the same, from least squares |
# | `predict(fit, new)` | `res.predict(new)` | the same, but shrunken |
# | `predict(..., interval=)` | `res.get_prediction(new)` | the same, but shrunken |
# | `lmer(y ~ x + (1\|g))` | `smf.mixedlm(...)` | `from_formula("y ~ x + (1\|g)", df)` |
# | `gam(y ~ s(x))` | `GLMGam(...)` | `from_formula("y ~ s(x)", df)` |
# | `lm(..., weights=w)` | `smf.wls(..., weights=w)` | `from_formula(..., weights="w")` |
# | `saveRDS(fit, path)` | `res.save(path)` | the same, with no pickle |
#
# ## The flat prior is least squares

# %%
import numpy as np
import statsmodels.formula.api as smf
from statsmodels.iolib.summary2 import summary_col

from bayeshrink import ShrinkError, ShrinkOLS, datasets

penguins = datasets.load("penguins")
formula = "body_mass_g ~ species * sex + flipper_length_mm"
theirs = smf.ols(formula, penguins).fit()
ours = ShrinkOLS.from_formula(formula, penguins, prior="flat").fit()

new = penguins.iloc[[0, 200, 300]]
print(np.allclose(ours.params, theirs.params), np.allclose(ours.bse, theirs.bse))
print(np.allclose(*(fit.get_prediction(new).summary_frame() for fit in (ours, theirs))))

# %% [markdown]
# ## R's spellings work
#
# `.` means every other column, `^` crosses terms, and `log`, `sqrt`, `factor`, `poly` and `offset`
# need no import. Incomplete rows are dropped, and the summary counts them.

# %%
res = ShrinkOLS.from_formula(
    "log(body_mass_g) ~ species + sex + poly(flipper_length_mm, 2) + factor(year)", penguins
).fit()
print(res.summary())

# %% [markdown]
# With 333 rows for 8 coefficients and a strong signal, almost nothing is shrunk, and there is
# almost nothing to gain. That is the usual case when rows far outnumber columns.
#
# Every new row gets an output row with its own label; penguin 3 was not measured. For a logged
# response, `original_scale` gives the median and the interval in grams.

# %%
print(res.get_prediction(penguins.iloc[[0, 3, 200]]).original_scale().round())

# %% [markdown]
# `plot_prediction` varies one column and averages over the rows' other values. The points are
# partial residuals: the data, moved to that same average.

# %% The fitted curve of log body mass along flipper length, with its bands
res.plot_prediction("flipper_length_mm")

# %% [markdown]
# A mistake gets an error that names it.

# %%
try:
    res.predict(new.assign(species="Emperor"))
except ShrinkError as error:
    print(error)

# %% [markdown]
# ## Two kinds of interval
#
# Shrinkage biases each coefficient toward zero in return for better predictions, so a credible
# interval can miss a real effect far more often than its level suggests. Claims about one
# coefficient therefore rest on least squares: `pvalues`, `t_test` and `f_test` are OLS's under any
# prior, and `conf_int` is OLS's interval, stretched where needed to hold `params`. For R's
# `anova(small, big)`, call `big.compare_f_test(small)`; for `anova(fit)`, call `res.anova(typ=1)`.
# statsmodels' own `anova_lm` refuses a shrunken fit.
#
# `toward` names a submodel to shrink toward. Its terms get no prior of their own, though their
# estimates move as the others are shrunk. Here are 34 penguins, with a model too rich for so few.

# %%
few = penguins.dropna().iloc[::10]
rich = "body_mass_g ~ species + sex + island + factor(year) + bill_length_mm + bill_depth_mm"
small = ShrinkOLS.from_formula(rich, few, toward="species + sex").fit()
print(small.t_test("sex[T.male] = 0"))

# %% [markdown]
# ## Tables for a paper
#
# Fits go into statsmodels' `summary_col`, and into stargazer and maketables. A shrunken
# estimate has no test of its own, so it should have no stars.

# %%
print(summary_col([small, small.ols], "%.1f", ["Shrunken", "OLS"], include_r2=False))
