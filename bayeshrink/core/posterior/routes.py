"""Quantiles, densities and cdfs of many rows, by the cheapest route that keeps a stated accuracy.

Small jobs go through every node. In large ones, rows are sorted into tiers by the share of their
variance that is shrunk, and each tier gets a shortcut that is built once and kept. A row for
which its shortcut gives NaN goes through every node after all.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array, Indices, spans
from .interpolation import interpolant
from .nodes import NodePosterior
from .thinning import Rule, thinned_rule

# Each shortcut repays its making from about these sizes.
_INTERPOLATED_ROWS = 5000  # In one job; or four times as many in smaller ones.
_THINNED_WORK = 250_000  # For quantiles, in rows times nodes.
_THINNED_ROWS, _THINNED_NODES = 1000, 200  # For densities.
_TIERED_ROWS = 10_000  # Fewer share one rule.

# The tiers' bounds on log(shrunk variance / other variance).
_INTERPOLATION_TIERS = (-np.inf, 0.5, 3.5, 6.5, np.inf)
_THINNING_TIERS = (-np.inf, 0.0, 3.5, np.inf)


class Routes:
    """Rows are given by their coordinates u and their noise variances."""

    def __init__(self, posterior: NodePosterior) -> None:
        self.posterior = posterior
        self._made: dict[tuple[Any, ...], Any] = {}
        self._served = 0

    def _shortcut(self, make: Callable[..., Any], levels: Sequence[float], *tier: float) -> Any:
        if (key := (make, *levels, *tier)) not in self._made:
            law = self.posterior.law.for_job(_THINNED_WORK)
            self._made[key] = make(self.posterior, law, levels, *tier)
        return self._made[key]

    def quantiles(self, u: Array, noise: Array, levels: Sequence[Any], job: int) -> Array:
        """One row of quantiles for each level. `job` counts the rows of the whole request."""
        post, out = self.posterior, np.full((len(levels), len(u)), np.nan)
        work = job * len(post.weights) * (len(post.weights) > 1)
        tail = min(np.min(np.minimum(q, 1 - q), initial=0.5) for q in levels)
        law = post.law.for_job(5 * work, tail)  # A quantile takes a few values at each node.
        if work and tail >= 1e-4 and not any(np.ndim(q) for q in levels):
            self._served += len(u) * (job > _INTERPOLATED_ROWS // 10)
            if max(job, self._served // 4) > _INTERPOLATED_ROWS and post.isotropic:
                self._interpolate(out, u, noise, levels)
            if work > _THINNED_WORK and len(todo := np.flatnonzero(np.isnan(out[0]))):
                for rule, rows in self._rules(u, noise, todo, levels, job):
                    out[:, rows] = rule.quantiles(law, levels, u[rows], noise[rows])

        todo = np.flatnonzero(np.isnan(out.sum(axis=0)))
        for run in spans(len(todo), len(post.weights)):
            rows = todo[run]
            mix = replace(post.predictive(u[rows], noise[rows]), law=law)
            out[:, rows] = mix.quantiles([q[rows] if np.ndim(q) else q for q in levels])
        return out

    def _interpolate(self, out: Array, u: Array, noise: Array, levels: Sequence[float]) -> None:
        post = self.posterior
        shrunk, other = post.split_variance(u, noise)
        free = u[:, : post.flat] @ post.z[: post.flat]
        along = u[:, post.shrunk] @ post.z[post.shrunk]
        for tier, rows in _tiers(_INTERPOLATION_TIERS, shrunk, other):
            if table := self._shortcut(interpolant, levels, *tier):
                out[:, rows] = table(shrunk[rows], other[rows], along[rows]) + free[rows]

    def _rules(
        self, u: Array, noise: Array, rows: Indices, levels: Sequence[float], job: int
    ) -> Iterator[tuple[Rule, Indices]]:
        """Those of these rows that each rule serves."""
        bounds = _THINNING_TIERS if job > _TIERED_ROWS or not levels else (-np.inf, np.inf)
        some = slice(None) if len(rows) == len(u) else rows
        for tier, which in _tiers(bounds, *self.posterior.split_variance(u[some], noise[some])):
            if rule := self._shortcut(thinned_rule, levels, *tier):
                yield rule, rows[which]

    def density_rule(self, rows: int) -> Rule | None:
        """For so many rows of modest leverage, if it is worth making."""
        if rows * len(self.posterior.weights) > _THINNED_WORK and self._many_nodes:
            return self._shortcut(thinned_rule, (), *_THINNING_TIERS[:2])
        return None

    @property
    def _many_nodes(self) -> bool:
        return len(self.posterior.weights) > _THINNED_NODES

    def cdf(self, u: Array, noise: Array, y: Array) -> Array:
        return self._at(Rule.cdf, self.posterior.cdf, u, noise, y)

    def logpdf(self, u: Array, noise: Array, y: Array) -> Array:
        return self._at(Rule.logpdf, self.posterior.logpdf, u, noise, y)

    def _at(self, quick: Any, exact: Any, u: Array, noise: Array, y: Array) -> Array:
        if len(u) < _THINNED_ROWS or not self._many_nodes:
            return exact(u, noise, y)
        out, law = np.full(len(u), np.nan), self.posterior.law.for_job(_THINNED_WORK)
        for rule, rows in self._rules(u, noise, np.arange(len(u)), (), len(u)):
            for some in (rows[run] for run in rule.posterior.runs(len(rows))):
                out[some] = quick(rule, law, u[some], noise[some], y[some])
        rows = np.flatnonzero(np.isnan(out))
        out[rows] = exact(u[rows], noise[rows], y[rows])
        return out


def _tiers(
    bounds: Sequence[float], shrunk: Array, other: Array
) -> Iterator[tuple[Sequence[float], Indices | slice]]:
    """The bounds and rows of each tier that has any."""
    tiers = np.zeros(len(shrunk), np.int8)
    for bound in bounds[1:-1]:
        tiers += shrunk > other * np.exp(bound)
    for tier in range(len(bounds) - 1):
        if count := np.count_nonzero(mine := tiers == tier):
            rows = slice(None) if count == len(tiers) else np.flatnonzero(mine)
            yield bounds[tier : tier + 2], rows
