"""A fit and some future rows, as a problem of risk. Nothing here depends on how many they are."""

from functools import partial

import numpy as np
from scipy import special

from ...arrays import Array
from ..fit import Fit
from ..linear.triangle import Triangle
from ..priors.builtin import Adaptive
from ..priors.future import Future
from ..problem import Case
from .dominance import Assessment, Loss, assess, loss_for_each_row
from .risk import Gain, Risk, SquaredError
from .search import Region

CONFIDENCE = 0.99  # Coefficients in least squares' region of this level are called plausible.


class Study:
    """A true theta is given in the posterior's coordinates, in units of the true `sigma`.

    Attributes:
        estimate: Theta at least squares.
        rows: The triangle of the future rows.
    """

    def __init__(self, fit: Fit, new: Triangle | None, sigma: float | None, seed: int) -> None:
        """`new` is the triangle of the future rows, or None for the training rows again."""
        self._fit, self._free, post = fit, fit.canonical.p0, fit.rotated.theta
        # An exact fit is least squares, whose risk is the same for any sigma.
        self.sigma = sigma or fit.ols_sigma or float(fit.case is Case.EXACT)
        self.rows = new or Triangle(fit.ls.x, fit.ls.n)
        if new is None:
            future = Future(fit.ls.n, np.ones(post.rank), np.eye(post.rank))
        else:
            future = Future.of(fit.rotated.seen(new.r)[0], new.rows)
        assumed = (fit.problem.sigma or self.sigma) / self.sigma
        adaptive = type(fit.prior) is Adaptive
        df = fit.ls.n - post.rank
        self.risk = Risk(post, df, future, seed, assumed, adaptive)
        self._alone = partial(SquaredError, post, df, future.average_row(), seed, assumed)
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

    def _region(self) -> Region:
        """Least squares' confidence region for all the coefficients, seen on the shrunk axes."""
        post, df = self.risk.posterior, self.risk.df
        if np.isinf(df):
            squared = special.chdtri(post.rank, 1 - CONFIDENCE)
        else:
            squared = post.rank * special.fdtri(post.rank, df, CONFIDENCE)
        return Region(self.estimate[post.shrunk], squared**0.5)

    def assess(self) -> Assessment:
        """Its thetas are on the shrunk axes: see `whole`."""
        return assess(self.risk, self._region(), self._free)

    def for_each_row(self, joint: Loss | None = None) -> Loss | None:
        """The plausible loss in squared error, as a share of least squares'."""
        return loss_for_each_row(self._alone(), self._region(), joint)

    def whole(self, shrunk: Array) -> Array:
        """Theta with these shrunk coordinates, and the others at their estimates."""
        return np.r_[self.estimate[: self.risk.posterior.flat], shrunk]
