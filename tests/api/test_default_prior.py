"""The default is the paper's prior where that applies. Standardised priors ignore the coding."""

import numpy as np
import pandas as pd
import pytest
from farms import DATA, farms, fit
from numpy.testing import assert_allclose

from bayeshrink import Ridge, ShrinkError, ShrinkOLS, ShrinkWarning, Stein


def fingerprints(distinct, repeats, columns):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(distinct + 20, columns))).add_prefix("x")
    x = pd.concat([x[:repeats], x], ignore_index=True)
    data = x.assign(y=x.x0 + rng.normal(size=len(x)))
    return data[:-20], data[-20:]


@pytest.mark.parametrize("shape", [(20, 0, 19), (20, 0, 60), (20, 6, 60), (20, 20, 30)])
def test_wide_data_gets_ridge_and_no_tests(shape):
    train, new = fingerprints(*shape)
    res = fit("y ~ .", train)
    assert res.prior == Ridge() and res.pvalues.isna().all()
    assert_allclose(res.predict(new), fit("y ~ .", train.iloc[:, ::-1], prior="ridge").predict(new))
    assert "prior is ridge" in str(res.summary()) and "dominates" not in str(res.summary())
    for prior in "stein", "adaptive":
        with pytest.raises(ShrinkError, match='prior="ridge"'):
            res.with_prior(prior)


def test_aliased_columns_alone_do_not_make_data_wide():
    dummies = pd.get_dummies(DATA.soil, dtype=float).assign(const=1.0)
    gap = DATA[(DATA.soil != "sand") | (DATA.side != "east")]
    for res in ShrinkOLS(DATA.crop, dummies).fit(), fit("crop ~ soil * side", gap):
        assert isinstance(res.prior, Stein) and len(res.aliased) == 1


def test_a_minimax_prior_is_refused_for_a_pooled_term():
    assert "has a pooled term" in " ".join(str(fit("crop ~ rain + (1|soil)").summary()).split())
    with pytest.raises(ShrinkError, match=r'pooled term.*"ridge" or "flat"'):
        fit("crop ~ rain + (1|soil)", prior="stein")


CODINGS = [
    {"a": "soil", "b": "side", "c": "seed"},
    {"a": "C(soil, Sum)", "b": "C(side, Treatment('west'))", "c": "C(seed, Helmert)"},
    {"a": "C(soil, Treatment('sand'))", "b": "C(side, Diff)", "c": "C(seed, Poly)"},
]


@pytest.mark.parametrize("prior", ["adaptive", "ridge"])
@pytest.mark.parametrize("toward", [None, "0", "{a}"])
@pytest.mark.parametrize(
    "right",
    [
        "{a} * {b} * {c}",
        "0 + {a} * {b} + rain",
        "{a} / {b} + {c}:sun",
        "{a} * rain * {b}",
        "{a} + poly(rain, 2) * {b}",
        "{a} + {b}:{c}",
    ],
)
def test_predictions_are_free_of_the_contrasts(right, toward, prior):
    first, *rest = (
        fit(
            f"crop ~ {right}".format(**c),
            farms(90),
            prior=prior,
            toward=toward and toward.format(**c),
        )
        .get_prediction(farms(8, seed=1))
        .summary_frame()
        for c in CODINGS
    )
    for table in rest:
        assert_allclose(table, first, rtol=1e-6)


@pytest.mark.parametrize("prior", ["adaptive", "ridge"])
def test_so_they_are_with_an_empty_cell(prior):
    gap = DATA[(DATA.soil != "clay") | (DATA.side != "east")]
    found = [fit("crop ~ {a} * {b}".format(**c), gap, prior=prior).predict() for c in CODINGS]
    assert_allclose(found[1:], [found[0]] * 2, rtol=1e-7)


def test_an_interaction_has_the_prior_of_centred_cell_effects():
    """By dense algebra: each term's centred indicators, scaled to unit variance when balanced."""
    a, b = (pd.get_dummies(DATA[name]).to_numpy(float) for name in ("soil", "side"))
    ka, kb = ((m - 1 / (k := m.shape[1])) @ (m - 1 / k).T * k / (k - 1) for m in (a, b))
    centre = np.eye(len(DATA)) - 1 / len(DATA)
    want = np.linalg.eigvalsh(centre @ (ka + kb + ka * kb) @ centre)[::-1][:5]
    axes = fit("crop ~ soil * side", prior="ridge").solution.rotated.theta.mixture.axes
    assert_allclose(axes.variances / axes.variances.sum(), want / want.sum())


@pytest.mark.parametrize("value", [0.0, 4.0])
def test_a_column_that_never_varied_gets_no_effect_and_no_interval(value):
    res = fit("crop ~ rain + law + sun", DATA.assign(law=value), prior="ridge")
    without = fit("crop ~ rain + sun", prior="ridge")
    assert res.params["law"] == 0 and res.credible_int().loc["law"].isna().all()
    assert_allclose(res.bse.dropna(), without.bse)
    want = without.get_prediction(DATA[:3]).summary_frame()
    assert_allclose(res.get_prediction(DATA[:3].assign(law=value)).summary_frame(), want)
    with pytest.warns(ShrinkWarning, match="never varied in the training rows: 'law'"):
        assert_allclose(res.get_prediction(DATA[:3].assign(law=100)).summary_frame(), want)


@pytest.mark.parametrize("columns", [60, 400])
def test_with_no_spare_row_standard_errors_still_match_the_intervals(columns):
    train, _ = fingerprints(40, 0, columns)
    prediction = fit("y ~ .", train).get_prediction()
    assert_allclose(np.ptp(prediction.conf_int(obs=True), axis=1) / 4, prediction.se_obs, rtol=0.25)
