"""An approximation to the posterior of r, from which nodes are drawn.

A log variance's posterior is skewed, since the rows seldom rule out zero. So each dimension has a
distribution of its own, and only their normal scores are taken to be jointly normal.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ...arrays import Array
from .sampling import spread_points
from .search import Peak, symmetric_root
from .system import System

_SCORES = np.linspace(-8, 8, 129)
_SCAN = np.array([-7, -3, -1.3, 0, 1.3, 3, 7])  # In standard deviations, by the curvature.
_FINE = 3 * np.sinh(np.linspace(-3.5, 3.5, 281))  # The same, out to 50.
_SLOWEST = 0.5  # The prior's log density falls at least this fast in r, and so the posterior's.
_NARROW = 0.1  # With less spread than this, times its reach, a dimension is taken to be normal.


class Proposal(NamedTuple):
    """Dimension i of r is quantiles[i] at a normal score. The scores are N(center, root^2)."""

    quantiles: Array
    center: Array
    root: Array

    @staticmethod
    def about(system: System, peak: Peak, budget: int) -> "Proposal":
        """If the `budget` of nodes allows, each wide dimension is scanned along its ridge."""
        covariance = peak.root @ peak.root
        spread = np.sqrt(covariance.diagonal())
        steps, ridges = np.tile(_SCORES, (len(spread), 1)), covariance / spread[:, None]
        wide = np.flatnonzero(spread * peak.reach > _NARROW)
        if 0 < len(wide) * len(_SCAN) <= budget:
            r = (peak.mode + _SCAN[:, None] * ridges[wide, None]).reshape(-1, len(spread))
            heights = system.log_posterior(r)[0].reshape(len(wide), -1)
            steps[wide] = [*map(_scanned, heights, spread[wide])]
        quantiles = peak.mode[:, None] + spread[:, None] * steps
        return Proposal(quantiles, 0 * spread, symmetric_root(ridges / spread))

    def at(self, normals: Array) -> tuple[Array, Array]:
        """The r for each row of standard normals, and the log of the map's Jacobian."""
        place = (self.center + normals @ self.root - _SCORES[0]) / (_SCORES[1] - _SCORES[0])
        cell, which = np.clip(place, 0, len(_SCORES) - 2).astype(int), np.arange(len(self.center))
        slope = np.diff(self.quantiles)[which, cell]
        return self.quantiles[which, cell] + (place - cell) * slope, np.log(slope).sum(axis=1)

    def sample(self, count: int, widening: float = 1.0) -> tuple[Array, Array]:
        """Antithetic points, and the log of the volume that each stands for."""
        normals = antithetic(count, len(self.center))
        r, log_jacobian = self.at(widening * normals)
        return r, log_jacobian + (normals * normals).sum(axis=1) / 2

    def toward(self, r: Array, weights: Array) -> "Proposal":
        """Moved toward a weighted sample, as far as its effective size allows."""
        scores = np.array(
            [np.interp(x, q, _SCORES) for x, q in zip(r.T, self.quantiles, strict=True)]
        )
        center, d = scores @ weights, len(scores)
        covariance = (scores.T - center).T * weights @ (scores.T - center)
        trust = 1 / (1 + d * d * (weights @ weights))
        root = symmetric_root(trust * covariance + (1 - trust) * self.root @ self.root)
        return self._replace(center=trust * center + (1 - trust) * self.center, root=root)


def antithetic(count: int, dimensions: int) -> Array:
    """Evenly spread pairs of standard normals, as nearly uncorrelated as their number allows."""
    normals = special.ndtri(spread_points(count // 2, dimensions))
    u, _, vt = np.linalg.svd(normals, full_matrices=False)
    normals = np.vstack([u @ vt, -u @ vt])
    return normals / normals.std(axis=0)


def _scanned(heights: Array, spread: float) -> Array:
    """The quantiles of the density with these logs at the scan's points, in the scan's units."""
    fall = heights.max() - heights
    # The root of the fall would be straight for a normal. Beyond the scan, the fall itself is.
    signed = np.sqrt(fall) * np.sign(np.arange(len(fall)) - np.argmin(fall))
    rates = np.maximum((fall[[0, -1]] - fall[[1, -2]]) / (_SCAN[-1] - _SCAN[-2]), _SLOWEST * spread)
    beyond = np.maximum(np.abs(_FINE) - _SCAN[-1], 0) * rates[(_FINE > 0).astype(int)]
    mass = np.exp(-np.minimum(np.interp(_FINE, _SCAN, signed) ** 2 + beyond, 600))
    mass = (mass[1:] + mass[:-1]) * np.diff(_FINE)
    below, above = np.cumsum(mass)[:-1], np.cumsum(mass[::-1])[::-1][1:]
    scores = special.ndtri(np.minimum(below, above) / mass.sum()) * np.where(below < above, 1, -1)
    return np.interp(_SCORES, scores, _FINE[1:-1]) + 1e-9 * _SCORES
