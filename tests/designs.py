"""Simulated regressions for the tests of the mathematics."""

import numpy as np
import pandas as pd


def regression(seed, n, k, signal=0.4, correlation=0.7):
    """A frame of correlated predictors x0, x1, ... and a response y."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, k)) + correlation * rng.normal(size=(n, 1))
    y = 1 + signal * x @ np.sin(1 + np.arange(k)) + rng.normal(size=n)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def with_constant(frame):
    return np.c_[np.ones(len(frame)), frame.filter(like="x")]
