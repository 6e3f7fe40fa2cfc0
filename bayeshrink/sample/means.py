"""The paper's normal-means problem, posed as a regression on whitened observations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..core.block import Block
from ..core.linear.aliasing import Aliasing
from ..core.linear.covariance import as_covariance, covariance_root, semidefinite_root
from ..core.linear.least_squares import LeastSquares
from ..core.linear.triangle import Triangle, triangular
from ..core.posterior.component import Draws
from ..core.posterior.functionals import Functionals
from ..core.posterior.posterior import Posterior
from ..errors import DataError, ShrinkError
from ..formula.expression import Expression
from ..formula.matrices import column_design
from ..formula.terms import MAX_COLUMNS
from .rows import Rows
from .sample import Sample


class MeansSample(Sample):
    """A future covariance takes the place of new rows."""

    without_rows = (
        "ShrinkMeans has one observation of each mean, so none can be left out, and it has no "
        "rows. To score a new draw y, use get_prediction(future_cov).joint_logpdf(y)."
    )

    def rows(self, new_data: Any, weights: Any, aliasing: Aliasing) -> "MeansRows":
        if weights is not None:
            raise ShrinkError("ShrinkMeans takes no weights. Scale the future covariance instead.")
        names, root, name = self.design.names, self.ls.basis, "The future covariance"
        if new_data is not None:
            root = semidefinite_root(name, as_covariance(name, new_data, names))
        if not root.size:
            raise ShrinkError(f"{name} is zero, which means that nothing is observed.")
        return MeansRows(names, self.ls.params, root)

    def future(self, new_data: Any, weights: Any) -> Triangle:
        whitener = self.rows(new_data, weights, self.ls.aliasing).whitener
        return Triangle.empty(whitener.shape[1]).add(whitener)

    def describe_future(self, rows: int | None) -> str:
        return f"a new draw with {'the same' if rows is None else 'this future'} covariance"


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
        square = self.root.shape[0] == self.root.shape[1]
        inverse = np.linalg.inv(self.root) if square else np.linalg.pinv(self.root, rcond=0)
        return np.asarray(inverse, float)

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
