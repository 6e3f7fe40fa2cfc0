"""The posterior of a model with pooled terms or curves: a mixture of t distributions over r."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from ...arrays import Array, Indices, log_sum_exp
from ..block import Block, Grouping
from ..linear.aliasing import TOLERANCE
from ..numerics.predictive import Predictive
from ..numerics.student import Student, log_gamma_ratio
from ..posterior.component import Component, Draws, Projection, by_precision
from ..posterior.functionals import Functionals
from ..posterior.posterior import Posterior
from ..priors.remainder import Remainder
from .columns import Pool
from .draws import Sampler
from .limits import check_retained
from .nodes import Nodes, Rule
from .projection import Tabulated
from .spread import Located
from .system import Solved, System, precision_of
from .totals import Rows, Totals

_TINY = 1e-280  # Stands in for a variance of zero, which could not be divided by.


@dataclass(frozen=True)
class Hierarchy(Component):
    """The formula's coefficients are center + axes @ the system's leading dense coordinates.

    A prior's `remainder` has the last of those, whose axis is zero, to stand for all of it.
    """

    system: System
    pools: Sequence[Pool]
    center: Array
    axes: Array
    remainder: Remainder | None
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
    def precision_weights(self) -> Array:
        saturated = self.axes.shape[1] >= self.system.totals.rows
        return by_precision(self.weights, self.variances, saturated)

    @cached_property
    def scale(self) -> float:  # type: ignore[override]
        return float(self.precision_weights @ self.variances)

    @property
    def noise_weights(self) -> Array:
        """Those of the nodes' variances over s^2, in a standard error."""
        return self.precision_weights * self.variances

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
        count = len(self.system.origin) - bool(self.remainder)
        count += sum(pool.levels * len(pool.owner) for pool in self.pools)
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

    def locate(self, functionals: Functionals, alone: bool = True) -> Located:
        """Functionals that end with the formula's columns have no weight on the added ones.

        The remainder is one coordinate for a functional taken `alone`, and otherwise is left out.
        """
        (p, k), origin = self.axes.shape, self.system.origin
        x, added = functionals.dense[:, :p], functionals.dense[:, p:]
        dense = np.zeros((len(functionals), len(origin)), order="F")
        dense[:, :k] = x @ self.axes
        if self.remainder and alone:
            dense[:, k - 1] = self.remainder.lengths(x, dense[:, : k - 1])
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
        for nodes, spread in self.locate(functionals, alone=False).spreads(self.solved):
            shift = (spread.location - mean) * np.sqrt(self.precision_weights[nodes, None])
            total += spread.covariance(self.noise_weights[nodes]) + shift.T @ shift
        if self.remainder:
            unseen = self._unseen(functionals)
            total += (self.noise_weights @ self._unseen_variances) * unseen @ unseen.T
        return (total + total.T) / 2

    def _unseen(self, functionals: Functionals) -> Array:
        """Their weights on the remainder's independent coordinates."""
        assert self.remainder
        x = functionals.dense[:, : len(self.axes)]
        return self.remainder.of(x, x @ self.axes[:, :-1])

    @property
    def _unseen_variances(self) -> Array:
        """Of those coordinates, over s^2, at each node."""
        return self.solved.covariance.diagonal(0, 1, 2)[:, self.axes.shape[1] - 1]

    def _spanning(self, parts: Iterable[Functionals]) -> "Hierarchy":
        """The same posterior, with an axis for each direction of the remainder that these see."""
        assert self.remainder
        _, s, vt = np.linalg.svd(np.vstack([*map(self._unseen, parts)]), full_matrices=False)
        directions = vt[s >= TOLERANCE * s[0]]
        seen = self.axes[:, :-1]
        axes = np.hstack([seen, self.remainder.coefficients(directions, seen).T])
        system = self.system.repeated(seen.shape[1], len(directions))
        return replace(self, system=system, axes=axes, remainder=None)

    def draw(self, size: int, rng: np.random.Generator) -> Draws:
        locate = partial(self.locate, alone=False)
        sampler = Sampler(self.system, locate, self.solved, self.weights, size, rng)
        if not self.remainder:
            return Draws(sampler.means, sampler.errors)
        sd = sampler.sigma * np.sqrt(self._unseen_variances[sampler.node])
        e = sd[:, None] * rng.standard_normal((size, len(self.remainder.v)))
        return Draws(lambda f: sampler.means(f) + e @ self._unseen(f).T, sampler.errors)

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
        if self.remainder and (rows := list(rows)):
            return self._spanning(functionals for functionals, _ in rows).joint_logpdf(rows)
        new, system = self.totals_of(rows), self.system
        if not new.rows:
            return np.nan
        r = self.nodes.kept.r
        ratio = system.with_totals(new).evidence(r)[0] - system.evidence(r)[0]
        if system.sigma is None:
            constant = log_gamma_ratio(system.df / 2, new.rows / 2) - new.rows / 2 * np.log(np.pi)
        else:
            constant = -new.rows / 2 * np.log(2 * np.pi * system.sigma**2)
        return float(log_sum_exp(np.log(self.weights) + ratio) + constant + new.log_weights / 2)


def hierarchy_of(posterior: Posterior) -> Hierarchy:
    """The component itself, or else the normal model on which its noise was built."""
    found = getattr(posterior.component, "gaussian", posterior.component)
    assert isinstance(found, Hierarchy)
    return found


class _Projection(Tabulated):
    def __init__(self, hierarchy: Hierarchy, functionals: Functionals, noise: Array) -> None:
        self._hierarchy, self._functionals, self._noise = hierarchy, functionals, noise
        self.mean, self.nodes = hierarchy.mean(functionals), len(hierarchy.weights)

    @cached_property
    def _at_nodes(self) -> tuple[Array, Array]:
        return self._hierarchy.at_nodes(self._functionals)

    def variance(self, obs: bool) -> Array:
        hierarchy, (location, variance) = self._hierarchy, self._at_nodes
        within = hierarchy.noise_weights @ (variance + self._noise if obs else variance)
        return within + hierarchy.precision_weights @ (location - self.mean) ** 2

    def predictive(self, rows: Indices | slice, obs: bool) -> Predictive:
        hierarchy, (location, variance) = self._hierarchy, self._at_nodes
        variance = variance[:, rows] + (self._noise[rows] if obs else 0.0)
        scale = np.sqrt(variance * hierarchy.variances[:, None] + _TINY)
        return Predictive(hierarchy.law, hierarchy.weights, location[:, rows], scale)
