"""loo() against refitting from scratch."""

import numpy as np
import pandas as pd
import pytest
from designs import regression
from numpy.testing import assert_allclose

from bayeshrink import Ridge, ShrinkOLS, Stein, Targeted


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
    }


def test_compare_priors_without_least_squares():
    res = ShrinkOLS.from_formula("y ~ .", regression(5, 10, 20), prior=Ridge(2)).fit()
    table = res.compare_priors()
    assert list(table.index) == ["ridge", "Ridge(penalty=2)"]
    assert table.gain.isna().all() and table.log_score.notna().all()


def test_loo_under_a_huge_signal():
    train = regression(6, 20, 5, signal=1e8)
    assert_allclose(
        loo("y ~ .", train), refitted("y ~ .", train, train.index), rtol=1e-9, atol=1e-5
    )


@pytest.mark.parametrize("prior", ["flat", "stein"])
def test_one_residual_degree_of_freedom_cannot_be_spared(prior):
    assert loo("y ~ .", regression(7, 5, 3), prior=prior).isna().all().all()
