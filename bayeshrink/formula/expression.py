"""A factor's code, bound to its columns and constants, and evaluated a chunk at a time."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_scalar

from ..arrays import Indices, Mask
from ..data.columns import Column, Labels, as_series, is_missing, is_numbers
from ..data.frames import Chunk
from ..data.levels import Unseen
from ..errors import DataError, FormulaError
from . import operations
from .outcomes import agree, as_column, ends, index_like, spread
from .program import compiled, subject_of
from .transforms import Pending, run_transform
from .vocabulary import is_elementwise

_LONG = 4096  # Rows, past which their number counts for more than pandas' cost for each call.
_OPERATIONS = {
    name: getattr(operations, name)
    for name in ("arithmetic", "compare", "call", "method", "accessed")
}


@dataclass
class Expression:
    """Python source over c0, c1, ... (the columns) and v0, v1, ... (the values).

    A transform takes m0, m1, ... first: its place in `memory`. A part inside ordered() is computed
    over all the rows of the table. No reference to the caller's namespace is held, so it pickles,
    and a variable of the caller's can never stand in for a column.
    """

    name: str
    source: str
    columns: list[str]
    values: list[Any] = field(default_factory=list)  # Constants, statistics and functions.
    spellings: list[str] = field(default_factory=list)  # Of each value; empty for a statistic.
    memory: list[list[Any]] = field(default_factory=list)  # What each transform has learned.
    required: list[str] = field(default_factory=list)  # A gap in these is one in the term.
    witness: tuple[Chunk, Column] | None = None  # Made-up rows, and what they gave in the fit.
    index: list[list[Any]] | None = None  # The name and zone of each level of the fit's index.

    def __getstate__(self) -> dict[str, Any]:
        """Plain pickle only names a function, which a lambda or another process cannot follow."""
        if self.is_simple:
            return vars(self)
        import cloudpickle

        rest = {**vars(self), "values": None, "memory": None}
        return {**rest, "packed": cloudpickle.dumps((self.values, self.memory))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if packed := vars(self).pop("packed", None):
            self.values, self.memory = pickle.loads(packed)

    @property
    def is_column(self) -> bool:
        return self.source == "c0"

    @property
    def follows_order(self) -> bool:
        """Whether its value in a row comes from the rows beside it, as a lag's does."""
        return compiled(self.source).follows_order

    @property
    def is_simple(self) -> bool:
        """Whether it is row-wise by its form: operators, transforms and elementwise functions."""
        return self.is_column or (self._is_plain and not self.follows_order)

    @property
    def _is_plain(self) -> bool:
        program, values = compiled(self.source), self.values
        return (
            program.simple
            and all(is_elementwise(values[i]) for i in program.functions)
            and all(is_scalar(values[i]) for i in program.operands)
        )

    def evaluate(self, chunk: Chunk) -> Column:
        """A plain column, with one entry for each row of the chunk."""
        if self.is_column:
            return chunk.columns[self.columns[0]]
        if self._is_plain and not self.witness:
            return self.compute(chunk)
        chunk = chunk if chunk.place else chunk.alone()
        value = self.compute(chunk)
        if not self.is_unchanged():
            raise FormulaError(
                f"The term {self.name!r} no longer gives what it gave in the fit: something that "
                "its function reads has changed. Refit, with that as an argument."
            )
        if chunk.size > 1:
            self.require_row_wise(chunk, value, self._parts(chunk))
        return value

    def _parts(self, chunk: Chunk) -> list[Indices]:
        """Two halves, one reversed. Of many rows, a few, with the extreme ones and some gaps."""
        if chunk.size <= _LONG:
            return [np.arange(0, chunk.size, 2)[::-1], np.arange(1, chunk.size, 2)]
        rows = [spread(chunk.size, 256)]
        for column in (chunk.columns[name] for name in self.columns):
            rows += [np.array(ends(column)), np.flatnonzero(is_missing(column))[:8]]
        return [np.unique(np.concatenate(rows))[::-1]]

    def compute(self, chunk: Chunk) -> Column:
        """As `evaluate`, but with no check that it is row-wise."""
        return _Run(self, chunk).column()

    def outcome(self, chunk: Chunk) -> Any:
        """Whatever the code gives, which need not be a column."""
        return _Run(self, chunk).outcome()

    def gaps(self, chunk: Chunk) -> Mask:
        """The rows in which it is missing because an input is, or because a lag runs out."""
        inputs = np.array([is_missing(chunk.columns[name]) for name in self.columns])
        lacking: Any = inputs.any(axis=0)
        if self.is_column or not (lacking.any() or self.follows_order):
            return lacking
        gaps: Any = inputs[[name in self.required for name in self.columns]].any(axis=0)
        try:
            return gaps | self._missing(chunk, lacking)
        except DataError:
            if self.follows_order:
                raise
        # Perhaps it cannot take a gap in some column. Try the rows with each pattern of gaps.
        (suspects,) = lacking.nonzero()
        _, patterns = np.unique(inputs[:, suspects], axis=1, return_inverse=True)
        for pattern in range(patterns.max() + 1):
            rows = suspects[patterns.ravel() == pattern]
            try:
                gaps[rows] |= self._missing(chunk[rows], lacking[rows])
            except DataError:
                gaps[rows] = True
        return gaps

    def _missing(self, chunk: Chunk, lacking: Mask) -> Mask:
        run = _Run(self, chunk, trial=True)
        return is_missing(run.column()) & (lacking | run.run_out)

    def is_unchanged(self) -> bool:
        return self.witness is None or self._gives(*self.witness)

    def require_row_wise(self, chunk: Chunk, whole: Column, parts: Iterable[Indices]) -> None:
        """Parts of the chunk, evaluated alone, must give the values that the whole gave."""
        if not all(self._gives(chunk[rows], whole[rows]) for rows in parts):
            raise not_row_wise(self.name)

    def _gives(self, chunk: Chunk, expected: Column) -> bool:
        try:
            return agree(self.compute(chunk), expected)
        except DataError:
            return False


