"""The summary's overview and notes for ShrinkMeans, which has no rows and no noise to estimate."""

from collections.abc import Iterator

import numpy as np

from ..analysis import statistics
from ..core.fit import Fit
from ..core.linear.aliasing import TOLERANCE, lengths
from ..core.linear.inference import f_tail
from ..core.priors.builtin import Targeted
from ..sample.sample import Sample
from .dominance import BASIS
from .table import Cells
from .text import number, one_line, percent

TITLE = "Bayesian Shrinkage of Normal Means"


def overview(sample: Sample, fit: Fit) -> Cells:
    found, canonical = fit.posterior.component, fit.canonical
    # The chi-squared statistic of the hypothesis that the means are all at their target.
    misfit, df = float(np.sum(canonical.y[canonical.p0 :] ** 2)), canonical.d
    left = [
        ("No. Means:", f"{fit.ls.p}"),
        ("Prior:", one_line(fit.prior.label)),
        ("Toward:", "nothing" if fit.why_flat else _target(fit).removeprefix("the ")),
        ("Typical s.e. (known):", number(float(np.median(lengths(fit.ls.basis.T))))),
    ]
    right = [
        ("Shrinkage:", percent(found.shrinkage)),
        ("Effective means:", f"{found.edf:.2f}"),
    ]
    # Where nothing is shrunk, the fit keeps no target to test.
    tested = not fit.why_flat
    right += [
        ("Chi-squared from target:", f"{number(misfit)} on {df}" if tested else "none"),
        ("Prob (chi-squared):", f"{f_tail(misfit / df, df, np.inf):.3g}" if tested else "none"),
    ]
    return [[*a, *b] for a, b in zip(left, right, strict=True)]


def _target(fit: Fit) -> str:
    span, centred = fit.problem.toward and fit.problem.toward.span, fit.problem.center.any()
    if not isinstance(span, np.ndarray) or not span.size:
        return "the given center" if centred else "zero"
    if span.shape[1] == 1 and np.ptp(span) <= TOLERANCE:
        return "the center plus a common shift" if centred else "the common mean"
    return "the center plus the covariates' fit" if centred else "the covariates' fit"


def notes(sample: Sample, fit: Fit) -> list[str]:
    if fit.why_flat:
        why = fit.why_flat.replace("coefficient", "mean")
        free = f" Of {fit.ls.p}, toward leaves {fit.canonical.p0} free." * (fit.canonical.p0 > 0)
        return [f"Nothing was shrunk, because {why}.{free} The estimates are the observations."]
    return [
        " ".join(_shrinkage(fit)),
        _claim(sample, fit),
        "The shrunken means and their credible intervals serve prediction. For a claim about one "
        "mean, use the OLS columns: its observed value, interval and p-value.",
    ]


def _shrinkage(fit: Fit) -> Iterator[str]:
    posterior, free = fit.rotated.theta, fit.canonical.p0
    means = "The mean was" if fit.ls.p == 1 else f"The {fit.ls.p:,} means were"
    yield f"{means} shrunk toward {_target(fit)}, by {percent(fit.rotated.shrinkage)} on average."
    if free:
        yield "That target is estimated from them, and is not itself shrunk."
    elif not fit.problem.center.any() and fit.ls.p > 3:
        yield 'If they are alike but far from zero, use toward="1".'
    if not posterior.isotropic or posterior.flat > free:
        yield "Directions differ in this, so a single mean can move away from its target."


def _claim(sample: Sample, fit: Fit) -> str:
    subject, more = sample.describe_future(None), "dominance(future_cov)"
    if verdict := statistics.verdict(fit):
        return (
            f"For {subject}, this fit dominates the unshrunk one ({BASIS[verdict.evidence]}). "
            f"For another covariance, check {more}."
        )
    if isinstance(fit.prior, Targeted):
        return f"This prior is built to dominate at its target alone. {more} gives the sizes."
    return f"This prior is not guaranteed to beat the unshrunk means. {more} finds its worst case."
