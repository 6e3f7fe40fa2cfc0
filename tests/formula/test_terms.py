"""What a term sees: the user's dtypes, index and gaps; statistics; lags; the user's functions."""

import functools
import operator
import pickle
import types

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from gardens import garden, model_of
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from bayeshrink import DataError, FileFormatError, FormulaError, ShrinkError, ShrinkResults
from bayeshrink.data.frames import Frame
from bayeshrink.formula import learning
from bayeshrink.formula.inverse import inverse_of
from bayeshrink.formula.operations import arithmetic

N = 60
DATA = garden(N).set_axis(pd.Index(np.random.default_rng(1).permutation(N) + 1950, name="year"))
DATA = DATA.assign(
    f=np.resize(np.float32([5.6, 5.7, 5.8, 5.7]), N),
    code=np.resize(np.int16([11, 12, 21, 22, 101, 102]), N),
    big=np.arange(1, N + 1) * 10**8,
    gappy=DATA.x.mask(np.arange(N) % 5 == 2),
    nullable=pd.array(np.resize([11, 21, None, 22], N), "Int64"),
    t=pd.date_range("2020", periods=N, freq="1001ns", unit="ns"),
)


def check(term, want, data=DATA, path=None, rows=slice(3, 9), **functions):
    """The term fits as the ready-made column does, and predicts so on a few rows."""
    reference = smf.ols("y ~ z + v", data.assign(v=want)).fit()
    res = model_of(f"y ~ z + {term}", data).fit()
    assert res.nobs == reference.nobs
    assert_allclose(res.fittedvalues, reference.fittedvalues, atol=1e-9)
    if path:
        res.save(path / "fit")
        res = ShrinkResults.load(path / "fit", functions=functions)
    want = reference.fittedvalues.reindex(data.index)
    assert_allclose(res.predict(data[rows]), want[rows], atol=1e-9)


def known(values, where):
    return pd.Series(np.where(where, values, np.nan), DATA.index)


