"""The predictive distribution's methods agree with one another, on every route."""

import numpy as np
import pandas as pd
import pytest
from designs import regression, with_constant
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from bayeshrink import DataError, ShrinkError, ShrinkOLS
from bayeshrink.core.numerics.student import Student, TabulatedStudent

PRIORS = ["flat", "stein", "adaptive", "ridge"]


def fit(prior, n=14, k=5, signal=0.4, **options):
    return ShrinkOLS.from_formula(
        "y ~ .", regression(0, n, k, signal), prior=prior, **options
    ).fit()


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("n, k, sigma", [(5, 3, None), (14, 5, None), (14, 5, 0.7)])
def test_ppf_inverts_cdf_far_into_the_tails(prior, n, k, sigma):
    prediction = fit(prior, n, k, sigma=sigma).get_prediction(3 * regression(1, 3, k))
    q = np.array([1e-9, 1e-3, 0.3, 0.5, 0.99])[:, None]
    assert_allclose(prediction.cdf(prediction.ppf(q)), np.tile(q, 3), rtol=1e-7)
    assert_array_equal(prediction.ppf([0, 1, np.nan]), [-np.inf, np.inf, np.nan])
    assert_allclose(prediction.cdf([-np.inf, np.inf, np.nan]), [0, 1, np.nan])


@pytest.mark.parametrize("prior", PRIORS)
def test_the_density_integrates_to_the_cdf_and_the_mean(prior):
    prediction = fit(prior).get_prediction(regression(1, 1, 5))
    y = prediction.predicted_mean + np.sinh(np.linspace(-6, 6, 601))
    density = prediction.pdf(y)
    assert integrate.simpson(density[:301], x=y[:301]) == pytest.approx(
        prediction.cdf(y[300])[0], abs=1e-6
    )
    assert integrate.simpson(density * y, x=y) == pytest.approx(
        prediction.predicted_mean[0], abs=1e-6
    )


@pytest.mark.parametrize("prior", PRIORS)
def test_draws_are_joint_and_follow_the_marginals(prior):
    res, new, weights = fit(prior, n=40), 2 * regression(1, 3, 5), np.array([1, 4, 0.5])
    prediction = res.get_prediction(new, weights)
    draws = prediction.rvs(40_000, random_state=0)
    assert_array_equal(prediction.rvs(5, 1), prediction.rvs(5, 1))
    assert stats.kstest(prediction.cdf(draws[:500]).ravel()[::3], "uniform").pvalue > 0.001
    x = with_constant(new)
    covariance = x @ res.cov_params().to_numpy() @ x.T + np.diag(res.scale / weights)
    unit = np.sqrt(np.diag(covariance))
    assert_allclose(np.corrcoef(draws.T), covariance / np.outer(unit, unit), atol=0.02)


def test_the_flat_joint_density_is_a_multivariate_t():
    res, new, weights = fit("flat"), regression(1, 9, 5), np.linspace(0.5, 2, 9)
    x = with_constant(new)
    shape = x @ res.cov_params().to_numpy() @ x.T + np.diag(res.scale / weights)
    want = stats.multivariate_t(x @ res.params, shape, df=res.df_resid).logpdf(new.y)
    assert res.get_prediction(new, weights).joint_logpdf(new.y) == pytest.approx(want)


@pytest.mark.parametrize("prior", PRIORS)
def test_one_rows_joint_density_is_its_density(prior):
    new = regression(1, 1, 5)
    prediction = fit(prior, center={"x0": 1}).get_prediction(new, weights=3)
    assert prediction.joint_logpdf(new.y) == pytest.approx(prediction.logpdf(new.y)[0], abs=1e-8)


@pytest.mark.parametrize("prior", ["stein", "adaptive", "ridge"])
@pytest.mark.parametrize(
    "n, k, signal, options",
    [
        (30, 8, 0.0, {}),
        (12, 4, 0.6, {"toward": "0"}),
        (7, 4, 1.0, {}),
        (80, 25, 0.15, {"sigma": 1.0}),
    ],
)
def test_a_large_frame_gets_the_intervals_of_a_small_one(prior, n, k, signal, options):
    res, new = fit(prior, n, k, signal, **options), regression(1, 9000, k)
    new[:60] *= np.geomspace(0.01, 100, 60)[:, None]
    new[40:60] *= np.random.default_rng(0).uniform(size=(20, k + 1)) < 0.3
    large = res.get_prediction(new).summary_frame()[:60]
    small = pd.concat(res.get_prediction(new[i : i + 20]).summary_frame() for i in (0, 20, 40))
    for kind in ("mean", "obs"):
        columns = [f"{kind}_ci_lower", f"{kind}_ci_upper"]
        width = np.ptp(small[columns].to_numpy(), axis=1, keepdims=True)
        assert_allclose((large[columns] - small[columns]) / width, 0, atol=1e-5)


