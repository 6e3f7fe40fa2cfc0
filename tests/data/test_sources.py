"""polars, pyarrow, streams and Dask give the in-memory answer."""

import io
import itertools
import sys

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from samples import assert_close, assert_same_fit, houses, ols, without

from bayeshrink import DataError, FormulaError, ShrinkOLS, progress

FORMULA = "price ~ town * center(area) + bs(age, df=5) + poly(w, 2) + C(beds) + offset(w)"
# Sorted, so that "ayr", the reference level, appears last.
DATA = houses(150).sort_values("town", ascending=False, ignore_index=True)
DATA = without(without(DATA, "area", [3, 70]), "town", [9]).assign(beds=np.resize([1, 2, 3], 150))
CUTS = [0, 0, 3, 4, 40, 40, 41, 60, 70, 80, 110, 150, 150]


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="sync"):
        yield


def pieces(frame):
    return [frame.iloc[start:stop] for start, stop in itertools.pairwise(CUTS)]


def as_dask(parts):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(list(map(dask.delayed, parts)), parts[0].iloc[:0], verify_meta=False)


def stream_of(convert):
    return lambda frame: lambda: map(convert, pieces(frame))


SOURCES = {
    "polars": pl.from_pandas,
    "pyarrow": pa.Table.from_pandas,
    "stream": stream_of(pd.DataFrame),
    "stream of polars": stream_of(pl.from_pandas),
    "stream of record batches": stream_of(pa.RecordBatch.from_pandas),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=10),
    "dask with empty partitions": lambda frame: as_dask(pieces(frame)),
}
PARTITIONED = {"stream": lambda parts: lambda: iter(parts), "dask": as_dask}
partitioned = pytest.mark.parametrize("gather", PARTITIONED.values(), ids=PARTITIONED)


def computed(result):
    return result.compute() if dask.is_dask_collection(result) else result


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_fit_and_prediction(source):
    data = DATA.assign(use=DATA.w > 0.6)
    res, want = (
        ShrinkOLS.from_formula(FORMULA, each, "use", weights="w").fit()
        for each in (source(data), data)
    )
    assert_same_fit(res, want)
    assert res.model.incomplete == want.model.incomplete
    assert res.resid.index.equals(want.resid.index)
    assert_close(res.resid, want.resid)

    new = data.assign(age=data.age.clip(10, 50))
    table = computed(res.get_prediction(source(new)).summary_frame())
    assert table.index.equals(new.index)
    assert_close(table, want.get_prediction(new).summary_frame())
    assert res.log_score(source(new)) == pytest.approx(want.log_score(new))


@partitioned
def test_learned_transforms_are_statsmodels(gather):
    formula = "price ~ standardize(area) + te(cr(age, df=3), cc(w, df=3), constraints='center')"
    want = smf.ols(formula, DATA[DATA.area.notna()]).fit()
    assert_close(ols(formula, gather(pieces(DATA))).params, want.params, 1e-8)


@pytest.mark.parametrize("name", ["polars", "stream", "dask with empty partitions"])
def test_pooled_terms_and_curves(name):
    formula, data = "price ~ s(age) + (1|town/beds)", DATA.dropna()
    res, want = (ols(formula, each) for each in (SOURCES[name](data), data))
    new = data.assign(beds=data.beds + 1)
    table = computed(res.get_prediction(SOURCES[name](new)).summary_frame())
    assert_close(table, want.get_prediction(new).summary_frame(), 1e-5)


def test_polars_and_arrow_dtypes():
    sold = pd.date_range("2020", periods=len(DATA), freq="7h", tz="Europe/Paris")
    town = pd.Categorical(DATA.town, ["cork", "bath", "ayr"])
    data = DATA.assign(sold=sold, town=town, old=(DATA.age > 30).astype("boolean").mask(DATA.w < 1))
    formula = "price ~ town + old + sold.dt.hour + center(sold) + area"
    casts = {"town": pl.Enum(list(town.categories)), "area": pl.Decimal(9, 1)}
    polars = pl.from_pandas(data.assign(town=DATA.town)).cast(casts)
    for other in (polars, pa.Table.from_pandas(data)):
        assert_same_fit(ols(formula, other), ols(formula, data))


def test_nested_polars_columns_are_refused():
    frame = pl.DataFrame({"y": [1.0, 2, 3], "s": [{"a": 1, "b": 2}] * 3})
    with pytest.raises(DataError, match="'s' must hold one number or label"):
        ols("y ~ s", frame)


