"""R's spellings, awkward names, the caller's variables, and what is refused."""

import math

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.formula.api as smf
from gardens import design_matrix, garden, model_of
from numpy.testing import assert_allclose

from bayeshrink import DataError, FormulaError, ShrinkError, ShrinkOLS

DATA = garden()
FEW = DATA[["y", "x", "z", "g"]]


@pytest.mark.parametrize(
    "ours, patsys",
    [
        ("y ~ .", "y ~ x + z + g"),
        ("y~.-z", "y ~ x + g"),
        ("log(x) ~ . - 1", "np.log(x) ~ 0 + y + z + g"),
        ("y ~ .^2", "y ~ (x + z + g)**2"),
        ("y ~ g * (. - g)", "y ~ g * (x + z)"),
        ("`y` ~ `x` + I(-`z`^2 + 1)", "y ~ x + I(1 - z**2)"),
        ("y ~ log(x) + exp(z) + sqrt(x)", "y ~ np.log(x) + np.exp(z) + np.sqrt(x)"),
        ("y ~ factor(x > 4) + as.factor(g)", "y ~ C(x > 4) + C(g)"),
        ("y ~ ifelse(g == 'a', x, 0) + pmax(z, 0)", "y ~ I((g == 'a') * x) + I(z * (z > 0))"),
        ("y ~ poly(x, 2, raw=TRUE)", "y ~ x + I(x**2)"),
        ("y ~ I(g == 'a^b + .') - I(g == 'a^b + .') + x", "y ~ x"),
        ("y ~ bs(x, 4)[:, 1]", "y ~ bs(x, 4).iloc[:, 1]"),
        ("y ~ x +\n  z", "y ~ x + z"),
    ],
)
def test_spellings(ours, patsys):
    assert_allclose(model_of(ours, FEW).fit().params, smf.ols(patsys, FEW).fit().params, 1e-9)


def test_the_dot_leaves_out_the_weights_and_subset_columns():
    model = model_of("y ~ .", DATA[["y", "x", "u", "b"]], weights="u", subset="b")
    assert model.exog_names == ["Intercept", "x"]


def test_offsets_are_subtracted_and_added_back():
    res, new = model_of("y ~ x + offset(z) + offset(2 * u)", DATA).fit(), garden(5, seed=1)
    want = smf.ols("I(y - z - 2 * u) ~ x", DATA).fit()
    assert_allclose(res.resid, want.resid)
    bounds = want.get_prediction(new).conf_int(obs=True) + (new.z + 2 * new.u).to_numpy()[:, None]
    assert_allclose(res.get_prediction(new).conf_int(obs=True), bounds)


def test_poly_follows_rs_definition():
    """R takes the QR of centred powers, and predicts by the three-term recurrence."""
    x, new = DATA.x.to_numpy(), np.array([-3.0, 4.0, 20.0])
    q, r = np.linalg.qr(np.vander(x - x.mean(), 5, increasing=True))
    z = q * np.diag(r)
    norm2 = np.r_[1, (z**2).sum(axis=0)]
    alpha = x @ z**2 / norm2[1:]
    basis = [np.zeros(3), np.ones(3)]
    for i in range(4):
        basis.append((new - alpha[i]) * basis[-1] - norm2[i + 1] / norm2[i] * basis[-2])

    model = model_of("y ~ 0 + poly(x, 4)", DATA)
    assert_allclose(design_matrix(model, DATA), (z / np.sqrt(norm2[1:]))[:, 1:], atol=1e-12)
    assert_allclose(
        design_matrix(model, {"x": new}), (np.array(basis[1:]).T / norm2[1:] ** 0.5)[:, 1:]
    )


def test_a_formula_of_2000_terms():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, 2000)), rng.normal(size=20)
    data = pd.DataFrame(x).add_prefix("x")
    for right in (" + ".join(data.columns), "."):
        model = model_of(f"y ~ 0 + {right}", data.assign(y=y))
        pd.testing.assert_frame_equal(design_matrix(model, data), data)


@pytest.mark.parametrize(
    "right, named",
    [
        ("x + name", "'name' has more than 6,000 levels"),
        ("C(row)", r"'C\(row\)' has more than"),
        ("C(row // 100):C(row % 100)", "largest term, 'C.*spans 10,000"),
        ("cr(x, knots=np.linspace(1, 9, 20000))", "number of knots must be .* 6,000"),
        ("bs(x, df=100000)", "df must be a whole number from 3 to 6,000"),
        (f"({' + '.join(f'I(x + {i})' for i in range(40))})^5", "limit of 6,000"),
    ],
    ids=range(6),
)
def test_the_column_limit(right, named):
    row = np.arange(10_000)
    data = pd.DataFrame({"y": row, "x": row, "row": row, "name": [f"id{i}" for i in row]})
    with pytest.raises(ShrinkError, match=named):
        model_of(f"y ~ {right}", data)


