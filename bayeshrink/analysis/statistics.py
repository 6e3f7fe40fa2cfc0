"""Estimates and measures of fit, as plain arrays and numbers."""

import numpy as np

from ..arrays import Array, tails
from ..core.decision.rules import Verdict, verdict_by_rule
from ..core.fit import Fit
from ..core.linear import sandwich
from ..core.linear.inference import f_tail


def with_gaps(fit: Fit, values: Array) -> Array:
    """A value or a row for each coefficient, with NaN for the aliased ones."""
    values = values.copy()
    values[fit.aliasing.aliased] = np.nan
    return values


def _where_known(fit: Fit, values: Array) -> Array:
    """With NaN also for a column that never varied, whose uncertainty has no scale."""
    values = with_gaps(fit, values)
    values[fit.idle.aliased if fit.idle else []] = np.nan
    return values


def standard_errors(fit: Fit) -> Array:
    if fit.is_ols and fit.robust:
        return fit.robust.tests().se
    projection = fit.posterior.component.project(fit.posterior.coefficients)
    return _where_known(fit, np.sqrt(projection.variance(obs=False)))


def covariance(fit: Fit) -> Array:
    if fit.is_ols and fit.robust:
        matrix = sandwich.covariance(fit.robust, *[np.eye(fit.ls.p)] * 2)
    else:
        matrix = fit.posterior.component.covariance(fit.posterior.coefficients)
    return _where_known(fit, _where_known(fit, matrix).T)


def credible_bounds(fit: Fit, alpha: float) -> Array:
    projection, p = fit.posterior.component.project(fit.posterior.coefficients), fit.ls.p
    return _where_known(fit, projection.quantiles(np.arange(p), tails(alpha), False, p).T)


def shrunken_estimates(fit: Fit, alpha: float) -> Array:
    """Columns: each posterior mean and its credible bounds."""
    return np.c_[with_gaps(fit, fit.posterior.params), credible_bounds(fit, alpha)]


def ols_estimates(fit: Fit, alpha: float) -> Array:
    """Columns: each least-squares estimate and its confidence bounds."""
    tests = fit.inference.tests()
    return np.column_stack([tests.estimate, *tests.bounds(2 * tails(alpha)[0])])


def verdict(fit: Fit) -> Verdict | None:
    """On new responses at the training rows, if that needs no simulation."""
    return None if fit.richer else verdict_by_rule(fit.rotated.theta, fit.ols_df)


def df_model(fit: Fit) -> int:
    return fit.ls.rank - (fit.ls.constant is not None)


def ssr(fit: Fit) -> float:
    return fit.richer.ssr if fit.richer else fit.ls.ssr(fit.posterior.params)


def rsquared(fit: Fit) -> float:
    return np.nan if fit.ls.featureless else 1 - ssr(fit) / fit.ls.tss


def log_likelihood(fit: Fit) -> float:
    n, sigma, squares = fit.ls.n, fit.problem.sigma, ssr(fit)
    variance = squares / n if sigma is None else sigma**2
    if not variance:
        return np.inf
    deviance = n * np.log(2 * np.pi * variance) + squares / variance
    return float(fit.ls.triangle.log_weights - deviance) / 2


def is_classical(fit: Fit) -> bool:
    """Whether its tests can be had from sums of squares. Otherwise they are Wald's."""
    return not (fit.robust or fit.problem.beyond_theory)


def f_against(fit: Fit, rss: float, df: int) -> tuple[float, float]:
    """Least squares' F and its p-value, against a model with this RSS and `df` fewer columns."""
    statistic = ratio(rss - fit.ls.rss, df * fit.ols_sigma**2)
    return statistic, f_tail(statistic, df, fit.ols_df)


def wald_f(fit: Fit, matrix: Array) -> tuple[float, float]:
    """The same from the covariance, for the hypothesis matrix @ params = 0."""
    if not len(matrix):
        return np.nan, np.nan
    statistic, rank, df = fit.inference.wald(matrix)
    return statistic, f_tail(statistic, rank, df)


def overall_f(fit: Fit) -> tuple[float, float]:
    """For all the ordinary terms but the constant."""
    ls = fit.ls
    if is_classical(fit) or not fit.has_ols:
        return f_against(fit, ls.tss, df_model(fit))
    return wald_f(fit, beyond(fit, ls.ones[:, None][:, : ls.constant is not None]))


def beyond(fit: Fit, span: Array) -> Array:
    """Hypotheses that together confine the mean to a span, given in the rows of the triangle."""
    orthonormal = fit.ls.x @ fit.ls.basis
    rotation = np.linalg.qr(orthonormal.T @ span, mode="complete")[0]
    return (orthonormal @ rotation[:, span.shape[1] :]).T @ fit.ls.x


def ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom > 0 else np.nan
