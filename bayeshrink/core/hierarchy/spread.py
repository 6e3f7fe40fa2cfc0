"""The posterior of some functionals given r: equation (9)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...arrays import Array, Indices, spans
from ..posterior.functionals import Entries
from .system import Solved, System, precision_of


class Independent(NamedTuple):
    """Functional rows[i] gains s z[node, i] @ e, for a standard normal e of level codes[i]."""

    pool: int
    rows: Indices
    codes: Indices
    z: Array

    def at(self, node: int) -> Entries:
        return Entries(self.rows, self.codes, self.z[node])


class Spread(NamedTuple):
    """At each node, the functionals are location + loadings'(b - E b) + the independent parts."""

    location: Array  # Nodes by functionals.
    loadings: Array  # Nodes by retained coefficients by functionals.
    leaning: Array  # The coefficients' covariance times the loadings.
    independent: list[Independent]

    def variance(self) -> Array:
        """Over s^2."""
        variance = np.maximum(np.einsum("kmn,kmn->kn", self.loadings, self.leaning), 0.0)
        for part in self.independent:
            _add_by_row(variance, part.rows, np.einsum("keq,keq->ke", part.z, part.z))
        return variance

    def covariance(self, weights: Array) -> Array:
        """Over s^2, summed over the nodes with these weights."""
        count = self.location.shape[1]
        weighted = self.leaning * weights[:, None, None]
        total = self.loadings.reshape(-1, count).T @ weighted.reshape(-1, count)
        for part in self.independent:
            for node, weight in enumerate(weights):
                root = part.at(node).as_matrix(count)[1]
                total += weight * (root @ root.T).toarray()
        return total


def _add_by_row(total: Array, rows: Indices, values: Array) -> None:
    """total[..., rows] += values, where the rows are in order and may repeat."""
    first = np.flatnonzero(np.diff(rows, prepend=-1))
    if len(first) < len(rows):
        values = np.add.reduceat(values, first, axis=-1)
    total[..., rows[first] if len(first) < total.shape[-1] else slice(None)] += values


@dataclass(frozen=True)
class Located:
    """Functionals in a system's coordinates.

    Attributes:
        base: Their values at the system's origin.
        dense: Their weights on its dense coordinates.
        pools: Their weights on each pool's whitened effects, in order of row.
    """

    system: System
    base: Array
    dense: Array
    pools: Sequence[Entries]

    def __len__(self) -> int:
        return len(self.base)

    def runs(self) -> Iterator[tuple[slice, "Located"]]:
        """Runs short enough for an array of retained coefficients by functionals to be small."""
        for run in spans(len(self), self.system.width + 8, 2**17 + 256 * self.system.width):
            pools = []
            for rows, codes, z in self.pools:
                at = slice(*np.searchsorted(rows, [run.start, run.stop]))
                pools.append(Entries(rows[at] - run.start, codes[at], z[at]))
            yield run, Located(self.system, self.base[run], self.dense[run], pools)

    def _entries(self, pool: int, fitted: bool) -> Entries:
        wanted = (self.pools[pool].codes >= 0) == fitted
        return self.pools[pool] if wanted.all() else Entries(*(a[wanted] for a in self.pools[pool]))

    @cached_property
    def _direct(self) -> Any:
        """The weights on the retained coefficients, and none on the response, as columns."""
        system, shape = self.system, (self.system.width + 1, len(self))
        direct = np.zeros(shape)
        direct[: self.dense.shape[1]] = self.dense.T
        for i, at in system.retained.items():
            rows, codes, z = self._entries(i, fitted=True)
            direct[at.start + codes * z.shape[1] + np.arange(z.shape[1])[:, None], rows] = z.T
        return (
            sparse.csr_array(direct.T) if system.eliminated and system.eliminated.sparse else direct
        )

    def spreads(self, solved: Solved) -> Iterator[tuple[slice, Spread]]:
        """For runs of nodes."""
        system, roots = self.system, self.system.variances.roots(solved.r)
        unseen = {i: self._entries(i, fitted=False) for i in range(len(self.pools))}
        cells = (system.width + 4) * max(len(self), *(len(e.rows) for e in self.pools), 1)
        one_by_one = sparse.issparse(self._direct)
        for run in spans(len(solved.r), cells, 1 if one_by_one else 2**17):
            spread = self._given(solved.take(run), [root[run] for root in roots])
            for i, (rows, codes, z) in unseen.items():
                if len(rows):
                    spread.independent.append(Independent(i, rows, codes, z @ roots[i][run]))
            yield run, spread

    def _given(self, solved: Solved, roots: list[Array]) -> Spread:
        """A level's effects are a regression on the retained coefficients, plus their own error."""
        eliminated, largest, m = self.system.eliminated, self.system.largest, self.system.width
        loadings, independent = self._direct, []
        if eliminated and largest is not None:
            rows, codes, z = self._entries(largest, fitted=True)
            level_roots = eliminated.roots(precision_of(roots[largest]), codes)
            own = np.einsum("abke,be->ake", level_roots, z.T)
            pull = np.einsum("abke,ake->bke", level_roots, -own)
            independent.append(Independent(largest, rows, codes, own.transpose(1, 2, 0)))
            if eliminated.sparse:
                for weights, h in zip(pull[:, 0], eliminated.by_level, strict=True):
                    picks = sparse.csr_array((weights, (rows, codes)), (len(self), h.shape[0]))
                    loadings = loadings + picks @ h
                location = self.base - loadings @ solved.residual[0]
                leaning = loadings[:, :m] @ solved.covariance[0]
                return Spread(
                    location[None], loadings.toarray().T[None, :m], leaning.T[None], independent
                )
            loadings = np.repeat(loadings[None], len(solved.r), axis=0)
            for weights, h in zip(pull, eliminated.cross, strict=True):
                _add_by_row(loadings, rows, weights[:, None] * h.take(codes, axis=1))
        loadings = np.broadcast_to(loadings, (len(solved.r), m + 1, len(self)))
        location = self.base - (solved.residual[:, None] @ loadings)[:, 0]
        return Spread(location, loadings[:, :m], solved.covariance @ loadings[:, :m], independent)
