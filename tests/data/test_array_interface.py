"""ShrinkOLS(endog, exog)."""

import numpy as np
import pandas as pd
import patsy
import polars as pl
import pytest
import statsmodels.api as sm
from samples import assert_close, houses, least_squares, matrix

from bayeshrink import DataError, ShrinkOLS
from bayeshrink.formula.matrices import NamedMatrix, array_design
from bayeshrink.formula.new_rows import new_source

DATA = houses().set_axis(range(148, 100, -1))
FRAME = DATA[["area", "age", "w"]].assign(const=1.0)
X, Y = FRAME.to_numpy(), DATA.price.to_numpy()


def ols(endog, exog, **options):
    return ShrinkOLS(endog, exog, prior="flat", **options).fit()


@pytest.mark.parametrize(
    "endog, exog",
    [(Y, X), (Y[:, None], X), (Y.tolist(), X.tolist()), (DATA.price, FRAME), (Y, X[:, 0])],
)
def test_names_and_values_are_statsmodels(endog, exog):
    res, want = ols(endog, exog), sm.OLS(endog, exog).fit()
    assert res.model.exog_names == want.model.exog_names
    assert res.model.endog_names == want.model.endog_names
    assert_close(res.params, want.params)
    assert_close(res.bse, want.bse)
    assert_close(res.predict(exog), want.fittedvalues)


def test_polars_columns():
    res = ols(pl.Series(Y), pl.from_pandas(FRAME))
    assert_close(res.params, least_squares(X, Y))


def test_arrays_shrink_as_the_formula_does():
    want = ShrinkOLS.from_formula("price ~ area + age + w", DATA).fit()
    assert_close(ShrinkOLS(Y, X).fit().params, np.roll(want.params, -1))


def test_a_series_is_aligned_with_a_frame_and_lends_its_labels_to_an_array():
    assert_close(ols(DATA.price.sort_index(), FRAME).params, least_squares(X, Y))
    res = ols(DATA.price, X, weights=DATA.w.sort_index())
    assert_close(res.params, least_squares(X, Y, DATA.w))
    assert res.resid.index.equals(DATA.index)


def test_new_frames_are_read_by_name_if_the_model_has_names():
    want = X @ least_squares(X, Y)
    assert_close(ols(Y, FRAME).predict(FRAME.iloc[:, ::-1].assign(other="a")), want)
    assert_close(ols(Y, FRAME).predict(FRAME.iloc[0][::-1]), want[:1])
    assert_close(ols(Y, FRAME).predict(X[0]), want[:1])
    assert_close(ols(Y, X).predict(FRAME), want)


def test_new_frames_that_could_be_read_two_ways_are_refused():
    frame = pd.DataFrame(X[:, :2], columns=["x2", "x1"])
    with pytest.raises(DataError, match="another order"):
        ols(Y, frame.to_numpy()).predict(frame)


def test_masked_values_are_missing():
    gaps = np.arange(len(Y)) < 5
    want = least_squares(X[5:], Y[5:])
    assert_close(ols(np.ma.array(Y, mask=gaps), X).params, want)
    assert_close(ols(Y, np.ma.array(X, mask=np.outer(gaps, [1, 0, 0, 0]))).params, want)
    assert_close(ols(Y, X, weights=np.ma.array(np.ones(len(Y)), mask=gaps)).params, want)


def test_subset_and_later_edits():
    x, y = matrix(DATA.age), Y.copy()
    rows = Y > 5
    resid = (y - x @ least_squares(x[rows], y[rows]))[rows]
    res = ols(y, x, subset=rows)
    x[:], y[:] = 0, 0
    assert_close(res.resid, resid)


@pytest.mark.parametrize(
    "endog, exog, message",
    [
        (DATA.price, X[:5], "endog has 48 rows, but exog has 5"),
        (DATA.price, FRAME.head(9), "endog has 48 rows"),
        (DATA.price.reset_index(drop=True), FRAME, "endog has no value"),
        (X, X, "one column of responses"),
        (Y, X[:, :, None], "3-D"),
        (Y[:2], [[1, 2], [3]], "same number of values"),
        (Y, DATA[["age", "town"]], "'town' must hold numbers"),
        (Y, DATA[["age", "age"]], "several columns named 'age'"),
        (Y, np.where(X[0, 1] == X, np.inf, X), "'x2' is inf"),
        (Y, np.broadcast_to(0.0, (len(Y), 100_001)), "limit"),
        (np.zeros(2000), np.broadcast_to(0.0, (2000, 50_001)), "limit"),
        (np.zeros(6000), np.broadcast_to(0.0, (6000, 6001)), "limit"),
        (Y, X[:, :0], "0 columns"),
    ],
)
def test_bad_arrays(endog, exog, message):
    with pytest.raises(DataError, match=message):
        ols(endog, exog)


def test_new_rows_of_the_wrong_width():
    with pytest.raises(DataError, match="3 columns, but the model has 4"):
        ols(Y, X).predict(X[:, :3])


def test_the_names_of_a_patsy_design_are_kept():
    y, x = patsy.dmatrices("price ~ town + age + area", DATA)
    res, want = ols(y, x), sm.OLS(y, x).fit()
    assert res.model.exog_names == want.model.exog_names == x.design_info.column_names
    assert res.model.endog_names == "price"
    for new in (x, np.asarray(x), patsy.dmatrix("town + area + age", DATA)):
        assert_close(res.predict(new), want.fittedvalues)


@pytest.mark.parametrize("dtype", [float, "float32", ">f8", int, "uint8", bool, object])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, pd.DataFrame])
def test_a_matrix_of_any_dtype(dtype, form):
    x = np.random.default_rng(0).integers(0, 2, (len(Y), 5))
    res = ols(Y, form(x.astype(dtype)))
    assert_close(res.params, least_squares(x, Y))
    assert_close(res.predict(form(x.astype(dtype))), x @ least_squares(x, Y))


def test_gaps_in_a_matrix_name_their_column():
    x = np.where(X[0, 1] == X, np.nan, X)
    assert_close(ols(Y, x).params, least_squares(X[1:], Y[1:]))
    assert list(np.flatnonzero(np.isnan(ols(Y, X).predict(x)))) == [0]
    with pytest.raises(DataError, match="'x2' has missing values"):
        ols(Y, x, missing="raise")


def test_weights_may_name_a_column():
    assert_close(ols(Y, X, weights="x3").params, least_squares(X, Y, DATA.w))
    assert_close(ols(Y, FRAME, weights="w").params, least_squares(X, Y, DATA.w))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_a_wide_matrix_is_read_with_no_work_for_each_column(form):
    x = np.random.default_rng(0).normal(size=(len(Y), 50_000))
    design, source = array_design(Y, form(x), None, None)
    (chunk,) = source.chunks(design.chunk_size)
    assert_close(design.encode(chunk, labelled=True).matrix, np.c_[x, Y, np.ones(len(Y))])
    (chunk,) = new_source(design, form(x[:3]), None).chunks(design.chunk_size)
    assert_close(design.encode(chunk, labelled=False).x, x[:3])
    assert not {"factors", "terms"} & set(vars(design))


def test_a_matrix_with_names():
    res = ols(Y, NamedMatrix(X, list(FRAME)))
    assert_close(res.predict(FRAME.iloc[:, ::-1]), X @ least_squares(X, Y))
