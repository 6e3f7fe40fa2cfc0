"""Least squares' tests and confidence intervals, which hold under any prior."""

from typing import Any

import numpy as np
import pandas as pd

from ..analysis import statistics
from ..analysis.hypotheses import read_hypothesis
from ..analysis.nesting import nested_f
from ..errors import ShrinkError
from .base import Base


class Tests(Base):
    @property
    def use_t(self) -> bool:
        """Whether tests use t, as they do unless sigma is known or the errors are robust."""
        fit = self.solution
        return fit.robust.df != np.inf if fit.robust else fit.problem.sigma is None

    @property
    def cov_type(self) -> str:
        """Of least squares' errors, tests and intervals."""
        return self.solution.robust.cov_type if self.solution.robust else "nonrobust"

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
        if not np.isinf(df):
            return ContrastResults(F=f, df_num=rank, df_denom=df)
        return ContrastResults(
            statistic=f * rank, distribution="chi2", df_denom=rank, dist_args=(rank,)
        )

    def compare_f_test(self, restricted: Base) -> tuple[float, float, int]:
        """Least squares' F statistic, p-value and degrees of freedom for a nested model."""
        if not isinstance(restricted, Base):
            raise ShrinkError(
                f"restricted must be ShrinkResults, not {type(restricted).__name__}. For "
                "statsmodels' results, use res.to_statsmodels().compare_f_test(restricted)."
            )
        return nested_f(self.sample, self.solution, restricted.sample, restricted.solution)

    @property
    def fvalue(self) -> float:
        """Least squares' F statistic for all the terms but the constant."""
        return statistics.overall_f(self.solution)[0]

    @property
    def f_pvalue(self) -> float:
        return statistics.overall_f(self.solution)[1]
