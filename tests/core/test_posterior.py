"""Every prior against dense algebra, and the flat prior against statsmodels."""

import dense
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from designs import regression, with_constant
from numpy.testing import assert_allclose
from scipy import stats

from bayeshrink import DataError, Prior, Ridge, ScaleMixture, ShrinkError, ShrinkOLS, Stein


def assert_matches(res, want, new, tolerance=1e-6):
    rows, axes = with_constant(new), np.eye(len(res.params))
    se = np.array([want.se(axis) for axis in axes])
    assert_allclose((res.params - want.params) / se, 0, atol=tolerance)
    assert_allclose(res.bse, se, rtol=tolerance)
    assert_allclose(np.sqrt(np.diag(res.cov_params())), se, rtol=tolerance)
    upper = [want.ppf(axis, 0.95, noise=0) for axis in axes[:3]]
    assert_allclose((res.credible_int(0.1)[1][:3] - upper) / se[:3], 0, atol=tolerance)

    prediction = res.get_prediction(new)
    pairs = list(zip(rows, new.y, strict=True))
    assert_allclose(prediction.cdf(new.y), [want.cdf(*pair) for pair in pairs], atol=tolerance)
    logpdf = [want.joint_logpdf(row, [y]) for row, y in pairs]
    assert_allclose(prediction.logpdf(new.y), logpdf, atol=tolerance)
    assert_allclose(prediction.joint_logpdf(new.y), want.joint_logpdf(rows, new.y), atol=tolerance)
    lower = [want.ppf(row, 0.025) for row in rows]
    assert_allclose(prediction.conf_int(obs=True)[:, 0], lower, atol=10 * tolerance)


@pytest.mark.parametrize("sigma", [None, 1.3])
@pytest.mark.parametrize("prior", ["stein", "adaptive", "ridge"])
@pytest.mark.parametrize("n, k, signal", [(16, 6, 0.1), (9, 7, 1.0)])
def test_priors_match_dense_algebra(prior, sigma, n, k, signal):
    train, new = regression(1, n, k, signal), regression(2, 2, k, signal)
    x = with_constant(train)
    want = getattr(dense, prior)(x[:, :1], x[:, 1:], train.y.to_numpy(), sigma)
    assert_matches(
        ShrinkOLS.from_formula("y ~ .", train, prior=prior, sigma=sigma).fit(), want, new
    )


@pytest.mark.parametrize("n, k", [(12, 1), (12, 2), (8, 20)])
def test_ridge_serves_few_and_too_many_columns(n, k):
    train, new = regression(3, n, k), regression(4, 3, k)
    x = with_constant(train)
    want = dense.ridge(x[:, :1], x[:, 1:], train.y.to_numpy())
    assert_matches(ShrinkOLS.from_formula("y ~ .", train, prior="ridge").fit(), want, new)


def test_ridge_keeps_collinear_columns():
    train, new = regression(5, 20, 5).assign(x5=lambda d: d.x0 - 2 * d.x1), regression(6, 3, 6)
    x = with_constant(train)
    want = dense.ridge(x[:, :1], x[:, 1:], train.y.to_numpy())
    assert_matches(ShrinkOLS.from_formula("y ~ .", train, prior="ridge").fit(), want, new)


def test_stein_with_its_own_exponent_and_scale():
    train, new = regression(7, 15, 5), regression(8, 3, 5)
    x, root = with_constant(train), np.random.default_rng(0).normal(size=(5, 5))
    want = dense.stein(x[:, :1], x[:, 1:], train.y.to_numpy(), None, 1.5, root @ root.T)
    names = train.columns[:5]
    shuffled = pd.DataFrame(root @ root.T, names, names).iloc[::-1, [2, 0, 1, 4, 3]]
    assert_matches(
        ShrinkOLS.from_formula("y ~ .", train, prior=Stein(1.5, shuffled)).fit(), want, new
    )


@pytest.mark.parametrize("n, k", [(30, 4), (6, 12)])
def test_fixed_ridge_is_ridge_regression(n, k):
    train = regression(9, n, k)
    x = with_constant(train)
    want = np.linalg.solve(x.T @ x + 2.5 * np.diag(np.r_[0, np.ones(k)]), x.T @ train.y)
    assert_allclose(ShrinkOLS.from_formula("y ~ .", train, prior=Ridge(2.5)).fit().params, want)


@pytest.mark.parametrize("prior", ["stein", "adaptive", "ridge"])
def test_weights_toward_and_center(prior):
    train = regression(10, 25, 7)
    root = np.sqrt(np.random.default_rng(0).uniform(0.3, 3, 25))
    x, center = with_constant(train) * root[:, None], np.r_[0, 0, 0.5, 0, -1, 0, 0, 0]
    want = getattr(dense, prior)(x[:, :2], x[:, 2:], train.y.to_numpy() * root - x @ center)
    options = {"weights": root**2, "toward": "x0", "center": {"x1": 0.5, "x3": -1}}
    res = ShrinkOLS.from_formula("y ~ .", train, prior=prior, **options).fit()
    assert_allclose(res.params, want.params + center, atol=1e-6)