def test_a_polars_frame_that_shares_memory_is_copied():
    age = DATA.age.to_numpy(copy=True)
    res = ols("price ~ age", pl.DataFrame({"age": age, "price": DATA.price.to_numpy()}))
    age[:] = 0
    assert_close(res.resid, smf.ols("price ~ age", DATA).fit().resid)


# Dtypes that drift


def csv_of(codes):
    return DATA[["price", "age"]].head(len(codes)).assign(code=codes).to_csv(index=False)


@partitioned
@pytest.mark.parametrize(
    "term, codes",
    [
        ("code", ["1", "2"] * 10 + ["2.5", ""] * 5),
        ("C(code)", ["1", "2"] * 10 + ["3", ""] * 5),
        ("code", [""] * 10 + ["a", "b"] * 10),
        ("code", ["True", "False"] * 5 + ["", "True"] * 5 + [""] * 10),
        ("code.astype(str).str[1:]", ["11", "12"] * 10 + ["11", "12.5"] * 5),
        ("code.fillna('none')", [""] * 10 + ["a", "b"] * 10),
        ("code", ["True", "False"] * 10 + ["True", "maybe"] * 5),
    ],
)
def test_a_file_read_in_chunks_gives_what_the_whole_file_gives(gather, term, codes):
    text = csv_of(codes)
    parts = list(pd.read_csv(io.StringIO(text), chunksize=10))
    assert len({part.code.dtype for part in parts}) > 1
    whole = pd.read_csv(io.StringIO(text))
    res, want = (ols(f"price ~ {term} + center(age)", data) for data in (gather(parts), whole))
    assert_same_fit(res, want)
    assert_close(computed(res.predict(gather(parts))), want.predict(whole))


@partitioned
def test_categories_may_differ_between_chunks(gather):
    parts = [part.astype({"town": "category"}) for part in pieces(DATA)[:-2]] + pieces(DATA)[-2:]
    assert_same_fit(ols("price ~ town", gather(parts)), ols("price ~ town", DATA))


@pytest.mark.parametrize(
    "term, codes, message",
    [
        ("C(code)", ["07", "7"] * 5 + ["07", "x"] * 5, "spelling is lost"),
        ("C(code)", ["2.1", "2.10"] * 5 + ["V1", "V2"] * 5, "spelling is lost.*dtype="),
        ("code", [*map(str, range(19)), "unknown"], "na_values"),
    ],
)
def test_drift_is_refused_where_the_text_is_lost_or_ambiguous(term, codes, message):
    parts = list(pd.read_csv(io.StringIO(csv_of(codes)), chunksize=10))
    with pytest.raises(DataError, match=message):
        ols(f"price ~ {term}", lambda: parts)


def test_dates_in_one_chunk_and_numbers_in_another():
    parts = [DATA.assign(t=1.0), DATA.assign(t=pd.Timestamp("2020"))]
    with pytest.raises(DataError, match="'t' holds numbers in some rows and dates in others"):
        ols("price ~ t", lambda: parts)


def test_drift_within_one_long_object_column():
    code = np.array([1] * 70_000 + ["1", "x", "y"] * 10, dtype=object)
    y = np.random.default_rng(0).normal(size=len(code))
    res = ols("y ~ 0 + C(code)", {"y": y, "code": code})
    assert_close(res.params, pd.Series(y).groupby(code.astype(str)).mean())
    res = ols("y ~ 0 + I(code == '1')", {"y": y, "code": code})
    assert_close(res.params, pd.Series(y).groupby(code.astype(str) == "1").mean())


# Sources that cannot be trusted


@partitioned
def test_a_term_that_is_row_wise_only_within_each_chunk_is_refused(gather):
    parts = [part for _, part in DATA.groupby("beds")]
    with pytest.raises(FormulaError, match="not row-wise"):
        ols("price ~ beds.rank(method='dense')", gather(parts))
    assert_same_fit(*(ols("price ~ beds.clip(2)", each) for each in (gather(parts), DATA)))


@pytest.mark.parametrize(
    "later",
    [DATA.iloc[1:], DATA.assign(age=DATA.age + 1e-9), without(DATA, "town", [0], "ayr")],
    ids=["rows", "numbers", "labels"],
)
def test_a_source_that_changes_between_passes(later):
    versions = itertools.chain([DATA, DATA], itertools.repeat(later))
    with pytest.raises(DataError, match="changed between passes"):
        ols("price ~ age + town", lambda: [next(versions)])


def test_rows_may_come_in_any_order_for_the_fit_but_not_for_predictions():
    seeds = itertools.count()

    def shuffled():
        return pieces(DATA.sample(frac=1, random_state=next(seeds)))

    res = ols(FORMULA, shuffled)
    assert_same_fit(res, ols(FORMULA, DATA))
    with pytest.raises(DataError, match="changed between passes"):
        res.predict(shuffled)


