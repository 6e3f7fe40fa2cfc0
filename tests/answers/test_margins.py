"""Means and contrasts, against averages of predictions for altered copies of the rows."""

from itertools import product

import dask.dataframe as dd
import numpy as np
import pandas as pd
import patsy
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from trials import fit, reference, trial

from bayeshrink import ShrinkError, ShrinkMeans, ShrinkOLS, ShrinkResults

DATA = trial()
TERMS = ["arm:site", "arm:age", "sex", "C(dose)", "bs(age, df=4)", "site:log(age)", "offset(w)"]
TERMS += ["I((arm == 'b') * w)", "offset(age * (arm == 'c'))", "np.maximum(age, 40):sex"]


def predicted(res, data, **values):
    return res.predict(data.assign(**values)).mean()


@settings(max_examples=10)
@given(st.sets(st.sampled_from(TERMS), max_size=4), st.sampled_from(["stein", "ridge"]))
def test_means_are_averages_of_predictions_through_any_terms(terms, prior):
    res = fit(" + ".join(["arm + site + sex", *sorted(terms)]), DATA, prior=prior, weights=DATA.w)
    groups = DATA.groupby(["sex", "site"])
    expected = np.array([[predicted(res, part, arm=arm) for arm in "abc"] for _, part in groups])
    table = res.means("arm", by=["sex", "site"])
    assert list(table.index) == list(product("fm", ["north", "south"], "abc"))
    assert_allclose(table.estimate, expected.ravel())
    differences = (expected[:, 1:] - expected[:, :1]).ravel()
    assert_allclose(res.contrasts("arm", by=["sex", "site"]).estimate, differences)


def test_intervals_are_the_posteriors_and_tests_are_least_squares():
    terms = "arm * site + age"
    res, ols = fit(terms, DATA), reference(terms, DATA)
    info = patsy.dmatrix(terms, DATA).design_info
    rows = np.array([np.mean(patsy.dmatrix(info, DATA.assign(arm=arm)), axis=0) for arm in "abc"])
    table, test = res.contrasts("arm", alpha=0.2), ols.t_test(rows[1:] - rows[0])
    assert_allclose(table.iloc[:, 4:], np.c_[test.effect, test.sd, test.conf_int(0.2), test.pvalue])
    draws = res.sample_params(40_000, random_state=0) @ (rows[1:] - rows[0]).T
    assert_allclose(table[["lower", "upper"]].T, draws.quantile([0.1, 0.9]), atol=0.01)

    one = DATA.iloc[:1].assign(arm="c")
    expected = res.get_prediction(one).summary_frame().iloc[0, :4]
    assert_allclose(res.means("arm", data=one).loc["c"].iloc[:4], expected)


def test_at_gives_the_values_of_any_columns():
    res = fit("arm * site + arm * poly(age, 2) + C(dose)", DATA)
    table = res.means("age", by="arm", at=[60, 30.5])
    assert list(table.index) == list(product("abc", [60, 30.5]))
    assert_allclose(table.estimate["b", 30.5], predicted(res, DATA[DATA.arm == "b"], age=30.5))
    table = res.contrasts("arm", at={"arm": ["c", "a"], "age": [30, 60], "site": "north"})
    assert list(table.index) == [(30, "a - c"), (60, "a - c")]
    a, c = (predicted(res, DATA, arm=arm, age=60, site="north") for arm in "ac")
    assert_allclose(table.estimate.iloc[1], a - c)
    table = res.means("dose", by="site", at={"site": ["south"]})
    assert_allclose(table.estimate["south", 5], predicted(res, DATA, dose=5, site="south"))


def test_levels_follow_the_model_or_the_categories_whatever_the_dtype():
    day = pd.Timestamp("2024-03-30", tz="Europe/Rome") + pd.to_timedelta(DATA.week, "D")
    data = DATA.assign(
        arm=pd.Categorical(DATA.arm, ["c", "a", "b"]),
        site=pd.Categorical(DATA.site, ["south", "north"], ordered=True),
        flag=DATA.sex == "f",
        band=pd.cut(DATA.age, [0, 40, 99]),
        day=day,
    )
    res = fit(
        "arm + site.str.len() + I(site == 'north'):age + flag + band + C(day) + dose",
        data,
        prior="ridge",
    )
    for name in "arm", "site", "flag", "band", "day", "dose":
        levels = data[name].drop_duplicates().sort_values()
        rows = (data.assign(**{name: levels.iloc[[i] * 90].array}) for i in range(len(levels)))
        assert_allclose(res.means(name).estimate, [res.predict(each).mean() for each in rows])
        table = res.means("age", by=name, at=40)
        assert list(map(str, table.index.get_level_values(0))) == list(map(str, levels))
    assert list(res.contrasts("arm").index) == ["a - c", "b - c"]
    assert (
        res.contrasts("day", at=["2024-03-30", "2024-03-31"]).index[0] == "2024-03-31 - 2024-03-30"
    )


