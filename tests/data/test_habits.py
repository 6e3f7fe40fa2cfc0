"""What users of R and statsmodels type out of habit."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from designs import regression
from numpy.testing import assert_allclose

from bayeshrink import ShrinkError, ShrinkOLS, ShrinkWarning

ROWS = regression(0, 20, 5).assign(g=list("abcd") * 5, **{"bill.depth": np.arange(20.0)})


@pytest.mark.parametrize(
    "formula, options, remedy",
    [
        ("y ~ relevel(g, 'b')", {}, "Treatment"),
        ("y ~ x0 %in% g", {}, "b:a"),
        ("y ~ bill.dept", {}, "'bill.dept'.*'bill.depth'"),
        ("y ~ x0", {"weights": "1/x1"}, "not evaluated"),
        ("y ~ x0", {"subset": "x1 > 0"}, "not evaluated"),
        ("y ~ x0", {"prior": "targeted"}, r"Targeted\(new_data"),
    ],
)
def test_the_error_gives_the_remedy(formula, options, remedy):
    with pytest.raises(ShrinkError, match=remedy):
        ShrinkOLS.from_formula(formula, ROWS, **options)


def test_a_formula_given_as_endog():
    with pytest.raises(ShrinkError, match="from_formula"):
        ShrinkOLS("y ~ x0", ROWS)


def test_too_few_rows_says_where_they_went():
    rows = ROWS.assign(x0=ROWS.x0.mask(ROWS.index >= 6))
    with pytest.raises(ShrinkError, match=r"14 rows were dropped.*'g', has 3"):
        ShrinkOLS.from_formula("y ~ x0 + x1 + g", rows, prior="stein").fit()


def test_nested_models_are_compared_by_least_squares():
    formulas = "y ~ x0 + x1 + x2 + g", "y ~ x0 + x1 + x2"
    big, small = (ShrinkOLS.from_formula(f, ROWS, prior="ridge").fit() for f in formulas)
    want = smf.ols(formulas[0], ROWS).fit().compare_f_test(smf.ols(formulas[1], ROWS).fit())
    assert_allclose(big.compare_f_test(small), want)
    with pytest.raises(ShrinkError, match="fewer coefficients"):
        small.compare_f_test(big)


def test_a_default_weight_unlike_the_training_weights_is_flagged():
    res = ShrinkOLS.from_formula("y ~ x0", ROWS, weights=np.full(20, 30.0)).fit()
    with pytest.warns(ShrinkWarning, match="typically 30"):
        default = res.get_prediction(ROWS)
    assert_allclose(default.se_obs, res.get_prediction(ROWS, weights=1).se_obs)
    assert_allclose(res.predict(ROWS), default.predicted_mean)


def test_losing_most_rows_names_the_column_at_the_callers_line():
    data = pd.DataFrame({"y": np.sin(np.arange(60)), "x": np.arange(60.0)})
    with pytest.warns(ShrinkWarning, match="Only 6 rows.*'rare' in 54") as caught:
        ShrinkOLS.from_formula("y ~ x + rare", data.assign(rare=data.y[::10] ** 2))
    assert caught[0].filename == __file__
