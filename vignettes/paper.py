# %% [markdown]
# # The paper's figures
#
# bayeshrink implements *Bayesian shrinkage prediction for the regression problem*, by Kei Kobayashi
# and Fumiyasu Komaki. This page redraws its six figures. As in the paper, the noise level is known
# (`sigma=`) and every coefficient is shrunk (`toward="0"`).

# %%
from itertools import islice

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from bayeshrink import Ridge, ShrinkOLS, Targeted

BLUE, ORANGE, GREEN, PINK = "#0072B2", "#D55E00", "#009E73", "#CC79A7"


def fit(y, x, sigma=1.0, prior="stein"):
    return ShrinkOLS(y, x, sigma=sigma, toward="0", prior=prior).fit()


def axes(xlabel, ylabel):
    _, ax = plt.subplots(figsize=(5.6, 3.6), layout="constrained")
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax, columns):
    ax.figure.legend(loc="outside upper center", ncols=columns, frameon=False, fontsize="small")


# %% [markdown]
# ## Figures 1 and 2: the fitted line
#
# Ten rows of five predictors are uniform on [-1, 1], and the true coefficients are (1, 0, 0, 0, 0).
# We predict along the first predictor, with the others at zero. The paper's sample is not
# published, so these pictures show another one. The Stein prior flattens the line.

# %% Figure 1: without an intercept, the Stein prior's line is flatter than the flat prior's
rng = np.random.default_rng(1)
x = rng.uniform(-1, 1, (10, 5))
noise = rng.normal(size=10)
along = np.linspace(0, 2, 21)
new = np.outer(along, np.eye(5)[0])


def draw_lines(res, new, truth):
    ax = axes("First predictor", "Predictive mean")
    ax.plot(along, res.ols.predict(new), "--", color=ORANGE, label="Flat prior")
    ax.plot(along, res.predict(new), color=BLUE, label="Stein prior")
    ax.plot(along, truth, ":", color="black", label="Truth")
    legend(ax, 3)
    print(pd.DataFrame({"flat": res.ols.params, "Stein": res.params}).T.round(3))


draw_lines(fit(x[:, 0] + noise, x), new, truth=along)

# %% [markdown]
# With a true intercept of 1, which is the first coefficient below, the intercept is shrunk too.

# %% Figure 2: with an intercept, both it and the slope are shrunk
res = fit(1 + x[:, 0] + noise, np.c_[np.ones(10), x])
draw_lines(res, np.c_[np.ones(21), new], truth=1 + along)

# %% [markdown]
# ## Figure 3: the predictive distribution
#
# Now the noise variance is 10, and the new row is (1, 0, 0, 0, 0). The paper draws 10,000 samples
# from each distribution; here the distribution functions are exact. The sample means under its
# figure, 1.3134 and 0.6898, belong to one unpublished draw of X, and so cannot be reproduced;
# any likeness to the means below is chance.

# %% Figure 3: the Stein prior's predictive distribution is narrower and nearer zero
res = fit(x[:, 0] + np.sqrt(10) * noise, x, sigma=np.sqrt(10))
y = np.linspace(-12, 14, 261)
ax = axes("New response", "Distribution function")
for name, each, style, colour in [("Flat", res.ols, "--", ORANGE), ("Stein", res, "-", BLUE)]:
    prediction = each.get_prediction(np.eye(5)[:1])
    ax.plot(y, prediction.cdf(y[:, None]), style, color=colour, label=f"{name} prior")
    print(f"{name}: mean {prediction.predicted_mean[0]:.3f}, s.d. {prediction.se_obs[0]:.3f}")
legend(ax, 2)

# %% [markdown]
# ## Figure 4 and Theorem 4.1: the average over random designs
#
# Theorem 4.1 says that the Stein prior dominates the flat one on average over training and future
# designs whose distribution is rotation invariant. We read the paper's setting as 10 training and
# 10 future rows of d independent standard normal predictors, with no intercept, a noise variance of
# 1, and true coefficients (r, 0, ..., 0).
#
# A risk does not depend on the observed responses, so any will do. A few simulated samples for each
# design are enough, since their errors average out with those of the designs.

