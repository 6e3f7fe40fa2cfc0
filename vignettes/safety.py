# %% [markdown]
# # Is shrinkage safe for my new rows?
#
# Shrinkage helps on average, but whether it can hurt depends on the rows to be predicted.
# `dominance` says what the rows that you have stand to gain and lose, and what to do.
#
# Its claims are about prediction under the normal linear model, on average over samples. They say
# nothing about one coefficient, one sample, or a model that is wrong.
#
# ## Fit
#
# We predict age from a survey's other answers, with 48 respondents, and ask about twelve more
# who are chosen at random.

# %%
import pandas as pd

from bayeshrink import ShrinkOLS, Targeted, datasets

survey = datasets.load("anes96")
train = survey.iloc[::20]
formula = "age ~ TVnews + educ + income + selfLR + ClinLR + DoleLR + PID + vote + log1p(popul)"
res = ShrinkOLS.from_formula(formula, train).fit()
others = survey.drop(train.index)
print(res.dominance(others.sample(12, random_state=0)))

# %% [markdown]
# Read it from the top. The method is safe for fresh rows from the same population. On these twelve
# the expected gain is well above the largest loss that the data leave plausible, so the advice is
# to keep the prior.
#
# The strict verdict asks far more: that *no* true coefficients give a loss in the joint density of
# exactly these rows. "Not dominant" is the usual answer for a particular frame, and is no cause
# for alarm by itself.
#
# ## Diagnose
#
# Now suppose that we must predict twelve people who all have the least schooling.

# %%
new = others.query("educ == 1").head(12)
report = res.dominance(new)
print(report)

# %% [markdown]
# These rows all lean one way, and the plausible loss is now larger than the expected gain.
# The plot shows the risk as the true coefficients move away from zero, in this fit's direction and
# in the worst one that the search found.

# %% In the worst direction, the risk of the Stein prior rises above that of least squares
res.plot_risk(new)

# %% [markdown]
# The loss is real. `risk` evaluates any coefficients that you suppose to be true, and gives its
# simulation error, `se`. Here are the worst among those that the data leave plausible.

# %%
print(res.risk(report.plausible_params, new, seed=1).round(4).to_string())

# %% [markdown]
# ## Repair
#
# As advised, `Targeted` builds the prior from the new rows' predictors (Kobayashi and
# Komaki's Theorem 4.2). It needs no further pass over the training data.

# %%
safe = res.with_prior(Targeted(new))
print(safe.dominance(new))

# %% Under the targeted prior, the risk stays below that of least squares
safe.plot_risk(new)

# %% [markdown]
# Safety has a price: the targeted prior gains less at best. That is why the report advises it only
# where a plausible loss matters.

# %%
sizes = {"Stein": report.table().nats, "Targeted": safe.dominance(new).table().nats}
print(pd.DataFrame(sizes).round(3))
print(f"Effective coefficients: Stein {res.edf:.2f}, Targeted {safe.edf:.2f}")

# %% [markdown]
# One or two rows inform too few directions for any safe shrinkage, and `Targeted` then gives least
# squares.

# %%
pair = new.head(2)
print(res.with_prior(Targeted(pair)).dominance(pair).verdict)
