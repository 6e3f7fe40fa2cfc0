"""Pooled terms and curves through the public interface."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from schools import EVERYTHING, fitted, intervals, new_pupils, pupils
from scipy import stats

from bayeshrink import DataError, Ridge, ShrinkResults

DATA, NEW = pupils(), new_pupils()


@pytest.fixture(scope="module")
def expected():
    return intervals(fitted(EVERYTHING, DATA), NEW)


def test_order_units_and_origins_do_not_matter(expected):
    def changed(data):
        renamed = {
            "school": data.school.map(lambda name: f"{999 - ord(name[-1])} {name}"),
            "area": -data.area,
        }
        return data.assign(x=1e6 * data.x + 1e9, z=data.z / 1e3 - 5, y=data.y / 1e4 + 7, **renamed)

    found = intervals(
        fitted(EVERYTHING, changed(DATA).sample(frac=1, random_state=0)), changed(NEW)
    )
    assert_allclose((found - [7, 0, 7, 7, 7, 7]) * 1e4, expected, atol=1e-4)


def test_the_weights_units_do_not_matter():
    first, second = (
        intervals(fitted(EVERYTHING, DATA.assign(w=k * DATA.w), weights="w"), NEW.assign(w=k))
        for k in (1, 1e6)
    )
    assert_allclose(first, second, atol=1e-5)


@pytest.mark.parametrize("kind", ["polars", "stream", "dask"])
def test_every_source_gives_the_same_fit(kind, expected):
    data = DATA.sort_values("school")  # Each partition lacks most of the levels.
    if kind == "polars":
        source = pytest.importorskip("polars").from_pandas(data)
    elif kind == "dask":
        source = pytest.importorskip("dask.dataframe").from_pandas(data, 4, sort=False)
    else:
        source = lambda: (data[i : i + 40] for i in range(0, 150, 40))  # noqa: E731
    assert_allclose(intervals(fitted(EVERYTHING, source), NEW), expected, atol=1e-5)


def test_a_loaded_fit_needs_no_rows(tmp_path):
    res = fitted("y ~ s(x, z) + (x|school) + (1|area)", DATA, weights="w")
    res.save(tmp_path / "fit")
    loaded = ShrinkResults.load(tmp_path / "fit")
    assert_allclose(intervals(loaded, NEW), intervals(res, NEW), atol=1e-9)
    assert_allclose(loaded.conf_int(), res.conf_int(), atol=1e-9)
    pd.testing.assert_frame_equal(loaded.group_effects("school"), res.group_effects("school"))


def test_new_rows_of_one_unseen_level_move_together():
    prediction = fitted("y ~ x + (1|school)", DATA).get_prediction(NEW)
    width = prediction.summary_frame().mean_se
    assert width[6:].min() > 2 * width[:6].max()
    correlation = np.corrcoef(np.asarray(prediction.rvs(4000, random_state=0)).T)
    assert correlation[6, 7] > 0.25 and abs(correlation[6, 8]) < 0.12


def test_the_center_and_the_free_terms_are_respected():
    formula, options = "y ~ x + z + (1|school)", {"prior": Ridge(1e12), "center": {"z": 3}}
    pinned = fitted(formula, DATA, toward="x", **options)
    offset = fitted("y ~ x + offset(3 * z) + (1|school)", DATA, prior="flat")
    assert_allclose(intervals(pinned, NEW), intervals(offset, NEW), atol=2e-3)


def test_columns_that_the_rows_do_not_see_keep_their_prior():
    """With a fixed penalty, ordinary columns are a Gaussian process like the pooled ones."""
    rng = np.random.default_rng(0)
    x, g = rng.normal(size=(24, 30)), np.arange(24) % 5
    data = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] + g + rng.normal(size=24), g=g)
    res = fitted("y ~ 0 + . + (1|g)", data[:20], prior=Ridge(4.0), sigma=1.0)

    log_sd, parts = np.arange(-9, 5, 0.2), []
    for sd in np.exp(log_sd):
        k = x @ x.T / 4 + sd**2 * (g[:, None] == g) + np.eye(24)
        gain = np.linalg.solve(k[:20, :20], k[:20, 20:]).T
        weight = stats.multivariate_normal(cov=k[:20, :20]).pdf(data.y[:20]) * sd / (1 + sd**2)
        parts.append((weight, gain @ data.y[:20], k[20:, 20:] - gain @ k[:20, 20:]))
    weights, means, covariances = map(np.array, zip(*parts, strict=True))
    weights /= weights.sum()
    joint = [stats.multivariate_normal(*part[1:]).pdf(data.y[20:]) for part in parts]
    covariance = np.tensordot(weights, covariances, 1) + np.cov(means.T, aweights=weights, ddof=0)

    prediction = res.get_prediction(data[20:])
    assert_allclose(prediction.joint_logpdf(data.y[20:]), np.log(weights @ joint), atol=1e-3)
    assert_allclose(prediction.summary_frame().mean_se ** 2, covariance.diagonal() - 1, rtol=1e-3)
    assert_allclose(res.cov_params().to_numpy().diagonal(), res.bse**2)
    draws = np.asarray(prediction.rvs(8000, random_state=0))
    assert_allclose(np.cov(draws.T), covariance, atol=0.06 * covariance.max())


def trial(rng, size):
    group = np.repeat(np.arange(8), 6)
    y = size * rng.normal(size=8)[group] + rng.normal(size=48)
    return pd.DataFrame({"y": y, "g": group, "treated": group % 2})


def test_a_balanced_trial_with_large_effects_gets_the_test_of_its_group_means():
    data = trial(np.random.default_rng(0), 10)
    ours, theirs = (
        fitted("y ~ treated + (1|g)", data),
        smf.ols("y ~ treated", data.groupby("g").mean()).fit(),
    )
    assert_allclose(ours.conf_int(), theirs.conf_int(), rtol=5e-3)
    assert_allclose(ours.pvalues, theirs.pvalues, rtol=5e-3)


def test_with_small_effects_the_test_is_no_bolder_than_that_one():
    """That test is exact, so this one rejects a true null at most about 5% of the time."""
    rng = np.random.default_rng(1)
    for size in np.repeat([0, 0.3, 1], 8):
        data = trial(rng, size)
        means = data.groupby("g").y.mean()
        exact = stats.ttest_ind(means[::2], means[1::2])
        ours = fitted("y ~ treated + (1|g)", data, prior="flat").pvalues["treated"]
        assert ours > min(0.9 * exact.pvalue, 0.05)


@pytest.mark.parametrize(
    "formula, note",
    [
        ("y ~ x + (1|pupil)", r"(1|pupil) has a level for every row"),
        ("y ~ s(half) + x", "s(half) has too few distinct values"),
        ("y ~ x + (1|half)", "(1|half) has only 2 levels"),
        ("y ~ school + (1|school)", "already fit each level of (1|school)"),
        ("y ~ x + (x + I(2 * x)|school)", "repeats its others"),
        ("size ~ x + (1|area)", "almost exactly"),
    ],
)
def test_a_degenerate_term_gets_a_fit_and_a_note(formula, note):
    data = DATA.assign(pupil=range(150), half=np.arange(150) % 2, size=DATA.area**2)
    res = fitted(formula, data, prior="flat")
    assert note in res.summary().extra_txt
    assert np.isfinite(intervals(res, data)).all()


def test_a_level_for_every_row_predicts_new_rows_as_least_squares_does():
    res = fitted("y ~ x + (1|pupil)", DATA.assign(pupil=range(150)), prior="flat")
    plain = fitted("y ~ x", DATA, prior="flat")
    assert_allclose(intervals(res, NEW.assign(pupil=-1))[:, 4:], intervals(plain, NEW)[:, 4:], 1e-6)
    assert 0.3 < res.scale / plain.scale < 0.8


def test_one_level_is_refused_by_name():
    with pytest.raises(DataError, match=r"\(1\|all\) has only one level.*Drop the term"):
        fitted("y ~ x + (1|all)", DATA.assign(all="a"))


def test_two_huge_factors_are_refused_at_once():
    rows = np.arange(20_000)
    data = pd.DataFrame({"y": np.sin(rows), "a": rows % 9000, "b": rows % 6001})
    with pytest.raises(DataError, match=r"5,000 effects.*'b' they have 6,001"):
        fitted("y ~ 1 + (1|a) + (1|b)", data)
