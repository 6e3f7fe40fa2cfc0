"""Predictive quantiles of many rows, at the least cost that keeps a stated accuracy.

A few rows are solved against every node. For more, t's distribution function comes from a table,
and the nodes are thinned to a small rule that gives the same answers on a set of probe rows.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, Indices, spans
from .posterior import Posterior
from .predictive import Predictive
from .student import TabulatedStudent

BULK_ROWS = 20_000  # From this many rows on, quantiles are good to about 1e-6 of their spread.
_TIERS = np.array([0.1, 0.4, 1.5, 6.0, 50.0, 1e6])  # Bounds on shrunk over unshrunk variance.


class QuantileSolver:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior
        self._rules: dict[tuple[float, int, float], tuple[Indices, Array]] = {}

    @cached_property
    def _table(self) -> TabulatedStudent:
        return TabulatedStudent(self.posterior.law)

    def solve(self, u: Array, noise: Array, levels: list[Any], total_rows: int) -> Array:
        """One row of quantiles for each level. `total_rows` is the size of the whole job."""
        post, out = self.posterior, np.empty((len(levels), len(u)))
        nodes = len(post.weights)
        tail = min(np.min(np.minimum(q, 1 - q), initial=0.5) for q in levels)
        tabulate = nodes > 1 and total_rows * nodes > 400
        tabulate &= post.law.df >= TabulatedStudent.MIN_DF and tail >= TabulatedStudent.MIN_TAIL
        table = self._table if tabulate else None
        tolerance = 1e-6 if total_rows >= BULK_ROWS else 1e-10

        groups: list[tuple[Any, Any, Array]] = [(np.arange(len(u)), slice(None), post.weights)]
        if table and total_rows * nodes > 30_000 and not any(np.ndim(q) for q in levels):
            tier = np.searchsorted(_TIERS[:-1], self._shrunk_ratio(u, noise))
            groups = [
                (np.flatnonzero(tier == t), *self._rule(levels, t, tolerance))
                for t in np.flatnonzero(np.bincount(tier))
            ]
        for rows, which, weights in groups:
            for run in spans(len(rows), len(weights), 2**14):
                take = rows[run]
                mix = post.predictive(u[take], noise[take], which)
                mix = Predictive(mix.law, weights, mix.location, mix.scale)
                wanted = [q[take] if np.ndim(q) else q for q in levels]
                out[:, take] = mix.quantiles(wanted, table, tolerance)
        return out

    def _shrunk_ratio(self, u: Array, noise: Any) -> Array:
        flat = self.posterior.flat
        shrunk, free = u[:, flat:], u[:, :flat]
        with np.errstate(all="ignore"):
            ratio = np.einsum("ij,ij->i", shrunk, shrunk) / (
                np.einsum("ij,ij->i", free, free) + noise
            )
        return np.nan_to_num(ratio)

    def _rule(self, levels: list[float], tier: int, tolerance: float) -> tuple[Indices, Array]:
        key = (tuple(levels), tier, tolerance)
        if key not in self._rules:
            self._rules[key] = self._thin(levels, _TIERS[tier], tolerance)
        return self._rules[key]

    def _probes(self, bound: float) -> tuple[Array, Array]:
        """Rows in many directions, with shrunk variances up to `bound` times the rest."""
        post, rng, count = self.posterior, np.random.default_rng(0), 600
        size = post.mixture.size
        shrunk = rng.standard_normal((count, size)) * rng.uniform(size=(count, size)) ** rng.choice(
            [0, 2, 4 * size], (count, 1)
        )
        shrunk /= np.linalg.norm(shrunk, axis=1, keepdims=True) + 1e-300
        z = post.z[post.flat :]
        lean = np.abs(z) / (np.linalg.norm(z) + 1e-300)
        shrunk += lean * rng.standard_normal((count, 1)) * rng.choice([0, 1, 5], (count, 1))
        shrunk *= np.where(z < 0, -1, 1) / np.linalg.norm(shrunk, axis=1, keepdims=True)
        lower = bound / 10 if bound < _TIERS[-1] else _TIERS[-2]
        noise = 1 / np.geomspace(lower, bound, count)
        return np.c_[np.zeros((count, post.flat)), shrunk], noise

    def _thin(self, levels: list[float], bound: float, tolerance: float) -> tuple[Indices, Array]:
        post = self.posterior
        mix = post.predictive(*self._probes(bound))
        spread = post.weights @ mix.scale
        columns = []
        for x in mix.quantiles(levels, self._table, 1e-4):
            cdf, density, _ = self._table.derivatives((x - mix.location) / mix.scale)
            columns.append(
                (cdf - post.weights @ cdf) / (post.weights @ (density / mix.scale) * spread)
            )
        return _sparse_rule(np.hstack(columns), post.weights, tolerance)


def _sparse_rule(errors: Array, weights: Array, tolerance: float) -> tuple[Indices, Array]:
    a = np.c_[np.full(len(weights), 30.0), errors] * weights[:, None] ** 0.25
    target = np.r_[30.0, np.zeros(errors.shape[1])]
    left, miss, chosen = a.copy(), target.copy(), []
    norms = np.einsum("ij,ij->i", left, left)
    while np.abs(miss).max() > tolerance and len(chosen) < len(weights):
        best = int(np.argmax(norms))
        direction = left[best] / np.sqrt(norms[best])
        chosen.append(best)
        left -= np.outer(left @ direction, direction)
        miss -= (miss @ direction) * direction
        norms = np.einsum("ij,ij->i", left, left)
    found = np.linalg.lstsq(a[chosen].T, target, rcond=None)[0] * weights[chosen] ** 0.25
    return np.array(chosen), found
