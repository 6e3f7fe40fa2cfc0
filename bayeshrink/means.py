"""The paper's normal-means problem, posed as a regression on whitened observations."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Array
from .core.linear.aliasing import Aliasing
from .core.linear.covariance import as_covariance, covariance_root, semidefinite_root
from .core.linear.least_squares import LeastSquares
from .core.linear.triangle import Triangle, triangular
from .core.posterior.joint import joint_logpdf
from .core.priors.builtin import Prior
from .errors import DataError, ShrinkError
from .formula.expression import Expression
from .formula.matrices import column_design
from .formula.terms import MAX_COLUMNS
from .model import Model
from .prediction import Prediction
from .results import ShrinkResults, either
from .rows import Batch, HeldRows, Rows, TrainingRows


class ShrinkMeans(Model):
    """Observe y ~ N(mu, cov), and predict another draw with the same mean and any covariance.

    Its results take that future covariance wherever a regression takes `new_data`; the default is
    `cov`. A zero eigenvalue there means that a direction is unobserved, not that it is exact.

    Args:
        y: The observed vector. A Series gives the means their names.
        cov: Its known, positive definite covariance: a matrix, its diagonal or one variance.
        prior: As for ShrinkOLS. Every mean is shrunk.
        center: The values to shrink toward, in order or by name. The default is zero.
    """

    def __init__(
        self, y: Any, cov: Any, *, prior: str | Prior = "stein", center: Any = None
    ) -> None:
        try:
            values = np.array(y, dtype=float)
        except (TypeError, ValueError) as error:
            raise DataError("y must be a vector of numbers.") from error
        if values.ndim != 1 or not 0 < len(values) <= MAX_COLUMNS or not np.isfinite(values).all():
            raise DataError(f"y must be a vector of 1 to {MAX_COLUMNS:,} finite numbers.")
        d = len(values)
        names = (
            list(map(str, y.index))
            if isinstance(y, pd.Series)
            else [f"mu{i + 1}" for i in range(d)]
        )
        if len(set(names)) < d:
            raise DataError("y repeats a label. Give each mean its own.")
        whitener = np.linalg.inv(covariance_root("cov", cov, names))
        rows = np.c_[whitener, whitener @ values, whitener.sum(axis=1)]
        log_precision = 2 * np.linalg.slogdet(whitener)[1]
        self.design = column_design(names, Expression("y", "c0", ["y"]), positional=False)
        self.least_squares = LeastSquares(Triangle(triangular(rows), d, log_precision), d)
        if isinstance(center, Real):
            center = np.full(d, center)
        self._configure(prior, "0", center, sigma=1.0)

    def fit(self) -> "MeansResults":
        return MeansResults(self)

    def future_root(self, future_cov: Any, weights: Any = None) -> Array:
        """L, of full column rank, with L L' the future covariance."""
        if weights is not None:
            raise ShrinkError("ShrinkMeans takes no weights. Scale the future covariance instead.")
        if future_cov is None:
            return self.least_squares.basis
        name = "The future covariance"
        root = semidefinite_root(name, as_covariance(name, future_cov, self.design.names))
        if not root.size:
            raise ShrinkError(
                "The future covariance is zero, which means that nothing is observed."
            )
        return root

    def future(self, new_data: Any, weights: Any) -> Triangle:
        whitener = _whitener(self.future_root(new_data, weights))
        return Triangle.empty(whitener.shape[1]).add(whitener)

    def rows(self, new_data: Any, weights: Any, aliasing: Aliasing) -> Rows:
        """One row a mean. A coordinate that is not wholly observed has no response."""
        root = self.future_root(new_data, weights)
        observed = np.einsum("ij,ji->i", root, _whitener(root)) > 1 - 1e-9
        precision = observed / np.where(observed, (root**2).sum(axis=1), 1.0)
        batch = Batch(slice(0, len(root)), np.eye(len(root)), 0.0, precision)
        return HeldRows(pd.Index(self.design.names), [batch])

    def describe_future(self, at_training_rows: bool, rows: int) -> str:
        return f"a new draw with {'the same' if at_training_rows else 'this future'} covariance"

    def training_rows(self) -> TrainingRows:
        raise ShrinkError("ShrinkMeans has one observation of each mean, so none can be left out.")

    def source(self, data: Any, weights: Any, labelled: bool = False) -> Any:
        raise ShrinkError("To score a new draw y, use get_prediction(future_cov).joint_logpdf(y).")


def _whitener(root: Array) -> Array:
    square = root.shape[0] == root.shape[1]
    return np.asarray(np.linalg.inv(root) if square else np.linalg.pinv(root, rcond=0), float)


class MeansResults(ShrinkResults):
    """ShrinkResults in which `new_data` is a future covariance."""

    model: ShrinkMeans

    def get_prediction(self, new_data: Any = None, weights: Any = None, *, exog: Any = None) -> Any:
        future_cov = either(new_data, exog)
        rows = self.model.rows(future_cov, weights, self._aliasing)
        prediction = MeansPrediction(self._solver, rows, self.model.design.response.expression)
        prediction.root = self.model.future_root(future_cov)
        return prediction

    @property
    def resid(self) -> pd.Series:
        return self._labelled(self._ls.params - self._posterior.params)


class MeansPrediction(Prediction):
    """A Prediction whose rows have correlated noise, of covariance root @ root.T."""

    root: Array

    def joint_logpdf(self, y: Any) -> float:
        """The density of y's projection on the observed directions."""
        whitener, y = _whitener(self.root), self._responses(y)
        y = np.where(self.root.any(axis=1), y, 0.0)  # An unobserved coordinate may be missing.
        if np.isnan(y).any():
            raise DataError(
                "y has a missing value. Give that coordinate a future variance of zero."
            )
        rows = Triangle.empty(len(y) + 1).add(np.c_[whitener, whitener @ y])
        log_volume = np.log(np.abs(triangular(self.root).diagonal())).sum()
        return joint_logpdf(self._posterior, rows) - float(log_volume)

    def _errors(self, batch: Batch, sigma: Array, rng: np.random.Generator) -> Array:
        errors = rng.standard_normal((len(sigma), self.root.shape[1])) @ self.root.T
        return np.where(np.isnan(batch.noise), np.nan, errors)
