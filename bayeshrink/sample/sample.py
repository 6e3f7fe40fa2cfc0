"""A design, its totals, and its rows if they are at hand."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..core.block import Block
from ..core.fit import Fit
from ..core.linear.aliasing import Aliasing
from ..core.linear.least_squares import LeastSquares
from ..core.linear.triangle import Triangle
from ..data.columns import as_labels
from ..data.frames import read_weights
from ..data.sources import InMemory, Source
from ..errors import DataError, ShrinkError, warn
from ..formula.design import Design
from ..formula.new_rows import new_source
from ..formula.survey import gaps_by_column, no_rows
from .rows import NewRows, Rows, TrainingRows
from .spare import SpareColumns
from .totals import Totals

_LOPSIDED = 4  # With so many rows lost for each one kept, the loss is seldom meant.
_TYPICAL = 5  # Against weights this many times larger or smaller, a default of 1 is suspect.


@dataclass(frozen=True)
class Sample:
    design: Design
    ls: LeastSquares
    incomplete: int = 0  # Rows dropped for missing values.
    weighted: bool = False
    weight_column: str | None = None
    source: Source | None = None
    spare: SpareColumns | None = None

    without_rows: ClassVar[str] = (
        "This needs the training rows, which a saved fit does not hold, nor a copy of a fit to "
        "partitioned data. Refit, or pass the rows to a method that takes them."
    )

    def __getstate__(self) -> dict[str, Any]:
        """A stream or a Dask frame stays behind: it may not pickle, or exist elsewhere."""
        source = self.source if isinstance(self.source, InMemory) else None
        return vars(self) | {"source": source, "spare": None}

    def detached(self) -> Self:
        """Without its rows."""
        return replace(self, source=None, spare=None)

    def column(self, name: str) -> Any:
        """The labels of the rows fitted in any column of the data."""
        rows = self.training()
        if name in self.design.columns(labelled=True):
            source = rows.source
        elif self.spare is None:
            raise DataError(f"This fit holds no column {name!r}. Pass its values instead.")
        elif not (source := self.spare.source(name)).index.equals(rows.source.index):
            raise DataError(f"The data's rows have changed since the fit, so {name!r} is lost.")
        parts = [as_labels(chunk.columns[name]) for chunk in source.chunks(2**14)]
        values = np.concatenate([p.spread(p.values, None, object) for p in parts])[rows.positions]
        declared = all(p.declared and p.values == parts[0].values for p in parts)
        return pd.Categorical(values, parts[0].values) if declared else values

    def training(self) -> TrainingRows:
        if self.source is None:
            raise DataError(self.without_rows)
        return TrainingRows(self.design, self.source, self.ls.n)

    def new(
        self,
        data: Any,
        weights: Any,
        aliasing: Aliasing,
        scored: bool = False,
        unseen: str = "raise",
        once: bool = False,
    ) -> NewRows:
        """Rows that are to be read only `once` need not be guarded against change."""
        if unseen not in ("raise", "nan"):
            raise ShrinkError(f"unseen must be 'raise' or 'nan', not {unseen!r}.")
        weights = self.weight_column if weights is None else weights
        typical = np.exp(self.ls.triangle.log_weights / self.ls.n)
        if weights is None and not 1 / _TYPICAL <= typical <= _TYPICAL:
            warn(
                f"The new rows get a weight of 1, but the training rows' were typically "
                f"{typical:.3g}. That sets the noise of a new response, so pass weights=."
            )
        source = new_source(self.design, data, weights, scored, once)
        return NewRows(self.design, source, aliasing, scored, unseen)

    def rows(self, new_data: Any, weights: Any, aliasing: Aliasing, unseen: str = "raise") -> Rows:
        """The rows to predict: by default, those that were fitted."""
        if new_data is not None:
            return self.new(new_data, weights, aliasing, unseen=unseen)
        rows = self.training()
        if weights is None:
            return rows
        if isinstance(weights, str):
            raise DataError("Without new_data, weights must be numbers, not a column's name.")
        return replace(rows, weights=read_weights(rows.align(weights, "weights")))

    def to_predict(
        self, fit: Fit, new_data: Any, weights: Any, unseen: str = "raise", once: bool = False
    ) -> Rows:
        """As `rows`, screened for all that this fit cannot speak of."""
        if new_data is None:
            return self.rows(None, weights, fit.aliasing)
        rows = self.new(new_data, weights, fit.aliasing, unseen=unseen, once=once)
        return replace(rows, idle=fit.idle) if fit.idle else rows

    def future(self, new_data: Any, weights: Any, unseen: str = "raise") -> Triangle:
        """The triangle of the weighted design of the rows whose responses are to come."""
        ls = self.ls
        if new_data is None and weights is None:
            return Triangle(ls.x, ls.n)
        if new_data is None:
            triangle = _stacked(ls.p, self.rows(None, weights, ls.aliasing).blocks())
        else:
            rows = self.new(new_data, weights, ls.aliasing, unseen=unseen, once=True)
            triangle = rows.fold(partial(_stacked, ls.p), Triangle.merge)
        if not triangle.rows:
            raise DataError("new_data has no complete row that can be predicted.")
        return triangle

    def largest_term(self) -> str | None:
        """A sentence on the likeliest cause of too many columns, such as an identifier."""
        terms = self.design.terms if self.design.formula else []
        widest = max(terms, key=lambda term: len(term.columns), default=None)
        if widest is None or len(widest.columns) < 2:
            return None
        return f"The largest term, {widest.name!r}, has {len(widest.columns):,} columns."

    def describe_future(self, rows: int | None) -> str:
        """`rows` is None for the training rows."""
        if rows is None:
            return f"new responses at the {self.ls.n:,} training rows"
        return "this new row" if rows == 1 else f"these {rows:,} new rows"


def read_sample(
    design: Design, source: Source, weights: Any, missing: str, spare: SpareColumns | None
) -> Sample:
    """Make the one pass that least squares needs."""
    totals = source.fold(partial(Totals.of, design, missing), Totals.merge, design.chunk_size)
    if not totals.triangle.rows:
        raise no_rows(source)
    if totals.incomplete > _LOPSIDED * totals.triangle.rows:
        warn(
            f"Only {totals.triangle.rows:,} rows are complete, and {totals.incomplete:,} are left "
            f"out.{gaps_by_column(source)} Fill those columns, or leave them out of the formula."
        )
    ls = totals.least_squares(len(design.names))
    column = weights if isinstance(weights, str) else None
    return Sample(design, ls, totals.incomplete, weights is not None, column, source, spare)


def _stacked(p: int, blocks: Iterable[Block]) -> Triangle:
    triangle = Triangle.empty(p)
    for block in blocks:
        if np.isnan(block.noise).any():
            block = block.take(np.flatnonzero(~np.isnan(block.noise)))
        triangle = triangle.add(np.array(block.x, order="F"), block.weights)
    return triangle
