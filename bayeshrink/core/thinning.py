"""A few nodes, reweighted, that give the same quantiles as all of them on some probe rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array, Indices
from .posterior import Posterior
from .student import Student

TOLERANCE = 4e-6  # Of a row's spread, so about 1e-6 of a 95% interval's width.
_PROBES = 200


def thinned_rule(
    post: Posterior, law: Student, levels: Sequence[float], low: float, high: float
) -> tuple[Indices, Array]:
    """For rows with log(shrunk / other variance) from low to high."""
    mix = replace(post.predictive(*_probes(post, low, high)), law=law)
    spread, errors = post.weights @ mix.scale, []
    for x in mix.quantiles(levels, tolerance=1e-2):
        # To first order, a rule's error in a quantile is its weighted sum of these.
        cdf, density, _ = law.derivatives((x - mix.location) / mix.scale)
        errors.append((cdf - post.weights @ cdf) / (post.weights @ (density / mix.scale) * spread))
    return _matching_pursuit(np.hstack(errors), post.weights)


def _probes(post: Posterior, low: float, high: float) -> tuple[Array, Array]:
    """Dense and sparse rows, and rows that lean along z. They do not depend on the axes' signs."""
    rng, z = np.random.default_rng(0), post.z[post.flat :]
    shape = (_PROBES, len(z))
    sparsity = rng.choice([0, 0, 2, min(2 * len(z), 200)], (_PROBES, 1))
    rows = _unit(rng.standard_normal(shape) * rng.uniform(size=shape) ** sparsity)
    lean = rng.standard_normal((_PROBES, 1)) * rng.choice([0, 0.5, 3], (_PROBES, 1))
    rows = _unit(rows + lean * _unit(np.abs(z))) * np.where(z < 0, -1, 1)
    log_ratio = rng.uniform(max(low, -3.0), min(high, max(low, 0.0) + 6), _PROBES)
    log_ratio[::3] = high
    return np.c_[np.zeros((_PROBES, post.flat)), rows], np.exp(-log_ratio)


def _unit(rows: Array) -> Array:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-300)


def _matching_pursuit(errors: Array, weights: Array) -> tuple[Indices, Array]:
    """Greedily choose nodes, and weights that sum to 1 and cancel every column of `errors`."""
    a = np.c_[np.full(len(weights), 30.0), errors]
    miss = target = np.r_[30.0, np.zeros(errors.shape[1])]
    left = np.einsum("ij,ij->i", a, a)  # Each node's squared length outside the chosen span.
    floor, basis = 1e-14 * left, np.empty((0, a.shape[1]))
    chosen: list[int] = []
    while np.abs(miss).max() > TOLERANCE / 4:
        score = np.where(left > floor, (a @ miss) ** 2 / np.maximum(left, floor), 0.0)
        if not score.any() or 2 * len(chosen) > min(a.shape):
            return np.arange(len(weights)), weights
        chosen.append(int(np.argmax(score * weights**0.1)))
        direction = a[chosen[-1]]
        for _ in range(2):
            direction = _unit(direction - (basis @ direction) @ basis)
        basis = np.vstack([basis, direction])
        left -= (a @ direction) ** 2
        miss = miss - (miss @ direction) * direction
    return np.array(chosen), np.linalg.lstsq(a[chosen].T, target, rcond=None)[0]