def not_row_wise(name: str) -> FormulaError:
    return FormulaError(
        f"The term {name!r} is not row-wise: its value in one row depends on which other rows "
        "come with it, so it would change on new data. Write any statistic or lag in the formula "
        "itself, as in I(x - x.mean()), g.map(x.groupby(g).mean()) or x.shift(1), or compute the "
        "term as a column before the fit."
    )


class _Run:
    """One evaluation. In a trial, a transform that has yet to learn shows only its gaps."""

    def __init__(self, expression: Expression, chunk: Chunk, trial: bool = False) -> None:
        self.expression, self.chunk, self.trial = expression, chunk, trial
        self.index = None if expression.is_simple else index_like(expression.index, chunk.index)
        self.run_out: Any = False  # The rows in which a part that follows the order is missing.

    def column(self) -> Column:
        name, size = self.expression.name, self.chunk.size
        return self._guarded(lambda: as_column(name, self._evaluate(), size, self.index))

    def outcome(self) -> Any:
        return self._guarded(self._evaluate)

    def _guarded(self, compute: Callable[[], Any]) -> Any:
        try:
            with np.errstate(all="ignore"):  # A NaN or infinity is reported later, with its term.
                return compute()
        except (Pending, MemoryError, FormulaError):
            raise
        except Exception as error:
            prefix = f"Cannot compute the term {self.expression.name!r}: "
            reason = str(error).rstrip(".").removeprefix(prefix) or type(error).__name__
            if isinstance(error, Unseen):
                raise Unseen(f"{prefix}{reason}.", error.rows) from None
            raise DataError(f"{prefix}{reason}.") from error

    def _evaluate(self) -> Any:
        expression, code = self.expression, compiled(self.expression.source).code
        scope = {**_OPERATIONS, "transform": self._transform, "ordered": self._ordered}
        for word in code.co_names:
            if word[1:].isdigit() and word[0] in "cvm":
                i = int(word[1:])
                if word[0] == "c":
                    scope[word] = self._input(expression.columns[i])
                else:
                    scope[word] = expression.values[i] if word[0] == "v" else i
        return eval(code, scope)

    def _input(self, name: str) -> Any:
        column = self.chunk.columns[name]
        if name in self.chunk.types:
            column = self.chunk.types[name].as_held(name, column)
        if self.index is None:  # A simple term needs no Series, and compares text by its codes.
            if is_numbers(column):
                return column
            if len(column) > _LONG and isinstance(column, Labels) and column.declared is None:
                if infer_dtype(column.values) == "string":
                    column = replace(column, declared=pd.CategoricalDtype(column.values))
        return as_series(column, self.index)

    def _transform(self, word: str, slot: int, /, *args: Any, **options: Any) -> Any:
        return run_transform(word, slot, self.expression.memory[slot], self.trial, args, options)

    def _ordered(self, source: str) -> Any:
        chunk, expression = self.chunk, self.expression
        place: Any = chunk.place or chunk.alone().place
        whole, rows = place
        key = source, id(expression.values)
        column, _ = whole.derived.get(key, (None, None))
        if column is None:
            table = whole.read(expression.columns).conformed(chunk.types)
            part = replace(expression, source=source, witness=None, required=[])
            try:
                column = _over_all_rows(part, table)
                whole.derived[key] = column, expression.values  # Holding it keeps its id.
            except Pending:
                if not self.trial:
                    raise
                column = _Run(part, table, trial=True).column()
            except Unseen as error:
                raise DataError(str(error)) from None
        self.run_out = self.run_out | is_missing(column[rows])
        return as_series(column[rows], self.index)


def _over_all_rows(part: Expression, table: Chunk) -> Column:
    """A part that follows the order may do nothing else across rows, and may hide no NaN."""
    value, subject = part.compute(table), subject_of(part.source)
    if subject is not None:
        inner = replace(part, source=subject)
        if subject not in (f"c{i}" for i in range(len(part.columns))):
            if (is_missing(inner.evaluate(table)) & ~inner.gaps(table)).any():
                raise ValueError("it is NaN in a row whose columns are not missing")
    elif table.size > 2:  # Without its first or last rows, it must give the same or nothing.
        for rows in np.arange(table.size // 3, table.size), np.arange(2 * table.size // 3):
            some = part.compute(table[rows].alone())
            (known,) = (~is_missing(some)).nonzero()
            if not agree(some[known], value[rows[known]]):
                raise not_row_wise(part.name)
    return value
