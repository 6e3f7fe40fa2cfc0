"""What doubt about a skewed noise adds to that about the mean.

A skewed law's sharp side fixes where the errors begin far better than where their mean lies, which
also takes the law's scale, tail and skew. A new response's distribution needs only the first, so
the Gaussian fit's errors serve it. A mean, a slope or a coefficient needs wider ones.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices
from ..hierarchy.projection import Tabulated
from ..numerics.predictive import Predictive
from ..posterior.component import Projection
from ..posterior.functionals import Functionals
from .estimate import TAIL, Errors, Noise

_WILD = 50.0  # An error of more scales than this is no part of the mean.


class Doubt(NamedTuple):
    """The coefficients' covariance becomes factor times itself, plus shift shift'."""

    factor: float
    shift: Array

    @staticmethod
    def of(noise: Noise, errors: Errors, counts: Array, scale: float, constant: Array) -> "Doubt":
        """`scale` is the Gaussian fit's. The coefficients `constant` add 1 to every row."""
        block, share = errors.block, counts / counts.sum()
        variances = noise.variances(block, noise.design(block, errors.mean))
        sizes = np.sqrt(variances)
        misses = np.clip((block.y - errors.mean) / sizes, -_WILD, _WILD)
        bias = share @ misses
        spread = share @ (misses - bias) ** 2

        # The more a row's mean rests on its scale, the nearer its error is to least squares'.
        information = noise.law.joint_information(*noise.mode[TAIL:])
        located, leaning = information[0, 0], information[0, 1] ** 2 / information[1, 1]
        factor = max(located / (located - leaning), leaning * spread) * noise.scale / scale
        # The level takes the tail and the skew too. If the law is wrong, it is biased as well.
        level = bias**2 + max(spread - factor / located, 0.0) / counts.sum()
        return Doubt(max(float(factor), 1.0), constant * (share @ sizes) * np.sqrt(level))

    def along(self, functionals: Functionals) -> Array:
        return functionals.dense[:, : len(self.shift)] @ self.shift


class Widened(Tabulated):
    """The posterior of some means, with that doubt."""

    def __init__(self, narrow: Projection, doubt: Doubt, functionals: Functionals) -> None:
        self._narrow, self._factor = narrow, doubt.factor
        self._added = doubt.along(functionals) ** 2
        self.mean, self.nodes = narrow.mean, narrow.nodes

    def variance(self, obs: bool) -> Array:
        return self._factor * self._narrow.variance(obs) + self._added

    def predictive(self, rows: Indices | slice, obs: bool) -> Predictive:
        mix, mean = self._narrow.predictive(rows, obs), self.mean[rows]
        location = mean + self._factor**0.5 * (mix.location - mean)
        scale = np.sqrt(self._factor * mix.scale**2 + self._added[rows])
        return replace(mix, location=location, scale=scale)
