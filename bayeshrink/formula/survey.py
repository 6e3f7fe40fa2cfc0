"""Learn column types, levels and transforms from the complete training rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import (
    Column,
    Labels,
    as_labels,
    as_series,
    is_missing,
    label_key,
    plain_column,
    unwrap,
)
from ..data.frames import Chunk
from ..data.kinds import NUMBERS, ColumnType
from ..data.levels import label_keys, refuse_inexact
from ..data.sources import InMemory, Source
from ..errors import DataError, FormulaError, listing
from .binding import Bound
from .design import conformed, required_columns, usable_rows, used_columns
from .expression import Expression
from .terms import MAX_COLUMNS
from .transforms import Pending

MAX_GROUPS = 5_000_000  # Each level of a pooled factor takes about 200 bytes.

# What text may have been meant as: how it looks, and the pandas function that converts it.
_LOOKALIKES = {
    "dates": (re.compile(r"(\d{4}([-/]\d\d?){2}|(\d\d?[-/.]){2}\d{4})([ T]\d.*)?"), "to_datetime"),
    "numbers": (re.compile(r"[-+]?[$€£]?\s*[.,]?\d[\d,. ]*([eE][-+]?\d+)?\s*%?"), "to_numeric"),
}


@dataclass(frozen=True)
class Shape:
    """What a factor has been seen to give: some levels, or `width` columns of numbers."""

    levels: Counter[Any] | None = None  # With the number of rows that each has.
    declared: pd.CategoricalDtype | None = None
    width: int = 1

    @staticmethod
    def of(value: Column, categorical: bool) -> "Shape":
        if not (categorical or isinstance(value, Labels)):
            return Shape(width=value.shape[1] if value.ndim == 2 else 1)
        labels = as_labels(value)
        levels = Counter(dict(zip(labels.values, labels.counts().tolist(), strict=True)))
        return Shape(+levels, labels.declared)  # + drops unused ones.

    def merge(self, other: "Shape") -> "Shape":
        if self.levels is None or other.levels is None:
            return self if other.levels is None else other
        a, b = self.declared, other.declared
        same = a is not None and b is not None and a.categories.equals(b.categories)
        return Shape(self.levels + other.levels, a if same else None)


@dataclass(frozen=True)
class Groups(Shape):
    """The levels of a pooled factor: too many to count, or to copy at each merge."""

    members: set[Any] = field(default_factory=set)

    def merge(self, other: Any) -> "Groups":
        self.members.update(other.members)
        return self


@dataclass
class _Findings:
    """One pass's findings. Each factor has a Shape, or a Statistic that it is waiting for."""

    types: dict[str, ColumnType] = field(default_factory=dict)
    factors: dict[int, Any] = field(default_factory=dict)
    samples: list[Chunk] = field(default_factory=list)  # A complete row from each of some chunks.
    drifted: bool = False  # A column was of different kinds in different chunks.

    def merge(self, other: "_Findings") -> "_Findings":
        types, factors = dict(self.types), dict(self.factors)
        drifted = self.drifted or other.drifted
        for name, found in other.types.items():
            drifted |= types.get(name, found).kind != found.kind
            types[name] = types[name].merge(name, found) if name in types else found
        for i, found in other.factors.items():
            factors[i] = factors[i].merge(found) if i in factors else found
        samples = self.samples + other.samples
        return _Findings(types, factors, samples[:16] + samples[16:][-16:], drifted)


