"""Knots are exact for few distinct values, and within the documented bounds for many."""

from functools import reduce

import numpy as np
import pytest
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
