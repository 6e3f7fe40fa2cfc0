"""A fitted formula as plain data, and the one routine that turns a chunk into numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Indices
from ..core.block import Block
from ..data.columns import as_labels, as_numbers, is_missing, level_codes
from ..data.frames import Chunk
from ..data.kinds import ColumnType
from ..errors import DataError
from .expression import Expression


@dataclass
class Factor:
    expression: Expression
    levels: list[Any] | None = None  # None for a numeric factor.
    width: int = 1

    def encode(self, chunk: Chunk) -> Any:
        """The level codes, or the numbers with one row for each of the factor's columns."""
        name, value = self.expression.name, self.expression.evaluate(chunk)
        if self.levels is None:
            numbers = as_numbers(name, value)
            if numbers.size != self.width * chunk.size:
                raise DataError(f"The term {name!r} no longer has {self.width} columns.")
            return numbers.T
        codes = level_codes(name, as_labels(value), self.levels)
        if codes.min() < 0:
            raise not_finite(name, np.nan)
        return codes


class Piece(NamedTuple):
    """Design columns start:stop, the products of some factors' columns, the first varying fastest.

    A categorical factor comes with its coding: one row a column, one column a level.
    """

    start: int
    stop: int
    factors: list[int]
    codings: list[Array | None]


class TermInfo(NamedTuple):
    name: str
    factors: list[int]
    pieces: list[Piece]

    @property
    def columns(self) -> list[int]:
        return [i for piece in self.pieces for i in range(piece.start, piece.stop)]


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

    @property
    def has_intercept(self) -> bool:
        return bool(self.terms) and not self.terms[0].factors

    @property
    def labelled_width(self) -> int:
        """Labelled blocks end in a constant column, unless they begin with one."""
        return len(self.names) + 1 + (not (self.has_intercept or self.ones_first))

    @property
    def chunk_size(self) -> int:
        return int(np.clip(2**20 // self.labelled_width, 512, 16384))

    def expressions(self, labelled: bool) -> list[Expression]:
        factors = [*self.factors, *self.offsets, *([self.response] if labelled else [])]
        return [factor.expression for factor in factors]

    def columns(self, labelled: bool) -> list[str]:
        return self._columns[labelled][0]

    @cached_property
    def _columns(self) -> list[tuple[list[str], list[str]]]:
        both = (self.expressions(False), self.expressions(True))
        return [(used_columns(each), required_columns(each)) for each in both]

    def encode(self, chunk: Chunk, labelled: bool, missing: str = "drop") -> Block:
        """Labelled rows need a response and a positive weight; others need neither."""
        size, p = chunk.size, len(self.names)
        chunk = conformed(chunk, self.types)
        rows, incomplete = usable_rows(chunk, self._columns[labelled][1], labelled, missing)
        chunk = chunk if rows is None else chunk[rows]
        where = slice(0, size) if rows is None else rows
        out = np.empty((self.labelled_width if labelled else p, chunk.size))
        if not chunk.size:
            return Block(where, out.T, p, 0.0, chunk.weights, incomplete=incomplete)

        values = [factor.encode(chunk) for factor in self.factors]
        with np.errstate(all="ignore"):
            for term in self.terms:
                for piece in term.pieces:
                    _fill(out[piece.start : piece.stop], piece, values)
            offset = sum((_finite(factor, chunk) for factor in self.offsets), 0.0)
            if labelled:
                np.subtract(_finite(self.response, chunk), offset, out=out[p])
                out[p + 1 :] = 1.0
        if not np.isfinite(out).all():
            bad = int(np.flatnonzero(~np.isfinite(out).all(axis=1))[0])
            name = next((term.name for term in self.terms if bad in term.columns), "offset")
            raise not_finite(name, out[bad][~np.isfinite(out[bad])][0])
        return Block(where, out.T, p, offset, chunk.weights, incomplete=incomplete)


def _fill(out: Array, piece: Piece, values: list[Any]) -> None:
    if len(piece.factors) == 1:
        value, coding = values[piece.factors[0]], piece.codings[0]
        if coding is None:
            out[:] = value
        else:
            coding.take(value, axis=1, out=out, mode="clip")  # "clip" spares a buffer.
        return
    product = np.ones((1, out.shape[1]))
    for factor, coding in zip(piece.factors, piece.codings, strict=True):
        part = np.atleast_2d(values[factor]) if coding is None else coding[:, values[factor]]
        product = (part[:, None, :] * product).reshape(-1, out.shape[1])
    out[:] = product


def _finite(factor: Factor, chunk: Chunk) -> Array:
    values = factor.encode(chunk)
    if not np.isfinite(values).all():
        raise not_finite(factor.expression.name, values[~np.isfinite(values)][0])
    return values


def not_finite(term: str, value: float) -> DataError:
    return DataError(
        f"The term {term!r} is {value} in a row whose columns are not missing. "
        "Correct or remove such rows, or change the term."
    )


def used_columns(expressions: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name for each in expressions for name in each.columns))


def required_columns(expressions: Iterable[Expression]) -> list[str]:
    names = (n for each in expressions for n in each.columns if n not in each.gaps_allowed)
    return list(dict.fromkeys(names))


def conformed(chunk: Chunk, types: dict[str, ColumnType]) -> Chunk:
    columns = {
        name: types[name].conform(name, column) if name in types else column
        for name, column in chunk.columns.items()
    }
    return Chunk(chunk.size, columns, chunk.weights)


def usable_rows(
    chunk: Chunk, required: list[str], labelled: bool, missing: str
) -> tuple[Indices | None, int]:
    """The positions of the rows to use (None for all), and how many others are incomplete."""
    needed = [(name, chunk.columns[name]) for name in required]
    if labelled and chunk.weights is not None:
        needed.append(("weights", chunk.weights))
    dropped = np.zeros(chunk.size, bool)
    for name, column in needed:
        gaps = is_missing(column)
        if missing == "raise" and gaps.any():
            raise DataError(
                f"{name!r} has missing values, and missing='raise'. "
                "Fill them, or pass missing='drop' to leave those rows out."
            )
        dropped |= gaps
    incomplete = int(np.count_nonzero(dropped))
    if labelled and chunk.weights is not None:
        dropped |= chunk.weights == 0
    return (np.flatnonzero(~dropped) if dropped.any() else None), incomplete
