"""How the log variances and correlations, r, set the coefficients' prior; and the prior of r."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices
from ...errors import ShrinkError
from ..priors.canonical import Canonical
from ..priors.mixture import ScaleMixture
from ..priors.remainder import Remainder
from .columns import Pool
from .totals import LevelSums

POOLED_SCALE = 1.0  # The prior median of a pooled effect's size, over the noise's.
CURVE_SCALE = 0.2  # The same for the part of a curve that is not straight.
_FARTHEST = 150.0  # Log variances are held within this, so that their products cannot overflow.

# Given r, nodes by dimensions, each entry's log prior density, up to a constant.
LogDensity = Callable[[Array], Array]


def half_cauchy(r: Array) -> Array:
    """The log density of r, if exp(r / 2) is half-Cauchy."""
    return r / 2 - np.logaddexp(0, r)


def light_tailed(r: Array) -> Array:
    """The same with the tail of a t on three degrees of freedom, which gives exp(r) a mean."""
    return half_cauchy(r) - np.logaddexp(np.log(3), r)


def _side_by_side(parts: Sequence[tuple[LogDensity, slice]], r: Array) -> Array:
    return np.hstack([r[:, :0], *(density(r[:, at]) for density, at in parts if r[:, at].size)])


def runs_of(sizes: Sequence[int], start: int = 0) -> list[slice]:
    """Consecutive slices of these sizes."""
    ends = (start + np.cumsum(sizes, dtype=int)).tolist()
    return [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]


class Scales(NamedTuple):
    """Dense coordinate j has the variance s^2 (floor[j] + exp(offset[j] + loadings[j] @ r)).

    A floor of infinity leaves it free. The search for r begins at `start`.
    """

    floor: Array
    offset: Array
    loadings: Array
    log_density: LogDensity
    start: Array

    @staticmethod
    def shared(count: int, variance: float, density: LogDensity = half_cauchy) -> "Scales":
        """Coordinates of one size, which is sqrt(variance) at r = 0."""
        offset = np.full(count, np.log(variance))
        return Scales(np.zeros(count), offset, np.ones((count, 1)), density, np.zeros(1))

    @staticmethod
    def join(*parts: "Scales") -> "Scales":
        """Independent sets of coordinates, one after another."""
        floor, offset, blocks, densities, start = zip(*parts, strict=True)
        rows, columns = (runs_of([block.shape[axis] for block in blocks]) for axis in (0, 1))
        loadings = np.zeros((rows[-1].stop, columns[-1].stop))
        for row, column, block in zip(rows, columns, blocks, strict=True):
            loadings[row, column] = block
        density = partial(_side_by_side, list(zip(densities, columns, strict=True)))
        return Scales(np.hstack(floor), np.hstack(offset), loadings, density, np.hstack(start))

    def at(self, r: Array) -> tuple[Array, Array]:
        """Each coordinate's precision, and the share of its variance that moves with r."""
        moving = np.exp(np.clip(self.offset + r @ self.loadings.T, -_FARTHEST, _FARTHEST))
        precision = 1 / (self.floor + moving)
        return precision, moving * precision


class DensePrior(NamedTuple):
    """The formula's coefficients are center + axes @ theta.

    `scales` covers theta, and then any extra columns. If there is a `remainder`, theta ends with
    one coordinate that gives its variance, and whose axis is zero.
    """

    center: Array
    axes: Array
    scales: Scales
    remainder: Remainder | None = None


def ordinary_prior(canonical: Canonical, mixture: ScaleMixture) -> DensePrior:
    """A flat or proper prior on the formula's own columns. Its log g, if it has one, joins r."""
    if len(mixture.base) > 1 or mixture.exponent is not None:
        raise ShrinkError(
            'With pooled terms or curves the prior must be "flat", or a proper prior with one '
            'component, such as "ridge".'
        )
    axes, remainder = canonical.basis(mixture.axes), mixture.axes.remainder
    if remainder:
        axes = np.c_[axes, np.zeros(len(axes))]
    free = axes.shape[1] - mixture.size
    with np.errstate(divide="ignore"):
        offset = np.log(np.r_[np.zeros(free), mixture.slope[0]])
    floor = np.r_[np.full(free, np.inf), mixture.base[0]]
    dimensions = int(mixture.log_density is not None)
    loadings, start = np.ones((len(floor), dimensions)), np.zeros(dimensions)
    scales = Scales(floor, offset, loadings, mixture.log_density or half_cauchy, start)
    return DensePrior(canonical.center, axes, scales, remainder)


