"""What transforms learn from the training rows, as summaries that merge across chunks."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from ..arrays import Array
from ..core.linear.triangle import Triangle

# Quantiles are exact while a variable has at most this many distinct values.
MAX_DISTINCT = 2**18


class Statistic(Protocol):
    def merge(self, other: Self) -> Self: ...

    def result(self) -> Any: ...


@dataclass(frozen=True)
class Moments:
    """Count, mean and sum of squared deviations, column by column."""

    count: int
    mean: Array
    squares: Array

    @staticmethod
    def of(x: Array) -> "Moments":
        mean = x.mean(axis=0)
        return Moments(len(x), mean, ((x - mean) ** 2).sum(axis=0))

    def merge(self, other: "Moments") -> "Moments":
        count, step = self.count + other.count, other.mean - self.mean
        between = step**2 * (self.count * other.count / count)
        mean = self.mean + step * (other.count / count)
        return Moments(count, mean, self.squares + other.squares + between)

    def result(self) -> Array:
        return np.stack(np.broadcast_arrays(float(self.count), self.mean, self.squares))


@dataclass(frozen=True)
class Range:
    low: float
    high: float

    @staticmethod
    def of(x: Array) -> "Range":
        return Range(x.min(initial=np.inf), x.max(initial=-np.inf))

    def merge(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high))

    def result(self) -> Array:
        return np.array([self.low, self.high])


@dataclass(frozen=True)
class Quantiles:
    """The least value, `inner` evenly spaced quantiles of the rows, and the greatest value.

    Past MAX_DISTINCT values, they are rounded down to the finest power-of-two grid that has no
    more occupied cells than that. The grid does not depend on how the rows were cut up, and
    moves a quantile by less than 2 / MAX_DISTINCT of the range.
    """

    inner: int
    range: Range
    values: Array
    counts: Array
    cell: float = 0.0

    @staticmethod
    def of(x: Array, inner: int) -> "Quantiles":
        return Quantiles(inner, Range.of(x), x, np.ones(len(x)))._tallied()

    def merge(self, other: "Quantiles") -> "Quantiles":
        values, counts = np.r_[self.values, other.values], np.r_[self.counts, other.counts]
        extent, cell = self.range.merge(other.range), max(self.cell, other.cell)
        return Quantiles(self.inner, extent, values, counts, cell)._tallied()

    def _tallied(self) -> "Quantiles":
        if not len(self.values):
            return self
        order = np.argsort(self.values, kind="stable")
        values, counts, cell = self.values[order], self.counts[order], self.cell
        while True:
            values = np.floor(values / cell) * cell if cell else values
            first = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
            values, counts = values[first], np.add.reduceat(counts, first)
            if len(values) <= MAX_DISTINCT:
                return replace(self, values=values, counts=counts, cell=cell)
            # No grid finer than this gap can join enough neighbours.
            gap = np.sort(np.diff(values))[len(values) - MAX_DISTINCT - 1]
            cell = max(2 * cell, 2.0 ** np.floor(np.log2(gap)))

    def result(self) -> Array:
        if not len(self.values):
            return np.full(self.inner + 2, np.nan)
        ends = np.cumsum(self.counts)
        rank = np.linspace(0, 1, self.inner + 2)[1:-1] * (ends[-1] - 1)
        below, above = (self.values[np.searchsorted(ends, f(rank), "right")] for f in _ROUNDINGS)
        inner = np.maximum(below + (rank % 1) * (above - below), self.range.low)
        return np.r_[self.range.low, inner, self.range.high]


_ROUNDINGS = (np.floor, np.ceil)


@dataclass(frozen=True)
class DistinctQuantiles:
    """As Quantiles, but of the distinct values within `bounds`, which is how mgcv places knots.

    Past MAX_DISTINCT values, those with the smallest hashes stand for all of them.
    """

    inner: int
    range: Range
    values: Array

    @staticmethod
    def of(x: Array, inner: int, bounds: tuple[float, float]) -> "DistinctQuantiles":
        inside = x[(bounds[0] <= x) & (x <= bounds[1])] + 0.0  # Adding 0 turns -0.0 into 0.0.
        return DistinctQuantiles(inner, Range.of(x), _thinned(inside))

    def merge(self, other: "DistinctQuantiles") -> "DistinctQuantiles":
        values = _thinned(np.r_[self.values, other.values])
        return DistinctQuantiles(self.inner, self.range.merge(other.range), values)

    def result(self) -> Array:
        values = self.values if len(self.values) else np.array([np.nan])
        inner = np.quantile(values, np.linspace(0, 1, self.inner + 2)[1:-1])
        return np.r_[self.range.low, inner, self.range.high]


def _thinned(values: Array) -> Array:
    values = np.unique(values)
    if len(values) <= MAX_DISTINCT:
        return values
    return values[np.argpartition(pd.util.hash_array(values), MAX_DISTINCT)[:MAX_DISTINCT]]


@dataclass(frozen=True)
class Orthogonaliser:
    """The triangular R, with a positive diagonal, that makes the columns of x R^-1 orthonormal."""

    triangle: Triangle

    @staticmethod
    def of(x: Array) -> "Orthogonaliser":
        return Orthogonaliser(Triangle.empty(x.shape[1]).add(np.array(x, order="F")))

    def merge(self, other: "Orthogonaliser") -> "Orthogonaliser":
        return Orthogonaliser(self.triangle.merge(other.triangle))

    def result(self) -> Array:
        r = self.triangle.r
        return r * np.where(np.diag(r) < 0, -1.0, 1.0)[:, None]


@dataclass(frozen=True)
class Memorised:
    """The arguments of a caller's own patsy stateful transform, which has no way to merge."""

    transform: type
    calls: list[tuple[tuple[Any, ...], dict[str, Any]]]

    def merge(self, other: "Memorised") -> "Memorised":
        return Memorised(self.transform, self.calls + other.calls)

    def result(self) -> Any:
        state = self.transform()
        for args, kwargs in self.calls:
            state.memorize_chunk(*args, **kwargs)
        state.memorize_finish()
        return state
