"""Rows that vary one column and hold the others at typical values."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..data.columns import as_series
from ..errors import DataError, ShrinkError, suggestion
from ..formula.design import conformed

if TYPE_CHECKING:
    from ..results import ShrinkResults

MOST_POINTS = 5000


def profile(
    results: "ShrinkResults", x: str, at: Mapping[str, Any], data: Any
) -> tuple[pd.DataFrame, pd.Series, Array]:
    """The rows along x, and the x and response of a sample of the data."""
    design = results.model.design
    columns = design.columns(labelled=False)
    for name in (x, *at):
        if name not in columns:
            raise ShrinkError(
                f"The model uses no column {name!r}. {suggestion(str(name), columns)}"
            )
    sample, response = _sample(results, data)
    discrete = {
        name
        for f in design.factors
        if f.levels and f.expression.is_column
        for name in f.expression.columns
    }

    def is_discrete(name: str) -> bool:
        return name in discrete or sample[name].dtype.kind not in "fmM"

    if is_discrete(x):
        along = sample[x].dropna().drop_duplicates().sort_values()
        along = along.map(int) if along.dtype.kind == "f" and (along % 1 == 0).all() else along
        along = along.astype(object)
    else:
        low, high = sample[x].min(), sample[x].max()
        along = pd.Series(low + (high - low) * np.linspace(0, 1, 200)).clip(low, high)
    grid = pd.DataFrame({x: along.reset_index(drop=True)})
    for name in columns:
        if name != x:
            typical = sample[name].mode().iloc[0] if is_discrete(name) else sample[name].median()
            grid[name] = at.get(name, typical)
    return grid, sample[x], response


def _sample(results: "ShrinkResults", data: Any) -> tuple[pd.DataFrame, Array]:
    """At most MOST_POINTS complete rows, drawn evenly in one pass."""
    model, rng = results.model, np.random.default_rng(0)
    design = model.design
    source = (
        model.training_rows().source if data is None else model.source(data, 1.0, labelled=True)
    )
    kept, response, keys = pd.DataFrame(), np.empty(0), np.empty(0)
    for table in source.tables():
        for chunk in table.chunks(design.chunk_size):
            block = design.encode(chunk, labelled=True)
            chunk = conformed(chunk if block.rows is None else chunk[block.rows], design.types)
            if chunk.size:
                rows = pd.DataFrame({name: as_series(c) for name, c in chunk.columns.items()})
                keys = np.r_[keys, rng.uniform(size=chunk.size)]
                chosen = np.argsort(keys)[:MOST_POINTS]
                kept = (pd.concat([kept, rows]) if len(kept) else rows).iloc[chosen]
                response = np.r_[response, block.matrix[:, len(design.names)] + block.offset][
                    chosen
                ]
                keys = keys[chosen]
    if not len(kept):
        raise DataError("There is no complete row to plot.")
    return kept, response
