"""Every dtype reduced to one of three plain columns: numbers, labels or times."""

import datetime
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..arrays import Array, Indices, Mask
from ..errors import DataError, listing

_Number = Real | Decimal | np.bool_
EXACT_BELOW = 2**53  # Past this, float64 cannot tell neighbouring integers apart.
FEW_LABELS = 4096  # With more, a run of rows lists only those that it holds.


@dataclass(frozen=True)
class Labels:
    """Row i holds values[codes[i]], or is missing where its code is -1."""

    codes: Indices
    values: list[Any]
    declared: pd.CategoricalDtype | None = None  # The dtype that they came in, if categorical.
    listed: "tuple[Catalogue, Indices] | None" = None  # Where `values` stand among all the labels.

    def __reduce__(self) -> tuple[Any, ...]:
        return Labels, (self.codes, self.values, self.declared)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    def __getitem__(self, rows: Any) -> "Labels":
        return Labels(self.codes[rows], self.values, self.declared, self.listed)

    def counts(self) -> Indices:
        return np.bincount(self.codes + np.intp(1), minlength=len(self.values) + 1)[1:]

    def present(self) -> list[Any]:
        return list(compress(self.values, self.counts().tolist()))

    def spread(self, per_value: Any, missing: Any, dtype: Any) -> np.ndarray:
        """Give each row the entry of `per_value` that belongs to its label."""
        table = np.fromiter([*per_value, missing], dtype, len(self.values) + 1)
        return table.take(self.codes)

    def each(self, key: Hashable, function: Callable[[list[Any]], np.ndarray]) -> np.ndarray:
        """function(values), which is computed only once under `key` for all of a Catalogue."""
        if self.listed is None:
            return function(self.values)
        catalogue, places = self.listed
        if key not in catalogue.computed:  # The function is held, as the key may be an id in it.
            catalogue.computed[key] = function(catalogue.labels.values), function
        return catalogue.computed[key][0][places]


class Catalogue:
    """A long column of many labels, each of which is read once and not once in every chunk."""

    def __init__(self, labels: Labels) -> None:
        self.labels, self.computed = labels, dict[Hashable, Any]()
        self._objects = np.fromiter(labels.values, object, len(labels.values))

    def __getitem__(self, rows: Any) -> Labels:
        codes = self.labels.codes[rows]
        codes, present = pd.factorize(pd.arrays.IntegerArray(codes, codes < 0))
        places = present.to_numpy(np.intp)
        return Labels(codes, self._objects[places].tolist(), self.labels.declared, (self, places))


# Labels; a pandas array of dates or durations; or numbers in their own dtype, as a numpy vector
# or matrix or, for integers with gaps, a nullable pandas array.
Column: TypeAlias = Any


def plain_column(name: str, raw: Any) -> Column:
    """Reduce a numpy or pandas array of any dtype to a plain column."""
    if isinstance(raw, Labels):
        return raw
    dtype = raw.dtype
    if isinstance(raw, np.ndarray):
        if raw.ndim != 1:
            return _from_matrix(name, raw)
        if dtype.kind in "fiu":
            return np.ascontiguousarray(raw, None if dtype.isnative else dtype.newbyteorder("="))
        if dtype.kind == "b":
            return Labels(raw.astype(np.intp), [False, True])
        if dtype.kind in "mM":
            return pd.Series(raw).array
        return _from_objects(name, raw.astype(object, copy=False))
    if isinstance(dtype, pd.CategoricalDtype):
        if len(raw.categories) <= max(FEW_LABELS, len(raw)):
            return Labels(raw.codes, raw.categories.tolist(), dtype)
        codes, present = pd.factorize(raw)
        return Labels(codes, raw.categories[present.codes].tolist(), dtype)
    if isinstance(dtype, pd.ArrowDtype):
        return from_arrow(name, raw.__arrow_array__())
    if isinstance(dtype, pd.PeriodDtype):
        return _starts(raw)
    if isinstance(dtype, pd.SparseDtype):
        return plain_column(name, np.asarray(raw))
    if dtype.kind == "f":
        return raw.to_numpy(dtype.numpy_dtype, na_value=np.nan)
    if dtype.kind in "iu":
        return raw if raw.isna().any() else raw.to_numpy(dtype.numpy_dtype)
    return raw if dtype.kind in "mM" else _from_objects(name, raw)


def _from_matrix(name: str, raw: np.ndarray) -> Column:
    if raw.ndim != 2 or not raw.shape[1]:
        raise DataError(f"{name!r} must be a vector or a matrix, but has shape {raw.shape}.")
    if raw.shape[1] == 1:
        return plain_column(name, raw[:, 0])
    if raw.dtype.kind in "fiu":
        return raw
    return as_numbers(name, plain_column(name, raw.ravel())).reshape(raw.shape)


def from_arrow(name: str, array: Any) -> Column:
    series = array.to_pandas(date_as_object=False, integer_object_nulls=True)
    return plain_column(name, unwrap(series))


def unwrap(series: pd.Series | pd.Index) -> Any:
    """The array behind a pandas column, not copied."""
    return series.values if isinstance(series.dtype, np.dtype) else series.array


