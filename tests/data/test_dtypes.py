"""Every dtype gives what its plain equivalent gives, and levels are matched by label."""

import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from samples import area_and_town, assert_close, houses, least_squares, matrix, ols, without

from bayeshrink import DataError, ShrinkWarning

DATA = houses()
DAYS = pd.date_range("2021-03-01", periods=len(DATA))


@pytest.mark.parametrize(
    "dtype",
    ["float32", "Int8", "UInt64", "Float64", "int32[pyarrow]", "double[pyarrow]", "Sparse", object],
)
def test_numbers_with_gaps(dtype):
    data = without(DATA, "area", [3])
    beta = least_squares(matrix(data.area.dropna()), data.dropna().price)
    res = ols("price ~ area", data.astype({"area": dtype}))
    for new in (data, data.astype({"area": dtype})):
        assert_close(res.predict(new), matrix(data.area) @ beta)


@pytest.mark.parametrize("kinds", [[Decimal], [Fraction], [int, float, Decimal, np.float32]])
def test_objects_that_are_numbers(kinds):
    area = [kinds[i % len(kinds)](value) for i, value in enumerate(DATA.area)]
    res = ols("price ~ area", DATA.assign(area=pd.Series(area, dtype=object)))
    assert_close(res.params, least_squares(matrix(DATA.area), DATA.price))


TEXT = [object, "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.string()), "category"]


@pytest.mark.parametrize("trained", TEXT, ids=str)
def test_text_with_gaps_in_any_pair_of_dtypes(trained):
    data = without(DATA, "town", [3])
    want = area_and_town(data) @ least_squares(area_and_town(data.dropna()), data.dropna().price)
    want[3] = np.nan
    res = ols("price ~ area + town", data.astype({"town": trained}))
    for dtype in TEXT:
        assert_close(res.predict(data.astype({"town": dtype})), want)


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]", object])
def test_booleans_with_gaps(dtype):
    old = (DATA.age > 30).to_numpy()
    data = DATA.assign(old=pd.Series([None, *old[1:]], dtype=dtype))
    beta = least_squares(matrix(old[1:]), DATA.price[1:])
    res = ols("price ~ old", data)
    assert res.params.to_dict() == pytest.approx({"Intercept": beta[0], "old[T.True]": beta[1]})
    assert_close(res.predict({"old": [0, 1, np.nan]}), [beta[0], beta.sum(), np.nan])
    assert_close(ols("old ~ age", data).params, least_squares(matrix(DATA.age[1:]), old[1:]))
    negated = least_squares(matrix(np.r_[True, ~old[1:]]), DATA.price)
    assert_close(ols("price ~ I(~old.fillna(False))", data).params, negated)


def test_a_boolean_that_never_varies_is_aliased_and_not_dropped():
    res = ols("price ~ old", DATA.assign(old=False))
    assert_close(res.params, [DATA.price.mean(), np.nan])
    with pytest.warns(ShrinkWarning, match="old"):
        assert_close(res.predict({"old": [False, True]}), [DATA.price.mean(), np.nan])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "Int8", ">i2", "float16"])
def test_arithmetic_is_in_float64(dtype):
    area = pd.array(DATA.area, dtype) if dtype == "Int8" else DATA.area.to_numpy().astype(dtype)
    res = ols("price ~ I(area**3) + I(-area) + log(area)", DATA.assign(area=area))
    x = matrix(DATA.area**3, -DATA.area, np.log(DATA.area))
    assert_close(res.fittedvalues, x @ least_squares(x, DATA.price), 1e-7)


def test_booleans_add_up():
    count = (DATA.age > 20).astype(int) + (DATA.area > 50)
    res = ols("price ~ I((age > 20) + (area > 50))", DATA)
    assert_close(res.params, least_squares(matrix(count), DATA.price))


DATES = {
    "seconds": DAYS.as_unit("s"),
    "nanoseconds": DAYS.as_unit("ns"),
    "objects": DAYS.date,
    "arrow": pd.array(DAYS.date, "date32[pyarrow]"),
    "periods": DAYS.to_period("D"),
}


@pytest.mark.parametrize("dates", DATES.values(), ids=DATES)
def test_dates_count_days_from_1970(dates):
    days = np.array([(day - datetime.date(1970, 1, 1)).days for day in DAYS.date])
    beta = least_squares(matrix(days), DATA.price)
    res = ols("price ~ sold", DATA.assign(sold=dates))
    assert_close(res.params, beta, 1e-7)
    for new in DATES.values():
        assert_close(res.predict({"sold": new}), matrix(days) @ beta, 1e-7)


def test_a_term_does_not_see_the_resolution_of_dates():
    res = ols("price ~ sold.astype('int64')", DATA.assign(sold=DAYS.as_unit("ns")))
    x = matrix(np.arange(len(DAYS)))
    assert_close(res.predict({"sold": DAYS.as_unit("s")}), x @ least_squares(x, DATA.price), 1e-7)


def test_durations_and_times_of_day_count_days():
    hours = np.arange(len(DATA)) % 24
    want = least_squares(matrix(hours / 24), DATA.price)
    for times in (pd.to_timedelta(hours, "h"), [datetime.time(hour) for hour in hours]):
        assert_close(ols("price ~ t", DATA.assign(t=times)).params, want)


