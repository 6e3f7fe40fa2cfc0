"""More columns than rows: the thin basis and its remainder, against dense algebra."""

import tracemalloc

import dense
import numpy as np
import pandas as pd
import pytest
from designs import regression, with_constant
from numpy.testing import assert_allclose

from bayeshrink import Ridge, ShrinkOLS
from bayeshrink.core.linear.triangle import Triangle
from bayeshrink.core.posterior import posterior


def assert_matches(res, want, new, rows, tolerance=1e-6):
    """`want` and `rows` have the columns in the model's order, with the free ones first."""
    axes = np.eye(len(res.params))
    se = np.array([want.se(axis) for axis in axes])
    assert_allclose((res.params - want.params) / se, 0, atol=tolerance)
    assert_allclose(res.bse, se, rtol=tolerance)
    assert_allclose(np.sqrt(np.diag(res.cov_params())), se, rtol=tolerance)
    upper = [want.ppf(axis, 0.95, noise=0) for axis in axes[::7]]
    assert_allclose((res.credible_int(0.1)[1][::7] - upper) / se[::7], 0, atol=10 * tolerance)

    prediction, y = res.get_prediction(new, weights=1), new.y.to_numpy()
    assert_allclose(prediction.se_mean, [want.se(row) for row in rows], rtol=tolerance)
    assert_allclose(prediction.cdf(y), list(map(want.cdf, rows, y)), atol=tolerance)
    assert_allclose(prediction.joint_logpdf(y), want.joint_logpdf(rows, y), atol=10 * tolerance)


@pytest.fixture(params=["dense", "sparse"])
def identity(request, monkeypatch):
    """The coefficients of a very wide model are functionals in a sparse matrix."""
    if request.param == "sparse":
        monkeypatch.setattr(posterior, "_DENSE_IDENTITY", 0)


@pytest.mark.usefixtures("identity")
@pytest.mark.parametrize("k", [14, 30])
@pytest.mark.parametrize("toward, free", [("1", 1), ("x0 + x1", 3)])
@pytest.mark.parametrize("spread", [0, 8])
def test_ridge_with_weights_free_columns_and_any_units(k, toward, free, spread):
    both, root = regression(0, 14, k), np.sqrt(np.linspace(0.3, 3, 10))
    x = with_constant(both)
    want = dense.ridge(*np.hsplit(x[:10] * root[:, None], [free]), both.y[:10].to_numpy() * root)
    units = 10.0 ** np.random.default_rng(0).uniform(-spread, spread, k)
    scaled = both * np.append(units, 1)
    options = {"prior": "ridge", "toward": toward, "weights": root**2}
    res = ShrinkOLS.from_formula("y ~ .", scaled[:10], **options).fit()
    se = np.array([want.se(axis) for axis in np.eye(k + 1)])
    assert_allclose((res.params * np.append(1, units) - want.params) / se, 0, atol=1e-6)
    assert_allclose(res.bse * np.append(1, units), se, rtol=1e-6)
    prediction = res.get_prediction(scaled[10:], weights=1)
    assert_allclose(prediction.se_mean, [want.se(row) for row in x[10:]], rtol=1e-6)
    assert_allclose(prediction.joint_logpdf(both.y[10:]), want.joint_logpdf(x[10:], both.y[10:]))


@pytest.mark.usefixtures("identity")
@pytest.mark.parametrize("toward, free", [("0", 0), ("1", 1), ("g", 3)])
@pytest.mark.parametrize("repeats, large", [(0, 1), (3, 1), (0, 1e4)])
def test_a_penalty_with_a_factor_repeats_and_a_large_column(toward, free, repeats, large):
    both = regression(1, 13, 25).assign(g=np.resize(list("abc"), 13), x3=lambda d: d.x3 * large)
    both = both.iloc[[*range(repeats), *range(13)]].reset_index(drop=True)
    x = np.c_[np.ones(len(both)), both.g == "b", both.g == "c", both.filter(like="x")]
    train, new = both[:-4], both[-4:]
    prior = np.eye(x.shape[1] - free)[None] / 2
    parts = *np.hsplit(x[:-4], [free]), train.y.to_numpy()
    want = dense.Dense(*parts, prior, np.zeros(1), len(train) - free)
    formula = "y ~ g + " + " + ".join(both.filter(like="x"))
    res = ShrinkOLS.from_formula(formula, train, prior=Ridge(2), toward=toward).fit()
    assert_matches(res, want, new, x[-4:])


@pytest.mark.parametrize("toward", ["0", "1"])
def test_a_factors_coding_and_the_rows_order_do_not_matter(toward):
    both = regression(2, 16, 30).assign(g=np.resize(list("abcd"), 16))
    numbers = " + ".join(both.filter(like="x"))
    first, second = (
        ShrinkOLS.from_formula(f"y ~ {g} + {numbers}", rows, prior="ridge", toward=toward)
        .fit()
        .get_prediction(both[12:])
        for g, rows in (("g", both[:12]), ("C(g, Treatment('c'))", both[11::-1]))
    )
    assert_allclose(first.summary_frame(), second.summary_frame(), rtol=1e-6)
    assert first.joint_logpdf(both.y[12:]) == pytest.approx(second.joint_logpdf(both.y[12:]))


def test_draws_have_the_remainders_covariance():
    res = ShrinkOLS.from_formula("y ~ .", regression(3, 8, 30), prior=Ridge(2), sigma=1).fit()
    new = pd.concat([regression(4, 2, 30)] * 2)
    x, draws = with_constant(new), res.get_prediction(new).rvs(40_000, random_state=0)
    want = x @ res.cov_params().to_numpy() @ x.T + np.eye(4)
    assert_allclose(np.cov(draws.T), want, atol=0.02 * want.max())


def test_the_noise_of_a_saturated_fit_is_not_taken_for_zero():
    res = ShrinkOLS.from_formula("y ~ .", regression(5, 30, 60, 0.1), prior="ridge").fit()
    prediction = res.get_prediction()
    assert 0.2 < res.scale < 2
    assert_allclose(np.ptp(prediction.conf_int(obs=True), axis=1) / prediction.se_obs, 4, rtol=0.2)


@pytest.mark.parametrize("cuts", [[], [5, 80, 81, 140], [70, 100, 130, 160, 190]])
@pytest.mark.parametrize("columns", [150, 700])
def test_a_short_triangle_takes_in_rows(cuts, columns):
    rows, triangle = np.random.default_rng(6).normal(size=(200, columns)), Triangle.empty(columns)
    for part in np.split(rows, cuts):
        triangle = triangle.add(part.copy())
    assert len(triangle.r) == min(200, columns) and not np.tril(triangle.r, -1).any()
    assert_allclose(triangle.r.T @ triangle.r, rows.T @ rows, atol=1e-10)


def test_memory_is_a_few_copies_of_the_rows():
    rng = np.random.default_rng(7)
    x, y = np.c_[np.ones(100), rng.normal(size=(100, 8000))], rng.normal(size=100)
    tracemalloc.start()
    res = ShrinkOLS(y, x, prior="ridge").fit()
    found = res.bse, res.credible_int(), res.get_prediction(x[:5]).rvs(500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * x.nbytes and all(np.isfinite(each).all(axis=None) for each in found)
