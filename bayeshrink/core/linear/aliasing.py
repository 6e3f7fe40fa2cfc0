"""Which columns repeat earlier ones, and which new rows can be predicted without them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from ...arrays import Array, Indices, Mask
from .cholesky import LARGE

# A column is aliased if changing each column by this fraction of its length makes it so.
# That is free of units, and keeps NIST's Filip (2e-10) at full rank.
TOLERANCE = 1e-12
CLEAR = 1e-4  # A pivot this share of its column is far too large to be rounding.
_UNTHREADED = 256  # So few right-hand values wake none of scipy's threads.


def lengths(a: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", a, a))


def solve_upper(r: Array, b: Array) -> Array:
    if not b.size:
        return b.copy()
    if b.ndim == 1:
        return blas.dtrsv(r, b)
    if len(r) > LARGE or b.size < _UNTHREADED:
        return blas.dtrsm(1.0, r, b)
    return np.asarray(np.linalg.solve(np.triu(r), b), float)


def rounding_scale(length: float, coefficients: Array, others: Array) -> float:
    """The size of the terms that cancel when a column is regressed on others."""
    return float(length + np.abs(coefficients) @ others)


def echelon(r: Array, candidates: int) -> tuple[Indices, Array]:
    """Keep each of R's first `candidates` columns that is independent of those kept before it.

    Returns their positions, and R with its rows rotated so that those columns are triangular.
    """
    size = lengths(r)
    pivots = np.abs(r.diagonal()[:candidates])
    clear = pivots > CLEAR * size[: len(pivots)]
    if len(pivots) == candidates and clear.all():
        return np.arange(candidates), r

    r, kept = r.copy(), list(range(int(np.argmin(np.r_[clear, False]))))
    for j in range(len(kept), candidates):
        k = len(kept)
        if k == len(r):
            break
        tail = r[k : j + 1, j].copy()
        pivot = np.linalg.norm(tail)
        if pivot <= TOLERANCE * size[j]:
            continue
        if pivot < CLEAR * size[j]:
            coefficients = solve_upper(r[:k, kept], r[:k, j])
            if pivot <= TOLERANCE * rounding_scale(size[j], coefficients, size[kept]):
                continue
        if len(tail) > 1:  # A Householder reflection clears the column below row k.
            tail[0] += np.copysign(pivot, tail[0])
            r[k : j + 1, j:] -= np.outer(tail, tail @ r[k : j + 1, j:] * (2 / (tail @ tail)))
            r[k + 1 :, j] = 0.0
        kept.append(j)
    return np.array(kept, np.intp), r


@dataclass(frozen=True)
class Aliasing:
    """In the training rows, X[:, aliased] = X[:, kept] @ relation."""

    kept: Indices
    aliased: Indices
    relation: Array
    size: Array  # The lengths of the kept columns.

    @staticmethod
    def of(r: Array, kept: Indices, columns: Indices) -> "Aliasing":
        """From echelon's result, for a matrix that begins with the design's `columns`."""
        dropped = np.ones(len(columns), bool)
        dropped[kept] = False
        top = r[: len(kept), : len(columns)]
        relation = solve_upper(top[:, kept], top[:, dropped])
        return Aliasing(columns[kept], columns[dropped], relation, lengths(top)[kept])

    def estimable(self, x: Array) -> Mask:
        """Whether each row obeys the same relation, so that its prediction is unique."""
        if not len(self.aliased):
            return np.ones(len(x), bool)
        kept = x[:, self.kept]
        slack = np.outer(np.abs(kept) @ (1 / self.size), self.size @ np.abs(self.relation))
        miss = np.abs(x[:, self.aliased] - kept @ self.relation)
        return np.all(
            miss <= 100 * TOLERANCE * slack, axis=1
        )  # A row's rounding adds to the fit's.

    def reduce(self, coefficients: Array) -> Array:
        """The coefficients with the same fitted values that are zero on the aliased columns."""
        if not len(self.aliased):
            return coefficients
        reduced = coefficients.copy()
        reduced[self.kept] += self.relation @ coefficients[self.aliased]
        reduced[self.aliased] = 0.0
        return reduced