def test_levels_alike_is_the_average_over_a_full_grid():
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(DATA.ward, "D")
    data = DATA.assign(odd=DATA.ward % 2, day=day)
    res = fit("arm * site + sex * C(dose) + C(week) + arm:odd + I(age ** 2) + day", data)
    factors = ["site", "sex", "dose", "week", "odd"]
    grid = pd.DataFrame(product(*(data[name].unique() for name in factors)), columns=factors)
    grid = grid.assign(age=data.age.mean(), day=day.mean())
    expected = [predicted(res, grid, arm=arm) for arm in "abc"]
    assert_allclose(res.means("arm", average="levels").estimate, expected)


def test_numbers_that_only_make_a_factor_count_as_levels():
    expected = fit("arm + C(dose)", DATA).means("arm", average="levels")
    assert_frame_equal(fit("arm + dose.astype(str)", DATA).means("arm", average="levels"), expected)


def test_many_factors_need_no_full_grid():
    rng = np.random.default_rng(0)
    data = (
        pd.DataFrame(rng.choice(list("abc"), (200, 30))).add_prefix("f").assign(y=rng.random(200))
    )
    res = fit(".", data)
    effects = res.params.iloc[3:].sum() / 3 + res.params.iloc[0]
    assert_allclose(res.means("f0", average="levels").estimate["a"], effects)


def test_every_source_and_a_loaded_fit_agree(tmp_path):
    terms, data = "arm * site + arm:log(age) + dose", DATA.reset_index(drop=True)
    data.loc[:9, "age"] = np.nan  # The stream's first partition has no complete row.
    res = fit(terms, data)
    res.save(tmp_path / "fit")
    loaded, stream = (
        ShrinkResults.load(tmp_path / "fit"),
        lambda: (data[:10], data[10:70], data[70:]),
    )
    sources = stream, dd.from_pandas(data, npartitions=3), pl.from_pandas(data)

    def tables(res, **rows):
        yield res.means("dose", by=["site", "arm"], **rows)
        yield res.contrasts("arm", average="levels", **rows)
        yield res.slopes("age", by="sex", **rows)  # The formula does not use it.

    expected = list(tables(res))
    for source in sources:
        for others in tables(fit(terms, source)), tables(loaded, data=source):
            for table, other in zip(expected, others, strict=True):
                assert_frame_equal(table, other, rtol=1e-7)
    with pytest.raises(ShrinkError, match="data="):
        loaded.means("arm")


def test_a_stream_is_read_once():
    passes = []
    res = fit("arm * site + age", lambda: passes.append(1) or (DATA[:40], DATA[40:]))
    passes.clear()
    res.contrasts("arm", by="site")
    assert len(passes) == 1


def test_only_the_rows_fitted_are_averaged():
    data = DATA.assign(y=DATA.y.mask(DATA.week == 0), w=DATA.w * (DATA.week != 1))
    res = fit("arm * age", data, weights="w", subset=data.week != 2)
    assert_allclose(res.means("arm").estimate["b"], predicted(res, data[data.week > 2], arm="b"))


def test_a_model_of_arrays():
    exog = pd.DataFrame({"const": 1.0, "treated": 1.0 * (DATA.arm == "b"), "age": DATA.age})
    for res, names in (ShrinkOLS(DATA.y, exog), exog), (ShrinkOLS(DATA.y, exog.to_numpy()), None):
        res, (_, treated, age) = res.fit(), ["const", "x1", "x2"] if names is None else names
        assert_allclose(res.contrasts(treated), res.tidy().loc[[treated]])
        assert_allclose(res.slopes(age, data=exog.to_numpy()), res.tidy().loc[[age]])
        assert_allclose(res.means(treated, average="levels"), res.means(treated))


def test_terms_that_read_the_index_or_the_order_of_other_columns():
    res = fit("arm:I(age.index > 150) + arm * w.shift(1)", DATA)
    assert_allclose(res.means("arm").estimate["b"], predicted(res, DATA, arm="b"))
    for ask in res.means, res.slopes:
        with pytest.raises(ShrinkError, match=r"'w.shift\(1\)' follows the order"):
            ask("w")


