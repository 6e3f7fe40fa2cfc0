"""Coefficients, tests and fit statistics: labels on the core's arrays."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import patsy
from scipy import special

from .arrays import Array
from .core.decision.dominance import Verdict, verdict_by_rule
from .core.fit import solve
from .core.linear.aliasing import lengths
from .core.numerics.student import Student
from .core.posterior.quantiles import QuantileSolver
from .core.priors.builtin import Prior
from .errors import ShrinkError, listing
from .prediction import tails

if TYPE_CHECKING:
    from .model import Model


class Estimates:
    """The part of ShrinkResults that needs no rows. Every access returns a new object."""

    def __init__(self, model: "Model") -> None:
        self.model = model
        self._fit = solve(model.problem, model.least_squares)
        self._ls, self._posterior = self._fit.ls, self._fit.posterior
        self._aliasing = self._fit.canonical.aliasing
        self._solver = QuantileSolver(self._posterior)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.model.design.names)

    def _labelled(self, values: Array, aliased: Any = None) -> Any:
        """A Series, or a frame of bounds, with NaN for the aliased coefficients."""
        values = values.copy()
        values[self._aliasing.aliased if aliased is None else aliased] = np.nan
        kind = pd.Series if values.ndim == 1 else pd.DataFrame
        return kind(values, self._index.copy(), copy=False)

    # The posterior.

    @property
    def prior(self) -> Prior:
        return self.model.problem.prior

    @property
    def params(self) -> pd.Series:
        """Posterior means. An aliased column has NaN."""
        return self._labelled(self._posterior.params)

    @property
    def bse(self) -> pd.Series:
        """Posterior standard errors, on the t scale, so that the flat prior gives OLS's."""
        return self._labelled(np.sqrt(self._posterior.variance(self._posterior.basis)))

    def cov_params(self) -> pd.DataFrame:
        """The posterior covariance, in the convention of `bse`."""
        covariance = self._posterior.covariance()
        covariance[:, self._aliasing.aliased] = np.nan
        return self._labelled(covariance).set_axis(self._index.copy(), axis=1)

    def credible_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Equal-tailed posterior intervals. They are not confidence intervals: see `conf_int`."""
        post = self._posterior
        bounds = self._solver.solve(
            post.basis, np.zeros(len(post.basis)), tails(alpha), len(post.basis)
        )
        return self._labelled((bounds + post.center).T)

    @property
    def aliased(self) -> list[str]:
        """The columns that repeat earlier ones, and so have no coefficient."""
        return [self.model.design.names[j] for j in self._aliasing.aliased]

    @property
    def scale(self) -> float:
        """The noise variance: the posterior's estimate, or sigma squared."""
        return self._posterior.scale

    @property
    def shrinkage(self) -> float:
        """The mean fraction removed from the shrunk directions, from 0 to 1."""
        kept = self._posterior.mean_f[self._posterior.shrunk]
        return float(np.clip(1 - kept.mean(), 0, 1)) if len(kept) else 0.0

    @property
    def edf(self) -> float:
        """The effective number of coefficients."""
        return float(self._posterior.mean_f[: self._posterior.rank].sum())

    @property
    def _verdict(self) -> Verdict | None:
        """On new responses at the training rows, if that needs no simulation."""
        return verdict_by_rule(self._posterior, self.df_resid if self.use_t else np.inf)

    # Least squares' exact inference, which holds under any prior.

    @property
    def _ols_law(self) -> Student:
        return Student((self._ls.df or np.nan) if self.use_t else np.inf)

    @property
    def _ols_sigma(self) -> float:
        """NaN where least squares does not exist."""
        ls = self._ls
        lacking = self.prior.proper and ls.saturated
        return self.model.problem.sigma or (np.nan if lacking else np.sqrt(ls.rss / ls.df))

    @property
    def _has_ols(self) -> bool:
        return not np.isnan(self._ols_sigma)

    @property
    def _ols_bse(self) -> Array:
        return self._ols_sigma * lengths(self._ls.basis.T)

    @property
    def use_t(self) -> bool:
        """Whether tests use t, as they do unless sigma is known."""
        return self.model.problem.sigma is None

    @property
    def tvalues(self) -> pd.Series:
        """Least squares' t statistics, which are not params / bse."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._labelled(self._ls.params / self._ols_bse, self._ls.aliasing.aliased)

    @property
    def pvalues(self) -> pd.Series:
        """Least squares' two-sided p-values."""
        return self._labelled(2 * self._ols_law.cdf(-np.abs(self.tvalues.to_numpy())))

    def _ols_estimates(self, alpha: float) -> Array:
        """Columns: each estimate and its confidence bounds. An aliased coefficient has NaN."""
        reach, params = self._ols_law.ppf(tails(alpha)[0]) * self._ols_bse, self._ls.params
        table = np.c_[params, params + reach, params - reach]
        table[self._ls.aliasing.aliased] = np.nan
        return table

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Least squares' confidence intervals, stretched where needed to hold `params`."""
        (_, low, high), params = self._ols_estimates(alpha).T, self._posterior.params
        return self._labelled(np.c_[np.minimum(low, params), np.maximum(high, params)])

    def _contrast(self, hypothesis: Any) -> tuple[Array, Array, Array]:
        """The estimates of R b, their distance from the hypothesis, and their covariance's root."""
        try:
            constraint = patsy.DesignInfo(self.model.design.names).linear_constraint(hypothesis)
        except (patsy.PatsyError, ValueError) as error:
            raise ShrinkError(f"Cannot read the hypothesis {hypothesis!r}: {error}") from error
        ls, rows = self._ls, constraint.coefs
        if self._has_ols and not ls.aliasing.estimable(rows).all():
            aliased = listing(self.model.design.names[j] for j in ls.aliasing.aliased)
            raise ShrinkError(f"The data cannot test {hypothesis!r}, because {aliased} is aliased.")
        effect = rows @ ls.params
        return effect, effect - constraint.constants.ravel(), self._ols_sigma * rows @ ls.basis

    def t_test(self, r_matrix: Any) -> Any:
        """Least squares' test of each linear hypothesis, such as "x1 = x2, x3 = 0"."""
        from statsmodels.stats.contrast import ContrastResults

        effect, distance, root = self._contrast(r_matrix)
        sd = lengths(root.T)
        if self.use_t:
            return ContrastResults(effect=effect, t=distance / sd, sd=sd, df_denom=self.df_resid)
        return ContrastResults(effect=effect, statistic=distance / sd, sd=sd, distribution="norm")

    def f_test(self, r_matrix: Any) -> Any:
        """Least squares' joint test of linear hypotheses; chi-squared if sigma is known."""
        from statsmodels.stats.contrast import ContrastResults

        _, distance, root = self._contrast(r_matrix)
        sd, wald, rank = lengths(root.T), np.nan, len(root)
        if np.all(sd > 0):
            solution = np.linalg.lstsq(root / sd[:, None], distance / sd, rcond=1e-12)
            wald, rank = float(solution[0] @ solution[0]), int(solution[2])
        if self.use_t:
            return ContrastResults(F=wald / rank, df_num=rank, df_denom=self.df_resid)
        return ContrastResults(
            statistic=wald, distribution="chi2", df_denom=rank, dist_args=(rank,)
        )

    def compare_f_test(self, restricted: "Estimates") -> tuple[float, float, int]:
        """Least squares' F statistic, p-value and degrees of freedom for a nested model.

        statsmodels' anova_lm reads `ssr`, so it must be given the two fits' `ols`.
        """
        ls, df = self._ls, self._ls.rank - restricted._ls.rank
        if df < 1 or ls.n != restricted._ls.n:
            raise ShrinkError(
                "The restricted model must have fewer coefficients, and the same rows."
            )
        statistic = _ratio(restricted._ls.rss - ls.rss, df * self._ols_sigma**2)
        return statistic, self._f_tail(statistic, df), df

    def _f_tail(self, statistic: float, df: int) -> float:
        if self.use_t:
            return float(special.fdtrc(df, self.df_resid, max(statistic, 0)))
        return float(special.chdtrc(df, df * max(statistic, 0)))

    @property
    def fvalue(self) -> float:
        """Least squares' F statistic for all the terms but the constant."""
        return _ratio(self._ls.tss - self._ls.rss, self.df_model * self._ols_sigma**2)

    @property
    def f_pvalue(self) -> float:
        return self._f_tail(self.fvalue, self.df_model)

    # Fit statistics, as in statsmodels, for the shrunken coefficients.

    @property
    def nobs(self) -> int:
        return self._ls.n

    @property
    def df_resid(self) -> int:
        return self._ls.df

    @property
    def df_model(self) -> int:
        return self._ls.rank - (self._ls.constant is not None)

    @property
    def ssr(self) -> float:
        return self._ls.ssr(self._posterior.params)

    @property
    def rsquared(self) -> float:
        """Centred if the model spans the constant. An offset is taken off the response first."""
        return np.nan if self._ls.featureless else 1 - self.ssr / self._ls.tss

    @property
    def rsquared_adj(self) -> float:
        """Adjusted for the effective number of coefficients."""
        total_df = self.df_model + self.df_resid
        return 1 - (1 - self.rsquared) * _ratio(total_df, self.nobs - self.edf)

    @property
    def llf(self) -> float:
        """The log likelihood at `params`, maximised over the noise unless sigma is known."""
        n, sigma = self.nobs, self.model.problem.sigma
        variance = self.ssr / n if sigma is None else sigma**2
        if not variance:
            return np.inf
        deviance = n * np.log(2 * np.pi * variance) + self.ssr / variance
        return float(self._ls.triangle.log_weights - deviance) / 2

    @property
    def aic(self) -> float:
        return -2 * self.llf + 2 * self.edf

    @property
    def bic(self) -> float:
        return -2 * self.llf + float(np.log(self.nobs)) * self.edf


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom > 0 else np.nan
