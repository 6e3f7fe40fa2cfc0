"""The quadrature at its extremes, against closed forms."""

import numpy as np
import pytest
from designs import regression
from numpy.testing import assert_allclose
from scipy import integrate, special

from bayeshrink import Ridge, ShrinkOLS, Stein
from bayeshrink.core.fit import solve
from bayeshrink.core.linear.least_squares import LeastSquares
from bayeshrink.core.linear.triangle import Triangle
from bayeshrink.core.priors.canonical import Submodel
from bayeshrink.core.problem import Problem


def canonical_fit(d, df, signal, sigma=None, exponent=None):
    """A fit whose statistics are set directly: |z|^2 = signal, and RSS = df."""
    r = np.eye(d + 2)
    r[:d, d], r[d, d] = np.sqrt(signal / d), np.sqrt(df)
    problem = Problem(None, Stein(exponent), Submodel((), False), np.zeros(d), sigma)
    return solve(problem, LeastSquares(Triangle(r, d + df), d)).rotated.theta


def removed(posterior):
    return posterior.weights @ posterior.misfit / (posterior.z @ posterior.z)


def james_stein_factor(d, df, signal):
    """E[1 / (1 + g)] under the default prior: a ratio of incomplete beta or gamma functions."""
    a = d / 2 - 1
    if np.isinf(df):
        return (
            2 * a / signal * special.gammainc(a + 1, signal / 2) / special.gammainc(a, signal / 2)
        )
    b, x = df / 2, signal / (signal + df)
    ratio = special.betainc(a + 1, b - 1, x) / special.betainc(a, b, x)
    return df / signal * a / (b - 1) * ratio


@pytest.mark.parametrize("d", [3, 4, 20, 300])
@pytest.mark.parametrize("df", [3, 40, 10**5, 10**9, np.inf])
@pytest.mark.parametrize("signal_per_axis", [0.3, 1.0, 10.0, 1e6])
def test_shrinkage_has_its_closed_form(d, df, signal_per_axis):
    signal, known = d * signal_per_axis, np.isinf(df)
    posterior = canonical_fit(d, 5 if known else df, signal, 1.0 if known else None)
    assert removed(posterior) == pytest.approx(
        james_stein_factor(d, df, signal), rel=1e-6, abs=2e-9
    )


@pytest.mark.parametrize("df, signal", [(1, 1e-8), (1, 2500.0), (10**9, 2500.0), (30, 1e20)])
def test_two_thousand_columns(df, signal):
    d = 2000
    # In w = 1 / (1 + g) the posterior is w^(d/2 - 2) (RSS + w signal)^(-v/2) on (0, 1).
    log_w = np.linspace(min(0, np.log(df * d / signal)) - 60, 0, 2_000_001)
    log_density = (d / 2 - 1) * log_w - (df + d - 2) / 2 * np.log1p(np.exp(log_w) * signal / df)
    density = np.exp(log_density - log_density.max())
    want = integrate.simpson(density * np.exp(log_w)) / integrate.simpson(density)
    assert removed(canonical_fit(d, df, signal)) == pytest.approx(want, abs=1e-7)


@pytest.mark.parametrize("df", [1, 10**9])
@pytest.mark.parametrize("d, exponent", [(3, 1), (3, 0.01), (50, 1e-3), (50, 49.99), (6, 3)])
def test_slow_tails_are_summed(d, exponent, df):
    """With no signal, 1 / (1 + g) is Beta(gamma / 2, (d - gamma) / 2), whose mean is gamma / d."""
    posterior = canonical_fit(d, df, 1e-14, exponent=exponent)
    assert removed(posterior) == pytest.approx(exponent / d, rel=1e-6)


@pytest.mark.parametrize("prior", ["stein", "adaptive", "ridge"])
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_the_response_does_not_matter(prior, unit):
    train, new = regression(0, 12, 5), regression(1, 4, 5)
    plain, scaled = (
        ShrinkOLS.from_formula("y ~ .", train.assign(y=train.y * u), prior=prior)
        .fit()
        .get_prediction(new)
        for u in (1, unit)
    )
    assert_allclose(scaled.summary_frame() / unit, plain.summary_frame(), rtol=1e-8)
    assert_allclose(scaled.logpdf(new.y * unit) + np.log(unit), plain.logpdf(new.y), rtol=1e-8)


@pytest.mark.parametrize("prior", ["stein", "adaptive", "ridge"])
@pytest.mark.parametrize("noise", [1e-4, 1e-8, 1e-11])
def test_a_nearly_exact_fit_tends_to_least_squares(prior, noise):
    train = regression(2, 30, 5)
    train["y"] = train.x0 - train.x3 + noise * train.y
    res = ShrinkOLS.from_formula("y ~ .", train, prior=prior).fit()
    assert_allclose((res.params - res.ols.params) / res.ols.bse, 0, atol=0.01)
    assert np.isfinite(res.get_prediction().summary_frame()).all().all()


@pytest.mark.parametrize(
    "prior",
    [
        "flat",
        "stein",
        "adaptive",
        "ridge",
    ],
)
@pytest.mark.parametrize("slope, level", [(2.0, 1.0), (0.0, 7.0), (0.0, 0.0)])
def test_an_exact_fit_is_least_squares(prior, slope, level):
    train = regression(3, 15, 4).assign(y=lambda d: level + slope * d.x1)
    res = ShrinkOLS.from_formula("y ~ .", train, prior=prior).fit()
    assert_allclose(res.params, [level, 0, slope, 0, 0], atol=1e-12)
    assert_allclose(res.get_prediction().conf_int(obs=True), np.c_[train.y, train.y], atol=1e-10)
    assert "exact" in str(res.summary())


def test_a_given_penalty_is_honoured_even_by_an_exact_fit():
    train = regression(3, 15, 1).assign(y=lambda d: 2 * d.x0)
    res, length = (
        ShrinkOLS.from_formula("y ~ 0 + x0", train, prior=Ridge(3)).fit(),
        train.x0 @ train.x0,
    )
    assert res.params["x0"] == pytest.approx(2 * length / (length + 3))
    assert res.scale == pytest.approx(4 * length * 3 / (length + 3) / 15)
