"""Coefficients and measures of fit. Every access returns a new object."""

import numpy as np
import pandas as pd

from ..analysis import statistics
from ..arrays import reserve
from ..core.priors.builtin import Prior
from .base import Base
from .foreign import refuse_statsmodels


class Estimates(Base):
    @property
    def prior(self) -> Prior:
        return self.solution.prior

    @property
    def params(self) -> pd.Series:
        """Posterior means. An aliased column has NaN."""
        return self._per_coefficient(self.solution.posterior.params)

    @property
    def bse(self) -> pd.Series:
        """Posterior standard errors, on the t scale, so that the flat prior gives OLS's."""
        return self._per_coefficient(statistics.standard_errors(self.solution))

    def cov_params(self) -> pd.DataFrame:
        """The posterior covariance, in the convention of `bse`."""
        reserve(self.sample.ls.p**2, "The covariance matrix")
        table = self._per_coefficient(statistics.covariance(self.solution))
        return table.set_axis(table.index.copy(), axis=1)

    def credible_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Equal-tailed posterior intervals. They are not confidence intervals: see `conf_int`."""
        return self._per_coefficient(statistics.credible_bounds(self.solution, alpha))

    @property
    def aliased(self) -> list[str]:
        """The columns that repeat earlier ones, and so have no coefficient."""
        return [self.sample.design.names[j] for j in self.solution.aliasing.aliased]

    @property
    def scale(self) -> float:
        """The noise variance: the posterior's estimate, or sigma squared."""
        refuse_statsmodels(self.solution, "scale")
        return self.solution.posterior.component.scale

    @property
    def shrinkage(self) -> float:
        """The mean fraction removed from the shrunk directions, from 0 to 1."""
        return self.solution.posterior.component.shrinkage

    @property
    def edf(self) -> float:
        """The effective number of coefficients."""
        return self.solution.posterior.component.edf

    # As in statsmodels, for the shrunken coefficients.

    @property
    def nobs(self) -> int:
        return self.sample.ls.n

    @property
    def df_resid(self) -> int:
        return self.sample.ls.df

    @property
    def df_model(self) -> int:
        return statistics.df_model(self.solution)

    @property
    def ssr(self) -> float:
        refuse_statsmodels(self.solution, "ssr")
        return statistics.ssr(self.solution)

    @property
    def rsquared(self) -> float:
        """Centred if the model spans the constant. An offset is taken off the response first."""
        return statistics.rsquared(self.solution)

    @property
    def rsquared_adj(self) -> float:
        """Adjusted for the effective number of coefficients."""
        total_df = self.df_model + self.df_resid
        return 1 - (1 - self.rsquared) * statistics.ratio(total_df, self.nobs - self.edf)

    @property
    def llf(self) -> float:
        """The log likelihood at `params`, maximised over the noise unless sigma is known."""
        refuse_statsmodels(self.solution, "llf")
        return statistics.log_likelihood(self.solution)

    @property
    def aic(self) -> float:
        return -2 * self.llf + 2 * self.edf

    @property
    def bic(self) -> float:
        return -2 * self.llf + float(np.log(self.nobs)) * self.edf
