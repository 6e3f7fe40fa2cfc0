"""Learn column types, levels and transforms from the complete training rows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from ..data.columns import NUMBERS, Column, ColumnType, Labels, as_labels, label_key
from ..data.frames import Chunk
from ..data.sources import InMemory, Source
from ..errors import DataError, FormulaError, listing
from .binding import Bound
from .design import conformed, required_columns, usable_rows, used_columns
from .terms import MAX_COLUMNS
from .transforms import Pending

_NUMBER_LIKE = re.compile(r"\s*[-+]?[$€£]?\s*[.,]?\d[\d,. ]*([eE][-+]?\d+)?\s*%?\s*")


@dataclass(frozen=True)
class Shape:
    """What a factor has been seen to give: some levels, or `width` columns of numbers."""

    levels: frozenset[Any] | None = None
    declared: list[Any] | None = None  # The order given by a categorical dtype.
    width: int = 1

    @staticmethod
    def of(value: Column, categorical: bool) -> "Shape":
        if not (categorical or isinstance(value, Labels)):
            return Shape(width=value.shape[1] if value.ndim == 2 else 1)
        labels = as_labels(value)
        return Shape(frozenset(labels.present()), labels.values if labels.declared else None)

    def merge(self, other: "Shape") -> "Shape":
        if self.levels is None or other.levels is None:
            return self if other.levels is None else other
        declared = self.declared if self.declared == other.declared else None
        return Shape(self.levels | other.levels, declared)


@dataclass
class _Findings:
    """One pass's findings. Each factor has a Shape, or a Statistic that it is waiting for."""

    types: dict[str, ColumnType] = field(default_factory=dict)
    factors: dict[int, Any] = field(default_factory=dict)
    sample: Chunk | None = None  # One complete row.

    def merge(self, other: "_Findings") -> "_Findings":
        types, factors = dict(self.types), dict(self.factors)
        for name, found in other.types.items():
            types[name] = types[name].merge(name, found) if name in types else found
        for i, found in other.factors.items():
            factors[i] = factors[i].merge(found) if i in factors else found
        return _Findings(types, factors, self.sample or other.sample)


def survey(
    source: Source, factors: list[Bound], missing: str
) -> tuple[list[Shape], dict[str, ColumnType]]:
    """Fill the expressions' memories, in as few passes as their nesting allows."""
    expressions = [factor.expression for factor in factors]
    if isinstance(source, InMemory) and all(_is_numeric_column(f, source) for f in factors):
        return [Shape()] * len(factors), dict.fromkeys(used_columns(expressions), _NUMERIC)

    shapes: dict[int, Shape] = {}
    types: dict[str, ColumnType] = {}
    size = int(np.clip(2**21 // len(used_columns(expressions)), 512, 2**16))
    while len(shapes) < len(factors):
        # Contrast objects stay behind: patsy's cannot be sent to a worker.
        todo = {i: Bound(f.expression, f.categorical) for i, f in enumerate(factors)}
        todo = {i: factor for i, factor in todo.items() if i not in shapes}
        look = partial(_look, todo, types, required_columns(expressions), missing)
        findings = source.fold(look, _Findings.merge, size)
        types = types or findings.types
        if findings.sample is None:
            raise no_rows([name for name in used_columns(expressions) if name not in types])
        for i, found in findings.factors.items():
            if not isinstance(found, Shape):
                expressions[i].memory.append(found.result())
                found = _finding(factors[i], findings.sample)
                if not (isinstance(found, Shape) and expressions[i].row_wise and not found.levels):
                    continue
            shapes[i] = found
    return [shapes[i] for i in range(len(factors))], types


_NUMERIC = ColumnType(NUMBERS)


def _is_numeric_column(factor: Bound, source: InMemory) -> bool:
    array = source.table.arrays[factor.expression.columns[0]]
    numeric = isinstance(array, np.ndarray) and array.dtype.kind in "fiu"
    return numeric and factor.expression.is_column and not factor.categorical


def no_rows(empty_columns: list[str]) -> DataError:
    cause = f" Nothing but missing values is in {listing(empty_columns)}." if empty_columns else ""
    return DataError(f"There are no complete rows with a positive weight to fit.{cause}")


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
            total = total.merge(_Findings({}, found, total.sample or chunk[np.arange(1)]))
            for i, factor in todo.items():
                _limit_levels(factor, total.factors[i])
    return total


def _finding(factor: Bound, chunk: Chunk) -> Any:
    try:
        value = factor.expression.evaluate(chunk)
    except Pending as pending:
        return pending.summary
    if factor.categorical and getattr(value, "ndim", 1) > 1:
        raise FormulaError(f"In {factor.expression.name!r}, C() takes a single column.")
    return Shape.of(value, factor.categorical)


def _limit_levels(factor: Bound, found: Any) -> None:
    if isinstance(found, Shape) and len(found.levels or ()) > MAX_COLUMNS:
        _refuse_numbers_as_text(factor, found)
        raise FormulaError(
            f"The term {factor.expression.name!r} has more than {MAX_COLUMNS:,} levels, which is "
            "the limit on design columns. If it is an identifier, leave it out; else group levels."
        )


def _refuse_numbers_as_text(factor: Bound, shape: Shape) -> None:
    if factor.categorical or shape.declared or not factor.expression.is_column:
        return
    levels = list(islice(shape.levels or (), MAX_COLUMNS))
    words = sorted(str(level) for level in levels if not _NUMBER_LIKE.fullmatch(str(level)))
    if 2 * len(words) < len(levels):
        name, column = factor.expression.name, factor.expression.columns[0]
        others = f" (the rest: {listing(words, 3)})" if words else ""
        raise DataError(
            f"Column {column!r} is text, but {'most' if words else 'all'} of its values look like "
            f"numbers{others}. For a number, convert it with pandas.to_numeric; for a factor, "
            f"write C({name})."
        )


def ordered_levels(factor: Bound, shape: Shape, types: dict[str, ColumnType]) -> list[Any] | None:
    """A categorical factor's levels: as C() gave them, as declared, or else sorted."""
    if shape.levels is None:
        return None
    if factor.levels is not None:
        levels = np.asarray(factor.levels, dtype=object).ravel().tolist()
        if len({label_key(level) for level in levels}) != len(levels) or not levels:
            raise FormulaError(f"In {factor.expression.name!r}, levels must be distinct labels.")
        return levels
    _refuse_numbers_as_text(factor, shape)
    if shape.declared is not None:
        return [level for level in shape.declared if level in shape.levels]
    levels = sorted(shape.levels, key=_sort_key)
    # A level is named 2 or 2.0 by the dtype of the whole column, not of the chunk it came from.
    inputs = [types.get(name, _NUMERIC) for name in factor.expression.columns]
    if all(type(level) in (int, float) for level in levels):
        if all(kind.whole for kind in inputs) and all(float(v).is_integer() for v in levels):
            return [int(level) for level in levels]
        if factor.expression.is_column and inputs[0].kind == NUMBERS:
            return [float(level) for level in levels]
    return levels


def _sort_key(level: Any) -> tuple[str, Any]:
    return ("" if isinstance(level, Real) else type(level).__name__, level)
