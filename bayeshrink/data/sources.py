"""Data in partitions. A frame in memory is the case of one partition.

A pass over a source applies one function to the chunks of each partition and merges the
summaries, so that memory, streams and Dask share all the code above this module.
"""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
from narwhals.dependencies import is_dask_dataframe

from ..errors import DataError
from ..progress import progress
from .columns import Labels, as_numbers
from .frames import Chunk, Frame, Table, is_frame, missing_column, subset_rows

T = TypeVar("T")
Summarise = Callable[[Iterable[Chunk]], T]
Merge = Callable[[T, T], T]


@dataclass(frozen=True)
class Selection:
    """What to take from each partition."""

    columns: Sequence[str]
    weights: Any = None
    subset: Any = None

    def table(self, frame: Frame) -> Table:
        table = frame.table(self.columns, self.weights)
        return (
            table if self.subset is None else replace(table, rows=subset_rows(frame, self.subset))
        )

    def require_names(self) -> list[str]:
        """Every column needed, for a source whose rows no array can be lined up with."""
        for name, value in (("weights", self.weights), ("subset", self.subset)):
            if not (value is None or np.isscalar(value)):
                raise DataError(f"With partitioned data, {name} must be the name of a column.")
        named = [value for value in (self.weights, self.subset) if isinstance(value, str)]
        return list(dict.fromkeys([*self.columns, *named]))


class Source(ABC):
    @abstractmethod
    def tables(self) -> Iterator[Table]:
        """Each partition in turn, in this process."""

    @abstractmethod
    def fold(self, summarise: Summarise[T], merge: Merge[T], chunk_size: int) -> T:
        """Summarise every partition and merge the summaries in order."""

    def chunks(self, size: int) -> Iterator[Chunk]:
        """Every row in order, in this process."""
        return (chunk for table in self.tables() for chunk in table.chunks(size))

    @cached_property
    def index(self) -> pd.Index:
        """The rows' labels."""
        first, *rest = [table.labels for table in self.tables()] or [pd.RangeIndex(0)]
        return first.append(rest) if rest else first

    @property
    def labelled(self) -> bool:
        """False if the index only counts the rows."""
        return True


@dataclass(frozen=True)
class InMemory(Source):
    table: Table

    def tables(self) -> Iterator[Table]:
        yield self.table

    @property
    def labelled(self) -> bool:
        return self.table.labelled

    def fold(self, summarise: Summarise[T], merge: Merge[T], chunk_size: int) -> T:
        return summarise(self.table.chunks(chunk_size))


@dataclass(frozen=True)
class _Part(Generic[T]):
    """A summary of some partitions, with a digest of their values that ignores row order."""

    summary: T
    rows: int
    digest: int

    @staticmethod
    def of(summarise: Summarise[T], chunk_size: int, tables: Iterable[Table]) -> "_Part[T]":
        rows = digest = 0

        def chunks() -> Iterator[Chunk]:
            nonlocal rows, digest
            for table in tables:
                for chunk in table.chunks(chunk_size):
                    rows, digest = rows + chunk.size, digest + _digest(chunk)
                    yield chunk

        summary = summarise(chunks())
        return _Part(summary, rows, digest % 2**64)

    @staticmethod
    def join(merge: Merge[T], a: "_Part[T]", b: "_Part[T]") -> "_Part[T]":
        return _Part(merge(a.summary, b.summary), a.rows + b.rows, (a.digest + b.digest) % 2**64)


def _digest(chunk: Chunk) -> int:
    total = 0
    weights = [] if chunk.weights is None else [chunk.weights]
    for place, column in enumerate([*chunk.columns.values(), *weights]):
        if isinstance(column, Labels):
            pairs = zip(column.values, column.counts().tolist(), strict=True)
            part = sum(count * zlib.crc32(str(label).encode()) for label, count in pairs)
        else:
            numbers = as_numbers("", column)
            bits = np.where(np.isnan(numbers), 0.0, numbers).view(np.uint64)
            part = int((bits ^ (bits >> np.uint64(31))).sum())
        total += (2 * place + 1) * part
    return total


