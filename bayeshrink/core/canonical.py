"""The canonical form: theta = R b, split into free and shrunk coordinates.

Its least-squares estimate is z ~ N(theta, s^2 I), and the shrunk block may be rotated freely.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Indices
from .aliasing import TOLERANCE, Aliasing, echelon, lengths, solve_upper
from .least_squares import LeastSquares
from .triangle import triangular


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
        p, full = ls.p, ls.triangle.r
        self.aliasing = _aliasing_among(ls, free) if keep_all else ls.aliasing

        # The working columns are the constant (as column p + 1), then the free, then the shrunk.
        first = list(free)
        if free_constant and ls.constant is not None:
            own = np.flatnonzero(ls.constant).tolist()
            first = list(dict.fromkeys([own[0] if len(own) == 1 else p + 1, *free]))
        skipped = {*first, *self.aliasing.aliased.tolist()}
        order = np.array([*first, *(j for j in range(p) if j not in skipped)], np.intp)
        in_order = len(order) == p and bool((order == np.arange(p)).all())
        work = full[:, : p + 1] if in_order else triangular(full[:, [*order, p]])
        kept, work = echelon(work, len(first) if keep_all else len(order))

        self.p0 = p0 = int(np.count_nonzero(kept < len(first)))
        shrunk = np.arange(len(first), len(order)) if keep_all else kept[p0:]
        stop = len(work) if keep_all else len(kept)
        self._free, self.columns, self.d = order[kept[:p0]], order[shrunk], len(shrunk)
        self._implicit = ls.constant if p + 1 in first else None  # A free constant with no column.
        self.free_columns = [j for j in first if j < p]
        self.names = [names[j] for j in self.columns]
        self._r00, self._r01 = work[:p0, kept[:p0]], work[:p0, shrunk]
        self.r = work[p0:stop, shrunk]
        self._work, self._order, self._groups = work, order, groups
        self.size = lengths(full[:, self.columns])  # Before the free columns are projected out.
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
                for i in [i for i, j in enumerate(columns) if share[i] and j not in position][:1]:
                    root = root - np.outer(share / share[i], root[i])
            if present:
                found.append(Group([position[columns[i]] for i in present], root[present], pure))
        return found

    def axes(self, root: Array | None = None) -> Axes:
        """Diagonalise the covariance `root @ root.T` of the shrunk coefficients.

        By default it is that of their least-squares estimates, and every variance is 1.
        """
        if root is None:
            return self.rotated(np.eye(self.d), np.ones(self.d))
        scaled = self.r @ root
        order = np.argsort(-lengths(scaled))  # Small singular values survive better this way.
        if self.ls.rank == self.p0 + self.d:
            u, s, _ = np.linalg.svd(scaled[: self.d, order], full_matrices=False)
            return self.rotated(np.vstack([u, np.zeros((len(self.r) - self.d, self.d))]), s**2)
        u, s, vt = np.linalg.svd(scaled[:, order])
        noise = TOLERANCE * (self.size @ np.abs(root[:, order] @ vt[: len(s)].T))
        seen = int(np.argmin(np.r_[s > np.maximum(noise, 1e-15 * s[:1]), False]))
        unit = np.r_[s[:seen], np.ones(len(vt) - seen)]
        return Axes(u[:, :seen], root[:, order] @ (vt.T / unit), unit**2)

    def rotated(self, rotation: Array, variances: Array) -> Axes:
        """Axes given in canonical coordinates, where the shrunk columns are of full rank."""
        return Axes(rotation, solve_upper(self.r[: self.d], rotation[: self.d]), variances)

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
        left = y[p0:stop] - axes.rotation @ z
        rss = self.ls.rss if p0 + axes.seen == self.ls.rank else float(left @ left)
        return np.r_[y[:p0], z, np.zeros(len(axes.variances) - axes.seen)], rss


def _aliasing_among(ls: LeastSquares, free: Sequence[int]) -> Aliasing:
    """Under a proper prior, only a free column that repeats other free ones is aliased."""
    columns: Indices = np.array(sorted(free), np.intp)
    kept, r = echelon(triangular(ls.triangle.r[:, columns]), len(columns))
    return Aliasing.of(r, kept, columns)
