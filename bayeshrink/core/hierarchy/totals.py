"""Weighted sums of products of the columns, by level where they are pooled. They merge."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...arrays import Array, Indices
from ..block import Grouping


class Rows(NamedTuple):
    dense: Array  # Rows by columns, with the response last.
    pools: Sequence[Grouping]
    weights: Array | None


class LevelSums(NamedTuple):
    """For one pool. The level is the last axis, so that a step runs over all the levels at once."""

    counts: Array
    own: Array  # Z'WZ: effects by effects by levels.
    cross: Array  # Z'W[D y]: effects by dense columns by levels.

    @staticmethod
    def zeros(levels: int, effects: int, width: int) -> "LevelSums":
        shapes = (), (effects, effects), (effects, width)
        return LevelSums(*(np.zeros((*shape, levels)) for shape in shapes))

    def add(self, weighted: Array, term: Grouping, root: Any) -> None:
        """In place. `weighted` is the dense columns, as rows, times the weights' `root`."""
        z = term.z.T * root
        np.add.at(self.counts, term.codes, 1.0)
        for effect, own, cross in zip(z, self.own, self.cross, strict=True):
            for sums, column in zip([*own, *cross], [*z, *weighted], strict=True):
                np.add.at(sums, term.codes, effect * column)


class Overlap(NamedTuple):
    """Z'WZ between two pools, as its nonzero entries. Each level has a run of effects."""

    rows: Indices
    columns: Indices
    values: Array

    @staticmethod
    def of(first: Grouping, second: Grouping, weights: Any) -> "Overlap":
        rows, columns = (
            t.codes[:, None] * t.z.shape[1] + np.arange(t.z.shape[1]) for t in (first, second)
        )
        values = (first.z.T * weights).T[:, :, None] * second.z[:, None]
        rows, columns = np.broadcast_arrays(rows[:, :, None], columns[:, None])
        return Overlap(rows.ravel(), columns.ravel(), values.ravel())

    @staticmethod
    def summed(parts: Sequence["Overlap"]) -> "Overlap":
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        shape = rows.max(initial=0) + 1, columns.max(initial=0) + 1
        total = sparse.csr_array((values, (rows, columns)), shape)
        total.sum_duplicates()  # scipy 1.13.0 leaves that undone.
        total = total.tocoo()
        return Overlap(total.row.astype(np.intp), total.col.astype(np.intp), total.data)


class Totals(NamedTuple):
    """All that a fit keeps of its rows. The response is the last dense column."""

    rows: int
    weight: float  # The sum of the rows' weights.
    log_weights: float
    gram: Array
    pools: tuple[LevelSums, ...]
    overlaps: tuple[Overlap, ...]  # For each pair of pools, in the order of `pairs`.

    @staticmethod
    def of(parts: Iterable[Rows], width: int, shapes: Sequence[tuple[int, int]]) -> "Totals":
        """`shapes` are each pool's numbers of levels and of effects."""
        count, weight, log_weights, gram = 0, 0.0, 0.0, np.zeros((width, width))
        pools = tuple(LevelSums.zeros(*shape, width) for shape in shapes)
        nothing = Overlap(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))
        overlaps = {pair: [nothing] for pair in pairs(len(shapes))}
        for dense, terms, given in parts:
            weights = 1.0 if given is None else given
            root = np.sqrt(weights)
            weighted = dense.T if given is None else dense.T * root
            count, log_weights = count + len(dense), log_weights + float(np.log(weights).sum())
            weight += len(dense) if given is None else float(given.sum())
            gram += weighted @ weighted.T
            for sums, term in zip(pools, terms, strict=True):
                sums.add(weighted, term, root)
            for (i, j), found in overlaps.items():
                found.append(Overlap.of(terms[i], terms[j], weights))
                # Summing only once the entries have doubled keeps the time in proportion to rows.
                if len(found) > 2 and sum(len(o.rows) for o in found) > 2 * len(found[0].rows):
                    found[:] = [Overlap.summed(found)]
        summed = tuple(map(Overlap.summed, overlaps.values()))
        return Totals(count, weight, log_weights, gram, pools, summed)

    def merge(self, other: "Totals", sign: int = 1) -> "Totals":
        """With `other`'s rows added, or with a sign of -1 taken away. It may have more levels."""

        def add(mine: Array, theirs: Array) -> Array:
            total = sign * theirs
            total[..., : mine.shape[-1]] += mine
            return total

        pools = zip(self.pools, other.pools, strict=True)
        overlaps = zip(self.overlaps, other.overlaps, strict=True)
        return Totals(
            self.rows + sign * other.rows,
            self.weight + sign * other.weight,
            self.log_weights + sign * other.log_weights,
            add(self.gram, other.gram),
            tuple(LevelSums(*map(add, a, b)) for a, b in pools),
            tuple(Overlap.summed([a, b._replace(values=sign * b.values)]) for a, b in overlaps),
        )

    def mixed(self, mixing: Array) -> "Totals":
        """The totals of the dense columns times `mixing`."""
        pools = tuple(sums._replace(cross=mixing.T @ sums.cross) for sums in self.pools)
        return self._replace(gram=mixing.T @ self.gram @ mixing, pools=pools)

    def overlap(self, i: int, j: int) -> Overlap:
        found = self.overlaps[pairs(len(self.pools)).index((min(i, j), max(i, j)))]
        return found if i < j else Overlap(found.columns, found.rows, found.values)


def pairs(count: int) -> list[tuple[int, int]]:
    return list(combinations(range(count), 2))
