"""One frame in memory: its columns by name, its rows by position."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ..arrays import Array, Indices, spans
from ..errors import DataError, listing, suggestion
from .columns import Column, as_numbers, plain_column, unwrap

# Frames of at most this many values are copied, so that later edits cannot reach a fit.
COPY_LIMIT = 2**21


@dataclass(frozen=True)
class Chunk:
    """A run of rows, as plain columns."""

    size: int
    columns: dict[str, Column]
    weights: Array | None = None

    def __getitem__(self, rows: Indices) -> "Chunk":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Chunk(len(rows), columns, None if self.weights is None else self.weights[rows])


@dataclass(frozen=True)
class Table:
    """The columns of a frame that a model uses, not yet converted."""

    index: pd.Index
    arrays: dict[str, Any]
    weights: Any = None
    rows: Indices | None = None  # The positions in use, where that is not all of them.

    @property
    def labels(self) -> pd.Index:
        return self.index if self.rows is None else self.index[self.rows]

    def __len__(self) -> int:
        return len(self.index if self.rows is None else self.rows)

    def chunks(self, size: int) -> Iterator[Chunk]:
        for span in spans(len(self), 1, size):
            rows = span if self.rows is None else self.rows[span]
            columns = {name: _read(name, array[rows]) for name, array in self.arrays.items()}
            weights = None if self.weights is None else read_weights(self.weights[rows])
            yield Chunk(span.stop - span.start, columns, weights)

    def snapshot(self) -> "Table":
        """A copy, if the table is small enough to afford one."""
        if len(self.index) * (len(self.arrays) + 1) > COPY_LIMIT:
            return self
        arrays = {name: _copy(array) for name, array in self.arrays.items()}
        return replace(self, arrays=arrays, weights=_copy(self.weights))


def _copy(array: Any) -> Any:
    if isinstance(array, nw.Series):
        return array[np.arange(len(array))]  # Arrow memory may be shared with a numpy array.
    return None if array is None else array.copy()


def _read(name: str, raw: Any) -> Column:
    return plain_column(name, _from_narwhals(raw) if isinstance(raw, nw.Series) else raw)


def _from_narwhals(series: nw.Series[Any]) -> Any:
    if series.implementation.is_pyarrow():
        return pd.arrays.ArrowExtensionArray(series.to_native())
    dtype = series.dtype
    if isinstance(dtype, nw.Enum):
        return pd.Categorical(series.to_numpy(), dtype.categories, ordered=True)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return pd.array(series.to_numpy()).tz_localize("UTC").tz_convert(dtype.time_zone)
    return series.to_numpy()


def read_weights(raw: Any) -> Array:
    weights = as_numbers("weights", _read("weights", raw))
    bad = (weights < 0) | np.isinf(weights)
    if bad.any():
        raise DataError(
            f"weights must be finite and not negative, but include {weights[bad][0]:g}. "
            "Give a row a weight of zero to leave it out."
        )
    return weights


class Frame:
    """A pandas, polars or pyarrow frame, a dict or a Series, behind one face."""

    def __init__(self, data: Any, first_row: int = 0) -> None:
        if isinstance(data, Mapping) or getattr(getattr(data, "dtype", None), "names", None):
            data = _from_mapping(data)
        if isinstance(data, pd.DataFrame):
            self.index, self.labelled = data.index, True
        else:
            data = nw.from_native(data, eager_only=True, pass_through=True)
            if not isinstance(data, nw.DataFrame):
                raise DataError(
                    f"Cannot read a {type(data).__name__} as a frame. Pass a pandas, polars, "
                    "pyarrow or Dask frame, a dict of columns, or a function that yields frames."
                )
            self.index, self.labelled = pd.RangeIndex(first_row, first_row + len(data)), False
        self._data = data
        keys = data.columns.tolist() if self.labelled else data.columns
        self.names = [str(key) for key in keys]
        self._keys = dict(zip(self.names, keys, strict=True))

    def column(self, name: str) -> Any:
        if name not in self._keys:
            raise missing_column(name, self.names)
        if len(self._keys) < len(self.names) and Counter(self.names)[name] > 1:
            raise DataError(f"The data have several columns named {name!r}. Rename all but one.")
        key = self._keys[name]
        return unwrap(self._data[key]) if self.labelled else self._data.get_column(key)

    def table(self, names: Sequence[str], weights: Any = None) -> Table:
        arrays = {name: self.column(name) for name in names}
        return Table(
            self.index, arrays, None if weights is None else self.align(weights, "weights")
        )

    def align(self, values: Any, name: str) -> Any:
        """One value a row, from a column's name, a Series (by label), an array or a number."""
        if isinstance(values, str):
            return self.column(values)
        return aligned(values, self.index, name, by_label=self.labelled)


def missing_column(name: str, names: Sequence[str]) -> DataError:
    return DataError(f"The data have no column {name!r}. {suggestion(name, names)}")


def aligned(values: Any, index: pd.Index, name: str, by_label: bool = True) -> Any:
    """An array with one entry for each row of `index`."""
    if isinstance(values, pd.Series):
        if by_label and not values.index.equals(index):
            if not values.index.is_unique:
                raise DataError(
                    f"{name} cannot be aligned with the rows by label, because its index repeats "
                    "labels. Pass an array to match by position."
                )
            positions = values.index.get_indexer(index)
            if (positions < 0).any():
                raise DataError(
                    f"{name} has no value for the rows labelled {listing(index[positions < 0])}. "
                    "A Series is aligned by label; pass an array to match by position."
                )
            values = values.iloc[positions]
        values = unwrap(values)
    elif np.ndim(values) == 0:
        return np.broadcast_to(values, len(index))
    else:
        values = np.asarray(values)
    if values.shape != (len(index),):
        raise DataError(
            f"{name} must have one value for each of the {len(index):,} rows, "
            f"but has shape {values.shape}."
        )
    return values


def _from_mapping(data: Any) -> pd.DataFrame:
    columns = {key: data[key] for key in (data if isinstance(data, Mapping) else data.dtype.names)}
    single = all(np.ndim(value) == 0 for value in columns.values())
    try:
        return pd.DataFrame(columns, index=[0] if single else None, copy=False)
    except ValueError as error:
        shapes = {key: np.shape(value) for key, value in columns.items()}
        raise DataError(f"The data's columns must be equally long vectors: {shapes}.") from error


def subset_rows(frame: Frame, subset: Any) -> Indices:
    """The positions that `subset` picks: it is a mask, a mask column's name, or index labels."""
    if not isinstance(subset, str | pd.Series):
        subset = np.asarray(subset)
    if isinstance(subset, str) or pd.api.types.infer_dtype(subset) == "boolean":
        mask = as_numbers("subset", _read("subset", frame.align(subset, "subset")))
        if not np.isin(mask[~np.isnan(mask)], (0, 1)).all():
            raise DataError("A column named as subset must hold only True and False.")
        return np.flatnonzero(mask == 1)
    wanted = pd.Index(subset)
    rows = frame.index.get_indexer_for(wanted)
    if (rows < 0).any():
        absent = wanted[~wanted.isin(frame.index)]
        raise DataError(f"subset names rows that are not in the index: {listing(absent)}.")
    return rows
