import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from bayeshrink import ShrinkError, ShrinkMeans, ShrinkOLS, ShrinkResults, ShrinkWarning, datasets

pytestmark = pytest.mark.filterwarnings("error:constrained_layout")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label().startswith(label))
    return found.get_data()


def ticks(axis):
    return [tick.get_text() for tick in axis.get_ticklabels()]


def assert_legible(ax):
    """The legend and the labels lie within the figure, and the legend clear of the data."""
    ax.figure.canvas.draw()
    page = ax.figure.bbox.padded(1)
    for part in ax.get_legend(), ax.xaxis.label, ax.yaxis.label, *ax.texts:
        box = part.get_window_extent()
        assert not box.width or all(page.contains(*corner) for corner in box.corners())
    assert ax.get_legend().get_window_extent().y0 >= ax.bbox.y1
    assert ax.bbox.width > 0.4 * page.width


def test_coefficients_stand_beside_least_squares(crime, fit_crime):
    res = fit_crime(prior="ridge")
    ols, ax = smf.ols(res.model.formula, crime).fit(), res.plot_coefficients(alpha=0.1)
    assert ticks(ax.yaxis) == list(res.params.index[1:])
    assert_allclose(line(ax, "Shrunken, 90%")[0], res.params.iloc[1:])
    assert_allclose(line(ax, "OLS, 90%")[0], ols.params.iloc[1:])
    credible, confidence = (np.array(bars.get_segments())[:, :, 0] for bars in ax.collections)
    assert_allclose(credible, res.credible_int(0.1).iloc[1:])
    assert_allclose(confidence, ols.conf_int(0.1).iloc[1:])

    ax = res.plot_coefficients(names="urban", standardize=True)
    assert_allclose(line(ax, "Shrunken")[0], res.params["urban"] * crime.urban.std(ddof=0))


def test_the_line_averages_over_the_other_columns(crime, fit_crime):
    res = fit_crime("poverty + urban + white")
    ax = res.plot_prediction("poverty", at={"urban": 10})
    x, mean = line(ax, "Predictive mean")
    held = {"urban": 10, "white": crime.white.mean()}
    expected = res.get_prediction(pd.DataFrame({"poverty": x, **held})).summary_frame()
    assert_allclose(mean, expected["mean"])
    for band, kind in zip(ax.collections, ["obs", "mean"], strict=True):
        band = band.get_paths()[0].vertices[:, 1]
        assert_allclose(band.min(), expected[f"{kind}_ci_lower"].min())
        assert_allclose(band.max(), expected[f"{kind}_ci_upper"].max())
    assert ax.texts[0].get_text() == "At urban = 10; averaged over white"
    assert_allclose(line(ax, "Data")[1], res.predict(crime.assign(**held)) + res.resid)
    assert_allclose(line(res.plot_prediction("poverty", adjust=False), "Data")[1], crime.murder)
    assert res.plot_prediction("poverty", ax) is ax
    bare = res.plot_prediction("poverty", points=False)
    assert len(bare.lines) == len(bare.collections) == 1


def test_an_interaction_is_averaged_or_drawn_by_group():
    penguins = datasets.load("penguins")
    res = ShrinkOLS.from_formula("body_mass_g ~ species * sex * bill_depth_mm", penguins).fit()
    assert_allclose(line(res.plot_prediction("sex"), "Predictive")[1], res.means("sex").estimate)
    ax, table = res.plot_prediction("sex", by="species"), res.means("sex", by="species")
    assert_allclose(line(ax, "species = Gentoo")[1], table.estimate["Gentoo"])
    assert_allclose([bar.get_y() for bar in ax.patches], table.lower)
    assert_legible(ax)

    ax = res.plot_prediction("bill_depth_mm", by=["species", "sex"])
    x, mean = line(ax, "species = Gentoo, sex = male")
    males = penguins.query("species == 'Gentoo' and sex == 'male'")
    assert_allclose(mean, res.predict(males.iloc[[0] * len(x)].assign(bill_depth_mm=x)))
    assert_allclose(ax.lines[-2].get_data(), [males.bill_depth_mm, males.body_mass_g])
    assert_legible(ax)
    with pytest.raises(ShrinkError, match="over 12 lines"):
        res.plot_prediction("sex", by="bill_depth_mm")


