"""Dates, zones, labels and text, as different libraries and countries write them."""

import datetime
import io
import zoneinfo

import dateutil.tz
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import assert_close, assert_same_fit, houses, least_squares, matrix, ols

from bayeshrink import DataError, ShrinkResults

DATA = houses()
N = len(DATA)

ZONES = [
    dateutil.tz.tzutc(),
    dateutil.tz.gettz("America/Sao_Paulo"),
    dateutil.tz.tzoffset("ACST", 34200),
    datetime.timezone(datetime.timedelta(hours=1), "CET"),
    zoneinfo.ZoneInfo("Australia/Lord_Howe"),
]


@pytest.mark.parametrize("zone", ZONES, ids=str)
def test_any_time_zone_survives_saving(zone, tmp_path):
    if isinstance(zone, dateutil.tz.tzfile) and pd.__version__ < "3":
        pytest.skip("pandas 2 cannot read every zone file of dateutil's")
    sold = pd.date_range("2017", periods=N, freq="191h", tz="UTC").tz_convert(zone)
    x = matrix(sold.hour + sold.minute / 60)
    ols("price ~ I(sold.dt.hour + sold.dt.minute / 60)", DATA.assign(sold=sold)).save(
        tmp_path / "f"
    )
    predicted = ShrinkResults.load(tmp_path / "f").predict({"sold": sold.tz_convert("UTC")})
    assert_close(predicted, x @ least_squares(x, DATA.price))


FAR = np.datetime64("2250-01-01") + np.arange(N) * np.timedelta64(400, "D")


@pytest.mark.parametrize(
    "dates",
    [
        FAR.astype("M8[s]"),
        FAR.astype(object),
        pa.array(FAR),
        pd.PeriodIndex(FAR.astype(str), freq="D"),
    ],
    ids=["seconds", "objects", "arrow", "periods"],
)
def test_dates_past_2262(dates):
    dates = pd.arrays.ArrowExtensionArray(dates) if isinstance(dates, pa.Array) else dates
    x = matrix(np.arange(N))
    for term in ("t", "I((t - t.min()) / pd.Timedelta(days=1))"):
        res = ols(f"price ~ {term}", DATA.assign(t=dates))
        assert_close(res.fittedvalues, x @ least_squares(x, DATA.price), 1e-7)


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "{},50 €",
            "EUR 1.2{:02},50",
            "CHF 1'0{:02}.50",
            "1\u00a00{:02},5",
            "\u2212{}.5",
            "({}.50)",
        ),
        *(
            "R$ {},00",
            "{},5 %",
            "{}.5 kg",
            "{} kr",
            "{}-Jan-2021",
            "{}. März 2021",
            "{} janv. 2021",
        ),
        *("Jan {}, 2021", "{:02}JAN2021", "{}/1/21", "2021.01.{:02}", "2021年1月{}日"),
        *("Monday, March {}, 2021 9:30 AM", "{} de enero de 2021"),
    ],
)
def test_text_that_is_plainly_numbers_or_dates(spelling):
    data = DATA.assign(note=[spelling.format(i % 24 + 1) for i in range(N)])
    with pytest.raises(DataError, match=r"'note' is text.*look like (numbers|dates)"):
        ols("price ~ note", data)


@pytest.mark.parametrize(
    "spelling, count",
    [
        ("S{:02}", 24),
        ("{}A", 24),
        ("ward {}", 24),
        ("{}0 mg", 4),
        ("{}0-59", 4),
        ("2021-{:02}", 12),
        ("{}:30", 4),
    ],
)
def test_labels_with_digits_are_a_factor(spelling, count):
    data = DATA.assign(note=[spelling.format(i % count + 1) for i in range(N)])
    assert len(ols("price ~ note", data).params) == count


def test_booleans_that_dask_turned_into_text():
    dd = pytest.importorskip("dask.dataframe")
    data = DATA.assign(old=pd.Series([None, *(DATA.age[1:] > 30)], dtype=object))
    lazy, formula = (
        dd.from_pandas(data, npartitions=3),
        "price ~ np.where(old, area, 0) + I(old == True)",
    )
    assert_same_fit(ols(formula, lazy), ols(formula, data))
    assert_close(ols(formula, data).predict(lazy).compute(), ols(formula, data).predict(data))


@pytest.mark.parametrize("name", [None, "id"])
def test_the_dot_leaves_out_an_index_stored_in_parquet(name):
    data = DATA.sort_values("age").rename_axis(name)
    data.to_parquet(file := io.BytesIO())
    for stored in (pq.read_table(file), lambda: pq.ParquetFile(file).iter_batches(20), data):
        assert_same_fit(ols("price ~ .", stored), ols("price ~ area + age + town + w", DATA))


def test_equal_labels_match_however_they_print():
    data = DATA.assign(band=pd.cut(DATA.area, [0, 60, 90, 120]))
    new = {"band": pd.cut(DATA.area, [0.0, 60.0, 90.0, 120.0])}
    assert_close(
        ols("price ~ band", data).predict(new),
        data.groupby("band", observed=True).price.transform("mean"),
    )


def test_a_multiindex_aligns_as_in_pandas():
    data = DATA.set_index(["town", DATA.index.rename("house")])
    want = least_squares(matrix(DATA.age), DATA.price, DATA.w)
    for weights in (
        data.w.swaplevel().sort_index(ascending=False),
        data[["w"]],
        data[["w"]].values,
    ):
        assert_close(ols("price ~ age", data, weights=weights).params, want)
    by_town = pd.Series([1.0, 2, 3], pd.Index(["cork", "bath", "ayr"], name="town"))
    want = least_squares(matrix(DATA.age), DATA.price, DATA.town.map(by_town))
    assert_close(ols("price ~ age", data, weights=by_town).params, want)
    for subset in (["ayr"], data.loc[["ayr"]].index.tolist()):
        assert_same_fit(ols("price ~ age", data, subset=subset), ols("price ~ age", DATA[::3]))
    assert_same_fit(ols("price ~ age + town", data), ols("price ~ age + town", DATA))
