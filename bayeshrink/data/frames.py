"""One frame in memory: its columns by name, its rows by position."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from ..arrays import Array, Indices, spans
from ..errors import DataError, suggestion
from .alignment import aligned, as_array, labelled_rows
from .columns import (
    Catalogue,
    Column,
    Labels,
    as_booleans,
    as_numbers,
    has_many_labels,
    is_numbers,
    joined,
    unwrap,
)
from .kinds import ColumnType
from .levels import positions_of
from .libraries import coded, copied, numbers_together, read_column, shared

# Frames of at most this many values are copied, so that later edits cannot reach a fit.
COPY_LIMIT = 2**21
_STORED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True)
class Chunk:
    """A run of rows, as plain columns.

    Attributes:
        place: The table that the rows come from, and their positions in it.
        types: What the columns have been conformed to.
    """

    size: int
    columns: Mapping[str, Column]
    weights: Array | None = None
    place: "tuple[WholeTable, slice | Indices] | None" = None
    types: Mapping[str, ColumnType] = field(default_factory=dict)

    def __getitem__(self, rows: Indices) -> "Chunk":
        columns = {name: column[rows] for name, column in self.columns.items()}
        weights = None if self.weights is None else self.weights[rows]
        place = self.place and (self.place[0], _within(self.place[1], rows))
        return Chunk(len(rows), columns, weights, place, self.types)

    @property
    def index(self) -> pd.Index:
        return self.place[0].labels[self.place[1]] if self.place else pd.RangeIndex(self.size)

    def conformed(self, types: Mapping[str, ColumnType]) -> "Chunk":
        columns = {
            name: types[name].conform(name, column) if name in types else column
            for name, column in self.columns.items()
        }
        return Chunk(self.size, columns, self.weights, self.place, types)

    def alone(self) -> "Chunk":
        """The same rows as a table of their own, which holds no others."""
        whole = WholeTable(Table(self.index, self.columns))
        return replace(self, place=(whole, slice(0, self.size)))

    @staticmethod
    def join(chunks: "list[Chunk]", types: Mapping[str, ColumnType]) -> "Chunk":
        first, *rest = chunks = [chunk.conformed(types) for chunk in chunks]
        if not rest:
            return first
        arrays = {name: joined(name, [c.columns[name] for c in chunks]) for name in first.columns}
        weights = None if first.weights is None else joined("", [c.weights for c in chunks])
        table = Table(first.index.append([chunk.index for chunk in rest]), arrays, weights)
        return table.whole().conformed(types)


def _within(positions: slice | Indices, rows: Indices) -> Indices:
    return positions.start + rows if isinstance(positions, slice) else positions[rows]


@dataclass(frozen=True)
class Table:
    """The columns of a frame that a model uses, not yet converted."""

    index: pd.Index
    arrays: Any  # A mapping, by name.
    weights: Any = None
    rows: Indices | None = None  # The positions in use, where that is not all of them.
    labelled: bool = True  # False if the index only counts the rows.
    stringified: bool = False  # Objects were turned into text, as Dask turns booleans with gaps.

    @property
    def labels(self) -> pd.Index:
        return self.index if self.rows is None else self.index[self.rows]

    def __len__(self) -> int:
        return len(self.index if self.rows is None else self.rows)

    def chunks(self, size: int) -> Iterator[Chunk]:
        whole, arrays = WholeTable(self), dict(self.arrays)
        for span in spans(len(self), 1, size):
            rows = span if self.rows is None else self.rows[span]
            columns = {name: read_column(name, array[rows]) for name, array in arrays.items()}
            if span.start == 0 and span.stop < len(self) and self.rows is None:
                for name in (name for name, column in columns.items() if has_many_labels(column)):
                    if isinstance(labels := read_column(name, arrays[name]), Labels):
                        arrays[name] = Catalogue(labels)
                        columns[name] = arrays[name][rows]
            if self.stringified:
                columns = {name: as_booleans(column) for name, column in columns.items()}
            weights = None if self.weights is None else read_weights(self.weights[rows])
            yield Chunk(span.stop - span.start, columns, weights, (whole, span))

    def whole(self) -> Chunk:
        return next(self.chunks(len(self)))

    def snapshot(self) -> "Table":
        """A copy of the rows in use, unless they are all of a table too large to afford one."""
        width = 1 + sum(math.prod(array.shape[1:]) for array in self.arrays.values())
        if self.rows is None and len(self.index) * width > COPY_LIMIT:
            return self
        arrays = {name: copied(array, self.rows) for name, array in self.arrays.items()}
        weights = None if self.weights is None else copied(self.weights, self.rows)
        index = self.labels
        if self.rows is not None and isinstance(index, pd.MultiIndex):
            index = index.remove_unused_levels()
        return replace(self, index=index, arrays=arrays, weights=weights, rows=None)


class WholeTable:
    """What the chunks of one pass share: their table, and whatever is computed from all of it."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.derived: dict[Any, Any] = {}

    @cached_property
    def labels(self) -> pd.Index:
        return self.table.labels

    def read(self, names: Sequence[str]) -> Chunk:
        arrays = {name: self.table.arrays[name] for name in names}
        chunk = replace(self.table, arrays=arrays, weights=None).whole()
        return replace(chunk, place=(self, slice(0, chunk.size)))


