"""Every dtype reduced to one of three plain columns: numbers, labels or times."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..arrays import Array, Indices, Mask
from ..errors import DataError, listing

NUMBERS, BOOLEANS, TEXT, LABELS, DURATIONS = "numbers", "booleans", "text", "labels", "durations"
DATES, ZONED_DATES = "dates", "dates with a time zone"


@dataclass(frozen=True)
class Labels:
    """Row i holds values[codes[i]], or is missing where its code is -1."""

    codes: Indices
    values: list[Any]
    declared: bool = False  # The order of `values` comes from a categorical dtype.
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Labels":
        return Labels(self.codes[rows], self.values, self.declared, self.ordered)

    def counts(self) -> Indices:
        return np.bincount(self.codes + np.intp(1), minlength=len(self.values) + 1)[1:]

    def present(self) -> list[Any]:
        return [self.values[i] for i in np.flatnonzero(self.counts())]

    def spread(self, per_value: Any, missing: Any, dtype: Any) -> np.ndarray:
        """Give each row the entry of `per_value` that belongs to its label."""
        table = np.fromiter([*per_value, missing], dtype, len(self.values) + 1)
        return table.take(self.codes)


# A numpy array of numbers, Labels, or a pandas array of dates or durations.
Column: TypeAlias = Any


def plain_column(name: str, raw: Any) -> Column:
    """Reduce a numpy or pandas array of any dtype to a plain column."""
    dtype = raw.dtype
    if isinstance(raw, np.ndarray):
        if dtype.kind in "fiu":
            return raw
        if dtype.kind == "b":
            return Labels(raw.astype(np.intp), [False, True])
        if dtype.kind in "mM":
            return pd.Series(raw).array
        return _from_objects(name, raw.astype(object, copy=False))
    if isinstance(dtype, pd.CategoricalDtype):
        return Labels(raw.codes, raw.categories.tolist(), True, bool(raw.ordered))
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind != "U":
        return plain_column(name, unwrap(raw.__arrow_array__().to_pandas(date_as_object=False)))
    if isinstance(dtype, pd.SparseDtype):
        return plain_column(name, np.asarray(raw))
    if dtype.kind in "iu" and not raw.isna().any():
        return raw.to_numpy(dtype.numpy_dtype)
    if dtype.kind in "fiu":
        return raw.to_numpy(float, na_value=np.nan)
    return raw if dtype.kind in "mM" else _from_objects(name, raw)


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
    if content in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        return labels.spread(map(float, labels.values), np.nan, float)
    if content == "complex":
        raise DataError(f"{name!r} holds complex numbers. Use their real and imaginary parts.")
    if content in ("date", "datetime", "datetime64"):
        zoned = any(getattr(value, "tzinfo", None) for value in labels.values)
        return pd.to_datetime(labels.values, utc=zoned).array.take(codes, allow_fill=True)
    if content in ("timedelta", "timedelta64"):
        return pd.to_timedelta(labels.values).array.take(codes, allow_fill=True)
    return labels


def is_missing(column: Column) -> Mask:
    if isinstance(column, np.ndarray):
        return np.isnan(column)
    return column.codes < 0 if isinstance(column, Labels) else column.isna()


def as_labels(column: Column) -> Labels:
    if isinstance(column, Labels):
        return column
    codes, distinct = pd.factorize(column)
    return Labels(codes, distinct.tolist())


def as_numbers(name: str, column: Column) -> Array:
    """A column in float64. Booleans count 0 and 1; times count days, dates from 1970."""
    if isinstance(column, np.ndarray):
        return column.astype(float, copy=False)
    if isinstance(column, Labels):
        words = [value for value in column.present() if not isinstance(value, Real | np.bool_)]
        if words:
            raise DataError(
                f"{name!r} must hold numbers, but holds {listing(words, 3)}. "
                "Convert it, for example with pandas.to_numeric."
            )
        numbers = (v if isinstance(v, Real | np.bool_) else np.nan for v in column.values)
        return column.spread(numbers, np.nan, float)
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, unit="s", tz=column.tz and "UTC")
    return np.asarray(column / pd.Timedelta(days=1))


def as_series(column: Column) -> pd.Series:
    """A column as a formula's own code sees it."""
    if isinstance(column, np.ndarray):
        return pd.Series(column.astype(float), copy=False)
    if not isinstance(column, Labels):
        return pd.Series(column, copy=True)
    if column.ordered:
        return pd.Series(pd.Categorical.from_codes(column.codes, column.values, ordered=True))
    return pd.Series(column.spread(column.values, np.nan, object)).infer_objects()


