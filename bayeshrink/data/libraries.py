"""Columns out of pandas, polars and pyarrow, each in the way that is quickest for it."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ..errors import DataError
from .columns import Catalogue, Column, Labels, from_arrow, plain_column

# pandas takes 20 us to hand over a column, which is time enough to turn 300 values into objects,
# or to copy 20,000. To take a copy of some columns costs as much as to hand over 8.
_OBJECTS_A_COLUMN, _COPIES_A_COLUMN, _SEVERAL = 100, 6000, 32
_CODED_AT_ONCE = 2**17  # Rows. Longer text in pandas is coded a chunk at a time, to save memory.


def numbers_together(data: pd.DataFrame, positions: list[int]) -> dict[int, np.ndarray]:
    """Those of a short frame's columns that hold plain numbers, by position. Perhaps none."""
    as_objects = len(positions) > 4 and data.size <= min(_OBJECTS_A_COLUMN * len(positions), 2**14)
    if not (as_objects or (len(positions) > _SEVERAL and len(data) <= _COPIES_A_COLUMN)):
        return {}
    dtypes, alike = data.dtypes.tolist(), defaultdict(list)
    as_objects &= all(dtype.kind in "fiubO" for dtype in dtypes)  # Dates are slow to convert.
    if not as_objects and len(positions) <= _SEVERAL:
        return {}
    for i in positions:
        if isinstance(dtypes[i], np.dtype) and dtypes[i].kind in "fiu":
            alike[dtypes[i]].append(i)
    objects = data.to_numpy(object) if as_objects else None
    columns: dict[int, np.ndarray] = {}
    for dtype, members in alike.items():
        part = data.take(members, axis=1) if objects is None else objects[:, members]
        columns.update(zip(members, np.asarray(part, dtype, order="F").T, strict=True))
    return columns


def coded(raw: Any) -> Any:
    """Text as labels, once: in polars, a Python string for each row would cost more than a fit."""
    if isinstance(getattr(raw, "dtype", None), pd.StringDtype) and len(raw) <= _CODED_AT_ONCE:
        codes, distinct = pd.factorize(raw)
        return Labels(codes, np.asarray(distinct, object).tolist())
    if not isinstance(raw, nw.Series) or not raw.implementation.is_polars():
        return raw
    dtype, declared = raw.dtype, None
    if isinstance(dtype, nw.Enum):
        values = list(dtype.categories)
        declared = pd.CategoricalDtype(values, ordered=True)
    elif dtype in (nw.String, nw.Categorical):
        values = raw.unique().drop_nulls().to_list()
        raw = raw.cast(nw.Enum(values))
    else:
        return raw
    codes = nw.from_native(raw.to_native().to_physical(), series_only=True)
    codes = codes.cast(nw.Int8 if len(values) < 2**7 else nw.Int32).fill_null(-1)
    return Labels(codes.to_numpy(), values, declared)


def read_column(name: str, raw: Any) -> Column:
    if not isinstance(raw, nw.Series):
        return plain_column(name, raw)
    if raw.implementation.is_pyarrow():
        return from_arrow(name, raw.to_native())
    dtype = raw.dtype
    if dtype == nw.Struct:
        raise DataError(f"{name!r} must hold one number or label in each row, not named fields.")
    if dtype in (nw.Int128, nw.UInt128):
        raw = raw.cast(nw.Float64)
    elif dtype.is_integer() and raw.null_count():
        return pd.arrays.IntegerArray(raw.fill_null(0).to_numpy(), raw.is_null().to_numpy())
    values = raw.to_numpy()
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        values = pd.array(values).tz_localize("UTC").tz_convert(dtype.time_zone)
    return plain_column(name, values)


def shared(raw: Any) -> Any:
    """A polars column of complete numbers as the numpy array that it already is."""
    if isinstance(raw, nw.Series) and raw.implementation.is_polars():
        if raw.dtype in (nw.Float64, nw.Float32, nw.Int64, nw.Int32):
            if raw.to_native().n_chunks() == 1 and not raw.null_count():
                return raw.to_numpy()
    return raw


def copied(array: Any, rows: Any) -> Any:
    """These rows of a column (None for all), out of the reach of later edits."""
    if rows is not None and isinstance(array, Labels):
        return replace(Catalogue(array)[rows], listed=None)  # It lists only these rows' labels.
    if rows is not None:
        return array[rows]
    if isinstance(array, nw.Series):  # Arrow memory may be shared with a numpy array.
        return array if array.dtype == nw.String else array[np.arange(len(array))]
    return array if isinstance(array, Labels) else array.copy()