GAPPY, KNOWN = DATA.gappy, DATA.gappy.notna()
AS_HELD = {
    "I(f >= 5.7)": np.resize([0, 1, 1, 1], N),
    "C(code.astype(str).str[:-1])": (DATA.code // 10).astype(str),
    "C((code // 10).astype(str).str[0])": (DATA.code // 10).astype(str).str[0],
    "I(nullable & 1)": DATA.nullable.astype(float) % 2,
    "I((code & 4) > 0)": (DATA.code & 4) > 0,
    "I(code**4)": DATA.code.astype(float) ** 4 / 1e8,
    "I(big**3 / 1e29)": DATA.big.astype(float) ** 3 / 1e29,
    "I(big.pow(3) / 1e29)": DATA.big.astype(float) ** 3 / 1e29,
    "I(k**-1)": 1 / DATA.k,
    "I(x.index >= 1980)": DATA.index >= 1980,
    "I(year - 1980)": DATA.index - 1980,
    "h.cat.codes": DATA.h == "hi",
    "t.dt.nanosecond": np.arange(N),
    "np.where(gappy > 4, 1, z**2)": known(np.where(GAPPY > 4, 1, DATA.z**2), KNOWN),
    "np.where(b, gappy, 0)": np.where(DATA.b, GAPPY, 0),
    "np.where(b, np.where(gappy > 4, 2, 1), 0)": known(DATA.b * (1 + (GAPPY > 4)), KNOWN | ~DATA.b),
    "I((gappy > 4) | b)": known((GAPPY > 4) | DATA.b, KNOWN | DATA.b),
    "gappy.between(2, 6)": known(GAPPY.between(2, 6), KNOWN),
    "u.where(gappy > 4, 0)": known(DATA.u.where(GAPPY > 4, 0), KNOWN),
    "np.round(2 * gappy).astype(str).str.len()": known((2 * GAPPY).round() >= 10, KNOWN),
    "gappy.astype(int)": np.floor(GAPPY),
    "I((gappy > 4).astype(int))": known(GAPPY > 4, KNOWN),
    "np.fmax(gappy, 3)": np.fmax(GAPPY, 3),
    "center(gappy).fillna(0)": (GAPPY - GAPPY.mean()).fillna(0),
}


@pytest.mark.parametrize("term", AS_HELD)
def test_a_term_sees_the_column_as_it_is_held(term, tmp_path):
    check(term, AS_HELD[term], path=tmp_path)


def test_new_rows_are_seen_in_the_training_dtype():
    res = model_of("y ~ code.astype(str).str[:-1] + h.cat.codes", DATA).fit()
    new = DATA[:6].assign(code=[11.0, np.nan, 21, 22, 101, 102], h=DATA.h[:6].astype(str))
    assert_allclose(res.predict(new), res.fittedvalues[:6].where(new.code.notna()))


@pytest.mark.parametrize("term", ["I(g == 1)", "I(k != '3')", "h.isin([0, 1])", "I(b == 'True')"])
def test_text_is_not_compared_with_numbers(term):
    with pytest.raises(DataError, match="compares text with numbers"):
        model_of(f"y ~ {term}", DATA)


# Statistics

X = DATA.x
STATISTICS = {
    "I((x - x.mean())**2)": (X - X.mean()) ** 2,
    "I(x > np.percentile(x, 70))": np.percentile(X, 70) < X,
    "I(gappy > np.percentile(gappy, 70))": known(GAPPY.quantile(0.7) < GAPPY, KNOWN),
    "gappy.fillna(gappy.median())": GAPPY.fillna(GAPPY.median()),
    "x.clip(*x.quantile([0.1, 0.9]))": X.clip(*X.quantile([0.1, 0.9])),
    "pmax(x - x[b].mean(), 0)": np.maximum(X - X[DATA.b].mean(), 0),
    "I(x - g.map(x.groupby(g).mean()))": X - X.groupby(DATA.g).transform("mean"),
    "pd.cut(x, 4)": pd.cut(X, 4),
    "pd.qcut(gappy, 3, labels=False)": pd.qcut(GAPPY, 3, labels=False),
    "pd.qcut(x, [0, 0.2, 1])": pd.qcut(X, [0, 0.2, 1]),
    "I(x * np.ones(len(x)))": X,
    "I((t - t.min()).dt.nanoseconds ** 2)": np.arange(N) ** 2,
}


@pytest.mark.parametrize("term", STATISTICS)
def test_a_statistic_is_learned_kept_and_saved(term, tmp_path):
    check(term, STATISTICS[term], path=tmp_path)


def test_a_statistic_comes_from_the_rows_fitted():
    data = DATA.assign(y=DATA.y.mask(DATA.x > 7))
    kept = data.dropna(subset="y")
    for term in ("I(x - x.mean())", "pd.cut(x, 3)", "bs(x, knots=np.percentile(x, [30, 60]))"):
        want = smf.ols(f"y ~ {term}", kept).fit().params
        assert_allclose(model_of(f"y ~ {term}", data).fit().params, want)


def test_a_statistic_as_long_as_the_data():
    res = model_of("y ~ pd.cut(x, 4, labels=False)", DATA[:5]).fit()
    assert_allclose(res.predict(DATA[:2]), res.fittedvalues[:2])


def test_the_steps_to_a_statistic_are_not_kept():
    expression = model_of("y ~ I(x - x[b].mean())", DATA).design.factors[0].expression
    assert (expression.columns, expression.values) == (["x"], [X[DATA.b].mean()])


def test_statistics_of_partitions_are_exact_or_refused(monkeypatch):
    def parts():
        return (DATA[i : i + 1] if i < 4 else DATA[4:] for i in range(5))

    formula = "y ~ gappy.fillna(gappy.median()) + pd.qcut(u, 3) + center(z)"
    assert_allclose(model_of(formula, parts).fit().params, model_of(formula, DATA).fit().params)
    monkeypatch.setattr(learning, "MAX_GATHERED", 100)
    with pytest.raises(DataError, match=r"gappy\.median.*partitioned"):
        model_of(formula, parts)


# Terms that follow the order


def lag(x, by=1):
    return x.shift(by)


GROUPS = X.groupby(DATA.g)
ORDERED = {
    "y.shift(2)": DATA.y.shift(2),
    "log(x).diff()": np.log(X).diff(),
    "x.pct_change().fillna(0)": X.pct_change().fillna(0),
    "x.rolling(4).mean()": X.rolling(4).mean(),
    "gappy.ffill()": GAPPY.ffill(),
    "x.groupby(g).shift()": GROUPS.shift(),
    "x.groupby(g).rolling(2).max()": GROUPS.transform(lambda x: x.rolling(2).max()),
    "x.groupby(g).rolling(2).sum().droplevel(0)": GROUPS.transform(lambda x: x.rolling(2).sum()),
    "I(scale(x.diff())**2)": (X.diff() - X.diff().mean()) ** 2,
    "I(x.diff() > x.diff().median())": known(X.diff() > X.diff().median(), X.diff().notna()),
    "I(center(x).shift()**2)": (X - X.mean()).shift() ** 2,
    "g.shift()": DATA.g.shift(),
    "lag(x, 3)": X.shift(3),
}


@pytest.mark.parametrize("term", ORDERED)
def test_terms_follow_the_rows_as_given(term, tmp_path):
    check(term, ORDERED[term], path=tmp_path, rows=slice(None), lag=lag)


def test_a_lag_crosses_chunks_and_dropped_rows():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=40_000), "y": rng.normal(size=40_000)})
    data["y"] = data.y.mask(data.index % 9 == 0)
    res, want = model_of("y ~ x.shift(3)", data).fit(), smf.ols("y ~ x.shift(3)", data).fit()
    assert_allclose(res.params, want.params)
    assert_allclose(res.predict(data[:5]), [np.nan] * 3 + list(want.fittedvalues[:2]))


