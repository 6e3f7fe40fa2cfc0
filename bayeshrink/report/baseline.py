"""The least-squares estimates that the summary and the plots set beside a fit."""

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array

if TYPE_CHECKING:
    from ..results import ShrinkResults


def has_ols(results: "ShrinkResults") -> bool:
    """Not if there are too few rows, nor if the only rows to spare are repeats of others."""
    return not np.isnan(results._ols_sigma)


def ols_estimates(results: "ShrinkResults", alpha: float) -> Array:
    """Columns: each estimate and its confidence bounds. An aliased coefficient has NaN."""
    table = np.c_[results._ls.params, results._ols_bounds(alpha)]
    table[results._ls.aliasing.aliased] = np.nan
    return table
