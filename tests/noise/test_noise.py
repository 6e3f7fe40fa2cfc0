"""noise="t" and variance=."""

import numpy as np
import pytest
from chains import errors
from flats import FORMULA, flats
from numpy.testing import assert_allclose
from scipy import stats

from bayeshrink import ShrinkError, ShrinkOLS
from bayeshrink.core.noise.law import Law

DATA = flats(200, bend=0, spread=0.4, df=3)
NEW = flats(5, seed=1)
MODELS = {
    "t": (FORMULA, {"noise": "t"}),
    "variance": (FORMULA, {"variance": "floor + heating"}),
    "both": ("rent ~ s(area) + age + (1|street)", {"noise": "t", "variance": "mean"}),
    "flexible": (FORMULA + " + (1|street)", {"prior": "flexible"}),
}


def fit(formula=FORMULA, data=DATA, **options):
    return ShrinkOLS.from_formula(formula, data, **options).fit()


@pytest.fixture(scope="module", params=MODELS)
def res(request):
    formula, options = MODELS[request.param]
    return fit(formula, **options)


@pytest.mark.parametrize("tail", [-1.0, 1.0, 3.0, 6.0])
def test_the_lattice_is_students_t(tail):
    law, x = Law(1.0), np.array([0, 0.5, -2, 6.0])
    assert_allclose(law.score(x, 0.0, tail, 0.0).logpdf, stats.t.logpdf(x, law.df(tail)), atol=4e-3)


def test_the_slopes_are_the_densitys():
    law, x, h = Law(2.0), np.array([0.3, -2, 9.0]), 1e-5

    def logpdf(shift=0.0, log_variance=0.0, tail=1.0, skew=0.4):
        scale = np.exp(log_variance / 2)
        return law.score((x - shift) / scale, 0.2 / scale**2, tail, skew).logpdf - log_variance / 2

    found, at = law.score(x, 0.2, 1.0, 0.4), {"shift": 0, "log_variance": 0, "tail": 1, "skew": 0.4}
    slopes = [(logpdf(**{k: v + h}) - logpdf(**{k: v - h})) / (2 * h) for k, v in at.items()]
    assert_allclose(np.c_[found.pull, found.slopes], np.transpose(slopes), atol=1e-6)


@pytest.mark.parametrize("heavy, unequal", [(1, 0), (0, 1), (1, 1)])
def test_predictions_match_a_markov_chain(heavy, unequal):
    shift, cdf, loss = errors(0, 100, heavy, unequal, steps=800)
    assert shift < 0.1 and cdf < 0.02 and abs(loss) < 0.004


def test_densities_quantiles_and_draws_agree(res):
    prediction, q = res.get_prediction(NEW), np.array([[0.01], [0.3], [0.975]])
    y = prediction.ppf(q)
    assert_allclose(prediction.cdf(y), np.broadcast_to(q, y.shape), atol=1e-7)
    slope = (prediction.cdf(y + 1e-4) - prediction.cdf(y - 1e-4)) / 2e-4
    assert_allclose(prediction.pdf(y), slope, rtol=1e-3)
    draws = prediction.rvs(20_000, 0)
    assert_allclose((draws[:, None] < y).mean(axis=0), np.broadcast_to(q, y.shape), atol=0.012)


def test_a_joint_density_is_a_product_of_updated_ones(res):
    one = res.get_prediction(NEW[:1])
    assert_allclose(one.joint_logpdf(NEW.rent[:1]), one.logpdf(NEW.rent[:1])[0], atol=1e-6)
    twins = NEW.iloc[[0, 0]].reset_index(drop=True).assign(street=99)
    pair, far = res.get_prediction(twins), res.predict(twins)[0] + np.array([[1, 1], [1, -1]])
    alike, opposed = (pair.joint_logpdf(y) - pair.logpdf(y).sum() for y in far)
    assert alike > opposed


@pytest.mark.parametrize("formula, options", MODELS.values(), ids=MODELS)
def test_loo_is_near_refitting(formula, options):
    """One step takes a row out of the noise, which leaves an outlier's score a little high."""
    rows = range(0, 200, 25)
    refits = [fit(formula, DATA.drop(i), **options).log_score(DATA[i : i + 1]) for i in rows]
    assert_allclose(fit(formula, **options).loo().log_score[rows], refits, rtol=0.06, atol=0.02)


