"""Linear functions of a model's coefficients: rows' means, their averages, and contrasts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...arrays import Array, Indices, Mask


class Entries(NamedTuple):
    """One pooled term's share: functional rows[i] gains z[i] @ effects[codes[i]].

    No pair of a row and a code occurs twice. A negative code is a level that was not fitted.
    """

    rows: Indices
    codes: Indices
    z: Array

    def as_matrix(self, count: int) -> tuple[Indices, Any]:
        """The distinct codes, and a sparse matrix with a run of columns for each."""
        levels, level = np.unique(self.codes, return_inverse=True)
        q = self.z.shape[1]
        at = np.repeat(self.rows, q), (level[:, None] * q + np.arange(q)).ravel()
        return levels, sparse.csr_array((self.z.ravel(), at), (count, len(levels) * q))

    def mixed(self, mixing: Any) -> "Entries":
        levels, matrix = self.as_matrix(mixing.shape[1])
        product, q = (sparse.csr_array(mixing) @ matrix).tocoo(), self.z.shape[1]
        level, effect = np.divmod(product.col, q)
        pairs, pair = np.unique(product.row * np.intp(len(levels)) + level, return_inverse=True)
        z = np.zeros((len(pairs), q))
        z[pair, effect] = product.data
        rows, level = np.divmod(pairs, max(1, len(levels)))
        return Entries(rows, levels[level], z)


@dataclass(frozen=True)
class Functionals:
    """One linear function a row.

    Attributes:
        dense: Their weights on the formula's columns, and then on any that the model adds. For
            the coefficients themselves, it may be a sparse matrix.
        pooled: Their weights on each pooled term's effects. Empty stands for zero.
    """

    dense: Any
    pooled: tuple[Entries, ...] = ()

    def __len__(self) -> int:
        return self.dense.shape[0]

    def reach_past(self, p: int) -> Mask:
        """Which of them depend on more than the first p dense columns."""
        found = np.asarray(abs(self.dense[:, p:]).sum(axis=1)).ravel() > 0
        for rows, _, z in self.pooled:
            found[rows[z.any(axis=1)]] = True
        return found

    def mixed(self, mixing: Any) -> "Functionals":
        """The functionals `mixing @ self`, for a dense or sparse matrix."""
        return Functionals(mixing @ self.dense, tuple(term.mixed(mixing) for term in self.pooled))

    @staticmethod
    def stacked(parts: Sequence["Functionals"]) -> "Functionals":
        starts = np.cumsum([0, *map(len, parts[:-1])])
        pooled = tuple(
            Entries(
                np.concatenate([e.rows + start for e, start in zip(term, starts, strict=True)]),
                np.concatenate([e.codes for e in term]),
                np.concatenate([e.z for e in term]),
            )
            for term in zip(*(part.pooled for part in parts), strict=True)
        )
        return Functionals(np.vstack([part.dense for part in parts]), pooled)