def survey(
    source: Source, factors: list[Bound], missing: str
) -> tuple[list[Shape], dict[str, ColumnType]]:
    """Fill the expressions' memories, in as few passes as their nesting allows."""
    expressions = [factor.expression for factor in factors]
    if isinstance(source, InMemory) and all(_is_numeric_column(f, source) for f in factors):
        arrays = (source.table.arrays[each.columns[0]] for each in expressions)
        widths = [Shape(width=array.shape[1]) if array.ndim > 1 else _VECTOR for array in arrays]
        return widths, dict.fromkeys(used_columns(expressions), _NUMERIC)

    shapes: dict[int, Shape] = {}
    types: dict[str, ColumnType] = {}
    size = int(np.clip(2**21 // len(used_columns(expressions)), 512, 2**15))
    while len(shapes) < len(factors):
        # Contrast objects stay behind: patsy's cannot be sent to a worker.
        todo = {i: replace(f, contrast=None) for i, f in enumerate(factors)}
        todo = {i: factor for i, factor in todo.items() if i not in shapes}
        look = partial(_look, todo, types, required_columns(expressions), missing)
        findings = source.fold(look, _Findings.merge, size)
        if not findings.samples:
            raise no_rows(source)
        types = types or findings.types
        if findings.drifted:
            continue  # Look again, with every chunk read as the same type.
        for i, found in findings.factors.items():
            if not isinstance(found, Shape):
                expressions[i].memory.append(found.result())
                found = _finding(factors[i], findings.samples[0])
                if not (type(found) is Shape and expressions[i].row_wise and not found.levels):
                    continue
            if not expressions[i].row_wise:
                _try_across_chunks(expressions[i], findings.samples, types)
                expressions[i].keep_witness(findings.samples[0])
            shapes[i] = found
    return [shapes[i] for i in range(len(factors))], types


_NUMERIC, _VECTOR = ColumnType(NUMBERS), Shape()


def _is_numeric_column(factor: Bound, source: InMemory) -> bool:
    array = source.table.arrays[factor.expression.columns[0]]
    numeric = isinstance(array, np.ndarray) and array.dtype.kind in "fiu"
    return numeric and factor.expression.is_column and not (factor.categorical or factor.pooled)


def _try_across_chunks(
    expression: Expression, samples: list[Chunk], types: dict[str, ColumnType]
) -> None:
    """x - x.mean() seems row-wise in a chunk where x is constant, but not on rows from several."""
    samples = [conformed(sample, types) for sample in samples]
    columns = {}
    for name in expression.columns:
        values = [as_series(sample.columns[name]).iloc[0] for sample in samples]
        columns[name] = plain_column(name, unwrap(pd.Series(values, dtype=object)))
    expression.evaluate(conformed(Chunk(len(samples), columns), types))


def no_rows(source: Source) -> DataError:
    """The error for data with nothing to fit, naming the columns with the most gaps."""
    gaps = source.fold(_count_gaps, lambda a, b: a + b, 2**12)
    worst = ", ".join(f"{name!r} in {count:,}" for name, count in gaps.most_common(3))
    cause = f" Rows with missing values: {worst}." if worst else ""
    return DataError(f"There are no complete rows with a positive weight to fit.{cause}")


def _count_gaps(chunks: Iterable[Chunk]) -> Counter[str]:
    gaps: Counter[str] = Counter()
    for chunk in chunks:
        gaps += Counter({name: int(is_missing(each).sum()) for name, each in chunk.columns.items()})
    return gaps


def _look(
    todo: dict[int, Bound],
    types: dict[str, ColumnType],
    required: list[str],
    missing: str,
    chunks: Iterable[Chunk],
) -> _Findings:
    total = _Findings()
    for chunk in chunks:
        chunk = conformed(chunk, types)
        seen = {name: ColumnType.of(column) for name, column in chunk.columns.items()}
        total = total.merge(_Findings({name: kind for name, kind in seen.items() if kind}))
        rows, _ = usable_rows(chunk, required, True, missing)
        chunk = chunk if rows is None else chunk[rows]
        if chunk.size:
            found = {i: _finding(factor, chunk) for i, factor in todo.items()}
            total = total.merge(_Findings({}, found, [chunk[np.arange(1)]]))
            for i, factor in todo.items():
                _limit_levels(factor, total.factors[i])
    return total


def _finding(factor: Bound, chunk: Chunk) -> Any:
    try:
        value = factor.expression.evaluate(chunk)
    except Pending as pending:
        return pending.summary
    if (factor.categorical or factor.pooled) and getattr(value, "ndim", 1) > 1:
        raise FormulaError(f"The factor {factor.expression.name!r} must be a single column.")
    if factor.pooled:
        return Groups(members=set(label_keys(as_labels(value).present())))
    return Shape.of(value, factor.categorical)


def _limit_levels(factor: Bound, found: Any) -> None:
    if isinstance(found, Groups) and len(found.members) > MAX_GROUPS:
        raise FormulaError(
            f"The pooled factor {factor.expression.name!r} has more than {MAX_GROUPS:,} levels, "
            "which is the limit. Pool a coarser grouping."
        )
    if isinstance(found, Shape) and len(found.levels or ()) > MAX_COLUMNS:
        _refuse_ambiguous_text(factor, found)
        raise FormulaError(
            f"The term {factor.expression.name!r} has more than {MAX_COLUMNS:,} levels, which is "
            "the limit on design columns. If it is an identifier, leave it out; else group levels."
        )


def _refuse_ambiguous_text(factor: Bound, shape: Shape) -> None:
    if (
        factor.categorical
        or shape.declared is not None
        or not (shape.levels and factor.expression.is_column)
    ):
        return
    rows = {str(level): count for level, count in islice(shape.levels.items(), MAX_COLUMNS)}
    for meant, (pattern, converter) in _LOOKALIKES.items():
        words = sorted(level for level in rows if not pattern.fullmatch(level.strip()))
        if 2 * len(words) < len(rows) or 2 * sum(rows[word] for word in words) < sum(rows.values()):
            name, column = factor.expression.name, factor.expression.columns[0]
            others = f" (the rest: {listing(words, 3)})" if words else ""
            raise DataError(
                f"Column {column!r} is text, but {'most' if words else 'all'} of its values look "
                f"like {meant}{others}. For {meant}, convert it with pandas.{converter}; for a "
                f"factor, write C({name})."
            )


def ordered_levels(factor: Bound, shape: Shape, types: dict[str, ColumnType]) -> list[Any] | None:
    """A categorical factor's levels: as C() gave them, as declared, or else sorted."""
    if isinstance(shape, Groups):
        return _sorted(factor, shape.members, types)
    if shape.levels is None:
        return None
    if factor.levels is not None:
        levels = np.asarray(factor.levels, dtype=object).ravel().tolist()
        if len({label_key(level) for level in levels}) != len(levels) or not levels:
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
    refuse_inexact(factor.expression.name, levels)
    # A level is named 2 or 2.0 by the dtype of the whole column, not of the chunk it came from.
    inputs = [types.get(name, _NUMERIC) for name in factor.expression.columns]
    if set(map(type, levels)) <= {int, float}:
        if all(kind.whole for kind in inputs) and all(float(v).is_integer() for v in levels):
            return [int(level) for level in levels]
        if factor.expression.is_column and inputs[0].kind == NUMBERS:
            return [float(level) for level in levels]
    return levels
