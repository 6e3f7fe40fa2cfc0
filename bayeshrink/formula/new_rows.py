"""New data, in any of the forms that users bring, as a source for a fitted design."""

from typing import Any

import numpy as np
import pandas as pd

from ..data.frames import Frame, Table, is_frame
from ..data.levels import positions_of
from ..data.matrix import as_matrix, matrix_table
from ..data.sources import InMemory, Selection, Source, is_partitioned, open_source
from ..errors import DataError, listing
from .design import Design
from .matrices import patsy_names, positional_table


def new_source(
    design: Design, data: Any, weights: Any, labelled: bool = False, once: bool = False
) -> Source:
    """New data in any form that the model's own data could take, or one row as a Series.

    Args:
        labelled: The rows come with their responses.
        once: They will be read at once and not again, so there is no edit to guard against.
    """
    if is_partitioned(data):
        design.require_whole(labelled)
        return open_source(data, Selection(design.columns(labelled), weights))
    source = InMemory(_table(design, data, weights, labelled))
    return source if once else source.kept()


def _table(design: Design, data: Any, weights: Any, labelled: bool) -> Table:
    columns, of_arrays = design.columns(labelled), design.formula is None and not labelled
    if isinstance(data, pd.Series):
        data = _series_as_frame(data, columns, by_position=design.positional)
    if not design.positional and (names := patsy_names(data)) and names != design.names:
        data = dict(zip(names, np.asarray(data).T, strict=True))
    if of_arrays and _by_position(design, data):
        return positional_table(design, data, weights)
    frame = Frame(data)
    if isinstance(weights, str) and weights not in frame.names + frame.index_names:
        raise DataError(
            f"The new rows need their weights, but have no column {weights!r}. "
            "Add it, or pass weights=, such as weights=1."
        )
    if of_arrays and frame.names == columns and (matrix := as_matrix(data, columns)) is not None:
        return matrix_table(frame.table([], weights), matrix, positions_of(columns))
    return frame.table(columns, weights)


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
