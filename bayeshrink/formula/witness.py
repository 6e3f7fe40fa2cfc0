"""Made-up rows on which a caller's function is tried, to notice if it ever gives something else.

They are saved with the fit, so they resemble the training rows without being any of them.
"""

import re

import numpy as np
import pandas as pd

from ..data.columns import Column, Labels, as_numbers, is_missing, is_numbers
from ..data.frames import Chunk
from ..errors import DataError
from .expression import Expression

_ROWS = 256  # Enough to hold every age in years, or every level of most factors.


def witness(expression: Expression, sample: Chunk) -> tuple[Chunk, Column] | None:
    """None if the function takes no such rows, as one that looks up identifiers may not."""
    rng = np.random.default_rng(0)
    columns = {}
    for i, name in enumerate(expression.columns):
        column = sample.columns[name]
        known = column[np.flatnonzero(~is_missing(column))]
        rows = np.resize(rng.permutation(_ROWS), _ROWS + len(expression.columns))
        columns[name] = _with_gap(_like(known if len(known) else column)[rows], _ROWS + i)
    made_up = Chunk(_ROWS + len(columns), columns).conformed(sample.types)
    for rows in (np.arange(made_up.size), np.arange(_ROWS), *np.arange(_ROWS)[:, None]):
        try:
            return made_up[rows], expression.compute(made_up[rows])
        except DataError:
            continue
    return None


def _with_gap(column: Column, row: int) -> Column:
    if isinstance(column, Labels):
        column.codes[row] = -1
    else:
        column[row] = np.nan
    return column


def _like(column: Column) -> Column:
    """Values that several rows share are used as they are. One that a row has alone is not."""
    if isinstance(column, Labels):
        shared = [v for v, n in zip(column.values, column.counts(), strict=True) if n > 1]
        masked = (re.sub(r"\d", "1", re.sub(r"[^\W\d]", "x", str(v))) for v in column.present())
        labels = shared[:_ROWS] or list(dict.fromkeys(masked))[:_ROWS] or [""]
        return Labels(np.arange(_ROWS) % len(labels), labels)
    if not is_numbers(column):
        ticks = _between(column.astype(np.int64)).astype(np.int64)
        times = pd.array(ticks.view(f"{column.dtype.kind}8[{column.unit}]"))
        zone = getattr(column, "tz", None)
        return times.tz_localize("UTC").tz_convert(zone) if zone else times
    numbers = as_numbers("", column)
    values, counts = np.unique(numbers, return_counts=True)
    coded = numbers.ndim == 1 and len(values) <= _ROWS and 2 * len(values) <= len(numbers)
    numbers = np.resize(values[counts > 1], _ROWS) if coded else _between(numbers)
    return numbers.astype(column.dtype) if column.dtype.kind == "f" else numbers.round()


def _between(numbers: np.ndarray) -> np.ndarray:
    """Points from nearly the least value to nearly the greatest, each between two quantiles."""
    edges = np.quantile(numbers.astype(float), np.linspace(0, 1, _ROWS + 1), axis=0)
    return edges[:-1] + (np.diff(edges, axis=0).T * np.linspace(0.01, 0.99, _ROWS)).T