@pytest.mark.parametrize(
    "formula, remedy",
    [
        ("y ~ x + x**2", r"I\(x \*\* 2\)"),
        ("y ~ log(x)^3", r"I\(log\(x\) \*\* 3\)"),
        ("y ~ x*x", r"I\(x \*\* 2\)"),
        ("y ~ x - z", r"I\(x - z\)"),
        ("y ~ 2*x", r"I\(2 \* x\)"),
        ("y ~ 1/x", r"I\(1 / x\)"),
        ("y ~ -x", r"I\(-x\)"),
        ("y ~ I(x > 2 & b)", "in parentheses"),
        ("y ~ I(1 < x < 3)", "in parentheses"),
        ("y ~ I(b and x)", "write &"),
        ("y ~ log(x, 2)", "log2"),
        ("y ~ pmin(x, z, u)", "Nest the calls"),
        ("y ~ x # and z", "no comments"),
        ("y ~ x + y", "also a predictor"),
        ("y ~ g:offset(x)", "offset cannot interact"),
        ("y ~ log(offset(x))", "enclose the whole term"),
        ("y ~ 0", "no coefficient"),
        ("x + z", "one '~'"),
        ("y ~ (x + z", "needs \\)"),
        ("y ~ . - zz", "zz"),
        ("y ~ xx", "no column 'xx'. Did you mean 'x'"),
        ("y ~ nz(x, 3)", "no such function"),
        ("y ~ C(g, Treatment('q'))", "'q' not found"),
        (None, "must be text"),
    ],
)
def test_refusals_give_the_remedy(formula, remedy):
    with pytest.raises(FormulaError, match=remedy):
        model_of(formula, DATA)


# Names

PLAIN = ["a.b", "x.1", "class", "lambda", "C", "I", "Q", "Intercept", "log", "offset", "µg", "c0"]
QUOTED = ["a b", "a-b", "a:b", "a~b", "2019", "it's", "a\\b", "n#", "x^2", "in", " x"]


@pytest.mark.parametrize("name", PLAIN + QUOTED)
def test_awkward_names(name):
    want = smf.ols("y ~ g + x + np.log(x) + I(x**2)", FEW).fit().params
    data = FEW.rename(columns={"x": name})
    for x in [f"`{name}`", f"Q({name!r})"] + [name] * (name in PLAIN):
        res = model_of(f"y ~ C(g) + {x} + log({x}) + I({x}^2)", data).fit()
        assert res.params.index.is_unique
        assert_allclose(res.params, want)
    assert_allclose(model_of("y ~ .", data).fit().ssr, smf.ols("y ~ x + z + g", FEW).fit().ssr)


@pytest.mark.parametrize("name", ["a-b", "2019", "size (cm)"])
def test_an_unquoted_awkward_name_gets_a_hint(name):
    with pytest.raises(FormulaError, match="backticks"):
        model_of(f"y ~ {name}", FEW.rename(columns={"x": name}))


def test_duplicate_names_matter_only_if_used():
    data = pd.concat([FEW, FEW.z], axis=1)
    assert_allclose(model_of("y ~ x", data).fit().params, smf.ols("y ~ x", FEW).fit().params)
    with pytest.raises(DataError, match="several columns named 'z'"):
        model_of("y ~ z", data)


# The caller's variables


def test_constants_are_taken_once():
    power, knots = 2, [4.0]
    formula = "y ~ I(z**power) + bs(x, knots=knots)"
    res, want = model_of(formula, DATA).fit(), smf.ols(formula, DATA).fit().fittedvalues
    power, knots[0] = 3, 6.0
    assert_allclose(res.predict(DATA.assign(power=power)), want)


def test_a_callers_vector_serves_the_fit_but_never_new_rows():
    depth = DATA.u[::-1]
    res = model_of("y ~ x + depth", FEW).fit()
    want = smf.ols("y ~ x + u", DATA).fit()
    assert_allclose(res.params, want.params)
    assert_allclose(res.predict(FEW.assign(depth=depth)), want.fittedvalues)
    with pytest.raises(DataError, match="no column 'depth'"):
        res.predict(FEW)


def test_a_callers_variable_neither_hides_nor_replaces_a_column():
    z = C = 3.0
    res = model_of("y ~ C(g) + I(x * z)", FEW).fit()
    assert_allclose(res.params, smf.ols("y ~ g + x:z", FEW).fit().params)
    with pytest.raises(DataError, match="no column 'z'"):
        res.predict({"g": "a", "x": z * C})


