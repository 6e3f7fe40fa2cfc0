"""Handed our results, a function of statsmodels gives least squares' answer, or the remedy."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from farms import DATA, fit
from numpy.testing import assert_allclose
from statsmodels.graphics import regressionplots
from statsmodels.sandbox.regression.predstd import wls_prediction_std
from statsmodels.stats import diagnostic, outliers_influence, sandwich_covariance
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.contrast import t_test_multi, t_test_pairwise

from bayeshrink import ShrinkError

FORMULAS = "crop ~ rain + soil", "crop ~ rain * soil + sun"
THEIRS = [smf.ols(formula, DATA).fit() for formula in FORMULAS]
NESTED = {
    "anova_lm": lambda small, big: anova_lm(small, big).F[1],
    "compare_f_test": lambda small, _: THEIRS[1].compare_f_test(small),
    "compare_lr_test": lambda small, _: THEIRS[1].compare_lr_test(small),
}
OF_ONE_FIT = [
    anova_lm,
    wls_prediction_std,
    THEIRS[1].compare_lm_test,
    lambda res: t_test_pairwise(res, "soil"),
    lambda res: sandwich_covariance.cov_cluster(res, np.arange(len(DATA)) // 5),
    lambda res: regressionplots.plot_fit(res, 1),
    *(getattr(sandwich_covariance, f"cov_{kind}") for kind in ("hc0", "hc1", "hc2", "hc3", "hac")),
    diagnostic.acorr_breusch_godfrey,
    outliers_influence.OLSInfluence,
    outliers_influence.outlier_test,
    outliers_influence.reset_ramsey,
    outliers_influence.summary_table,
    regressionplots.influence_plot,
    regressionplots.plot_leverage_resid2,
]


@pytest.mark.parametrize("name", NESTED)
def test_nested_models_are_tested_only_under_least_squares(name):
    with pytest.raises(ShrinkError, match=r"invalid.*res\.ols"):
        NESTED[name](*map(fit, FORMULAS))
    assert_allclose(NESTED[name](*(fit(f).ols for f in FORMULAS)), NESTED[name](*THEIRS))


@pytest.mark.parametrize("prior", ["stein", "flat"])
@pytest.mark.parametrize("function", OF_ONE_FIT, ids=range(len(OF_ONE_FIT)))
def test_what_needs_the_rows_is_told_where_to_find_them(function, prior):
    with pytest.raises((AttributeError, ShrinkError), match="to_statsmodels"):
        function(fit(FORMULAS[0], prior=prior))


@pytest.mark.parametrize("name", ["linear_reset", "linear_rainbow", "recursive_olsresiduals"])
def test_what_checks_the_type_refuses_us_itself(name):
    with pytest.raises(TypeError, match=r"(?i)regression|results"):
        getattr(diagnostic, name)(fit(FORMULAS[0]))


def test_what_calls_our_tests_gets_least_squares():
    found, want = (t_test_multi(res, np.eye(4)).coef for res in (fit(FORMULAS[0]), THEIRS[0]))
    assert_allclose(found, want)


def test_users_still_read_the_shrunken_fits_own_figures():
    res = fit(FORMULAS[0])
    assert res.ssr == pytest.approx(res.resid @ res.resid) and res.llf < THEIRS[0].llf
    with pytest.raises(AttributeError, match="Did you mean 'params'"):
        _ = res.parms
