"""A few nodes, reweighted, that give the same quantiles as all of them on some probe rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices
from ..numerics.predictive import Predictive
from ..numerics.student import Student
from .nodes import NodePosterior

# Errors in a quantile, relative to its row's spread.
_NESTED = (1e-6, 1.5e-5, 3e-3)  # Of three nested rules on the probes: to use, to check, to start.
_DOUBT = 1e-4  # A row on which the first two differ by more than this is unlike the probes.
_PROBES = 300


class Rule(NamedTuple):
    nodes: Indices
    weights: Array
    check: Array  # The weights less those of a coarser rule, over _DOUBT.
    rough: Array  # Weights for the first few nodes.

    def quantiles(self, mix: Predictive, levels: Sequence[float]) -> list[Array]:
        """`mix` has this rule's nodes. A quantile is NaN where the rule is in doubt."""
        few = len(self.rough)
        guesses = Predictive(mix.law, self.rough, mix.location[:few], mix.scale[:few]).quantiles(
            levels, 1e-2
        )
        return replace(mix, weights=self.weights).quantiles(levels, 1e-8, guesses, self.check)


def thinned_rule(
    post: NodePosterior, law: Student, levels: Sequence[float], low: float, high: float
) -> Rule | None:
    """For rows with log(shrunk / other variance) from low to high; None if it saves little."""
    if law.df < 5:  # With such heavy tails, rows differ too much for probes to stand for them.
        return None
    mix = replace(post.predictive(*_probes(post, low, high)), law=law)
    spread, errors = post.weights @ mix.scale, []
    for x in mix.quantiles(levels, tolerance=1e-2):
        # To first order, a rule's error in a quantile is its weighted sum of these.
        cdf, density, _ = law.derivatives((x - mix.location) / mix.scale)
        errors.append((cdf - post.weights @ cdf) / (post.weights @ (density / mix.scale) * spread))
    return _matching_pursuit(np.hstack(errors), post.weights)


def _probes(post: NodePosterior, low: float, high: float) -> tuple[Array, Array]:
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


def _matching_pursuit(errors: Array, weights: Array) -> Rule | None:
    """Greedily choose nodes, and weights that sum to 1 and cancel every column of `errors`."""
    a = np.c_[np.full(len(weights), 30.0), errors]
    miss = target = np.r_[30.0, np.zeros(errors.shape[1])]
    left = np.einsum("ij,ij->i", a, a)  # Each node's squared length outside the chosen span.
    floor, basis = 1e-14 * left, np.empty((0, a.shape[1]))
    chosen: list[int] = []
    sizes = np.ones(len(_NESTED), int)
    while (worst := np.abs(miss).max()) > _NESTED[0]:
        sizes[np.greater(worst, _NESTED)] = len(chosen) + 1
        score = np.where(left > floor, (a @ miss) ** 2 / np.maximum(left, floor), 0.0)
        if not score.any() or 2 * len(chosen) > min(a.shape):
            return None
        chosen.append(int(np.argmax(score * weights**0.1)))
        direction = a[chosen[-1]]
        for _ in range(2):
            direction = _unit(direction - (basis @ direction) @ basis)
        basis = np.vstack([basis, direction])
        left -= (a @ direction) ** 2
        miss = miss - (miss @ direction) * direction
    sizes[1] = max(1, min(sizes[1], sizes[0] - 1))
    fine, coarse, rough = (np.linalg.lstsq(a[chosen[:k]].T, target, rcond=None)[0] for k in sizes)
    check = (fine - np.r_[coarse, np.zeros(len(fine) - len(coarse))]) / _DOUBT
    return Rule(np.array(chosen), fine, check, rough)
