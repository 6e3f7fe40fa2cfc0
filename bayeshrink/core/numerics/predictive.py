"""A mixture of t distributions for each row: density, distribution function and quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, Indices, Mask, log_sum_exp
from ...errors import ShrinkError
from .single import improved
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

    def quantiles(self, levels: Sequence[Any], tolerance: float = 1e-10) -> list[Array]:
        """For each level, or array of levels, strictly between 0 and 1.

        `tolerance` is relative to a row's spread. The weights must be common to the rows.
        """
        if len(self.weights) == 1:
            return [self.location[0] + self.scale[0] * self.law.ppf(q) for q in levels]
        w, mean = self.weights, self.mean()
        shift = self.location - mean
        spread = np.hypot(w @ self.scale, np.sqrt(np.abs(w @ (shift * shift))))
        rate = spread / self.scale
        shift /= self.scale
        found = []
        for q in levels:
            side = np.where(q > 0.5, -1.0, 1.0)  # An upper quantile is a lower one of -y.
            equation = _Equation(self.law, w, rate, shift * side, np.minimum(q, 1 - q))
            found.append(mean + side * spread * equation.solve(tolerance))
        return found


class _Equation(NamedTuple):
    """sum_k weights[k] F(rate[k] x - shift[k]) = tail, with one unknown x for each row."""

    law: Student
    weights: Array
    rate: Array
    shift: Array
    tail: Any

    def take(self, rows: Indices) -> "_Equation":
        tail = self.tail[rows] if np.ndim(self.tail) else self.tail
        return self._replace(
            rate=self.rate.take(rows, 1), shift=self.shift.take(rows, 1), tail=tail
        )

    def step(self, x: Array, tolerance: float) -> tuple[Array, Array, Mask]:
        """Halley's next x, the miss at this one, and whether the next is within tolerance."""
        t = self.rate * x
        t -= self.shift
        cdf, density, curve = self.law.derivatives(t)
        density *= self.rate
        curve *= self.rate
        curve *= self.rate
        miss, slope = self.weights @ cdf - self.tail, self.weights @ density
        with np.errstate(all="ignore"):
            bend = self.weights @ curve / slope
            step = miss / (slope - miss * bend)
            # A step leaves an error of about its cube, times the curvature squared.
            error = np.abs(step) * step * step * (1 + bend * bend) / 2
        done = (error < tolerance) & (np.abs(miss) < 0.2 * self.tail)
        return x - step, miss, done

    def solve(self, tolerance: float) -> Array:
        guess = self.law.ppf(self.tail) + np.zeros(self.rate.shape[1])
        if isinstance(self.law, TabulatedStudent) and not np.ndim(self.tail):  # The job is large.
            guess = improved(self.law, float(self.tail), guess, self.shift, self.rate, self.weights)
        root, _, done = self.step(guess, tolerance)
        todo = np.flatnonzero(~done)
        if not len(todo):
            return root
        # The rest go on inside a bracket: the root lies among the components' own quantiles.
        equation, x = self.take(todo), root[todo]
        ends = (self.law.ppf(equation.tail) + equation.shift) / equation.rate
        low, high, trusted = ends.min(axis=0), ends.max(axis=0), np.True_
        for _ in range(200):
            trusted = trusted & (low < x) & (x < high)
            if not trusted.all():
                x = np.where(trusted, x, np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2))
            better, miss, done = equation.step(x, tolerance)
            root[todo] = np.where(done, better, x)
            left = np.flatnonzero(~done & (high - low > 1e-13 * (1 + np.abs(x))))
            if not len(left):
                return root
            low, high = np.where(miss < 0, x, low)[left], np.where(miss < 0, high, x)[left]
            trusted = (np.abs(miss) < 4 * equation.tail)[left]
            equation, todo, x = equation.take(left), todo[left], better[left]
        raise ShrinkError("A predictive quantile did not converge.")
