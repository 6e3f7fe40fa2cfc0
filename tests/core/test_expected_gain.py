"""The expected gain, against its formula row by row and against the real gain."""

import numpy as np
import pytest
from designs import regression, with_constant
from numpy.testing import assert_allclose
from scipy import stats

from bayeshrink import Ridge, ShrinkError, ShrinkMeans, ShrinkOLS, ShrinkResults

TRAIN, NEW = regression(0, 25, 6), regression(1, 40, 6)


@pytest.mark.parametrize("prior", ["stein", "adaptive", "ridge", Ridge(3)], ids=str)
def test_it_is_the_weighted_mean_of_each_rows_gain(prior):
    res = ShrinkOLS.from_formula("y ~ .", TRAIN, prior=prior, center={"x1": 1}).fit()
    weights = np.linspace(0.5, 2, 40)
    ours, ols = (r.get_prediction(NEW, weights).summary_frame() for r in (res, res.ols))
    kept = ours.mean_se**2 * res.ols.scale / res.scale
    gain = weights * (2 * (ols.mean_se**2 - kept) - (ols["mean"] - ours["mean"]) ** 2)
    error = res.ols.scale + weights * ols.mean_se**2
    assert_allclose(res.expected_gain(NEW, weights), [gain.mean(), gain.mean() / error.mean()])


def test_it_is_unbiased_for_normal_means():
    rng, mu, found = np.random.default_rng(0), 3 + np.linspace(-0.2, 0.2, 8), []
    for y in rng.normal(mu, 0.2, (400, 8)):
        res = ShrinkMeans(y, 0.04, toward="1").fit()
        real = np.mean((y - mu) ** 2 - (res.params.to_numpy() - mu) ** 2)
        found.append([res.expected_gain().mse, real])
    said, real = np.transpose(found)
    assert said.mean() == pytest.approx(real.mean(), abs=3 * stats.sem(said - real))
    assert res.expected_gain().share == pytest.approx(said[-1] / 0.08)


def test_it_needs_no_rows_and_leaves_out_those_that_cannot_be_predicted(tmp_path):
    train = TRAIN.assign(g=np.resize(["a", "b"], 25))
    res = ShrinkOLS.from_formula("y ~ .", train).fit()
    res.save(tmp_path / "fit")
    assert_allclose(ShrinkResults.load(tmp_path / "fit").expected_gain(), res.expected_gain(train))
    new = NEW.assign(g=["c"] * 5 + ["a"] * 35)
    assert_allclose(res.expected_gain(new, unseen="nan"), res.expected_gain(new[5:]))
    assert "35 new rows" in res.dominance(new, unseen="nan").subject


def test_least_squares_gains_nothing():
    x = with_constant(TRAIN)
    assert ShrinkOLS(TRAIN.y, x, prior="flat").fit().expected_gain().tolist() == [0, 0]
    assert ShrinkOLS(x.sum(axis=1), x).fit().expected_gain().tolist() == [0, 0]


@pytest.mark.parametrize("method", ["expected_gain", "dominance", "risk"])
def test_it_is_refused_where_there_is_nothing_to_compare(method):
    wide = ShrinkOLS.from_formula("y ~ .", TRAIN[:5]).fit()
    pooled = ShrinkOLS.from_formula("y ~ x0 + (1|g)", TRAIN.assign(g=np.arange(25) % 5)).fit()
    for res, reason in [(wide, "needs least squares"), (pooled, "compare_priors")]:
        with pytest.raises(ShrinkError, match=reason):
            getattr(res, method)()
