"""The part of a proper prior that the training rows do not see: equation (10).

It has as many dimensions as there are spare columns, and so is never given a basis of its own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ...arrays import Array, Indices, spans

_CANCELLED = 1e-6  # A difference this much smaller than its terms has ten good digits left.


def times(matrix: Any, root: Any) -> Any:
    """matrix @ root, where a vector stands for a diagonal root."""
    return matrix * root if root.ndim == 1 else matrix @ root


@dataclass(frozen=True)
class Remainder:
    """A priori the shrunk coefficients are root @ e, for independent e. The rows see v' e.

    r01 and r are the canonical form's, and r @ root = rotation @ diag(s) @ v'.
    """

    columns: Indices
    root: Any  # A vector, or a dense or sparse matrix.
    r01: Array
    r: Array
    rotation: Array
    s: Array
    v: Array

    def of(self, x: Any, u: Array) -> Array:
        """The weights on e of the functionals x, beyond what their coordinates u account for."""
        x, free = x.toarray() if sparse.issparse(x) else x, len(self.r01)
        explained = u[:, :free] @ self.r01 + u[:, free:] @ self.rotation.T @ self.r
        return self._unseen(times(x[:, self.columns] - explained, self.root))

    def lengths(self, x: Any, u: Array) -> Array:
        """Of the rows of `of`. For sparse x, most need no dense row."""
        squares, rows = np.empty(len(u)), np.arange(len(u))
        if sparse.issparse(x):  # The whole length, less that of the part that is seen.
            free, seen = u[:, : len(self.r01)], u[:, len(self.r01) :]
            own = sparse.csr_array(times(x[:, self.columns], self.root))
            shared = times(self.r01, self.root)
            terms = (own * own).sum(axis=1) + np.einsum(
                "ij,ij->i", free @ (shared @ shared.T), free
            )
            squares = terms - 2 * np.einsum("ij,ij->i", own @ shared.T, free)
            squares -= np.einsum("ij,ij,j->i", seen, seen, self.s**2)
            rows = np.flatnonzero(squares < _CANCELLED * terms)
        for run in spans(len(rows), len(self.v), 2**20):
            squares[rows[run]] = (self.of(x[rows[run]], u[rows[run]]) ** 2).sum(axis=1)
        return np.sqrt(squares)

    def coefficients(self, e: Array, basis: Array) -> Array:
        """What the unseen part of each row of e adds to the coefficients."""
        shrunk = times(self._unseen(e), self.root.T)
        added = -np.hstack([shrunk @ self.r01.T, shrunk @ self.r.T @ self.rotation]) @ basis.T
        added[:, self.columns] += shrunk
        return added

    def _unseen(self, e: Array) -> Array:
        return e - (e @ self.v) @ self.v.T
