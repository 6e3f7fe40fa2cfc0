"""Data in partitions. A frame in memory is the case of one partition.

A pass over a source applies one function to the chunks of each partition and merges the
summaries, so that memory, streams and Dask share all the code above this module.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from narwhals.dependencies import is_dask_dataframe

from ..errors import DataError
from ..progress import progress
from .dask_frames import partitions
from .fingerprint import Content, Fingerprint
from .frames import Chunk, Frame, Table, is_frame, subset_rows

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
    """Rows that can be read again, in chunks of at most a given size.

    If they were not copied, each pass checks that they are as they were.
    """

    @abstractmethod
    def fold(self, summarise: Summarise[T], merge: Merge[T], chunk_size: int) -> T:
        """Summarise every partition and merge the summaries in order."""

    @abstractmethod
    def chunks(self, size: int) -> Iterator[Chunk]:
        """Every row in order, in this process."""

    @property
    @abstractmethod
    def index(self) -> pd.Index:
        """The rows' labels."""

    @property
    def labelled(self) -> bool:
        """False if the index only counts the rows."""
        return True


@dataclass(frozen=True)
class InMemory(Source):
    table: Table
    fingerprint: Fingerprint | None = None

    def kept(self) -> "InMemory":
        """For reading after the caller has had the chance to edit the data."""
        copy = self.table.snapshot()
        return InMemory(copy, Fingerprint(partitioned=False) if copy is self.table else None)

    def fold(self, summarise: Summarise[T], merge: Merge[T], chunk_size: int) -> T:
        return summarise(self.chunks(chunk_size))

    def chunks(self, size: int) -> Iterator[Chunk]:
        table, fingerprint = self.table, self.fingerprint
        chunks = fingerprint.in_order([table], size) if fingerprint else table.chunks(size)
        if len(table) <= size:
            return chunks
        return progress(chunks, "Reading", "rows", len(table), lambda chunk: chunk.size)

    @cached_property
    def index(self) -> pd.Index:
        return self.table.labels

    @property
    def labelled(self) -> bool:
        return self.table.labelled


class Partitioned(Source):
    """Data that are read anew on every pass. Only `fold` allows their order to change."""

    def __init__(self, data: Any, selection: Selection) -> None:
        self.data, self.selection = data, selection
        self.needed = selection.require_names()
        self.fingerprint = Fingerprint(partitioned=True)

    @abstractmethod
    def _tables(self) -> Iterator[Table]:
        """Each partition in turn, in this process."""

    @abstractmethod
    def _fold(self, summarise: Summarise[T], merge: Merge[T], size: int) -> tuple[T, Content]: ...

    def fold(self, summarise: Summarise[T], merge: Merge[T], chunk_size: int) -> T:
        summary, content = self._fold(summarise, merge, chunk_size)
        self.fingerprint.check(content)
        return summary

    def chunks(self, size: int) -> Iterator[Chunk]:
        return self.fingerprint.in_order(self._tables(), size)

    @cached_property
    def index(self) -> pd.Index:
        labels = []

        def noted(table: Table) -> Table:
            labels.append(table.labels)
            return table

        for _ in self.fingerprint.in_order(map(noted, self._tables()), sys.maxsize):
            pass
        first, *rest = labels or [pd.RangeIndex(0)]
        return first.append(rest) if rest else first


def _summarised(summarise: Summarise[T], size: int, tables: Iterable[Table]) -> tuple[T, Content]:
    content = Content()
    return summarise(content.read(tables, size)), content


class Stream(Partitioned):
    """A function that returns an iterator of frames."""

    def _tables(self) -> Iterator[Table]:
        frames = progress(_frames(self.data), "Reading", "rows", size=lambda f: len(f.index))
        return map(self.selection.table, frames)

    def _fold(self, summarise: Summarise[T], merge: Merge[T], size: int) -> tuple[T, Content]:
        summary, content = _summarised(summarise, size, self._tables())
        if not content.rows and self.selection.subset is None:
            raise _no_frames()
        return summary, content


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
        first_frame(data).table(self.needed)  # A missing column is reported now.
        needed = set(self.needed)
        self.data = data[[key for key in data.columns if str(key) in needed]]

    def _tables(self) -> Iterator[Table]:
        known = self.fingerprint.content if self.selection.subset is None else None
        parts = partitions(self.data, known.rows if known else None)
        for part in progress(parts, "Reading", "partitions", self.data.npartitions):
            yield from _partition_tables(self.selection, part)

    def _fold(self, summarise: Summarise[T], merge: Merge[T], size: int) -> tuple[T, Content]:
        from dask import delayed

        leaf = delayed(partial(_summarise_partition, summarise, size, self.selection))
        branch = delayed(partial(_merge_parts, merge))
        level = [leaf(partition) for partition in self.data.to_delayed()]
        while len(level) > 1:
            level = [branch(level[start : start + 8]) for start in range(0, len(level), 8)]
        return level[0].compute()


def _summarise_partition(
    summarise: Summarise[T], size: int, selection: Selection, partition: Any
) -> tuple[T, Content]:
    return _summarised(summarise, size, _partition_tables(selection, partition))


def _partition_tables(selection: Selection, partition: pd.DataFrame) -> list[Table]:
    """An empty partition may lack the columns."""
    if not len(partition.index):
        return []
    return [replace(selection.table(Frame(partition)), stringified=True)]


def _merge_parts(merge: Merge[T], parts: list[tuple[T, Content]]) -> tuple[T, Content]:
    summaries, contents = zip(*parts, strict=True)
    return reduce(merge, summaries), sum(contents, Content())


def is_partitioned(data: Any) -> bool:
    return callable(data) or is_dask_dataframe(data)


def first_frame(data: Any) -> Frame:
    """A frame with the names of a stream or a Dask frame. The latter is not computed."""
    if is_dask_dataframe(data):
        return Frame(pd.DataFrame(index=pd.Index([], name=data.index.name), columns=data.columns))
    for frame in _frames(data):
        return frame
    raise _no_frames()


def open_source(data: Any, selection: Selection) -> Partitioned:
    return (Distributed if is_dask_dataframe(data) else Stream)(data, selection)
