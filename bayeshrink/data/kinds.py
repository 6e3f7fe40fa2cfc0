"""What a column held in the training rows, so that every other chunk is read the same way."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..errors import DataError, listing
from .columns import (
    Column,
    Labels,
    as_labels,
    as_numbers,
    as_text,
    is_missing,
)
from .levels import label_keys, level_codes, positions_of

NUMBERS, BOOLEANS, TEXT, LABELS = "numbers", "booleans", "text", "labels"
DATES, ZONED_DATES, DURATIONS = "dates", "dates with a time zone", "durations"

# Chunks that disagree are read as the last of these kinds that any of them has.
_WIDENING = (BOOLEANS, LABELS, NUMBERS, TEXT)
# Text that a reader of files parses, and that is not how the parsed value would be written.
_FRAGILE = re.compile(
    r"""\n(?!(?:-?[1-9]\d{0,14}|0|-?(?:0|[1-9]\d{0,6})\.\d{0,7}[1-9]|True|False)\n)
    ([ \t]*(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:true|false))[ \t]*)\n""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class ColumnType:
    kind: str
    whole: bool = False  # It had an integer dtype.
    order: list[Any] | None = None  # The categories of an ordered categorical.
    zone: Any = None  # A tzinfo, or its name.
    fragile: str | None = None  # Text such as "007", which is lost if it is read as a number.

    @staticmethod
    def of(column: Column) -> "ColumnType | None":
        """The type of a column, or None if it holds no value to judge by."""
        kind = _kind(column)
        if kind is None:
            return None
        if kind == NUMBERS:
            return ColumnType(kind, whole=column.dtype.kind != "f")
        if isinstance(column, Labels):
            dtype = column.declared
            order = label_keys(dtype.categories.tolist()) if dtype and dtype.ordered else None
            fragile = kind == TEXT and _FRAGILE.search("\n".join(["", *column.values, ""]))
            return ColumnType(kind, order=order, fragile=fragile[1] if fragile else None)
        return ColumnType(kind, zone=column.tz if kind == ZONED_DATES else None)

    def merge(self, name: str, other: "ColumnType") -> "ColumnType":
        kinds = {self.kind, other.kind}
        if len(kinds) > 1 and not kinds <= set(_WIDENING):
            raise DataError(
                f"Column {name!r} holds {self.kind} in some rows and {other.kind} in others. "
                "Give it one type throughout, for example with pandas.to_datetime."
            )
        return replace(
            self,
            kind=max(kinds, key=_WIDENING.index) if len(kinds) > 1 else self.kind,
            whole=self.whole and other.whole,
            order=self.order if self.order == other.order else None,
            fragile=self.fragile or other.fragile,
        )

    def conform(self, name: str, column: Column) -> Column:
        """Read `column` as this type, or refuse it."""
        if self.kind == NUMBERS and isinstance(column, np.ndarray | Labels):
            return as_numbers(name, column) if isinstance(column, Labels) else column
        found = _kind(column)
        if found is None:
            return self._all_missing(len(column))
        if self.kind == BOOLEANS and found == NUMBERS:
            if np.isin(column[~np.isnan(column)], (0, 1)).all():
                return Labels(np.nan_to_num(column, nan=-1).astype(np.intp), [False, True])
        if self.kind == TEXT and found in _WIDENING:
            return self._in_order(name, column if found == TEXT else self._spelled(name, column))
        if self.kind == LABELS:
            return self._in_order(name, as_labels(column))
        if found != self.kind:
            raise DataError(
                f"The model reads column {name!r} as {self.kind}, but it holds {found}, such as "
                f"{listing(as_labels(column).present()[:2])}. Convert it."
            )
        return column.tz_convert(self.zone) if self.zone else column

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
            values = self.order or ([False, True] if self.kind == BOOLEANS else [])
            return self._in_order("", Labels(np.full(rows, -1), values))
        times = pd.array(np.full(rows, "NaT", "m8[s]" if self.kind == DURATIONS else "M8[s]"))
        return times.tz_localize(self.zone) if self.zone else times

    def _in_order(self, name: str, labels: Labels) -> Labels:
        if self.order is None or (
            labels.declared and labels.declared.ordered and labels.values == self.order
        ):
            return labels
        codes = level_codes(name, labels, positions_of(self.order))
        return Labels(codes, self.order, pd.CategoricalDtype(self.order, ordered=True))


def _kind(column: Column) -> str | None:
    if is_missing(column).all():
        return None
    if isinstance(column, np.ndarray):
        return NUMBERS
    if isinstance(column, Labels):
        return {"string": TEXT, "boolean": BOOLEANS}.get(infer_dtype(column.values), LABELS)
    return DURATIONS if column.dtype.kind == "m" else ZONED_DATES if column.tz else DATES
