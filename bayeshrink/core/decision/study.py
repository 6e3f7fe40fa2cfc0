"""A fit and some future rows, as a problem of risk. Nothing here depends on how many they are."""

import numpy as np

from ...arrays import Array
from ..fit import Fit
from ..linear.triangle import Triangle
from ..priors.future import Future
from ..problem import Case
from .dominance import Assessment, assess
from .risk import Gain, Risk


class Study:
    """A true theta is given in the posterior's coordinates, in units of the true `sigma`.

    Attributes:
        estimate: Theta at least squares.
    """

    def __init__(self, fit: Fit, new: Triangle | None, sigma: float | None, seed: int) -> None:
        """`new` is the triangle of the future rows, or None for the training rows again."""
        self._fit, self._free, post = fit, fit.canonical.p0, fit.rotated.theta
        # An exact fit is least squares, whose risk is the same for any sigma.
        self.sigma = sigma or fit.ols_sigma or float(fit.case is Case.EXACT)
        if new is None:
            future = Future(fit.ls.n, np.ones(post.rank), np.eye(post.rank))
        else:
            future = Future.of(fit.rotated.seen(new.r)[0], new.rows)
        assumed = (fit.problem.sigma or self.sigma) / self.sigma
        self.risk = Risk(post, fit.ls.n - post.rank, future, seed, assumed)
        self.estimate = post.z[: post.rank] / self.sigma

    def theta(self, params: Array) -> Array:
        u, origin = self._fit.rotated.seen(self._fit.ls.x)
        return u.T @ (self._fit.ls.x @ params - origin) / self.sigma

    def params(self, theta: Array) -> Array:
        return self._fit.rotated.coefficients(self.sigma * theta)

    def away_from_center(self, theta: Array) -> Array:
        """The part of theta that a prior may shrink."""
        return np.r_[np.zeros(self._free), theta[self._free :]]

    def signal(self, theta: Array) -> float:
        """Its distance from the center, in standard errors."""
        return float(np.linalg.norm(theta[self._free :]))

    def gain(self, theta: Array, draws: int | None = None) -> Gain:
        return self.risk.gain(theta[self.risk.posterior.shrunk], draws)

    def assess(self) -> tuple[Assessment, Array | None]:
        """The findings, and the whole theta of the worst loss if there is one."""
        post = self.risk.posterior
        found = assess(self.risk, self.estimate[post.shrunk], self._free)
        return found, None if found.worst is None else np.r_[
            self.estimate[: post.flat], found.worst
        ]
