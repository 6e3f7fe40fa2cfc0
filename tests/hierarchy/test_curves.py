"""The bases of curves and surfaces, and the sample of rows from which they are learned."""

import numpy as np
import pandas as pd
import pytest
from blocks import InMemory, block_of
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from schools import fitted
from scipy import interpolate

from bayeshrink.core.hierarchy.curves import Spline, Surface
from bayeshrink.core.hierarchy.sampling import sample_rows


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(4, 300), st.floats(0.1, 2))
def test_a_splines_columns_are_natural_and_orthogonal_to_a_line(seed, n, skew):
    x = np.random.default_rng(seed).lognormal(0, skew, n)
    spline = Spline.learn(x)
    columns, knots = spline(x), spline.low + spline.knots * np.ptp(x)
    natural = interpolate.CubicSpline(knots, spline(knots), bc_type="natural")
    assert_allclose(columns, natural(x), atol=1e-7)
    for end, step in ((knots[0], -np.ptp(x)), (knots[-1], np.ptp(x))):
        assert_allclose(
            spline(end + step)[0], natural(end) + step * natural(end, 1), atol=1e-4, rtol=1e-6
        )
    assert_allclose(np.c_[np.ones(n), x / x.max()].T @ columns, 0, atol=1e-7)
    assert_allclose((columns**2).sum() / n, 1)


def test_a_surface_is_orthogonal_to_a_plane_and_holds_no_row():
    x = np.random.default_rng(0).normal(size=(200, 3))
    surface = Surface.learn(x, size=25)
    assert surface(x).shape == (200, 25)
    assert_allclose(np.c_[np.ones(200), x].T @ surface(x), 0, atol=1e-6)
    kept = np.concatenate([np.ravel(part) for part in surface])
    assert not np.isin(x, kept).all(axis=1).any()


def test_the_sample_is_free_of_order_units_and_partitions():
    rng = np.random.default_rng(0)
    x, y = rng.integers(1, 40, 6000).astype(float), rng.poisson(20, 6000).astype(float)

    def drawn(x, y, partitions):
        passes = InMemory(block_of(x[:, None], y), partitions)
        sample, counts = sample_rows(passes, 300, lambda block: block.matrix)
        return np.c_[sample.matrix, counts]

    first, order = drawn(x, y, 1), rng.permutation(6000)
    assert_allclose(
        drawn(x[order] / 7 + 100, y[order] * 1e6, 5), first * [1 / 7, 1e6, 1] + [100, 0, 0]
    )
    assert len(first) == 300
    assert [((x == a) & (y == b)).sum() for a, b, _ in first] == first[:, 2].tolist()
    assert_allclose(np.average(first[:, :2], 0, first[:, 2]), [x.mean(), y.mean()], rtol=0.06)


@pytest.mark.parametrize(
    "formula, truth, allowed",
    [
        ("y ~ s(u)", "sin(3 * u)", 0.09),
        ("y ~ s(u)", "2 * u", 0.05),
        ("y ~ s(u, by=g)", "sin(3 * u) * (g == 'a') + u * u * (g == 'b')", 0.13),
        ("y ~ s(u, v)", "sin(2 * u) * v", 0.16),
    ],
)
def test_the_truth_is_found_and_continued_in_a_straight_line(formula, truth, allowed):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.uniform(-2, 2, (600, 2)), columns=["u", "v"])
    data["g"] = rng.choice(["a", "b"], 600)
    mean = data.eval(truth).astype(float)
    res = fitted(formula, data.assign(y=mean + rng.normal(size=600) / 2))
    table = res.get_prediction(data).summary_frame()
    assert np.sqrt(np.mean((table["mean"] - mean) ** 2)) < allowed
    # Even for a line, whose errors have two degrees of freedom, this holds 19 times in 20.
    assert np.mean(((table["mean"] - mean) / table.mean_se) ** 2) < 3

    beyond = res.get_prediction(pd.DataFrame({"u": [3, 4, 5], "v": 1, "g": "a"})).summary_frame()
    assert_allclose(np.diff(beyond["mean"], 2), 0, atol=1e-9)
    assert beyond.mean_se.is_monotonic_increasing
