"""The triangular factor of a tall matrix: all that a fit keeps of its rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from ..arrays import Array


@dataclass(frozen=True)
class Triangle:
    """Upper-triangular R with R'R = A'WA for the rows A seen so far, never forming A'WA.

    R has no more rows than A, so a short, wide matrix stays cheap.
    """

    r: Array
    rows: int = 0
    log_weights: float = 0.0  # The sum of the rows' log weights.
    distinct: frozenset[Any] | None = None  # A digest of each distinct row, while they are few.

    @staticmethod
    def empty(columns: int) -> "Triangle":
        return Triangle(np.zeros((0, columns)), distinct=frozenset())

    def add(self, block: Array, weights: Array | None = None) -> "Triangle":
        """Take in more rows. `block` is used as workspace."""
        log_weights, rows = self.log_weights, self.rows + len(block)
        distinct = self._with_rows((blake2b(row.tobytes()).digest() for row in block), rows)
        if weights is not None:
            block *= np.sqrt(weights)[:, None]
            log_weights += float(np.log(weights).sum())
        return Triangle(_stack(self.r, block), rows, log_weights, distinct)

    def merge(self, other: "Triangle") -> "Triangle":
        r, rows = _stack(self.r, other.r.copy(order="F")), self.rows + other.rows
        distinct = self._with_rows(other.distinct, rows)
        return Triangle(r, rows, self.log_weights + other.log_weights, distinct)

    def _with_rows(self, digests: Iterable[Any] | None, rows: int) -> frozenset[Any] | None:
        """Repeats matter only if they could be all that makes rows outnumber columns."""
        columns = self.r.shape[1]
        if self.distinct is None or digests is None or rows > 20 * columns:
            return None
        distinct = set(self.distinct)
        for digest in digests:
            distinct.add(digest)
            if len(distinct) > columns:
                return None
        return frozenset(distinct)


def triangular(a: Array) -> Array:
    """The R of a QR decomposition."""
    if not a.size:
        return a[:0]
    return np.triu(lapack.dgeqrf(a, lwork=32 * a.shape[1])[0][: a.shape[1]])


def _stack(r: Array, block: Array) -> Array:
    p = r.shape[1]
    if not len(block):
        return r
    if len(r) + len(block) < 2 * p and len(r) < p:
        return triangular(np.vstack([r, block]))
    if len(r) == p and len(block) >= 4 * p and (updated := _stack_alike(r, block)) is not None:
        return updated
    top = np.zeros((p, p), order="F")
    top[: len(r)] = r
    panel = min(p, 8 if p < 64 else 16 if p < 512 else 32)  # The wrong size can cost 5 times more.
    return lapack.dtpqrt(0, panel, top, block, overwrite_a=True, overwrite_b=True)[0]


def _stack_alike(r: Array, block: Array) -> Array | None:
    """A quicker update for rows like the earlier ones, or None if they are not.

    With Q = block R^-1, the new factor is chol(I + Q'Q) R. The Gram matrix is safe to form only
    because R has taken out the ill-conditioning, which the test of its trace confirms.
    """
    if not r.diagonal().all():
        return None
    gram = blas.dsyrk(1.0, blas.dtrsm(1.0, r, block, side=1), trans=1)
    if not gram.trace() < 4 * len(r):
        return None
    return blas.dtrmm(1.0, lapack.dpotrf(gram + np.eye(len(r)))[0], r)
