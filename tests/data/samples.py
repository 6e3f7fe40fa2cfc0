"""A small frame, and least squares by numpy, for the tests of how data are read."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from bayeshrink import ShrinkOLS


def houses(n=48, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": rng.integers(30, 120, n).astype(float),
            "age": rng.uniform(1, 60, n),
            "town": np.resize(["ayr", "bath", "cork"], n),
            "w": rng.uniform(0.5, 3, n),
        }
    )
    price = 0.1 * frame.area - 0.05 * frame.age + 2 * (frame.town == "cork")
    return frame.assign(price=price + rng.normal(size=n))


def ols(formula, data, **options):
    return ShrinkOLS.from_formula(formula, data, prior="flat", **options).fit()


def matrix(*columns):
    """The columns after a constant."""
    return np.column_stack([np.ones(len(columns[0])), *columns]).astype(float)


def area_and_town(frame):
    """The design of 'price ~ area + town', in patsy's order."""
    return matrix(frame.town == "bath", frame.town == "cork", frame.area)


def least_squares(x, y, weights=1.0):
    root = np.sqrt(np.broadcast_to(weights, len(x)))
    return np.linalg.lstsq(x * root[:, None], np.asarray(y, float) * root, rcond=None)[0]


def without(frame, column, positions, value=np.nan):
    gaps = np.isin(np.arange(len(frame)), positions)
    return frame.assign(**{column: frame[column].mask(gaps, value)})


def assert_close(got, want, rtol=1e-9):
    got, want = np.asarray(got, float), np.asarray(want, float)
    assert got.shape == want.shape
    assert_allclose(got, want, rtol=rtol, atol=rtol)


def assert_same_fit(got, want):
    assert list(got.params.index) == list(want.params.index)
    assert got.nobs == want.nobs
    assert_close(got.params, want.params)
    assert_close(got.bse, want.bse)
