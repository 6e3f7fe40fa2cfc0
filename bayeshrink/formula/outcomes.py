"""What a term's code gives, as a plain column in the order of the rows."""

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Indices
from ..data.columns import Column, Labels, as_numbers, is_missing, plain_column, unwrap


def as_column(name: str, value: Any, rows: int, index: pd.Index | None) -> Column:
    if isinstance(value, pd.Series | pd.DataFrame) and len(value) == rows and index is not None:
        value = _in_row_order(value, index)
    if isinstance(value, pd.Series | pd.Index):
        value = unwrap(value)
    elif not isinstance(value, pd.api.extensions.ExtensionArray):
        value = np.asarray(value)
    if value.ndim not in (1, 2) or len(value) != rows or not value.size:
        raise ValueError(f"it must be row-wise, but has shape {value.shape} for {rows:,} rows")
    return plain_column(name, value)


def _in_row_order(value: Any, index: pd.Index) -> Any:
    """A function may have sorted its rows, or grouped them, or made a Series with no labels."""
    if value.index.nlevels > index.nlevels:
        value = value.droplevel(list(range(value.index.nlevels - index.nlevels)))
    own = value.index
    if own is index or own.equals(index) or (isinstance(own, pd.RangeIndex) and own.start == 0):
        return value
    if not index.is_unique:
        raise ValueError("it reorders rows whose labels repeat. Give the data a unique index")
    positions = own.get_indexer(index)
    if (positions < 0).any():
        raise ValueError("it must be row-wise, but changes the rows' labels")
    return value.iloc[positions]


def agree(a: Column, b: Column) -> bool:
    """Whether two columns are the same but for rounding."""
    if is_missing(a).all() or is_missing(b).all():
        return bool(is_missing(a).all() and is_missing(b).all())
    if isinstance(a, Labels) and isinstance(b, Labels):
        return bool(np.all(a.spread(a.values, None, object) == b.spread(b.values, None, object)))
    if isinstance(a, Labels) or isinstance(b, Labels):
        return False
    rounding = 1e-6 if np.float32 in (a.dtype, b.dtype) else 1e-10
    a, b = as_numbers("", a), as_numbers("", b)
    if a.shape != b.shape or np.array_equal(a, b):
        return a.shape == b.shape
    slack = 1e-3 * rounding * np.abs(np.where(np.isfinite(b), b, 0)).max()
    return np.allclose(a, b, rounding, slack, equal_nan=True)


def ends(column: Column) -> list[int]:
    """The rows of the least and the greatest value, which are the likeliest to change alone."""
    keys = column.codes if isinstance(column, Labels) else as_numbers("", column)
    keys = keys.reshape(len(keys), -1)[:, 0]
    return [int(np.nan_to_num(sign * keys, nan=np.inf).argmin()) for sign in (1, -1)]


def spread(rows: int, most: int) -> Indices:
    """Evenly spaced positions."""
    return np.arange(min(rows, most)) * rows // min(rows, most)


def index_levels(index: pd.Index) -> list[list[Any]] | None:
    """Each level's name and time zone, if new rows could hold the same labels in another form."""
    zones = [getattr(level, "tz", None) for level in getattr(index, "levels", [index])]
    names = [name if isinstance(name, str) else None for name in index.names]
    return [*map(list, zip(names, zones, strict=True))] if names[1:] or any(zones) else None


def index_like(levels: list[list[Any]] | None, index: pd.Index) -> pd.Index:
    """The same labels, with their levels in that order and in those zones."""
    if not levels or index.nlevels != len(levels):
        return index
    names = [name for name, _ in levels]
    if index.nlevels > 1 and None not in names and set(names) == set(index.names):
        index = index if list(index.names) == names else index.reorder_levels(names)
    for i, (_, zone) in enumerate(levels):
        level = index.levels[i] if index.nlevels > 1 else index
        if zone and getattr(level, "tz", None) not in (None, zone):
            level = level.tz_convert(zone)
            index = index.set_levels(level, level=i) if index.nlevels > 1 else level
    return index
