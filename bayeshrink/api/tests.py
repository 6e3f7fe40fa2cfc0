"""Least squares' tests and confidence intervals, which hold under any prior."""

from typing import Any

import numpy as np
import pandas as pd

from ..analysis import statistics
from ..analysis.hypotheses import read_hypothesis
from ..errors import ShrinkError
from .base import Base


class Tests(Base):
    @property
    def use_t(self) -> bool:
        """Whether tests use t, as they do unless sigma is known."""
        return self.solution.problem.sigma is None

    @property
    def tvalues(self) -> pd.Series:
        """Least squares' t statistics, which are not params / bse."""
        return self._per_coefficient(self.solution.inference.tests().statistic())

    @property
    def pvalues(self) -> pd.Series:
        """Least squares' two-sided p-values."""
        return self._per_coefficient(self.solution.inference.tests().pvalue())

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Least squares' confidence intervals, stretched where needed to hold `params`."""
        _, low, high = statistics.ols_estimates(self.solution, alpha).T
        params = self.solution.posterior.params
        return self._per_coefficient(np.c_[np.minimum(low, params), np.maximum(high, params)])

    def t_test(self, r_matrix: Any) -> Any:
        """Least squares' test of each linear hypothesis, such as "x1 = x2, x3 = 0"."""
        from statsmodels.stats.contrast import ContrastResults

        matrix, null = read_hypothesis(self.solution, r_matrix)
        tests = self.solution.inference.tests(matrix)
        given = {"effect": tests.estimate, "sd": tests.se}
        if self.use_t:
            return ContrastResults(t=tests.statistic(null), df_denom=tests.df, **given)
        return ContrastResults(statistic=tests.statistic(null), distribution="norm", **given)

    def f_test(self, r_matrix: Any) -> Any:
        """Least squares' joint test of linear hypotheses; chi-squared if sigma is known."""
        from statsmodels.stats.contrast import ContrastResults

        f, rank, df = self.solution.inference.wald(*read_hypothesis(self.solution, r_matrix))
        if self.use_t:
            return ContrastResults(F=f, df_num=rank, df_denom=df)
        return ContrastResults(
            statistic=f * rank, distribution="chi2", df_denom=rank, dist_args=(rank,)
        )

    def compare_f_test(self, restricted: Base) -> tuple[float, float, int]:
        """Least squares' F statistic, p-value and degrees of freedom for a nested model."""
        big, small = self.sample.ls, restricted.sample.ls
        if (df := big.rank - small.rank) < 1 or big.n != small.n:
            raise ShrinkError(
                "The restricted model must have fewer coefficients, and the same rows."
            )
        return *statistics.f_against(self.solution, small.rss, df), df

    @property
    def fvalue(self) -> float:
        """Least squares' F statistic for all the terms but the constant."""
        return statistics.overall_f(self.solution)[0]

    @property
    def f_pvalue(self) -> float:
        return statistics.overall_f(self.solution)[1]
