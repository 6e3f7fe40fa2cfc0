"""Transforms that learn from the training rows and repeat themselves on new ones.

Each takes `learn` first. `learn(make)` returns the next statistic in the expression's memory.
If there is none yet it raises Pending with make()'s summary of this chunk; the survey merges
those over all chunks, stores the result, and evaluates the expression again.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import patsy.builtins
from scipy.linalg import solve_triangular

from ..arrays import Array
from ..data.columns import as_numbers, plain_column, unwrap
from ..data.levels import Unseen
from .statistics import (
    DistinctQuantiles,
    Memorised,
    Moments,
    Orthogonaliser,
    Quantiles,
    Range,
    Statistic,
)
from .terms import MAX_COLUMNS

Learn = Callable[[Callable[[], Statistic]], Any]


class Pending(Exception):
    def __init__(self, summary: Statistic) -> None:
        self.summary = summary


def _numbers(x: Any) -> Array:
    raw = unwrap(x) if isinstance(x, pd.Series) else np.asarray(x)
    x = raw.astype(float) if raw.ndim != 1 else as_numbers("its input", plain_column("x", raw))
    if not np.isfinite(x).all():
        raise ValueError("its input is infinite or NaN in some rows")
    return x


def _vector(x: Any) -> Array:
    x = _numbers(x)
    if x.size != len(x):
        raise ValueError("it takes a single column")
    return x.ravel()


def _count(name: str, value: Any, least: int, most: int = MAX_COLUMNS) -> int:
    if np.ndim(value) or value != int(value) or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}")
    return int(value)


def _like(x: Any, result: Array) -> Any:
    """Keep a Series a Series, so that its methods can follow the transform."""
    return pd.Series(result, x.index) if isinstance(x, pd.Series) else result


def center(learn: Learn, x: Any) -> Any:
    return standardize(learn, x, rescale=False)


def standardize(
    learn: Learn, x: Any, center: Any = True, rescale: Any = True, ddof: int = 0
) -> Any:
    values = _numbers(x)
    count, mean, squares = learn(lambda: Moments.of(values))
    spread = np.sqrt(squares / (count - ddof)) if rescale else 1.0
    if not np.isfinite(spread).all():
        raise ValueError("its input has no finite spread to divide by")
    if rescale and np.any(spread <= 1e-14 * np.abs(mean)):
        raise ValueError("its input is constant, and so has no spread to divide by")
    return _like(x, (values - mean if center else values) / spread)


def poly(learn: Learn, x: Any, degree: int = 1, raw: bool = False) -> Array:
    """R's polynomials: orthonormal over the training rows, or raw powers."""
    x, degree = _vector(x), _count("degree", degree, 1, most=100)
    if raw:
        return np.vander(x, degree + 1, increasing=True)[:, 1:]
    low, high = learn(lambda: Range.of(x))
    basis = np.polynomial.chebyshev.chebvander((2 * x - low - high) / (high - low or 1.0), degree)
    r = learn(lambda: Orthogonaliser.of(basis))
    if len(r) <= degree or np.diag(r).min() < 1e-12 * r[0, 0]:
        raise ValueError("degree must be less than the number of distinct values")
    return solve_triangular(r, basis.T, trans="T", check_finite=False).T[:, 1:]


def _bounds(learned: Array, lower: float | None, upper: float | None) -> dict[str, float]:
    return {
        "lower_bound": learned[0] if lower is None else lower,
        "upper_bound": learned[-1] if upper is None else upper,
    }


def bs(
    learn: Learn,
    x: Any,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Array:
    x, degree = _vector(x), _count("degree", degree, 0)
    if knots is None and df is not None:
        least = degree + bool(include_intercept)
        inner = _count("df", df, least) - least
        learned = learn(lambda: Quantiles.of(x, inner) if inner else Range.of(x))
        knots = learned[1:-1]
    else:
        learned = learn(lambda: Range.of(x))
    bounds = _bounds(learned, lower_bound, upper_bound)
    low, high = bounds.values()
    if (outside := (x < low) | (x > high)).any():
        raise Unseen(
            f"{x[outside][0]:g} is outside the spline's range, {low:g} to {high:g}. Pass "
            'unseen="nan" to predict the other rows. Or refit with a wider lower_bound and '
            "upper_bound, or with cr(), which extends as a straight line",
            outside,
        )
    return patsy.builtins.bs(x, df, knots, degree, include_intercept, **bounds)


def _cubic(spline: Callable[..., Array], outer_knots: int) -> Callable[..., Array]:
    """patsy's cr or cc. Its basis has a column for each inner knot and `outer_knots` more."""

    def transform(
        learn: Learn,
        x: Any,
        df: int | None = None,
        knots: Any = None,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        constraints: Any = None,
    ) -> Array:
        x = _vector(x)
        if knots is None and df is not None:
            absorbed = 0 if constraints is None else len(np.atleast_2d(constraints))
            inner = _count("df", df, max(1, outer_knots - absorbed)) + absorbed - outer_knots
            limits = _bounds(np.array([-np.inf, np.inf]), lower_bound, upper_bound)
            low, high = limits.values()
            learned = learn(lambda: DistinctQuantiles.of(x, inner, (low, high)))
            knots = learned[1:-1]
        else:
            learned = learn(lambda: Range.of(x))
        bounds = _bounds(learned, lower_bound, upper_bound)
        constraints = _constraints(learn, constraints, lambda: spline(x, knots=knots, **bounds))
        return spline(x, df, knots, constraints=constraints, **bounds)

    return transform


def te(learn: Learn, *bases: Any, constraints: Any = None) -> Array:
    margins = [_numbers(basis) for basis in bases]
    _count("the number of columns", np.prod([margin[0].size for margin in margins]), 1)
    constraints = _constraints(learn, constraints, lambda: patsy.builtins.te(*margins))
    return patsy.builtins.te(*margins, constraints=constraints)


def _constraints(learn: Learn, constraints: Any, basis: Callable[[], Array]) -> Any:
    if isinstance(constraints, str) and constraints == "center":
        return learn(lambda: Moments.of(basis()))[1:2]
    return constraints


def memorised(transform: type, learn: Learn, *args: Any, **kwargs: Any) -> Any:
    """Run a class that was written for patsy.stateful_transform."""
    return learn(lambda: Memorised(transform, [(args, kwargs)])).transform(*args, **kwargs)


TRANSFORMS: dict[str, Callable[..., Any]] = {
    "center": center,
    "standardize": standardize,
    "poly": poly,
    "bs": bs,
    "cr": _cubic(patsy.builtins.cr, 2),
    "cc": _cubic(patsy.builtins.cc, 1),
    "te": te,
}
