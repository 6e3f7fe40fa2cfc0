"""The tables, the summary and the plots of pooled terms and curves."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from schools import EVERYTHING, fitted, pupils
from scipy import special, stats

from bayeshrink import ShrinkError

DATA = pupils()


@pytest.fixture(scope="module")
def res():
    return fitted(EVERYTHING, DATA)


def test_a_pooled_size_matches_its_exact_posterior():
    """In a balanced one-way layout, that depends on two sums of squares."""
    data = pupils(72, schools=12)
    within = ((data.y - data.groupby("school").y.transform("mean")) ** 2).sum()
    between = 71 * data.y.var() - within
    size, noise = np.exp(
        np.meshgrid(np.linspace(-6, 3, 900), np.linspace(-1, 2, 200), indexing="ij")
    )
    total = noise**2 + 6 * size**2
    height = -60 * np.log(noise) - within / noise**2 / 2 - 5.5 * np.log(total) - between / total / 2
    mass = special.softmax(height + np.log(stats.halfcauchy.pdf(size / noise) * size / noise)).sum(
        1
    )
    expected = np.interp([0.5, 0.025, 0.975], np.cumsum(mass) - mass / 2, size[:, 0])
    found = fitted("y ~ 1 + (1|school)", data).components.loc["(1|school)"]
    assert_allclose(
        found[["size", "lower", "upper"]].astype(float), expected, atol=0.02 * np.ptp(expected)
    )


def test_the_components_account_for_the_effective_coefficients(res):
    table = res.ols.components
    assert table.kind.to_dict() == {"(x|school)": "pooled", "(1|area)": "pooled", "s(z)": "curve"}
    assert_allclose(table.edf.sum() + 3, res.ols.edf)
    bend = np.sin(5 * DATA.z)
    bend -= np.polyval(np.polyfit(DATA.z, bend, 1), DATA.z)
    assert table.lower["s(z)"] < bend.std() < table.upper["s(z)"] < 1.5 * bend.std()


def test_the_spreads_are_in_the_columns_own_units():
    rng = np.random.default_rng(0)
    g, x = np.arange(4000) % 400, rng.normal(10, 2, 4000)
    effects = rng.multivariate_normal([0, 0], [[9, -0.9], [-0.9, 0.25]], 400)
    y = effects[g, 0] + effects[g, 1] * x + rng.normal(size=4000) / 5
    table = fitted("y ~ x + (x|g)", {"y": y, "x": x, "g": g}).group_spreads().loc["(x|g)"]
    assert table.index.tolist() == ["sd(Intercept)", "sd(x)", "corr(Intercept, x)"]
    assert_allclose(table.estimate, [*effects.std(axis=0), np.corrcoef(effects.T)[0, 1]], rtol=0.03)


def test_the_group_effects_are_what_a_level_adds_to_a_prediction(res):
    effects = res.group_effects("school")
    assert effects.rows[effects.effect == "x"].to_dict() == DATA.school.value_counts().to_dict()
    wide = effects.pivot(columns="effect", values="estimate").loc[DATA.school]
    added = res.predict(DATA) - res.predict(DATA.assign(school="new"))
    assert_allclose(added, wide.Intercept.to_numpy() + wide.x.to_numpy() * DATA.x, atol=1e-9)
    assert_allclose((effects.upper - effects.lower) / effects.se, 4, rtol=0.06)


def test_a_group_is_named_in_any_of_its_spellings():
    res = fitted("y ~ x + (1|school/area)", DATA)
    first, *others = map(res.group_effects, ["school:area", "area : school", "(1|school:area)"])
    assert first.index.names == ["school", "area"] and all(map(first.equals, others))
    with pytest.raises(ShrinkError, match="several groups"):
        res.group_effects()
    with pytest.raises(ShrinkError, match="Did you mean 'school'"):
        res.group_effects("schol")


def test_a_plain_model_has_no_components():
    res = fitted("y ~ x", DATA)
    assert res.components.empty and "size" in res.components
    for method in res.group_effects, res.group_spreads, res.plot_components:
        with pytest.raises(ShrinkError, match=r"\(1\|g\)"):
            method()


def test_the_summary_lists_the_components_and_claims_no_guarantee(res):
    text = res.summary().as_text()
    assert max(map(len, text.splitlines())) <= 80
    assert all(name in text for name in (*res.components.index, "corr(Intercept, x)"))
    assert "minimax guarantee does not cover this model" in " ".join(text.split())


def test_a_groups_name_stays_text():
    summary = fitted("y ~ x + (1|Q('<b>_'))", DATA.rename(columns={"school": "<b>_"})).summary()
    assert "<b>" not in summary.as_html() and "<b>_" not in summary.as_latex()


def test_the_plots_draw_the_tables(res):
    ax = res.plot_components()
    assert_allclose(ax.lines[0].get_xdata(), res.components["size"])
    ax, effects = res.plot_group_effects("school", effect="x"), res.group_effects("school")
    slopes = effects.estimate[effects.effect == "x"].sort_values(ascending=False)
    assert_allclose(ax.lines[0].get_xdata(), slopes)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == slopes.index.tolist()
    plt.close("all")
