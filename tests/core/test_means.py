"""The normal-means problem, against its closed form and against the regression."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bayeshrink import ShrinkError, ShrinkMeans, ShrinkOLS, Targeted

RNG = np.random.default_rng(0)
Y = np.array([1.0, -0.5, 2.0, 0.3, -1.2])
COV, FUTURE = (np.cov(RNG.normal(size=(5, 12))) for _ in range(2))


def log_m(z, variance):
    """The log marginal of Stein's prior in five dimensions, up to a constant."""
    return np.log(special.gammainc(1.5, z @ z / (2 * variance))) - 1.5 * np.log(z @ z)


def test_the_predictive_density_is_lemma_2_2():
    new = np.array([0.2, 0.1, 1.0, -0.4, 0.0])
    pooled = (Y / 2 + new / 3) / (1 / 2 + 1 / 3)
    want = stats.norm(Y, 5**0.5).logpdf(new).sum() + log_m(pooled, 6 / 5) - log_m(Y, 2)
    assert ShrinkMeans(Y, 2).fit().get_prediction(3).joint_logpdf(new) == pytest.approx(want)


def test_the_flat_prediction_adds_the_covariances():
    prediction, new = ShrinkMeans(Y, COV, prior="flat").fit().get_prediction(FUTURE), -Y
    assert prediction.joint_logpdf(new) == pytest.approx(
        stats.multivariate_normal(Y, COV + FUTURE).logpdf(new)
    )
    assert_allclose(prediction.logpdf(new), stats.norm(Y, np.diag(COV + FUTURE) ** 0.5).logpdf(new))
    assert_allclose(np.cov(prediction.rvs(100_000, 0).T), COV + FUTURE, atol=0.05)


def test_it_is_the_regression_on_whitened_observations():
    x, future = (np.linalg.inv(np.linalg.cholesky(cov)) for cov in (COV, FUTURE))
    means = ShrinkMeans(Y, COV, prior=Targeted(FUTURE), center=np.full(5, 0.2)).fit()
    regression = ShrinkOLS(
        x @ Y, x, prior=Targeted(future), center=np.full(5, 0.2), toward="0", sigma=1
    ).fit()
    assert_allclose(means.credible_int(), regression.credible_int(), atol=1e-8)
    ours, theirs = means.risk(Y, FUTURE), regression.risk(Y, future)
    assert ours.risk == pytest.approx(theirs.risk, abs=6 * ours.se)
    assert means.dominance(FUTURE).verdict == "dominates"


def test_a_zero_eigenvalue_is_an_unobserved_direction():
    res, future = ShrinkMeans(Y, 1, prior="flat").fit(), np.diag([1.0, 1, 3, 0, 0])
    assert res.risk(Y, future).flat_risk == pytest.approx(np.log(2 * 2 * 4 / 3) / 2)
    prediction = res.get_prediction(future)
    assert np.isnan(prediction.conf_int(obs=True)[3:]).all()
    want = stats.norm(Y[:3], np.sqrt([2, 2, 4])).logpdf(0).sum()
    assert prediction.joint_logpdf([0, 0, 0, 99, np.nan]) == pytest.approx(want)


def test_labels_are_matched_by_name():
    names = list("abcde")
    cov = pd.DataFrame(COV, names, names).iloc[::-1, ::-1]
    res = ShrinkMeans(pd.Series(Y, names), cov).fit()
    assert list(res.params.index) == names
    assert_allclose(res.predict(), ShrinkMeans(Y, COV).fit().params)
    assert_allclose(res.resid, Y - res.params)


@pytest.mark.parametrize(
    "cov, reason",
    [
        (np.triu(COV), "not symmetric"),
        (np.eye(4), "shape"),
        (np.diag([1, 1, 1, 1, -1e-6]), "negative eigenvalue"),
        (np.ones((5, 5)) - np.eye(5) / 2, "negative eigenvalue"),
        (np.diag([1e12, 1, 1, 1, 0]) + np.eye(5)[::-1] / 2, "negative eigenvalue"),
        (np.full((5, 5), np.nan), "missing"),
    ],
)
def test_a_bad_covariance_is_refused(cov, reason):
    with pytest.raises(ShrinkError, match=reason):
        ShrinkMeans(Y, cov)
    with pytest.raises(ShrinkError, match=reason):
        ShrinkMeans(Y, 1).fit().dominance(cov)


def test_the_likelihood_is_that_of_the_observation():
    res = ShrinkMeans(Y, COV, center=np.int64(1)).fit()
    assert res.llf == pytest.approx(stats.multivariate_normal(res.params, COV).logpdf(Y))
