"""Ordinary least squares from the triangular factor."""

from functools import cached_property

import numpy as np

from ...arrays import Array
from ...errors import DataError
from .aliasing import TOLERANCE, Aliasing, echelon, lengths, rounding_scale, solve_upper
from .triangle import Triangle


class LeastSquares:
    """From the triangle of [X y 1], or of [X y] where X begins with the constant.

    Attributes:
        x, y, ones: Those parts of the triangle. The ones are its column `ones_column`.
        distinct: How many rows differ, if that is few enough to matter; otherwise n.
        exact: RSS is zero to rounding.
        featureless: The response is constant, or zero.
    """

    def __init__(self, triangle: Triangle, p: int, distinct: int | None = None) -> None:
        self.triangle, self.p, self.n = triangle, p, triangle.rows
        self.distinct = self.n if distinct is None else distinct
        self.ones_column = 0 if triangle.r.shape[1] == p + 1 else p + 1
        self.x, self.y = triangle.r[:, :p], triangle.r[:, p]
        self.ones = triangle.r[:, self.ones_column]
        self.size = size = lengths(triangle.r)
        if not np.isfinite(size).all():
            raise DataError("Some values are too large to square (past 1e150). Rescale them.")
        kept, r = echelon(triangle.r, p)
        self.rank = rank = len(kept)
        self.df = self.n - rank
        self._kept, self._echelon, self._r = kept, r, r[:rank, kept]

        self.params = np.zeros(p)
        self.params[kept] = solve_upper(self._r, r[:rank, p])
        self.rss = float(r[rank:, p] @ r[rank:, p])

        self.constant = self._constant(r, size)
        y = self.y
        if self.constant is not None:
            y = y - self.ones * (self.ones @ y / (self.ones @ self.ones))
        self.tss = float(y @ y)

        # Huge coefficients on nearly dependent columns excuse only so much of a residual.
        rounding = TOLERANCE / 10 * rounding_scale(size[p], self.params, size[:p])
        excusable = max(TOLERANCE * size[p], 1e-6 * np.sqrt(self.tss))
        self.exact = np.sqrt(self.rss) <= min(rounding, excusable)
        self.featureless = np.sqrt(self.tss) <= TOLERANCE / 10 * size[p]

    def _constant(self, r: Array, size: Array) -> Array | None:
        """Coefficients b with Xb = 1, if the model spans the constant."""
        coefficients, ones = np.zeros(self.p), self.ones_column
        if ones == 0:
            coefficients[0] = 1.0
            return coefficients
        k = min(self.rank, max(1, self.n - 1))  # Any n columns span it by accident.
        kept = self._kept[:k]
        found = solve_upper(self._r[:k, :k], r[:k, ones])
        share = np.abs(found) * size[kept] / size[ones]
        if np.linalg.norm(r[k:, ones]) > 100 * TOLERANCE * size[ones] or share.sum() > 1e6:
            return None
        coefficients[kept] = np.where(share > 100 * TOLERANCE, found, 0.0)
        return coefficients

    @cached_property
    def aliasing(self) -> Aliasing:
        return Aliasing.of(self._echelon, self._kept, np.arange(self.p))

    @cached_property
    def basis(self) -> Array:
        """R^-1, with zero rows for aliased columns: Cov(params) = s^2 basis basis'."""
        basis = np.zeros((self.p, self.rank))
        basis[self._kept] = solve_upper(self._r, np.eye(self.rank))
        return basis

    def spreads(self) -> Array:
        """The columns' weighted standard deviations."""
        x, total = self.x, self.ones @ self.ones
        return lengths(x - np.outer(self.ones, self.ones @ x / total)) / np.sqrt(total)

    def ssr(self, params: Array) -> float:
        """The weighted sum of squared residuals of any coefficients."""
        shift = self.x @ (params - self.params)
        return self.rss + float(shift @ shift)
