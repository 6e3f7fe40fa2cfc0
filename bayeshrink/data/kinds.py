"""What a column held in the training rows, so that every other chunk is read the same way."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..errors import DataError, listing
from .columns import (
    EXACT_BELOW,
    Column,
    Labels,
    as_booleans,
    as_labels,
    as_numbers,
    as_text,
    is_missing,
    is_numbers,
)
from .levels import label_keys, level_codes, positions_of

NUMBERS, BOOLEANS, TEXT, LABELS = "numbers", "booleans", "text", "labels"
DATES, ZONED_DATES, DURATIONS = "dates", "dates with a time zone", "durations"

# Chunks that disagree are read as the last of these kinds that any of them has.
_WIDENING = (BOOLEANS, LABELS, NUMBERS, TEXT)
_UNITS = (None, "s", "ms", "us", "ns")
# A line that a reader of files parses, and that is not how the parsed value would be written.
_FRAGILE = re.compile(
    r"""\n(?=[-+.\d \ttTfF])
    (?!(?:-?[1-9]\d{0,14}|0|-?(?:0|[1-9]\d{0,6})\.\d{0,7}[1-9]|True|False)\n)
    ([ \t]*(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:true|false))[ \t]*)\n""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class ColumnType:
    kind: str
    whole: bool = False  # It had an integer dtype.
    single: bool = False  # It had float32, in which new rows' numbers are to meet the same edges.
    double: bool = False  # Terms see its numbers in float64, whatever their dtype.
    declared: pd.CategoricalDtype | None = None
    zone: Any = None  # A tzinfo, or its name.
    unit: str | None = None  # Of dates and durations.
    fragile: str | None = None  # Text such as "007", which is lost if it is read as a number.

    @staticmethod
    def of(column: Column) -> "ColumnType | None":
        """The type of a column, or None if it holds no value to judge by."""
        kind = _kind(column)
        if kind is None:
            return None
        if kind == NUMBERS:
            floats = _SINGLES if column.dtype == np.float32 else _FLOATS
            return floats if column.dtype.kind == "f" else _INTEGERS
        if isinstance(column, Labels):
            fragile = kind == TEXT and _FRAGILE.search("\n".join(["", *column.values, ""]))
            return ColumnType(
                kind, declared=column.declared, fragile=fragile[1] if fragile else None
            )
        return ColumnType(kind, zone=getattr(column, "tz", None), unit=column.unit)

    def merge(self, name: str, other: "ColumnType", parsed_apart: bool) -> "ColumnType":
        """`parsed_apart` says that a reader may have guessed each chunk's dtype for itself."""
        if other is self:
            return self
        kinds = {self.kind, other.kind}
        if len(kinds) > 1 and not kinds <= set(_WIDENING):
            raise DataError(
                f"Column {name!r} holds {self.kind} in some rows and {other.kind} in others. "
                "Give it one type throughout, for example with pandas.to_datetime."
            )
        if parsed_apart and kinds == {NUMBERS, TEXT}:
            raise DataError(
                f"Column {name!r} holds numbers in some partitions and text in others. Where it "
                "was read as numbers its spelling is lost, so codes such as '07' and '7', or '2.1' "
                f"and '2.10', would merge. Read it all as text, with dtype={{{name!r}: str}}, or "
                "all as numbers, with na_values= for the words."
            )
        return replace(
            self,
            kind=max(kinds, key=_WIDENING.index) if len(kinds) > 1 else self.kind,
            whole=self.whole and other.whole,
            single=self.single and other.single,
            declared=common_categories(self.declared, other.declared),
            unit=max(self.unit, other.unit, key=_UNITS.index),
            fragile=self.fragile or other.fragile,
        )

    def has_dtype_of(self, other: "ColumnType") -> bool:
        common = common_categories(self.declared, other.declared)
        alike = common is not None or self.declared is other.declared
        return alike and (self.whole, self.unit) == (other.whole, other.unit)

    def conform(self, name: str, column: Column) -> Column:
        """Read `column` as this kind, or refuse it."""
        if self.kind == NUMBERS and isinstance(column, np.ndarray | Labels):
            return as_numbers(name, column) if isinstance(column, Labels) else column
        column = as_booleans(column) if self.kind == BOOLEANS else column
        found = _kind(column)
        if found is None:
            return self._all_missing(len(column))
        if self.kind == BOOLEANS and found == NUMBERS:
            numbers = as_numbers(name, column)
            if np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
                return Labels(np.nan_to_num(numbers, nan=-1).astype(np.intp), [False, True])
        if self.kind == TEXT and found in _WIDENING:
            return column if found == TEXT else self._spelled(name, column)
        if self.kind == LABELS:
            return as_labels(column)
        if found != self.kind:
            raise DataError(
                f"The model reads column {name!r} as {self.kind}, but it holds {found}, such as "
                f"{listing(as_labels(column).present()[:2])}. Convert it."
            )
        return column.tz_convert(self.zone) if self.zone else column

    def as_held(self, name: str, column: Column) -> Column:
        """A conformed column in the training rows' dtype, which is what a term's code sees."""
        if isinstance(column, Labels):
            return self._categories(name, column)
        if self.kind != NUMBERS:
            with suppress(pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta):
                column = column.as_unit(self.unit or column.unit)
            return column
        if self.single and not self.double:
            return as_numbers(name, column).astype(np.float32)
        if self.double or (column.dtype.kind != "f" and not self.whole):
            return as_numbers(name, column)
        return _as_integers(column) if self.whole and column.dtype.kind == "f" else column

    def _spelled(self, name: str, column: Column) -> Labels:
        """The text that a reader, seeing only some of the rows, took for numbers or booleans."""
        labels = as_labels(column)
        if self.fragile:
            raise DataError(
                f"Column {name!r} holds text such as {self.fragile!r} in some rows, and values "
                f"such as {labels.present()[0]!r}, whose spelling is lost, in others. Convert it "
                f"to numbers, or read it all as text, for example with dtype={{{name!r}: str}}."
            )
        return as_text(labels)

    def _all_missing(self, rows: int) -> Column:
        if self.kind == NUMBERS:
            return np.full(rows, np.nan)
        if self.kind in _WIDENING:
            return Labels(np.full(rows, -1), [False, True] if self.kind == BOOLEANS else [])
        times = pd.array(np.full(rows, "NaT", "m8[s]" if self.kind == DURATIONS else "M8[s]"))
        return times.tz_localize(self.zone) if self.zone else times

    def _categories(self, name: str, labels: Labels) -> Labels:
        """New labels follow the known ones, unless these are ordered, which leaves no place."""
        dtype = self.declared
        if dtype is None or labels.declared is dtype:
            return replace(labels, declared=dtype)
        known = dtype.categories.tolist()
        positions = positions_of(label_keys(known))
        if not dtype.ordered:
            for label, key in zip(labels.values, label_keys(labels.values), strict=True):
                if positions.setdefault(key, len(known)) == len(known):
                    known.append(label)
            dtype = dtype if len(known) == len(dtype.categories) else pd.CategoricalDtype(known)
        return Labels(level_codes(name, labels, positions), known, dtype)


