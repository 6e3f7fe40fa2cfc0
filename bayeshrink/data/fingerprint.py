"""The one check that data which were not copied are still what the first pass read.

Rows are compared a page at a time. Pages depend on the table alone, since how a column of objects
is read can depend on which rows are read together.
"""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import DataError
from .columns import Labels, as_numbers
from .frames import Chunk, Table
from .matrix import whole_arrays

_PAGE = 16384  # Rows. A column of that many stays in the cache for whoever reads it next.
# Irregular, so that a weighted sum changes with any value, and with the order.
_MULTIPLIERS = (1.5 + np.sin(np.arange(float(_PAGE)) ** 2) / 2) * np.resize([1, -1], _PAGE)
_ROUNDING = 1e-10  # Far more than BLAS's sums differ by, between threads or machines.
_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


@dataclass
class Content:
    """A count and a hash of some rows, whatever their order and wherever they were read."""

    rows: int = 0
    digest: int = 0

    def __add__(self, other: "Content") -> "Content":
        return Content(self.rows + other.rows, (self.digest + other.digest) % 2**64)

    def read(self, tables: Iterable[Table], size: int) -> Iterator[Chunk]:
        """The tables' chunks, counted in as they go by."""
        for table in tables:
            yield from _paged(table, size, lambda start, columns, rows: self.note(columns, rows))

    def note(self, columns: list[Array], rows: int) -> None:
        hashes = np.zeros(rows, np.uint64)
        for column in (each for matrix in columns for each in np.atleast_2d(matrix.T)):
            hashes += np.where(np.isnan(column), np.nan, column).view(np.uint64)  # One NaN.
            hashes *= _ODD
            hashes ^= hashes >> _HALF
        self.rows, self.digest = self.rows + rows, (self.digest + int(hashes.sum())) % 2**64


class _Mark(NamedTuple):
    """A page, as a weighted sum of each column: a hash would add a fifth to a fit's time."""

    sums: Array
    slack: Array

    @staticmethod
    def of(columns: list[Array], rows: int) -> "_Mark":
        multipliers, columns = _MULTIPLIERS[:rows], [each.reshape(rows, -1) for each in columns]
        with np.errstate(all="ignore"):
            sums = np.concatenate([[rows], *map(multipliers.dot, columns)])
            if not np.isfinite(sums).all():
                columns = [part for each in columns for part in _apart_from_gaps(each)]
                sums = np.concatenate([[rows], *map(multipliers.dot, columns)])
            firsts = np.concatenate([[0], *(each[0] for each in columns)])  # A sum may cancel.
            return _Mark(sums, _ROUNDING * (np.abs(sums) + np.abs(firsts)))

    def matches(self, other: "_Mark") -> bool:
        with np.errstate(all="ignore"):
            same_shape = self.sums.shape == other.sums.shape
            return same_shape and not (np.abs(self.sums - other.sums) > self.slack).any()


class Fingerprint:
    """What the first passes over a source saw.

    Args:
        partitioned: Its partitions are made anew at each pass, row labels and all, and a summary
            of them may take the rows in any order.
    """

    def __init__(self, partitioned: bool) -> None:
        self.partitioned = partitioned
        self.content: Content | None = None
        self._marks: list[_Mark] | None = None

    def check(self, content: Content) -> None:
        """After a pass in any order."""
        first = self.content = self.content or content
        if first.rows != content.rows:
            raise _changed(f"from {first.rows:,} to {content.rows:,} rows")
        if first != content:
            raise _changed("in their values")

    def in_order(self, tables: Iterable[Table], size: int) -> Iterator[Chunk]:
        """The tables' chunks, each checked against any earlier ordered pass before it is used."""
        first, marks, content = self._marks, [], Content()

        def note(index: Any, start: int, columns: list[Array], rows: int) -> None:
            if self.partitioned:
                content.note(columns, rows)
                labels = index[start : start + rows]
                columns = [*columns, pd.util.hash_pandas_object(labels).to_numpy(float)]
                if self.content and content.rows >= self.content.rows:
                    self.check(content)  # Now, since the reader may not ask for more.
            marks.append(_Mark.of(columns, rows))
            if first is None:
                return
            if len(marks) > len(first) or not first[len(marks) - 1].matches(marks[-1]):
                raise _changed("in their values or their order")

        for table in tables:
            yield from _paged(
                table, size, partial(note, table.labels if self.partitioned else None)
            )
        if self.partitioned:
            self.check(content)
        self._marks = first or marks


def _paged(table: Table, size: int, note: Callable[..., None]) -> Iterator[Chunk]:
    """Chunks of at most `size` rows. `note` first gets each page's start, numbers and size."""
    width = sum(math.prod(array.shape[1:]) for array in whole_arrays(table.arrays).values())
    page = min(_PAGE, max(512, 2**22 // (width + 1)))  # About 32 MB, if it has to be converted.
    for i, chunk in enumerate(table.chunks(page)):
        columns = [*whole_arrays(chunk.columns).values(), chunk.weights]
        note(i * page, [_numbers(column) for column in columns if column is not None], chunk.size)
        if size >= page:
            yield chunk
    if size < page:
        yield from table.chunks(size)


def _numbers(column: object) -> Array:
    if isinstance(column, Labels):
        return np.append(column.each(_hashes, _hashes), -1).take(column.codes)
    return as_numbers("", column)


def _hashes(labels: list[Any]) -> Array:
    return np.fromiter(map(zlib.crc32, map(str.encode, map(ascii, labels))), float, len(labels))


def _apart_from_gaps(matrix: Array) -> list[Array]:
    finite = np.isfinite(matrix)
    return [matrix] if finite.all() else [np.where(finite, matrix, 0.0), finite * 1.0]


def _changed(how: str) -> DataError:
    return DataError(
        f"The data have changed since the fit or prediction first read them, {how}. Large frames, "
        "streams and Dask frames are not copied, so they must not be changed between passes: each "
        "must give the same rows every time, from the start. A finished fit is intact. Fit or "
        "predict again, on a copy if you mean to edit the data. Call persist() on a Dask frame "
        "that was shuffled."
    )
