# %% [markdown]
# # An experiment, from the raw frame to a table and a figure
#
# In Tennessee's Project STAR, kindergarten pupils were assigned at random, within each of 79
# schools, to a small class, a regular class, or a regular class with a teacher's aide. Did small
# classes raise their scores in mathematics, and for whom?

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from statsmodels.stats.diagnostic import het_breuschpagan

from bayeshrink import ShrinkOLS, datasets

star = datasets.load("star")
star["class_type"] = pd.Categorical(star.class_type, ["regular", "aide", "small"])
print(star.groupby("class_type", observed=True).math.agg(["size", "count", "mean"]).round(1))

# %% [markdown]
# About 7% of the pupils in each arm have no score. They are left out, as are the few with a gap
# in another column.
#
# ## Adjusted means
#
# The model has a term for the school, since that is where the lots were drawn. `toward` names the
# terms that get no prior of their own: here the treatment, so that only the adjustments are shrunk.
# Each mean is that of all the pupils, had every one been in that type of class.

# %%
formula = "math ~ class_type + sex + free_lunch + experience + C(school)"
model = ShrinkOLS.from_formula(formula, star, toward="class_type")
res = model.fit()
print(res.means("class_type").iloc[:, :4].round(1))
print(res.contrasts("class_type").round(2))

# %% [markdown]
# The first four columns are the posterior's, and the rest are least squares'. A small class adds
# about 9 points, a fifth of a standard deviation, and an aide adds nothing that can be seen.
#
# ## Diagnostics

# %% Residuals against fitted scores: flat on average, and a little wider to the right
res.plot_residuals()

# %% [markdown]
# The mean is flat, but the spread grows with the score. `to_statsmodels` opens the way to formal
# tests and to influence measures.

# %%
ols = res.to_statsmodels()
print(f"Breusch-Pagan p-value: {het_breuschpagan(ols.resid, ols.model.exog)[1]:.0e}")
print(f"Largest Cook's distance: {ols.get_influence().cooks_distance[0].max():.3f}")

# %% [markdown]
# No pupil matters much, but the variances are unequal. And there is a graver fault, which no plot
# of residuals shows: classmates share a teacher, so their errors are correlated.
#
# ## Robust errors

# %%
fits = {
    "ordinary": res,
    "unequal variances": model.fit(cov_type="HC3"),
    "clustered": model.fit(cov_type="cluster", cov_kwds={"groups": "classroom"}),
}
effects = {name: fit.contrasts("class_type").loc["small - regular"] for name, fit in fits.items()}
print(pd.DataFrame(effects).T[["ols", "ols_se", "ols_lower", "ols_upper"]].round(2))
print(fits["clustered"].anova().loc[["class_type", "sex", "free_lunch", "experience"]].round(3))

# %% [markdown]
# Unequal variances change little. Clustering raises the standard error by two thirds, and that is
# the interval to report.
#
# ## Subgroups
#
# Sixteen subgroups, by area, sex and poverty, give sixteen noisy effects. `toward` now names the
# model in which they are all equal, so each is drawn toward the common effect.
#
# `cov_type` changes only least squares' columns. For the posterior to allow for the classes and
# schools, they enter the model as pooled terms.

# %%
star["size"] = np.where(star.class_type == "small", "small", "regular")
groups = ["area", "sex", "free_lunch"]
rich = ShrinkOLS.from_formula(
    "math ~ size * area * sex * free_lunch + experience + (1|school) + (1|classroom)",
    star,
    toward="size + area * sex * free_lunch + experience",
).fit()
table, overall = rich.contrasts("size", by=groups).droplevel("size"), rich.contrasts("size")
print(table[["estimate", "lower", "upper", "ols", "ols_lower", "ols_upper"]].round(1))

# %% The effect of a small class in sixteen subgroups, shrunken and unshrunk
figure, ax = plt.subplots(figsize=(6, 5.5), layout="constrained")
rows = np.arange(len(table))
layers = [("Shrunken", "estimate", "", "#0072B2", "o"), ("Unshrunk", "ols", "ols_", "#D55E00", "s")]
for shift, (name, point, prefix, colour, marker) in zip((-0.15, 0.15), layers, strict=True):
    ax.hlines(rows + shift, table[prefix + "lower"], table[prefix + "upper"], color=colour)
    ax.plot(table[point], rows + shift, marker, color=colour, markersize=4, label=name)
ax.axvline(0, color="grey", linewidth=0.8)
ax.axvline(overall.estimate.iloc[0], color="black", linestyle=":", label="All pupils")
names = [f"{a}, {s}{', free lunch' * (lunch == 'yes')}" for a, s, lunch in table.index]
ax.set(yticks=rows, yticklabels=names, xlabel="Points gained in a small class, with 95% interval")
ax.invert_yaxis()
figure.legend(loc="outside upper right", ncols=3, frameon=False)

# %% [markdown]
# Unshrunk, the effects run from -3 to 17 points. Shrunken, they run from 2 to 14, with shorter
# intervals, and every one of those holds the common effect. These are better guesses, but not
# tests: shrinkage biases them toward each other. The test of whether boys and girls differ is
# least squares'.

# %%
print(rich.anova().loc[["size", "size:area", "size:sex", "size:free_lunch"]].round(3))

# %% The mean score by class size, for boys and for girls
rich.plot_prediction("size", by="sex", points=False)

# %% [markdown]
# The bands are those of each mean, and their overlap is no test of a difference. Small classes
# helped. They may have helped boys more, but the evidence for that is weak.
