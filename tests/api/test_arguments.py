"""Arguments after the fit mean what they seem to, or are refused."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from farms import DATA, fit
from numpy.testing import assert_allclose
from scipy import stats

from bayeshrink import ShrinkError, ShrinkOLS

RES = fit("crop ~ rain + sun + soil")


@pytest.mark.parametrize("method", ["logpdf", "pdf", "cdf", "joint_logpdf"])
def test_a_column_of_responses_is_one_for_each_row(method):
    of = getattr(RES.get_prediction(DATA), method)
    for column in DATA[["crop"]], DATA[["crop"]][::-1], DATA[["crop"]].to_numpy():
        assert np.array_equal(of(column), of(DATA.crop))


def test_a_score_needs_one_response_for_each_row():
    x = np.c_[np.ones(len(DATA)), DATA[["rain", "sun"]]]
    res = ShrinkOLS(DATA.crop, x).fit()
    assert res.log_score(x, endog=DATA[["crop"]].to_numpy()) == res.log_score(x, endog=DATA.crop)
    for endog in 20.0, np.ones((3, 1)):
        with pytest.raises(ShrinkError, match="one value for each"):
            res.log_score(x, endog=endog)


@pytest.mark.parametrize(
    "big, small",
    [
        ("rain + sun + soil", "rain"),
        ("poly(rain, 3) + soil", "rain + I(soil == 'loam')"),
        ("0 + soil + rain + sun", "I(rain + sun)"),
    ],
)
def test_nested_models_are_compared_in_any_order_of_rows(big, small):
    theirs = [f.replace("poly(rain, 3)", "bs(rain, 3)") for f in (big, small)]
    full, restricted = (smf.wls(f"crop ~ {f}", DATA, weights=DATA.w).fit() for f in theirs)
    other = fit(f"crop ~ {small}", DATA[::-1], weights="w")
    assert_allclose(
        fit(f"crop ~ {big}", weights="w").compare_f_test(other), full.compare_f_test(restricted)
    )


def test_an_offset_is_a_restriction():
    found = RES.compare_f_test(fit("crop ~ sun + soil + offset(rain)"))
    assert found[0] == pytest.approx(float(RES.f_test("rain = 1").fvalue))


@pytest.mark.parametrize(
    "formula, data, options, reason",
    [
        ("log(crop) ~ rain", DATA, {}, "same response"),
        ("crop ~ rain", DATA.assign(crop=DATA.crop.to_numpy()[::-1]), {}, "same response"),
        ("crop ~ rain", DATA[1:], {}, "same rows"),
        ("crop ~ rain", DATA, {"weights": "w"}, "same weights"),
        ("crop ~ side", DATA, {}, "not nested"),
        ("crop ~ rain", DATA.assign(rain=DATA.w), {}, "not nested"),
        ("crop ~ rain + offset(w)", DATA, {}, "not nested"),
        ("crop ~ rain * sun * soil", DATA, {}, "fewer coefficients"),
        ("crop ~ rain + (1|side)", DATA, {}, "same pooled terms"),
    ],
)
def test_other_models_are_not(formula, data, options, reason):
    with pytest.raises(ShrinkError, match=reason):
        RES.compare_f_test(fit(formula, data, **options))


def test_robust_errors_reach_every_joint_test():
    formula = "crop ~ rain + sun + soil"
    ours = ShrinkOLS.from_formula(formula, DATA).fit(cov_type="HC3")
    theirs = smf.ols(formula, DATA).fit(cov_type="HC3")
    assert_allclose([ours.fvalue, ours.f_pvalue], [theirs.fvalue, theirs.f_pvalue])
    want = theirs.f_test("rain = 0, sun = 0")
    assert_allclose(ours.compare_f_test(fit("crop ~ soil"))[:2], [want.fvalue, want.pvalue])
    assert ours.f_test("rain = 0, sun = 0").pvalue == pytest.approx(want.pvalue)
    assert_allclose(ours.ols.cov_params(), theirs.cov_params())
    assert_allclose(ours.with_prior("ridge").pvalues, theirs.pvalues)


def test_a_labelled_contrast_goes_by_name():
    contrast, want = pd.Series({"sun": -1.0, "rain": 1.0}), RES.t_test("rain - sun = 0")
    whole = contrast.reindex(RES.params.index[::-1], fill_value=0.0)
    for given in contrast, whole, whole.to_frame().T, (whole.to_frame().T, [0.0]):
        assert RES.t_test(given).pvalue == pytest.approx(want.pvalue)
    with pytest.raises(ShrinkError, match=r"'rian'.*Did you mean 'rain'"):
        RES.f_test(pd.Series({"rian": 1.0}))


def test_a_hypothesis_may_be_spelled_as_the_formula_was():
    data = DATA.rename(columns={"sun": "sun hours"})
    res = fit('crop ~ rain + I(rain^2) + `sun hours` + C(side,Treatment("west"))', data)
    spellings = ['C(side,Treatment("west"))[T.east]', "`rain`", "I(rain^2)", "`sun hours`"]
    assert_allclose(res.t_test([f"{each} = 0" for each in spellings]).pvalue, res.pvalues[1:])


def test_an_inverse_must_not_turn_back_within_the_interval():
    prediction = fit("sun ~ rain").get_prediction(DATA[:2])
    for inverse in (lambda v: 1 / v), np.square, np.log:
        with pytest.raises(ShrinkError, match="inverse turns back"):
            prediction.original_scale(inverse=inverse)
    falling = prediction.original_scale(inverse=lambda v: np.exp(-v))
    assert_allclose(falling.iloc[:, 1:], np.exp(-prediction.conf_int(obs=True))[:, ::-1])


def test_a_request_too_large_for_memory_is_refused():
    for size in 10**9, (10**10, 10**10):
        with pytest.raises(ShrinkError, match="past the limit"):
            RES.get_prediction(DATA[:2]).rvs(size)


def test_rows_with_an_unknown_level_can_be_left_out():
    new = DATA[:4].assign(soil=["clay", "peat", "sand", "loam"])
    with pytest.raises(ShrinkError, match=r'(?s)peat.*unseen="nan"'):
        RES.predict(new)
    known = new.drop(1)
    assert_allclose(RES.predict(new, unseen="nan"), RES.predict(known).reindex(new.index))
    table = RES.get_prediction(new, unseen="nan").summary_frame()
    assert_allclose(table, RES.get_prediction(known).summary_frame().reindex(new.index))
    assert RES.log_score(new, unseen="nan") == pytest.approx(RES.log_score(known))
    with pytest.raises(ShrinkError, match="unseen must be"):
        RES.predict(new, unseen="drop")


@pytest.mark.parametrize("df", [2, 4, 9])
def test_errors_tend_to_least_squares_as_shrinkage_vanishes(df):
    x = stats.norm.rvs(size=(5 + df, 6), random_state=df)
    res = ShrinkOLS(1e5 * x[:, :5].sum(axis=1) + x[:, 5], x[:, :5]).fit()
    assert_allclose([res.scale, *res.bse], [res.ols.scale, *res.ols.bse], rtol=1e-3)


def test_with_one_degree_of_freedom_only_the_scale_does():
    """The posterior mean then stays part of a standard error from least squares at any signal."""
    x = stats.norm.rvs(size=(6, 6), random_state=1)
    res = ShrinkOLS(1e5 * x[:, :5].sum(axis=1) + x[:, 5], x[:, :5]).fit()
    assert res.scale == pytest.approx(res.ols.scale, rel=1e-3)
    assert_allclose(res.bse, np.hypot(res.ols.bse, res.params - res.ols.params), rtol=1e-3)


def test_groups_may_name_a_column_outside_the_formula():
    data, wanted = DATA.assign(rain=DATA.rain.mask(DATA.index == 3)), DATA.w > 0.8
    rest = data[wanted].dropna()
    want = fit("crop ~ rain + sun", rest).loo(groups=rest.soil.to_numpy())
    data["wanted"] = wanted
    for res in (
        fit("crop ~ rain + sun", data[wanted]),
        fit("crop ~ rain + sun", data, subset=wanted),
        fit("crop ~ rain + sun", lambda: iter([data[:25], data[25:]]), subset="wanted"),
    ):
        assert_allclose(res.loo(groups="soil"), want)
        with pytest.raises(ShrinkError, match="no column 'soyl'"):
            res.loo(groups="soyl")


def test_a_frame_relabelled_after_the_fit_gives_no_groups():
    data = DATA.copy()
    res = fit("crop ~ rain", data)
    data.index = data.index[::-1]
    with pytest.raises(ShrinkError, match="changed since the fit"):
        res.loo(groups="soil")