_FLOATS, _INTEGERS = ColumnType(NUMBERS), ColumnType(NUMBERS, whole=True)
_SINGLES = ColumnType(NUMBERS, single=True)


def common_categories(a: Any, b: Any) -> pd.CategoricalDtype | None:
    """The categorical dtype of two chunks, if it is the same down to the order."""
    if a is None or b is None:
        return None
    return a if a is b or (a.ordered == b.ordered and a.categories.equals(b.categories)) else None


def _as_integers(numbers: np.ndarray) -> Column:
    """Whole numbers that came as floats, as they do beside a gap."""
    gaps = np.isnan(numbers)
    filled = np.where(gaps, 0, numbers).astype(float)
    if numbers.ndim > 1 or (np.abs(filled) >= EXACT_BELOW).any() or (filled % 1).any():
        return numbers
    whole = filled.astype(np.int64)
    return pd.arrays.IntegerArray(whole, gaps) if gaps.any() else whole


def _kind(column: Column) -> str | None:
    if is_missing(column[:1] if isinstance(column, np.ndarray) else column).all():
        if is_missing(column).all():  # The first value mostly settles that.
            return None
    if isinstance(column, Labels):
        return {"string": TEXT, "boolean": BOOLEANS}.get(infer_dtype(column.values), LABELS)
    if is_numbers(column):
        return NUMBERS
    return DURATIONS if column.dtype.kind == "m" else ZONED_DATES if column.tz else DATES
