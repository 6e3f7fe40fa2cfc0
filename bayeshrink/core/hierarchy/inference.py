"""Approximate tests that allow for the groups, from a fit whose ordinary terms are flat: (13)."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, Indices
from ..linear.aliasing import Aliasing
from ..linear.inference import Inference, Tests
from ..posterior.functionals import Functionals
from ..posterior.posterior import Posterior
from .component import Hierarchy, hierarchy_of
from .nodes import Rule, normalised


def for_tests(posterior: Posterior) -> Hierarchy:
    """The posterior under a prior that is Jeffreys's wherever the pooled effects are large.

    The half-Cauchy's tail is worth one more level, which would make a test on eight groups too
    bold. Without it, a balanced design with large effects gets the analysis of variance's test.
    """
    hierarchy = hierarchy_of(posterior)
    r, weights = hierarchy.nodes.fine
    variances, totals = hierarchy.system.variances, hierarchy.system.totals
    log_weights = np.log(weights) + np.logaddexp(0, r[:, variances.sizes]).sum(axis=1) / 2
    for pool, prior, root in zip(hierarchy.pools, variances.pools, variances.roots(r), strict=True):
        covariance = root @ root.swapaxes(1, 2)
        # That of a typical level's own estimates, which no correlation can make singular.
        observed = covariance + np.diag(prior.unit**2 * pool.levels / totals.rows)
        for link in np.unique(pool.linked):
            at = np.flatnonzero(pool.linked == link)
            log_weights -= _log_det(covariance, at) + (len(at) + 1) / 2 * _log_det(observed, at)
    return hierarchy.on(Rule(r, normalised(log_weights)))


def _log_det(covariances: Array, at: Indices) -> Array:
    """Of the correlations among some effects."""
    block = covariances[:, at[:, None], at]
    return np.linalg.slogdet(block)[1] - np.log(block.diagonal(0, 1, 2)).sum(axis=1)


def approximate_inference(
    posterior: Posterior, aliasing: Aliasing, most_df: float = np.inf
) -> Inference:
    """For the formula's coefficients. Their precision is averaged over the nodes.

    `most_df` allows for doubt about the rows' weights.
    """
    hierarchy = for_tests(posterior)
    axes, weights, solved = hierarchy.axes, hierarchy.weights, hierarchy.solved
    k = axes.shape[1]
    covariances = solved.covariance[:, :k, :k] * hierarchy.variances[:, None, None]
    precision = np.tensordot(weights, np.linalg.inv(covariances), 1)
    shifts = solved.mean[:, :k] - weights @ solved.mean[:, :k]
    covariance = np.linalg.inv(precision) + shifts.T * hierarchy.precision_weights @ shifts
    freedom = _Freedom(axes, covariances, weights, min(hierarchy.law.df, most_df))
    return Inference(posterior.params, axes @ np.linalg.cholesky(covariance), freedom, aliasing)


def approximate_tests(
    posterior: Posterior, functionals: Functionals, most_df: float = np.inf
) -> Tests:
    """For functionals that may involve curves and pooled effects, each taken alone."""
    hierarchy = for_tests(posterior)
    weights, (location, variance) = hierarchy.weights, hierarchy.at_nodes(functionals)
    variance = variance * hierarchy.variances[:, None]
    between = hierarchy.precision_weights @ (location - weights @ location) ** 2
    with np.errstate(divide="ignore"):
        se = np.sqrt(1 / (weights @ (1 / variance)) + between)
    df = _matched(variance, weights, min(hierarchy.law.df, most_df))
    return Tests(posterior.component.mean(functionals), se, df)


@dataclass(frozen=True)
class _Freedom:
    """The degrees of freedom of each row of a matrix of contrasts."""

    axes: Array
    covariances: Array
    weights: Array
    df: float

    def __call__(self, matrix: Array) -> Array:
        u = matrix @ self.axes
        variance = np.array([np.einsum("ij,ij->i", u @ c, u) for c in self.covariances])
        return _matched(variance, self.weights, self.df)


def _matched(variance: Array, weights: Array, df: float) -> Array:
    """Those of the chi-squared that is as uncertain as the precision."""
    with np.errstate(divide="ignore", invalid="ignore"):
        precision = variance.min(axis=0) / variance
        spread = weights @ (precision / (weights @ precision) - 1) ** 2
        return 1 / (np.nan_to_num(spread) * (0.5 + 1 / df) + 1 / df)
