"""Slopes, against derivatives worked by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline
from trials import fit, trial

from bayeshrink import ShrinkError

DATA = trial()


def check(terms, x, derivatives, rtol=1e-8):
    """`derivatives` has a column for each coefficient but the intercept."""
    res = fit(terms, DATA.assign(x=x))
    expected = res.estimate([0, *np.mean(np.column_stack(derivatives), axis=0)])
    assert_allclose(res.slopes("x").iloc[:, :8], expected.iloc[:, :8], rtol)


@settings(max_examples=15)
@given(st.integers(-12, 12), st.sampled_from([0.0, -45.0, 2000.0]))
def test_units_and_origins_do_not_matter(power, origin):
    unit, u = 10.0**power, DATA.age.to_numpy()
    terms = f"x + np.sin(x / {unit!r} / 3) + np.exp((x / {unit!r} - {origin}) / 20)"
    wanted = [np.ones(90), np.cos((u + origin) / 3) / 3 / unit, np.exp(u / 20) / 20 / unit]
    check(terms, (u + origin) * unit, wanted, 1e-7)


def test_a_logarithm_over_twelve_orders_of_magnitude():
    x = np.geomspace(1e-6, 1e6, 90)
    check("log(x) + sqrt(x) + x", x, [1 / x, 0.5 / np.sqrt(x), np.ones(90)])


def test_a_domain_that_ends_at_both_ends_of_the_data():
    x = np.linspace(1e-7, 1 - 1e-7, 90)
    check("log(x / (1 - x))", x, [1 / x / (1 - x)], 1e-7)


def test_a_spline_at_its_ends_and_its_knots():
    x = np.resize(np.arange(11), 90)
    basis = BSpline([0] * 4 + [3, 7] + [10] * 4, np.eye(6)[:, 1:], 3).derivative()
    check("bs(x, knots=[3, 7])", x, [basis(x)])
    res = fit("bs(x, knots=[3, 7])", DATA.assign(x=x))
    assert_allclose(
        res.slopes("x", at=[0, 3, 10]).estimate, basis([0, 3, 10]) @ res.params.iloc[1:]
    )


def test_jumps_add_nothing_and_a_kink_gives_its_right_side():
    x = np.resize(np.arange(11), 90)
    ones = np.ones(90)
    check("x * I(x > 5)", x, [0 * x, ones, x > 5])
    check("x + np.maximum(x - 5, 0) + np.floor(x / 4)", x, [ones, x >= 5, 0 * x])
    check("x + pd.cut(x, [-1, 4, 10])", x, [0 * x, ones])
    check("I(x ** 5) + I(x ** 2)", x, [5 * x**4, 2 * x])


def test_one_row_at_zero_by_rounding():
    res = fit("poly(x, 2)", DATA.assign(x=DATA.age - 45))
    low, high = res.predict(pd.DataFrame({"x": [-1, 1]}))
    for x in 0.0, 1e-17:
        assert_allclose(res.slopes("x", data={"x": [x]}).estimate, (high - low) / 2)


def test_interactions_offsets_and_groups():
    res = fit("arm * age + age:w + offset(log(age))", DATA, prior="ridge")
    each = (
        res.predict(DATA.assign(age=DATA.age + 1e-3))
        - res.predict(DATA.assign(age=DATA.age - 1e-3))
    ) / 2e-3
    assert_allclose(res.slopes("age", by="arm").estimate, each.groupby(DATA.arm).mean())
    assert list(res.slopes("age").index) == ["age"]


def test_an_aliased_term_leaves_the_slope_estimable():
    expected = fit("bs(age, df=5)", DATA).slopes("age")
    assert_allclose(fit("age + bs(age, df=5)", DATA).slopes("age"), expected, 1e-6)


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_dates_and_durations_count_in_days(unit):
    elapsed = pd.to_timedelta(DATA.age.round(), "D").dt.as_unit(unit)
    expected = fit("poly(x, 3)", DATA.assign(x=DATA.age.round())).slopes("x")
    for x in elapsed, (pd.Timestamp("2020-01-01", tz="UTC") + elapsed).dt.as_unit(unit):
        assert_allclose(fit("poly(x, 3)", DATA.assign(x=x)).slopes("x"), expected, 1e-7)


@pytest.mark.parametrize(
    "terms, name, message",
    [
        ("arm + age", "arm", "'arm' is a factor"),
        ("C(dose) + dose:age", "dose", "'dose' is a factor"),
        ("I(age > 40)", "age", "only by steps"),
        ("np.round(age, 2)", "age", "only by steps"),
        ("gappy.fillna(0)", "gappy", "no slope where it is missing"),
        ("sqrt(week)", "week", "no slope in 'week' at 0"),
        ("week + I(week == 3)", "week", "no slope in 'week' at 3"),
    ],
)
def test_what_has_no_slope_is_refused(terms, name, message):
    with pytest.raises(ShrinkError, match=message):
        fit(terms, DATA.assign(gappy=DATA.age.mask(DATA.week == 0))).slopes(name)
