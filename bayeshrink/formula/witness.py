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

_ROWS = 32


def witness(expression: Expression, sample: Chunk) -> tuple[Chunk, Column] | None:
    """None if the function takes no such rows, as one that looks up identifiers may not."""
    rng = np.random.default_rng(0)
    columns = {}
    for name in expression.columns:
        column = sample.columns[name]
        known = column[np.flatnonzero(~is_missing(column))]
        columns[name] = _like(known if len(known) else column)[rng.permutation(_ROWS)]
    made_up = Chunk(_ROWS, columns).conformed(sample.types)
    for rows in (made_up, *(made_up[np.array([i])] for i in range(_ROWS))):
        try:
            return rows, expression.compute(rows)
        except DataError:
            continue
    return None


def _like(column: Column) -> Column:
    if isinstance(column, Labels):
        # A label that only one row has may be a person's name.
        shared = [v for v, n in zip(column.values, column.counts(), strict=True) if n > 1]
        masked = (re.sub(r"\d", "1", re.sub(r"[^\W\d]", "x", str(v))) for v in column.present())
        labels = shared[:_ROWS] or list(dict.fromkeys(masked))[:_ROWS] or [""]
        return Labels(np.arange(_ROWS) % len(labels), labels)
    if not is_numbers(column):
        ticks = _between(column.astype(np.int64)).astype(np.int64)
        times = pd.array(ticks.view(f"{column.dtype.kind}8[{column.unit}]"))
        zone = getattr(column, "tz", None)
        return times.tz_localize("UTC").tz_convert(zone) if zone else times
    numbers = _between(as_numbers("", column))
    return numbers.astype(column.dtype) if column.dtype.kind == "f" else numbers.round()


def _between(numbers: np.ndarray) -> np.ndarray:
    """Points from end to end of the values, each a blend of two of their quantiles."""
    edges = np.quantile(numbers.astype(float), np.linspace(0, 1, _ROWS + 1), axis=0)
    return edges[:-1] + np.diff(edges, axis=0) * (np.sqrt(5) - 1) / 2
