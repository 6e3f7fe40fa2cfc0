"""Predictive quantiles of many rows, by the cheapest route that keeps a stated accuracy.

Small jobs are solved against every node. In large ones, rows are sorted into tiers by the share
of their variance that is shrunk, and each tier gets a shortcut that is built once and kept.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Array, spans
from ..numerics.student import Student
from .interpolation import interpolant
from .nodes import NodePosterior
from .thinning import Rule, thinned_rule

LARGE_JOB = 250_000  # In rows times nodes.

# The tiers' bounds on log(shrunk variance / other variance).
_INTERPOLATION_TIERS = np.array([-np.inf, 0.5, 3.5, 6.5, np.inf])
_THINNING_TIERS = np.array([-np.inf, 0.0, 3.5, np.inf])

# Given rows' coordinates and noise variances, a row of quantiles for each level.
Route = Callable[[Array, Array], Array]


class QuantileSolver:
    def __init__(self, posterior: NodePosterior) -> None:
        self.posterior = posterior
        self._shortcuts: dict[tuple[Any, ...], Route] = {}

    def solve(self, u: Array, noise: Array, levels: Sequence[Any], total_rows: int) -> Array:
        """One row of quantiles for each level. `total_rows` is the size of the whole job."""
        post = self.posterior
        work = total_rows * len(post.weights) * (len(post.weights) > 1)
        tail = min(np.min(np.minimum(q, 1 - q), initial=0.5) for q in levels)
        law = post.law.for_job(5 * work, tail)  # A quantile takes a few values at each node.
        if work <= LARGE_JOB or tail < 1e-4 or any(np.ndim(q) for q in levels):
            return self._direct(law, levels, u, noise)

        bounds = _INTERPOLATION_TIERS if post.isotropic else _THINNING_TIERS
        shrunk, other = post.split_variance(u, noise)
        tiers = sum(shrunk > other * np.exp(bound) for bound in bounds[1:-1])
        out = np.empty((len(levels), len(u)))
        for tier, count in enumerate(np.bincount(tiers)):
            if count:
                key = (*levels, tier)
                if key not in self._shortcuts:
                    self._shortcuts[key] = self._shortcut(law, levels, *bounds[tier : tier + 2])
                rows = slice(None) if count == len(u) else np.flatnonzero(tiers == tier)
                out[:, rows] = self._shortcuts[key](u[rows], noise[rows])
        return out

    def _shortcut(self, law: Student, levels: Sequence[float], low: float, high: float) -> Route:
        post = self.posterior
        if post.isotropic and (found := interpolant(post, law, levels, low, high)):
            return found
        return partial(self._direct, law, levels, rule=thinned_rule(post, law, levels, low, high))

    def _direct(
        self,
        law: Student,
        levels: Sequence[Any],
        u: Array,
        noise: Array,
        rule: Rule | None = None,
    ) -> Array:
        post, out = self.posterior, np.empty((len(levels), len(u)))
        for run in spans(len(u), len(rule.nodes if rule else post.weights), 2**17):
            mix = replace(
                post.predictive(u[run], noise[run], rule.nodes if rule else slice(None)), law=law
            )
            wanted = [q[run] if np.ndim(q) else q for q in levels]
            out[:, run] = rule.quantiles(mix, wanted) if rule else mix.quantiles(wanted)
        if rule and len(doubtful := np.flatnonzero(np.isnan(out).any(axis=0))):
            out[:, doubtful] = self._direct(law, levels, u[doubtful], noise[doubtful])
        return out
