"""Knots are exact for few distinct values, and within the documented bounds for many."""

from functools import reduce

import numpy as np
import pytest
from gardens import design_matrix, model_of
from numpy.testing import assert_allclose, assert_array_equal

from bayeshrink.formula.statistics import MAX_DISTINCT, DistinctQuantiles, Quantiles

LEVELS = np.linspace(0, 1, 6)


def knots(summarise, x, parts):
    return reduce(lambda a, b: a.merge(b), map(summarise, np.array_split(x, parts))).result()


def of_rows(x):
    return Quantiles.of(x, 4)


def of_distinct(x):
    return DistinctQuantiles.of(x, 4, (-np.inf, np.inf))


def test_exact_with_ties():
    x = np.random.default_rng(0).lognormal(size=5000).round(1)
    assert_allclose(knots(of_rows, x, 7), np.quantile(x, LEVELS), 1e-13)
    assert_allclose(knots(of_distinct, x, 7), np.quantile(np.unique(x), LEVELS), 1e-13)


@pytest.fixture(scope="module")
def many():
    return np.random.default_rng(0).lognormal(size=2 * MAX_DISTINCT)


def test_b_spline_knots_are_within_their_bound(many):
    found = knots(of_rows, many, 3)
    assert_array_equal(found, knots(of_rows, np.sort(many), 2))
    assert np.abs(found - np.quantile(many, LEVELS)).max() < 2 * np.ptp(many) / MAX_DISTINCT


def test_cubic_spline_knots_are_within_their_bound(many):
    found = knots(of_distinct, many, 3)
    assert_array_equal(found, knots(of_distinct, np.sort(many), 2))
    assert_allclose([(many <= knot).mean() for knot in found], LEVELS, atol=0.005)


# R 4.5: predict(ns(c(1, 1, 1, 1, 1, 2, 2, 3, 3, 3, 4, 5.5, 7, 7, 9), ...), c(0, 2.5, 11))
R_SPLINES = {
    "3": [
        [0.346485657, -0.79487886, 0.448393203],
        [-0.088752146, 0.654494753, -0.365559977],
        [-0.641673932, 0.413251962, 1.22842197],
    ],
    "df=4": [
        [0, 0.446471809, -1.07678495, 0.630313142],
        [0.483344305, -0.117436276, 0.382461908, -0.223880141],
        [0, -0.772977219, 0.45247447, 1.320502749],
    ],
    "knots=c(2, 5), Boundary.knots=c(1.5, 8)": [
        [0.298347095, -0.895041285, 0.59669419],
        [-0.078997795, 0.456748166, -0.303727173],
        [-1.214285714, 0.642857143, 1.571428571],
    ],
    "df=3, intercept=TRUE, Boundary.knots=[2, 7]": [
        [-1.612996694, 0.838206678, -0.465670377],
        [-0.085282494, 0.523021964, -0.28778998],
        [-1.496896506, 0.401573138, 2.110237145],
    ],
    "": [[-0.100222966], [0.150334449], [1.002229657]],
}


@pytest.mark.parametrize("options", R_SPLINES)
def test_natural_splines_are_rs(options):
    x = np.array([1, 1, 1, 1, 1, 2, 2, 3, 3, 3, 4, 5.5, 7, 7, 9])
    model = model_of(f"y ~ 0 + ns(x, {options})", {"x": x, "y": np.sin(x)})
    assert_allclose(design_matrix(model, {"x": [0, 2.5, 11]}), R_SPLINES[options], atol=1e-8)
