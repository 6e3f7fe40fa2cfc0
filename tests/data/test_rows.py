"""Rows are tracked by position, and keep their labels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from samples import area_and_town, assert_close, houses, least_squares, matrix, ols, without

from bayeshrink import DataError, ShrinkError, ShrinkOLS
from bayeshrink.data.frames import COPY_LIMIT

N = 48
INDEXES = {
    "reversed": pd.RangeIndex(N)[::-1],
    "repeated": pd.Index(np.resize(["a", "b"], N)),
    "missing labels": pd.Index(np.resize([np.nan, 1.0], N)),
    "dates": pd.date_range("2020", periods=N, tz="Asia/Tokyo"),
    "two levels": pd.MultiIndex.from_product([range(N // 2), ["l", "r"]]),
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_each_row_keeps_its_place_and_label(index):
    data = without(houses(), "area", [0, 7]).set_axis(index)
    complete = data.area.notna().to_numpy()
    beta = least_squares(area_and_town(data[complete]), data.price[complete])
    res = ols("price ~ area + town", data)

    for found in (res.predict(data), res.get_prediction(data).summary_frame()["mean"]):
        assert found.index.equals(index)
        assert_close(found, area_and_town(data) @ beta)
    assert res.resid.index.equals(index[complete])
    assert_close(res.resid, (data.price - area_and_town(data) @ beta)[complete])


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.to_dict(),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_dict("series"),
        lambda frame: frame.to_records(),
    ],
    ids=["dicts", "lists", "series", "records"],
)
def test_other_containers_read_as_the_frame_does(convert):
    data = houses()
    beta = least_squares(area_and_town(data), data.price)
    res = ols("price ~ area + town", convert(data))
    assert_close(res.predict(convert(data)), area_and_town(data) @ beta)


def test_one_row_as_a_series_or_a_dict():
    data = houses().set_axis(range(100, 100 + N))
    want = area_and_town(data) @ least_squares(area_and_town(data), data.price)
    res = ols("price ~ area + town", data)
    assert res.predict(data.iloc[2]).to_dict() == pytest.approx({102: want[2]})
    assert_close(res.predict(data.iloc[2].to_dict()), want[2:3])


def test_a_series_is_the_only_column_unless_it_is_named_otherwise():
    data = houses()
    want = matrix(data.age) @ least_squares(matrix(data.age), data.price)
    res = ols("price ~ age", data)
    assert_close(res.predict(data.age), want)
    assert_close(res.predict(data.age.rename(None)), want)
    for other in (data.area, pd.Series({"area": 50.0})):
        with pytest.raises(DataError, match="'age'"):
            res.predict(other)


def test_no_rows_or_no_complete_rows_to_predict():
    res = ols("price ~ center(area) + town", houses())
    assert res.get_prediction(houses().iloc[:0]).summary_frame().shape == (0, 6)
    assert_close(res.predict({"area": [None, 3], "town": [None, None]}), [np.nan, np.nan])


@pytest.mark.parametrize("term", ["center(age)", "standardize(age)", "bs(age, df=5)", "town"])
def test_incomplete_rows_teach_nothing(term):
    data = without(houses(), "price", [1, 2])
    data.loc[1, ["age", "town"]] = 1000.0, "aaa"
    res, want = ols(f"price ~ {term}", data), smf.ols(f"price ~ {term}", data.dropna()).fit()
    assert res.params.to_dict() == pytest.approx(want.params.to_dict())
    assert res.model.incomplete == 2


def test_gaps_in_unused_columns_drop_nothing():
    assert ols("price ~ age", houses().assign(area=np.nan), missing="raise").nobs == N


def test_a_term_may_fill_its_own_gaps():
    data = without(without(houses(), "age", [1, 5]), "town", [2, 3])
    res = ols("price ~ town.fillna('none') + age.isna() + age.fillna(0)", data)
    towns = [data.town == "bath", data.town == "cork", data.town.isna()]
    x = matrix(*towns, data.age.isna(), data.age.fillna(0))
    assert_close(res.params, least_squares(x, data.price))


def test_missing_raise_names_the_column():
    with pytest.raises(DataError, match="'town' has missing values"):
        ols("price ~ area + town", without(houses(), "town", [3]), missing="raise")
    with pytest.raises(ShrinkError, match="'none'"):
        ols("price ~ area", houses(), missing="none")


@pytest.mark.parametrize("formula", ["price ~ area + age", "price ~ town + age"])
def test_an_empty_column_is_named(formula):
    with pytest.raises(DataError, match=r"no complete rows.*'age' in 48"):
        ols(formula, houses().assign(age=np.nan))


@pytest.mark.parametrize("data", [None, [1, 2], iter([houses()]), {"price": [1, 2], "age": [1]}])
def test_what_is_not_a_frame_is_refused(data):
    with pytest.raises(DataError, match=r"Cannot read|equally long"):
        ols("price ~ age", data)


# subset


def test_every_form_of_subset_picks_the_same_rows():
    data = houses().set_axis(range(N, 0, -1)).assign(big=lambda frame: frame.area > 60)
    kept = data[data.big]
    want = smf.ols("price ~ center(age)", kept).fit().params
    mask = data.big
    nullable = mask.astype("boolean").where(mask)
    for subset in ("big", mask, mask.sort_index(), list(mask), nullable, kept.index):
        res = ols("price ~ center(age)", data, subset=subset)
        assert_close(res.params, want)
        assert res.resid.index.equals(kept.index)


@pytest.mark.parametrize(
    "subset, message",
    [
        ([True, False], "one value for each"),
        ([3, 99], "not in the index: 99"),
        (np.resize([0, 1], N), "only 0 and 1"),
        ("area", "only True and False"),
        ("area > 3", "no column"),
        (slice(3), "not this slice"),
    ],
)
def test_bad_subsets(subset, message):
    with pytest.raises(DataError, match=message):
        ols("price ~ age", houses(), subset=subset)


def test_repeated_labels_do_not_multiply_rows():
    data = houses().set_index("town")
    assert ols("price ~ age", data, subset=["ayr"]).nobs == N / 3
    with pytest.raises(DataError, match="repeat labels"):
        ols("price ~ age", data, subset=data.index[:6])


# weights


def test_every_form_of_weights_gives_weighted_least_squares():
    data = without(houses(), "age", [4]).sample(frac=1, random_state=0)
    want = smf.wls("price ~ age", data.dropna(), weights=data.dropna().w).fit()
    for weights in ("w", data.w, data.w.sort_index(), data.w.to_numpy(), list(data.w)):
        res = ols("price ~ age", data, weights=weights)
        assert_close(res.params, want.params)
        assert_close(res.bse, want.bse)


def test_weights_go_by_position_where_rows_have_no_labels():
    data = houses().sample(frac=1, random_state=0)
    want = least_squares(matrix(data.age), data.price, data.w)
    assert_close(ols("price ~ age", data.to_dict("list"), weights=data.w).params, want)
    model = ShrinkOLS(data.price.to_numpy(), matrix(data.age), weights=data.w, prior="flat")
    assert_close(model.fit().params, want)


def test_a_zero_or_missing_weight_drops_the_row_and_its_level():
    data = houses()
    kept = data[data.town != "ayr"]
    want = smf.wls("price ~ center(age) + town", kept, weights=kept.w).fit()
    for dropped in (0.0, np.nan):
        weights = data.w.mask(data.town == "ayr", dropped)
        res = ols("price ~ center(age) + town", data, weights=weights)
        assert res.params.to_dict() == pytest.approx(want.params.to_dict())
        assert res.df_resid == want.df_resid


@pytest.mark.parametrize(
    "weights, message",
    [
        (np.r_[-1, np.ones(N - 1)], "not negative"),
        (np.r_[np.inf, np.ones(N - 1)], "finite"),
        (np.ones(3), "one value for each"),
        (pd.Series(1.0, range(1, N + 1)), "no value for the rows labelled 0"),
        (pd.Series(1.0, [0] * N), "repeats"),
        (pd.date_range("2020", periods=N), "not dates"),
        ("town", "must hold numbers"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(DataError, match=f"weights.*{message}"):
        ols("price ~ age", houses(), weights=weights)


def test_new_rows_take_their_weights_from_the_same_column():
    data, new = houses(), houses(5, seed=1)
    res, want = ols("price ~ age", data, weights="w"), smf.wls("price ~ age", data, weights=data.w)
    want = want.fit().get_prediction(new, weights=new.w)
    assert_close(res.get_prediction(new).se_obs, want.se_obs)
    assert_close(res.predict(new[["age"]]), want.predicted_mean)
    with pytest.raises(DataError, match="no column 'w'"):
        res.get_prediction(new[["age"]])


# Editing a frame after the fit


def test_edits_reach_neither_a_small_fit_nor_its_predictions():
    data = houses()
    x, y = area_and_town(data), data.price.to_numpy(copy=True)
    resid = y - x @ least_squares(x, y, data.w)
    se_obs = ols("price ~ area + town", houses(), weights="w").get_prediction(houses()).se_obs
    res = ols("price ~ area + town", data, weights="w")
    prediction = res.get_prediction(data)

    data.loc[:, ["area", "price", "w"]] = 1.0
    data.loc[:, "town"] = "ayr"
    assert_close(res.resid, resid)
    assert_close(prediction.se_obs, se_obs)


@pytest.mark.parametrize("edit", ["value", "swap", "gap", "weight"])
def test_an_edited_large_input_is_noticed(edit):
    x, y, w = np.random.default_rng(0).uniform(1, 2, (3, COPY_LIMIT // 2))
    res = ols("y ~ x", {"x": x, "y": y}, weights=w)
    beta = least_squares(matrix(x), y, w)
    assert_close(res.resid, y - matrix(x) @ beta)
    if edit == "value":
        y[12345] += 1e-3
    elif edit == "swap":
        x[[5, 6]] = x[[6, 5]]
    elif edit == "gap":
        x[-1] = np.nan
    else:
        w[7] *= 2
    for needs_rows in (lambda: res.resid, res.predict, res.loo):
        with pytest.raises(DataError, match="changed since the fit"):
            needs_rows()
    assert_close(res.params, beta)