def test_a_term_must_use_the_data():
    with pytest.raises(FormulaError, match="uses no column"):
        model_of("y ~ DATA['u']", FEW)


def test_functions_imported_from_math_and_patsy():
    names = patsy.EvalEnvironment([{"log": math.log, "center": patsy.center}])
    res = ShrinkOLS.from_formula("y ~ center(log(x))", DATA, eval_env=names).fit()
    assert_allclose(res.predict(DATA[:1]), smf.ols("y ~ np.log(x)", DATA).fit().fittedvalues[:1])


def test_a_callers_stateful_transform():
    class OverMaximum:
        top = -np.inf

        def memorize_chunk(self, x):
            self.top = max(self.top, x.max())

        def memorize_finish(self):
            pass

        def transform(self, x):
            return x / self.top

    share = patsy.stateful_transform(OverMaximum)  # noqa: F841
    model = model_of("y ~ 0 + share(x)", DATA)
    assert_allclose(design_matrix(model, {"x": [2.0]}), [[2 / DATA.x.max()]])


# Terms that are not row-wise, or not finite


def centred(x):
    return x - x.mean()


def filled(x):
    return x.fillna(x.mean())


@pytest.mark.parametrize(
    "term",
    [
        *("x.cumsum()", "x.rank()", "np.sort(x)", "x.values[::-1]", "x.ewm(2).mean()"),
        *("x.groupby(g).transform('mean')", "pd.factorize(g)[0]", "np.arange(len(x))"),
        *("center(x.cumsum())", "x.mean()", "I(x + DATA.z.values)", "centred(x)"),
        *("centred(x).shift()", "x.diff().rank()", "filled(x.where(b))", "u.interpolate()"),
    ],
)
def test_terms_that_look_at_other_rows_are_refused(term):
    data = DATA.assign(u=DATA.u.mask(DATA.index % 7 == 3))
    with pytest.raises(ShrinkError, match="row-wise"):
        model_of(f"y ~ {term}", data)


def test_a_term_that_looks_at_other_rows_only_in_new_data():
    res = model_of("y ~ filled(x)", DATA).fit()
    with pytest.raises(FormulaError, match="row-wise"):
        res.predict({"x": [1.0, np.nan, 5.0]})
    with pytest.raises(FormulaError, match="row-wise"):
        res.predict({"x": np.r_[np.arange(5000.0) ** 2, np.nan, 5.0]})


@pytest.mark.parametrize(
    "term",
    ["x.clip(2, 7)", "g.str.upper()", "pd.cut(x, [0, 4, 10])", "g.map({'a': 1, 'b': 2, 'c': 9})"],
)
def test_row_wise_methods_are_allowed(term):
    assert_allclose(
        model_of(f"y ~ {term}", DATA).fit().params, smf.ols(f"y ~ {term}", DATA).fit().params
    )


@pytest.mark.parametrize(
    "formula, term",
    [
        ("y ~ x + log(z)", "log(z)"),
        ("y ~ I(1 / (k - 1))", "I(1 / (k - 1))"),
        ("sqrt(z) ~ x", "sqrt(z)"),
        ("y ~ offset(log(z))", "offset(log(z))"),
        ("y ~ center(log(z))", "center(log(z))"),
        ("y ~ pd.cut(x, [2, 4, 6])", "pd.cut(x, [2, 4, 6])"),
        ("y ~ standardize(0 * x + 1)", "standardize(0 * x + 1)"),
        ("y ~ poly(k, 3)", "poly(k, 3)"),
    ],
)
def test_a_term_that_is_not_finite_is_named(formula, term):
    with pytest.raises(DataError) as caught:
        model_of(formula, DATA)
    assert repr(term) in str(caught.value)


@pytest.mark.parametrize("term, x", [("x", np.inf), ("log(x)", -1.0), ("bs(x, df=4)", 99.0)])
def test_the_same_holds_for_new_rows(term, x):
    with pytest.raises(DataError) as caught:
        model_of(f"y ~ {term}", DATA).fit().predict({"x": [2.0, x]})
    assert repr(term) in str(caught.value)


def test_a_comparison_cannot_hide_a_nan():
    rows = pd.DataFrame({"y": np.arange(8.0) ** 2, "z": [3, 0.5, 2, 0.1, 9, 4, 0.2, -1]})
    with pytest.raises(DataError, match=r"log\(z\) > 0.*is nan"):
        ShrinkOLS.from_formula("y ~ I(log(z) > 0)", rows)
    res = ShrinkOLS.from_formula("y ~ I(log(z) > 0)", rows[:7]).fit()
    assert res.params["Intercept"] == pytest.approx(rows.y[[1, 3, 6]].mean())
