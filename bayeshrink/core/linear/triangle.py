"""The triangular factor of a tall matrix: all that a fit keeps of its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ...arrays import Array

_TALL = 4  # With this many rows a column, a block has a triangle of its own, and repays an inverse.
_SMALL = 2**13  # Numbers. For fewer, scipy's bare LAPACK saves much time, and wakes no threads.
_FEW = 64  # A partial triangle with fewer rows is factored again with the new ones.
_CONDITION = 1e4  # The quick update may lose this factor of precision, and no more.


@dataclass(frozen=True)
class Triangle:
    """Upper-triangular R with R'R = A'WA for the rows A seen so far, never forming A'WA.

    R has no more rows than A, so a short, wide matrix stays cheap.
    """

    r: Array
    rows: int = 0
    log_weights: float = 0.0  # The sum of the rows' log weights.

    @staticmethod
    def empty(columns: int) -> "Triangle":
        return Triangle(np.zeros((0, columns)))

    def add(self, block: Array, weights: Array | None = None) -> "Triangle":
        """Take in more rows. `block` is used as workspace."""
        log_weights = self.log_weights
        if weights is not None:
            block *= np.sqrt(weights)[:, None]
            log_weights += float(np.log(weights).sum())
        return Triangle(_stack(self.r, block), self.rows + len(block), log_weights)

    def merge(self, other: "Triangle") -> "Triangle":
        r = _stack(self.r, other.r.copy(order="F"))
        return Triangle(r, self.rows + other.rows, self.log_weights + other.log_weights)


def triangular(a: Array) -> Array:
    """The R of a QR decomposition."""
    rows, columns = a.shape
    if a.size <= _SMALL:
        return np.triu(lapack.dgeqrf(a)[0][:columns]) if a.size else a[:0]
    if columns < 2 * rows:
        return np.asarray(np.linalg.qr(a, mode="r"))
    q, square = np.linalg.qr(a[:, :rows])  # The other columns take one product, which is quick.
    r = q.T @ a
    r[:, :rows] = square
    return r


def _stack(r: Array, block: Array) -> Array:
    """The triangle of r's rows and the block's."""
    k, p = r.shape
    if not len(block):
        return r
    if k == p:
        updated = _stack_alike(r, block) if len(block) >= _TALL * p else None
        return _reflect(r, block)[0] if updated is None else updated

    # A few rows make a whole triangle, by which the others can be added quickly.
    head, rest = block[: max(_TALL * p, 256)], block[max(_TALL * p, 256) :]
    if k < max(len(head), _FEW):
        return _stack(triangular(np.vstack([r, head]) if k else head), rest)
    square, reflectors, factor, _ = _reflect(r[:, :k], head[:, :k])
    right, below, _ = lapack.dtpmqrt(0, reflectors, factor, r[:, k:], head[:, k:], trans="T")
    below = triangular(below)
    return _stack(np.block([[square, right], [np.zeros((len(below), k)), below]]), rest)


def _reflect(r: Array, block: Array) -> Any:
    """The update by Householder reflections, which is stable for any rows; and the reflections."""
    p = len(r)
    panel = min(p, 8 if p < 64 else 16 if p < 512 else 32)  # The wrong size can cost 5 times more.
    return lapack.dtpqrt(0, panel, r, block, overwrite_b=True)


def _stack_alike(r: Array, block: Array) -> Array | None:
    """A quicker update for rows like the earlier ones, or None if they are not.

    With Q = block R^-1, the new factor is chol(I + Q'Q) R. That Gram matrix is safe to form only
    because R has taken out the ill-conditioning, which is checked. This keeps to numpy, whose
    threads the caller is likely to have running, and would compete with scipy's.
    """
    if not np.all(_CONDITION * np.abs(r.diagonal()) > np.abs(r).max(axis=0)):
        return None
    with np.errstate(all="ignore"):
        inverse = np.linalg.inv(r)
        qt = inverse.T @ block.T
        gram = qt @ qt.T + np.eye(len(r))
        # The trace bounds the Gram matrix's condition, of which Cholesky loses the square root.
        condition = (np.abs(r).max(axis=0) @ np.abs(inverse)).max()
        if not (condition < _CONDITION and gram.trace() < 100 * _CONDITION):
            return None
    root = np.linalg.cholesky(gram).T
    # A pivot under a tenth of the longest column would show that digits have cancelled.
    return root @ r if gram.diagonal().max() < 100 * root.diagonal().min() ** 2 else None
