"""R's ways of writing a model: those that carry over, and the remedy for those that do not."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from gardens import garden, model_of
from numpy.testing import assert_allclose

from bayeshrink import FormulaError
from bayeshrink.formula.build import formula_design

DATA = garden()


@pytest.mark.parametrize(
    "left, name",
    [
        ("100/x", "I(100 / x)"),
        ("y + 1", "I(y + 1)"),
        ("(y + x)/2", "I((y + x) / 2)"),
        ("log(x)^2", "I(log(x) ** 2)"),
        ("-y", "I(-y)"),
        ("((y))", "y"),
    ],
)
def test_the_left_side_is_arithmetic(left, name):
    model = model_of(f"{left} ~ z", DATA)
    assert model.endog_names == name
    want = smf.ols(f"{name.replace('log', 'np.log')} ~ z", DATA).fit()
    assert_allclose(model.fit().params, want.params)


def test_the_dot_leaves_out_every_column_of_the_response():
    assert model_of("y - x ~ .", DATA[["y", "x", "z"]]).exog_names == ["Intercept", "z"]


@pytest.mark.parametrize(
    "formula, remedy",
    [
        ("cbind(y, z) ~ x", "one response at a time"),
        ("y ~ poly(x, 2, raw=T)", "write True"),
        ("y ~ is.na(x)", r"x\.isna\(\)"),
        ("y ~ I(!is.na(x))", r"x\.notna\(\)"),
        ("y ~ C(g, contr.sum)", r"C\(g, Sum\)"),
        ("y ~ C(g, base=2)", "Treatment"),
        ("y ~ x %in% g", "b:a"),
        ("y ~ x | g", r"C\(g\)"),
        ("y, z ~ x", "is a list"),
        (". ~ x", "Cannot read"),
    ],
)
def test_the_error_says_what_to_write(formula, remedy):
    with pytest.raises(FormulaError, match=remedy):
        model_of(formula, DATA)


@pytest.mark.parametrize("contrast", ["Treatment(-1)", "Treatment(reference=1)", "Sum(omit=1)"])
@pytest.mark.parametrize("dtype", [int, float, str])
def test_an_absent_number_is_not_a_position_among_numbers(contrast, dtype):
    data = DATA.assign(dose=np.resize([0, 2, 5], len(DATA)).astype(dtype))
    with pytest.raises(FormulaError, match=r"has no level -?1.*3 levels"):
        model_of(f"y ~ C(dose, {contrast})", data)


def test_a_number_is_a_position_among_words():
    res = model_of("y ~ C(g, Treatment(1))", DATA).fit()
    assert res.params["Intercept"] == pytest.approx(DATA.y[DATA.g == "b"].mean())


@pytest.mark.parametrize("rows, fits", [(5, True), (6000, False)])
def test_the_column_limit_is_higher_for_few_rows(rows, fits):
    data = pd.DataFrame(np.broadcast_to(1.0, (rows, 6001)), copy=False).add_prefix("x")
    arguments = "x0 ~ .", data, {}, None, None, "drop"
    if fits:
        assert formula_design(*arguments)[0].names == ["Intercept", *data.columns[1:]]
    else:
        with pytest.raises(FormulaError, match="6,001 columns, past the limit of 6,000"):
            formula_design(*arguments)


def test_identifiers_do_not_get_the_higher_limit():
    row = np.arange(4000)
    data = pd.DataFrame({"y": row, "x": row, "name": [f"id{i}" for i in row]})
    with pytest.raises(FormulaError, match=r"largest term, 'C\(name\)', spans 4,000"):
        model_of("y ~ C(name) * x", data)
