"""Inference from a sandwich covariance, which may be singular or even indefinite."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Array
from .aliasing import lengths
from .inference import Inference, Tests


@dataclass(frozen=True, kw_only=True)
class Sandwich(Inference):
    """The covariance is root @ root.T - deficit @ deficit.T.

    Attributes:
        deficit: It has columns only under two-way clustering, which subtracts one estimate from
            the sum of two others. A combination whose variance is then negative has no test.
        df_denom: Of joint tests, which statsmodels refers to F even where `df` is infinite.
    """

    cov_type: str
    deficit: Array
    df_denom: float

    def tests(self, matrix: Array | None = None) -> Tests:
        tests, deficit = super().tests(matrix), self.deficit
        lack = lengths((deficit if matrix is None else matrix @ deficit).T)
        with np.errstate(invalid="ignore"):
            return tests._replace(se=np.sqrt((tests.se - lack) * (tests.se + lack)))

    def wald(self, matrix: Array, null: Any = 0.0) -> tuple[float, int, float]:
        """F is NaN if the clusters are too few for so many restrictions."""
        tests = self.tests(matrix)
        if not np.all(tests.se > 0):
            return np.nan, len(matrix), self.df_denom
        standard = matrix / tests.se[:, None]
        rank = int(np.linalg.matrix_rank(standard * lengths(self.root.T)))
        values, vectors = np.linalg.eigh(covariance(self, standard, standard))
        values, scores = values[-rank:], tests.statistic(null) @ vectors[:, -rank:]
        definite = values[0] > len(matrix) * np.finfo(float).eps * values[-1]
        return float(np.mean(scores**2 / values)) if definite else np.nan, rank, self.df_denom


def covariance(inference: Inference, a: Array, b: Array) -> Array:
    """Between a @ params and b @ params."""
    product = (a @ inference.root) @ (b @ inference.root).T
    if isinstance(inference, Sandwich):
        product -= (a @ inference.deficit) @ (b @ inference.deficit).T
    return product
