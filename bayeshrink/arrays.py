"""Array types, and the few helpers on them that every layer uses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .errors import ShrinkError

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

MAX_VALUES = 500_000_000  # In one result. That is 4 GB.
_THIN = 32  # A sparse product costs about this many times more for each value than a dense one.


def spans(rows: int, width: int, cells: int = 2**16) -> Iterator[slice]:
    """Cut `rows` into runs whose rows-by-`width` work arrays hold about `cells` values."""
    step = max(1, cells // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def thinned(x: Any) -> Any:
    """`x` as a sparse array, if so much of it is zero that products with it are then quicker.

    The columns of a factor with many levels are like that. Small matrices do not repay the change.
    """
    if sparse.issparse(x) or min(x.shape) < 8 * _THIN:
        return x
    if _THIN * np.count_nonzero(x[:_THIN]) > x[:_THIN].size:  # Most dense ones show it at once.
        return x
    filled = np.flatnonzero(x.T != 0)
    if _THIN * len(filled) > x.size:
        return x
    columns, rows = np.divmod(filled, len(x))
    return sparse.csr_array((x[rows, columns], (rows, columns)), x.shape)


def log_sum_exp(terms: Array) -> Array:
    """Down the first axis. scipy's version costs a tenth of a small fit."""
    top = terms.max(axis=0)
    top = np.where(np.isfinite(top), top, 0.0)
    with np.errstate(divide="ignore"):
        shares = terms - top
        return top + np.log(np.exp(shares, out=shares).sum(axis=0))


def tails(alpha: float) -> list[float]:
    """The levels of an equal-tailed interval."""
    if not (isinstance(alpha, int | float | np.floating) and 1e-15 < alpha < 1):
        raise ShrinkError(f"alpha is 1 - coverage, and must be between 0 and 1; got {alpha!r}.")
    return [alpha / 2, 1 - alpha / 2]


def reserve(values: float, what: str) -> None:
    """Refuse at once a request that would exhaust the memory of most machines."""
    if values > MAX_VALUES:
        raise ShrinkError(
            f"{what} would hold {values:,.0f} numbers, past the limit of {MAX_VALUES:,}. "
            "Ask for fewer at a time."
        )
