"""The paper's normal-means problem, posed as a regression on whitened observations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..core.block import Block
from ..core.fit import Fit
from ..core.linear.aliasing import TOLERANCE, Aliasing, lengths
from ..core.linear.covariance import as_covariance, by_label, covariance_root, semidefinite_root
from ..core.linear.least_squares import LeastSquares
from ..core.linear.triangle import Triangle, triangular
from ..core.posterior.component import Draws
from ..core.posterior.functionals import Functionals
from ..core.posterior.posterior import Posterior
from ..core.priors.canonical import Submodel
from ..errors import DataError, ShrinkError
from ..formula.expression import Expression
from ..formula.limits import MAX_COLUMNS
from ..formula.matrices import column_design
from .rows import Rows
from .sample import Sample

# Rounding moves a risk by about 1e-16 nats times the ratio of two scales, so by 1e-6 at this one.
_WIDEST_RATIO = 1e10


class MeansSample(Sample):
    """A future covariance takes the place of new rows."""

    without_rows = (
        "ShrinkMeans has one observation of each mean, so none can be left out, and it has no "
        "rows. To score a new draw y, use get_prediction(future_cov).joint_logpdf(y)."
    )

    def rows(
        self, new_data: Any, weights: Any, aliasing: Aliasing, unseen: str = "raise"
    ) -> "MeansRows":
        if weights is not None:
            raise ShrinkError("ShrinkMeans takes no weights. Scale the future covariance instead.")
        names, root, name = self.design.names, self.ls.basis, "The future covariance"
        if new_data is not None:
            root = semidefinite_root(name, as_covariance(name, new_data, names))
        if not root.size:
            raise ShrinkError(f"{name} is zero, which means that nothing is observed.")
        sd = lengths(root[root.any(axis=1)].T)
        if root.shape[1] < len(sd):
            ratio = max(sd.max() / sd.min(), np.linalg.cond(root))
            _check_ratio(ratio, "is singular, and its standard deviations differ")
        return MeansRows(names, self.ls.params, root)

    def to_predict(
        self, fit: Fit, new_data: Any, weights: Any, unseen: str = "raise", once: bool = False
    ) -> Rows:
        return self.rows(new_data, weights, fit.aliasing)

    def future(self, new_data: Any, weights: Any, unseen: str = "raise") -> Triangle:
        whitener = self.rows(new_data, weights, self.ls.aliasing).whitener
        gains = np.linalg.svd(whitener @ self.ls.basis, compute_uv=False)
        _check_ratio(
            gains[0] / max(gains[-1], 1.0),
            "has standard deviations that, as shares of cov's, differ",
        )
        return Triangle.empty(whitener.shape[1]).add(whitener)

    def describe_future(self, rows: int | None) -> str:
        return f"a new draw with {'the same' if rows is None else 'this future'} covariance"


def _check_ratio(ratio: float, fault: str) -> None:
    if ratio > _WIDEST_RATIO:
        raise ShrinkError(
            f"The future covariance {fault} between directions by a ratio of {ratio:.0e}. Past "
            f"{_WIDEST_RATIO:.0e}, rounding would spoil the answer. Put the means in like units, "
            "or raise the smallest future variances."
        )


def read_toward(toward: Any, names: list[str]) -> Submodel:
    """What to leave free: nothing, the common mean, or the span of some covariates."""
    if toward is None or (isinstance(toward, str) and toward == "0"):
        return Submodel((), constant=False)
    covariates = np.ones((len(names), 1))
    if not (isinstance(toward, str) and toward == "1"):
        covariates = _covariates(toward, names)
    size = np.abs(covariates).max(axis=0)
    u, s, _ = np.linalg.svd(covariates[:, size > 0] / size[size > 0], full_matrices=False)
    return Submodel((), constant=False, span=u[:, s > TOLERANCE * s.max(initial=0.0)])


def _covariates(toward: Any, names: list[str]) -> Array:
    wanted = f'"1", "0" or a matrix of numbers with a row for each of the {len(names)} means'
    if np.ndim(toward if hasattr(toward, "shape") else np.array(toward, object)) not in (1, 2):
        raise ShrinkError(f"toward must be {wanted}, not {toward!r}.")
    table = pd.DataFrame(by_label("toward", toward, names, axes=1))
    if len(table) != len(names):
        raise ShrinkError(f"toward must be {wanted}, but it has {len(table)} rows.")
    numbers = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    if bad := list(table.columns[~np.isfinite(numbers).all(axis=0)]):
        raise DataError(
            f"toward's column {bad[0]!r} has a value that is missing, infinite or not a number. "
            "Fill any gaps, and code a factor with pd.get_dummies."
        )
    return numbers


def read_means(y: Any, cov: Any) -> MeansSample:
    try:
        values = np.array(y, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError("y must be a vector of numbers.") from error
    if values.ndim != 1 or not 0 < len(values) <= MAX_COLUMNS or not np.isfinite(values).all():
        raise DataError(f"y must be a vector of 1 to {MAX_COLUMNS:,} finite numbers.")
    d = len(values)
    names = (
        list(map(str, y.index)) if isinstance(y, pd.Series) else [f"mu{i + 1}" for i in range(d)]
    )
    if len(set(names)) < d:
        raise DataError("y repeats a label. Give each mean its own.")
    whitener = np.linalg.inv(covariance_root("cov", cov, names))
    r = triangular(np.c_[whitener, whitener @ values, whitener.sum(axis=1)])
    ls = LeastSquares(Triangle(r, d, 2 * np.linalg.slogdet(whitener)[1]), d)
    return MeansSample(column_design(names, Expression("y", "c0", ["y"]), positional=False), ls)


@dataclass(frozen=True)
class MeansRows(Rows):
    """One row a mean, with correlated noise of covariance root @ root.T."""

    names: list[str]
    observed: Array
    root: Array  # Of full column rank.

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.names)

    @property
    def whitener(self) -> Array:
        """The root's pseudo-inverse. A plain inverse, where it serves, is right in any units."""
        observed, inverse = self.root.any(axis=1), np.zeros(self.root.shape[::-1])
        root = self.root[observed]
        square = root.shape[0] == root.shape[1]
        inverse[:, observed] = np.linalg.inv(root) if square else np.linalg.pinv(root, rcond=0)
        return inverse

    def blocks(self) -> Iterator[Block]:
        """A coordinate that is not wholly observed has no response."""
        d, whole = len(self.names), np.einsum("ij,ji->i", self.root, self.whitener) > 1 - 1e-9
        precision = whole / np.where(whole, (self.root**2).sum(axis=1), 1.0)
        yield Block(slice(0, d), np.c_[np.eye(d), self.observed], d, weights=precision)

    def held(self) -> Rows:
        return self

    def joint_logpdf(self, posterior: Posterior, y: Array) -> float:
        """The density of y's projection on the observed directions."""
        y = np.where(self.root.any(axis=1), y, 0.0)  # An unobserved coordinate may be missing.
        if np.isnan(y).any():
            raise DataError(
                "y has a missing value. Give that coordinate a future variance of zero."
            )
        x = self.whitener
        block = Block(slice(0, len(x)), np.c_[x, x @ y], len(y))
        log_volume = float(np.log(np.abs(triangular(self.root).diagonal())).sum())
        return posterior.component.joint_logpdf([(Functionals(x), block)]) - log_volume

    def drawn(self, posterior: Posterior, draws: Draws, rng: Any) -> Iterator[tuple[Block, Array]]:
        for block in self.blocks():
            means = draws.means(Functionals(block.x))
            errors = rng.standard_normal((len(means), self.root.shape[1])) @ self.root.T
            yield block, np.where(np.isnan(block.noise), np.nan, means + errors)
