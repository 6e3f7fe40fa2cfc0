"""Sums of rows' functionals, within groups and under each setting of some columns, in one pass."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Array, Indices, reserve, spans
from ..core.posterior.functionals import Functionals
from ..data.columns import Column, Labels, as_labels, is_missing
from ..data.frames import Chunk
from ..errors import DataError
from .variables import as_column, cells, with_columns

_FEW_GROUPS = 16  # Up to here a dense product sums the rows more quickly than a sparse one.


def mixing(outputs: Any, inputs: Any, weights: Any, shape: tuple[int, int]) -> Any:
    """The sparse matrix that adds weights[i] times row inputs[i] to row outputs[i]."""
    outputs, inputs, weights = (a.ravel() for a in np.broadcast_arrays(outputs, inputs, weights))
    return sparse.csr_array((weights.astype(float), (outputs, inputs)), shape)


def _gathering(outputs: Indices, weights: Array, count: int) -> Any:
    """The same, for one input after another, which needs no sorting."""
    return sparse.csc_array((weights, outputs, np.arange(len(outputs) + 1)), (count, len(outputs)))


def _repeats(column: Column, first: int = 256) -> bool:
    """Whether to look for rows that are alike, going by the first few."""
    if isinstance(column, Labels):
        return True
    return column.ndim == 1 and 2 * len(pd.unique(column[:first])) <= first


@dataclass(frozen=True)
class Sums:
    """Row s * len(keys) + g of `totals` is the sum over group g under setting s.

    One more run of rows comes last: the part of each group's sum that all the settings share.

    Attributes:
        keys: Each group's value of each column that makes the groups.
        declared: Those columns' categorical dtypes, if they have any.
    """

    keys: list[tuple[Any, ...]]
    counts: Any
    totals: Functionals
    declared: list[Any]

    def merge(self, *others: "Sums") -> "Sums":
        parts, settings = [self, *others], len(self.totals) // len(self.keys)
        places: dict[Any, int] = {}
        groups = [np.array([places.setdefault(k, len(places)) for k in p.keys]) for p in parts]
        reserve(settings * len(places) * self.totals.dense.shape[1], "These averages")
        rows = np.hstack([(np.arange(settings)[:, None] * len(places) + g).ravel() for g in groups])
        totals = Functionals.stacked([part.totals for part in parts])
        totals = totals.mixed(_gathering(rows, np.ones(len(rows)), settings * len(places)))
        counts = np.bincount(np.hstack(groups), np.hstack([part.counts for part in parts]))
        return Sums(list(places), counts, totals, self.declared)


@dataclass(frozen=True)
class Summation:
    """What is done to each partition.

    Attributes:
        evaluate: Gives a functional for each row.
        settings: Values for some columns. Every combination is tried, the last varying fastest.
        partners: If known, the other columns of all the terms that read those. Rows that agree
            in them are then tried only once, however many they are.
        relative: The terms that read no column of the settings do not matter, as in a difference.
        weighted: The chunks' weights count their rows. Otherwise each row counts once.
    """

    evaluate: Callable[[Chunk], Functionals]
    by: Sequence[str]
    settings: Sequence[pd.Index]
    partners: Sequence[str] | None
    relative: bool
    weighted: bool
    chunk_size: int

    def __call__(self, chunks: Iterable[Chunk]) -> Sums | None:
        parts: list[Sums] = []
        for chunk in chunks:
            parts.append(self._of(chunk))
            # Merged only once they outweigh the total, many groups cost no more than their rows.
            if sum(len(part.keys) for part in parts[1:]) > len(parts[0].keys):
                parts = [Sums.merge(*parts)]
        return Sums.merge(*parts) if len(parts) > 1 else parts[0] if parts else None

    def _of(self, chunk: Chunk) -> Sums:
        by = [chunk.columns[name] for name in self.by]
        for name, column in zip(self.by, by, strict=True):
            if getattr(column, "ndim", 1) > 1 or is_missing(column).any():
                raise DataError(f"by={name!r} needs one value in every row. Fill its gaps.")
        group, example = cells(by, np.zeros(chunk.size, np.intp))
        labels = [as_labels(column[example]) for column in by]
        keys = list(zip(*(each.spread(each.values, None, object) for each in labels), strict=True))
        weights: Any = chunk.weights if self.weighted else np.ones(chunk.size)
        totals = self._totals(replace(chunk, weights=None), group, weights, len(example))
        return Sums(keys or [()], np.bincount(group, weights), totals, [e.declared for e in labels])

    def _totals(self, chunk: Chunk, group: Indices, weights: Array, groups: int) -> Functionals:
        partners = [chunk.columns[name] for name in self.partners or ()]
        few, example, shares = chunk, np.arange(chunk.size), weights
        if self.partners is not None and all(map(_repeats, partners)):
            cell, example = cells(partners, group)
            few, shares = chunk[example], np.bincount(cell, weights).astype(float)
        count = math.prod(map(len, self.settings))
        totals = self._tried(few, group[example], shares, groups, count)
        if self.relative or few.size == chunk.size:
            shared = totals.mixed(sparse.csr_array((groups, len(totals))))
        else:  # The other terms are alike under every setting, so one try of all the rows serves.
            rest = weights - np.bincount(example, shares, chunk.size)
            shared = self._tried(chunk, group, rest, groups, 1)
        return Functionals.stacked([totals, shared])

    def _tried(
        self, chunk: Chunk, group: Indices, weights: Array, groups: int, count: int
    ) -> Functionals:
        """The sums under the first `count` settings, as many at a time as fill a chunk."""
        parts, shape = [], [len(values) for values in self.settings]
        # Equal rows must sum alike under each setting, which BLAS does only in equal products.
        quick = groups <= _FEW_GROUPS and 2 * chunk.size > self.chunk_size
        for run in spans(count, chunk.size, self.chunk_size):
            tried = np.arange(run.start, run.stop)
            which, rows = np.divmod(np.arange(len(tried) * chunk.size), chunk.size)
            chosen = zip(
                self.settings, np.unravel_index(tried, shape) if shape else (), strict=True
            )
            columns = {str(values.name): as_column(values[i])[which] for values, i in chosen}
            found = self.evaluate(with_columns(chunk[rows] if len(tried) > 1 else chunk, columns))
            reserve(count * groups * found.dense.shape[1], "These averages")
            summing = _gathering(which * groups + group[rows], weights[rows], len(tried) * groups)
            parts.append(found.mixed(summing.toarray() if quick else summing))
        return Functionals.stacked(parts)