def test_the_components_find_the_truth():
    table = fit(data=flats(3000, bend=0, spread=0.4, df=3), noise="t", variance="floor").components
    truth = [np.exp(0.4 * 4 / 12**0.5), 3]
    assert table.index.tolist() == ["noise by floor", "degrees of freedom"]
    assert (table.lower < truth).all() and (table.upper > truth).all()
    assert (table.upper / table.lower < 1.4).all()


@pytest.mark.parametrize("typo", [1e3, 1e9])
def test_a_wild_response_hardly_moves_a_t_fit(typo):
    spoilt = DATA.assign(rent=DATA.rent.mask(DATA.index == 7, typo))
    clean = fit(data=DATA.drop(7), noise="t")
    assert (abs(fit(data=spoilt, noise="t").params - clean.params) < 0.5 * clean.bse).all()


def test_known_weights_leave_nothing_for_the_variance_to_find():
    data = flats(2000, bend=0, spread=0.4)
    res = fit(data=data, variance="floor", weights=np.exp(-0.8 * data.floor))
    assert res.components.lower.item() < 1 < res.components.upper.item()


@pytest.mark.parametrize(
    "options, words",
    [
        ({"noise": "cauchy"}, "'normal' or 't'"),
        ({"variance": "flor"}, "floor"),
        ({"variance": DATA.floor}, "weights="),
        ({"variance": "floor", "sigma": 1}, "Drop one"),
        ({"noise": "t", "prior": "stein"}, "Leave prior out"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ShrinkError, match=words):
        fit(**options)


def test_no_guarantee_is_claimed(res):
    assert "guarantee does not cover" in " ".join(str(res.summary()).split())
    with pytest.raises(ShrinkError, match="compare_priors"):
        res.dominance()


@pytest.mark.parametrize("options", [{"prior": "flexible"}, {"variance": "heating", "noise": "t"}])
def test_a_level_with_no_noise_does_not_spoil_the_others(options):
    data = flats(90, bend=0)
    data["rent"] = (5 + data.rent).where(data.heating != "gas", 0.0)
    found = fit("rent ~ heating", data, **options).means("heating")
    groups = data.groupby("heating").rent
    assert (abs(found.estimate - groups.mean()) < groups.sem() + 0.01).all()
    assert_allclose(found.se[1:], groups.sem()[1:], rtol=0.3)


def test_a_joint_density_of_many_rows_is_near_the_chain_of_refits():
    options = {"noise": "t", "variance": "floor", "prior": "flat"}
    data = flats(120, bend=0, spread=0.4, df=3)
    data.loc[60:, "rent"] += 2 * (data.rent - data["mean"])  # The new rows teach a larger noise.
    prediction = fit(data=data[:60], **options).get_prediction(data[60:])
    chain = sum(fit(data=data[:i], **options).log_score(data[i : i + 1]) for i in range(60, 120))
    assert prediction.logpdf(data.rent[60:]).sum() < chain - 15
    assert prediction.joint_logpdf(data.rent[60:]) == pytest.approx(chain, abs=2.5)


@pytest.mark.parametrize("formula, options", MODELS.values(), ids=MODELS)
def test_a_few_large_groups_are_refitted(formula, options):
    data = DATA.assign(street=DATA.street % 4, rent=DATA.rent + 8 * (DATA.street % 4 == 0))
    others, own = data[data.street > 0], data[data.street == 0]
    found = fit(formula, data, **options).loo(groups="street").log_score[own.index].mean()
    assert found == pytest.approx(fit(formula, others, **options).log_score(own), rel=0.01)


def test_a_small_noisy_group_gets_few_degrees_of_freedom():
    y = np.random.default_rng(0).normal(size=25) * np.repeat([4, 1], [5, 20])
    row = fit("y ~ t", {"y": y, "t": np.repeat([1, 0], [5, 20])}, variance="t").tidy().loc["t"]
    assert (row.ols_upper - row.ols) / row.ols_se > stats.t.ppf(0.975, 8)


def test_robust_errors_are_refused_beside_a_model_of_the_noise():
    with pytest.raises(ShrinkError, match="one or the other"):
        ShrinkOLS.from_formula(FORMULA, DATA, noise="t").fit(cov_type="HC3")


def test_weights_that_lead_the_mean_astray_get_a_note():
    x = np.random.default_rng(0).normal(size=150)
    res = fit("y ~ x", {"x": x, "y": np.sin(2 * x) + np.cos(99 * x) / 10}, variance="mean")
    assert res.rsquared < 0 and "much further from" in " ".join(str(res.summary()).split())
