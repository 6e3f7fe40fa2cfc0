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
    """A priori the shrunk coefficients are root @ e, for independent e. The rows see v' e."""

    columns: Indices
    root: Any  # A vector, or a dense or sparse matrix.
    explained: Array  # The free and seen coordinates for one unit of each e.
    v: Array

    def of(self, x: Any, u: Array) -> Array:
        """The weights on e of the functionals x, beyond what their coordinates u account for."""
        x = x.toarray() if sparse.issparse(x) else x
        return self._unseen(times(x[:, self.columns], self.root) - u @ self.explained)

    def lengths(self, x: Any, u: Array) -> Array:
        """Of the rows of `of`. For sparse x, most need no dense row."""
        squares, rows = np.empty(len(u)), np.arange(len(u))
        if sparse.issparse(x):
            whole = sparse.csr_array(times(x[:, self.columns], self.root))
            gram = self.explained @ self.explained.T
            terms = (whole * whole).sum(axis=1) + np.einsum("ij,ij->i", u @ gram, u)
            squares = terms - 2 * np.einsum("ij,ij->i", whole @ self.explained.T, u)
            rows = np.flatnonzero(squares < _CANCELLED * terms)
        for run in spans(len(rows), len(self.v), 2**20):
            squares[rows[run]] = (self.of(x[rows[run]], u[rows[run]]) ** 2).sum(axis=1)
        return np.sqrt(squares)

    def coefficients(self, e: Array, basis: Array) -> Array:
        """What the unseen part of each row of e adds to the coefficients."""
        e = self._unseen(e)
        added = -(e @ self.explained.T) @ basis.T
        added[:, self.columns] += times(e, self.root.T)
        return added

    def _unseen(self, e: Array) -> Array:
        return e - (e @ self.v) @ self.v.T
