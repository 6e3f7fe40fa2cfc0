"""Pooled terms, curves and the variance's columns: plain data that turn factors into a Block's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array, Indices
from ..core.block import CurveInput, Grouping
from ..core.structure import CurveTerm, PooledTerm
from ..errors import DataError
from .pieces import Piece, fill


@dataclass
class Group:
    """What the effects of a pooled term differ by: one factor, or the combinations of several.

    Attributes:
        factors: Their positions in the design.
        columns: The data's columns that they are computed from.
        cells: For several factors, the combinations that occur: their codes, factors by levels.
    """

    factors: list[int]
    columns: list[str]
    cells: Indices | None = None

    def encode(self, values: list[Any]) -> Indices:
        if self.cells is None:
            return values[self.factors[0]]
        keys = cell_keys([values[i] for i in self.factors])
        codes = self._known.get_indexer(keys)
        return np.where(codes < 0, keys, codes)

    @cached_property
    def _known(self) -> pd.Index:
        return pd.Index(cell_keys(self.cells))


def cell_keys(codes: Any) -> Indices:
    """A negative hash of each combination of codes, which is also its code if it is unseen."""
    keys = np.zeros(len(codes[0]), np.uint64)
    for each in codes:
        keys = pd.util.hash_array(keys + each.astype(np.uint64))
    return ~(keys >> np.uint64(1)).astype(np.intp)


class CurveFactors(NamedTuple):
    """Positions among the design's factors."""

    inputs: list[int]
    by: int | None


@dataclass
class Richer:
    """The first three attributes are a Structure's, and the rest say how to compute their values.

    Attributes:
        groups: By the name in a pooled term's `group`.
        effect_pieces: For each pooled term, the columns of its z.
        curve_factors: One for each curve.
    """

    pooled: list[PooledTerm] = field(default_factory=list)
    curves: list[CurveTerm] = field(default_factory=list)
    variance: list[str] = field(default_factory=list)
    groups: dict[str, Group] = field(default_factory=dict)
    effect_pieces: list[list[Piece]] = field(default_factory=list)
    curve_factors: list[CurveFactors] = field(default_factory=list)
    variance_pieces: list[Piece] = field(default_factory=list)

    def encode(self, values: list[Any]) -> dict[str, Any]:
        """The keywords of a Block, from the design's encoded factors."""
        rows = values[0].shape[-1]
        codes = {name: group.encode(values) for name, group in self.groups.items()}
        pooled = [
            Grouping(codes[term.group], _columns(term.name, pieces, values, rows))
            for term, pieces in zip(self.pooled, self.effect_pieces, strict=True)
        ]
        curves = [
            CurveInput(np.array([values[i] for i in inputs]).T, None if by is None else values[by])
            for inputs, by in self.curve_factors
        ]
        variance = (
            _columns("the variance", self.variance_pieces, values, rows) if self.variance else None
        )
        return {"pooled": tuple(pooled), "curves": tuple(curves), "variance": variance}

    def labels(self, group: str, factors: Sequence[Any]) -> pd.Index:
        """A group's levels, in the order of their codes. `factors` are the design's."""
        cells, members = self.groups[group].cells, [factors[i] for i in self.groups[group].factors]
        levels = [pd.Index(each.levels, name=each.expression.name) for each in members]
        if cells is None:
            return levels[0]
        return pd.MultiIndex(levels, cells, names=[level.name for level in levels])

    def record(self) -> dict[str, Any]:
        """As lists, dicts and arrays, for a file."""
        return {
            "pooled": list(map(list, self.pooled)),
            "curves": list(map(list, self.curves)),
            "variance": self.variance,
            "groups": {name: [g.factors, g.columns, g.cells] for name, g in self.groups.items()},
            "effect_pieces": [list(map(list, pieces)) for pieces in self.effect_pieces],
            "curve_factors": list(map(list, self.curve_factors)),
            "variance_pieces": list(map(list, self.variance_pieces)),
        }

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Richer":
        return Richer(
            [PooledTerm(*term) for term in record["pooled"]],
            [CurveTerm(*term) for term in record["curves"]],
            record["variance"],
            {name: Group(*group) for name, group in record["groups"].items()},
            [[Piece(*piece) for piece in pieces] for pieces in record["effect_pieces"]],
            [CurveFactors(*curve) for curve in record["curve_factors"]],
            [Piece(*piece) for piece in record["variance_pieces"]],
        )


def _columns(name: str, pieces: list[Piece], values: list[Any], rows: int) -> Array:
    out = np.empty((pieces[-1].stop if pieces else 0, rows))
    with np.errstate(all="ignore"):
        for piece in pieces:
            fill(out[piece.start : piece.stop], piece, values)
    if not np.isfinite(out).all():
        raise DataError(f"A product in {name} overflows. Rescale its columns.")
    return out.T
