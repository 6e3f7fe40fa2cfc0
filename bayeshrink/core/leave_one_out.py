"""Leave-one-out predictions, with the left-out row kept out of the prior too.

Under the flat and default priors every row has a closed form. Under the others, which depend on
the design, rows are refitted; in a large sample only the most influential are, and the rest
keep the row's predictors (never its response) in the prior's scaling.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Indices, log_sum_exp
from ..errors import ShrinkError
from .block import Block, Passes
from .fit import Fit, solve
from .linear.least_squares import LeastSquares
from .linear.triangle import Triangle
from .numerics.predictive import Predictive
from .numerics.student import Student
from .posterior.evidence import Noise
from .posterior.nodes import NodePosterior
from .priors.builtin import Stein

MAX_REFITS = 1000
_MAX_WORK = 2e10  # All the refits together may take about this many multiplications.
_ALONE = 1e-10  # A leverage this near to 1 is 1, but for rounding.


def leave_one_out(fit: Fit, passes: Passes) -> Array:
    """The residual, log density and cdf of each row given the others: 3 by n.

    They are NaN for a row that the others cannot predict.
    """
    ls, (scores, influence) = fit.ls, (np.empty((3, fit.ls.n)), np.empty(fit.ls.n))
    root_weight = np.empty(ls.n)
    for block in passes.blocks():
        root_weight[block.where] = block.noise**-0.5
        scores[:, block.where], influence[block.where] = _updated(fit, _weighted(block))
    most = MAX_REFITS if ls.n > ls.p else min(MAX_REFITS, int(_MAX_WORK / (20 * ls.n**2 * ls.p)))
    if _has_closed_form(fit):
        doubtful = np.flatnonzero(influence >= 1)
    elif ls.n <= most:
        doubtful = np.arange(ls.n)
    else:
        doubtful = np.flatnonzero(influence >= 0.02)  # A leverage of 0.01.
    chosen = np.sort(doubtful[np.argsort(-influence[doubtful])[:most]])
    chosen = np.union1d(chosen, np.flatnonzero(~np.isfinite(influence)))
    if len(chosen):
        held, rest = _set_aside(map(_weighted, passes.blocks()), chosen)
        scores[:, chosen] = np.array(list(_refitted(fit, held, rest))).T
    return np.array([scores[0] / root_weight, scores[1] + np.log(root_weight), scores[2]])


def _weighted(block: Block) -> Array:
    return block.matrix * block.noise[:, None] ** -0.5


def _has_closed_form(fit: Fit) -> bool:
    """Whether the prior is one that would be the same, in theta, for any rows of this rank."""
    prior = fit.problem.prior
    return fit.why_flat is not None or (type(prior) is Stein and prior.scale is None)


def _updated(fit: Fit, block: Array) -> tuple[Array, Array]:
    """Scores from the fit's own nodes, and each row's influence: they are sound well below 1."""
    post, p = fit.rotated.theta, fit.ls.p
    law = Student(post.law.df - 1).for_job(fit.ls.n * len(post.weights))
    delete = _delete_under_stein if _has_closed_form(fit) and post.mixture.size else _delete
    scores, influence = np.empty((3, len(block))), np.empty(len(block))
    for run in post.runs(len(block)):
        u, origin = fit.rotated.seen(block[run, :p])
        with np.errstate(all="ignore"):  # Rows that divide by zero are refitted.
            error, variance, drop, log_ratio, leverage = delete(post, u, block[run, p] - origin)
            noise = Noise(post.noise.sigma, post.noise.df - 1, post.noise.rss)
            misfit = post.misfit[:, None] - drop
            log_weights = (np.log(post.weights) - post.noise.log_likelihood(post.misfit))[:, None]
            log_weights = log_weights + noise.log_likelihood(misfit) + log_ratio
            weights = np.exp(log_weights - log_sum_exp(log_weights))
            mix = Predictive(law, weights, -error, np.sqrt(noise.variance(misfit) * variance))
            scores[:, run] = np.array([-mix.mean(), mix.logpdf(0.0), mix.cdf(0.0)])
            # A row matters through its leverage, or through how far it moves the noise and nodes.
            surprise = (post.weights @ drop) / post.scale
            noise_share = np.divide(2.0, noise.df)
            effect = np.maximum(2 * leverage, surprise * np.maximum(leverage, noise_share))
        unsound = ~np.isfinite(scores[:, run]).all(axis=0)
        influence[run] = np.where(unsound | ((leverage > 0.999) & fit.has_ols), np.inf, effect)
    return scores, influence


class _Deletion(NamedTuple):
    """What leaving out each row does at each node: nodes by rows."""

    error: Array  # The row's prediction error.
    variance: Array  # Of that error, over s^2.
    drop: Array  # In S.
    log_ratio: Any  # The change in -1/2 log det.
    leverage: Array  # One for each row.


def _delete(post: NodePosterior, u: Array, y: Array) -> _Deletion:
    """With each node's normal prior held fixed. Least squares' part is kept apart: it may be 0."""
    z, removed = post.z[: post.rank], np.zeros((len(post.weights), post.rank))
    removed[:, post.shrunk] = 1 / (1 + post.prior_variances(post.nodes)[:, : post.mixture.seen])
    spare = 1 - (u * u).sum(axis=1)
    residual = np.where(spare > _ALONE, y - u @ z, 0.0) + (removed * z) @ u.T
    variance = 1 / (np.where(spare > _ALONE, spare, 0.0) + removed @ (u * u).T)
    error, leverage = residual * variance, post.weights @ (1 - 1 / variance)
    return _Deletion(error, variance, residual * error, np.log(variance) / 2, leverage)


def _delete_under_stein(post: NodePosterior, u: Array, y: Array) -> _Deletion:
    """The default prior blends two least-squares fits, on the free columns and on all."""
    f, blend = post.f[:, -1:], []
    removed = 1 / (1 + post.prior_variances(post.nodes)[:, -1:])  # 1 - f, which would cancel.
    for width in (post.flat, post.rank):
        residual, leverage = y - u[:, :width] @ post.z[:width], (u[:, :width] ** 2).sum(axis=1)
        blend.append(np.array([residual, np.ones(len(y)), residual**2]) / (1 - leverage))
    error, variance, drop = (removed * free + f * full for free, full in zip(*blend, strict=True))
    return _Deletion(error, variance, drop, 0.0, leverage)


def _set_aside(blocks: Iterable[Array], chosen: Indices) -> tuple[Array, Triangle]:
    held, rest, start = [], None, 0
    for block in blocks:
        mine = np.zeros(len(block), bool)
        mine[chosen[(start <= chosen) & (chosen < start + len(block))] - start] = True
        held.append(block[mine])
        rest = (rest or Triangle.empty(block.shape[1])).add(block[~mine])
        start += len(block)
    assert rest is not None
    return np.vstack(held), rest


def _refitted(fit: Fit, held: Array, rest: Triangle) -> Iterator[Array]:
    """Halve the held rows until each stands alone. Only adding rows keeps outliers harmless."""
    if len(held) > 1:
        first, second = np.array_split(held, 2)
        yield from _refitted(fit, first, rest.add(second.copy()))
        yield from _refitted(fit, second, rest.add(first.copy()))
        return
    x, y = held[:, : fit.ls.p], held[:, fit.ls.p]
    try:
        refit = (
            solve(fit.problem, LeastSquares(rest, fit.ls.p, fit.ls.distinct - 1))
            if rest.rows
            else None
        )
    except ShrinkError:  # Too few rows are left.
        refit = None
    if refit is None or not refit.aliasing.estimable(x)[0]:
        yield np.full(3, np.nan)
        return
    row, only = refit.posterior.predict(Block(slice(1), x, fit.ls.p)), np.arange(1)
    yield np.r_[y - row.mean, row.logpdf(only, y), row.cdf(only, y)]