def test_a_lag_is_refused_for_partitions_and_hides_no_nan():
    with pytest.raises(DataError, match=r"'x\.shift\(\)' follows the order"):
        model_of("y ~ x.shift()", lambda: [DATA])
    with pytest.raises(DataError, match=r"'x\.shift\(\)' follows the order"):
        model_of("y ~ x.shift()", DATA).fit().predict(lambda: [DATA])
    with pytest.raises(DataError, match="NaN in a row whose columns are not missing"):
        model_of("y ~ log(z).shift()", DATA)


# The caller's functions

KNOT = 3.0


def above(x):
    return np.maximum(x - KNOT, 0)


def test_a_function_keeps_the_variables_that_it_read(monkeypatch):
    def bend(x, knots):
        return above(x) + np.abs(x - knots[0]) ** power

    power, knots = 2, [5.0]
    own = functools.partial(bend, knots=knots)
    want = smf.ols("y ~ v", DATA.assign(v=own(X))).fit().fittedvalues
    res = model_of("y ~ own(x)", DATA).fit()
    power, knots[0] = 3, 6.0
    monkeypatch.setitem(globals(), "KNOT", 8.9)
    for each in (res, pickle.loads(pickle.dumps(res))):
        assert_allclose(each.predict(DATA), want)


def test_what_cannot_be_copied_is_watched():
    def bend(x):
        return np.maximum(x - settings.knot, 0)

    settings = types.ModuleType("settings")
    settings.knot = 7.5
    res = model_of("y ~ bend(x)", DATA).fit()
    settings.knot = 8.0
    with pytest.raises(FormulaError, match=r"'bend\(x\)' no longer gives"):
        res.predict(DATA[:1])


def test_a_file_notices_another_function_and_holds_no_row(tmp_path):
    def score(x, name, t):
        return np.maximum(x - 7, 0) + name.str.len() + t.dt.nanosecond % 2

    data = DATA.assign(name=[f"person{i}" for i in range(N)])
    res = model_of("y ~ score(x, name, t)", data).fit()
    rows, _ = res.model.design.factors[0].expression.witness
    assert not set(rows.columns["x"]) & set(data.x)
    assert not set(rows.columns["name"].values) & set(data.name)
    res.save(tmp_path / "fit")
    loaded = ShrinkResults.load(tmp_path / "fit", functions={"score": score})
    assert_allclose(loaded.predict(data), res.fittedvalues)
    with pytest.raises(FileFormatError, match="'score' is not what the fit used"):
        ShrinkResults.load(tmp_path / "fit", functions={"score": lambda x, *_: score(x - 0.1, *_)})


