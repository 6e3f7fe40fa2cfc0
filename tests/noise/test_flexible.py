"""prior="flexible"."""

import pickle

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from flats import FORMULA, against_a_chain, flats, flexible
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bayeshrink import ShrinkOLS, ShrinkResults

DATA, NEW = flats(spread=0.3, df=4), flats(50, seed=1)


@pytest.fixture(scope="module")
def res():
    return flexible(DATA)


def said(res):
    return " ".join(str(res.summary()).split())


def table(res, new=NEW):
    return res.get_prediction(new).summary_frame().to_numpy()


def test_the_nodes_match_a_markov_chain():
    shift, cdf, loss = against_a_chain(0, 200, 600)
    assert shift < 0.15 and cdf < 0.05 and loss < 0.01


@pytest.mark.parametrize(
    "truth, words",
    [
        ({}, "missed: the effect of area bends."),
        ({"bend": 0}, "Nothing was clearly missed"),
        ({"bend": 0, "product": 0.3}, "missed: age interacts with floor."),
        ({"bend": 0, "spread": -0.4}, "missed: the noise falls with floor."),
        ({"bend": 0, "df": 2.5}, "missed: the tails are heavy"),
    ],
)
def test_the_summary_says_what_was_missed(truth, words):
    text = said(flexible(flats(600, **truth)))
    assert words in text.replace("floor interacts with age", "age interacts with floor")


def test_what_the_formula_has_is_not_missed():
    assert "Nothing was clearly" in said(flexible(flats(600), "rent ~ s(area) + age + heating"))


def test_it_gains_where_there_is_something_to_find_and_loses_little_elsewhere():
    for truth, least in ({"spread": 0.3, "df": 4}, 0.25), ({"bend": 0}, -0.015):
        res, new = flexible(flats(**truth)), flats(4000, seed=2, **truth)
        gain = res.log_score(new) - res.ols.log_score(new)
        assert gain > least
        found = res.compare_priors().loc["flexible"]
        assert abs(found.gain - gain) < 3 * found.gain_se + 0.005


def test_the_coefficients_come_closest_to_the_fitted_mean(res):
    line = ShrinkOLS.from_formula(FORMULA, DATA.assign(rent=res.fittedvalues), prior="flat").fit()
    assert_allclose(res.params, line.params, atol=1e-8)
    assert_allclose(res.pvalues, ShrinkOLS.from_formula(FORMULA, DATA).fit().pvalues)


def test_beyond_the_data_it_is_straight_and_ever_less_sure(res):
    far = res.get_prediction(NEW.iloc[[0] * 4].assign(area=[100, 200, 300, 400]))
    assert_allclose(np.diff(far.predicted_mean, 2), 0, atol=1e-6)
    assert (np.diff(far.se_mean) > 0).all()


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.floats(-6, 6), st.floats(-6, 6), st.permutations(["area", "age", "floor", "heating"]))
def test_units_and_orders_do_not_matter(log_x, log_y, terms):
    def changed(data):
        heating = pd.Categorical(data.heating, ["wood", "gas", "oil"])
        return data.assign(
            area=(7 - data.area) * 10**log_x, rent=data.rent * 10**log_y, heating=heating
        )

    other = flexible(changed(DATA[:80].sample(frac=1, random_state=0)), "rent ~ " + "+".join(terms))
    assert_allclose(table(other, changed(NEW)) / 10**log_y, table(flexible(DATA[:80])), atol=1e-5)


@pytest.mark.parametrize("rows", [300, 10_500])
def test_every_source_gives_the_same_fit(rows):
    data, formula, passes = flats(rows, spread=0.3, df=4), "rent ~ area + heating", []

    def stream():
        passes.append(1)
        return (data[start : start + 4000] for start in range(0, rows, 4000))

    want = table(flexible(data, formula))
    for source in stream, pl.from_pandas(data), dd.from_pandas(data, npartitions=3):
        assert_allclose(table(flexible(source, formula)), want, atol=1e-6)
    assert len(passes) <= 10


def test_copies_predict_and_leave_out_alike(res, tmp_path):
    res.save(tmp_path / "fit")
    loaded, copy = ShrinkResults.load(tmp_path / "fit"), pickle.loads(pickle.dumps(res))
    for other in loaded, copy:
        assert_allclose(table(other), table(res), atol=1e-9)
        assert said(other) == said(res)
    assert_allclose(copy.loo(), res.loo())


def test_a_file_does_not_grow_with_the_rows(tmp_path):
    for rows in 11_000, 33_000:
        flexible(flats(rows), "rent ~ area + age").save(tmp_path / str(rows))
    small, large = ((tmp_path / name).stat().st_size for name in ("11000", "33000"))
    assert large < 1.1 * small


def test_many_columns_and_levels_get_a_bounded_addition():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(160, 200))).add_prefix("x")
    data["g"] = (np.arange(160) % 40).astype(str)
    data["y"] = 4 * data.x0 + data.x1 + rng.normal(size=160)
    res = flexible(data[:100], "y ~ . - g + C(g)")
    assert res.solution.richer.state.flexed.added.width <= 400
    assert res.log_score(data[100:]) > res.with_prior("ridge").log_score(data[100:]) + 0.3


def test_the_plot_sets_the_noise_on_the_responses_scale(res):
    ax, sizes = res.plot_components(), res.components
    added, noise, typical = (line.get_xdata() for line in ax.lines)
    assert_allclose(added, sizes["size"][~sizes.kind.isin(["noise", "tails"])])
    assert_allclose(noise, sizes["size"][sizes.kind == "noise"] * typical[0])
    assert ax.get_yticklabels()[-1].get_text().startswith("tails: t on")
    plt.close("all")


@pytest.mark.parametrize("seed", range(3))
def test_many_columns_of_noise_give_no_false_gain(seed):
    rng = np.random.default_rng(seed)
    res = ShrinkOLS(rng.normal(size=50), np.c_[np.ones(50), rng.normal(size=(50, 500))]).fit()
    table = res.compare_priors()
    assert table.recommended == "ridge" and (table.rows == 50).all()
    assert res.with_prior("flexible").scale == pytest.approx(res.scale, rel=0.5)


def test_under_skewed_noise_a_mean_is_about_as_unsure_as_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    res = flexible({"x": x, "y": x + rng.exponential(size=400)}, "y ~ x")
    table, draws = res.tidy(), res.sample_params(4000, 0)
    assert_allclose(table.se, table.ols_se, rtol=0.25)
    assert_allclose([draws.std(), (table.upper - table.lower) / 3.93], [table.se] * 2, rtol=0.05)
    assert_allclose(np.sqrt(np.diag(res.cov_params())), table.se)
    prediction = res.get_prediction({"x": [2.0]})
    assert_allclose(np.mean(prediction.rvs(20_000, 0) < prediction.ppf(0.05)), 0.05, atol=0.006)
