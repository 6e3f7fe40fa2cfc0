"""The canonical form, equation (2): theta = R b, split into free and shrunk coordinates.

Its least-squares estimate is z ~ N(theta, s^2 I), and the shrunk block may be rotated freely.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, Indices
from ...errors import ShrinkError
from ..linear.aliasing import CLEAR, TOLERANCE, Aliasing, echelon, lengths, solve_upper
from ..linear.least_squares import LeastSquares
from ..linear.triangle import triangular
from ..structure import Terms
from .remainder import Remainder, times

_WELL_CONDITIONED = 1e-5  # Eigenvalues this share of the largest keep eleven digits.


class Submodel(NamedTuple):
    """The columns left unshrunk, and whether the constant is too, where the model spans it."""

    columns: Sequence[int]
    constant: bool
    span: Array | None = None  # In place of both: orthonormal vectors of coefficients.


@dataclass(frozen=True)
class Axes:
    """Directions of the shrunk block in which a prior's coordinates are independent.

    A proper prior may also spread outside the span of the training rows. All of that remainder
    shares one further variance, the last, in the unit of the root that gave it.
    """

    rotation: Array  # Orthonormal columns, in canonical coordinates.
    coefficients: Array  # The shrunk columns' coefficients for one unit of each coordinate.
    variances: Array  # Of each coordinate, under the covariance that was diagonalised.
    remainder: Remainder | None = None

    @property
    def seen(self) -> int:
        return self.rotation.shape[1]


@dataclass(frozen=True)
class Canonical:
    """What a prior may know of the training rows. It must not look at `y`.

    The triangle of the free columns, the shrunk ones and the centred response is

        | r00  r01  y[:p0] |
        |  0    r   y[p0:] |

    Attributes:
        free, columns: The positions of the free and the shrunk columns. Among the free may be
            `ls.ones_column`, where the design spans the constant but has no column for it.
        constant: The constant's coefficients on the shrunk columns, if it is to be shrunk.
        sigma_known: Whether the noise level was given.
    """

    ls: LeastSquares
    terms: Terms
    aliasing: Aliasing
    free: Indices
    columns: Indices
    r00: Array
    r01: Array
    r: Array
    y: Array
    center: Array
    constant: Array | None
    sigma_known: bool

    @property
    def n(self) -> int:
        return self.ls.n

    @property
    def df(self) -> int:
        """The residual degrees of freedom of least squares."""
        return self.ls.df

    @property
    def p0(self) -> int:
        return len(self.free)

    @property
    def d(self) -> int:
        return len(self.columns)

    @property
    def names(self) -> list[str]:
        """Of the shrunk columns."""
        return [self.terms.names[j] for j in self.columns]

    @property
    def full_rank(self) -> bool:
        return self.ls.rank == self.p0 + self.d

    @cached_property
    def size(self) -> Array:
        """The lengths of the shrunk columns, with nothing projected out."""
        return self.ls.size[self.columns]

    def axes(self, root: Any = None) -> Axes:
        """Diagonalise the covariance `root @ root.T` of the shrunk coefficients: equation (3).

        With r @ root = U diag(s) V', the coordinates U' theta are independent, of variances s^2.
        A vector stands for a diagonal root. By default the covariance is that of the
        least-squares estimates, and every variance is 1.
        """
        if root is None:
            return self.rotated(np.eye(self.d), np.ones(self.d))
        if self.full_rank:
            u, s, _ = _svd(times(self.r[: self.d], root))
            return self.rotated(u, s**2)

        u, s, v = _svd(times(self.r, root))
        if not (seen := s > TOLERANCE * (times(self.size, abs(root)) @ np.abs(v))).all():
            u, s, v = u[:, seen], s[seen], v[:, seen]
        coefficients = times(v.T, root.T).T / s
        # A huge column magnifies the rounding in v, which leaks into the leading axes. Undo that.
        leading = int(np.count_nonzero(s > CLEAR * s[:1]))
        leak = u[:, :leading].T @ (self.r @ coefficients) - np.eye(leading, len(s))
        coefficients -= coefficients[:, :leading] @ leak
        if len(s) == len(v):
            return Axes(u, coefficients, s**2)
        remainder = Remainder(self.columns, root, self.r01, self.r, u, s, v)
        return Axes(u, coefficients, np.append(s**2, 1.0), remainder)

    def rotated(self, rotation: Array, variances: Array) -> Axes:
        """Axes given in canonical coordinates."""
        if not self.full_rank:
            raise ShrinkError(
                "This prior is built on least squares' covariance, which collinear columns, or "
                "more columns than rows, do not have. Give canonical.axes() a root."
            )
        padded = np.concatenate([rotation, np.zeros((len(self.r) - self.d, self.d))])
        return Axes(padded, solve_upper(self.r[: self.d], rotation), variances)

    def basis(self, axes: Axes) -> Array:
        """The coefficients for one unit of each free coordinate, and then of each axis."""
        ls, p0 = self.ls, self.p0
        basis = np.zeros((ls.p, p0 + axes.seen))
        basis[self.columns, p0:] = axes.coefficients
        free = solve_upper(self.r00, np.concatenate([np.eye(p0), -self.r01 @ axes.coefficients], 1))
        inside = self.free < ls.p
        basis[self.free[inside]] = free[inside]
        if ls.constant is not None and not inside.all():
            basis += np.outer(ls.constant, free[~inside])
        return self.aliasing.reduce(basis)

    def estimate(self, axes: Axes) -> tuple[Array, float]:
        """z on the free coordinates and the axes, and the sum of squares left over."""
        end = self.p0 + len(self.r)
        free, shrunk, rest = self.y[: self.p0], self.y[self.p0 : end], self.y[end:]
        z = axes.rotation.T @ shrunk
        left = shrunk[self.d :] if self.full_rank else shrunk - axes.rotation @ z
        return np.concatenate([free, z]), float(left @ left + rest @ rest)


def _svd(a: Array) -> tuple[Array, Array, Array]:
    """The thin U, s and V of a = U diag(s) V'."""
    if a.shape[1] > 2 * len(a) > 0:  # Where the square loses few digits, it is ten times as quick.
        squares, u = np.linalg.eigh(a @ a.T)
        if squares[0] > _WELL_CONDITIONED * squares[-1]:
            u, s = u[:, ::-1].copy(), np.sqrt(squares[::-1])
            return u, s, a.T @ (u / s)
    order = np.argsort(-lengths(a))  # Small singular values survive better this way.
    v, s, ut = np.linalg.svd(a[:, order].T, full_matrices=False)
    return ut.T, s, v[np.argsort(order)]


