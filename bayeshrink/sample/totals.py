"""All that a fit takes from its rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Array
from ..core.linear.least_squares import LeastSquares
from ..core.linear.triangle import Triangle
from ..data.frames import Chunk
from ..formula.design import Design

_REPEATS = 20  # With more rows a column than this, nobody would call a design wide.


@dataclass(frozen=True)
class Totals:
    triangle: Triangle
    incomplete: int
    distinct: frozenset[int] | None  # A hash of each distinct row of X, while they are few.

    @staticmethod
    def of(design: Design, missing: str, chunks: Iterable[Chunk]) -> "Totals":
        total = Totals(Triangle.empty(design.labelled_width), 0, frozenset())
        for chunk in chunks:
            block = design.encode(chunk, labelled=True, missing=missing)
            few = total.distinct is not None and len(block) <= _REPEATS * design.labelled_width
            distinct = total._with(_hashes(block.x) if few else None, len(block))
            triangle = total.triangle.add(block.matrix, block.weights)
            total = Totals(triangle, total.incomplete + block.incomplete, distinct)
        return total

    def merge(self, other: "Totals") -> "Totals":
        distinct = self._with(other.distinct, other.triangle.rows)
        triangle = self.triangle.merge(other.triangle)
        return Totals(triangle, self.incomplete + other.incomplete, distinct)

    def _with(self, hashes: Iterable[int] | None, rows: int) -> frozenset[int] | None:
        width = self.triangle.r.shape[1]
        if self.distinct is None or hashes is None or self.triangle.rows + rows > _REPEATS * width:
            return None
        distinct = self.distinct.union(hashes)
        return distinct if len(distinct) <= width else None

    def least_squares(self, p: int) -> LeastSquares:
        return LeastSquares(self.triangle, p, None if self.distinct is None else len(self.distinct))


def _hashes(x: Array) -> list[int]:
    """Integer arithmetic gives equal rows equal sums, which BLAS does not promise."""
    bits = (x + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    bits ^= bits >> np.uint64(32)  # Round numbers differ only in their high bits.
    return (bits @ _multipliers(x.shape[1])).tolist()


@lru_cache(8)  # Seeding a generator would be a twentieth of a small fit.
def _multipliers(count: int) -> np.ndarray:
    return np.random.PCG64(0).random_raw(count) | np.uint64(1)
