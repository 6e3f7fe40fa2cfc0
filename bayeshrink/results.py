"""The results of a fit. Each method hands over to the module that does the work."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from narwhals.dependencies import is_dask_dataframe

from . import diagnostics, validation
from .core.priors.builtin import Prior
from .errors import DataError, ShrinkError
from .estimates import Estimates
from .lazy import LazyPrediction
from .prediction import Prediction, means
from .report import plots, stargazer
from .report.dominance import DominanceReport

if TYPE_CHECKING:
    from statsmodels.iolib.summary import Summary


class ShrinkResults(Estimates):
    """A fitted model. Wherever `new_data` is None, the rows are those that were fitted."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """stargazer reads this to choose a translator, and may be imported after the fit."""
        stargazer.register_if_imported(type(self))
        return type(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model,)

    def with_prior(self, prior: str | Prior) -> Self:
        """The same model under another prior, with no pass over the data."""
        return type(self)(self.model.with_prior(prior))

    @cached_property
    def ols(self) -> Self:
        """The least-squares fit of the same model."""
        self._require_least_squares("ols")
        return self.with_prior("flat")

    def _require_least_squares(self, what: str) -> None:
        ls = self._ls
        if not self._has_ols:
            raise DataError(
                f"{what} needs least squares, which does not exist here: {ls.n} rows for {ls.p} "
                "coefficients leave no residual degrees of freedom. Use loo() to judge the fit."
            )

    def summary(self, alpha: float = 0.05) -> "Summary":
        """The shrunken coefficients beside OLS's, with notes, as text, HTML, LaTeX or CSV."""
        from .report.summary import summarise

        return summarise(self, alpha)

    def __repr__(self) -> str:
        what = self.model.formula or self.model.endog_names
        return (
            f"<{type(self).__name__}: {what}; {self.nobs:,} rows, {self.prior.label} prior, "
            f"shrinkage {self.shrinkage:.1%}>"
        )

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    # Prediction.

    def predict(self, new_data: Any = None, *, exog: Any = None) -> pd.Series:
        """Predictive means, one for each input row; lazy for a Dask frame."""
        new_data = either(new_data, exog)
        weights = None if new_data is None or not self.model.weighted else 1.0
        if is_dask_dataframe(new_data):
            return LazyPrediction(self, new_data, weights).predicted_mean
        rows = self.model.rows(new_data, weights, self._aliasing)
        return pd.Series(means(rows, self._posterior.params), rows.index, copy=False)

    def get_prediction(self, new_data: Any = None, weights: Any = None, *, exog: Any = None) -> Any:
        """The Prediction of some rows; for a Dask frame, a LazyPrediction.

        Args:
            weights: The rows' precision weights. The default is 1, or the column that weighted
                the fit.
        """
        new_data = either(new_data, exog)
        if is_dask_dataframe(new_data):
            return LazyPrediction(self, new_data, weights)
        rows = self.model.rows(new_data, weights, self._aliasing)
        return Prediction(self._solver, rows, self.model.design.response.expression)

    @property
    def fittedvalues(self) -> pd.Series:
        return self.predict()

    @property
    def resid(self) -> pd.Series:
        """The response less `fittedvalues`, unweighted."""
        rows, out = self.model.training_rows(), np.empty(self.nobs)
        for batch in rows.batches():
            out[batch.where] = batch.y - batch.x @ self._posterior.params
        return pd.Series(out, rows.index, copy=False)

    # How well it predicts.

    def log_score(self, data: Any, weights: Any = None, *, endog: Any = None) -> float:
        """The mean log predictive density of complete, labelled rows. Higher is better.

        Args:
            endog: The responses, if `data` holds only the predictors.
        """
        return validation.log_score(self, data, weights, endog)

    def loo(self) -> pd.DataFrame:
        """Each training row as predicted by all the others.

        Columns: `observed`, `mean`, `resid`, `log_score`, and `pit`, the predictive cdf at the
        observed value. A row that the others cannot predict has NaN.
        """
        return validation.loo(self)

    def compare_priors(
        self, priors: Iterable[Any] | None = None, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Does shrinkage help on these data? One row a prior, judged by `loo`.

        Columns: `log_score`; its `gain` over OLS, with the paired standard error `gain_se`;
        `rmse`; the `coverage` of 1 - alpha intervals; `shrinkage`; the number of `rows` scored,
        which every prior can predict; and the `guarantee` for new responses at the training rows.
        """
        return validation.compare_priors(self, priors, alpha)

    # Whether it is safe.

    def risk(
        self,
        params: Any = None,
        new_data: Any = None,
        *,
        sigma: float | None = None,
        seed: int = 0,
        weights: Any = None,
        draws: int | None = None,
        exog: Any = None,
    ) -> pd.Series:
        """The Kullback-Leibler risk, in nats, of the joint density of the new rows.

        Returns `risk`, `flat_risk`, `gain` (their difference) and its simulation error `se`.

        Args:
            params, sigma: The truth to assume. The default is the least-squares estimates.
            draws: The number of simulated samples. By default there are enough for se < 0.002.
        """
        study = diagnostics.Study(self, either(new_data, exog), weights, sigma, seed)
        return study.risk(params, draws)

    def risk_curve(
        self,
        new_data: Any = None,
        *,
        signals: Any = None,
        direction: Any = None,
        seed: int = 0,
        weights: Any = None,
        exog: Any = None,
    ) -> pd.DataFrame:
        """`risk`, and the plug-in density's, as the true coefficients move away from the center.

        Args:
            signals: Distances of the shrunk coefficients from the center, in standard errors.
            direction: Coefficients that give the direction. The default is least squares'.
        """
        study = diagnostics.Study(self, either(new_data, exog), weights, None, seed)
        return study.curve(signals, direction)

    def dominance(
        self, new_data: Any = None, weights: Any = None, *, seed: int = 0, exog: Any = None
    ) -> DominanceReport:
        """Whether these predictions are nowhere worse than least squares', and by how much."""
        return diagnostics.Study(self, either(new_data, exog), weights, None, seed).report()

    # Files.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit to a versioned file, with no pickle and no training rows."""
        from .storage.archive import save

        save(self, path)

    @staticmethod
    def load(
        path: str | os.PathLike[str],
        functions: Mapping[str, Any] | None = None,
        prior: Prior | None = None,
    ) -> "ShrinkResults":
        """Open a saved fit.

        Args:
            functions: The formula's own functions, by the names that it calls them.
            prior: The prior, if it was of the user's own class.
        """
        from .storage.archive import load

        return load(path, functions or {}, prior)

    plot_coefficients = plots.plot_coefficients
    plot_prediction = plots.plot_prediction
    plot_risk = plots.plot_risk
    plot_calibration = plots.plot_calibration


def either(new_data: Any, exog: Any) -> Any:
    if new_data is not None and exog is not None:
        raise ShrinkError("Pass new_data or exog, which means the same, but not both.")
    return exog if new_data is None else new_data
