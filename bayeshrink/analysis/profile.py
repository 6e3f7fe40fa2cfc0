"""Rows that vary one column and hold the others at typical values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..core.fit import Fit
from ..data.columns import as_series
from ..errors import DataError, ShrinkError, suggestion
from ..formula.design import conformed
from ..sample.sample import Sample

MOST_POINTS = 5000


class Profile:
    """A fit seen along its column `x`.

    Attributes:
        sample, response: Some complete rows of the data, and their responses.
        along: The levels of x if it is `discrete`, and otherwise a grid over its range.
        held: The value of each other column.
    """

    def __init__(self, sample: Sample, fit: Fit, x: str, at: Mapping[str, Any], data: Any) -> None:
        self._sample, self._fit, self._x = sample, fit, x
        columns = sample.design.columns(labelled=False)
        for name in (x, *at):
            if name not in columns:
                hint = suggestion(str(name), columns)
                raise ShrinkError(f"The model has no predictor column {name!r}. {hint}")
        if x in at:
            raise ShrinkError(f"at= cannot hold {x!r}, which is the column being varied.")
        self._levels = {
            f.expression.columns[0]: f.levels
            for f in sample.design.factors
            if f.levels and f.expression.is_column
        }
        self.sample, self.response = _points(sample, data)
        self.held = {c: at[c] if c in at else self._typical(c) for c in columns if c != x}
        self.discrete, values = self._is_discrete(x), self.sample[x]
        if self.discrete:
            self.along = pd.Series(self._levels.get(x) or sorted(set(values)))
        else:
            low, high = values.min(), values.max()
            self.along = pd.Series(low + (high - low) * np.linspace(0, 1, 200)).clip(low, high)

    def _is_discrete(self, name: str) -> bool:
        return name in self._levels or self.sample[name].dtype.kind not in "fmM"

    def _typical(self, name: str) -> Any:
        """A value that occurs in the data, so that any term of the formula accepts it."""
        values = self.sample[name]
        if self._is_discrete(name):
            return values.mode().iloc[0]
        return values.sort_values().iloc[len(values) // 2]

    def rows(self, values: pd.Series) -> pd.DataFrame:
        """One row for each of these values of x."""
        return pd.DataFrame({self._x: values.reset_index(drop=True), **self.held})

    def adjusted_response(self) -> Array:
        """The sample's partial residuals: its residuals about the profile."""
        frames = self.sample, self.rows(self.sample[self._x])
        own, held = (self._sample.new(frame, 1.0, self._fit.aliasing) for frame in frames)
        return self.response + held.means(self._fit.posterior) - own.means(self._fit.posterior)

    def caption(self, most: int = 5) -> str:
        parts = [
            f"{name} = {value:.6g}" if isinstance(value, float) else f"{name} = {value}"
            for name, value in self.held.items()
        ]
        rest = f" and {len(parts) - most:,} more" if len(parts) > most else ""
        return f"At {', '.join(parts[:most])}{rest}"


def _points(sample: Sample, data: Any) -> tuple[pd.DataFrame, Array]:
    """At most MOST_POINTS complete rows and their responses, drawn evenly in one pass."""
    if data is not None:
        source = sample.new(data, 1.0, sample.ls.aliasing, scored=True).source
    elif sample.source is not None:
        source = sample.source
    else:
        raise DataError("This fit holds no training rows. Pass labelled rows to draw as data=.")
    design, rng = sample.design, np.random.default_rng(0)
    kept, response, keys = pd.DataFrame(), np.empty(0), np.empty(0)
    for chunk in source.chunks(design.chunk_size):
        block = design.encode(chunk, labelled=True)
        chunk = conformed(chunk[np.r_[block.where]], design.types)
        if not chunk.size:
            continue
        rows = pd.DataFrame({name: as_series(c) for name, c in chunk.columns.items()})
        y = block.y + block.offset
        keys = np.r_[keys, rng.uniform(size=chunk.size)]
        chosen = np.sort(np.argsort(keys)[:MOST_POINTS])
        kept = (pd.concat([kept, rows]) if len(kept) else rows).iloc[chosen]
        response, keys = np.r_[response, y][chosen], keys[chosen]
    if not len(kept):
        raise DataError("There is no complete row to plot.")
    return kept.reset_index(drop=True), response
