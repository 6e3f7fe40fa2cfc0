"""A model given as arrays: the Design whose terms are the columns, as they stand."""

from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import spans
from ..core.block import Block
from ..data.frames import Chunk, Frame, Table, aligned, as_array, is_frame, subset_rows
from ..data.kinds import NUMBERS, ColumnType
from ..data.levels import positions_of
from ..data.matrix import MATRIX, MatrixColumns, as_matrix, matrix_table
from ..data.sources import InMemory
from ..errors import DataError, FormulaError, listing
from .design import Design, Factor
from .expression import Expression
from .limits import LIMIT, most_columns
from .pieces import Piece, TermInfo

_NUMERIC = ColumnType(NUMBERS)


class NamedMatrix(NamedTuple):
    """An exog whose columns have names, without the cost of a frame."""

    matrix: np.ndarray
    names: list[str]


class ColumnDesign(Design):
    """A factor and a term for each column.

    They are made only if asked for, since a matrix of complete rows is encoded whole.
    """

    def __init__(self, names: list[str], response: Expression, positional: bool) -> None:
        types = dict.fromkeys(names, _NUMERIC)
        super().__init__(names, [], [], Factor(response), types=types, positional=positional)
        del self.factors, self.terms
        self.positions = positions_of(names)

    @cached_property
    def factors(self) -> list[Factor]:  # type: ignore[override]
        return [Factor(Expression(name, "c0", [name])) for name in self.names]

    @cached_property
    def terms(self) -> list[TermInfo]:  # type: ignore[override]
        pieces = (Piece(i, i + 1, [i], [None]) for i in range(len(self.names)))
        return [TermInfo(self.names[each.start], each.factors, [each]) for each in pieces]

    @property
    def has_intercept(self) -> bool:
        return False

    def columns(self, labelled: bool) -> list[str]:
        return self.names + self.response.expression.columns if labelled else self.names

    def encode(
        self, chunk: Chunk, labelled: bool, missing: str = "drop", unseen: str = "raise"
    ) -> Block:
        p, columns, weights = len(self.names), chunk.columns, chunk.weights
        if isinstance(columns, MatrixColumns) and (weights is None or (weights > 0).all()):
            out = np.empty((self.labelled_width if labelled else p, chunk.size))
            for rows in spans(chunk.size, min(p, 256), 2**14):  # Transposed within the cache.
                out[:p, rows] = columns.held[MATRIX][rows].T
            if labelled:
                y = columns.held[self.response.expression.columns[0]]
                out[p], out[p + 1 :] = y if isinstance(y, np.ndarray) else np.nan, 1.0
            if np.isfinite(out).all():
                return Block(slice(0, chunk.size), out.T, p, 0.0, weights)
        return super().encode(chunk, labelled, missing, unseen)


def column_design(names: list[str], response: Expression, positional: bool) -> Design:
    return ColumnDesign(names, response, positional)


def array_design(
    endog: Any, exog: Any, weights: Any, subset: Any, variance: Any = None
) -> tuple[Design, InMemory]:
    if variance is not None:
        raise FormulaError(
            f"variance={variance!r} needs a model built by ShrinkOLS.from_formula, where 'y ~ .' "
            "takes every column of a frame. With arrays, it can only be 'mean'."
        )
    response = (patsy_names(endog) or [""])[0]
    endog = _one_column(endog)
    response = str(response or getattr(endog, "name", None) or "y")
    exog, names, positional = _exog(exog)
    if names is None:
        frame = Frame(exog)
        names, matrix = frame.names, as_matrix(exog, frame.names)
    else:  # The frame serves to line up the other arguments, which may name a column.
        by_name = isinstance(weights, str) or isinstance(subset, str)
        columns = zip(names if by_name else names[:1], exog.T, strict=False)
        frame, matrix = Frame(dict(columns) or {"": endog}), exog
    if len(endog) != len(frame.index):
        raise DataError(f"endog has {len(endog):,} rows, but exog has {len(frame.index):,}.")
    if isinstance(endog, pd.Series) and not frame.labelled:
        frame.index, frame.labelled = endog.index, True

    key = response
    while key in names:
        key += "_"
    design = ColumnDesign(names, Expression(response, "c0", [key]), positional)
    if len(design.positions) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"exog has several columns named {listing(repeated)}. Rename them.")

    rows = None if subset is None else subset_rows(frame, subset)
    if not 0 < len(names) <= most_columns(len(frame.index if rows is None else rows)):
        raise DataError(f"exog has {len(names):,} columns. It needs from one to {LIMIT}.")
    arrays = {name: frame.column(name) for name in names} if matrix is None else {}
    arrays[key] = frame.align(endog, "endog")
    weights = None if weights is None else frame.align(weights, "weights")
    table = Table(frame.index, arrays, weights, rows, frame.labelled)
    if matrix is not None:
        table = matrix_table(table, matrix, design.positions)
    first = table.arrays[names[0]]
    design.ones_first = isinstance(first, np.ndarray) and bool((first == 1).all())
    return design, InMemory(table).kept()


def patsy_names(values: Any) -> list[str] | None:
    """The column names of a matrix from patsy.dmatrices."""
    info = getattr(values, "design_info", None) if isinstance(values, np.ndarray) else None
    return None if info is None else list(info.column_names)


def _one_column(endog: Any) -> Any:
    if isinstance(endog, pd.DataFrame) and endog.shape[1] == 1:
        endog = endog.iloc[:, 0]
    if isinstance(endog, pd.Series):
        return endog
    array = as_array("endog", endog)
    if array.ndim == 0 or array.size != len(array):
        raise DataError(f"endog must be one column of responses, but has shape {array.shape}.")
    return array.ravel()


def _exog(exog: Any) -> tuple[Any, list[str] | None, bool]:
    """A frame, or else a matrix with its names and whether they had to be made up."""
    if isinstance(exog, NamedMatrix):
        return exog.matrix, exog.names, False
    if isinstance(exog, pd.Series):
        exog = exog.to_frame("x1" if exog.name is None else exog.name)
    if is_frame(exog):
        return exog, None, False
    matrix, names = _matrix(exog), patsy_names(exog)
    return matrix, names or _made_up_names(matrix), names is None


def _matrix(exog: Any) -> np.ndarray:
    matrix = as_array("exog", exog)
    if matrix.ndim not in (1, 2):
        raise DataError(f"exog must be a dense matrix of rows by columns, not {matrix.ndim}-D.")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def _made_up_names(matrix: np.ndarray) -> list[str]:
    """As statsmodels makes them: const, x1, x2, ..."""
    names = [f"x{i}" for i in range(1, matrix.shape[1] + 1)]
    if len(matrix) > 1 and matrix.dtype.kind in "fiu":
        first = matrix[0]
        for i in (first == matrix[-1]).nonzero()[0].tolist():
            if (
                first[i]
                and (matrix[:100, i] == first[i]).all()
                and (matrix[:, i] == first[i]).all()
            ):
                return [*names[:i], "const", *names[i:-1]]
    return names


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
    positions = design.positions if isinstance(design, ColumnDesign) else positions_of(design.names)
    return matrix_table(Table(index, {}, weights, labelled=labelled), matrix, positions)
