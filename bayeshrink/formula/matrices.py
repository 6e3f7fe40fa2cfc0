"""A model given as arrays: the Design whose terms are the columns, as they stand."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.frames import Frame, Table, aligned, as_array, is_frame, subset_rows
from ..data.kinds import NUMBERS, ColumnType
from ..data.sources import InMemory
from ..errors import DataError, listing
from .design import Design, Factor, Piece, TermInfo
from .expression import Expression
from .limits import MAX_COLUMNS


def array_design(endog: Any, exog: Any, weights: Any, subset: Any) -> tuple[Design, InMemory]:
    endog = _one_column(endog)
    if isinstance(exog, pd.Series):
        exog = exog.to_frame("x1" if exog.name is None else exog.name)
    positional = not is_frame(exog)
    frame = Frame(_named(_matrix(exog)) if positional else exog)
    names = frame.names
    if len(endog) != len(frame.index):
        raise DataError(f"endog has {len(endog):,} rows, but exog has {len(frame.index):,}.")
    if isinstance(endog, pd.Series) and not frame.labelled:
        frame.index, frame.labelled = endog.index, True
    if not 0 < len(names) <= MAX_COLUMNS:
        raise DataError(f"exog has {len(names):,} columns; the limit is 1 to {MAX_COLUMNS:,}.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"exog has several columns named {listing(repeated)}. Rename them.")

    response = str(getattr(endog, "name", None) or "y")
    key = response
    while key in names:
        key += "_"
    table = frame.table(names, weights)
    table.arrays[key] = frame.align(endog, "endog")
    if subset is not None:
        table = replace(table, rows=subset_rows(frame, subset))
    design = column_design(names, Expression(response, "c0", [key]), positional)
    first = table.arrays[names[0]]
    design.ones_first = isinstance(first, np.ndarray) and bool(np.all(first == 1))
    return design, InMemory(table.snapshot())


def column_design(names: list[str], response: Expression, positional: bool) -> Design:
    return Design(
        names,
        [Factor(Expression(name, "c0", [name])) for name in names],
        [TermInfo(name, [i], [Piece(i, i + 1, [i], [None])]) for i, name in enumerate(names)],
        Factor(response),
        types=dict.fromkeys(names, ColumnType(NUMBERS)),
        positional=positional,
    )


def _one_column(endog: Any) -> Any:
    if isinstance(endog, pd.DataFrame) and endog.shape[1] == 1:
        endog = endog.iloc[:, 0]
    if isinstance(endog, pd.Series):
        return endog
    array = as_array("endog", endog)
    if array.ndim == 0 or array.size != len(array):
        raise DataError(f"endog must be one column of responses, but has shape {array.shape}.")
    return array.ravel()


def _matrix(exog: Any) -> np.ndarray:
    matrix = as_array("exog", exog)
    if matrix.ndim not in (1, 2):
        raise DataError(f"exog must be a dense matrix of rows by columns, not {matrix.ndim}-D.")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def _named(matrix: np.ndarray) -> dict[str, np.ndarray]:
    """Name the columns as statsmodels does: const, x1, x2, ..."""
    names = [f"x{i + 1}" for i in range(matrix.shape[1])]
    if len(matrix) > 1 and matrix.dtype.kind in "fiu":
        candidates = np.flatnonzero((matrix[:100] == matrix[0]).all(axis=0) & (matrix[0] != 0))
        for i in candidates:
            if (matrix[:, i] == matrix[0, i]).all():
                names = [*names[:i], "const", *names[i:-1]]
                break
    return dict(zip(names, matrix.T, strict=True))


def positional_table(design: Design, data: Any, weights: Any) -> Table:
    """New rows whose columns are the design's, in order."""
    p = len(design.names)
    matrix = as_array("exog", data)
    matrix = matrix.reshape(1, -1) if matrix.ndim < 2 and p > 1 else _matrix(np.atleast_1d(matrix))
    if matrix.shape[1] != p:
        raise DataError(f"The new rows have {matrix.shape[1]} columns, but the model has {p}.")
    labelled = isinstance(data, pd.DataFrame | pd.Series) and len(data) == len(matrix)
    index = data.index if labelled else pd.RangeIndex(len(matrix))
    if isinstance(weights, str):
        raise DataError(f"An array has no column {weights!r}. Pass the new rows' weights=.")
    weights = None if weights is None else aligned(weights, index, "weights", labelled)
    return Table(index, dict(zip(design.names, matrix.T, strict=True)), weights, labelled=labelled)