@dataclass(frozen=True)
class PoolPrior:
    """The covariance of one level's effects, over s^2: (4).

    Its part of r is each effect's log variance, and then the inverse tanh of each partial
    correlation.
    """

    linked: Indices
    unit: Array  # Each effect's size at r = 0.
    size_density: LogDensity
    start: Array

    @staticmethod
    def of(pool: Pool, sums: LevelSums, rows: int, rss: float, density: LogDensity) -> "PoolPrior":
        """`rss` is that of the response in `sums`. A one-way analysis of it gives the start."""
        own = sums.own.diagonal().T
        total = own.sum(axis=1)
        total[total == 0] = rows  # An effect whose column is zero has no units to go by.
        between = (sums.cross[:, -1] ** 2 / np.where(own > 0, own, 1.0)).sum(axis=1)
        within = np.maximum(rss - between, 1e-6 * rss) / max(rows - pool.levels, 1) + 1e-295
        ratio = (between / within - pool.levels) / rows if rows > pool.levels else 0 * total
        start = np.log(np.maximum(ratio, pool.levels**0.5 / rows) / POOLED_SCALE**2)
        pairs = np.count_nonzero(pool.linked[:, None] == pool.linked) - len(own)
        unit = POOLED_SCALE * np.sqrt(rows / total)
        return PoolPrior(pool.linked, unit, density, np.r_[start, np.zeros(pairs // 2)])

    @cached_property
    def _pairs(self) -> tuple[Indices, ...]:
        return np.nonzero(np.tril(self.linked[:, None] == self.linked, -1))

    def log_density(self, r: Array) -> Array:
        """The correlations have a density in proportion to their determinant."""
        q, column = len(self.unit), self._pairs[1]
        later = np.bincount(column, minlength=q)[column]
        partials = -(3 + later) * np.logaddexp(r[:, q:], -r[:, q:])
        return np.hstack([self.size_density(r[:, :q]), partials])

    def root(self, r: Array) -> Array:
        """The covariance's Cholesky factor at each node."""
        q = len(self.unit)
        size = self.unit * np.exp(np.clip(r[:, :q], -_FARTHEST, _FARTHEST) / 2)
        if r.shape[1] == q:
            return size[:, :, None] * np.eye(q)
        angles = np.zeros((len(r), q, q))
        # Past 12, a correlation is within 1e-10 of 1.
        angles[:, self._pairs[0], self._pairs[1]] = np.clip(r[:, q:], -12, 12)
        left = np.cosh(angles) / np.cumprod(np.cosh(angles), axis=2)
        return size[:, :, None] * left * (np.tanh(angles) + np.eye(q))


@dataclass(frozen=True)
class Variances:
    """The whole prior. r has the dense coordinates' dimensions, and then each pool's."""

    dense: Scales
    pools: tuple[PoolPrior, ...]

    @cached_property
    def parts(self) -> list[slice]:
        """Of r: the dense part, and then each pool's."""
        return runs_of([len(self.dense.start), *(len(pool.start) for pool in self.pools)])

    @property
    def start(self) -> Array:
        return np.concatenate([self.dense.start, *(pool.start for pool in self.pools)])

    def log_density(self, r: Array) -> Array:
        densities = [self.dense.log_density, *(pool.log_density for pool in self.pools)]
        return _side_by_side(list(zip(densities, self.parts, strict=True)), r)

    def roots(self, r: Array) -> list[Array]:
        return [pool.root(r[:, at]) for pool, at in zip(self.pools, self.parts[1:], strict=True)]

    @property
    def sizes(self) -> Indices:
        """The dimensions of r that are pooled effects' log variances."""
        found = (
            at.start + np.arange(len(p.unit))
            for p, at in zip(self.pools, self.parts[1:], strict=True)
        )
        return np.concatenate([np.zeros(0, np.intp), *found])
