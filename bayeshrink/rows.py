"""Rows read through a design: the training rows, and new ones."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .arrays import Array, Indices
from .core.block import Block
from .core.linear.aliasing import Aliasing, lengths
from .core.linear.triangle import Triangle
from .data.frames import Chunk, aligned, read_weights
from .data.sources import InMemory, Source
from .errors import DataError, ShrinkWarning, listing
from .formula.design import Design

# Irregular multipliers, so that a checksum notices a changed value or a changed order.
_MULTIPLIERS = (1.5 + np.sin(np.arange(16384.0) ** 2) / 2) * np.resize([1, -1], 16384)


class Batch(NamedTuple):
    """Rows that can be predicted, and where their results belong in the output."""

    where: slice | Indices
    x: Array
    offset: Any
    weights: Array | None
    y: Any = None  # Less the offset.

    @property
    def noise(self) -> Array:
        """Each response's noise variance over s^2; NaN if its weight is zero or missing."""
        if self.weights is None:
            return np.ones(len(self.x))
        return 1 / np.where(self.weights > 0, self.weights, np.nan)

    def take(self, rows: Indices) -> "Batch":
        where = rows + self.where.start if isinstance(self.where, slice) else self.where[rows]
        parts: tuple[Any, ...] = self[1:]
        return Batch(where, *(part[rows] if np.ndim(part) else part for part in parts))


class Rows(ABC):
    """Rows that can be read any number of times, a batch at a time."""

    @property
    def labelled(self) -> bool:
        return True

    @property
    @abstractmethod
    def index(self) -> pd.Index:
        """The label of each row of the output."""

    def align(self, values: Any, name: str) -> Any:
        """One value a row. A Series goes by label, unless the rows came with none."""
        return aligned(values, self.index, name, self.labelled)

    @abstractmethod
    def batches(self) -> Iterator[Batch]: ...


class SourceRows(Rows):
    source: Source

    @property
    def labelled(self) -> bool:
        return not isinstance(self.source, InMemory) or self.source.table.labelled


@dataclass
class HeldRows(Rows):
    labels: pd.Index
    held: list[Batch]
    labelled: bool = True

    @property
    def index(self) -> pd.Index:
        return self.labels

    def batches(self) -> Iterator[Batch]:
        return iter(self.held)


def _joined(indexes: list[pd.Index]) -> pd.Index:
    first, *rest = indexes or [pd.RangeIndex(0)]
    return first.append(rest) if rest else first


def _batch(block: Block, p: int, where: slice | Indices) -> Batch:
    y = block.matrix[:, p] if block.matrix.shape[1] > p else None
    return Batch(where, block.matrix[:, :p], block.offset, block.weights, y)


@dataclass(frozen=True)
class Totals:
    """All that a fit takes from its rows."""

    triangle: Triangle
    incomplete: int
    checksum: Any

    @staticmethod
    def of(design: Design, missing: str, chunks: Iterable[Chunk]) -> "Totals":
        triangle, incomplete, checksum = Triangle.empty(design.labelled_width), 0, 0.0
        for chunk in chunks:
            block = design.encode(chunk, labelled=True, missing=missing)
            incomplete, checksum = incomplete + block.incomplete, checksum + _checksum(block)
            triangle = triangle.add(block.matrix, block.weights)
        return Totals(triangle, incomplete, checksum)

    def merge(self, other: "Totals") -> "Totals":
        incomplete, checksum = self.incomplete + other.incomplete, self.checksum + other.checksum
        return Totals(self.triangle.merge(other.triangle), incomplete, checksum)


def _checksum(block: Block) -> Any:
    multipliers = _MULTIPLIERS[: len(block.matrix)]
    if block.weights is not None:
        multipliers = multipliers * np.sqrt(block.weights)
    return multipliers @ block.matrix


