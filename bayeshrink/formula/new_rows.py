"""New data, in any of the forms that users bring, as a source for a fitted design."""

from typing import Any

import pandas as pd

from ..data.frames import Frame, is_frame
from ..data.sources import InMemory, Selection, Source, is_partitioned, open_source
from ..errors import DataError, listing
from .design import Design
from .matrices import positional_table


def new_source(design: Design, data: Any, weights: Any, labelled: bool = False) -> Source:
    """New data in any form that the model's own data could take, or one row as a Series."""
    columns = design.columns(labelled)
    if is_partitioned(data):
        return open_source(data, Selection(columns, weights))
    if isinstance(data, pd.Series):
        data = _series_as_frame(data, columns, by_position=design.positional)
    if design.formula is None and not labelled and _by_position(design, data):
        return InMemory(positional_table(design, data, weights))
    frame = Frame(data)
    if isinstance(weights, str) and weights not in frame.names:
        raise DataError(
            f"The new rows need their weights, but have no column {weights!r}. "
            "Add it, or pass weights=, such as weights=1."
        )
    return InMemory(frame.table(columns, weights))


def _by_position(design: Design, data: Any) -> bool:
    """A model of unnamed columns reads a frame in order, unless it has the coefficients' names."""
    if not is_frame(data) or not design.positional:
        return not is_frame(data)
    known = set(design.names)
    named = [name for name in Frame(data).names if name in known]
    if len(named) == len(known) and named != design.names:
        raise DataError(
            f"The model's columns had no names, and were called {listing(design.names)}. The new "
            "frame has those names in another order. Reorder it, or pass an array."
        )
    return len(named) < len(known)


def _series_as_frame(series: pd.Series, columns: list[str], by_position: bool) -> Any:
    """A Series is one column if the model needs just that, and otherwise one row."""
    if columns == [str(series.name)]:
        return series.to_frame()
    if len(series) < 10**5 and set(columns) <= set(map(str, series.index)):
        return pd.DataFrame([series.tolist()], [series.name or 0], series.index)
    if not any(isinstance(label, str) for label in series.index[:1]):
        if by_position:
            return series
        if len(columns) == 1 and series.name is None:
            return series.to_frame(columns[0])
    raise DataError(
        f"A Series can be one row, labelled {listing(columns)}, or the model's only column, "
        "under that name. This one is neither; pass a DataFrame."
    )
