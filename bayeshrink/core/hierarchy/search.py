"""The mode of the posterior of r and its curvature there, by Newton's method."""

from itertools import count, islice
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...progress import progress
from .system import Solved, System

_STEP = 1e-4  # Of a finite difference in r.
_LONGEST = 3.0  # The most that one step may move a dimension of r.
_FLATTEST = 0.1  # The least curvature credited to any direction: about a half-Cauchy's, on average.
_CLOSE = 0.01  # In nats below the mode: 0.14 standard deviations, which one more step removes.
_STALE = 0.3  # After a step shorter than this, a costly model's differences are not taken again.
_COSTLY = 1e6  # Nanoseconds a node, past which Python's overhead no longer dominates.


class Peak(NamedTuple):
    mode: Array
    root: Array  # Of the inverse curvature. It is symmetric, and so continuous in the data.
    reach: Array  # For each dimension, how far a unit change may move a prediction, in its errors.


class _Point(NamedTuple):
    r: Array
    height: float
    gradient: Array
    curvature: Array  # Of the evidence alone.
    reach: Array


def find_peak(system: System, start: Array) -> Peak:
    point = _examine(system, start, None)
    for _ in progress(islice(count(), 200), "Seeking the variances"):
        values, vectors = np.linalg.eigh(point.curvature + np.diag(_prior(system, point.r)[2]))
        values = np.maximum(np.abs(values), _FLATTEST)
        step = vectors @ (vectors.T @ point.gradient / values)
        if step @ point.gradient / 2 < _CLOSE:
            break
        better = _climb(system, point, step * min(1.0, _LONGEST / np.abs(step).max()))
        if better is None:
            step = 0 * step
            break
        point = better
    return Peak(point.r + step, vectors / np.sqrt(values) @ vectors.T, point.reach)


def symmetric_root(covariance: Array) -> Array:
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.abs(values)) @ vectors.T


def _climb(system: System, point: _Point, step: Array) -> _Point | None:
    """A higher point along the step; None if rounding hides any."""
    for _ in range(8):
        reuse = (
            system.cost > _COSTLY and np.abs(step[system.variances.parts[0].stop :]).sum() < _STALE
        )
        trial = _examine(system, point.r + step, point.curvature if reuse else None)
        if trial.height > point.height:
            return trial
        step = step / 3
    return None


def _prior(system: System, r: Array) -> tuple[float, Array, Array]:
    """The log prior density of r, its gradient, and its curvature, which is diagonal."""
    below, at, above = system.variances.log_density(r + _STEP * np.array([[-1], [0], [1]]))
    return at.sum(), (above - below) / (2 * _STEP), (2 * at - above - below) / _STEP**2


def _examine(system: System, r: Array, earlier: Array | None) -> _Point:
    """The pools' rows of the curvature are differences of the gradient, or the `earlier` ones."""
    dense = system.variances.parts[0].stop
    moves = np.eye(len(r))[dense:] if earlier is None else np.zeros((0, len(r)))
    points = np.vstack([r, r + _STEP * moves])
    batches = (_gradients(system, points[run]) for run in system.batches(len(points)))
    solved, first = next(batches)
    gradients = np.vstack([first, *(gradient for _, gradient in batches)])

    curvature = np.zeros((len(r), len(r))) if earlier is None else earlier.copy()
    if len(moves):
        curvature[dense:] = (gradients[0] - gradients[1:]) / _STEP
        curvature[:dense, dense:] = curvature[dense:, :dense].T
    reach = np.ones(len(r))  # A level that was not fitted has nothing but its prior.
    curvature[:dense, :dense], reach[:dense] = _dense_curvature(system, r[:dense], solved)
    height, slope, _ = _prior(system, r)
    return _Point(
        r,
        height + solved.log_evidence[0],
        gradients[0] + slope,
        (curvature + curvature.T) / 2,
        reach,
    )


def _gradients(system: System, r: Array) -> tuple[Solved, Array]:
    """Of the log evidence, at each node: (7)."""
    variances, k = system.variances, len(system.origin)
    solved, roots = system.solve(r), variances.roots(r)
    signal = 1 / system.noise(solved.misfit)
    precision, share = variances.dense.at(r[:, variances.parts[0]])
    moment = solved.covariance.diagonal(0, 1, 2)[:, :k] + signal[:, None] * solved.mean[:, :k] ** 2
    found = [share * (precision * moment - 1) @ variances.dense.loadings / 2]

    moments = system.second_moments(solved, roots, signal)
    for i, (pool, at) in enumerate(zip(variances.pools, variances.parts[1:], strict=True)):
        inverse, levels = np.linalg.inv(roots[i]), len(system.totals.pools[i].counts)
        excess = inverse @ moments[i] @ inverse.swapaxes(1, 2) - levels * np.eye(len(pool.unit))
        moves = _STEP * np.eye(len(pool.start))
        ends = r[:, None, at] + np.array([moves, -moves])[:, None]
        above, below = pool.root(ends.reshape(-1, len(moves))).reshape(
            *ends.shape[:3], *excess.shape[1:]
        )
        found.append(
            np.einsum("kab,kdab->kd", inverse.swapaxes(1, 2) @ excess, above - below) / (2 * _STEP)
        )
    return solved, np.hstack(found)


def _dense_curvature(system: System, r: Array, solved: Solved) -> tuple[Array, Array]:
    """Equation (8) at the first node, and the reach of these dimensions."""
    scales, k = system.variances.dense, len(system.origin)
    precision, share = scales.at(r)
    root = np.sqrt(precision)
    kept = root[:, None] * solved.covariance[0, :k, :k] * root
    b = root * solved.mean[0, :k] / np.sqrt(system.noise(solved.misfit)[0])
    moment, loadings = kept.diagonal() + b * b, share[:, None] * scales.loadings

    bend = share * (share * moment - (1 - share) * (moment - 1)) / 2
    curvature = scales.loadings.T @ (bend[:, None] * scales.loadings)
    curvature -= loadings.T @ (kept * (kept / 2 + np.outer(b, b))) @ loadings
    if system.sigma is None:
        pull = (b * b) @ loadings
        curvature -= np.outer(pull, pull) / (2 * system.df)
    reach = np.sqrt(np.abs(kept.diagonal()))[:, None] * np.abs(loadings)
    return curvature, reach.max(axis=0, initial=0.0)
