"""A factor's code, bound to its columns and constants, and evaluated a chunk at a time."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Indices
from ..data.columns import Column, Labels, as_numbers, as_series, is_missing, plain_column, unwrap
from ..data.frames import Chunk
from ..data.levels import Unseen
from ..errors import DataError, FormulaError, ShrinkError
from .statistics import Statistic
from .transforms import TRANSFORMS, Pending, memorised


@dataclass
class Expression:
    """Python source over c0, c1, ... (the columns) and v0, v1, ... (the values).

    It holds no reference to the caller's namespace, so it pickles, and a variable of the
    caller's can never stand in for a column.
    """

    name: str
    source: str
    columns: list[str]
    gaps_allowed: list[str] = field(default_factory=list)  # Columns whose gaps it fills itself.
    values: list[Any] = field(default_factory=list)  # Constants and functions.
    spellings: list[str] = field(default_factory=list)  # How the formula wrote each value.
    row_wise: bool = True  # Known from the syntax alone.
    memory: list[Any] = field(default_factory=list)  # What its transforms have learned.
    witness: tuple[list[Column], Column] | None = None  # A training row's inputs, and its value.

    def __getstate__(self) -> dict[str, Any]:
        """Plain pickle only names a function, which a lambda or another process cannot follow."""
        if not any(callable(value) and not isinstance(value, np.ufunc) for value in self.values):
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

    def evaluate(self, chunk: Chunk) -> Column:
        """A plain column, or a matrix of numbers, with one row for each row of the chunk."""
        if self.is_column:
            return chunk.columns[self.columns[0]]
        inputs = [chunk.columns[name] for name in self.columns]
        try:
            value = self._run(inputs)
        except (Pending, MemoryError):
            raise
        except Exception as error:
            reason = str(error).rstrip(".") or type(error).__name__
            message = f"Cannot compute the term {self.name!r}: {reason}."
            if isinstance(error, Unseen):
                raise Unseen(message, error.rows) from None
            raise DataError(message) from error
        if self.witness and not self._gives(*self.witness):
            raise FormulaError(
                f"The term {self.name!r} no longer gives what it gave in the fit: a variable that "
                "its function reads has changed. Refit, with that variable as an argument."
            )
        if not (self.row_wise or chunk.size == 1 or self._repeats_on_parts(inputs, value)):
            raise FormulaError(
                f"The term {self.name!r} is not row-wise: its value in one row depends on the "
                "other rows, so it would change on new data. Use center(), standardize() or a "
                "constant, or compute it as a column before the fit."
            )
        return value

    def keep_witness(self, row: Chunk) -> None:
        """Remember one row, by which to notice if a caller's function later changes."""
        self.witness = [row.columns[name] for name in self.columns], self.evaluate(row)

    def _run(self, inputs: list[Column]) -> Column:
        remembered = iter(self.memory)

        def learn(summarise: Callable[[], Statistic]) -> Any:
            for statistic in remembered:
                return statistic
            raise Pending(summarise())

        scope: dict[str, Any] = {"learn": learn, "memorised": memorised, **OPERATIONS}
        scope.update((f"v{i}", value) for i, value in enumerate(self.values))
        for i, column in enumerate(inputs):
            plain = self.row_wise and isinstance(column, np.ndarray)  # Needs no Series methods.
            scope[f"c{i}"] = column.astype(float, copy=False) if plain else as_series(column)
        with np.errstate(all="ignore"):  # A NaN or infinity is reported later, with its term.
            return _plain_value(self.name, eval(_compiled(self.source), scope), len(inputs[0]))

    def _repeats_on_parts(self, inputs: list[Column], whole: Column) -> bool:
        """Whether parts of the chunk, evaluated alone, give the values that the whole gave."""
        parts = _parts(inputs, whole)
        return all(self._gives([each[rows] for each in inputs], whole[rows]) for rows in parts)

    def _gives(self, inputs: list[Column], expected: Column) -> bool:
        try:
            value = self._run(inputs)
        except Exception:
            return False
        return _agree(value, expected)


def _number(operand: Any) -> Any:
    """Arithmetic is in float64: booleans add up, and integers cannot overflow."""
    if isinstance(operand, int) or getattr(getattr(operand, "dtype", None), "kind", "O") in "biu":
        return operand * 1.0 if isinstance(operand, int) else operand.astype(float)
    return operand


def _defined(operand: Any) -> Any:
    """A comparison would turn a NaN into False, and so hide it."""
    if np.any(pd.isna(operand)):
        raise ValueError("a side of its comparison is NaN in some rows")
    return operand


OPERATIONS: dict[str, Any] = {"number": _number, "defined": _defined, **TRANSFORMS}

_compiled: Callable[[str], CodeType] = lru_cache(4096)(
    partial(compile, filename="<formula>", mode="eval")
)


def _plain_value(name: str, value: Any, rows: int) -> Column:
    if isinstance(value, pd.Series | pd.DataFrame) and len(value) == rows:
        value = value.reindex(pd.RangeIndex(rows))  # A function may have sorted its rows.
    if isinstance(value, pd.Series | pd.Index):
        value = unwrap(value)
    elif not isinstance(value, pd.api.extensions.ExtensionArray):
        value = np.asarray(value)
    if value.ndim not in (1, 2) or len(value) != rows or not value.size:
        raise ShrinkError(f"it must be row-wise, but has shape {value.shape} for {rows:,} rows")
    if value.size == rows:
        return plain_column(name, value.ravel() if value.ndim == 2 else value)
    return value.astype(float, casting="unsafe" if value.dtype == object else "same_kind")


def _parts(inputs: list[Column], whole: Column) -> Iterator[Indices]:
    """Two interleaved halves, one reversed, and then the end and extreme rows one at a time."""
    rows = np.arange(len(whole))
    yield rows[::2][::-1]
    yield rows[1::2]
    singles = {0, len(rows) - 1}
    for column in (*inputs[:3], whole):
        keys = column.codes if isinstance(column, Labels) else as_numbers("", column)
        keys = keys.reshape(len(rows), -1)[:, 0]
        singles.update((int(keys.argmin()), int(keys.argmax())))
    yield from (rows[i : i + 1] for i in singles)


def _agree(a: Column, b: Column) -> bool:
    if is_missing(a).all() or is_missing(b).all():
        return bool(is_missing(a).all() and is_missing(b).all())
    if isinstance(a, Labels) and isinstance(b, Labels):
        return bool(np.all(a.spread(a.values, None, object) == b.spread(b.values, None, object)))
    if isinstance(a, Labels) or isinstance(b, Labels):
        return False
    a, b = as_numbers("", a), as_numbers("", b)
    slack = 1e-13 * np.abs(np.where(np.isfinite(b), b, 0)).max()
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-10, atol=slack, equal_nan=True)
