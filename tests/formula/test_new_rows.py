"""Terms give one value for one row, in whatever form it comes and whichever function sees it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayeshrink import ShrinkError, ShrinkOLS, ShrinkResults, Targeted

RNG, N = np.random.default_rng(0), 120
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=N),
        "x": RNG.normal(5, 2, N),
        "code": RNG.choice([101, 205, 330], N),
        "area": RNG.integers(500, 3000, N),
        "byte": RNG.integers(0, 200, N).astype(np.uint8),
        "h": RNG.uniform(5, 6.5, N).round(1).astype(np.float32),
        "g": RNG.choice(list("abc"), N),
    }
)
PANEL = DATA.set_axis(pd.MultiIndex.from_product([list("pqrstu"), range(20)], names=["firm", "t"]))


def fit(right, data=DATA):
    return ShrinkOLS.from_formula(f"y ~ {right}", data, prior="flat", eval_env=1).fit()


def loaded(res, folder):
    res.save(folder / "fit")
    return ShrinkResults.load(folder / "fit")


def coded(code, area):
    return np.log(area) * code.astype(str).str.endswith("0")


def banded(byte):
    return pd.cut(byte * byte, [-1, 200, 1000, 1e5])


def huge(area):
    return np.log(area**7)


def lag(x, by):
    return x.shift(by)


def lag2(x):
    return lag(x, 2)


@pytest.mark.parametrize(
    "term, column",
    [
        ("coded(code, area)", coded(DATA.code, DATA.area)),
        ("banded(byte)", banded(DATA.byte.astype(int))),
        ("huge(area)", 7 * np.log(DATA.area)),
        ("lag2(x)", DATA.x.shift(2)),
    ],
)
def test_a_function_sees_integers_that_do_not_overflow(term, column):
    assert_allclose(fit(term).params, fit("z", DATA.assign(z=column)).params)


@pytest.mark.parametrize("term", ["pd.qcut(h, 4)", "C(h)", "I(h > h.median())", "x + (1|h)"])
def test_typed_numbers_meet_a_float32_fits_edges(term, tmp_path):
    res, typed = fit(term), DATA.assign(h=DATA.h.astype(str).astype(float))
    assert_allclose(loaded(res, tmp_path).predict(typed), res.fittedvalues)


def test_a_float32_column_has_a_slope():
    res = fit("log(h)")
    assert_allclose(res.slopes("h").estimate, res.params.iloc[1] * (1 / DATA.h).mean(), rtol=1e-5)


def test_an_index_is_seen_in_the_fits_zone_and_order(tmp_path):
    zoned = DATA.set_axis(pd.date_range("2020", periods=N, freq="7h", tz="America/New_York"))
    res = fit("I(x.index.hour > 11)", zoned)
    assert_allclose(loaded(res, tmp_path).predict(zoned.tz_convert("UTC")), res.fittedvalues)
    res = fit("x.groupby(level=0).shift()", PANEL)
    assert_allclose(res.predict(PANEL.swaplevel()).dropna(), res.fittedvalues)


def test_a_statistic_keeps_its_index_names(tmp_path):
    res = fit("I(x - x.groupby('firm').mean())", PANEL)
    assert_allclose(loaded(res, tmp_path).predict(PANEL), res.fittedvalues)


@pytest.mark.parametrize(
    "term",
    [
        "ifelse(s, 1, 0)",
        "np.logical_and(s, x > -99)",
        "day.dt.is_month_end",
        "word.str.startswith('a')",
        "pd.cut(s, 2).cat.codes",
    ],
)
def test_a_gap_is_neither_true_nor_false(term):
    full = DATA.assign(s=(DATA.x > 5) * 1.0, day=pd.date_range("2020", periods=N), word=DATA.g)
    gappy = full.assign(**{name: full[name][10:] for name in ("s", "day", "word")})
    assert_allclose(fit(term, gappy).params, fit(term, full[10:]).params)


def test_a_lookup_table_is_copied():
    table = {"a": 1.0, "b": 2.0, "c": 5.0}
    res = fit("g.map(table.get)")
    table["a"] = 50.0
    assert_allclose(res.predict(DATA), res.fittedvalues)


def test_a_categorical_mapped_to_numbers_is_numbers():
    term = "g.map(x.groupby(g).mean())"
    assert_allclose(fit(term, DATA.astype({"g": "category"})).params, fit(term).params)


@pytest.mark.parametrize(
    "right, words",
    [
        ("x + ((x > 5) | (h > 6))", r"write I\("),
        ("weight", "seldom repeats"),
        ("I(x - mean(x))", r"x\.mean\(\)"),
        ("splines::ns(x, 3)", "package names"),
    ],
)
def test_what_is_ambiguous_is_refused(right, words):
    with pytest.raises(ShrinkError, match=words):
        fit(right, DATA.assign(weight=DATA.area.map("{} square feet".format)))


def test_labels_line_up_in_a_hypothesis():
    res = fit("x + area")
    contrast = pd.DataFrame(np.eye(2), ["a", "b"], ["x", "area"])
    found = res.t_test((contrast, pd.Series({"b": 1.0, "a": 0.0})))
    assert_allclose(found.tvalue, res.t_test("x = 0, area = 1").tvalue)
    assert_allclose(res.estimate({"x": 1, "area": -1}), res.estimate("x - area"))


def test_a_target_may_leave_out_unseen_levels():
    res, new = fit("x + area + h + g"), DATA[:30].assign(g=["new", *DATA.g[1:30]])
    want = res.with_prior(Targeted(new[1:])).params
    assert_allclose(res.with_prior(Targeted(new, unseen="nan")).params, want)