class Partitioned(Source):
    """Data that are read anew on every pass, and must be the same each time."""

    def __init__(self, data: Any, selection: Selection) -> None:
        self.data, self.selection = data, selection
        self.needed = selection.require_names()
        self._first_pass: tuple[int, int] | None = None
        self._first_labels: list[int] | None = None

    @abstractmethod
    def _tables(self) -> Iterator[Table]: ...

    @abstractmethod
    def _fold(self, summarise: Summarise[T], merge: Merge[T], chunk_size: int) -> _Part[T]: ...

    def fold(self, summarise: Summarise[T], merge: Merge[T], chunk_size: int) -> T:
        part = self._fold(summarise, merge, chunk_size)
        self._first_pass = self._first_pass or (part.rows, part.digest)
        if self._first_pass != (part.rows, part.digest):
            rows = self._first_pass[0]
            how = "in its values" if rows == part.rows else f"from {rows:,} to {part.rows:,} rows"
            raise _changed(how)
        return part.summary

    def tables(self) -> Iterator[Table]:
        """Results that have a value for each row also need the rows in the same order."""
        first, labels = self._first_labels, []
        for i, table in enumerate(self._tables()):
            labels.append(zlib.crc32(pd.util.hash_pandas_object(table.labels).to_numpy().data))
            if first is not None and first[i : i + 1] != labels[i:]:
                raise _changed("in its rows or their order")
            yield table
        if first is not None and len(labels) < len(first):
            raise _changed("to fewer rows")
        self._first_labels = labels


def _changed(how: str) -> DataError:
    return DataError(
        f"The data source changed between passes, {how}. It is read more than once, "
        "so it must give the same rows every time, from the start."
    )


class Stream(Partitioned):
    """A function that returns an iterator of frames."""

    def _tables(self) -> Iterator[Table]:
        frames = progress(_frames(self.data), "Reading", "rows", size=lambda f: len(f.index))
        return map(self.selection.table, frames)

    def _fold(self, summarise: Summarise[T], merge: Merge[T], chunk_size: int) -> _Part[T]:
        part = _Part.of(summarise, chunk_size, self._tables())
        if not part.rows and self.selection.subset is None:
            raise _no_frames()
        return part


def _no_frames() -> DataError:
    return DataError(
        "The data function yielded no rows. It is called once for each pass, and must start from "
        "the first row each time, as lambda: pd.read_csv(path, chunksize=...) does."
    )


def _frames(function: Callable[[], Iterable[Any]]) -> Iterator[Frame]:
    parts, rows = function(), 0
    if is_frame(parts) or not isinstance(parts, Iterable):
        raise DataError(
            f"The data function must return an iterator of frames, not a {type(parts).__name__}."
        )
    for part in parts:
        frame = Frame(part, first_row=rows)
        rows += len(frame.index)
        if len(frame.index):
            yield frame


class Distributed(Partitioned):
    """A Dask frame. Partitions are summarised where they lie, and merged in a tree."""

    def __init__(self, data: Any, selection: Selection) -> None:
        super().__init__(data, selection)
        keys = {str(key): key for key in data.columns}
        for name in self.needed:
            if name not in keys:
                raise missing_column(name, list(keys))
        self.data = data[[keys[name] for name in self.needed]]

    def _tables(self) -> Iterator[Table]:
        for partition in self.data.to_delayed():
            yield from _partition_tables(self.selection, partition.compute())

    def _fold(self, summarise: Summarise[T], merge: Merge[T], chunk_size: int) -> _Part[T]:
        from dask import delayed

        leaf = delayed(partial(_summarise_partition, summarise, chunk_size, self.selection))
        branch = delayed(partial(_merge_parts, merge))
        level = [leaf(partition) for partition in self.data.to_delayed()]
        while len(level) > 1:
            level = [branch(level[start : start + 8]) for start in range(0, len(level), 8)]
        return level[0].compute()


def _summarise_partition(
    summarise: Summarise[T], chunk_size: int, selection: Selection, partition: Any
) -> _Part[T]:
    return _Part.of(summarise, chunk_size, _partition_tables(selection, partition))


def _partition_tables(selection: Selection, partition: pd.DataFrame) -> list[Table]:
    """An empty partition may lack the columns."""
    return [selection.table(Frame(partition))] if len(partition.index) else []


def _merge_parts(merge: Merge[T], parts: list[_Part[T]]) -> _Part[T]:
    return reduce(partial(_Part.join, merge), parts)


def is_partitioned(data: Any) -> bool:
    return callable(data) or is_dask_dataframe(data)


def partition_names(data: Any) -> list[str]:
    """The column names of a Dask frame or a stream."""
    if is_dask_dataframe(data):
        return [str(name) for name in data.columns]
    for frame in _frames(data):
        return frame.names
    raise _no_frames()


def open_source(data: Any, selection: Selection) -> Source:
    if is_dask_dataframe(data):
        return Distributed(data, selection)
    if callable(data):
        return Stream(data, selection)
    return InMemory(selection.table(Frame(data)))
