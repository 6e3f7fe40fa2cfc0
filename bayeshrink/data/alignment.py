"""Values lined up with a frame's rows: by label, as pandas matches them, or else by position."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Indices
from ..errors import DataError, listing
from .columns import unwrap


def as_array(name: str, values: Any) -> np.ndarray:
    """np.asarray, except that masked entries become missing."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError(f"{name} must have the same number of values in each row.") from error
    return np.where(values.mask, np.array(None), array) if np.ma.is_masked(values) else array


def aligned(
    values: Any, index: pd.Index, name: str, by_label: bool = True, matrix: bool = False
) -> Any:
    """An array with one entry for each row of `index`; if `matrix`, perhaps several."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if by_label and isinstance(values, pd.Series | pd.DataFrame):
        values = _in_order_of(index, values, name)
    values = unwrap(values) if isinstance(values, pd.Series) else as_array(name, values)
    if values.ndim == 0:
        return np.broadcast_to(values, len(index))
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if len(values) != len(index) or values.ndim > 1 + matrix:
        raise DataError(
            f"{name} must have one value for each of the {len(index):,} rows, "
            f"but has shape {values.shape}."
        )
    return values


def _in_order_of(index: pd.Index, values: Any, name: str) -> Any:
    """A Series or frame with the rows of `index`. Named levels match in any order, as in pandas."""
    names, wanted = values.index.names, index.names
    if names != wanted and None not in names and Counter(names) == Counter(wanted):
        values = values.reorder_levels(wanted)
    if values.index.equals(index):
        return values
    if not values.index.is_unique:
        raise DataError(
            f"{name} cannot be aligned with the rows by label, because its index repeats "
            "labels. Pass an array to match by position."
        )
    if values.index.nlevels < index.nlevels and set(names) <= set(wanted) - {None}:
        index = index.droplevel([i for i, level in enumerate(wanted) if level not in names])
        index = index.reorder_levels(names) if len(names) > 1 else index
    alike = values.index.nlevels == index.nlevels
    positions = values.index.get_indexer(index) if alike else np.full(len(index), -1)
    if (positions < 0).any():
        raise DataError(
            f"{name} has no value for the rows labelled {listing(index[positions < 0])}. "
            "A Series is aligned by label; pass an array to match by position."
        )
    return values.iloc[positions]


def labelled_rows(index: pd.Index, wanted: pd.Index) -> Indices:
    if len(wanted) == len(index) > 2 and set(wanted.unique()) <= {0, 1}:
        raise DataError(
            "subset holds only 0 and 1, which would be read as index labels. "
            "For a mask, convert it with astype(bool)."
        )
    if wanted.nlevels < index.nlevels:  # As in .loc, labels of the first levels stand for all.
        index = index.droplevel(list(range(wanted.nlevels, index.nlevels)))
    if not (index.is_unique or wanted.is_unique):
        raise DataError(
            "subset and the data's index both repeat labels, so it is not clear which rows are "
            "meant. Pass a mask of True and False."
        )
    rows = index.get_indexer_for(wanted)
    if (rows < 0).any():
        absent = wanted[~wanted.isin(index)]
        raise DataError(f"subset names rows that are not in the index: {listing(absent)}.")
    return rows