def _from_objects(name: str, raw: Any) -> Column:
    try:
        codes, distinct = pd.factorize(raw)
    except TypeError as error:
        raise DataError(f"{name!r} must hold one number or label in each row: {error}.") from error
    labels = Labels(codes, np.asarray(distinct, object).tolist())
    content = infer_dtype(labels.values)
    if content == "string":
        return labels
    if content == "integer" and max(map(abs, labels.values)) < 2**63:
        whole, gaps = labels.spread(labels.values, 0, np.int64), codes < 0
        return pd.arrays.IntegerArray(whole, gaps) if gaps.any() else whole
    if content == "boolean":
        return Labels(codes, [bool(value) for value in labels.values])
    if all(isinstance(value, _Number) for value in labels.values):
        return labels.spread(map(float, labels.values), np.nan, float)
    if all(isinstance(value, _Number | str) for value in labels.values):
        return as_text(labels)
    if content == "complex":
        raise DataError(f"{name!r} holds complex numbers. Use their real and imaginary parts.")
    try:
        times = _times(content, labels.values)
    except (ValueError, TypeError, OverflowError) as error:
        raise DataError(f"Cannot read the dates or times in {name!r}: {error}.") from error
    return labels if times is None else times.take(codes, allow_fill=True)


def _times(content: str, values: list[Any]) -> Any:
    """Objects as dates or durations, if they are such. A time of day counts from midnight."""
    if content == "period":
        return _starts(pd.array(values))
    if content == "time":
        return pd.to_timedelta([value.isoformat() for value in values]).array
    if content in ("timedelta", "timedelta64"):
        return pd.to_timedelta(values).array
    dates = [value for value in values if isinstance(value, datetime.date | np.datetime64)]
    if not dates:
        return None
    zones = [getattr(value, "tzinfo", None) for value in dates]
    if len(dates) < len(values) or 0 < zones.count(None) < len(zones):
        raise ValueError("they must all be dates, and all with a time zone or all without")
    # By way of numpy, which takes the finest unit present. Nanoseconds end in the year 2262.
    times = pd.array(np.array([pd.Timestamp(value).asm8 for value in dates]))
    times = times if times.unit == "ns" else times.as_unit("us")
    if zones[0] is None:
        return times
    return times.tz_localize("UTC").tz_convert(zones[0] if len({*map(str, zones)}) == 1 else "UTC")


def _starts(periods: Any) -> Any:
    if periods.dtype == "period[ns]":
        return periods.to_timestamp()
    return pd.array(periods.asfreq("us", "start").astype(np.int64).view("M8[us]"))


def has_many_labels(column: Column) -> bool:
    """So many, for its length, that each chunk would spend its time on them."""
    most = min(FEW_LABELS, len(column) // 4 + 64)
    return isinstance(column, Labels) and len(column.values) > most


def is_numbers(column: Column) -> bool:
    return not isinstance(column, Labels) and column.dtype.kind in "fiu"


def is_missing(column: Column) -> Mask:
    if isinstance(column, np.ndarray):
        gaps: Any = np.isnan(column)
        return gaps if gaps.ndim == 1 else gaps.any(axis=1)
    return column.codes < 0 if isinstance(column, Labels) else column.isna()


def as_labels(column: Column) -> Labels:
    if isinstance(column, Labels):
        return column
    codes, distinct = pd.factorize(column)
    return Labels(codes, distinct.tolist())


def spelling(value: Any) -> str:
    """A value as a text file has it: 2.0 is "2"."""
    whole = isinstance(value, float) and value.is_integer() and abs(value) < EXACT_BELOW
    return str(int(value) if whole else value)


def as_text(labels: Labels) -> Labels:
    """Numbers among text are text, so that 2 and "2" are one label."""
    codes, distinct = pd.factorize(np.array([spelling(value) for value in labels.values], object))
    return Labels(labels.spread(codes, -1, np.intp), distinct.tolist())


def as_booleans(column: Column) -> Column:
    """Text that is all "True" and "False" as booleans. Any other column is left alone."""
    if isinstance(column, Labels) and column.declared is None and len(column.values) <= 2:
        if set(column.values) <= {"True", "False"}:
            return Labels(column.codes, [value == "True" for value in column.values])
    return column


def as_numbers(name: str, column: Column) -> Array:
    """A column in float64. Booleans count 0 and 1; times count days, dates from 1970."""
    if isinstance(column, np.ndarray):
        return column.astype(float, copy=False)
    if isinstance(column, Labels):
        words = [value for value in column.present() if not isinstance(value, _Number)]
        if words:
            raise DataError(
                f"{name!r} must hold numbers, but holds {listing(words, 3)}. "
                "Convert it, for example with pandas.to_numeric."
            )
        numbers = (v if isinstance(v, _Number) else np.nan for v in column.values)
        return column.spread(numbers, np.nan, float)
    if is_numbers(column):
        return column.to_numpy(float, na_value=np.nan)
    # Counted in the column's own unit, since nanoseconds span only 584 years.
    day = np.timedelta64(1, "D") / np.timedelta64(1, column.unit)
    return np.where(column.isna(), np.nan, column.astype(np.int64) / day)


def as_series(column: Column, index: pd.Index | None = None) -> Any:
    """A copy of the column as a pandas Series; or of a matrix, as it is."""
    if not isinstance(column, Labels):
        return column.copy() if column.ndim > 1 else pd.Series(column, index, copy=True)
    if column.declared is not None:
        values = pd.Index(column.values, tupleize_cols=False)
        codes = column.spread(column.declared.categories.get_indexer(values), -1, np.intp)
        return pd.Series(pd.Categorical.from_codes(codes, dtype=column.declared), index)
    content = infer_dtype(column.values)
    series = pd.Series(column.spread(column.values, np.nan, object), index, object, copy=False)
    if content == "boolean":
        return series.astype("boolean" if series.hasnans else bool)
    return series if content in ("string", "empty") else series.infer_objects()


def joined(name: str, columns: list[Column]) -> Column:
    """Columns of one kind, end to end."""
    if all(isinstance(column, np.ndarray) for column in columns):
        return np.concatenate(columns)
    return plain_column(name, unwrap(pd.concat(map(as_series, columns), ignore_index=True)))
