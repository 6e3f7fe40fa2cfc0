"""Leave-one-out predictions, with the left-out row kept out of the prior too.

Under the flat and default priors every row has a closed form. Under the others, which depend on
the design, rows are refitted; in a large sample only the most influential are, and the rest
keep the row's predictors (never its response) in the prior's scaling.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Indices, log_sum_exp
from ..errors import ShrinkError
from .fit import Fit, solve
from .linear.least_squares import LeastSquares
from .linear.triangle import Triangle
from .numerics.predictive import Predictive
from .numerics.student import Student
from .posterior.evidence import Noise
from .posterior.rotated import Posterior

MAX_REFITS = 1000

# A fresh iterator of the training rows, in blocks like those that made the triangle, weighted.
Blocks = Callable[[], Iterable[Array]]


def leave_one_out(fit: Fit, blocks: Blocks) -> Array:
    """The residual, log density and cdf of each weighted row given the others: 3 by n.

    They are NaN for a row that the others cannot predict.
    """
    parts = [part for block in blocks() for part in _updated(fit, block)]
    scores, influence = np.hstack([s for s, _ in parts]), np.concatenate([i for _, i in parts])
    if fit.posterior.mixture.design_free:
        doubtful = np.flatnonzero(influence >= 1)
    elif fit.ls.n <= MAX_REFITS:
        doubtful = np.arange(fit.ls.n)
    else:
        doubtful = np.flatnonzero(influence >= 0.02)  # A leverage of 0.01.
    chosen = np.sort(doubtful[np.argsort(-influence[doubtful])[:MAX_REFITS]])
    chosen = np.union1d(chosen, np.flatnonzero(~np.isfinite(influence)))
    if len(chosen):
        held, rest = _set_aside(blocks(), chosen)
        scores[:, chosen] = np.array(list(_refitted(fit, held, rest))).T
    return scores


def _updated(fit: Fit, block: Array) -> Iterator[tuple[Array, Array]]:
    """Scores from the fit's own nodes, and each row's influence: they are sound well below 1."""
    post, p = fit.posterior, fit.ls.p
    law = Student(post.law.df - 1).for_job(fit.ls.n * len(post.weights))
    delete = _delete_under_stein if post.mixture.design_free and post.mixture.size else _delete
    for run in post.runs(len(block)):
        x = block[run, :p]
        u, y = x @ post.basis, block[run, p] - x @ post.center
        with np.errstate(all="ignore"):  # Rows that divide by zero are refitted.
            error, variance, drop, log_ratio, leverage = delete(post, u, y)
            noise = Noise(post.noise.sigma, post.noise.df - 1, post.noise.rss)
            misfit = post.misfit[:, None] - drop
            log_weights = (np.log(post.weights) - post.noise.log_likelihood(post.misfit))[:, None]
            log_weights = log_weights + noise.log_likelihood(misfit) + log_ratio
            weights = np.exp(log_weights - log_sum_exp(log_weights))
            mix = Predictive(law, weights, -error, np.sqrt(noise.variance(misfit) * variance))
            scores = np.array([-mix.mean(), mix.logpdf(0.0), mix.cdf(0.0)])
            # A row matters through its leverage, or through how far it moves the noise and nodes.
            surprise = (post.weights @ drop) / post.scale
            noise_share = np.divide(2.0, noise.df)
            influence = np.maximum(2 * leverage, surprise * np.maximum(leverage, noise_share))
        influence[~np.isfinite(scores).all(axis=0) | (leverage > 0.999)] = np.inf
        yield scores, influence


class _Deletion(NamedTuple):
    """What leaving out each row does at each node: nodes by rows."""

    error: Array  # The row's prediction error.
    variance: Array  # Of that error, over s^2.
    drop: Array  # In S.
    log_ratio: Any  # The change in -1/2 log det.
    leverage: Array  # One for each row.


def _delete(post: Posterior, u: Array, y: Array) -> _Deletion:
    """With each node's normal prior held fixed."""
    residual, leverage = y - (post.f * post.z) @ u.T, post.f @ (u * u).T
    variance = 1 / (1 - leverage)
    error = residual * variance
    return _Deletion(
        error, variance, residual * error, np.log(variance) / 2, post.weights @ leverage
    )


def _delete_under_stein(post: Posterior, u: Array, y: Array) -> _Deletion:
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
        refit = solve(fit.problem, LeastSquares(rest, fit.ls.p)) if rest.rows else None
    except ShrinkError:  # Too few rows are left.
        refit = None
    if refit is None or not refit.canonical.aliasing.estimable(x)[0]:
        yield np.full(3, np.nan)
        return
    post = refit.posterior
    row = (x @ post.basis, np.ones(1), y - x @ post.center)
    yield np.r_[y - x @ post.params, post.logpdf(*row), post.cdf(*row)]