# %%
DESIGNS = 600


def designs(d):
    """Pairs of a training and a future design, each with its own seed for simulation."""
    return enumerate(np.random.default_rng(d).normal(size=(DESIGNS, 2, 10, d)))


rows = []
for d in (3, 5, 7, 9):
    for seed, (x, future) in designs(d):
        res = fit(np.ones(10), x)
        for r in (0, 0.5, 1, 2, 3) if d == 5 else (0, 0.5, 1, 2):
            risk = res.risk(r * np.eye(d)[0], future, draws=64, seed=seed)
            rows.append({"d": d, "r": r, **risk})
stein = pd.DataFrame(rows)

# %% Figure 4: the average gain is positive, falls with the signal and rises with the dimension
gain = stein.query("r <= 2").groupby(["d", "r"]).gain.agg(["mean", "sem"])
ax = axes("Length of the true coefficients, r", "Average gain over the flat prior (nats)")
for d, marker, colour in [(3, "o", BLUE), (5, "s", ORANGE), (7, "^", GREEN), (9, "D", PINK)]:
    at = gain.loc[d]
    ax.errorbar(
        at.index, at["mean"], 2 * at["sem"], marker=marker, ms=4, c=colour, label=f"d = {d}"
    )
ax.axhline(0, color="grey", linewidth=0.8)
legend(ax, 4)

# %% [markdown]
# The bars, two standard errors each way, are mostly smaller than the markers; the paper's show the
# standard deviation over designs. Below, each average and its standard error stand beside a
# reference value from 200,000 designs. The reference gains have standard errors of at most 0.002.


# %%
def compare(found, reference, rounding):
    """Print each mean, its standard error in brackets, and after a bar the reference value."""
    reference = reference.stack()
    found = found.loc[reference.index].assign(reference=reference)
    cell = "{mean:.3f} ({sem:.2g}) | {reference:g}"
    print(found.apply(lambda row: cell.format(**row), axis=1).unstack(0).to_string())
    errors = ((found["mean"] - reference).abs() - rounding) / found["sem"]
    print(f"Largest difference, beyond rounding: {errors.max():.1f} standard errors\n")


flat = stein.query("r == 0").groupby(["d", "r"]).flat_risk.agg(["mean", "sem"])
print("Risk of the flat prior, which is the same at every r")
compare(flat, pd.DataFrame([1.2195, 2.2544, 3.6012, 5.6211], index=[3, 5, 7, 9]), 0.00005)

reference_gains = {
    3: [0.382, 0.216, 0.063, 0.010],
    5: [1.233, 0.848, 0.366, 0.093],
    7: [2.257, 1.709, 0.883, 0.266],
    9: [3.587, 2.885, 1.653, 0.541],
}
print("Gain of the Stein prior")
compare(gain, pd.DataFrame(reference_gains, index=[0, 0.5, 1, 2]).T, 0.0005)

# %% [markdown]
# The theorem is about the average. For a particular pair of designs, there are usually some
# coefficients at which the Stein prior loses, which is why `dominance` exists.

# %%
reports = [fit(np.ones(10), x).dominance(future) for _, (x, future) in islice(designs(5), 20)]
sizes = pd.DataFrame([report.table().nats for report in reports]).mean()
print(f"Not dominant: {sum(report.verdict == 'not dominant' for report in reports)} of 20 pairs")
print(sizes[["Most that can be gained", "Worst loss"]].add_suffix(", mean").round(2).to_string())

# %% [markdown]
# ## Figure 5: a prior that depends on the new row
#
# Three training rows give the least-squares estimate (1, 1, 0). The paper predicts each new row
# (x1, x2, 0) under the prior targeted at that row. But a single row informs only one direction, and
# Theorem 4.2 gives no prior for fewer than three: `Targeted` would return least squares. To show
# the effect, we target the row together with small multiples of the three coordinate axes. So this
# is an illustration of the paper's figure, not a reproduction of it.