def label_key(label: Any) -> str | float:
    """What a label is matched by, and saved as: itself, or else its text."""
    label = label.item() if isinstance(label, np.generic) else label
    return label if isinstance(label, str | int | float) else str(label)


@dataclass(frozen=True)
class ColumnType:
    """What a column held in the training rows, so that later rows are read the same way."""

    kind: str
    whole: bool = False  # It had an integer dtype.
    order: list[Any] | None = None  # The categories of an ordered categorical.
    zone: str | None = None

    @staticmethod
    def of(column: Column) -> "ColumnType | None":
        """The type of a column, or None if it holds no value to judge by."""
        if is_missing(column).all():
            return None
        if isinstance(column, np.ndarray):
            return ColumnType(NUMBERS, whole=column.dtype.kind != "f")
        if isinstance(column, Labels):
            kind = {"string": TEXT, "boolean": BOOLEANS}.get(infer_dtype(column.values), LABELS)
            order = [label_key(value) for value in column.values] if column.ordered else None
            return ColumnType(kind, order=order)
        if column.dtype.kind == "m":
            return ColumnType(DURATIONS)
        return ColumnType(ZONED_DATES, zone=str(column.tz)) if column.tz else ColumnType(DATES)

    def merge(self, name: str, other: "ColumnType") -> "ColumnType":
        if self.kind != other.kind:
            raise DataError(
                f"Column {name!r} holds {self.kind} in some rows and {other.kind} in others. "
                f"Give it one type throughout, for example with dtype={{{name!r}: str}}."
            )
        order = self.order if self.order == other.order else None
        return replace(self, whole=self.whole and other.whole, order=order)

    def conform(self, name: str, column: Column) -> Column:
        """Read `column` as this type, or refuse it."""
        if self.kind == NUMBERS and isinstance(column, np.ndarray | Labels):
            return as_numbers(name, column) if isinstance(column, Labels) else column
        found = ColumnType.of(column)
        if found is None:
            return self._all_missing(len(column))
        if found.kind == NUMBERS and self.kind == BOOLEANS and _zeros_and_ones(column):
            return Labels(np.nan_to_num(column, nan=-1).astype(np.intp), [False, True])
        if self.kind == LABELS or (self.kind == TEXT and found.kind in (TEXT, LABELS)):
            return self._in_order(name, as_labels(column))
        if found.kind != self.kind:
            raise DataError(
                f"Column {name!r} held {self.kind} when the model was fitted, but now holds "
                f"{found.kind}, such as {listing(as_labels(column).present()[:3])}. Convert it."
            )
        return column.tz_convert(self.zone) if found.zone != self.zone else column

    def _all_missing(self, rows: int) -> Column:
        if self.kind in (BOOLEANS, TEXT, LABELS):
            return Labels(np.full(rows, -1), self.order or [], ordered=self.order is not None)
        if self.kind == NUMBERS:
            return np.full(rows, np.nan)
        times = pd.array(np.full(rows, "NaT", "m8[s]" if self.kind == DURATIONS else "M8[s]"))
        return times.tz_localize(self.zone) if self.zone else times

    def _in_order(self, name: str, labels: Labels) -> Labels:
        if self.order is None or (labels.ordered and labels.values == self.order):
            return labels
        return Labels(level_codes(name, labels, self.order), self.order, True, True)


def _zeros_and_ones(column: Array) -> bool:
    return bool(np.isin(column[~np.isnan(column)], (0, 1)).all())


def level_codes(name: str, labels: Labels, levels: list[Any]) -> Indices:
    """The position of each row's label among `levels`; -1 where it is missing."""
    position = {level: i for i, level in enumerate(levels)}
    codes = labels.spread((position.get(label_key(v), -2) for v in labels.values), -1, np.intp)
    if len(codes) and codes.min() == -2:
        raise DataError(
            f"{name!r} has levels that the model does not know: "
            f"{listing(labels[codes == -2].present())}. Recode them to one of {listing(levels)}, "
            "or refit with them included."
        )
    return codes
