"""A scikit-learn estimator, on the same core as ShrinkOLS."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from .api.model import ShrinkOLS
from .api.prediction import Prediction
from .api.results import Model
from .arrays import Array
from .core.linear.least_squares import LeastSquares
from .core.priors.builtin import Prior
from .errors import DataError, import_extra

import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, RegressorMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402


class ShrinkRegressor(RegressorMixin, BaseEstimator):
    """Linear regression with a shrinkage prior, and exact predictive intervals.

    Args:
        prior: As for ShrinkOLS. The default here is "ridge", because it accepts whatever a
            pipeline produces: collinear columns, or more columns than rows.
        fit_intercept: Whether to add a constant column.
        sigma: The noise standard deviation, if it is known.

    Attributes:
        coef_, intercept_: Posterior means. An aliased column has 0.
        results_: The ShrinkResults, which hold no training rows.
    """

    def __init__(
        self,
        prior: str | Prior = "ridge",
        *,
        fit_intercept: bool = True,
        sigma: float | None = None,
    ) -> None:
        self.prior, self.fit_intercept, self.sigma = prior, fit_intercept, sigma

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """As everywhere in scikit-learn, a `sample_weight` of 2 counts a row twice.

        Weights that average less than 1 are scaled up to average 1. ShrinkOLS's weights are
        precisions instead, whose unit does not matter.
        """
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64, ensure_min_samples=2)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if weights is not None:
            if not (np.isfinite(weights).all() and weights.any()):
                raise DataError("sample_weight must be finite, with at least one non-zero weight.")
            weights = weights / min(1.0, np.abs(weights[weights != 0]).mean())
        model = ShrinkOLS(y, self._columns(X), prior=self.prior, sigma=self.sigma, weights=weights)
        ls = model.sample.ls
        if weights is not None:  # They are frequencies.
            count = round(np.broadcast_to(weights, len(y)).sum())
            ls = LeastSquares(replace(ls.triangle, rows=count), ls.p, ls.distinct)
        self.results_ = Model(replace(model.sample, ls=ls, source=None), model.problem).fit()
        params = self.results_.params.fillna(0.0).to_numpy()
        self.intercept_ = float(params[0]) if self.fit_intercept else 0.0
        self.coef_ = params[int(self.fit_intercept) :]
        return self

    def _columns(self, X: Array) -> dict[str, Array]:
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(X.shape[1])])
        columns = dict(zip(names, X.T, strict=True))
        constant = "const"
        while constant in columns:
            constant += "_"
        return {constant: np.ones(len(X)), **columns} if self.fit_intercept else columns

    def _validated(self, X: Any) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64)

    def predict_distribution(self, X: Any) -> Prediction:
        """The exact predictive distribution of each row's response."""
        columns = self._columns(self._validated(X))
        return self.results_.get_prediction(columns, weights=1.0)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predictive means and, if asked, the standard error of each new response."""
        if return_std:
            prediction = self.predict_distribution(X)
            return prediction.predicted_mean, prediction.se_obs
        X = self._validated(X)
        if self.results_.aliased:  # Some rows may not be estimable.
            return self.results_.predict(self._columns(X)).to_numpy()
        return X @ self.coef_ + self.intercept_

    def predict_interval(self, X: Any, alpha: float = 0.05) -> Array:
        """Equal-tailed 1 - alpha intervals for new responses, of shape (rows, 2)."""
        return self.predict_distribution(X).conf_int(obs=True, alpha=alpha)
