"""Risk against closed forms, and against simulating its definition."""

import numpy as np
import pandas as pd
import pytest
from designs import regression, with_constant
from numpy.testing import assert_allclose
from scipy import special, stats

from bayeshrink import Adaptive, Prior, Ridge, ScaleMixture, ShrinkError, ShrinkOLS, Stein, Targeted


@pytest.mark.parametrize("d", [3, 8, 40])
def test_the_gain_at_zero_has_its_closed_form(d):
    res = ShrinkOLS.from_formula("y ~ .", regression(0, 60, d), sigma=2).fit()
    found = res.risk(np.r_[5, np.zeros(d)])
    assert found.flat_risk == pytest.approx((d + 1) / 2 * np.log(2))
    assert found.gain == pytest.approx((d - 2) / 2 * np.log(2))


@pytest.mark.parametrize("signal", [1.0, 4.0, 20.0])
def test_the_gain_is_a_noncentral_chi_squared_mean(signal):
    """With known sigma, M is an incomplete gamma function of |z|^2."""
    d, a = 6, 2.0

    def mean_log_m(variance):
        law = stats.ncx2(d, signal**2 / variance)
        log_m = lambda q: np.log(special.gammainc(a, q / 2)) - a * np.log(q * variance)  # noqa: E731
        return law.expect(log_m, lb=law.ppf(1e-12), ub=law.isf(1e-12))

    res = ShrinkOLS.from_formula("y ~ .", regression(1, 20, d), sigma=1).fit()
    found = res.risk_curve(signals=[signal]).iloc[0]
    assert found.se < 0.002
    assert found.gain == pytest.approx(mean_log_m(0.5) - mean_log_m(1.0), abs=4 * found.se)


NEW = regression(3, 7, 5) * [3, 1, 1, 0.3, 0.3, 1]
NEW_WEIGHTS = np.linspace(0.5, 2, 7)


@pytest.mark.parametrize(
    "prior, sigma",
    [("stein", None), ("adaptive", None), ("ridge", None), (Ridge(4), 0.8), (Targeted(NEW), 1.5)],
    ids=str,
)
def test_risk_is_the_mean_log_ratio_of_densities(prior, sigma):
    """Simulate both samples with noise 0.8, fit, and score the new rows."""
    rng, x, x_new = (
        np.random.default_rng(0),
        with_constant(regression(2, 14, 5)),
        with_constant(NEW),
    )
    beta, weights, new = np.array([1, 0.5, 0.3, 0, -0.2, 0]), np.linspace(2, 0.5, 14), NEW_WEIGHTS
    if isinstance(prior, Targeted):
        prior = Targeted(x_new, new)
    options = {"prior": prior, "sigma": sigma, "weights": weights, "center": {"x2": 0.4}}
    scores = []
    for _ in range(250):
        y = x @ beta + 0.8 * rng.normal(size=14) / weights**0.5
        truth = stats.norm(x_new @ beta, 0.8 / new**0.5)
        y_new, res = truth.rvs(random_state=rng), ShrinkOLS(y, x, **options).fit()
        ours, flat = (r.get_prediction(x_new, new).joint_logpdf(y_new) for r in (res, res.ols))
        scores.append((ours - flat, truth.logpdf(y_new).sum() - flat))
    found = res.risk(beta, x_new, sigma=0.8, weights=new)
    assert np.all(
        np.abs(found[["gain", "flat_risk"]] - np.mean(scores, 0)) < 3.5 * stats.sem(scores)
    )


def test_a_normal_priors_closed_form_matches_its_simulation():
    """With so many degrees of freedom, estimated noise is as good as known."""
    train, beta = regression(4, 20_000, 5), np.array([0, 0.01, 0.02, 0, 0, -0.01])
    known, estimated = (
        ShrinkOLS.from_formula("y ~ .", train, prior=Ridge(1e4), sigma=sigma)
        .fit()
        .risk(beta, NEW * 40, sigma=1)
        for sigma in (1, None)
    )
    assert known.se == 0
    assert estimated.gain == pytest.approx(known.gain, abs=4 * estimated.se + 1e-3)


