"""A scikit-learn estimator, on the same core as ShrinkOLS."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .api.model import ShrinkOLS
from .api.prediction import Prediction
from .api.results import Model, ShrinkResults
from .arrays import Array, reserve
from .core.linear.least_squares import LeastSquares
from .core.priors.builtin import Flexible, Prior, Targeted, as_prior
from .errors import DataError, import_extra
from .formula.matrices import NamedMatrix

import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, RegressorMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

_FORMATS = {"dtype": np.float64, "accept_sparse": "csr"}


class ShrinkRegressor(RegressorMixin, BaseEstimator):
    """Linear regression with a shrinkage prior, and exact predictive intervals.

    Args:
        prior: As for ShrinkOLS. The default here is "ridge", because it accepts whatever a
            pipeline produces: collinear columns, or more columns than rows.
        fit_intercept: Whether to add a constant column.
        sigma: The noise standard deviation, if it is known.

    Attributes:
        coef_, intercept_: Posterior means. An aliased column has 0. Under "flexible" they are
            the straight line closest to the fit, and not what `predict` uses.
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
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2, **_FORMATS)
        prior, weights = as_prior(self.prior), _frequencies(sample_weight)
        if isinstance(prior, Flexible) and weights is not None:
            (X, y), weights = _repeated(X, y, weights), None
        if isinstance(prior, Targeted):
            prior = Targeted(self._columns(self._checked(prior.new_data)), prior.weights)
        exog = NamedMatrix(self._columns(X), self._names())
        model = ShrinkOLS(y, exog, prior=prior, sigma=self.sigma, weights=weights)
        sample, ls = model.sample, model.sample.ls
        if weights is not None:
            count = round(np.broadcast_to(weights, len(y)).sum())
            ls = LeastSquares(replace(ls.triangle, rows=count), ls.p, ls.distinct)
        fit = Model(replace(sample, ls=ls), model.problem).fit().solution
        self.results_ = ShrinkResults(
            Model(replace(sample.detached(), ls=ls), fit.problem), fit.detached()
        )
        params = np.nan_to_num(fit.posterior.params)
        self.intercept_ = float(params[0]) if self.fit_intercept else 0.0
        self.coef_ = params[int(self.fit_intercept) :]
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _names(self) -> list[str]:
        names = list(
            getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        )
        constant = "const"
        while constant in names:
            constant += "_"
        return [constant, *names] if self.fit_intercept else names

    def _columns(self, X: Any) -> Array:
        if sparse.issparse(X):
            reserve(X.shape[0] * X.shape[1], "The dense copy of X")
            X = X.toarray()
        return np.column_stack([np.ones(len(X)), X]) if self.fit_intercept else X

    def _checked(self, X: Any) -> Any:
        return validate_data(self, X, reset=False, **_FORMATS)

    def _validated(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._checked(X)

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
        fit = self.results_.solution
        if fit.richer or fit.idle or len(fit.aliasing.aliased):  # It is more than X @ coef_.
            return self.results_.predict(self._columns(X)).to_numpy()
        return X @ self.coef_ + self.intercept_

    def predict_interval(self, X: Any, alpha: float = 0.05) -> Array:
        """Equal-tailed 1 - alpha intervals for new responses, of shape (rows, 2)."""
        return self.predict_distribution(X).conf_int(obs=True, alpha=alpha)


def _frequencies(sample_weight: Any) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if not (np.isfinite(weights).all() and weights.any()):
        raise DataError("sample_weight must be finite, with at least one non-zero weight.")
    return weights / min(1.0, np.abs(weights[weights != 0]).mean())


def _repeated(X: Any, y: Array, weights: Array) -> tuple[Any, Array]:
    """A model of the noise would take a row's weight for its precision, so the row is copied."""
    counts = np.broadcast_to(weights, len(y))
    if (counts < 0).any() or (counts % 1).any():
        raise DataError(
            'Under prior="flexible", sample_weight must hold whole counts. For precision weights, '
            "use ShrinkOLS(y, X, weights=...)."
        )
    reserve(counts.sum() * X.shape[1], "The rows that sample_weight counts")
    rows = np.repeat(np.arange(len(y)), counts.astype(int))
    return X[rows], y[rows]