# %% Figure 5: the predictive mean under the targeted prior, and its difference from OLS's
x = np.array([[np.sqrt(3) / 2, 0.5, 0], [np.sqrt(3) / 2, -0.5, 0], [0, 0, 1]])
res = fit(x @ [1, 1, 0], x)


def targeted_mean(x1, x2):
    row = np.array([[x1, x2, 0.0]])
    return res.with_prior(Targeted(np.r_[row, 0.1 * np.eye(3)])).predict(row).iloc[0]


x1, x2 = np.meshgrid(*[np.linspace(-2, 2, 31)] * 2)
mean = np.vectorize(targeted_mean)(x1, x2)
figure, panels = plt.subplots(1, 2, figsize=(6.4, 3.1), sharey=True, layout="constrained")
surfaces = {"Predictive mean": mean, "Less OLS's, x1 + x2": mean - x1 - x2}
for ax, (title, surface) in zip(panels, surfaces.items(), strict=True):
    figure.colorbar(ax.contourf(x1, x2, surface, 10, cmap="RdBu"), shrink=0.8)
    ax.set(title=title, xlabel="x1", aspect="equal")
panels[0].set_ylabel("x2")
print(f"OLS predicts 1 at (1, 0) and at (0, 1). Targeted: {targeted_mean(1, 0):.3f}", end=" ")
print(f"and {targeted_mean(0, 1):.3f}.")

# %% [markdown]
# The predictive mean is no longer linear in the new row: how far it is shrunk depends on the row's
# direction. A row along x1 is shrunk more than one along x2.
#
# ## Figure 6: ridge and the plug-in density
#
# On the same designs with d = 5, we add two ridge priors with fixed penalties, and the normal
# density at the least-squares estimates. `risk_curve` measures the signal in standard errors, which
# here is r times the length of the first column.

# %% Figure 6: the Stein prior stays below the flat one, while ridge's risk grows without bound
radii, rows = np.linspace(0, 3, 7), []
for _, (x, future) in designs(5):
    for name, penalty in [("Ridge sqrt(10)", np.sqrt(10)), ("Ridge 10", 10)]:
        curve = fit(np.ones(10), x, prior=Ridge(penalty)).risk_curve(
            future, signals=radii * np.linalg.norm(x[:, 0]), direction=np.eye(5)[0]
        )
        rows += [(name, r, risk) for r, risk in zip(radii, curve.risk, strict=True)]
    rows += [("Plug-in", r, curve.plugin_risk[0]) for r in radii]
for row in stein.query("d == 5").itertuples():
    rows += [("Stein", row.r, row.risk), ("Flat", row.r, row.flat_risk)]
risks = pd.DataFrame(rows, columns=["density", "r", "risk"])
risks = risks.groupby(["density", "r"]).risk.agg(["mean", "sem"])

ax = axes("Length of the true coefficients, r", "Average risk (nats)")
for name, style, colour in [
    ("Flat", "--", ORANGE),
    ("Stein", "o-", BLUE),
    ("Ridge sqrt(10)", "s-.", GREEN),
    ("Ridge 10", "^-.", PINK),
    ("Plug-in", ":", "black"),
]:
    ax.plot(risks.loc[name, "mean"], style, color=colour, markersize=4, label=name)
legend(ax, 3)

# %%
reference_risks = {
    "Ridge sqrt(10)": [1.14, 1.21, 1.40, 2.19, 3.49],
    "Ridge 10": [0.54, 0.78, 1.50, 4.37, 9.16],
    "Plug-in": [6.25] * 5,
}
compare(risks, pd.DataFrame(reference_risks, index=[0, 0.5, 1, 2, 3]).T, 0.005)

# %% [markdown]
# These reference values, too, are from 200,000 designs, and are known to two decimals. A strong
# ridge penalty is best of all when the coefficients are near zero, and worse even than the plug-in
# density when they are large. The Stein prior is never worse than the flat one on average.
