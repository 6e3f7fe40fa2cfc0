"""A mixture of t distributions for each row: density, distribution function and quantiles."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import ShrinkError
from .evidence import log_sum_exp
from .student import Student, TabulatedStudent


@dataclass(frozen=True)
class Predictive:
    """sum_k weights[k] t(location[k], scale[k]). The arrays are nodes by rows."""

    law: Student
    weights: Array  # One for each node, or for each node and row.
    location: Array
    scale: Array

    def _average(self, values: Array) -> Array:
        if self.weights.ndim == 1:
            return self.weights @ values
        return (self.weights * values).sum(axis=0)

    def mean(self) -> Array:
        return self._average(self.location)

    def cdf(self, y: Any) -> Array:
        with np.errstate(over="ignore"):
            return np.clip(self._average(self.law.cdf((y - self.location) / self.scale)), 0, 1)

    def component_logpdf(self, y: Any) -> Array:
        with np.errstate(over="ignore"):
            return self.law.logpdf((y - self.location) / self.scale) - np.log(self.scale)

    def logpdf(self, y: Any) -> Array:
        with np.errstate(divide="ignore"):
            log_weights = np.log(self.weights).reshape(len(self.weights), -1)
        return log_sum_exp(log_weights + self.component_logpdf(y))

    def quantiles(
        self, levels: list[Any], table: TabulatedStudent | None = None, tolerance: float = 1e-11
    ) -> list[Array]:
        """For each level, or array of levels, strictly between 0 and 1.

        `tolerance` is relative to a row's spread. The weights must be common to the rows.
        """
        if len(self.weights) == 1:
            return [self.location[0] + self.scale[0] * self.law.ppf(q) for q in levels]
        # Standardise each row, so that the t quantile is a good first guess.
        mean = self.mean()
        location = self.location - mean
        spread = np.sqrt(self._average(location**2) + self._average(self.scale) ** 2)
        rate = spread / self.scale
        location /= self.scale
        found = []
        for q in levels:
            side = np.where(q > 0.5, -1.0, 1.0)  # An upper quantile is a lower one of -y.
            tail = np.minimum(q, 1 - q)
            root = self._solve(rate, location * side, tail, table or self.law, tolerance)
            found.append(mean + side * spread * root)
        return found

    def _solve(self, rate: Array, shift: Array, tail: Any, law: Any, tolerance: float) -> Array:
        """The x with sum_k w_k F(rate_k x - shift_k) = tail, by Halley's method in a bracket."""
        guess = self.law.ppf(tail)
        todo = np.arange(rate.shape[1])
        x, tail, guess = (np.broadcast_to(v, len(todo)) for v in (guess, tail, guess))
        root, low, high = np.empty(len(todo)), None, None
        for _ in range(200):
            cdf, density, curve = law.derivatives(rate * x - shift)
            density *= rate
            curve *= rate
            curve *= rate
            miss, slope = self.weights @ cdf - tail, self.weights @ density
            with np.errstate(all="ignore"):
                bend = self.weights @ curve / slope
                step = miss / (slope - miss * bend)
                # The error that a step leaves is about its cube, times the curvature squared.
                done = np.abs(step * step * step) * (1 + bend * bend) < tolerance
                done &= np.abs(miss) < 0.2 * tail
            root[todo] = x - step
            if low is not None:
                tight = high - low <= tolerance * np.abs(x) + 1e-300
                root[todo[tight]] = x[tight]
                done |= tight
            if done.all():
                return root
            left = np.flatnonzero(~done)
            todo, x, tail, step, miss = todo[left], x[left], tail[left], step[left], miss[left]
            rate, shift = rate.take(left, axis=1), shift.take(left, axis=1)
            if low is None:  # The root lies among the components' own quantiles.
                ends = (guess[left] + shift) / rate
                low, high = ends.min(axis=0), ends.max(axis=0)
            else:
                low, high = low[left], high[left]
            low, high = np.where(miss < 0, x, low), np.where(miss < 0, high, x)
            x = x - step
            wild = ~((low < x) & (x < high) & (np.abs(miss) < 4 * tail))
            x[wild] = np.sinh((np.arcsinh(low[wild]) + np.arcsinh(high[wild])) / 2)
        raise ShrinkError("A predictive quantile did not converge.")
