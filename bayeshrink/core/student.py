"""Student's t distribution, which with infinite degrees of freedom is the normal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ..arrays import Array


@dataclass(frozen=True)
class Student:
    df: float

    def cdf(self, t: Any) -> Array:
        return special.ndtr(t) if np.isinf(self.df) else special.stdtr(self.df, t)

    def ppf(self, q: Any) -> Array:
        return special.ndtri(q) if np.isinf(self.df) else special.stdtrit(self.df, q)

    def logpdf(self, t: Array) -> Array:
        if np.isinf(self.df):
            return -0.5 * (t * t + np.log(2 * np.pi))
        constant = -special.betaln(self.df / 2, 0.5) - np.log(self.df) / 2
        return constant - (self.df + 1) / 2 * np.log1p(t * t / self.df)

    def derivatives(self, t: Array) -> tuple[Array, Array, Array]:
        """The cdf, the density, and half the density's slope."""
        density = np.exp(self.logpdf(t))
        slope = -t if np.isinf(self.df) else -t * (self.df + 1) / (self.df + t * t)
        return self.cdf(t), density, slope * density / 2


def log_gamma_ratio(a: float, step: float) -> float:
    """log Gamma(a + step) - log Gamma(a), which keeps its digits when a is huge."""
    return float(special.gammaln(step) - special.betaln(a, step)) if step else 0.0


class TabulatedStudent:
    """`derivatives` from a table of quadratics: 25 times faster, and within 1e-10.

    The cells are evenly spaced in t / (2 + |t|). The outermost are too wide for tails heavier
    than MIN_DF allows, and the error is absolute, so this serves only central quantiles.
    """

    MIN_DF, MIN_TAIL, _HALF = 3.0, 1e-4, 8192

    def __init__(self, law: Student) -> None:
        middle = (np.arange(-self._HALF, 0) + 0.5) / self._HALF
        t = 2 * middle / (1 + middle)
        cdf, density, curve = law.derivatives(t)
        cdf[0] = density[0] = curve[0] = 0.0
        constant, linear = cdf - t * (density - t * curve), density - 2 * t * curve
        self._constant = np.r_[constant, 1 - constant[::-1]]
        self._linear = np.r_[linear, linear[::-1]]
        self._curve = np.r_[curve, -curve[::-1]]

    def derivatives(self, t: Array) -> tuple[Array, Array, Array]:
        work = np.abs(t)
        work += 2
        np.divide(t, work, out=work)
        work += 1
        work *= self._HALF
        cell = work.astype(np.intp)
        curve = self._curve.take(cell, mode="clip")
        density = self._linear.take(cell, mode="clip")
        cdf = self._constant.take(cell, mode="clip")
        np.multiply(curve, t, out=work)
        density += work
        cdf += density * t
        density += work
        return cdf, density, curve
