"""What a factor gives on the training rows: so many columns of numbers, or some levels."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import Column, Labels, as_labels
from ..data.kinds import NUMBERS, ColumnType, common_categories
from ..data.levels import label_keys, refuse_inexact
from ..data.lookalikes import lookalike, seldom_repeated
from ..errors import DataError, FormulaError, listing
from .binding import Bound
from .limits import MAX_COLUMNS

MAX_GROUPS = 5_000_000  # Each level of a pooled factor takes about 200 bytes.
_WAITING = 2**19  # Numeric levels are made objects in batches, which spares most repeats.
_JUDGED = 500  # Labels enough to judge a column's text by.


@dataclass(frozen=True)
class Shape:
    levels: Counter[Any] | None = None  # With the number of rows that each has.
    declared: pd.CategoricalDtype | None = None
    width: int = 1

    def merge(self, other: "Shape") -> "Shape":
        if self.levels is None or other.levels is None:
            return self if other.levels is None else other
        return Shape(self.levels + other.levels, common_categories(self.declared, other.declared))


@dataclass(frozen=True)
class Groups(Shape):
    """The levels of a pooled factor: too many to count, or to copy at each merge."""

    members: set[Any] = field(default_factory=set)
    numbers: list[np.ndarray] = field(default_factory=list)  # Not yet among the members.

    def merge(self, other: Any) -> "Groups":
        self.members.update(other.members)
        self.numbers.extend(other.numbers)
        if sum(map(len, self.numbers)) > _WAITING:
            self.levels_seen()
        return self

    def levels_seen(self) -> set[Any]:
        for dtype in {each.dtype for each in self.numbers}:  # Floats would round large integers.
            alike = [each for each in self.numbers if each.dtype == dtype]
            self.members.update(pd.unique(np.concatenate(alike)).tolist())
        self.numbers.clear()
        return self.members


def shape_of(factor: Bound, value: Column) -> Shape:
    width = value.shape[1] if getattr(value, "ndim", 1) == 2 else 1
    if not (factor.categorical or factor.pooled or isinstance(value, Labels)):
        return Shape(width=width)
    if width > 1:
        raise FormulaError(f"The factor {factor.expression.name!r} must be a single column.")
    if factor.pooled and isinstance(value, np.ndarray):
        return Groups(numbers=[pd.unique(value)])
    labels = as_labels(value)
    if factor.pooled:
        return Groups(members=set(label_keys(labels.present())))
    counts = zip(labels.values, labels.counts().tolist(), strict=True)
    return Shape(Counter({label: count for label, count in counts if count}), labels.declared)


def limit_levels(factor: Bound, shape: Shape) -> None:
    name = factor.expression.name
    if isinstance(shape, Groups) and len(shape.members) > MAX_GROUPS:
        raise FormulaError(
            f"The pooled factor {name!r} has more than {MAX_GROUPS:,} levels, which is the limit. "
            "Pool a coarser grouping."
        )
    if len(shape.levels or ()) > MAX_COLUMNS:
        _refuse_ambiguous_text(factor, shape)
        raise FormulaError(
            f"The term {name!r} has more than {MAX_COLUMNS:,} levels, which is the limit on design "
            f"columns. Pool them, as in (1|{name}), group them, or leave the term out."
        )


def _refuse_ambiguous_text(factor: Bound, shape: Shape) -> None:
    if factor.categorical or shape.declared is not None or not factor.expression.is_column:
        return
    rows = {str(level): count for level, count in islice((shape.levels or {}).items(), _JUDGED)}
    if found := lookalike(rows):
        meant, converter, words = found
        others = f" (the rest: {listing(words, 3)})" if words else ""
        raise DataError(
            f"Column {factor.expression.columns[0]!r} is text, but {'most' if words else 'all'} of "
            f"its values look like {meant}{others}. For {meant}, convert it with "
            f"pandas.{converter}; for a factor, write C({factor.expression.name})."
        )
    if len(shape.levels or ()) <= MAX_COLUMNS and seldom_repeated(rows):
        raise DataError(
            f"Column {factor.expression.columns[0]!r} is text with digits that seldom repeats, "
            f"such as {listing(rows, 2)}. Convert dates or amounts to numbers, and leave out an "
            f"identifier. For a factor, write C({factor.expression.name})."
        )


def ordered_levels(factor: Bound, shape: Shape, types: dict[str, ColumnType]) -> list[Any] | None:
    """A categorical factor's levels: as C() gave them, as declared, or else sorted."""
    if isinstance(shape, Groups):
        return _sorted(factor, shape.levels_seen(), types)
    if shape.levels is None:
        return None
    if factor.levels is not None:
        levels = np.asarray(factor.levels, dtype=object).ravel().tolist()
        if len(set(label_keys(levels))) != len(levels) or not levels:
            raise FormulaError(f"In {factor.expression.name!r}, levels must be distinct labels.")
        return levels
    _refuse_ambiguous_text(factor, shape)
    if shape.declared is not None:
        return [level for level in shape.declared.categories.tolist() if level in shape.levels]
    if all(isinstance(level, bool) for level in shape.levels):
        return [False, True]  # As in R and patsy, even if only one occurs.
    return _sorted(factor, shape.levels, types)


def _sorted(factor: Bound, seen: Collection[Any], types: dict[str, ColumnType]) -> list[Any]:
    try:
        levels = sorted(seen)
    except TypeError:
        levels = sorted(seen, key=str)
    kinds = set(map(type, levels))
    if float in kinds:
        refuse_inexact(factor.expression.name, levels)
    # A level is named 2 or 2.0 by the dtype of the whole column, not of the chunk it came from.
    if kinds <= {int, float}:
        inputs = [types.get(name, ColumnType(NUMBERS)) for name in factor.expression.columns]
        if all(kind.whole for kind in inputs):
            if float in kinds and all(float(level).is_integer() for level in levels):
                return list(map(int, levels))
        elif factor.expression.is_column and inputs[0].kind == NUMBERS:
            return list(map(float, levels))
    return levels
