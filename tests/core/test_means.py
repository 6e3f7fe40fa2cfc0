"""The normal-means problem, against its closed form and against the regression."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special, stats

from bayeshrink import Ridge, ShrinkError, ShrinkMeans, ShrinkOLS, ShrinkResults, Stein, Targeted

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


# Efron and Morris (1975), as in R's pscl: hits in 45 at-bats, and the rest of the season's average.
HITS = np.array([18, 17, 16, 15, 14, 14, 13, 12, 11, 11, 10, 10, 10, 10, 10, 9, 8, 7])
SEASON = [346, 298, 276, 222, 273, 270, 263, 210, 269, 230, 264, 256, 303, 264, 226, 285, 316, 200]


def test_batting_averages_gain_from_their_common_mean():
    y = HITS / 45
    res = ShrinkMeans(y, y.mean() * (1 - y.mean()) / 45, toward="1").fit()
    raw, shrunk = (((x - np.divide(SEASON, 1000)) ** 2).sum() for x in (y, res.params))
    assert (raw, shrunk) == pytest.approx((0.075, 0.022), abs=0.001)
    assert res.params.mean() == pytest.approx(y.mean())


def covariate_case():
    """Nine means, and a basis of them that begins with two covariates."""
    rng = np.random.default_rng(1)
    z = np.c_[np.ones(9), rng.normal(size=9)]
    cov, future = (np.cov(rng.normal(size=(9, 20))) for _ in range(2))
    return 3 + rng.normal(size=9), z, cov, future, np.c_[z, linalg.null_space(z.T)]


@pytest.mark.parametrize("name", ["stein", "scaled", "penalty", "targeted"])
def test_toward_is_a_regression_with_free_covariates(name):
    y, z, cov, future, basis = covariate_case()
    white, new = (np.linalg.inv(np.linalg.cholesky(c)) for c in (cov, future))
    scale, rest = np.arange(1.0, 10), basis[:, 2:]
    ours, theirs = {
        "stein": ("stein", "stein"),
        "scaled": (Stein(2, scale), Stein(2, (rest.T * scale) @ rest)),
        "penalty": (Ridge(2), Ridge(2)),
        "targeted": (Targeted(future), Targeted(new @ basis)),
    }[name]
    center = np.cos(np.arange(9))
    means = ShrinkMeans(y, cov, prior=ours, toward=z, center=center).fit()
    options = {"toward": "0 + x1 + x2", "center": np.linalg.solve(basis, center), "sigma": 1}
    regression = ShrinkOLS(white @ y, white @ basis, prior=theirs, **options).fit()
    assert_allclose(means.params, basis @ regression.params, atol=1e-7)
    assert_allclose(means.cov_params(), basis @ regression.cov_params() @ basis.T, atol=1e-7)
    found, want = means.risk(y / 2, future), regression.risk(regression.ols.params / 2, new @ basis)
    assert found.risk == pytest.approx(want.risk, abs=6 * found.se + 1e-9)


@pytest.mark.parametrize("prior", ["stein", "adaptive", "ridge"])
def test_toward_depends_only_on_the_span_and_not_on_the_order(prior, tmp_path):
    y, z, cov, _, _ = covariate_case()
    res, names = ShrinkMeans(y, cov, prior=prior, toward=z).fit(), list("abcdefghi")
    same_span = pd.DataFrame(z @ [[1, 2000, 0, 1], [0, 1e6, 0, 1]], names).sort_values(1)
    moved = pd.Series(y + z @ [50, -7], names)[::-1]
    other = ShrinkMeans(moved, cov[::-1, ::-1], prior=prior, toward=same_span).fit()
    assert_allclose(other.params[names] - z @ [50, -7], res.params, atol=1e-7)
    assert 2 < res.edf < 8
    other.save(tmp_path / "means")
    assert_allclose(ShrinkResults.load(tmp_path / "means").params, other.params)


def test_the_gain_toward_a_common_mean_has_its_closed_form():
    res = ShrinkMeans(Y, 2, toward="1").fit()
    assert res.risk(np.full(5, 7.0)).gain == pytest.approx((4 - 2) / 2 * np.log(2), abs=0.005)
    assert (res.dominance().verdict, res.dominance().effective_dim) == (
        "dominates",
        pytest.approx(4),
    )
    assert_allclose(ShrinkMeans(Y, 2, toward=np.eye(5)).fit().params, Y)


@pytest.mark.parametrize(
    "toward, reason",
    [
        ("x", '"1", "0" or a matrix'),
        (np.ones(4), "has 4 rows"),
        (pd.Series(1.0, list("abcde")), "labelled"),
        (pd.DataFrame({"team": list("aabbc")}), "'team'"),
        (pd.DataFrame({"age": [1, 2, None, 4, 5]}), "'age'"),
    ],
)
def test_a_bad_toward_is_named(toward, reason):
    with pytest.raises(ShrinkError, match=reason):
        ShrinkMeans(Y, 1, toward=toward)


def test_a_risk_is_right_in_any_units_and_refused_at_too_wide_a_ratio():
    root = np.array([[1.0, 0], [1, 0], [0, 1], [0, 1], [0, 0]])
    for unit, ratio in [(1e-30, 1.0), (1e30, 1e-9)]:
        graded = unit * root * [1, ratio]
        found = ShrinkMeans(Y * unit, unit**2).fit().risk(None, graded @ graded.T).flat_risk
        assert found == pytest.approx(np.log(1.5 * (1 + 0.5 / ratio**2)) / 2, abs=1e-6)
    graded = root * [1e-6, 1e6]
    for future in (graded @ graded.T, [1e-30, 1, 1, 1, 1]):
        with pytest.raises(ShrinkError, match="by a ratio of"):
            ShrinkMeans(Y, 1).fit().risk(None, future)
