"""The pool with the most effects, whose block of the equations is solved level by level: (6)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...arrays import Array, Indices


def inverse_roots(matrices: Array) -> Array:
    """Lower-triangular T with T M T' = I, for small matrices M on the first two axes.

    LAPACK, called on each of a million levels, would take thirty times as long.
    """
    work, roots = matrices.copy(), np.zeros(matrices.shape)
    for a in range(len(work)):
        roots[a, a] = 1.0
        pivot = 1 / np.sqrt(work[a, a])
        roots[a, : a + 1] *= pivot
        column = work[a + 1 :, a] * pivot
        roots[a + 1 :, : a + 1] -= column[:, None] * roots[a, : a + 1]
        work[a + 1 :, a + 1 :] -= column[:, None] * column
    return roots


@dataclass(frozen=True)
class Eliminated:
    """Each level's sums.

    Attributes:
        own: G, effects by effects by levels.
        cross: H. For each effect, the other columns and the response by levels. They are sparse
            where most levels meet few of the other pools'.
    """

    own: Array
    cross: Sequence[Any]

    @property
    def sparse(self) -> bool:
        return sparse.issparse(self.cross[0])

    @cached_property
    def by_level(self) -> Sequence[Any]:
        """H, transposed so that levels can be picked out."""
        return [h.T.tocsr() if self.sparse else h.T for h in self.cross]

    @cached_property
    def cost(self) -> float:
        """Of eliminating it at one node, roughly, in nanoseconds."""
        (q, _, levels), width = self.own.shape, self.cross[0].shape[0]
        if self.sparse:
            return 1e6 + 7 * q * float((np.diff(self.by_level[0].indptr) ** 2.0).sum())
        return levels * q * (1.5 * q * (width + 10) + width**2 / 12)

    def roots(self, precision: Array, levels: Indices | slice = slice(None)) -> Array:
        """The inverse roots of M = G + precision: effects by effects by nodes by levels."""
        return inverse_roots(self.own[:, :, None, levels] + precision.transpose(1, 2, 0)[..., None])

    def products(self, left: Array, right: Array | None = None) -> Array:
        """The sum over levels of (left'H)'(right'H), at each node; by default, right is left.

        Both are effects by nodes by levels, and may leave out trailing effects.
        """
        if self.sparse:
            nodes = zip(
                left.swapaxes(0, 1), (left if right is None else right).swapaxes(0, 1), strict=True
            )
            return np.array(
                [(self._sparse(a).T.tocsr() @ self._sparse(b)).toarray() for a, b in nodes]
            )
        first = self._dense(left)
        return first @ (first if right is None else self._dense(right)).swapaxes(1, 2)

    def _dense(self, weights: Array) -> Array:
        total = weights[0][:, None] * self.cross[0]
        for weight, h in zip(weights[1:], self.cross[1:], strict=False):
            total += weight[:, None] * h
        return total

    def _sparse(self, weights: Array) -> Any:
        terms = [sparse.diags_array(w) @ h for w, h in zip(weights, self.by_level, strict=False)]
        return sum(terms[1:], terms[0])

    def effects(
        self, roots: Array, residual: Array, levels: Indices | slice = slice(None)
    ) -> Array:
        """M^-1 H residual: effects by nodes by levels. `residual` weights H's columns."""
        sums = np.array([(h[levels] @ residual.T).T for h in self.by_level])
        return np.einsum("abkl,akl->bkl", roots, np.einsum("abkl,bkl->akl", roots, sums))