def read_weights(raw: Any) -> Array:
    column = read_column("weights", raw)
    if not (isinstance(column, Labels) or is_numbers(column)):
        raise DataError("weights must be numbers, not dates or durations.")
    weights = as_numbers("weights", column).copy()
    bad = (weights < 0) | np.isinf(weights)
    if bad.any():
        raise DataError(
            f"weights must be finite and not negative, but include {weights[bad][0]:g}. "
            "Give a row a weight of zero to leave it out."
        )
    return weights


class Frame:
    """A pandas, polars or pyarrow frame, or a dict of columns, behind one face.

    Attributes:
        labelled: The rows came with labels of their own, by which a Series can be aligned.
        names: The data's own columns.
        index_names: What else can be read as a column: named levels of the index, and an index
            that pandas stored among the columns.
    """

    def __init__(self, data: Any, first_row: int = 0) -> None:
        self._data: Any
        labels = None
        if isinstance(data, Mapping) or _fields(data):
            self._data, labels, rows = _from_columns({k: data[k] for k in _fields(data) or data})
            keys = list(self._data)
        else:
            labels = data.index if isinstance(data, pd.DataFrame) else None
            self._data = _from_other_library(data) if labels is None else data
            keys = self._data.columns if labels is None else self._data.columns.tolist()
            rows = len(self._data)
        self.labelled = labels is not None
        self.index = pd.RangeIndex(first_row, first_row + rows) if labels is None else labels
        names = list(map(str, keys))
        self._keys, self._places = keys, positions_of(names)
        self._repeats = len(self._places) < len(names)
        stored = _stored_index(data, names)
        self.names = [name for name in names if name not in stored] if stored else names
        levels = [] if labels is None else labels.names
        self._levels = {str(key): i for i, key in enumerate(levels) if key is not None}
        self.index_names = [*stored, *(name for name in self._levels if name not in self._places)]

    def column(self, name: str) -> Any:
        if name not in self._places:
            if name not in self._levels:
                raise missing_column(name, self.names + self.index_names)
            return unwrap(self.index.get_level_values(self._levels[name]))
        if self._repeats and self.names.count(name) > 1:
            raise DataError(f"The data have several columns named {name!r}. Rename all but one.")
        column = self._data[self._keys[self._places[name]]]
        return unwrap(column) if isinstance(column, pd.Series) else column

    def table(self, names: Sequence[str], weights: Any = None) -> Table:
        arrays: dict[str, Any] = dict.fromkeys(names)
        if isinstance(self._data, pd.DataFrame) and not self._repeats:
            wanted = {self._places[name]: name for name in names if name in self._places}
            taken = numbers_together(self._data, list(wanted))
            arrays.update({wanted[i]: array for i, array in taken.items()})
        for name, array in arrays.items():
            arrays[name] = coded(shared(self.column(name))) if array is None else array
        weights = None if weights is None else self.align(weights, "weights")
        return Table(self.index, arrays, weights, labelled=self.labelled)

    def align(self, values: Any, name: str, matrix: bool = False) -> Any:
        """One value a row, from a column's name, a Series (by label), an array or a number."""
        if isinstance(values, str):
            if values not in (*self._places, *self._levels) and re.search(r"[-+*/<>=(]", values):
                raise DataError(
                    f"The data have no column {values!r}, and {name} is not evaluated as an "
                    "expression. Compute it, and pass the result."
                )
            return self.column(values)
        return aligned(values, self.index, name, by_label=self.labelled, matrix=matrix)


