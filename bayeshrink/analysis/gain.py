"""An estimate, from this sample, of how much less squared error shrinkage gives on some rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.fit import Fit
from ..core.linear.triangle import Triangle
from ..core.posterior.functionals import Functionals
from ..sample.means import MeansSample
from ..sample.sample import Sample


class ExpectedGain(NamedTuple):
    mse: float  # The fall in mean squared error.
    ols_mse: float  # Least squares' in predicting the new responses, their noise included.
    most: float  # The share of that which is not noise, and so could be gained.

    def series(self) -> pd.Series:
        return pd.Series({"mse": self.mse, "share": self.mse / (self.ols_mse or 1.0)})

    def possible(self) -> pd.Series:
        """The same, unless it is more than could be gained, or only rounding."""
        share = min(round(self.series().share, 12), self.most)
        return pd.Series({"mse": share * self.ols_mse, "share": share})


def expected_gain(sample: Sample, fit: Fit, future: Triangle) -> ExpectedGain:
    """By Stein's lemma, which makes it unbiased under any prior if sigma is known: (17).

    It is quadratic in a row, so its sum over the rows is its sum over those of their triangle.
    """
    x, component, noise = future.r, fit.posterior.component, fit.ols_sigma**2
    leverage, fall = float(np.sum((x @ fit.ls.basis) ** 2)), 0.0
    if not fit.why_flat:
        shrunken = component.project(Functionals(x))
        kept = shrunken.variance(obs=False).sum() / component.scale
        fall = 2 * noise * (leverage - kept) - np.sum((x @ fit.ls.params - shrunken.mean) ** 2)
    # Means are weighted by their precisions, and dividing by the total restores their units.
    count = float(np.sum(x**2)) if isinstance(sample, MeansSample) else future.rows
    total = future.rows + leverage
    return ExpectedGain(float(fall) / count, noise * total / count, leverage / total)