def canonical_form(
    ls: LeastSquares, terms: Terms, toward: Submodel, center: Array, proper: bool, sigma_known: bool
) -> Canonical:
    """Factor the columns again with the free ones first, dropping those that repeat others.

    A proper prior needs no column to be estimable, so it drops only free ones.
    """
    aliasing = aliasing_among(ls, toward.columns) if proper else ls.aliasing
    center, first = aliasing.reduce(center), _free_first(ls, toward)
    others = np.ones(ls.p + 2, bool)
    others[[*first, *aliasing.aliased, ls.p, ls.p + 1]] = False
    order = np.concatenate([first, others.nonzero()[0]])

    work, in_order = ls.triangle.r[:, : ls.p + 1], order.tolist() == [*range(ls.p)]
    if center.any() or not in_order:
        work = np.column_stack([ls.triangle.r[:, order], ls.y - ls.x @ center])
        work = work if in_order else triangular(work)
    kept, work = echelon(work, len(first) if proper else len(order))
    free = kept[kept < len(first)]
    if proper and len(free) < len(first):  # The dropped columns' rows have joined the others'.
        rest = triangular(work[len(free) :, len(first) :])
        work = np.vstack([work[: len(free)], np.c_[np.zeros((len(rest), len(first))), rest]])
    shrunk = np.arange(len(first), len(order)) if proper else kept[len(free) :]
    top, below = work[: len(free)], work[len(free) : len(work) if proper else len(kept)]
    constant = None if toward.constant or ls.constant is None else ls.constant[order[shrunk]]
    run = slice(len(first), len(order)) if proper else shrunk  # A wide triangle is not copied.
    blocks = top[:, free], top[:, run], below[:, run], work[:, -1]
    return Canonical(
        ls, terms, aliasing, order[free], order[shrunk], *blocks, center, constant, sigma_known
    )


def _free_first(ls: LeastSquares, toward: Submodel) -> Indices:
    """The free columns, led by a free constant: the model's own column, or else the ones."""
    first = list(toward.columns)
    if toward.constant and ls.constant is not None:
        own = ls.constant.nonzero()[0].tolist()
        first.insert(0, own[0] if len(own) == 1 else ls.ones_column)
    return np.array(list(dict.fromkeys(first)), np.intp)


def aliasing_among(ls: LeastSquares, among: Sequence[int]) -> Aliasing:
    """Which of these columns repeat earlier ones of them."""
    columns: Indices = np.array(sorted(among), np.intp)
    if not len(columns):
        return Aliasing(columns, columns, np.zeros((0, 0)), np.zeros(0))
    kept, r = echelon(triangular(ls.x[:, columns]), len(columns))
    return Aliasing.of(r, kept, columns)
