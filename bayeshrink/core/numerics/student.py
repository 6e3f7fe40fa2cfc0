"""Student's t distribution, which with infinite degrees of freedom is the normal."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from ...arrays import Array


@dataclass(frozen=True)
class Student:
    df: float

    def cdf(self, t: Any) -> Array:
        return special.ndtr(t) if np.isinf(self.df) else special.stdtr(self.df, t)

    def for_job(self, values: int, tail: float = 0.5) -> "Student":
        """The quickest form for so many values of the cdf, and quantiles as far out as `tail`."""
        worthwhile = values > 2000 and self.df >= 3 and tail >= 1e-4
        return TabulatedStudent(self.df) if worthwhile else self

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


@dataclass(frozen=True)
class TabulatedStudent(Student):
    """The cdf from a table of quadratics: 25 times as fast, and good to 1e-10.

    The cells are evenly spaced in t / (2 + |t|). The outermost are too wide for very heavy tails,
    or for far quantiles.
    """

    def cdf(self, t: Any) -> Array:
        far = ~(np.abs(t) < 6)
        cdf = self.derivatives(np.where(far, 0.0, t))[0]
        cdf[far] = super().cdf(t[far])
        return cdf

    def derivatives(self, t: Array) -> tuple[Array, Array, Array]:
        work = np.abs(t)
        work += 2
        np.divide(t, work, out=work)
        work += 1
        work *= _CELLS
        cell = work.astype(np.intp)
        cdf, density, curve = (terms.take(cell, mode="clip") for terms in _quadratics(self.df))
        np.multiply(curve, t, out=work)
        density += work
        cdf += density * t
        density += work
        return cdf, density, curve


_CELLS = 8192  # On each side of zero.


@lru_cache(maxsize=8)
def _quadratics(df: float) -> tuple[Array, Array, Array]:
    """The coefficients of 1, t and t^2 in the cdf's Taylor series at the middle of each cell."""
    middle = (np.arange(-_CELLS, 0) + 0.5) / _CELLS
    t = 2 * middle / (1 + middle)
    cdf, density, curve = Student(df).derivatives(t)
    cdf[0] = density[0] = curve[0] = 0.0
    constant, linear = cdf - t * (density - t * curve), density - 2 * t * curve
    return (
        np.r_[constant, 1 - constant[::-1]],
        np.r_[linear, linear[::-1]],
        np.r_[curve, -curve[::-1]],
    )