def _stored_index(data: Any, names: list[str]) -> list[str]:
    """Arrow and Parquet keep a pandas index as columns. Only Arrow's schema says which."""
    metadata = data.schema.pandas_metadata if hasattr(type(data), "num_rows") else None
    listed = (metadata or {}).get("index_columns", ())
    return [n for n in names if n in listed or (n[:2] == "__" and _STORED_INDEX.fullmatch(n))]


def is_frame(data: Any) -> bool:
    """Whether the data's columns have names."""
    return isinstance(data, Mapping) or hasattr(type(data), "columns") or bool(_fields(data))


def _fields(data: Any) -> tuple[str, ...] | None:
    return data.dtype.names if isinstance(data, np.ndarray) else None


def _from_columns(columns: dict[Any, Any]) -> tuple[dict[Any, Any], pd.Index | None, int]:
    """Equally long vectors and matrices, the rows' labels if they have any, and their number."""
    shapes = {each.shape[:1] if type(each) is np.ndarray else () for each in columns.values()}
    if len(shapes) == 1 and (shape := shapes.pop()):
        return columns, None, shape[0]
    matrices = {key: each for key, each in columns.items() if getattr(each, "ndim", 1) > 1}
    vectors = columns | {key: _row_numbers(each) for key, each in matrices.items()}
    one_row = not any(map(is_list_like, columns.values()))
    try:
        frame = pd.DataFrame(vectors, index=[0] if one_row else None, copy=False)
    except (ValueError, TypeError) as error:
        lengths = {key: len(value) for key, value in columns.items() if isinstance(value, Sized)}
        raise DataError(
            f"The data's columns must be equally long vectors, but their lengths are {lengths} "
            f"({error})."
        ) from error
    labelled = any(isinstance(each, pd.Series | Mapping) for each in vectors.values())
    matrices = {k: aligned(v, frame.index, repr(k), matrix=True) for k, v in matrices.items()}
    return dict(frame.items()) | matrices, frame.index if labelled else None, len(frame)


def _row_numbers(matrix: Any) -> Any:
    """A vector that has the matrix's length, and its labels."""
    numbers = np.arange(matrix.shape[0])
    return pd.Series(numbers, matrix.index) if isinstance(matrix, pd.DataFrame) else numbers


def _from_other_library(data: Any) -> nw.DataFrame[Any]:
    if hasattr(data, "num_rows") and hasattr(data, "__arrow_c_array__"):  # A record batch.
        return nw.from_arrow(data, backend="pyarrow")
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise DataError(
            f"Cannot read a {type(data).__name__} as a frame. Pass a pandas, polars, pyarrow or "
            "Dask frame, a dict of columns, or a function that yields frames afresh at each call."
        )
    return frame


def missing_column(name: str, names: Sequence[str]) -> DataError:
    return DataError(f"The data have no column {name!r}. {suggestion(name, names)}")


def subset_rows(frame: Frame, subset: Any) -> Indices:
    """The positions that `subset` picks: it is a mask, a mask column's name, or index labels."""
    if isinstance(subset, list) and subset and isinstance(subset[0], tuple):
        subset = pd.MultiIndex.from_tuples(subset)
    if isinstance(subset, pd.MultiIndex):
        return labelled_rows(frame.index, subset)
    if not isinstance(subset, str):
        values = as_array("subset", subset)
        if values.ndim != 1 and values.shape[1:] != (1,):
            raise DataError(
                "subset must be a vector of True and False, the name of such a column, or a list "
                f"of index labels, not this {type(subset).__name__}."
            )
        if infer_dtype(values[pd.notna(values)]) != "boolean":
            return labelled_rows(frame.index, pd.Index(values[:, 0] if values.ndim > 1 else subset))
    mask = as_numbers("subset", read_column("subset", frame.align(subset, "subset")))
    if not np.isin(mask[~np.isnan(mask)], (0, 1)).all():
        raise DataError(f"The subset column {subset!r} must hold only True and False.")
    return np.flatnonzero(mask == 1)
