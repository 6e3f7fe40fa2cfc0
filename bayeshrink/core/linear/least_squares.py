"""Ordinary least squares from the triangular factor."""

from functools import cached_property

import numpy as np

from ...arrays import Array
from ...errors import DataError
from .aliasing import TOLERANCE, Aliasing, echelon, lengths, rounding_scale, solve_upper
from .triangle import Triangle


class LeastSquares:
    """The triangle is that of [X y 1], or of [X y] where X begins with the constant.

    Attributes:
        exact: RSS is zero to rounding.
        featureless: The response is constant, or zero.
        saturated: There is a column for each distinct row, so that any response would be fitted
            exactly. Any degrees of freedom are then repeats, which say nothing of the noise.
    """

    def __init__(self, triangle: Triangle, p: int) -> None:
        self.triangle, self.p, self.n = triangle, p, triangle.rows
        size = lengths(triangle.r)
        if not np.isfinite(size).all():
            raise DataError("Some values are too large to square (past 1e150). Rescale them.")
        kept, r = echelon(triangle.r, p)
        self.aliasing = Aliasing.of(r, kept, np.arange(p))
        self.rank = rank = len(kept)
        self.df = self.n - rank
        self._r = r[:rank, kept]

        self.params = np.zeros(p)
        self.params[kept] = solve_upper(self._r, r[:rank, p])
        self.rss = float(r[rank:, p] @ r[rank:, p])

        self.ones = triangle.r[:, 0 if r.shape[1] == p + 1 else p + 1]  # The rotated constant.
        self.constant = self._constant(r, size)
        y = triangle.r[:, p]
        if self.constant is not None:
            y = y - self.ones * (self.ones @ y / (self.ones @ self.ones))
        self.tss = float(y @ y)

        # Huge coefficients on nearly dependent columns excuse only so much of a residual.
        rounding = TOLERANCE / 10 * rounding_scale(size[p], self.params, size[:p])
        excusable = max(TOLERANCE * size[p], 1e-6 * np.sqrt(self.tss))
        self.exact = np.sqrt(self.rss) <= min(rounding, excusable)
        self.featureless = np.sqrt(self.tss) <= TOLERANCE / 10 * size[p]
        distinct = self.n if triangle.distinct is None else len(triangle.distinct)
        wide = distinct <= rank or self.n <= p
        self.saturated = self.df == 0 or (wide and self.exact and not self.featureless)

    def _constant(self, r: Array, size: Array) -> Array | None:
        """Coefficients b with Xb = 1, if the model spans the constant."""
        coefficients, p = np.zeros(self.p), self.p
        if r.shape[1] == p + 1:
            coefficients[0] = 1.0
            return coefficients
        k = min(self.rank, max(1, self.n - 1))  # Any n columns span it by accident.
        kept = self.aliasing.kept[:k]
        found = solve_upper(self._r[:k, :k], r[:k, p + 1])
        share = np.abs(found) * size[kept] / size[p + 1]
        if np.linalg.norm(r[k:, p + 1]) > 100 * TOLERANCE * size[p + 1] or share.sum() > 1e6:
            return None
        coefficients[kept] = np.where(share > 100 * TOLERANCE, found, 0.0)
        return coefficients

    @cached_property
    def basis(self) -> Array:
        """R^-1, with zero rows for aliased columns: Cov(params) = s^2 basis basis'."""
        basis = np.zeros((self.p, self.rank))
        basis[self.aliasing.kept] = solve_upper(self._r, np.eye(self.rank))
        return basis

    def spreads(self) -> Array:
        """The columns' weighted standard deviations."""
        x, total = self.triangle.r[:, : self.p], self.ones @ self.ones
        return lengths(x - np.outer(self.ones, self.ones @ x / total)) / np.sqrt(total)

    def ssr(self, params: Array) -> float:
        """The weighted sum of squared residuals of any coefficients."""
        shift = self.triangle.r[:, : self.p] @ (params - self.params)
        return self.rss + float(shift @ shift)
