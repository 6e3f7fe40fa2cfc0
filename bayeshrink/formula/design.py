"""A fitted formula as plain data, and the one routine that turns a chunk into numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Indices, Mask
from ..core.block import Block
from ..data.columns import as_labels, as_numbers, is_missing
from ..data.frames import Chunk
from ..data.kinds import ColumnType
from ..data.levels import Unseen, level_codes, positions_of
from ..errors import DataError
from .expression import Expression
from .pieces import TermInfo, fill


@dataclass
class Factor:
    expression: Expression
    levels: list[Any] | None = None  # None for a numeric factor.
    width: int = 1
    pooled: bool = False  # An unseen level gets a negative code of its own.

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return positions_of(self.levels or [])

    @cached_property
    def _index(self) -> pd.Index:
        """To look up many numeric levels without making an object of each."""
        return pd.Index(self.levels)

    def encode(self, chunk: Chunk) -> Any:
        """The level codes, or the numbers with one row for each of the factor's columns."""
        if not chunk.size:
            shape = (self.width, 0) if self.width > 1 else 0
            return np.empty(shape, float if self.levels is None else np.intp)
        name, value = self.expression.name, self.expression.evaluate(chunk)
        if self.levels is None:
            numbers = as_numbers(name, value)
            if numbers.size != self.width * chunk.size:
                raise DataError(
                    f"The term {name!r} has {numbers.size // chunk.size} column(s), but had "
                    f"{self.width} in the fit."
                )
            if not self.expression.is_simple:
                self._refuse_gaps(is_missing(numbers))
            return numbers.T
        if self.expression.is_column and isinstance(value, np.ndarray):
            kind = chunk.types.get(self.expression.columns[0])
            value = kind.as_held(name, value) if kind and kind.single else value
        if self.pooled and isinstance(value, np.ndarray) and value.dtype == self._index.dtype:
            if (codes := self._index.get_indexer(value)).min() >= 0:
                return codes
        codes = level_codes(name, as_labels(value), self._positions, self.pooled)
        self._refuse_gaps(codes == -1)
        return codes

    def _refuse_gaps(self, rows: Mask) -> None:
        """Unless the term is arithmetic, the row may lie outside its bins, or its table."""
        if rows.any():
            error = not_finite(self.expression.name, np.nan)
            hint = 'For new rows outside its bins or levels, see unseen="nan".'
            raise error if self.expression.is_simple else Unseen(f"{error} {hint}", rows)


