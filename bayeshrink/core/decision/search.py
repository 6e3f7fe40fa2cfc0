"""Look for the true theta at which a prior gains least: anywhere, and near the estimate."""

from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...progress import progress
from .risk import Risk
from .rules import is_even, relative_root

# Where a search looks along a ray, in standard errors for each shrunk axis. A narrow dip in the
# gain is likeliest where shrinkage fades, between 1 and 3.
_SIGNALS = np.array([0.8, 1.4, 1.9, 2.7, 4.5, 10, 32, 256])
_SMALL = 0.3  # Nats. A smaller loss is easily mistaken, and so is judged on more draws.
_CLIMBS = 5  # Steps down the gradient, at most. They stop once one adds under 2% to the loss.
_APART = 0.3  # Points of a region closer than this share of its radius count as one.


class Region(NamedTuple):
    """A ball of thetas."""

    center: Array
    radius: float

    def holds(self, theta: Array) -> bool:
        return bool(np.linalg.norm(theta - self.center) <= self.radius * (1 + 1e-9))

    def nearest(self, theta: Array) -> Array:
        return theta if self.holds(theta) else self.center + self._radial(theta - self.center)

    def downhill(self, theta: Array, gradient: Array) -> Array:
        """A step of one radius against the gradient; along the edge, if it would lead out."""
        out = (theta - self.center) / self.radius
        if out @ out > 0.99 and out @ gradient < 0:
            gradient = gradient - out * (out @ gradient)
        return self._radial(-gradient)

    def _radial(self, direction: Array) -> Array:
        return direction * (self.radius / (np.linalg.norm(direction) or 1.0))


class Search:
    """Each answer is the best of some points on rays, and then of a climb from there."""

    def __init__(self, risk: Risk, estimate: Array) -> None:
        self._risk, self._estimate = risk, estimate
        self._gains: dict[tuple[bytes, bool], float] = {}

    def _gain(self, theta: Array, careful: bool = False) -> float:
        key = theta.tobytes(), careful
        if key not in self._gains:
            self._gains[key] = self._risk.rough_gain(theta, careful)
        return self._gains[key]

    @cached_property
    def _rays(self) -> Array:
        """Directions by radii: where the future rows lean, and where the prior is tightest."""
        risk, posterior, mixture = self._risk, self._risk.posterior, self._risk.posterior.mixture
        # A Stein prior loses far out along the top eigenvector of C^-1 (2 D + (gamma + 2) D'), if
        # that eigenvalue exceeds the trace of C^-1 (D + D').
        (a, b), tilt = risk.future.inflation(max(risk.df, 2.5)), mixture.extra_df + 2
        top = _top(relative_root(posterior, risk.future, tilt * a, 2 + tilt * b))
        candidates = [top * np.sqrt(mixture.kernel.scale) if mixture.kernel else top]
        candidates += [_top(risk.future.removed(posterior.shrunk)), self._estimate]
        variances = (mixture.base + mixture.slope).sum(axis=0)[: risk.k]
        if not is_even(variances):
            candidates += list(np.eye(risk.k)[[variances.argmin(), variances.argmax()]])
        chosen: list[Array] = []
        for candidate in candidates:
            if length := np.linalg.norm(candidate):
                if all(abs(other @ candidate) < 0.995 * length for other in chosen):
                    # The gain is even in theta, so look on the side where the estimate lies.
                    chosen.append(candidate / np.copysign(length, candidate @ self._estimate))
        return np.array(chosen)[:, None] * (_SIGNALS * np.sqrt(risk.k))[:, None]

    def _ranked(self, points: list[Array]) -> list[Array]:
        gains = [self._gain(point) for point in progress(points, "Searching for a loss", "points")]
        return [points[i] for i in np.argsort(gains)]

    def _leader(self, ranked: list[Array]) -> tuple[float, Array, bool]:
        """Its gain, itself, and whether its rivals need judging with care."""
        careful = self._gain(ranked[0]) > -_SMALL
        judged = [(self._gain(point, careful), point) for point in ranked[: 3 if careful else 1]]
        return *min(judged, key=itemgetter(0)), careful

    def anywhere(self) -> Array:
        gain, theta, careful = self._leader(self._ranked([*chain(*self._rays)]))
        at_end = np.linalg.norm(theta) > 0.99 * np.linalg.norm(self._rays[0, -1])
        for stretch in [8, 3] * int(at_end) + [1.35, 1.12] if gain < 0 else ():
            moves = [
                (self._gain(move, careful), move) for move in (theta * stretch, theta / stretch)
            ]
            gain, theta = min((gain, theta), *moves, key=itemgetter(0))
        return theta

    def far_out(self) -> Array:
        """A clear example of a loss that is known to grow without bound."""
        for reach in 16.0 ** np.arange(10):
            theta = min(reach * self._rays[:, -1], key=self._gain)
            if self._gain(theta) < -_SMALL:
                break
        return theta

    def within(self, region: Region, start: Array) -> Array:
        """`start` and the rays' points move to the nearest in the region, and so trace its edge."""
        points = [region.nearest(start)]
        for point in map(region.nearest, chain([region.center], *self._rays)):
            seen = (point.tobytes(), False) in self._gains
            if seen or np.linalg.norm(point - points, axis=1).min() > _APART * region.radius:
                points.append(point)
        _, theta, careful = self._leader(self._ranked(points))
        return self.climb(region, theta, careful)

    def climb(self, region: Region, theta: Array, careful: bool = False) -> Array:
        """Down the gain's gradient from theta, within the region."""
        gain = self._gain(theta, careful)
        for _ in range(_CLIMBS):
            step = region.downhill(theta, self._risk.gradient(theta))
            moves = (region.nearest(theta + share * step) for share in (0.7, 0.25, 0.08))
            lower = next((move for move in moves if self._gain(move, careful) < gain), None)
            if lower is None:
                break
            fall, gain, theta = gain - self._gain(lower, careful), self._gain(lower, careful), lower
            if fall < 0.02 * abs(gain):
                break
        return theta


def _top(root: Array) -> Array:
    """The leading eigenvector of root' root."""
    return np.linalg.eigh(root.T @ root)[1][:, -1]