def test_an_empty_cell_is_named_and_a_proper_prior_fills_it():
    data = DATA[(DATA.arm != "c") | (DATA.site != "north")]
    res = fit("arm * site + age", data)
    with pytest.raises(ShrinkError, match=r"cannot estimate \('north', 'c - a'\), for"):
        res.contrasts("arm", by="site")
    assert res.contrasts("arm", at=["a", "b"]).notna().all(axis=None)
    table = res.with_prior("ridge").contrasts("arm", by="site")
    assert table.estimate.notna().all() and list(table.pvalue.isna()) == [0, 1, 0, 0]


def test_a_contrast_that_is_zero_by_construction():
    table = fit("arm:age + site + sex", DATA).contrasts("arm", at={"age": 0})
    assert (table.iloc[:, :8] == 0).all(axis=None) and table.pvalue.isna().all()


def test_tidy_estimate_and_draws_agree_with_the_other_results():
    res = fit("arm + age + I(2 * age) + dose", DATA)
    table = res.tidy(0.1)
    assert_allclose(table.iloc[:, :4], np.c_[res.params, res.bse, res.credible_int(0.1)])
    assert_allclose(
        table.iloc[:, 4:], np.c_[res.ols.params, res.ols.bse, res.ols.conf_int(0.1), res.pvalues]
    )
    text = res.estimate("arm[T.c] - arm[T.b]")
    assert_allclose(text, res.contrasts("arm", compare="pairwise").loc[["c - b"]])
    assert_frame_equal(
        res.estimate(pd.Series({"arm[T.c]": 1, "arm[T.b]": -1})).set_axis(text.index), text
    )
    table = res.estimate("age + 2 * I(2 * age), dose = 3")
    assert list(table.index) == ["age + 2 * I(2 * age)", "dose - 3"]
    assert_allclose(table.estimate, res.params[["age", "dose"]] - [0, 3])
    assert_allclose(table.pvalue.iloc[1], res.t_test("dose = 3").pvalue)
    with pytest.raises(ShrinkError, match="cannot estimate 'age'"):
        res.estimate("age")

    draws = res.sample_params(3, random_state=1)
    assert_frame_equal(draws, res.sample_params(3, random_state=1))
    assert list(draws.columns[draws.isna().any()]) == res.aliased
    with pytest.raises(ShrinkError, match="limit"):
        res.sample_params(10**10)


def test_without_least_squares_or_rows():
    table = fit("arm * age * w", DATA[:10], prior="ridge").means("arm")
    assert table.iloc[:, :4].notna().all(axis=None) and table.iloc[:, 4:].isna().all(axis=None)
    res = ShrinkMeans([1.0, 0.2, -1, 2], 1.0).fit()
    with pytest.raises(ShrinkError, match="no rows"):
        res.means("mu1")
    assert_allclose(res.estimate("mu1 - mu2")[["ols", "ols_se"]], [[0.8, 2**0.5]])


@pytest.mark.parametrize(
    "variable, options, message",
    [
        ("arms", {}, "no predictor column 'arms'. Did you mean 'arm'"),
        ("C(dose)", {}, "Name the column, 'dose'"),
        ("age", {}, "'age' takes too many values"),
        ("arm", {"by": "arm"}, "which is varied"),
        ("arm", {"by": "town"}, "'town'"),
        ("arm", {"by": DATA.sex == "f"}, "name of a column"),
        ("arm", {"by": "gappy"}, "'gappy' needs one value in every row"),
        ("arm", {"at": ["a", "z"]}, "'arm' has no level 'z'"),
        ("arm", {"at": ["a", "a"]}, "repeats"),
        ("arm", {"at": "a"}, "two values of 'arm'"),
        ("arm", {"at": {"age": np.nan}}, "none missing"),
        ("arm", {"at": {"age": "old"}}, "'age' must hold numbers"),
        ("arm", {"at": {"age": -1}}, "log"),
        ("arm", {"data": DATA.assign(dose=3)}, "does not know: 3. Keep at= and data="),
        ("arm", {"average": "cells"}, "average must be"),
        ("arm", {"compare": "all"}, "compare must be"),
        ("arm", {"data": DATA[:0]}, "no complete row"),
        ("arm", {"alpha": 95}, "alpha"),
    ],
)
def test_bad_questions_are_named(variable, options, message):
    data = DATA.assign(gappy=DATA.sex.mask(DATA.week == 0))
    with pytest.raises(ShrinkError, match=message):
        fit("arm + log(age) + C(dose)", data).contrasts(variable, **options)
