"""How much some future rows would add to what the training rows say."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array


@dataclass(frozen=True)
class Future:
    """H = U'U = V diag(information) V', for m future rows U in canonical coordinates."""

    m: int
    information: Array
    vt: Array

    @staticmethod
    def of(root: Array, m: int) -> "Future":
        """From any matrix with root'root = H."""
        _, s, vt = np.linalg.svd(root)
        s = np.where(s > 1e-15 * len(vt) * s.max(initial=0.0), s, 0.0)
        return Future(m, np.r_[s**2, np.zeros(len(vt) - len(s))], vt)

    def remaining(self, block: slice) -> Array:
        """A root of W, the block of (I + H)^-1: the estimate's covariance after both samples."""
        return self.vt[:, block] / np.sqrt(1 + self.information)[:, None]

    def removed(self, block: slice) -> Array:
        """A root of D = I - W: equation (13)."""
        root = self.vt * np.sqrt(self.information / (1 + self.information))[:, None]
        rounding = np.linalg.norm(root[:, block]) <= 1e-10 * np.linalg.norm(root)
        return np.zeros_like(root[:, block]) if rounding else root[:, block]

    def average_row(self) -> "Future":
        """One row that stands for each of these scored alone.

        A row u has D = uu' / (1 + u'u), and a gain is nearly linear in D. So this takes D's mean,
        weighting each row by its squared error 1 + u'u.
        """
        h = self.information
        return Future(1, h / (self.m + (h.sum() - h)), self.vt)

    def inflation(self, df: float) -> tuple[float, float]:
        """(a, b) with D' = a I + b D, which takes D's place when the noise is estimated: (14).

        D' = v0 / (v0 - 2) I - (v0 + m) / (v0 + m - 2) W, on v0 > 2 degrees of freedom.
        """
        if np.isinf(df):
            return 0.0, 1.0
        return 2 * self.m / ((df - 2) * (df + self.m - 2)), (df + self.m) / (df + self.m - 2)


def effective_dimension(eigenvalues: Array) -> float:
    """e(B): the trace over the largest eigenvalue: equation (15)."""
    top = eigenvalues.max(initial=0.0)
    return float(eigenvalues.sum() / top) if top > 0 else 0.0
