"""The canonical form: theta = R b, split into free and shrunk coordinates.

Its least-squares estimate is z ~ N(theta, s^2 I), and the shrunk block may be rotated freely.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices
from ...errors import ShrinkError
from ..linear.aliasing import TOLERANCE, Aliasing, echelon, lengths, solve_upper
from ..linear.least_squares import LeastSquares
from ..linear.triangle import triangular


class Group(NamedTuple):
    """The columns of a term with a factor, whose level effects are exchangeable a priori.

    Independent effects give the coefficients the covariance root @ root.T. If the term is `pure`
    (it has no numeric factor), that makes its variance 1 when the levels are equally common.
    """

    columns: list[int]
    root: Array
    pure: bool


@dataclass(frozen=True)
class Axes:
    """Directions of the shrunk block in which a prior's coordinates are independent.

    The training rows see the first `rotation.shape[1]`. Any others lie outside their span, which
    only a proper prior allows; such a coordinate has the unit of the root that gave it.
    """

    rotation: Array  # Orthonormal columns, in canonical coordinates.
    coefficients: Array  # The shrunk columns' coefficients for one unit of each coordinate.
    variances: Array  # Of each coordinate, under the covariance that was diagonalised.

    @property
    def seen(self) -> int:
        return self.rotation.shape[1]


class Canonical:
    """What a prior may know of the training rows. All of it is free of the response.

    Attributes:
        n: The number of rows.
        df: The residual degrees of freedom of least squares.
        d: The number of shrunk columns.
        names: Their names.
        r: Their triangular factor, R11, with the free columns projected out.
        sigma_known: Whether the noise level was given.
    """

    def __init__(
        self,
        ls: LeastSquares,
        names: Sequence[str],
        groups: Callable[[], Sequence[Group]],
        free: Sequence[int],
        free_constant: bool,
        keep_all: bool,
        sigma_known: bool,
    ) -> None:
        self.ls, self.n, self.df, self.sigma_known = ls, ls.n, ls.df, sigma_known
        self.aliasing = _aliasing_among(ls, free) if keep_all else ls.aliasing
        self._groups = groups

        # Factor the columns again with the free ones first, dropping those that repeat others.
        first = _free_first(ls, free, free_constant)
        skipped = {*first, *self.aliasing.aliased.tolist()}
        self._order = np.array([*first, *(j for j in range(ls.p) if j not in skipped)], np.intp)
        work = _reordered(ls, self._order)
        kept, self._work = echelon(work, len(first) if keep_all else len(self._order))
        self.p0 = p0 = int(np.count_nonzero(kept < len(first)))
        if keep_all:
            shrunk, last_row = np.arange(len(first), len(self._order)), len(work)
        else:
            shrunk, last_row = kept[p0:], len(kept)
        self._full_rank = not keep_all or ls.rank == p0 + len(shrunk)
        self._r00, self._r01 = self._work[:p0, kept[:p0]], self._work[:p0, shrunk]
        self.r = self._work[p0:last_row, shrunk]

        self._free, self.columns = self._order[kept[:p0]], self._order[shrunk]
        self.d, self.names = len(shrunk), [names[j] for j in self.columns]
        self.size = lengths(ls.triangle.r[:, self.columns])  # With nothing projected out.
        self.free_columns = [j for j in first if j < ls.p]
        # The constant's coefficients, if it is free but no column, or if it is to be shrunk.
        self._implicit = ls.constant if len(self.free_columns) < len(first) else None
        self.constant = None if free_constant or ls.constant is None else ls.constant[self.columns]

    @property
    def groups(self) -> list[Group]:
        """The factors' groups, by position among the shrunk columns."""
        position = {j: i for i, j in enumerate(self.columns.tolist())}
        found = []
        for columns, root, pure in self._groups():
            present = [i for i, j in enumerate(columns) if j in position]
            if self._implicit is not None:
                # One level's column gave way to the constant, and so became the reference.
                share = self._implicit[columns]
                if gone := [i for i, j in enumerate(columns) if share[i] and j not in position]:
                    root = root - np.outer(share / share[gone[0]], root[gone[0]])
            if present:
                found.append(Group([position[columns[i]] for i in present], root[present], pure))
        return found

    def axes(self, root: Array | None = None) -> Axes:
        """Diagonalise the covariance `root @ root.T` of the shrunk coefficients.

        A vector stands for a diagonal root. By default the covariance is that of the
        least-squares estimates, and every variance is 1.
        """
        if root is None:
            return self.rotated(np.eye(self.d), np.ones(self.d))
        scaled = _times(root.T, self.r.T).T
        order = np.argsort(-lengths(scaled))  # Small singular values survive better this way.
        if self._full_rank:
            u, s, _ = np.linalg.svd(scaled[: self.d, order], full_matrices=False)
            return self.rotated(u, s**2)
        u, s, vt = np.linalg.svd(scaled[:, order])
        v = vt.T[np.argsort(order)]
        rounding = _times(np.abs(root).T, self.size[:, None])[:, 0] @ np.abs(v[:, : len(s)])
        seen = np.flatnonzero(s > TOLERANCE * rounding)
        u, s = u[:, seen], s[seen]
        coefficients = _times(root, np.c_[v[:, seen] / s, np.delete(v, seen, axis=1)])
        # A huge column magnifies the rounding in v, which leaks into the leading axes. Undo that.
        leading = int(np.count_nonzero(s > 1e-4 * s[:1]))
        leak = u[:, :leading].T @ self.r @ coefficients - np.eye(leading, len(v))
        coefficients -= coefficients[:, :leading] @ leak
        return Axes(u, coefficients, np.r_[s**2, np.ones(len(v) - len(s))])

    def rotated(self, rotation: Array, variances: Array) -> Axes:
        """Axes given in canonical coordinates."""
        if not self._full_rank:
            raise ShrinkError(
                "This prior is built on least squares' covariance, which collinear columns, or "
                "more columns than rows, do not have. Give canonical.axes() a root."
            )
        padded = np.vstack([rotation, np.zeros((len(self.r) - self.d, self.d))])
        return Axes(padded, solve_upper(self.r[: self.d], rotation), variances)

    def basis(self, axes: Axes) -> Array:
        """The coefficients for one unit of each free coordinate, and then of each axis."""
        p, p0 = self.ls.p, self.p0
        basis = np.zeros((p, p0 + axes.coefficients.shape[1]))
        basis[self.columns, p0:] = axes.coefficients
        free = solve_upper(self._r00, np.hstack([np.eye(p0), -self._r01 @ axes.coefficients]))
        inside = self._free < p
        basis[self._free[inside]] = free[inside]
        if self._implicit is not None:
            basis = basis + np.outer(self._implicit, free[0])
        return self.aliasing.reduce(basis) if len(self.aliasing.aliased) else basis

    def estimate(self, axes: Axes, center: Array) -> tuple[Array, float]:
        """z - R center on the free coordinates and the axes, and the sum of squares left over."""
        p0, stop = self.p0, self.p0 + len(self.r)
        y = self._work[:, -1] - self._work[:, :-1] @ np.r_[center, 0, 0][self._order]
        z = axes.rotation.T @ y[p0:stop]
        left = y[p0 + self.d :] if self._full_rank else y[p0:] - axes.rotation @ z
        unseen = np.zeros(len(axes.variances) - axes.seen)
        return np.r_[y[:p0], z, unseen], float(left @ left)


def _times(root: Array, matrix: Array) -> Array:
    return root[:, None] * matrix if root.ndim == 1 else root @ matrix


def _free_first(ls: LeastSquares, free: Sequence[int], free_constant: bool) -> list[int]:
    """The free columns, led by a free constant: the model's own, or else the triangle's last."""
    if not free_constant or ls.constant is None:
        return list(free)
    own = np.flatnonzero(ls.constant).tolist()
    return list(dict.fromkeys([own[0] if len(own) == 1 else ls.p + 1, *free]))


def _reordered(ls: LeastSquares, order: Indices) -> Array:
    """The triangle of these columns and the response."""
    if np.array_equal(order, np.arange(ls.p)):
        return ls.triangle.r[:, : ls.p + 1]
    return triangular(ls.triangle.r[:, [*order, ls.p]])


def _aliasing_among(ls: LeastSquares, free: Sequence[int]) -> Aliasing:
    """Under a proper prior, only a free column that repeats other free ones is aliased."""
    columns: Indices = np.array(sorted(free), np.intp)
    kept, r = echelon(triangular(ls.triangle.r[:, columns]), len(columns))
    return Aliasing.of(r, kept, columns)