def test_rows_with_a_gap_on_the_axis_are_not_drawn(crime, fit_crime):
    res = fit_crime("urban.fillna(50)", crime.assign(urban=crime.urban.mask(crime.index < 5)))
    assert len(line(res.plot_prediction("urban"), "Data")[0]) == 46
    assert len(line(res.plot_residuals(x="urban"), "Residual")[0]) == 46


def test_an_empty_cell_leaves_a_gap():
    res = ShrinkOLS.from_formula("body_mass_g ~ species * island", datasets.load("penguins")).fit()
    with pytest.warns(ShrinkWarning, match="'Biscoe', 'Chinstrap'"):
        ax = res.plot_prediction("species", by="island")
    assert list(np.isnan(line(ax, "island = Biscoe")[1])) == [False, True, False]


def test_residuals_show_a_bend_and_allow_for_weights(crime, fit_crime):
    res = fit_crime()
    assert_allclose(line(res.plot_residuals(), "Residual"), [res.fittedvalues, res.resid])
    ax = fit_crime(weights="urban", data=crime.assign(urban=crime.urban + 1)).plot_residuals()
    assert "scaled" in ax.get_ylabel()
    assert_legible(ax)

    x = np.linspace(-1, 1, 401)
    data = pd.DataFrame({"x": x, "y": x**2, "w": np.resize([1, 4, 16], 401), "side": x > 0})
    res = ShrinkOLS.from_formula("y ~ x + side", data, weights="w").fit()
    ax = res.plot_residuals(x="x")
    assert_allclose(line(ax, "Residual"), [x, res.resid * np.sqrt(data.w / 4)])
    at, mean = line(ShrinkOLS.from_formula("y ~ x", data).fit().plot_residuals(x="x"), "Local")
    assert_allclose(mean, at**2 - 1 / 3, atol=0.01)
    assert ticks(res.plot_residuals(x="side").xaxis) == ["False", "True"]


def test_levels_keep_their_order_and_their_points():
    penguins, order = datasets.load("penguins"), ["Gentoo", "Adelie", "Chinstrap"]
    penguins["species"] = pd.Categorical(penguins.species, order)
    res = ShrinkOLS.from_formula("body_mass_g ~ species", penguins, prior="flat").fit()
    ax, means = res.plot_prediction("species"), penguins.groupby("species", observed=True)
    assert ticks(ax.xaxis) == order
    assert_allclose(line(ax, "Predictive mean")[1], means.body_mass_g.mean())
    x, y = line(ax, "Data")
    assert_allclose(pd.Series(y).groupby(np.round(x)).mean(), means.body_mass_g.mean())


@pytest.mark.parametrize("x", ["day", "zoned", "elapsed", "flag", "code"])
def test_dates_booleans_and_coded_factors(x):
    day, rng = (
        pd.Series(pd.date_range("2020-01-01", periods=60, freq="7D")),
        np.random.default_rng(0),
    )
    data = pd.DataFrame({"day": day, "flag": day.dt.day > 9, "code": day.dt.month % 3})
    data["zoned"] = day.dt.tz_localize("UTC").sample(frac=1, random_state=0).array
    data["elapsed"] = pd.to_timedelta(rng.uniform(0, 9, 60), unit="D")
    data["y"] = rng.normal(size=60)
    res = ShrinkOLS.from_formula("y ~ day + zoned + elapsed + flag + C(code)", data).fit()
    ax = res.plot_prediction(x)
    assert_legible(ax)
    assert np.isfinite(line(ax, "Predictive mean")[1]).all() and len(line(ax, "Data")[0]) == 60


def test_a_stream_is_sampled_evenly():
    x = np.linspace(0, 1, 12_000)
    data = pd.DataFrame({"x": x, "y": np.sin(9 * x)})
    res = ShrinkOLS.from_formula("y ~ x", lambda: (data[:7000], data[7000:])).fit()
    x, y = line(res.plot_prediction("x"), "Data")
    assert len(x) == 5000 and abs(x.mean() - 0.5) < 0.02
    assert_allclose(y, np.sin(9 * x))


