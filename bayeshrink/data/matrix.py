"""Named columns that are held as one matrix, so that their number costs no time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from .frames import Chunk, Table

MATRIX = "\0matrix"  # Its name among the other columns, which no one would give to theirs.
_SHORT = 6000  # Rows. To copy a longer column takes more time than to handle it apart.


@dataclass(frozen=True)
class MatrixColumns(Mapping[str, Any]):
    """By name, the columns of held[MATRIX] and then the rest of `held`."""

    positions: Mapping[str, int]
    held: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any:
        position = self.positions.get(name)
        return self.held[name] if position is None else self.held[MATRIX][:, position]

    def __iter__(self) -> Iterator[str]:
        yield from self.positions
        yield from (name for name in self.held if name != MATRIX)

    def __len__(self) -> int:
        return len(self.positions) + len(self.held) - 1


def whole_arrays(columns: Mapping[str, Any]) -> Mapping[str, Any]:
    return columns.held if isinstance(columns, MatrixColumns) else columns


class MatrixTable(Table):
    """A table whose arrays are MatrixColumns, and so are its chunks' columns."""

    def chunks(self, size: int) -> Iterator[Chunk]:
        for chunk in self._whole().chunks(size):
            yield replace(chunk, columns=self._named(chunk.columns))

    def snapshot(self) -> Table:
        whole = self._whole()
        copy = whole.snapshot()
        if copy is whole:
            return self
        return _as(MatrixTable, copy, self._named(copy.arrays))

    def _whole(self) -> Table:
        return _as(Table, self, whole_arrays(self.arrays))

    def _named(self, held: Mapping[str, Any]) -> Any:
        return MatrixColumns(cast(MatrixColumns, self.arrays).positions, held)


def _as(kind: type[Table], table: Table, arrays: Any) -> Table:
    return kind(**dict(vars(table), arrays=arrays))


def matrix_table(table: Table, matrix: np.ndarray, positions: Mapping[str, int]) -> Table:
    """Add the matrix's columns. Those of objects are kept apart, to be read by what each holds."""
    columns = MatrixColumns(positions, {MATRIX: matrix, **table.arrays})
    if matrix.dtype.kind in "fiub" and matrix.shape[1] > 1:
        return _as(MatrixTable, table, columns)
    return replace(table, arrays=dict(columns))


def as_matrix(data: Any, names: list[str]) -> np.ndarray | None:
    """A pandas frame of plain numbers as a matrix, if that is quicker than reading each column.

    `names` are its own columns', which leave out any stored index.
    """
    if isinstance(data, pd.DataFrame) and len(data) <= _SHORT and data.shape[1] == len(names):
        if all(isinstance(each, np.dtype) and each.kind in "fiub" for each in set(data.dtypes)):
            return data.to_numpy(float)
    return None
