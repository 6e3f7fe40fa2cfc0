"""Columns for the part of a curve or surface that is not straight.

On the rows that they are learned from, the columns are orthogonal to a constant and the inputs,
and their variances sum to 1. Independent coefficients of equal variance give the curve's prior.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ...arrays import Array, spans
from ..block import CurveInput
from .sampling import position, spread_points

MOST_KNOTS = 30
MOST_SURFACE_COLUMNS = 120
_CENTRES = 160  # Of a surface's kernel.
_LOCALITY = 3.0  # At 1 the penalty is the smoothing spline's; at 3, each interval bends alike.
_LENGTH = 0.4  # The kernel's length, as a share of the diagonal of the inputs' box.
_DIGITS = 12  # Positions in a range that agree to this many digits differ by rounding alone.


class Spline(NamedTuple):
    """Natural cubic splines, which are straight beyond the outer knots: (11)."""

    low: float
    high: float
    knots: Array  # As positions from low to high.
    table: Array  # Each column's values at the knots, and then its second derivatives.

    @staticmethod
    def learn(x: Array, counts: Array | None = None, size: int | None = None) -> "Spline":
        """From values that each stand for `counts` rows. `size` keeps only the leading columns."""
        x = np.ravel(x)
        low, high = float(x.min()), float(x.max())
        at = position(x, low, high)
        knots = _knots(np.unique(at.round(_DIGITS)), _knot_count(len(x)))
        if len(knots) < 3:
            return Spline(low, high, np.array([0.0, 1.0]), np.zeros((4, 0)))
        table = _bends(np.diff(knots))
        line = np.vstack([np.c_[np.ones(len(knots)), knots], np.zeros((len(knots), 2))])
        table = np.hstack([line, table])
        rows, probes = _interpolation(knots, at) @ table, table[: len(knots)]
        return Spline(low, high, knots, table @ _condensed(rows, probes, 2, counts, size))

    @property
    def size(self) -> int:
        return self.table.shape[1]

    def __call__(self, x: Array) -> Array:
        return _interpolation(self.knots, position(np.ravel(x), self.low, self.high)) @ self.table


def _knot_count(rows: int) -> int:
    """Enough that the prior, and not the knots, limits how much a curve can bend."""
    return min(MOST_KNOTS, 8 + round(rows**0.375))


def _knots(distinct: Array, count: int) -> Array:
    """Evenly spaced in the mean of rank and position, to serve crowded and empty stretches."""
    if len(distinct) <= count:
        return distinct
    blend = (distinct + np.linspace(0, 1, len(distinct))) / 2
    return np.interp(np.linspace(0, 1, count), blend, distinct)


def _bends(gaps: Array) -> Array:
    """The table of splines whose second derivative is zero at all the knots but one."""
    around = gaps[:-1] + gaps[1:]
    second = np.pad(np.diag(around ** (-_LOCALITY / 2)), ((1, 1), (0, 0)))
    turns = gaps[:-1, None] * second[:-2] + 2 * around[:, None] * second[1:-1]
    turns += gaps[1:, None] * second[2:]
    slopes = np.cumsum(turns / 6, axis=0)
    values = np.cumsum(gaps[1:, None] * slopes, axis=0)
    return np.vstack([np.zeros((2, len(around))), values, second])


def _interpolation(knots: Array, at: Array) -> sparse.csr_array:
    """The matrix that turns a table into values, with four entries a row."""
    k = len(knots)
    left = np.searchsorted(knots[1:-1], at)
    gap = np.diff(knots)[left]
    ahead = (at - knots[left]) / gap
    near = np.array([1 - ahead, ahead])
    inside = np.clip(near, 0, 1)
    # The cubic t^3 - t, continued by its tangent outside the interval.
    cubic = inside * inside * (3 * near - 2 * inside) - near
    entries = np.vstack([near, cubic * (gap * gap / 6)]).T.ravel()
    columns = (left[:, None] + np.array([0, 1, k, k + 1])).ravel()
    return sparse.csr_array((entries, columns, np.arange(0, len(entries) + 1, 4)), (len(at), 2 * k))


class Surface(NamedTuple):
    """A Matern kernel on fixed centres: (12). Outside the inputs' box it keeps its edge's value."""

    low: Array
    high: Array
    quantiles: Array  # Of each input's position, which smooth its rank.
    table: Array  # From a constant, the positions and the kernel at each centre, to the columns.

    @staticmethod
    def learn(x: Array, counts: Array | None = None, size: int | None = None) -> "Surface":
        low, high, inputs = x.min(axis=0), x.max(axis=0), x.shape[1]
        at = position(x, low, high)
        quantiles = np.quantile(at, (np.arange(12) + 0.5) / 12, axis=0)
        centres = _centres(inputs)
        values, vectors = np.linalg.eigh(_matern(centres, centres))
        table = np.eye(1 + inputs + _CENTRES)
        # Directions with so little variance are rounding error, and are damped.
        table[-_CENTRES:, -_CENTRES:] = vectors / np.sqrt(np.abs(values) + 1e-10)
        raw = Surface(low, high, quantiles, table)
        rows, probes = raw(x), raw(low + centres * (high - low))
        size = size or min(MOST_SURFACE_COLUMNS, 12 + round(2.5 * len(x) ** 0.5))
        mixing = _condensed(rows, probes, 1 + inputs, counts, size)
        return Surface(low, high, quantiles, table @ mixing)

    @property
    def size(self) -> int:
        return self.table.shape[1]

    def __call__(self, x: Array) -> Array:
        centres, out = _centres(x.shape[1]), np.empty((len(x), self.size))
        for run in spans(len(x), _CENTRES):
            at = np.clip(position(x[run], self.low, self.high), 0, 1)
            kernel = _matern((at + self._rank(at)) / 2, centres)
            out[run] = np.hstack([np.ones((len(at), 1)), at, kernel]) @ self.table
        return out

    def _rank(self, at: Array) -> Array:
        """A smooth estimate of each input's rank, from 0 to 1."""
        width = self.quantiles.std(axis=0) / 3 + 1e-6
        at = np.vstack([at, np.zeros_like(width), np.ones_like(width)])
        rank = special.expit((at - self.quantiles[:, None]) / width).sum(axis=0)
        return position(rank[:-2], rank[-2], rank[-1])


