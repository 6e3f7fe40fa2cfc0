"""The posterior of a model with pooled terms or curves: a mixture of t distributions over r."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...arrays import Array, Indices, log_sum_exp, spans
from ..block import Block, Grouping
from ..numerics.predictive import Predictive
from ..numerics.student import Student, log_gamma_ratio
from ..posterior.component import Component, Draws, Projection
from ..posterior.functionals import Functionals
from ..posterior.posterior import Posterior
from .columns import Pool
from .draws import Sampler
from .limits import check_retained
from .nodes import Nodes, Rule
from .spread import Located
from .system import Solved, System, precision_of
from .totals import Rows, Totals

_TINY = 1e-280  # Stands in for a variance of zero, which could not be divided by.


@dataclass(frozen=True)
class Hierarchy(Component):
    """The formula's coefficients are center + axes @ the system's leading dense coordinates."""

    system: System
    pools: Sequence[Pool]
    center: Array
    axes: Array
    nodes: Nodes

    def on(self, rule: Rule) -> "Hierarchy":
        """The same posterior, integrated by another rule."""
        return replace(self, nodes=self.nodes._replace(kept=rule))

    @property
    def weights(self) -> Array:
        return self.nodes.kept.weights

    @cached_property
    def solved(self) -> Solved:
        return self.system.solve(self.nodes.kept.r)

    @cached_property
    def variances(self) -> Array:
        """s^2, as each node estimates it."""
        return self.system.noise(self.solved.misfit)

    @property
    def law(self) -> Student:
        return Student(self.system.df if self.system.sigma is None else np.inf)

    @cached_property
    def scale(self) -> float:  # type: ignore[override]
        return float(1 / (self.weights @ (1 / self.variances)))

    @property
    def precision_weights(self) -> Array:
        """The nodes' weights in a standard error."""
        return self.weights * self.scale / self.variances

    @cached_property
    def effective(self) -> tuple[Array, list[Array]]:
        """The effective coefficients of each dense coordinate, and each pool's effects."""
        system, k = self.system, len(self.system.origin)
        precision = system.variances.dense.at(self.solved.r[:, system.variances.parts[0]])[0]
        dense = 1 - self.weights @ (precision * self.solved.covariance.diagonal(0, 1, 2)[:, :k])
        pools = [np.full(len(sums.own), float(len(sums.counts))) for sums in system.totals.pools]
        for run in system.batches(len(self.weights)):
            solved = self.solved.take(run)
            roots = system.variances.roots(solved.r)
            for count, root, moment in zip(
                pools, roots, system.second_moments(solved, roots, 0.0), strict=True
            ):
                count -= self.weights[run] @ (precision_of(root) * moment).sum(axis=2)
        return dense, pools

    @property
    def edf(self) -> float:  # type: ignore[override]
        dense, pools = self.effective
        return float(dense.sum() + sum(count.sum() for count in pools))

    @property
    def shrinkage(self) -> float:  # type: ignore[override]
        free = self.system.totals.rows - self.system.df
        count = len(self.system.origin) + sum(np.prod(pool.shape) for pool in self.pools)
        return float((count - self.edf) / max(count - free, 1))

    @cached_property
    def coefficients(self) -> Array:
        """The mean of each dense column's: the formula's, and then the added ones."""
        mean, k = self.weights @ self.solved.mean, self.axes.shape[1]
        return np.r_[self.center + self.axes @ mean[:k], mean[k : len(self.system.origin)]]

    @cached_property
    def effects(self) -> list[Array]:
        """The mean of each pool's whitened effects: levels by effects."""
        system, mean = self.system, self.weights @ self.solved.mean
        found = {i: mean[at].reshape(self.pools[i].shape) for i, at in system.retained.items()}
        if system.eliminated and system.largest is not None:
            found[system.largest] = total = np.zeros(self.pools[system.largest].shape)
            precision = precision_of(system.variances.roots(self.solved.r)[system.largest])
            for run in system.batches(len(self.weights)):
                roots = system.eliminated.roots(precision[run])
                total += (
                    self.weights[run] @ system.eliminated.effects(roots, self.solved.residual[run])
                ).T
        return [found[i] for i in range(len(found))]

    def mean(self, functionals: Functionals) -> Array:
        mean = functionals.dense @ self.coefficients[: functionals.dense.shape[1]]
        for i, pool in enumerate(self.pools if functionals.pooled else ()):
            rows, codes, z = pool.entries(functionals.pooled)
            shares = np.einsum("eq,eq->e", z, self.effects[i][np.maximum(codes, 0)])
            mean += np.bincount(rows, shares * (codes >= 0), len(mean))
        return mean

    def locate(self, functionals: Functionals) -> Located:
        """Functionals that end with the formula's columns have no weight on the added ones."""
        (p, k), origin = self.axes.shape, self.system.origin
        x, added = functionals.dense[:, :p], functionals.dense[:, p:]
        dense = np.zeros((len(functionals), len(origin)), order="F")
        dense[:, :k] = x @ self.axes
        dense[:, k : k + added.shape[1]] = added.toarray() if sparse.issparse(added) else added
        pools = [pool.entries(functionals.pooled) for pool in self.pools]
        return Located(self.system, x @ (self.center + self.axes @ origin[:k]), dense, pools)

    def at_nodes(self, functionals: Functionals) -> tuple[Array, Array]:
        """Each one's mean, and its variance over s^2: nodes by functionals."""
        location, variance = np.empty((2, len(self.weights), len(functionals)))
        for run, located in self.locate(functionals).runs():
            for nodes, spread in located.spreads(self.solved):
                location[nodes, run], variance[nodes, run] = spread.location, spread.variance()
        return location, variance

    def project(self, functionals: Functionals, block: Block | None = None) -> Projection:
        return _Projection(
            self, functionals, np.zeros(len(functionals)) if block is None else block.noise
        )

    def covariance(self, functionals: Functionals) -> Array:
        total, mean = np.zeros((len(functionals),) * 2), self.mean(functionals)
        for nodes, spread in self.locate(functionals).spreads(self.solved):
            shift = (spread.location - mean) * np.sqrt(self.precision_weights[nodes, None])
            total += self.scale * spread.covariance(self.weights[nodes]) + shift.T @ shift
        return (total + total.T) / 2

    def draw(self, size: int, rng: np.random.Generator) -> Draws:
        sampler = Sampler(self.system, self.locate, self.solved, self.weights, size, rng)
        return Draws(sampler.means, sampler.errors)

    def totals_of(self, rows: Iterable[tuple[Functionals, Block]]) -> Totals:
        """In the system's coordinates. Levels that were not fitted follow those that were."""
        width, shapes = len(self.system.origin) + 1, [pool.shape for pool in self.pools]
        totals = Totals.of([], width, shapes)
        unseen: list[dict[int, int]] = [{} for _ in self.pools]
        for functionals, block in rows:
            located, terms = self.locate(functionals), []
            for pool, known, (_, codes, z) in zip(self.pools, unseen, located.pools, strict=True):
                new, codes = codes < 0, codes.copy()
                codes[new] = [
                    known.setdefault(c, pool.levels + len(known)) for c in codes[new].tolist()
                ]
                terms.append(Grouping(codes, z))
            grown = [
                (levels + len(known), q) for (levels, q), known in zip(shapes, unseen, strict=True)
            ]
            check_retained([levels * q for levels, q in grown], "the new rows' levels")
            part = Rows(np.c_[located.dense, block.y - located.base], terms, block.weights)
            totals = totals.merge(Totals.of([part], width, grown))
        return totals

    def joint_logpdf(self, rows: Iterable[tuple[Functionals, Block]]) -> float:
        """A ratio of evidences at each node, with the new rows and without."""
        new, system = self.totals_of(rows), self.system
        if not new.rows:
            return np.nan
        ratio = system.with_totals(new).evidence(self.solved.r)[0] - self.solved.log_evidence
        if system.sigma is None:
            constant = log_gamma_ratio(system.df / 2, new.rows / 2) - new.rows / 2 * np.log(np.pi)
        else:
            constant = -new.rows / 2 * np.log(2 * np.pi * system.sigma**2)
        return float(log_sum_exp(np.log(self.weights) + ratio) + constant + new.log_weights / 2)