@pytest.mark.parametrize("parts", [[DATA], pieces(DATA)])
def test_an_iterator_that_is_not_restarted(parts):
    once, again = iter(parts), iter(parts)
    with pytest.raises(DataError, match=r"from the (start|first row)"):
        ols("price ~ age", lambda: once)
    with pytest.raises(DataError, match="from the start"):
        ols("price ~ age", DATA).predict(lambda: again)


def test_a_source_edited_after_the_fit():
    parts = pieces(DATA)
    res = ols("price ~ age", lambda: parts)
    parts[4] = parts[3] = parts[3].assign(price=0.0)
    with pytest.raises(DataError, match="changed since the fit"):
        res.loo()


@partitioned
def test_partitioned_data_name_their_columns(gather):
    source = gather(pieces(DATA))
    with pytest.raises(DataError, match="weights must be the name of a column"):
        ols("price ~ age", source, weights=DATA.w)
    with pytest.raises(DataError, match="no column 'size'"):
        ols("price ~ age", source, weights="size")


@partitioned
def test_a_named_index_is_a_column_that_the_dot_leaves_out(gather):
    data = DATA[["price", "age", "beds"]]
    source = gather(pieces(data.set_index("beds")))
    assert_same_fit(ols("price ~ . + C(beds)", source), ols("price ~ age + C(beds)", data))


def test_a_function_must_return_frames():
    with pytest.raises(DataError, match="iterator of frames, not a DataFrame"):
        ols("price ~ age", lambda: DATA)


# Lazy prediction and progress


def test_lazy_predictions_compute_nothing_until_asked():
    reads = []
    lazy = dd.from_map(lambda i: reads.append(i) or pieces(DATA)[i], range(12), meta=DATA.iloc[:0])
    res = ShrinkOLS.from_formula("log(price + 9) ~ town + area + age", DATA).fit()
    got, want = res.get_prediction(lazy), res.get_prediction(DATA)
    pairs = [
        (res.predict(lazy), want.predicted_mean),
        (got.se_mean, want.se_mean),
        (got.se_obs, want.se_obs),
        (got.conf_int(obs=True, alpha=0.2), want.conf_int(obs=True, alpha=0.2)),
        (got.original_scale(), want.original_scale()),
        (got.logpdf("w"), want.logpdf(DATA.w)),
        (got.pdf(2.5), want.pdf(2.5)),
        (got.cdf("w"), want.cdf(DATA.w)),
        (got.ppf(0.9), want.ppf(0.9)),
    ]
    for refused in (lambda: got.cdf("size"), lambda: got.cdf(DATA.w), got.rvs):
        with pytest.raises(DataError):
            refused()
    assert not reads
    for found, expected in pairs:
        assert_close(found.compute(), expected)


def test_residuals_read_dask_partitions_a_bounded_number_of_times():
    reads, data = [], houses(400)
    lazy = dd.from_map(
        lambda i: reads.append(i) or data[i : i + 10], range(0, 400, 10), meta=data[:0]
    )
    res = ols("price ~ age", lazy.assign(age=lazy.age - lazy.age.mean()))
    reads.clear()
    assert_close(res.resid, ols("price ~ age", data).resid)
    assert len(reads) <= 6 * 40


def test_only_a_shuffle_of_no_fixed_order_is_refused():
    left, side = dd.from_pandas(DATA, npartitions=6), pd.DataFrame({"beds": [1, 2, 3], "tax": 1.0})
    right = dd.from_pandas(side, npartitions=2)
    merged, res = left.merge(right, on="beds"), ols("price ~ age", DATA)
    for frame in (merged, merged[merged.age > 5].assign(one=1), left.set_index("beds")):
        with pytest.raises(DataError, match="persist"):
            res.predict(frame)
    tasks = left.merge(right, on="beds", shuffle_method="tasks")
    for frame in (left, merged.persist(), left.merge(side), tasks):
        assert ((frame.price - res.predict(frame)) ** 2).sum().compute() == pytest.approx(res.ssr)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_in_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "DELAY", 0)
    ols("price ~ age", lambda: pieces(DATA))
    assert (" rows" in screen.getvalue()) == terminal


def test_a_stream_in_a_program_with_no_stderr(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    monkeypatch.setattr(progress, "DELAY", 0)
    assert_same_fit(ols("price ~ age", lambda: pieces(DATA)), ols("price ~ age", DATA))
