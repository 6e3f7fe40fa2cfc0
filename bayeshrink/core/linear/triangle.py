"""The triangular factor of a tall matrix: all that a fit keeps of its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ...arrays import Array, thinned
from .aliasing import lengths
from .cholesky import LARGE, inverse_lower

_TALL = 4  # With this many rows a column, a block has a triangle of its own, and repays an inverse.
_SMALL = 2**13  # Numbers. For fewer, scipy's bare LAPACK saves much time, and wakes no threads.
_FEW = 64  # A partial triangle with fewer rows is factored again with the new ones.
_CONDITION = 1e4  # The quick update may lose this factor of precision, and no more.
_SQUARABLE = 50.0  # A condition whose square is well within that.


@dataclass(frozen=True)
class Triangle:
    """Upper-triangular R with R'R = A'WA for the rows A seen so far.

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
        r = lapack.dgeqrf(a)[0][:columns] if a.size else a[:0]
        return np.where(np.arange(len(r))[:, None] <= np.arange(columns), r, 0.0)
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
        middling = _FEW < p <= LARGE  # Then scipy's threads would cost more than its update saves.
        updated = _stack_alike(r, block) if len(block) >= p * (1 if middling else _TALL) else None
        if updated is not None:
            return updated
        return _afresh(np.vstack([r, block])) if middling else _reflect(r, block)[0]

    # A few rows make a whole triangle, by which the others can be added quickly.
    head, rest = block[: max(_TALL * p, 256)], block[max(_TALL * p, 256) :]
    if k < max(len(head), _FEW):
        return _stack(_afresh(np.vstack([r, head]) if k else head), rest)
    square, reflectors, factor, _ = _reflect(r[:, :k], head[:, :k])
    right, below, _ = lapack.dtpmqrt(0, reflectors, factor, r[:, k:], head[:, k:], trans="T")
    below = triangular(below)
    return _stack(np.block([[square, right], [np.zeros((len(below), k)), below]]), rest)


def _afresh(a: Array) -> Array:
    """As `triangular`. A tall matrix's empty column gets an empty row, which hides no pivot."""
    if not _FEW < a.shape[1] <= len(a) or (used := a.any(axis=0)).all():
        return triangular(a)
    r = np.zeros((a.shape[1], a.shape[1]))
    r[np.ix_(used, used)] = triangular(a[:, used])
    return r


def _reflect(r: Array, block: Array) -> Any:
    """The update by Householder reflections, which is stable for any rows; and the reflections."""
    p = len(r)
    panel = min(p, 8 if p < 64 else 16 if p < 512 else 32)  # The wrong size can cost 5 times more.
    return lapack.dtpqrt(0, panel, r, block, overwrite_b=True)


def _stack_alike(r: Array, block: Array) -> Array | None:
    """A quicker update for rows like the earlier ones, or None if they are not.

    With Q = [R; block] R^-1, the new factor is chol(Q'Q) R. That Gram matrix is safe to form only
    because R has taken out the ill-conditioning, which is checked. A column that was zero so far,
    as a level's is until it first occurs, is scaled by its length in the block. This keeps to
    numpy, whose threads the caller is likely to have running, and would compete with scipy's.
    """
    size, patch = np.abs(r).max(axis=0), np.zeros(len(r))
    (empty,) = (size == 0).nonzero()
    size[empty] = patch[empty] = lengths(block[:, empty])
    absent = empty[~block[:, empty].any(axis=0)]
    size[absent] = patch[absent] = 1.0
    guide = r + np.diag(patch)
    if not np.all(_CONDITION * np.abs(guide.diagonal()) > size):
        return None
    with np.errstate(all="ignore"):
        inverse = inverse_lower(guide.T)
        condition, old = (np.abs(inverse) @ size).max(), np.eye(len(r)) - inverse * patch
        if not condition < _CONDITION:
            return None
        rows = thinned(block)
        if condition < _SQUARABLE and size.min() > 1e-100:  # This takes a third of the time.
            gram = old @ old.T + inverse @ (rows.T @ rows) @ inverse.T
        else:
            new = inverse @ rows.T
            gram = old @ old.T + new @ new.T
    gram[absent, absent] = 1.0
    if not gram.trace() < 100 * _CONDITION:  # It bounds the Gram matrix's own condition.
        return None
    try:
        root = np.linalg.cholesky(gram).T
    except np.linalg.LinAlgError:  # A new column repeats others.
        return None
    # A pivot under a tenth of its column, or of the longest, would show that digits have cancelled.
    if gram.diagonal().max() >= 100 * root.diagonal().min() ** 2:
        return None
    root[absent] = 0.0
    return root @ guide
