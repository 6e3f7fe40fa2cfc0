"""anova and to_statsmodels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset
from trials import fit, reference, trial

from bayeshrink import ShrinkError, ShrinkOLS, ShrinkResults
from bayeshrink.analysis import handover

DATA, TERMS = trial(), "arm * site * sex + arm * age + bs(w, df=4)"


def robust(terms, data=DATA, **options):
    return ShrinkOLS.from_formula(f"y ~ {terms}", data).fit(**options)


@pytest.mark.parametrize("typ", [1, 2, 3, "II"])
def test_anova_is_anova_lm(typ):
    expected = anova_lm(reference(TERMS, DATA), typ=typ)
    res = fit(TERMS, DATA)
    assert_frame_equal(res.anova(typ), expected)
    assert_frame_equal(anova_lm(res.to_statsmodels(), typ=typ), expected)


@pytest.mark.parametrize("typ", [2, 3])
def test_anova_under_sandwiches(typ):
    groups = {"groups": DATA[["ward", "week"]]}
    for options in {"cov_type": "HC3"}, {"cov_type": "cluster", "cov_kwds": groups}:
        expected = anova_lm(reference("arm * age + site", DATA, **options), typ=typ).iloc[:, 1:]
        assert_frame_equal(robust("arm * age + site", **options).anova(typ).iloc[:, 1:], expected)


@pytest.mark.filterwarnings("ignore:The design matrix is rank")
def test_anova_with_weights_and_aliased_columns_compares_the_right_models(tmp_path):
    data = DATA[(DATA.arm != "c") | (DATA.site != "north")].assign(months=12 * DATA.age)
    whole = "arm + site + arm:site + C(ward) + age + months"  # Each ward lies in one site.
    fit(whole, lambda: (data[:30], data[30:]), weights="w").save(tmp_path / "fit")
    res, full = ShrinkResults.load(tmp_path / "fit"), reference(whole, data, "w")
    rest = "C(ward) + age"
    for typ, term, small, big in [
        (1, "site", "arm", "arm + site"),
        (1, "arm:site", "arm + C(ward)", "arm * site + C(ward)"),
        (2, "arm", rest, f"arm + {rest}"),
        (2, "C(ward)", "arm * site + age", whole),
        (3, "arm:site", f"arm + {rest}", whole),
    ]:
        small, big = reference(small, data, "w"), reference(big, data, "w")
        squares, df = small.ssr - big.ssr, small.df_resid - big.df_resid
        found = res.anova(typ).loc[term, ["sum_sq", "df", "F"]]
        assert_allclose(found, [squares, df, squares / df / full.scale])
    table = res.anova().loc[["site", "age", "months"]]
    assert (table.df == 0).all() and table.F.isna().all()


def test_anova_with_a_known_sigma_is_chi_squared():
    table = fit("arm + age", DATA, sigma=2).anova().iloc[:-1]
    assert_allclose(table["PR(>F)"], stats.chi2.sf(table.sum_sq / 4, table.df))


def test_anova_is_free_of_units():
    expected = fit("arm * age + w", DATA).anova()
    assert_frame_equal(
        fit("arm * age + w", DATA.assign(age=DATA.age * 1e12, w=DATA.w / 1e12)).anova(), expected
    )


def test_statsmodels_gets_the_same_rows_and_columns():
    data = DATA.assign(age=DATA.age.mask(DATA.week == 0))
    theirs = reference("arm + np.log(age)", data)
    ours = fit("arm + np.log(age) + I(2 * np.log(age))", data).to_statsmodels()
    assert type(ours) is type(theirs)
    assert_frame_equal(ours.get_influence().summary_frame(), theirs.get_influence().summary_frame())
    assert_allclose(*(het_breuschpagan(each.resid, each.model.exog) for each in (ours, theirs)))
    assert_allclose(*(linear_reset(each).pvalue for each in (ours, theirs)))
    pd.testing.assert_series_equal(ours.predict(data[:9]), theirs.predict(data[:9]))
    assert_frame_equal(*(each.get_prediction(DATA[:3]).summary_frame() for each in (ours, theirs)))
    assert_frame_equal(*(each.wald_test_terms(scalar=True).table for each in (ours, theirs)))


def test_statsmodels_gets_the_weights_the_offset_and_the_covariance():
    ours = fit("arm + offset(age)", DATA, weights="w").to_statsmodels()
    theirs = reference("arm", DATA.assign(y=DATA.y - DATA.age), "w")
    assert_allclose(
        [*ours.bse, ours.llf, ours.rsquared], [*theirs.bse, theirs.llf, theirs.rsquared]
    )
    known = fit("arm", DATA, sigma=2)
    assert_allclose(known.to_statsmodels().pvalues, known.pvalues)
    for use_t in False, True:
        options = {"cov_type": "cluster", "cov_kwds": {"groups": DATA.ward}, "use_t": use_t}
        ours, theirs = (
            robust("arm + age", **options).to_statsmodels(),
            reference("arm + age", DATA, **options),
        )
        assert_allclose([*ours.pvalues, ours.f_pvalue], [*theirs.pvalues, theirs.f_pvalue])
        assert "cluster" in str(ours.summary())
    exog = np.c_[np.ones(90), DATA.age]
    assert_allclose(
        ShrinkOLS(DATA.y, exog).fit().to_statsmodels().predict(exog),
        reference("age", DATA).fittedvalues,
    )


def test_refusals(monkeypatch):
    with pytest.raises(ShrinkError, match="typ must be"):
        fit("arm", DATA).anova(4)
    for ask in ShrinkResults.anova, ShrinkResults.to_statsmodels:
        with pytest.raises(ShrinkError, match="needs least squares"):
            ask(fit("C(ward) * age * w", DATA[:7], prior="ridge"))
    monkeypatch.setattr(handover, "MOST_VALUES", 100)
    with pytest.raises(ShrinkError, match="every row in memory"):
        fit("arm", DATA).to_statsmodels()
