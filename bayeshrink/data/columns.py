"""Every dtype reduced to one of three plain columns: numbers, labels or times."""

import datetime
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
_FEW_CATEGORIES = 4096  # With more, a run of rows lists only those that it holds.


@dataclass(frozen=True)
class Labels:
    """Row i holds values[codes[i]], or is missing where its code is -1."""

    codes: Indices
    values: list[Any]
    declared: pd.CategoricalDtype | None = None  # The dtype that they came in, if categorical.

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Labels":
        return Labels(self.codes[rows], self.values, self.declared)

    def counts(self) -> Indices:
        return np.bincount(self.codes + np.intp(1), minlength=len(self.values) + 1)[1:]

    def present(self) -> list[Any]:
        return list(compress(self.values, self.counts().tolist()))

    def spread(self, per_value: Any, missing: Any, dtype: Any) -> np.ndarray:
        """Give each row the entry of `per_value` that belongs to its label."""
        table = np.fromiter([*per_value, missing], dtype, len(self.values) + 1)
        return table.take(self.codes)

    def categorical(self, dtype: pd.CategoricalDtype) -> pd.Categorical:
        places = dtype.categories.get_indexer(pd.Index(self.values, tupleize_cols=False))
        return pd.Categorical.from_codes(self.spread(places, -1, np.intp), dtype=dtype)


# A numpy vector or matrix of numbers, Labels, or a pandas array of dates or durations.
Column: TypeAlias = Any


def plain_column(name: str, raw: Any) -> Column:
    """Reduce a numpy or pandas array of any dtype to a plain column."""
    dtype = raw.dtype
    if isinstance(raw, np.ndarray):
        if raw.ndim != 1:
            return _from_matrix(name, raw)
        if dtype.kind in "fiu":
            return np.ascontiguousarray(raw, dtype.newbyteorder("="))
        if dtype.kind == "b":
            return Labels(raw.astype(np.intp), [False, True])
        if dtype.kind in "mM":
            return pd.Series(raw).array
        return _from_objects(name, raw.astype(object, copy=False))
    if isinstance(dtype, pd.CategoricalDtype):
        if len(raw.categories) <= _FEW_CATEGORIES:
            return Labels(raw.codes, raw.categories.tolist(), dtype)
        codes, present = pd.factorize(raw)
        return Labels(codes, raw.categories[present.codes].tolist(), dtype)
    if isinstance(dtype, pd.ArrowDtype):
        return from_arrow(name, raw.__arrow_array__())
    if isinstance(dtype, pd.PeriodDtype):
        return raw.to_timestamp()
    if isinstance(dtype, pd.SparseDtype):
        return plain_column(name, np.asarray(raw))
    if dtype.kind in "iu" and not raw.isna().any():
        return raw.to_numpy(dtype.numpy_dtype)
    if dtype.kind in "fiu":
        return raw.to_numpy(float, na_value=np.nan)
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
    return plain_column(name, unwrap(array.to_pandas(date_as_object=False)))


def unwrap(series: pd.Series | pd.Index) -> Any:
    """The array behind a pandas column, not copied."""
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _from_objects(name: str, raw: Any) -> Column:
    try:
        codes, distinct = pd.factorize(raw)
    except TypeError as error:
        raise DataError(f"{name!r} must hold one number or label in each row: {error}.") from error
    labels = Labels(codes, distinct.tolist())
    content = infer_dtype(labels.values)
    if content == "integer" and codes.min() >= 0 and max(map(abs, labels.values)) < 2**63:
        return labels.spread(labels.values, 0, np.int64)
    if content == "string":
        return labels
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
    return labels if times is None else times.array.take(codes, allow_fill=True)


def _times(content: str, values: list[Any]) -> pd.Index | None:
    """Objects as dates or durations, if they are such. A time of day counts from midnight."""
    if content == "period":
        return pd.PeriodIndex(values).to_timestamp()
    if content == "time":
        return pd.to_timedelta([value.isoformat() for value in values])
    if content in ("timedelta", "timedelta64"):
        return pd.to_timedelta(values)
    dates = [value for value in values if isinstance(value, datetime.date | np.datetime64)]
    if not dates:
        return None
    zoned = {getattr(value, "tzinfo", None) is not None for value in dates}
    if len(dates) < len(values) or len(zoned) > 1:
        raise ValueError("they must all be dates, and all with a time zone or all without")
    return pd.to_datetime(values, utc=zoned.pop())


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
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, unit="s", tz=column.tz and "UTC")
    return np.asarray(column / pd.Timedelta(days=1))


def as_series(column: Column) -> pd.Series:
    """A column as a formula's own code sees it. Its dtype does not depend on the rows at hand."""
    if isinstance(column, np.ndarray):
        return pd.Series(column.astype(float), copy=False) if column.ndim == 1 else column * 1.0
    if not isinstance(column, Labels):
        return pd.Series(column.as_unit("us"), copy=True)
    if column.declared is not None and column.declared.ordered:
        return pd.Series(column.categorical(column.declared))
    content = infer_dtype(column.values)
    series = pd.Series(column.spread(column.values, np.nan, object), dtype=object)
    if content == "boolean":
        return series.astype("boolean" if series.hasnans else bool)
    return series if content in ("string", "empty") else series.infer_objects()


def label_key(label: Any) -> str | float:
    """What a label is matched by, and saved as: itself, or else its text."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str | int | float):
        return label
    label = label.to_timestamp() if isinstance(label, pd.Period) else label
    return str(pd.Timestamp(label) if isinstance(label, datetime.date) else label)
