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
from ..data.columns import as_numbers, is_missing, plain_column, unwrap
from ..data.levels import Unseen
from .limits import MAX_COLUMNS
from .splines import moved_inside, natural_basis
from .statistics import (
    DistinctQuantiles,
    Memorised,
    Moments,
    Orthogonaliser,
    Quantiles,
    Range,
    Statistic,
)

Learn = Callable[[Callable[[], Statistic]], Any]


class Pending(Exception):
    """A transform, at this place in its expression's memory, has yet to learn this statistic."""

    def __init__(self, slot: int, summary: Statistic) -> None:
        self.slot, self.summary = slot, summary

    def __reduce__(self) -> tuple[Any, ...]:
        return Pending, (self.slot, self.summary)

    def merge(self, other: "Pending") -> "Pending":
        """A chunk waits at a later place only if it has nothing but gaps for the earlier one."""
        if self.slot != other.slot:
            return self if self.slot < other.slot else other
        return Pending(self.slot, self.summary.merge(other.summary))


def run_transform(
    word: str, slot: int, memory: list[Any], trial: bool, args: Any, options: dict[str, Any]
) -> Any:
    """Apply it to the rows without gaps. In a trial, 1 stands for what it cannot yet give."""
    remembered = iter(memory)

    def learn(summarise: Callable[[], Statistic]) -> Any:
        for statistic in remembered:
            return statistic
        raise _Unlearned if trial else Pending(slot, summarise())

    if not args and "x" in options:
        args = (options.pop("x"),)
    count = {"te": len(args), "memorised": 0}.get(word, 1)  # How many arguments are its input.
    inputs = [_numbers(x) for x in args[:count]]
    known: Any = ~np.any([is_missing(x) for x in inputs], axis=0)
    try:
        if known.all():
            value = TRANSFORMS[word](learn, *inputs, *args[count:], **options)
        elif not known.any():
            value = np.full(len(known), np.nan)
        else:
            part = TRANSFORMS[word](learn, *(x[known] for x in inputs), *args[count:], **options)
            value = np.full((len(known), *part.shape[1:]), np.nan)
            value[known] = part
    except _Unlearned:
        value = np.where(known, 1.0, np.nan) if count else args[1]
    except Unseen as error:
        error.rows = np.isin(np.arange(len(known)), np.flatnonzero(known)[error.rows])
        raise
    if count and isinstance(args[0], pd.Series) and value.ndim == 1:
        return pd.Series(value, args[0].index)  # So that its methods can follow the transform.
    return value


class _Unlearned(Exception):
    pass


def _numbers(x: Any) -> Array:
    raw = unwrap(x) if isinstance(x, pd.Series) else x if hasattr(x, "dtype") else np.asarray(x)
    x = as_numbers("its input", plain_column("its input", raw))
    if np.isinf(x).any():
        raise ValueError("its input is infinite in some rows")
    return x


def _vector(x: Array, knots: Any = None) -> Array:
    if x.ndim > 1:
        raise ValueError("it takes a single column")
    if knots is not None:
        _count("the number of knots", np.size(knots), 0)
    return x


def _count(name: str, value: Any, least: int, most: int = MAX_COLUMNS) -> int:
    if np.ndim(value) or value != int(value) or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}")
    return int(value)


def center(learn: Learn, x: Array) -> Array:
    return standardize(learn, x, rescale=False)


def standardize(
    learn: Learn,
    x: Array,
    center: Any = True,
    rescale: Any = True,
    ddof: int = 0,
    scale: Any = None,
) -> Array:
    """As in R, each of `center` and `scale` is True, False or the number to use."""
    rescale = rescale if scale is None else scale
    count, mean, squares = learn(lambda: Moments.of(x))
    spread = _setting(rescale, np.sqrt(squares / (count - ddof)), 1.0)
    if not np.isfinite(spread).all():
        raise ValueError("its input has no finite spread to divide by")
    if rescale is True and np.any(spread <= 1e-14 * np.abs(mean)):
        raise ValueError("its input is constant, and so has no spread to divide by")
    return (x - _setting(center, mean, 0.0)) / spread


def _setting(given: Any, if_true: Any, if_false: float) -> Any:
    if isinstance(given, bool | np.bool_):
        return if_true if given else if_false
    return np.asarray(given, float)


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
    x, degree = _vector(x, knots), _count("degree", degree, 0)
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
            "upper_bound, or with ns(), which extends as a straight line",
            outside,
        )
    return patsy.builtins.bs(x, df, knots, degree, include_intercept, **bounds)


def ns(
    learn: Learn,
    x: Array,
    df: int | None = None,
    knots: Any = None,
    intercept: bool = False,
    boundary_knots: Any = None,
) -> Array:
    """R's natural cubic splines, with knots at quantiles of the rows within the boundary."""
    x = _vector(x, knots)
    if boundary_knots is not None and np.shape(boundary_knots) != (2,):
        raise ValueError("Boundary.knots must be two numbers")
    low, high = learn(lambda: Range.of(x)) if boundary_knots is None else sorted(boundary_knots)
    if not low < high:
        raise ValueError("its input is constant, or its boundary knots are equal")
    inner = np.ravel([] if knots is None else knots).astype(float)
    if knots is None and df is not None:
        count = _count("df", df, 1 + bool(intercept)) - 1 - bool(intercept)
        if count:
            learned = learn(lambda: Quantiles.of(x[(low <= x) & (x <= high)], count))
            inner = moved_inside(learned[1:-1], low, high)
    if not ((low < inner) & (inner < high)).all():
        raise ValueError(f"its knots must lie between the boundary knots, {low:g} and {high:g}")
    return natural_basis(x, inner, low, high, intercept)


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
        x = _vector(x, knots)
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


def te(learn: Learn, *margins: Array, constraints: Any = None) -> Array:
    _count("the number of columns", np.prod([margin[0].size for margin in margins]), 1)
    constraints = _constraints(learn, constraints, lambda: patsy.builtins.te(*margins))
    return patsy.builtins.te(*margins, constraints=constraints)


def _constraints(learn: Learn, constraints: Any, basis: Callable[[], Array]) -> Any:
    if isinstance(constraints, str) and constraints == "center":
        return learn(lambda: Moments.of(basis()))[1:2]
    return constraints


def memorised(learn: Learn, transform: type, *args: Any, **kwargs: Any) -> Any:
    """Run a class that was written for patsy.stateful_transform."""
    return learn(lambda: Memorised(transform, [(args, kwargs)])).transform(*args, **kwargs)


TRANSFORMS: dict[str, Callable[..., Any]] = {
    "center": center,
    "standardize": standardize,
    "poly": poly,
    "bs": bs,
    "ns": ns,
    "cr": _cubic(patsy.builtins.cr, 2),
    "cc": _cubic(patsy.builtins.cc, 1),
    "te": te,
    "memorised": memorised,
}