class ByQuadrature(Adaptive):
    """The same prior. Only Adaptive itself has its risk interpolated from knots."""


@pytest.mark.parametrize("n, rows, sigma", [(19, 6, None), (60, 300, 1.0), (40, None, None)])
def test_interpolating_adaptives_risk_adds_no_error_to_speak_of(n, rows, sigma):
    res = ShrinkOLS.from_formula("y ~ .", regression(9, n, 14, correlation=2), sigma=sigma).fit()
    new, direction = rows and regression(10, rows, 14), np.cos(np.arange(15))
    for size in (0, 0.3, 3, 1e6):
        quick, exact = (
            res.with_prior(prior).risk(size * direction, new, draws=128)
            for prior in (Adaptive(), ByQuadrature())
        )
        assert quick.gain == pytest.approx(exact.gain, abs=3e-4)


@pytest.mark.parametrize("sigma", [None, 1.0])
def test_the_plug_in_risk_matches_simulation(sigma):
    train, rng = regression(5, 25, 5), np.random.default_rng(0)
    x, x_new, y = with_constant(train), with_constant(NEW), rng.normal(size=(25, 100_000))
    beta, rss = np.linalg.lstsq(x, y, rcond=None)[:2]
    variance = rss / 19 if sigma is None else 1.0
    loss = ((1 + (x_new @ beta) ** 2) / variance + np.log(variance) - 1).sum(axis=0) / 2
    curve = ShrinkOLS.from_formula("y ~ .", train, sigma=sigma).fit().risk_curve(NEW, signals=[0])
    assert curve.plugin_risk[0] == pytest.approx(loss.mean(), abs=4 * stats.sem(loss))


def test_the_default_future_is_the_training_design():
    train = regression(6, 20, 5).assign(w=np.linspace(1, 3, 20))
    res = ShrinkOLS.from_formula("y ~ .", train, weights="w", prior="adaptive").fit()
    given, default = res.risk(new_data=train), res.risk()
    assert_allclose(given[:3], default[:3], atol=4 * given.se)
    assert_allclose(res.risk(res.ols.params[::-1], sigma=res.ols.scale**0.5), default, atol=1e-9)
    assert res.risk(seed=1).gain != default.gain


def test_the_curve_passes_through_the_estimate():
    res = ShrinkOLS.from_formula("y ~ .", regression(7, 20, 5), prior=Stein(2)).fit()
    report = res.dominance(NEW)
    curve = res.risk_curve(NEW, signals=[0, report.signal])
    assert_allclose(curve.gain, [report.max_gain, res.risk(new_data=NEW).gain], atol=0.01)
    assert curve.gain[1] == pytest.approx(report.gain_at_estimate, abs=0.01)
    assert list(res.risk_curve()) == ["signal", "risk", "flat_risk", "gain", "se", "plugin_risk"]


@pytest.mark.parametrize(
    "arguments, named",
    [
        ({"params": [1, 2]}, "params"),
        ({"params": pd.Series({"x0": 1})}, "Intercept"),
        ({"sigma": 0}, "sigma"),
        ({"seed": -1}, "seed"),
        ({"new_data": NEW[:0]}, "no complete row"),
    ],
)
def test_a_bad_argument_is_named(arguments, named):
    with pytest.raises(ShrinkError, match=named):
        ShrinkOLS.from_formula("y ~ .", regression(8, 20, 5)).fit().risk(**arguments)


def test_a_prior_with_laplaces_tails_loses_half_a_nat_far_out():
    """Its pull is then constant, at sqrt(2), and costs a quarter of its square."""

    class Laplace(Prior):
        def mixture(self, canonical):
            return ScaleMixture.scaled(canonical.axes(), lambda x: x - np.exp(x))

    res = ShrinkOLS.from_formula("y ~ .", regression(0, 30, 4), prior=Laplace(), sigma=1).fit()
    assert_allclose(res.risk_curve(signals=[300, 1000, 3000]).gain, -0.5, atol=0.005)
