"""Runs of design columns, as products of encoded factors."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array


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


def fill(out: Array, piece: Piece, values: list[Any]) -> None:
    """Write the piece into `out`, which is its columns by the rows."""
    if not out.size:
        return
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