def hierarchy_of(posterior: Posterior) -> Hierarchy:
    assert isinstance(posterior.component, Hierarchy)
    return posterior.component


class _Projection(Projection):
    def __init__(self, hierarchy: Hierarchy, functionals: Functionals, noise: Array) -> None:
        self._hierarchy, self._functionals, self._noise = hierarchy, functionals, noise
        self.mean, self.nodes = hierarchy.mean(functionals), len(hierarchy.weights)

    @cached_property
    def _at_nodes(self) -> tuple[Array, Array]:
        return self._hierarchy.at_nodes(self._functionals)

    def variance(self, obs: bool) -> Array:
        hierarchy, (location, variance) = self._hierarchy, self._at_nodes
        within = hierarchy.weights @ variance + (self._noise if obs else 0.0)
        return hierarchy.scale * within + hierarchy.precision_weights @ (location - self.mean) ** 2

    def predictive(self, rows: Indices | slice, obs: bool) -> Predictive:
        hierarchy, (location, variance) = self._hierarchy, self._at_nodes
        variance = variance[:, rows] + (self._noise[rows] if obs else 0.0)
        scale = np.sqrt(variance * hierarchy.variances[:, None] + _TINY)
        return Predictive(hierarchy.law, hierarchy.weights, location[:, rows], scale)

    def quantiles(self, rows: Indices, levels: Sequence[Any], obs: bool, job: int) -> Array:
        tail = min(np.min(np.minimum(q, 1 - q), initial=0.5) for q in levels)
        law = self._hierarchy.law.for_job(5 * job * self.nodes * (self.nodes > 1), tail)
        out = np.full((len(levels), len(rows)), np.nan)
        known = np.flatnonzero(np.isfinite(self._noise[rows]) | (not obs))
        for run in spans(len(known), self.nodes, 2**15):
            at = known[run]
            mixture = replace(self.predictive(rows[at], obs), law=law)
            out[:, at] = mixture.quantiles([q[at] if np.ndim(q) else q for q in levels], 1e-10)
        return out
