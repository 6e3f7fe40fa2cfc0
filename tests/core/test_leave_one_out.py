"""loo() against refitting from scratch."""

import numpy as np
import pandas as pd
import pytest
from designs import regression
from numpy.testing import assert_allclose

from bayeshrink import Prior, Ridge, ScaleMixture, ShrinkOLS, Stein, Targeted
from bayeshrink.core import leave_one_out as module
from bayeshrink.core.leave_one_out import leave_one_out


def refitted(formula, train, rows, **options):
    found = []
    for i in rows:
        res = ShrinkOLS.from_formula(formula, train.drop(index=i), **options).fit()
        prediction, y = res.get_prediction(train.loc[[i]]), train.y[i]
        found.append(np.r_[prediction.predicted_mean, prediction.logpdf(y), prediction.cdf(y)])
    return np.array(found)


def loo(formula, train, **options):
    return (
        ShrinkOLS.from_formula(formula, train, **options).fit().loo()[["mean", "log_score", "pit"]]
    )


@pytest.mark.parametrize("outlier", [0, 8, 1e7])
@pytest.mark.parametrize("sigma", [None, 1.2])
@pytest.mark.parametrize(
    "prior",
    ["flat", "stein", "adaptive", "ridge", Ridge(3), Stein(1.5), Targeted(regression(9, 30, 6), 1)],
    ids=str,
)
def test_loo_is_refitting(prior, sigma, outlier):
    train = regression(0, 14, 6).assign(w=np.linspace(0.5, 2, 14))
    train.loc[3, "y"] += outlier
    train.loc[5, "x1"] *= 50
    formula = "y ~ . - x5 + offset(x5)"
    options = {
        "prior": prior,
        "sigma": sigma,
        "weights": "w",
        "center": {"x2": 0.3},
        "toward": "x0",
    }
    want = refitted(formula, train, train.index, **options)
    assert_allclose(loo(formula, train, **options), want, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("n, k, prior", [(10, 25, "ridge"), (9, 2, "stein"), (6, 3, "stein")])
def test_loo_at_the_edges(n, k, prior):
    train = regression(1, n, k)
    want = refitted("y ~ .", train, train.index, prior=prior)
    assert_allclose(loo("y ~ .", train, prior=prior), want, atol=1e-7)


@pytest.mark.parametrize("prior", ["flat", "stein", "adaptive"])
def test_a_row_of_leverage_one_has_no_prediction(prior):
    train = regression(2, 15, 4).assign(g=["lone", *"ab" * 7])
    found = loo("y ~ .", train, prior=prior)
    assert found.iloc[0].isna().all()
    assert_allclose(found[1:], refitted("y ~ .", train, range(1, 15), prior=prior), atol=1e-7)


@pytest.mark.parametrize("prior, allowed", [("stein", 1e-8), ("adaptive", 1e-3), ("ridge", 1e-3)])
def test_the_large_sample_shortcut_keeps_its_stated_error(prior, allowed):
    train = regression(3, 1100, 8, signal=0.03)
    train.loc[0, "y"] += 60
    train.loc[1, "x0"] = 25
    rows = [0, 1, *train.y.abs().nlargest(5).index, *range(2, 30)]
    found = loo("y ~ .", train, prior=prior).loc[rows]
    assert_allclose(found, refitted("y ~ .", train, rows, prior=prior), rtol=0, atol=allowed)


def test_compare_priors_summarises_loo():
    res = ShrinkOLS.from_formula("y ~ .", regression(4, 25, 8, signal=0.1)).fit()
    table, flat, ridge = res.compare_priors(), res.ols.loo(), res.with_prior("ridge").loo()
    gain = ridge.log_score - flat.log_score
    want = {
        "log_score": ridge.log_score.mean(),
        "gain": gain.mean(),
        "gain_se": gain.std() / 5,
        "rmse": np.sqrt(np.mean((ridge.observed - ridge["mean"]) ** 2)),
        "coverage": np.mean(abs(ridge.pit - 0.5) < 0.475),
    }
    assert_allclose(table.loc["ridge", list(want)].astype(float), pd.Series(want))
    assert table.guarantee.to_dict() == {
        "flat": "equals OLS",
        "stein": "dominates OLS (numerical)",
        "adaptive": "dominates OLS (numerical)",
        "ridge": "none",
        "flexible": "none",
    }


def test_compare_priors_without_least_squares():
    res = ShrinkOLS.from_formula("y ~ .", regression(5, 10, 20), prior=Ridge(2)).fit()
    table = res.compare_priors()
    assert list(table.index) == ["ridge", "flexible", "Ridge(penalty=2)"]
    assert table.gain.isna().all() and table.log_score.notna().all()


def test_loo_under_a_huge_signal():
    train = regression(6, 20, 5, signal=1e8)
    assert_allclose(
        loo("y ~ .", train), refitted("y ~ .", train, train.index), rtol=1e-9, atol=1e-5
    )


@pytest.mark.parametrize("prior", ["flat", "stein"])
def test_one_residual_degree_of_freedom_cannot_be_spared(prior):
    assert loo("y ~ .", regression(7, 5, 3), prior=prior).isna().all().all()


def by_group(res, groups):
    return leave_one_out(res.solution, res.sample.training(), groups).T


def refitted_by_group(formula, train, groups, **options):
    found = np.empty((len(train), 3))
    for code in np.unique(groups):
        own = train[groups == code]
        res = ShrinkOLS.from_formula(formula, train[groups != code], **options).fit()
        rows = res.get_prediction(own)
        found[groups == code] = np.c_[
            own.y - rows.predicted_mean, rows.logpdf(own.y), rows.cdf(own.y)
        ]
    return found


@pytest.fixture
def refits(monkeypatch):
    """A list that grows by one with each refit."""
    made, solve = [], module.solve
    monkeypatch.setattr(module, "solve", lambda *args: made.append(args) or solve(*args))
    return made


@pytest.mark.parametrize("sigma", [None, 1.2])
@pytest.mark.parametrize(
    "prior", ["flat", "stein", "adaptive", "ridge", Ridge(3), Stein(2, np.arange(1, 6))], ids=str
)
def test_leaving_out_groups_is_refitting(prior, sigma, monkeypatch):
    monkeypatch.setattr(module, "_HELD", 100)
    train = regression(8, 40, 5).assign(w=np.linspace(0.5, 2, 40))
    train.loc[3, "y"] += 6
    groups = np.random.default_rng(0).permutation(np.repeat([9, -4, 2, 7, 5], [1, 4, 4, 6, 25]))
    options = {"prior": prior, "sigma": sigma, "weights": "w", "center": {"x2": 0.3}}
    found = by_group(ShrinkOLS.from_formula("y ~ .", train, **options).fit(), groups)
    assert_allclose(found, refitted_by_group("y ~ .", train, groups, **options), atol=1e-7)


@pytest.mark.parametrize("prior", ["flat", "stein", Ridge(3)], ids=str)
def test_small_groups_need_no_refit(prior, refits):
    train, groups = regression(9, 90, 4), np.arange(90) % 25
    found = by_group(ShrinkOLS.from_formula("y ~ .", train, prior=prior).fit(), groups)
    assert not refits
    assert_allclose(found, refitted_by_group("y ~ .", train, groups, prior=prior), atol=1e-7)


@pytest.mark.parametrize("prior", ["flat", "stein"])
def test_what_cannot_be_predicted_is_not_refitted(prior, refits):
    train = regression(10, 200, 3).assign(g=[*"abcdef", *"x" * 94, *"yz" * 50])
    res = ShrinkOLS.from_formula("y ~ .", train, prior=prior).fit()
    assert res.loo().log_score.isna().tolist() == [True] * 6 + [False] * 194
    assert np.isnan(by_group(res, pd.factorize(train.g)[0])).all()
    assert not refits


def test_a_group_with_a_lone_level_keeps_its_other_rows():
    train, groups = regression(11, 30, 4).assign(g=["z", *"ab" * 14, "a"]), np.arange(30) // 3
    found = by_group(ShrinkOLS.from_formula("y ~ .", train).fit(), groups)
    rows = ShrinkOLS.from_formula("y ~ .", train[3:]).fit().get_prediction(train[1:3])
    assert np.isnan(found[0]).all()
    assert_allclose(found[1:3, 1], rows.logpdf(train.y[1:3]))


@pytest.mark.parametrize("prior", ["flat", "stein", "ridge"])
def test_a_far_predictor_is_not_taken_for_a_lone_level(prior):
    train = regression(12, 300, 4)
    train.loc[0, "x1"] = 1e9
    want = refitted("y ~ .", train, [0], prior=prior)
    assert_allclose(loo("y ~ .", train, prior=prior)[:1], want, rtol=1e-6)


class UnscaledAdaptive(Prior):
    """Adaptive without the two scalings that its formula holds fixed."""

    def mixture(self, canonical):
        axes = canonical.axes(np.full(canonical.d, 0.2))
        base = np.outer([0.3, 3, 1e9], axes.variances**3)
        return ScaleMixture(axes, base, 1 + 0 * base, lambda x: x, exponent=canonical.d - 2.5)


@pytest.mark.parametrize("size", [1, 3])
def test_the_cube_roots_formula_is_exact(size, monkeypatch, refits):
    monkeypatch.setattr(module, "_method", lambda fit: module._Method(module.under_stein, None))
    train, groups = regression(13, 36, 8), np.arange(36) // size
    options = {"prior": UnscaledAdaptive(), "toward": "x0"}
    found = by_group(ShrinkOLS.from_formula("y ~ .", train, **options).fit(), groups)
    assert len(refits) < 4
    assert_allclose(found, refitted_by_group("y ~ .", train, groups, **options), atol=1e-7)


def test_a_users_prior_is_refitted_wherever_leverage_is_high():
    train, prior = regression(14, 2000, 3, signal=0.03), UnscaledAdaptive()
    train.loc[:4, "x0"] = 9
    found = loo("y ~ .", train, prior=prior)
    want = refitted("y ~ .", train, range(10), prior=prior)
    assert_allclose(found[:5], want[:5], atol=1e-7)
    assert_allclose(found[5:10], want[5:], atol=1e-3)


def test_wide_loo_with_repeated_rows():
    train = regression(15, 9, 20).iloc[[*range(9), 0, 1]].reset_index(drop=True)
    # Under an unknown penalty, the density of an exact repeat has no finite value.
    for prior, rows in (("ridge", range(2, 9)), (Ridge(2), range(11))):
        want = refitted("y ~ .", train, rows, prior=prior)
        assert_allclose(loo("y ~ .", train, prior=prior).loc[rows], want, atol=1e-6)
