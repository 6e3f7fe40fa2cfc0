"""Design matrices and their names are patsy's, and any text gives a fit or a clear error."""

import numpy as np
import pandas as pd
import patsy
import pytest
from gardens import design_matrix, garden, model_of
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bayeshrink import FormulaError, ShrinkError, ShrinkOLS

FACTORS = [
    *("x", "z", "k", "g", "h", "b", "Q('soil pH')", "np.log(x)", "I(x * z)", "I(z > 0)"),
    *("C(k)", "C(g, Sum)", "C(k, Poly)", "C(g, Helmert)", "C(g, Diff)", "C(b, Sum)"),
    *("C(g, Treatment('b'))", "C(k, Treatment(reference=10))", "C(g, Sum(omit='a'))"),
    *("C(g, levels=['b', 'c', 'a'])", "C(g, [[1, 0], [2, 1], [0, 5]])", "C(np.floor(2 * u))"),
    *("center(x)", "standardize(z)", "standardize(x, ddof=1)", "I(center(x) ** 2)"),
    *("center(np.exp(center(z)))", "standardize(Q('soil pH'), center=False)"),
    *("bs(x, df=5)", "bs(u, knots=[0.5], degree=1)", "bs(z, df=4, include_intercept=True)"),
    *("bs(k, df=2, degree=1)", "bs(center(x), df=4, lower_bound=-9, upper_bound=9)"),
    *("cr(x, df=4)", "cr(z, df=3, constraints='center')", "cr(u, knots=[0.4, 0.6])"),
    *("cc(u, df=3)", "cc(u, df=3, lower_bound=0, upper_bound=1, constraints='center')"),
    *("te(cr(x, df=3), cc(u, df=2))", "te(cr(x, df=3), cr(z, df=3), constraints='center')"),
]


def combined(parts):
    pairs = st.tuples(parts, st.sampled_from("++*:/"), parts).map("({0[0]} {0[1]} {0[2]})".format)
    return pairs | st.tuples(parts, parts).map("({0[0]} + {0[1]}) ** 2".format)


terms = st.recursive(st.sampled_from(FACTORS), combined, max_leaves=3)
right_sides = st.builds(
    lambda start, middle, end: start + " + ".join(middle) + end,
    st.sampled_from(["", "", "0 + ", "1 + ", "-1 + "]),
    st.lists(terms, min_size=1, max_size=3),
    st.sampled_from(["", "", " - 1", " + 0", " + 1", " + x*g - x"]),
)


def assert_patsys(right, data):
    model = ShrinkOLS.from_formula(f"y ~ {right}", data, prior="flat")
    info = patsy.dmatrix(right, data).design_info
    new = data.iloc[::-2]
    found = design_matrix(model, new)
    assert list(found.columns) == info.column_names
    assert_allclose(found, patsy.dmatrix(info, new), rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("factor", FACTORS)
def test_each_factor_alone(factor):
    assert_patsys(factor, garden())
    assert_patsys(f"0 + {factor}", garden())


@settings(max_examples=120)
@given(right_sides, st.integers(0, 5))
def test_generated_formulas(right, seed):
    try:
        assert_patsys(right, garden(seed=seed))
    except FormulaError as error:
        assume("write I(" not in str(error))  # x:x and the like, which patsy reads as x.
        raise


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from([*"ghbxz", "C(k)"]), min_size=1, unique=True), min_size=1))
def test_interactions_without_their_margins(terms):
    right = " + ".join(map(":".join, terms[:5]))
    assert_patsys(right if len(terms) % 2 else f"0 + {right}", garden())


WORDS = [
    *"x z g h b k y nothing np 0 1 2 -1 0.5 1e999 'a' None TRUE [1,2] df=4 levels= Sum".split(),  # noqa: SIM905
    *"+ + + - * : / ** ^ ( ( ) ) , ~ . . [ ] { } == > & | % @ = ` ' \\ # $ if lambda".split(),  # noqa: SIM905
    *("`soil pH`", ".mean()", ".shift()", ".str", "[0]", "\n", "é", "\0", "||", "(1|", "s(", "by="),
    *(f"{name}(" for name in ("C", "I", "Q", "log", "center", "poly", "bs", "te", "offset")),
]
CALLS = "I C Q log exp sqrt abs center scale poly bs cr cc te offset factor ifelse pmin len round"


def code(parts):
    calls = st.builds(
        lambda name, arguments: f"{name}({', '.join(arguments)})",
        st.sampled_from(CALLS.split()),
        st.lists(parts, min_size=1, max_size=3),
    )
    operators = st.sampled_from([*"+-*/:^&>", "=="])
    return calls | st.tuples(parts, operators, parts).map("({0[0]} {0[1]} {0[2]})".format)


leaves = st.sampled_from([*"xxzzghbkty0123", "'a'", "None", "[1, 2]", "Sum", "gap", "`soil pH`"])
well_formed = st.recursive(leaves, code, max_leaves=4)
soup = st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join)
formulas = st.one_of(
    st.builds("y ~ {}".format, soup | st.text(max_size=8)),
    st.builds("y ~ {} + {}".format, well_formed, well_formed | st.just("1")),
    st.builds("{} ~ x".format, well_formed | soup),
)
UNTIDY = garden(30).assign(
    t=pd.date_range("2020", periods=30), gap=np.resize([1.0, np.nan, 2.0], 30)
)


@pytest.mark.filterwarnings("ignore:.*only one level")
@settings(max_examples=800)
@given(formulas)
def test_any_text_gives_a_fit_or_one_of_our_errors(formula):
    try:
        res = model_of(formula, UNTIDY).fit()
    except ShrinkError as error:
        assert len(str(error)) > 20
    else:
        fitted = res.fittedvalues
        assert np.isfinite(fitted).all()
        assert_allclose(res.predict(UNTIDY.loc[fitted.index[:3]]), fitted[:3], 1e-6, 1e-6)
