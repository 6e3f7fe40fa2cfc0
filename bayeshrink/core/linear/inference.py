"""Classical inference on coefficients: one type, whatever the estimate of their covariance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ...arrays import Array
from .aliasing import Aliasing, lengths

_DEPENDENT = 1e-12  # Standardised hypotheses this near to dependent count as one.


class Tests(NamedTuple):
    """Of each of some linear combinations. `df` is infinite where the normal serves."""

    estimate: Array
    se: Array
    df: Any

    def statistic(self, null: Any = 0.0) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return (self.estimate - null) / self.se

    def pvalue(self, null: Any = 0.0) -> Array:
        return 2 * special.stdtr(self.df, -np.abs(self.statistic(null)))

    def bounds(self, alpha: float) -> tuple[Array, Array]:
        reach = -special.stdtrit(self.df, alpha / 2) * self.se
        return self.estimate - reach, self.estimate + reach


@dataclass(frozen=True)
class Inference:
    """Estimates with the covariance root @ root.T. Aliased coefficients are zero in both.

    Attributes:
        df: The degrees of freedom of a test; or a function that gives them for each row of a
            matrix of combinations.
        cov_type: statsmodels' name for the estimate of the covariance.
        approximate: The tests do not have exactly their level, even under the model.
    """

    params: Array
    root: Array
    df: float | Callable[[Array], Array]
    aliasing: Aliasing
    cov_type: str = "nonrobust"
    approximate: bool = False

    def tests(self, matrix: Array | None = None) -> Tests:
        """Of matrix @ params, by default of each coefficient. NaN where that is not estimable."""
        if matrix is None:
            estimate, root, lost = self.params.copy(), self.root, self.aliasing.aliased
        else:
            estimate, root = matrix @ self.params, matrix @ self.root
            lost = np.flatnonzero(~self.aliasing.estimable(matrix))
        estimate[lost], se, df = np.nan, lengths(root.T), self.df
        se[lost] = np.nan
        if callable(df):
            return Tests(estimate, se, df(np.eye(len(se)) if matrix is None else matrix))
        return Tests(estimate, se, df)

    def wald(self, matrix: Array, null: Any = 0.0) -> tuple[float, int, float]:
        """F for the hypothesis matrix @ params = null, and its two degrees of freedom."""
        tests = self.tests(matrix)
        df = float(np.min(tests.df))
        if not np.all(tests.se > 0):
            return np.nan, len(matrix), df
        root = matrix @ self.root / tests.se[:, None]
        solution, _, rank, _ = np.linalg.lstsq(root, tests.statistic(null), rcond=_DEPENDENT)
        return float(solution @ solution) / int(rank), int(rank), df


def f_tail(statistic: float, df_num: int, df_denom: float) -> float:
    """The p-value of an F statistic, which is chi-squared over df_num if df_denom is infinite."""
    if np.isinf(df_denom):
        return float(special.chdtrc(df_num, df_num * max(statistic, 0)))
    return float(special.fdtrc(df_num, df_denom, max(statistic, 0)))
