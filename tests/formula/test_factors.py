"""Matrices as terms, pooled factors, and rows that the training rows say nothing of."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from gardens import garden, model_of
from numpy.testing import assert_allclose, assert_array_equal

from bayeshrink import DataError
from bayeshrink.data.columns import as_series
from bayeshrink.data.frames import Frame
from bayeshrink.data.sources import InMemory
from bayeshrink.formula.binding import Bound
from bayeshrink.formula.design import Factor
from bayeshrink.formula.expression import Expression
from bayeshrink.formula.shapes import ordered_levels
from bayeshrink.formula.survey import survey

DATA = garden()


def chunk_of(data, columns):
    (chunk,) = Frame(data).table(columns).chunks(10**6)
    return chunk


@pytest.mark.parametrize("wrap", [np.array, lambda frame: frame[::-1]], ids=["array", "frame"])
def test_a_matrix_is_one_term(wrap):
    data = DATA.assign(x=DATA.x.mask(DATA.index == 4))
    given = {"y": data.y, "g": data.g, "X": wrap(data[["x", "z"]])}
    res, want = model_of("y ~ g * X", given).fit(), model_of("y ~ g * (x + z)", data).fit()
    assert {"X[0]", "X[1]"} < set(res.params.index)
    assert_allclose(res.predict(given), want.predict(data))
    with pytest.raises(DataError, match="'X' has 3 column"):
        res.predict({"g": ["a"], "X": np.ones((1, 3))})


def test_a_matrix_of_the_callers():
    X = DATA[["x", "z"]].to_numpy()
    for ours, plain in (("X", "x + z"), ("X[:, 1]", "z"), ("X.sum(axis=1)", "I(x + z)")):
        res, want = model_of(f"y ~ {ours}", DATA[["y"]]).fit(), model_of(f"y ~ {plain}", DATA).fit()
        assert_allclose(res.predict({"X": X[:3]}), want.fittedvalues[:3])


@pytest.mark.parametrize(
    "term", ["pd.cut(k, 2)", "pd.cut(k, 2, labels=False)", "k.map(x.groupby(k).mean())"]
)
def test_a_row_outside_what_was_learned_is_unseen(term):
    res = model_of(f"y ~ {term}", DATA).fit()
    assert_allclose(
        res.predict({"k": [DATA.k[0], 99]}, unseen="nan"), [res.fittedvalues[0], np.nan]
    )
    with pytest.raises(DataError, match='unseen="nan"'):
        res.predict({"k": [99]})


def pooled_factor(values):
    bound = Bound(Expression("g", "c0", ["g"]), pooled=True)
    (shape,), types = survey(InMemory(Frame({"g": values}).table(["g"])), [bound], "drop")
    return Factor(bound.expression, ordered_levels(bound, shape, types), pooled=True)


@pytest.mark.parametrize("convert", [np.array, lambda k: k.astype(str), pd.Categorical])
def test_a_pooled_factor_has_many_sorted_levels(convert):
    values = convert(np.random.default_rng(0).integers(0, 9000, 40_000))
    levels, codes = np.unique(np.asarray(values), return_inverse=True)
    factor = pooled_factor(values)
    assert factor.levels == levels.tolist()
    chunks = Frame({"g": values}).table(["g"]).chunks(7000)
    assert_array_equal(np.concatenate([factor.encode(chunk) for chunk in chunks]), codes)


def test_many_labels_with_gaps_from_any_library():
    rng = np.random.default_rng(0)
    names = (
        pd.Series(rng.integers(0, 9000, 20_000)).map("id{}".format).mask(rng.random(20_000) < 0.1)
    )
    for data in (
        {"g": names},
        {"g": names.astype("category")},
        pl.from_pandas(names.to_frame("g")),
    ):
        chunks = Frame(data).table(["g"]).chunks(6000)
        read = np.concatenate(
            [as_series(chunk.columns["g"]).astype(object).fillna("") for chunk in chunks]
        )
        assert_array_equal(read, names.fillna(""))


def test_an_unseen_group_has_a_code_of_its_own():
    factor = pooled_factor(np.array([5, 3]))
    a = factor.encode(chunk_of({"g": [3, 7, 8, 7]}, ["g"]))
    b = factor.encode(chunk_of({"g": [8.0, 5.0]}, ["g"]))
    assert (a[0], b[1]) == (0, 1)
    assert 0 > a[1] == a[3] != a[2] == b[0] < 0


def test_unseen_rows_can_be_left_out():
    design = model_of("y ~ g + bs(x, df=4)", DATA).design
    new = {"g": [None, "a", "new", "b", "c"], "x": [3, 3, 3, 99, 4]}
    block = design.encode(chunk_of(new, ["g", "x"]), False, unseen="nan")
    want = design.encode(chunk_of({"g": ["a", "c"], "x": [3, 4]}, ["g", "x"]), False)
    assert_array_equal(block.where, [1, 4])
    assert_allclose(block.matrix, want.matrix)
    assert block.incomplete == 1
    with pytest.raises(DataError, match=r'unseen="nan".*\(1\|g\)'):
        design.encode(chunk_of(new, ["g", "x"]), False)
