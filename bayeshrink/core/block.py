"""Rows as numbers: all that the mathematics sees of the data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from ..arrays import Array, Indices

T = TypeVar("T")


class Grouping(NamedTuple):
    """A pooled term on some rows: row i adds z[i] @ effects[codes[i]] to its mean.

    A level that the training rows lack has a negative code, the same wherever it occurs.
    """

    codes: Indices
    z: Array


class CurveInput(NamedTuple):
    """What a curve is a function of, rows by inputs, and each row's level of its `by`."""

    x: Array
    by: Indices | None


@dataclass(frozen=True)
class Block:
    """A run of complete rows.

    Attributes:
        where: Their positions among the rows that were read.
        matrix: X, of `p` columns, Fortran-ordered. Rows with a response have [X y], where y is
            less the offset, and then a column of ones unless X begins with one.
        pooled, curves: One for each of the Structure's.
        variance: The columns of the variance formula, if there is one.
        incomplete: How many rows beside these were left out for missing values.
    """

    where: slice | Indices
    matrix: Array
    p: int
    offset: Any = 0.0
    weights: Array | None = None
    pooled: tuple[Grouping, ...] = ()
    curves: tuple[CurveInput, ...] = ()
    variance: Array | None = None
    incomplete: int = 0

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def x(self) -> Array:
        return self.matrix[:, : self.p]

    @property
    def y(self) -> Array:
        return self.matrix[:, self.p]

    @property
    def noise(self) -> Array:
        """Each response's noise variance over s^2; NaN if its weight is zero or missing."""
        if self.weights is None:
            return np.ones(len(self))
        return 1 / np.where(self.weights > 0, self.weights, np.nan)

    def take(self, rows: Indices | slice) -> "Block":
        def part(values: Any) -> Any:
            return values[rows] if np.ndim(values) else values

        return Block(
            np.r_[self.where][rows],
            self.matrix[rows],
            self.p,
            part(self.offset),
            part(self.weights),
            tuple(Grouping(*map(part, term)) for term in self.pooled),
            tuple(CurveInput(*map(part, term)) for term in self.curves),
            part(self.variance),
        )


class Passes(Protocol):
    """The training rows, which can be read any number of times."""

    def fold(self, summarise: Callable[[Iterable[Block]], T], merge: Callable[[T, T], T]) -> T:
        """Summarise each partition, perhaps in another process, and merge the summaries."""

    def blocks(self) -> Iterable[Block]:
        """Every block in order, in this process. Their `where` counts the rows fitted."""