@dataclass
class TrainingRows(SourceRows):
    """The rows that were fitted. Every later pass is checked against the first."""

    design: Design
    source: Source
    totals: Totals
    weights: Any = None  # In place of their own.

    @staticmethod
    def read(design: Design, source: Source, missing: str) -> "TrainingRows":
        totals = source.fold(partial(Totals.of, design, missing), Totals.merge, design.chunk_size)
        return TrainingRows(design, source, totals)

    def reweighted(self, weights: Any) -> "TrainingRows":
        if weights is None:
            return self
        if isinstance(weights, str):
            raise DataError("Without new_data, weights must be numbers, not a column's name.")
        return replace(self, weights=read_weights(self.align(weights, "weights")))

    @cached_property
    def index(self) -> pd.Index:
        source = self.source
        if isinstance(source, InMemory) and len(source.table) == self.totals.triangle.rows:
            return source.table.labels
        return _joined([labels for labels, _ in self._read()])

    def _read(self) -> Iterator[tuple[pd.Index, Block]]:
        """Each block, with its rows' labels."""
        triangle, rows, checksum = self.totals.triangle, 0, 0.0
        for table in self.source.tables():
            labels = table.labels
            for chunk in table.chunks(self.design.chunk_size):
                block = self.design.encode(chunk, labelled=True)
                rows, checksum = rows + len(block.matrix), checksum + _checksum(block)
                if rows > triangle.rows:
                    raise _edited()
                yield labels[block.where], block
                labels = labels[chunk.size :]
        slack = 1e-12 * lengths(triangle.r) + 1e-13 * np.abs(checksum)
        if rows != triangle.rows or (np.abs(checksum - self.totals.checksum) > slack).any():
            raise _edited()

    def batches(self) -> Iterator[Batch]:
        start = 0
        for _, block in self._read():
            where = slice(start, start := start + len(block.matrix))
            batch = _batch(block, len(self.design.names), where)
            yield batch if self.weights is None else batch._replace(weights=self.weights[where])

    def weighted_blocks(self) -> Iterator[Array]:
        for _, block in self._read():
            yield block.matrix * (1.0 if block.weights is None else np.sqrt(block.weights)[:, None])


def _edited() -> DataError:
    return DataError(
        "The training data, or a function in the formula, have changed since the fit, and large "
        "data are not copied. The fit itself is intact, but this result needs the rows as they "
        "were. Refit, or fit on a copy."
    )


@dataclass
class NewRows(SourceRows):
    """One output row for each input row. Those that cannot be predicted are in no batch."""

    design: Design
    source: Source
    aliasing: Aliasing

    @cached_property
    def index(self) -> pd.Index:
        return _joined([table.labels for table in self.source.tables()])

    def batches(self) -> Iterator[Batch]:
        size = self.design.chunk_size
        chunks = (chunk for table in self.source.tables() for chunk in table.chunks(size))
        return estimable_batches(self.design, self.aliasing, False, chunks)


def estimable_batches(
    design: Design, aliasing: Aliasing, labelled: bool, chunks: Iterable[Chunk]
) -> Iterator[Batch]:
    start = lost = 0
    for chunk in chunks:
        block = design.encode(chunk, labelled)
        whole = isinstance(block.where, slice)
        where = slice(start, start + chunk.size) if whole else start + np.r_[block.where]
        batch, start = _batch(block, len(design.names), where), start + chunk.size
        if len(aliasing.aliased):
            estimable = np.flatnonzero(aliasing.estimable(batch.x))
            lost, batch = lost + len(batch.x) - len(estimable), batch.take(estimable)
        if len(batch.x):
            yield batch
    if lost:
        warnings.warn(
            f"{lost:,} new row(s) are left out: they depend on a coefficient that least "
            "squares cannot estimate from the training rows, among "
            f"{listing(design.names[j] for j in aliasing.aliased)}.",
            ShrinkWarning,
            stacklevel=2,
        )


def stack(batches: Iterable[Batch], p: int, y: Array | None = None) -> Triangle:
    """The triangle of the weighted X, or of [X y], over the rows with a positive weight."""
    triangle = Triangle.empty(p + (y is not None))
    for batch in batches:
        if y is not None:
            batch = batch._replace(y=y[batch.where] - batch.offset)
        usable = ~np.isnan(batch.noise if y is None else batch.noise + batch.y)
        batch = batch if usable.all() else batch.take(np.flatnonzero(usable))
        block = np.array(batch.x if y is None else np.c_[batch.x, batch.y], order="F")
        triangle = triangle.add(block, batch.weights)
    return triangle