@pytest.mark.parametrize("df", [3, 11.5, 1e9, np.inf])
def test_the_table_of_t_is_accurate(df):
    t = np.sinh(np.linspace(-12, 12, 20_001))
    assert_allclose(TabulatedStudent(df).cdf(t), Student(df).cdf(t), rtol=1e-6)
    assert_allclose(TabulatedStudent(df).derivatives(t)[0], Student(df).cdf(t), rtol=0, atol=1e-10)


def test_values_are_aligned_by_label_and_gaps_stay_gaps():
    res, new = fit("stein"), regression(1, 4, 5).set_axis(list("dcba"))
    want = res.get_prediction(new).logpdf(new.y.to_numpy())
    new.loc["c", "x0"] = np.nan
    prediction = res.get_prediction(new)
    assert_allclose(prediction.logpdf(new.y.sort_index()), np.where([1, 0, 1, 1], want, np.nan))
    assert res.log_score(new) == pytest.approx(want[[0, 2, 3]].mean())
    complete = new.dropna()
    assert prediction.joint_logpdf(new.y) == pytest.approx(
        res.get_prediction(complete).joint_logpdf(complete.y)
    )


def test_a_row_without_weight_has_a_mean_but_no_response():
    table = (
        fit("stein")
        .get_prediction(regression(1, 30, 5), np.resize([1, 0, np.nan], 30))
        .summary_frame()
    )
    assert table.filter(like="mean").notna().all().all()
    assert_array_equal(table.obs_ci_lower.notna(), np.resize([True, False, False], 30))


def test_no_rows_give_no_predictions():
    prediction = fit("stein").get_prediction(regression(1, 3, 5)[:0])
    assert prediction.summary_frame().shape == (0, 6)
    assert prediction.logpdf([]).shape == (0,)
    assert prediction.rvs(2).shape == (2, 0)


def test_editing_a_large_frame_cannot_change_its_prediction():
    x = np.random.default_rng(0).normal(size=(400_000, 6))
    prediction = ShrinkOLS(x[:30].sum(axis=1) + x[30:60, 0], x[:30]).fit().get_prediction(x)
    x[-1, 0] += 1
    with pytest.raises(DataError, match="changed"):
        prediction.conf_int()


@pytest.mark.parametrize(
    "call, named",
    [
        (lambda p: p.summary_frame(alpha=95), "alpha"),
        (lambda p: p.conf_int(0.1), "obs"),
        (lambda p: p.ppf(1.5), "q must"),
        (lambda p: p.cdf([1, 2]), "3 rows"),
        (lambda p: p.rvs(-1), "size"),
    ],
)
def test_a_bad_argument_is_named(call, named):
    with pytest.raises(ShrinkError, match=named):
        call(fit("stein").get_prediction(regression(1, 3, 5)))


def test_values_go_by_position_where_the_rows_have_no_labels():
    res, new = fit("stein"), regression(1, 6, 5).sample(frac=1, random_state=0)
    unlabelled = res.get_prediction(new.to_dict("list"))
    assert_allclose(unlabelled.logpdf(new.y), res.get_prediction(new).logpdf(new.y))


@pytest.mark.parametrize(
    "n, k, signal, options", [(30, 8, 0.0, {}), (60, 12, 0.3, {"sigma": 1.0, "toward": "0"})]
)
def test_a_large_frame_gets_the_densities_of_a_small_one(n, k, signal, options):
    res, new = fit("adaptive", n, k, signal, **options), regression(1, 1500, k, signal)
    new.iloc[:30, :k] *= np.geomspace(0.01, 100, 30)[:, None]
    new.loc[30:39, "y"] += np.geomspace(3, 300, 10)
    large, small = res.get_prediction(new), res.get_prediction(new[:200])
    assert_allclose(large.logpdf(new.y)[:200], small.logpdf(new.y[:200]), rtol=1e-9, atol=1e-6)
    assert_allclose(large.cdf(new.y)[:200], small.cdf(new.y[:200]), rtol=1e-6)


@pytest.mark.parametrize("prior", ["stein", "adaptive"])
@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_bulk_quantiles_hold_at_any_level_and_in_any_unit(prior, unit):
    train, new = regression(0, 30, 6), regression(1, 12_000, 6)
    res = ShrinkOLS.from_formula("y ~ .", train.assign(y=train.y * unit), prior=prior).fit()
    large, small = res.get_prediction(new), res.get_prediction(new[:50])
    for q in (0.001, 0.5, 0.8):
        assert_allclose((large.ppf(q)[:50] - small.ppf(q)) / small.se_obs, 0, atol=4e-5)
