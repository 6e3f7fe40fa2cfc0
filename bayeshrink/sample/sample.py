"""A design, its totals, and its rows if they are at hand."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ..core.block import Block
from ..core.linear.aliasing import Aliasing
from ..core.linear.least_squares import LeastSquares
from ..core.linear.triangle import Triangle
from ..data.frames import read_weights
from ..data.sources import InMemory, Source
from ..errors import DataError, ShrinkWarning
from ..formula.design import Design
from ..formula.new_rows import new_source
from ..formula.survey import no_rows
from .rows import NewRows, Rows, TrainingRows
from .totals import Totals

_TYPICAL = 5  # Against weights this many times larger or smaller, a default of 1 is suspect.


@dataclass(frozen=True)
class Sample:
    design: Design
    ls: LeastSquares
    incomplete: int = 0  # Rows dropped for missing values.
    weighted: bool = False
    weight_column: str | None = None
    source: Source | None = None

    without_rows: ClassVar[str] = (
        "This needs the training rows, which a saved fit does not hold, nor a copy of a fit to "
        "partitioned data. Refit, or pass the rows to a method that takes them."
    )

    def __getstate__(self) -> dict[str, Any]:
        """A stream or a Dask frame stays behind: it may not pickle, or exist elsewhere."""
        return vars(self) if isinstance(self.source, InMemory) else vars(self) | {"source": None}

    def training(self) -> TrainingRows:
        if self.source is None:
            raise DataError(self.without_rows)
        return TrainingRows(self.design, self.source, self.ls.n)

    def new(self, data: Any, weights: Any, aliasing: Aliasing, scored: bool = False) -> NewRows:
        weights = self.weight_column if weights is None else weights
        typical = np.exp(self.ls.triangle.log_weights / self.ls.n)
        if weights is None and not 1 / _TYPICAL <= typical <= _TYPICAL:
            warnings.warn(
                f"The new rows get a weight of 1, but the training rows' were typically "
                f"{typical:.3g}. That sets the noise of a new response, so pass weights=.",
                ShrinkWarning,
                stacklevel=4,
            )
        source = new_source(self.design, data, weights, scored)
        return NewRows(self.design, source, aliasing, scored)

    def rows(self, new_data: Any, weights: Any, aliasing: Aliasing) -> Rows:
        """The rows to predict: by default, those that were fitted."""
        if new_data is not None:
            return self.new(new_data, weights, aliasing)
        rows = self.training()
        if weights is None:
            return rows
        if isinstance(weights, str):
            raise DataError("Without new_data, weights must be numbers, not a column's name.")
        return replace(rows, weights=read_weights(rows.align(weights, "weights")))

    def future(self, new_data: Any, weights: Any) -> Triangle:
        """The triangle of the weighted design of the rows whose responses are to come."""
        ls = self.ls
        if new_data is None and weights is None:
            return Triangle(ls.x, ls.n)
        rows = self.rows(new_data, weights, ls.aliasing)
        if isinstance(rows, NewRows):
            triangle = rows.fold(partial(_stacked, ls.p), Triangle.merge)
        else:
            triangle = _stacked(ls.p, rows.blocks())
        if not triangle.rows:
            raise DataError("new_data has no complete row that can be predicted.")
        return triangle

    def describe_future(self, rows: int | None) -> str:
        """`rows` is None for the training rows."""
        if rows is None:
            return f"new responses at the {self.ls.n:,} training rows"
        return "this new row" if rows == 1 else f"these {rows:,} new rows"


def read_sample(design: Design, source: Source, weights: Any, missing: str) -> Sample:
    """Make the one pass that least squares needs."""
    totals = source.fold(partial(Totals.of, design, missing), Totals.merge, design.chunk_size)
    if not totals.triangle.rows:
        raise no_rows(source)
    ls, column = (
        totals.least_squares(len(design.names)),
        weights if isinstance(weights, str) else None,
    )
    return Sample(design, ls, totals.incomplete, weights is not None, column, source)


def _stacked(p: int, blocks: Iterable[Block]) -> Triangle:
    triangle = Triangle.empty(p)
    for block in blocks:
        if np.isnan(block.noise).any():
            block = block.take(np.flatnonzero(~np.isnan(block.noise)))
        triangle = triangle.add(np.array(block.x, order="F"), block.weights)
    return triangle