@dataclass
class Design:
    names: list[str]
    factors: list[Factor]
    terms: list[TermInfo]
    response: Factor
    offsets: list[Factor] = field(default_factory=list)
    types: dict[str, ColumnType] = field(default_factory=dict)
    formula: str | None = None  # None for a model given as arrays.
    positional: bool = False  # The arrays had no column names.
    ones_first: bool = False  # Their first column held only ones.
    richer: Any = None  # Pooled terms, curves and the variance formula, if there are any.

    @property
    def has_intercept(self) -> bool:
        return bool(self.terms) and not self.terms[0].factors

    @property
    def labelled_width(self) -> int:
        """Labelled blocks end in a constant column, unless they begin with one."""
        return len(self.names) + 1 + (not (self.has_intercept or self.ones_first))

    @property
    def chunk_size(self) -> int:
        return min(max(2**20 // self.labelled_width, 512), 16384)

    def expressions(self, labelled: bool) -> list[Expression]:
        factors = [*self.factors, *self.offsets, *([self.response] if labelled else [])]
        return [factor.expression for factor in factors]

    def columns(self, labelled: bool) -> list[str]:
        return self._columns[labelled]

    @cached_property
    def _columns(self) -> list[list[str]]:
        return [used_columns(self.expressions(labelled)) for labelled in (False, True)]

    def require_whole(self, labelled: bool = False) -> None:
        """To be called before the design is applied to data in partitions."""
        if self.formula is not None:
            require_unordered(self.expressions(labelled))

    def encode(
        self, chunk: Chunk, labelled: bool, missing: str = "drop", unseen: str = "raise"
    ) -> Block:
        """Labelled rows need a response and a positive weight; others need neither.

        Under unseen="nan", rows with an unknown level or outside a basis are left out.
        """
        try:
            return self._encode(chunk, labelled, missing)
        except Unseen as error:
            if unseen == "raise" or error.rows is None:
                raise
            rest = np.flatnonzero(~error.rows)
        block = self.encode(chunk[rest], labelled, missing, unseen)
        return replace(block, where=rest[block.where])

    def _encode(self, chunk: Chunk, labelled: bool, missing: str) -> Block:
        size, p = chunk.size, len(self.names)
        chunk = chunk.conformed(self.types)
        rows, incomplete = usable_rows(chunk, self.expressions(labelled), labelled, missing)
        chunk = chunk if rows is None else chunk[rows]
        try:
            values = [factor.encode(chunk) for factor in self.factors]
            offsets = [_finite(factor, factor.encode(chunk)) for factor in self.offsets]
            y = _finite(self.response, self.response.encode(chunk)) if labelled else 0.0
        except Unseen as error:
            if rows is not None and error.rows is not None:
                error.rows = np.isin(np.arange(size), rows[error.rows])
            raise

        out = np.empty((self.labelled_width if labelled else p, chunk.size))
        with np.errstate(all="ignore"):
            for term in self.terms:
                for piece in term.pieces:
                    fill(out[piece.start : piece.stop], piece, values)
            offset = sum(offsets, 0.0)
            if labelled:
                np.subtract(y, offset, out=out[p])
                out[p + 1 :] = 1.0
        if not np.isfinite(out).all():
            bad = int(np.flatnonzero(~np.isfinite(out).all(axis=1))[0])
            name = next((term.name for term in self.terms if bad in term.columns), "offset")
            raise not_finite(name, out[bad][~np.isfinite(out[bad])][0])
        richer = {}
        if self.richer is not None:
            richer = self.richer.encode(list(map(_finite, self.factors, values)))
        where = slice(0, size) if rows is None else rows
        return Block(where, out.T, p, offset, chunk.weights, incomplete=incomplete, **richer)


def _finite(factor: Factor, values: Array) -> Array:
    if not np.isfinite(values).all():
        raise not_finite(factor.expression.name, values[~np.isfinite(values)][0])
    return values


def not_finite(term: str, value: float) -> DataError:
    return DataError(
        f"The term {term!r} is {value} in a row whose columns are not missing. "
        "Correct or remove such rows, or change the term."
    )


def require_unordered(expressions: Iterable[Expression]) -> None:
    for each in expressions:
        if each.follows_order:
            raise DataError(
                f"The term {each.name!r} follows the order of the rows, which cannot be done "
                "across partitions. Pass a frame in memory, or compute the term as a column."
            )


def used_columns(expressions: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name for each in expressions for name in each.columns))


def usable_rows(
    chunk: Chunk, expressions: list[Expression], labelled: bool, missing: str
) -> tuple[Indices | None, int]:
    """The positions of the rows to use (None for all), and how many others are incomplete."""
    dropped = np.zeros(chunk.size, bool)
    for name, gaps in all_gaps(chunk, expressions, labelled):
        if missing == "raise" and gaps.any():
            raise DataError(
                f"{name!r} has missing values, and missing='raise'. "
                "Fill them, or pass missing='drop' to leave those rows out."
            )
        dropped |= gaps
    incomplete = int(np.count_nonzero(dropped))
    if labelled and chunk.weights is not None:
        dropped |= chunk.weights == 0
    elif not incomplete:
        return None, 0
    return (np.flatnonzero(~dropped) if dropped.any() else None), incomplete


def all_gaps(
    chunk: Chunk, expressions: list[Expression], labelled: bool
) -> Iterator[tuple[str, Mask]]:
    for each in expressions:
        if each.is_column:
            yield each.columns[0], is_missing(chunk.columns[each.columns[0]])
        else:
            yield each.name, each.gaps(chunk)
    if labelled and chunk.weights is not None:
        yield "weights", np.isnan(chunk.weights)