def test_risk_rises_from_the_closed_form_and_shows_the_worst_loss(crime, fit_crime):
    res = fit_crime(sigma=2)
    ax = res.plot_risk()
    assert_allclose(line(ax, "Least squares")[1], 3 * np.log(2))
    assert_allclose(line(ax, "Stein")[1][0], 1.5 * np.log(2))
    assert_allclose(line(ax, "This fit")[1], res.risk().risk, atol=0.005)

    report, (_, worst) = res.dominance(crime[:2]), line(res.plot_risk(crime[:2]), "In the worst")
    assert worst.max() - report.minimax_risk == pytest.approx(report.worst_excess, rel=0.1)


def test_calibration_is_the_excess_of_the_pit_values(fit_crime):
    res = fit_crime()
    levels, excess = line(res.plot_calibration(), "Leave-one-out, 51 rows")
    assert_allclose(levels + excess, (res.loo().pit.to_numpy()[:, None] <= levels).mean(axis=0))


@pytest.mark.parametrize("size", [None, (3.4, 3.0)], ids=["default", "journal column"])
def test_nothing_is_clipped(fit_crime, size):
    res = fit_crime(sigma=2)
    plots = res.plot_coefficients, res.plot_risk, res.plot_calibration, res.plot_residuals
    for plot in (*plots, lambda ax: res.plot_prediction("white", ax=ax)):
        given = plt.subplots(figsize=size, layout="constrained")[1] if size else None
        ax = plot(ax=given)
        assert given in (ax, None)
        assert_legible(ax)


def test_long_and_hostile_names_are_drawn_as_text(hostile, fit_crime):
    assert_legible(hostile.plot_coefficients(standardize=True))  # "$y^$" is not valid mathtext.
    assert_legible(hostile.plot_prediction(hostile.params.index[1]))
    long = fit_crime("C(urban > 50, Treatment(reference=True)) * standardize(poverty)")
    assert_legible(long.plot_coefficients())


def test_without_least_squares(wide):
    ax = wide.plot_coefficients()
    assert len(ticks(ax.yaxis)) == 30 and "30 of 100" in ax.get_ylabel()
    assert [text.get_text() for text in ax.get_legend().texts] == ["Shrunken, 95% credible"]
    for drawn in ax, wide.plot_prediction("x_040"), wide.plot_calibration():
        assert_legible(drawn)
    with pytest.raises(ShrinkError, match="least squares"):
        wide.plot_risk()


def test_a_loaded_fit_plots_or_says_what_it_needs(crime, fit_crime, tmp_path):
    res = fit_crime(sigma=2)
    res.save(tmp_path / "fit")
    loaded = ShrinkResults.load(tmp_path / "fit")
    assert_allclose(line(loaded.plot_coefficients(), "OLS"), line(res.plot_coefficients(), "OLS"))
    assert_allclose(
        line(loaded.plot_prediction("white", data=crime), "Predictive"),
        line(res.plot_prediction("white"), "Predictive"),
    )
    assert_allclose(line(loaded.plot_risk(), "Least squares")[1], 3 * np.log(2))
    with pytest.raises(ShrinkError, match="data="):
        loaded.plot_prediction("white")
    with pytest.raises(ShrinkError, match="training rows"):
        loaded.plot_calibration()


def test_normal_means():
    res = ShrinkMeans([1, 0.2, -1, 2], 1.0).fit()
    assert_allclose(line(res.plot_coefficients(), "OLS")[0], [1, 0.2, -1, 2])
    assert_allclose(line(res.plot_risk(1 / 3), "Least squares")[1], 2 * np.log(4))


def test_a_wrong_name_is_named(fit_crime):
    res = fit_crime()
    with pytest.raises(ShrinkError, match="Did you mean 'poverty'"):
        res.plot_coefficients(names=["povrty"])
    with pytest.raises(ShrinkError, match="no predictor column 'violent'"):
        res.plot_prediction("white", at={"violent": 1})
    with pytest.raises(ShrinkError, match="being varied"):
        res.plot_prediction("white", at={"white": 1})


def test_missing_matplotlib_says_what_to_install(fit_crime, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"bayeshrink\[plot\]"):
        fit_crime().plot_coefficients()
