"""The same tables for pooled terms, curves and the flexible prior."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from trials import fit, trial

from bayeshrink import ShrinkError, ShrinkOLS

DATA = trial(120)
DATA["y"] += np.sin(DATA.age / 6) + np.cos(DATA.ward) + (DATA.arm == "c") * DATA.w**2
MODELS = {
    "pooled": ("arm * site + age + (age|ward) + (1|week)", {}),
    "flexible": ("arm + site + age + w + (1|ward)", {"prior": "flexible"}),
    "noisy": ("arm * age + C(ward)", {"noise": "t", "variance": "age"}),
    "surface": ("arm + s(age, w) + (1|ward)", {}),
    "curved": ("arm + site + s(age, by=arm) + (1|ward)", {}),
}


@pytest.fixture(scope="module", params=MODELS)
def res(request):
    terms, options = MODELS[request.param]
    return fit(terms, DATA, **options)


def predicted(res, by, **values):
    return res.predict(DATA.assign(**values)).groupby(DATA[by]).mean().to_numpy()


def test_estimates_are_averages_of_predictions(res):
    means = np.column_stack([predicted(res, "ward", arm=arm) for arm in "abc"])
    assert_allclose(res.means("arm", by="ward").estimate, means.ravel())
    wards = np.column_stack([predicted(res, "arm", ward=ward) for ward in range(20)])
    assert_allclose(res.means("ward", by="arm").estimate, wards.ravel())
    table = res.contrasts("ward", by="arm")
    assert_allclose(table.estimate, (wards[:, 1:] - wards[:, :1]).ravel())
    assert table.notna().all(axis=None)
    # At the ends of the data a flexible bend stops, and the slope is the one to the right.
    at, near, far = (predicted(res, "ward", age=DATA.age + step) for step in (0, 1e-5, 2e-5))
    slopes = (4 * near - 3 * at - far) / 2e-5
    assert_allclose(res.slopes("age", by="ward").estimate, slopes, atol=1e-6)


def test_one_rows_interval_is_its_predictions(res):
    pooled = "|ward)" in res.model.formula  # Only then can a new ward be predicted.
    for row in DATA[:1], DATA[:1].assign(ward=99 if pooled else 3):
        expected = res.get_prediction(row).summary_frame().iloc[:, :4]
        assert_allclose(res.means("arm", at=row.arm, data=row).iloc[:, :4], expected, 1e-5)
    assert_allclose(res.tidy().iloc[:, :4], np.c_[res.params, res.bse, res.credible_int()])
    assert_allclose(res.estimate(np.eye(len(res.params))), res.tidy(), 1e-5)
    draws = res.sample_params(4000, 0)
    assert_allclose((draws.mean() - res.params) / res.bse, 0, atol=0.06)


def test_plots(res):
    x, mean = res.plot_prediction("age").lines[1].get_data()
    assert_allclose(mean[::50], [res.predict(DATA.assign(age=age)).mean() for age in x[::50]])
    assert_allclose(res.plot_residuals().lines[1].get_xdata(), res.fittedvalues)
    plt.close("all")


def test_levels_alike_are_those_of_a_typical_group():
    res = fit("arm + (1|ward)", DATA)
    assert_allclose(res.means("arm", average="levels").iloc[:1, :4], res.tidy().iloc[:1, :4])
    table = res.means("arm", by="ward", average="levels")
    assert_allclose(table.estimate[3, "b"], res.predict(pd.DataFrame({"arm": ["b"], "ward": 3})))


def test_anova_allows_for_the_groups_and_statsmodels_is_refused():
    res = fit("arm + site + (1|ward)", DATA)
    table = res.anova()
    assert_allclose(table.loc["site", "PR(>F)"], res.pvalues["site[T.south]"])
    assert table.df_resid["site"] < 25 < table.df_resid["arm"]
    with pytest.raises(ShrinkError, match=r"Write C\(g\)"):
        res.to_statsmodels()
    with pytest.raises(ShrinkError, match=r"Write C\(g\)"):
        ShrinkOLS.from_formula("y ~ s(age)", DATA).fit(cov_type="HC1")


def test_one_quantity_gets_one_test():
    res = fit("arm + (arm|site:week)", DATA)
    assert_allclose(res.contrasts("arm", average="levels"), res.tidy()[1:], 1e-6)
