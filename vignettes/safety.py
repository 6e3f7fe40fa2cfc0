# %% [markdown]
# # Is shrinkage safe for my new rows?
#
# A prior *dominates* least squares if, whatever the true coefficients, its predictions are on
# average at least as good, and for some they are better. Whether it does depends on the rows to be
# predicted. `dominance` answers for the rows that you have.
#
# "Good" means a low Kullback-Leibler risk: the expected shortfall in the log score of the joint
# predictive density, in nats, under the normal linear model. The guarantee says nothing about one
# coefficient, one sample, or a model that is wrong.
#
# ## Fit
#
# We predict age from a survey's other answers, with 48 respondents.

# %%
import pandas as pd

from bayeshrink import ShrinkOLS, Targeted, datasets

survey = datasets.load("anes96")
train = survey.iloc[::20]
formula = "age ~ TVnews + educ + income + selfLR + ClinLR + DoleLR + PID + vote + log1p(popul)"
res = ShrinkOLS.from_formula(formula, train).fit()
print(res.dominance())

# %% [markdown]
# With no argument, the question is about new responses at the training rows. There the default
# prior dominates. That is a theorem when the noise level is known (`sigma=`); here it is estimated,
# so the verdict rests on numerical evidence.
#
# ## Diagnose
#
# Now suppose that we must predict twelve other people, all in the lowest income band.

# %%
new = survey.drop(train.index).query("income == 1").head(12)
report = res.dominance(new)
print(report)

# %% [markdown]
# "Not dominant" is the usual verdict for a particular frame, so read the sizes. The worst loss is
# smaller than the most that can be gained, and at the least-squares estimate shrinkage still gains.
# The plot shows the risk as the true coefficients move away from zero, in this fit's direction and
# in the worst one that the search found.

# %% In the worst direction, the risk of the Stein prior rises above that of least squares
res.plot_risk(new)

# %% [markdown]
# The loss is real. `risk` evaluates any coefficients that you suppose to be true, and gives its
# simulation error, `se`.

# %%
print(res.risk(report.worst_params, new, seed=1).round(4).to_string())

# %% [markdown]
# ## Repair
#
# If no loss is acceptable, `Targeted` builds the prior from the new rows' predictors (Kobayashi and
# Komaki's Theorem 4.2). It needs no further pass over the training data.

# %%
safe = res.with_prior(Targeted(new))
print(safe.dominance(new))

# %% Under the targeted prior, the risk stays below that of least squares
safe.plot_risk(new)

# %% [markdown]
# Safety has a price: the targeted prior gains less at best.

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
