"""Verdicts are never contradicted by the risk."""

import dense
import numpy as np
import pytest
from designs import regression, with_constant
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bayeshrink import Ridge, ShrinkOLS, Stein, Targeted


def random_case(seed, kind, d, df, known):
    rng = np.random.default_rng(seed)
    x = with_constant(regression(seed, d + 1 + df, d, correlation=rng.choice([0, 1, 5])))
    rows = rng.choice([1, 3, d, 5 * d, 200])
    new = with_constant(regression(seed + 1, rows, d)) * np.exp(
        rng.choice([0, 1]) * rng.normal(size=d + 1)
    )
    new = [None, new, new * 10, new / 10][rng.choice(4, p=[0.25, 0.45, 0.15, 0.15])]
    priors = {
        "weak": Stein(rng.uniform(0.05, 1.5)),
        "scaled": Stein(rng.uniform(0.1, d - 2), rng.uniform(0.3, 1, d)),
        "targeted": Targeted(new),
        "fixed": Ridge(1.0),
    }
    y = x @ rng.normal(size=d + 1) * 0.3 + rng.normal(size=len(x))
    return ShrinkOLS(y, x, prior=priors.get(kind, kind), sigma=1.0 if known else None).fit(), new


def contradiction(res, new, seed):
    """Truths at which a claim of the report fails; none, if all is well."""
    report = res.dominance(new)
    if report.verdict == "not dominant":
        worst = res.risk(report.worst_params, new, seed=seed + 1)
        agrees = (
            abs(worst.gain + report.worst_excess) < 5 * np.hypot(worst.se, report.worst_se) + 1e-6
        )
        return [] if agrees and worst.gain < 0 else [worst]
    if not report.minimax:
        return []
    d = len(res.params)
    directions = np.random.default_rng(seed).normal(size=(2, d))
    directions[0] = (
        np.linalg.solve(res.ols.cov_params(), np.ones(d))
        if new is None
        else (
            res.ols.cov_params() @ np.linalg.svd(new * res.ols.bse.to_numpy())[2][0] / res.ols.bse
        )
    )
    curves = [res.risk_curve(new, signals=[0, 3, 10, 100], direction=v) for v in directions]
    return [curve for curve in curves if (curve.gain < -4.5 * curve.se - 1e-12).any()]


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(
        ["stein", "weak", "scaled", "targeted", "targeted", "adaptive", "ridge", "fixed"]
    ),
    st.integers(3, 12),
    st.sampled_from([1, 2, 3, 5, 12, 60]),
    st.booleans(),
)
def test_verdicts_hold_on_random_designs(seed, kind, d, df, known):
    res, new = random_case(seed, kind, d, df, known)
    assert not contradiction(res, new, seed)
    if kind == "targeted":
        assert res.dominance(new).minimax


@pytest.mark.parametrize("d, df, sigma", [(3, 1, None), (6, 3, None), (15, 30, None), (8, 5, 1.0)])
def test_adaptive_is_nowhere_worse_on_the_training_design(d, df, sigma):
    train = regression(0, d + 1 + df, d, correlation=3)
    res = ShrinkOLS.from_formula("y ~ .", train, prior="adaptive", sigma=sigma).fit()
    report = res.dominance()
    assert (report.verdict, report.evidence) == ("dominates", "theorem" if sigma else "numerical")
    x = train.drop(columns="y")
    axes = np.linalg.eigh(x.corr())[1].T / x.std().to_numpy()
    for axis in (axes[0], axes[-1], axes[0] + axes[-1]):
        curve = res.risk_curve(signals=[0, 4, 15, 300], direction=np.r_[0, axis])
        assert (curve.gain > -4 * curve.se).all() and curve.gain[0] > 0.1


def test_targeted_is_the_prior_of_theorem_4_2():
    train, new = regression(1, 15, 6), regression(2, 12, 6)
    x, future = with_constant(train), with_constant(new)
    removed = np.linalg.inv(x.T @ x) - np.linalg.inv(x.T @ x + future.T @ future)
    want = dense.stein(x[:, :1], x[:, 1:], train.y.to_numpy(), 1.0, scale=removed[1:, 1:])
    res = ShrinkOLS.from_formula("y ~ .", train, prior=Targeted(new), sigma=1.0).fit()
    assert_allclose(res.params, want.params, atol=1e-7)


def test_targeted_shrinks_only_what_the_new_rows_inform():
    train, new = regression(3, 30, 8), regression(4, 4, 8)
    res = ShrinkOLS.from_formula("y ~ .", train, prior=Targeted(new), sigma=1.0).fit()
    moved = np.linalg.solve(res.ols.cov_params(), res.params - res.ols.params)
    assert 5 < res.edf < 9 and moved[0] == pytest.approx(0, abs=1e-9)
    report = res.dominance(new)
    assert (report.verdict, report.evidence) == ("dominates", "theorem")
    assert report.effective_dim == pytest.approx(4)
    assert_allclose(res.with_prior(Targeted(new[:2])).params, res.ols.params)


def test_a_ridge_penalty_loses_without_bound():
    report = (
        ShrinkOLS.from_formula("y ~ .", regression(5, 20, 4), prior=Ridge(5), sigma=1)
        .fit()
        .dominance()
    )
    assert report.minimax is False and report.unbounded


def test_the_report_is_in_the_responses_units():
    train, new = regression(6, 20, 5), regression(7, 3, 5) * 3
    plain, scaled = (
        ShrinkOLS.from_formula("y ~ .", train.assign(y=train.y * unit)).fit().dominance(new)
        for unit in (1, 1e6)
    )
    assert plain.verdict == "not dominant"
    assert scaled.worst_excess == pytest.approx(plain.worst_excess)
    assert_allclose(scaled.worst_params, 1e6 * plain.worst_params)


@pytest.mark.parametrize("seed", range(3))
def test_the_worst_loss_is_the_bottom_of_the_curve(seed):
    res = ShrinkOLS.from_formula("y ~ .", regression(8, 20, 4), prior=Stein(3.5), sigma=1).fit()
    bottom = res.risk_curve(signals=np.arange(2, 7, 0.5)).gain.min()
    assert res.dominance(seed=seed).worst_excess == pytest.approx(-bottom, abs=0.01)


def test_the_mean_row_says_nothing_of_the_slopes():
    train = regression(9, 20, 4)
    report = ShrinkOLS.from_formula("y ~ .", train, sigma=1).fit().dominance(train.mean())
    assert (report.verdict, report.effective_dim) == ("equal", 0)
