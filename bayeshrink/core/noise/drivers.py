"""The columns on which the log of the noise variance may depend."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from ...arrays import Array
from ..block import Block
from ..linear.aliasing import TOLERANCE

NAMED_SIZE = 0.7  # The prior spread of the log variance, along what the user says that it follows.
_SLIGHT = 0.3  # Differences in the mean under this share of the median error are slight.


class Driver(Protocol):
    """Some columns whose coefficients share one unknown scale."""

    def __call__(self, block: Block, mean: Array) -> Array:
        """For rows with these means, less their offsets."""

    @property
    def sizes(self) -> Array:
        """The prior standard deviation of each coefficient, if that scale is 1."""


class Standard(NamedTuple):
    """Centres columns and gives them unit variance. One that did not vary becomes zero."""

    center: Any
    factor: Any

    @staticmethod
    def learn(columns: Array, counts: Array) -> "Standard":
        center = counts @ columns / counts.sum()
        size = np.abs(columns).max(axis=0, initial=0.0)
        size = np.where(size > 0, size, 1.0)
        spread = np.sqrt(counts @ ((columns - center) / size) ** 2 / counts.sum())
        return Standard(center, 1 / np.where(spread > 10 * TOLERANCE, spread * size, np.inf))

    def __call__(self, columns: Array) -> Array:
        return (columns - self.center) * self.factor


def softened(z: Array) -> Array:
    """A standardised column, levelled off so that no row lies far from the rest."""
    return np.tanh(z / 2)


class Named(NamedTuple):
    """The columns of the variance formula, each held within the range that was fitted."""

    low: Array
    high: Array
    mixing: Array
    sizes: Array

    @staticmethod
    def learn(columns: Array, counts: Array) -> "Named":
        """A factor's levels are exchangeable, whichever of them is the reference."""
        factor, parts, start = Standard.learn(columns, counts).factor, [], 0
        identity = np.eye(columns.shape[1])
        while start < columns.shape[1]:
            width = _indicators(columns[:, start:])
            own = identity[:, start : start + max(width, 1)]
            parts.append(np.c_[own, -own.sum(axis=1)] if width else own * factor[start])
            start += own.shape[1]
        mixing = np.hstack(parts)
        sizes = np.full(mixing.shape[1], NAMED_SIZE / len(parts) ** 0.5)
        return Named(columns.min(axis=0), columns.max(axis=0), mixing, sizes)

    def __call__(self, block: Block, mean: Array) -> Array:
        assert block.variance is not None
        return (np.clip(block.variance, self.low, self.high) - self.low) @ self.mixing


def _indicators(columns: Array) -> int:
    """How many leading columns could be the dummies of one factor."""
    binary = ((columns == 0) | (columns == 1)).all(axis=0) & (np.ptp(columns, axis=0) > 0)
    exclusive = np.cumsum(columns, axis=1).max(axis=0) <= 1
    return int(np.cumprod(binary & exclusive).sum())


class Mean(NamedTuple):
    """The fitted mean, held within the range that was fitted, and a bend in it."""

    standard: Standard
    low: float
    high: float
    sizes: Array

    @staticmethod
    def learn(block: Block, mean: Array, counts: Array, size: float) -> "Mean":
        """Means that hardly differ are not magnified. Left-out ones then differ only through the
        rows' own responses, which must not be allowed to explain their noise."""
        means, least = mean + block.offset, _SLIGHT * np.median(np.abs(block.y - mean))
        center = counts @ means / counts.sum()
        spread = np.hypot(np.sqrt(counts @ (means - center) ** 2 / counts.sum()), least)
        standard = Standard(center, 1 / (spread or np.inf))
        z = np.clip(standard(means), -3, 3)
        return Mean(standard, float(z.min()), float(z.max()), size * np.array([1.0, 0.5]))

    def __call__(self, block: Block, mean: Array) -> Array:
        z = np.clip(self.standard((mean + block.offset)[:, None]), self.low, self.high)
        return np.hstack([z, bend(softened(z))])


def bend(soft: Array) -> Array:
    """Of a softened column. Its variance is about 1 if the column was normal."""
    return 5.3 * soft * soft
