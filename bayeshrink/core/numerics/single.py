"""Quantiles of a mixture of t distributions in single precision, which is five times as quick.

The components are nodes by rows, and each row's are centred and scaled to a spread of about 1.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from .student import Student

_CELLS = 1024  # In each unit of t. Straight lines through them err less than the rounding does.
_REACH = 48  # Past this, the cdf on 5 degrees of freedom or more is within 1e-7 of its limit.
_NEAR = 6e-3  # A step leaves an error of about a fifth of its square.


def lower_quantile(law: Student, tail: float, shift: Any, rate: Any, rough: Any, rule: Any) -> Any:
    """The x with sum_k rule[0, k] F(rate[k] (x - shift[k])) = tail, or NaN if that is in doubt.

    `rough` weighs the first few components to give a start. A root is in doubt if the cdfs,
    summed with rule[1], exceed the density.
    """
    few = len(rough)
    x, step = np.float32(law.ppf(tail)) / (rough @ rate[:few]), np.ones(1)
    with np.errstate(all="ignore"):
        for _ in range(3):
            if (np.abs(step) > np.sqrt(2 * _NEAR)).any():
                step, _ = _step(law, tail, x, shift[:few], rate[:few], rough[None])
                x -= step
        step, (gauge,) = _step(law, tail, x, shift, rate, rule)
        return np.where((np.abs(step) < _NEAR) & (np.abs(gauge) < 1), x - step, np.nan)


def improved(law: Student, tail: float, guess: Any, shift: Any, rate: Any, weights: Any) -> Any:
    """A start from which one step in double precision mostly reaches the root.

    The components are F(rate x - shift).
    """
    with np.errstate(all="ignore"):
        parts = guess, shift / rate, rate, weights[None]
        x, shift, rate, weights = (part.astype(np.float32) for part in parts)
        x -= _step(law, tail, x, shift, rate, weights)[0]
    return np.where(np.abs(x - guess) < 1, x, guess)


def _step(law: Student, tail: float, x: Any, shift: Any, rate: Any, sums: Any) -> tuple[Any, Any]:
    """Newton's, for the log of the cdf, which is nearly straight; and the other sums, in x."""
    t = x - shift
    t *= rate
    cell = t * _CELLS
    cell += _REACH * _CELLS
    cell = cell.astype(np.intp)
    cdf, density = (terms.take(cell, mode="clip") for terms in _lines(law))
    t *= density
    cdf += t
    density *= rate
    totals, slope = sums @ cdf, sums[0] @ density
    return np.log(totals[0] / np.float32(tail)) * totals[0] / slope, totals[1:] / slope


@lru_cache(maxsize=8)
def _lines(law: Student) -> tuple[Any, Any]:
    """The intercept and slope of the cdf's tangent in each cell."""
    t = (np.arange(-_REACH * _CELLS, _REACH * _CELLS) + 0.5) / _CELLS
    cdf, density, _ = law.derivatives(t)
    density[[0, -1]] = 0.0
    return (cdf - t * density).astype(np.float32), density.astype(np.float32)