def _centres(inputs: int) -> Array:
    return spread_points(_CENTRES, inputs)


def _matern(a: Array, b: Array) -> Array:
    """The kernel of smoothness 5/2, between points of the unit cube."""
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    distance = np.sqrt(np.maximum(squares, 0) * (5 / a.shape[1] / _LENGTH**2))
    return (1 + distance * (1 + distance / 3)) * np.exp(-distance)


def _condensed(
    rows: Array, probes: Array, straight: int, counts: Array | None, size: int | None
) -> Array:
    """The mixing that takes out the first `straight` columns, and keeps the rest's leading axes.

    The probes count a little in choosing the axes, which keeps the uncertainty between the rows.
    """
    share = np.full(len(rows), 1 / len(rows)) if counts is None else counts / counts.sum()
    rows = rows * np.sqrt(share)[:, None]
    plane = np.linalg.lstsq(rows[:, :straight], rows[:, straight:], rcond=1e-8)[0]
    mixing = np.vstack([-plane, np.eye(plane.shape[1])])
    bent, between = rows @ mixing, probes @ mixing
    if np.linalg.norm(bent) <= 1e-9 * np.linalg.norm(rows[:, straight:]):
        return mixing[:, :0]  # The rows have too few distinct points to show any bend.
    axes = np.linalg.eigh(bent.T @ bent + between.T @ between * (0.1 / len(probes)))[1]
    axes = axes[:, ::-1][:, :size]
    return mixing @ axes / np.linalg.norm(bent @ axes)


class Curve(NamedTuple):
    """A term's columns: one run of its shape's for each level of its `by`."""

    shape: Spline | Surface
    levels: int

    @property
    def size(self) -> int:
        return self.levels * self.shape.size

    def __call__(self, term: CurveInput) -> Array:
        columns = self.shape(term.x)
        if term.by is None:
            return columns
        out = np.zeros((len(columns), self.levels, self.shape.size))
        out[np.arange(len(columns)), term.by] = columns
        return out.reshape(len(columns), self.size)