def test_a_file_notices_another_way_of_filling_gaps(tmp_path):
    def fill(x, value=5.0):
        return np.where(np.isnan(x), value, x)

    model_of("y ~ fill(gappy)", DATA).fit().save(tmp_path / "fit")
    with pytest.raises(FileFormatError, match="'fill' is not what the fit used"):
        ShrinkResults.load(tmp_path / "fit", functions={"fill": lambda x: fill(x, 4.0)})


OWN = {
    "compares": (lambda x: np.where(np.log(x) > 1, 1, 0), known(np.log(GAPPY) > 1, KNOWN)),
    "one at a time": (lambda x: x.map(lambda v: "hi" if v > 5 else "lo"), known(GAPPY > 5, KNOWN)),
    "asks first": (lambda x: np.where(x.isna(), 2, x > 5), np.where(KNOWN, GAPPY > 5, 2)),
    "asks by !=": (
        lambda x: x.apply(lambda v: 2 if v != v else 1 * (v > 5)),
        np.where(KNOWN, GAPPY > 5, 2),
    ),
    "fills after": (lambda x: x.where(x > 5).fillna(0), GAPPY.where(GAPPY > 5, 0)),
}


@pytest.mark.parametrize("case", OWN)
def test_a_comparison_with_a_gap_is_missing_inside_a_function_too(case, tmp_path, monkeypatch):
    own, want = OWN[case]
    monkeypatch.setitem(globals(), "own", own)
    check("own(gappy)", want, path=tmp_path, own=own)


def test_a_function_may_fill_gaps_overflow_or_edit_its_input():
    def own(x, big):
        x[np.isnan(x)] = 5.0
        return x + big**3 / 1e29

    before = DATA.copy()
    want = smf.ols("y ~ v", DATA.assign(v=own(GAPPY.copy(), DATA.big * 1.0))).fit()
    assert_allclose(model_of("y ~ own(gappy, big)", DATA).fit().params, want.params)
    pd.testing.assert_frame_equal(DATA, before)


def test_scale_takes_numbers_as_in_r():
    for term, want in {
        "scale(x, 1, 2)": (X - 1) / 2,
        "scale(x, scale=FALSE)": X - X.mean(),
        "scale(x, center=3, scale=TRUE)": (X - 3) / X.std(ddof=0),
    }.items():
        reference = smf.ols("y ~ v", DATA.assign(v=want)).fit()
        assert_allclose(model_of(f"y ~ {term}", DATA).fit().params, reference.params)


@pytest.mark.parametrize(
    "left", ["y", "log(x + 1)", "sqrt(2 * x) - 3", "log10(x / 100)", "x**0.25"]
)
def test_a_chain_of_increasing_steps_is_undone(left):
    design = model_of(f"{left} ~ z", DATA).design
    (chunk,) = Frame(DATA).table(design.columns(True)).chunks(N)
    undone = inverse_of(design.response.expression)(design.response.encode(chunk))
    assert_allclose(undone, DATA[design.response.expression.columns[0]])


@pytest.mark.parametrize("left", ["1 / x", "-2 * x", "z**2", "x + u"])
def test_no_other_response_is_undone(left):
    with pytest.raises(ShrinkError, match="inverse="):
        inverse_of(model_of(f"I({left}) ~ k", DATA).design.response.expression)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(["int8", "uint8", "int32", "int64", "uint64"]).flatmap(
        lambda t: arrays(t, (2, 3))
    ),
    st.sampled_from(["add", "sub", "mul"]),
)
def test_integer_arithmetic_is_pythons(pair, name):
    want = getattr(operator, name)(*pair.astype(object)).astype(float)
    slack = 1e-15 * np.abs(pair.astype(float)).max()  # Where it overflows, it is done in floats.
    assert_allclose(np.asarray(arithmetic(name, *pair), float), want, 1e-12, slack)
