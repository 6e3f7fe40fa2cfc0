"""toward, center and the other arguments of a model."""

import numpy as np
import pandas as pd
import pytest
from samples import assert_close, houses, least_squares, matrix

from bayeshrink import ShrinkError, ShrinkOLS

DATA = houses().join(pd.DataFrame(np.random.default_rng(1).normal(size=(48, 3)), columns=[*"abc"]))
FORMULA = "price ~ town + area + log(age) + a + b + c"
X = matrix(DATA.town == "bath", DATA.town == "cork", DATA.area, np.log(DATA.age), DATA[[*"abc"]])


def fit(data=DATA, **options):
    return ShrinkOLS.from_formula(FORMULA, data, **options).fit()


@pytest.mark.parametrize(
    "toward, free",
    [
        (None, [0]),
        ("1", [0]),
        ("0", []),
        ("town", [0, 1, 2]),
        ("~ area + log( age )", [0, 3, 4]),
        (["area", "town"], [0, 1, 2, 3]),
        ("0 + `area`", [3]),
    ],
)
def test_the_fit_lies_between_least_squares_and_the_submodel(toward, free):
    res = fit(toward=toward)
    full = X @ least_squares(X, DATA.price)
    small = X[:, free] @ least_squares(X[:, free], DATA.price) if free else 0.0
    assert 0 < res.shrinkage < 1
    assert_close(res.fittedvalues, full + res.shrinkage * (small - full))


def test_center_is_a_shift_of_the_response():
    shifted = fit(DATA.assign(price=DATA.price - 0.1 * DATA.area))
    vector = 0.1 * np.eye(8)[3]
    for center in ({"area": 0.1}, pd.Series({"area": 0.1}), vector):
        assert_close(fit(center=center).params, shifted.params + vector)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"toward": "aera"}, "'aera'.*Did you mean 'area'"),
        ({"toward": "age"}, "'age', which is not a term"),
        ({"toward": "area:town"}, "'area:town', which is not a term"),
        ({"toward": "area +"}, "toward='area \\+'"),
        ({"toward": np.float64(1)}, "toward must be text"),
        ({"center": {"town": 1}}, "center names 'town'"),
        ({"center": {"area": "big"}}, "center must hold numbers"),
        ({"center": {"area": np.nan}}, "center has a missing value"),
        ({"center": [1, 2]}, "center must be 8"),
        ({"prior": "stien"}, "Did you mean 'stein'"),
        ({"sigma": 0}, "sigma must be a positive"),
        ({"weights": "ww"}, "no column 'ww'"),
        ({"eval_env": 10**6}, "eval_env"),
        ({"eval_env": {}}, "eval_env"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ShrinkError, match=message):
        fit(**options)


def test_toward_cannot_name_an_absent_intercept():
    with pytest.raises(ShrinkError, match="the model has none"):
        ShrinkOLS.from_formula("price ~ 0 + a + b + c", DATA, toward="1")


def test_an_unknown_keyword_is_named():
    with pytest.raises(TypeError, match="towards"):
        fit(towards="area")
