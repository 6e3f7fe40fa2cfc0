# %% [markdown]
# # Quickstart
#
# With few rows for each coefficient, least squares fits noise. bayeshrink fits the same formula,
# shrinks the coefficients by an amount that the data choose, and gives the exact predictive
# distribution of new responses.
#
# How conservative does a survey respondent say they are, from 1 to 7, given their other answers? We
# fit 48 respondents to the 1996 American National Election Study, and keep the other 896 to check
# the predictions.

# %%
import pandas as pd

from bayeshrink import ShrinkOLS, datasets

survey = datasets.load("anes96")
train = survey.iloc[::20]
test = survey.drop(train.index)

formula = "selfLR ~ PID + vote + ClinLR + DoleLR + TVnews + age + educ + income + log1p(popul)"
res = ShrinkOLS.from_formula(formula, train).fit()
print(res.summary())

# %% [markdown]
# The summary sets the shrunken coefficients beside those of ordinary least squares (OLS), and its
# notes say what was shrunk. The default prior, Stein's, pulls every slope toward zero by the same
# fraction.

# %% Each shrunken coefficient lies nearer zero than OLS's, with a narrower interval
ax = res.plot_coefficients(standardize=True)

# %% [markdown]
# ## Predict
#
# The columns are those of statsmodels: an interval for the mean, and a wider one for a new
# response.

# %%
print("\nPredictions for three new respondents:")
print(res.get_prediction(test.head(3)).summary_frame().round(1))

# %% [markdown]
# ## Did it help?
#
# `res.ols` is the least-squares fit of the same model. The log score is the mean log predictive
# density of the held-out answers; higher is better.


# %%
def scores(fit, rows):
    table = fit.get_prediction(rows).summary_frame()
    return {
        "log score": fit.log_score(rows),
        "RMSE": ((rows.selfLR - table["mean"]) ** 2).mean() ** 0.5,
        "95% width": (table.obs_ci_upper - table.obs_ci_lower).mean(),
        "coverage": rows.selfLR.between(table.obs_ci_lower, table.obs_ci_upper).mean(),
    }


print("\nOn the 896 held-out respondents:")
print(pd.DataFrame({"shrunken": scores(res, test), "OLS": scores(res.ols, test)}).T.round(3))

# %% [markdown]
# The shrunken fit has the better score, the smaller error and the narrower intervals. Both fits
# cover more than 95% here, because this sample happens to overstate the noise. One sample can
# mislead, so here are all 20 ways to take every twentieth respondent.

# %%
found = []
for start in range(20):
    rows = survey.iloc[start::20]
    fit, rest = ShrinkOLS.from_formula(formula, rows).fit(), survey.drop(rows.index)
    found.append(pd.DataFrame({"shrunken": scores(fit, rest), "OLS": scores(fit.ols, rest)}).T)
wins = sum(table["log score"].idxmax() == "shrunken" for table in found)
print("\nThe mean over all 20 samples:")
print((sum(found) / 20).round(3))
print(f"The shrunken fit has the better log score in {wins} of 20.")

everyone = ShrinkOLS.from_formula(formula, survey).fit()
print(f"Shrinkage with 48 rows: {res.shrinkage:.0%}. With all 944: {everyone.shrinkage:.0%}.")

# %% [markdown]
# ## Limits
#
# - Gains are small when rows far outnumber columns: with all 944 rows, little is shrunk.
# - "Dominates least squares" is a guarantee about prediction, on average, under the normal linear
#   model. [Is shrinkage safe for my new rows?](safety.md) says exactly what it covers.
# - For a claim about one coefficient, use the least-squares interval and p-value.

# %% [script]
if __name__ == "__main__":
    import tempfile

    with tempfile.NamedTemporaryFile(prefix="quickstart-", suffix=".png", delete=False) as file:
        ax.figure.savefig(file, dpi=150)
    print(f"The plot of the coefficients is in {file.name}")