@pytest.mark.parametrize("sigma", [None, 1.0])
@pytest.mark.parametrize("prior", ["stein", "ridge"])
def test_the_density_of_an_outlier_is_exact(prior, sigma):
    train, new = regression(11, 40, 8, signal=3.0), regression(12, 3, 8)
    new["y"] += [30, -300, 1e4]
    x = with_constant(train)
    want = getattr(dense, prior)(x[:, :1], x[:, 1:], train.y.to_numpy(), sigma)
    res = ShrinkOLS.from_formula("y ~ .", train, prior=prior, sigma=sigma).fit()
    logpdf = [want.joint_logpdf(row, [y]) for row, y in zip(with_constant(new), new.y, strict=True)]
    assert_allclose(res.get_prediction(new).logpdf(new.y), logpdf, rtol=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_flat_prior_is_statsmodels(weighted):
    train, new = regression(13, 30, 3), regression(14, 6, 3)
    weights, new_weights = (np.linspace(0.5, 2, n) if weighted else np.ones(n) for n in (30, 6))
    formula = "y ~ x0 * x1 + center(x2)"
    want = smf.wls(formula, train, weights=weights).fit()
    res = ShrinkOLS.from_formula(formula, train, weights=weights if weighted else None).fit().ols
    for name in (
        *("params", "bse", "tvalues", "pvalues", "fittedvalues", "resid", "nobs", "df_model"),
        *("df_resid", "ssr", "rsquared", "rsquared_adj", "scale", "fvalue", "f_pvalue", "llf"),
        *("aic", "bic"),
    ):
        assert_allclose(getattr(res, name), getattr(want, name), rtol=1e-9, err_msg=name)
    assert_allclose(res.cov_params(), want.cov_params(), rtol=1e-9)
    assert_allclose(res.conf_int(0.1), want.conf_int(0.1), rtol=1e-8)
    assert_allclose(res.credible_int(0.1), want.conf_int(0.1), rtol=1e-8)
    ours, theirs = (r.get_prediction(new, weights=new_weights) for r in (res, want))
    assert_allclose(ours.summary_frame(), theirs.summary_frame(), rtol=1e-8)
    assert_allclose(ours.se_obs, theirs.se_obs, rtol=1e-9)


def test_tests_are_least_squares_under_any_prior():
    train = regression(15, 20, 6, signal=0.15)
    want = smf.ols("y ~ x0 + x1 + x2 + x3 + x4 + x5", train).fit()
    res = ShrinkOLS.from_formula("y ~ .", train, prior="ridge").fit()
    assert_allclose(res.pvalues, want.pvalues)
    hypothesis = "x0 = x1, x2 = 0.5"
    assert_allclose(res.t_test(hypothesis).summary_frame(), want.t_test(hypothesis).summary_frame())
    assert_allclose(res.f_test(hypothesis).pvalue, want.f_test(hypothesis).pvalue)
    ends = np.c_[want.conf_int(0.5), res.params]
    assert (ends.argmin(1) == 2).any() or (ends.argmax(1) == 2).any()
    assert_allclose(res.conf_int(0.5), np.c_[ends.min(1), ends.max(1)])


def test_tests_are_normal_when_sigma_is_known():
    train = regression(16, 20, 4)
    x = with_constant(train)
    z = np.linalg.lstsq(x, train.y, rcond=None)[0] / np.sqrt(4 * np.diag(np.linalg.inv(x.T @ x)))
    res = ShrinkOLS.from_formula("y ~ .", train, sigma=2).fit()
    assert_allclose(res.pvalues, 2 * stats.norm.sf(abs(z)))
    assert_allclose(res.t_test("x0 = 0").pvalue, res.pvalues["x0"])
    assert_allclose(res.f_test("x0 = 0").pvalue, res.pvalues["x0"])
    assert res.scale == pytest.approx(4)


def test_shrinkage_and_edf_describe_the_coefficients():
    res = ShrinkOLS.from_formula("y ~ .", regression(17, 25, 6)).fit()
    assert_allclose(res.params[1:], (1 - res.shrinkage) * res.ols.params[1:])
    assert res.edf == pytest.approx(1 + 6 * (1 - res.shrinkage))
    assert res.ssr == pytest.approx((res.resid**2).sum())


def test_what_is_shrunk_by_default():
    train = regression(18, 20, 3)
    three = ShrinkOLS.from_formula("y ~ x0 + x1", train).fit()
    assert_allclose(three.params, (1 - three.shrinkage) * three.ols.params)
    assert three.shrinkage > 0
    assert three.with_prior("ridge").resid.sum() == pytest.approx(0, abs=1e-10)
    for formula, toward in (("y ~ x0", None), ("y ~ x0 + x1", "1")):
        res = ShrinkOLS.from_formula(formula, train, toward=toward).fit()
        assert_allclose(res.params, smf.ols(formula, train).fit().params)


@pytest.mark.parametrize("repeats", [0, 2])
def test_too_few_rows_point_to_ridge(repeats):
    train = regression(19, 6, 8).iloc[[*range(6), *range(repeats)]]
    with pytest.raises(DataError, match=r"Too few rows.*ridge"):
        ShrinkOLS.from_formula("y ~ .", train, prior="stein").fit()
    res = ShrinkOLS.from_formula("y ~ .", train, prior="ridge").fit()
    assert res.pvalues.isna().all() and res.conf_int().isna().all().all()
    for needs_ols in (lambda: res.ols, res.dominance, res.risk):
        with pytest.raises(DataError, match="least squares"):
            needs_ols()


def test_repeated_rows_leave_a_wide_ridge_fit_proper():
    train, new = regression(20, 15, 30), regression(21, 200, 30)
    once, repeated = (
        ShrinkOLS.from_formula("y ~ .", rows, prior="ridge").fit()
        for rows in (train, pd.concat([train, train[:3]]))
    )
    assert repeated.log_score(new) == pytest.approx(once.log_score(new), abs=0.1)


class LogNormalScale(Prior):
    proper = True

    def __init__(self, spread):
        self.spread = spread

    def mixture(self, canonical):
        axes = canonical.axes(np.eye(canonical.d))
        return ScaleMixture.scaled(axes, stats.norm(-1, self.spread).logpdf)


@pytest.mark.parametrize("spread", [2.0, 0.02])
def test_a_users_prior_is_integrated_however_sharp(spread):
    train, new = regression(22, 14, 4), regression(23, 2, 4)
    x, log_g = with_constant(train), -1 + spread * np.linspace(-10, 10, 300)
    covariances = np.exp(log_g)[:, None, None] * np.eye(4)
    log_weights = stats.norm(-1, spread).logpdf(log_g)
    want = dense.Dense(x[:, :1], x[:, 1:], train.y.to_numpy(), covariances, log_weights, 13)
    assert_matches(
        ShrinkOLS.from_formula("y ~ .", train, prior=LogNormalScale(spread)).fit(), want, new
    )


@pytest.mark.parametrize(
    "make, named",
    [
        (lambda: "stien", "stein"),
        (lambda: Stein, "Prior object"),
        (lambda: Stein(exponent=-1), "exponent"),
        (lambda: Stein(exponent=4), "exponent"),
        (lambda: Stein(scale=np.eye(3)), "scale"),
        (lambda: Stein(scale=[1, 1, 1, 0]), "singular"),
        (lambda: Ridge(0), "penalty"),
    ],
)
def test_a_bad_prior_is_named(make, named):
    with pytest.raises(ShrinkError, match=named):
        ShrinkOLS.from_formula("y ~ .", regression(0, 20, 4), prior=make()).fit()


@pytest.mark.parametrize("centres", [50, 100])
def test_ridge_on_a_kernel_basis(centres):
    """The columns are dependent to rounding, so least squares has coefficients near 1e12."""
    rng = np.random.default_rng(4)
    x = rng.uniform(size=103)
    basis = np.exp(-((x[:, None] - np.linspace(0, 1, centres)) ** 2) / 0.02)
    rows = pd.DataFrame(basis).add_prefix("x").assign(y=np.sin(6 * x) + 0.2 * rng.normal(size=103))
    want = dense.ridge(np.ones((100, 1)), basis[:100], rows.y[:100].to_numpy())
    assert_matches(
        ShrinkOLS.from_formula("y ~ .", rows[:100], prior="ridge").fit(), want, rows[100:]
    )


@pytest.mark.parametrize("k, copies", [(19, [*range(20), 0]), (25, [*range(20)] * 3)])
def test_repeats_never_pass_for_an_exact_fit(k, copies, tmp_path):
    train = regression(24, 20, k)
    res = ShrinkOLS.from_formula("y ~ .", train.iloc[copies], prior="ridge").fit()
    assert res.log_score(regression(25, 100, k)) > -3
    res.save(tmp_path / "fit")
    assert type(res).load(tmp_path / "fit").scale == pytest.approx(res.scale)


def test_a_huge_column_does_not_hide_the_others_from_a_penalty():
    train = regression(26, 30, 4).assign(x0=lambda d: 1.7e18 + 1e16 * d.x0)
    want, res = (
        ShrinkOLS.from_formula("y ~ .", rows, prior=Ridge(1)).fit()
        for rows in (train, train.assign(z=0.0))
    )
    assert_allclose(res.params, [*want.params, 0], rtol=1e-8)


def test_a_users_proper_prior_may_use_least_squares_axes():
    class TwoGPriors(Prior):
        proper = True

        def mixture(self, canonical):
            base = np.outer([1.0, 10.0], np.ones(canonical.d))
            return ScaleMixture(canonical.axes(), base, 0 * base)

    train = regression(27, 14, 4)
    x = with_constant(train)
    covariances = np.multiply.outer([1, 10], np.linalg.inv(x.T @ x)[1:, 1:])
    want = dense.Dense(x[:, :1], x[:, 1:], train.y.to_numpy(), covariances, np.zeros(2), 13)
    assert_matches(
        ShrinkOLS.from_formula("y ~ .", train, prior=TwoGPriors()).fit(), want, train[:2]
    )
    with pytest.raises(ShrinkError, match="collinear"):
        ShrinkOLS.from_formula("y ~ .", train[:3], prior=TwoGPriors()).fit()