def test_new_dates_are_read_in_the_training_time_zone():
    sold = pd.date_range("2021", periods=len(DATA), freq="h", tz="Asia/Tokyo")
    res = ols("price ~ sold.dt.hour", DATA.assign(sold=sold))
    want = matrix(sold.hour) @ least_squares(matrix(sold.hour), DATA.price)
    assert_close(res.predict({"sold": sold.tz_convert("UTC")}), want)
    for new in (sold.tz_localize(None), np.arange(3), ["2021-01-01"]):
        with pytest.raises(DataError, match="'sold' as dates with a time zone"):
            res.predict({"sold": new})


@pytest.mark.parametrize(
    "values, message",
    [
        (DATA.area.astype(str), r"all of its values look like numbers.*to_numeric.*C\(v\)"),
        (["n/a", *DATA.area[1:]], "most of its values look like numbers.*'n/a'"),
        ([f"${value:,.2f}" for value in 100 * DATA.area], "look like numbers"),
        (["1.5", "2.5"] * 22 + ["?", "-", "n/a", "x"], "most of its values look like numbers"),
        (DAYS.astype(str), "look like dates.*to_datetime"),
        (["soon", *DAYS[1:]], "must all be dates"),
        (DATA.area + 1j, "complex"),
        ([[1, 2]] * len(DATA), "one number or label"),
    ],
)
def test_columns_that_cannot_be_read_are_named(values, message):
    with pytest.raises(DataError, match=message) as caught:
        ols("price ~ v", DATA.assign(v=values))
    assert "'v'" in str(caught.value)


def test_text_is_no_response_and_no_number():
    with pytest.raises(DataError, match="response 'town' must hold numbers"):
        ols("town ~ age", DATA)
    with pytest.raises(DataError, match="'age' must hold numbers"):
        ols("price ~ age", DATA).predict({"age": ["3"]})


# Levels


def test_levels_follow_a_categorical_and_leave_out_unused_ones():
    order = pd.CategoricalDtype(["york", "cork", "ayr", "bath"])
    res = ols("price ~ town", DATA.astype({"town": order}))
    means = DATA.groupby("town").price.mean()
    assert list(res.params.index) == ["Intercept", "town[T.ayr]", "town[T.bath]"]
    assert_close(res.params, [means.cork, means.ayr - means.cork, means.bath - means.cork])
    new = pd.Categorical(["bath", "ayr"], ["bath", "hull", "ayr"])
    assert_close(res.predict({"town": new}), [means.bath, means.ayr])
    with pytest.raises(DataError, match=r"'town'.*'york'"):
        res.predict({"town": ["ayr", "york"]})


def test_a_factor_with_one_level_is_not_dropped_in_silence():
    with pytest.warns(ShrinkWarning, match="'town' has only one level, 'ayr'"):
        res = ols("price ~ town + age", DATA.assign(town="ayr"))
    assert_close(res.params, least_squares(matrix(DATA.age), DATA.price))


def test_dates_as_levels_match_in_any_dtype():
    month = pd.period_range("2021-01", periods=3, freq="M").repeat(16)
    res = ols("price ~ month", DATA.assign(month=pd.Categorical(month)))
    for new in (month, month.to_timestamp(), pd.Categorical(month.to_timestamp().date)):
        assert_close(res.predict({"month": new}), DATA.price.groupby(month).transform("mean"))


def test_numeric_levels_match_by_value():
    data = DATA.assign(beds=np.resize([10, 2, 3], len(DATA)))
    res, means = ols("price ~ C(beds)", data), data.groupby("beds").price.mean()
    assert list(res.params.index) == ["Intercept", "C(beds)[T.3]", "C(beds)[T.10]"]
    assert_close(res.predict({"beds": [10.0, np.nan, 2.0]}), [means[10], np.nan, means[2]])
    with pytest.raises(DataError, match=r"2\.5"):
        res.predict({"beds": [2.5]})


def test_an_ordered_categorical_keeps_its_order_for_new_text():
    order = pd.CategoricalDtype(["cork", "ayr", "bath"], ordered=True)
    res = ols("price ~ I(town > 'cork')", DATA.astype({"town": order}))
    means = DATA.price.groupby(DATA.town != "cork").mean()
    assert_close(res.predict({"town": ["ayr", "cork"]}), [means[True], means[False]])


def test_numbers_among_text_are_text():
    data = DATA.assign(code=pd.Series([1, "1", "x", "y"] * 12, dtype=object))
    res, means = ols("price ~ code", data), data.price.groupby(data.code.astype(str)).mean()
    assert_close(res.predict({"code": ["1", "x", "y"]}), means)
    assert_close(res.predict({"code": [1.0]}), [means["1"]])


def test_levels_that_floats_would_merge_are_refused():
    codes = [2**60, 2**60 + 1, 5] * 16
    assert len(ols("price ~ C(code)", DATA.assign(code=codes)).params) == 3
    assert (
        len(ols("price ~ C(code)", DATA.assign(code=pd.array([None, *codes[1:]], "Int64"))).params)
        == 3
    )
    for lossy in (np.array(codes, float), [np.inf, 1, 2] * 16):
        with pytest.raises(DataError, match=r"'C\(code\)' has the level"):
            ols("price ~ C(code)", DATA.assign(code=lossy))
