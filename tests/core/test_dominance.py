"""Verdicts are never contradicted by the risk."""

import dense
import numpy as np
import pytest
from designs import regression, with_constant
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

from bayeshrink import Prior, Ridge, ShrinkOLS, Stein, Targeted
from bayeshrink.core.priors.mixture import ScaleMixture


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
    assert 0 <= report.plausible_excess <= report.worst_excess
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


@pytest.mark.parametrize("sigma", [None, 1.0])
def test_the_default_ridges_loss_levels_off(sigma):
    res = ShrinkOLS.from_formula("y ~ .", regression(5, 180, 1), prior="ridge", sigma=sigma).fit()
    report, far = res.dominance(), res.risk_curve(signals=[1e4, 1e7])
    assert not report.unbounded and far.gain[1] == pytest.approx(far.gain[0], abs=1e-4)
    assert report.worst_excess > -far.gain[1] - 4 * np.hypot(far.se[1], report.worst_se)


class Laplace(Prior):
    """An exponential g gives exponential tails."""

    proper = True

    def mixture(self, canonical):
        return ScaleMixture.scaled(canonical.axes(), lambda log_g: log_g - np.exp(log_g))


@pytest.mark.parametrize("sigma", [None, 1.0])
def test_exponential_tails_lose_without_bound_only_if_sigma_is_estimated(sigma):
    res = ShrinkOLS.from_formula("y ~ .", regression(5, 20, 3), prior=Laplace(), sigma=sigma).fit()
    near, far = -res.risk_curve(signals=[10, 100]).gain
    assert res.dominance().unbounded == (far > 1.5 * near) == (sigma is None)


def test_even_a_tiny_penalty_loses_without_bound():
    res = ShrinkOLS.from_formula("y ~ .", regression(5, 20, 4), prior=Ridge(1e-9)).fit()
    assert res.dominance().unbounded


@pytest.mark.parametrize("seed", range(4))
def test_the_plausible_loss_is_the_largest_in_the_confidence_region(seed):
    """A fixed penalty's risk has a closed form, which an optimiser can search."""
    train, new = regression(seed, 25, 5, correlation=2), regression(seed + 9, 6, 5)
    res = ShrinkOLS.from_formula("y ~ .", train, prior=Ridge(10), sigma=1).fit()
    report, center = res.dominance(new), res.ols.params.to_numpy()
    root = np.linalg.cholesky(res.ols.cov_params()) * stats.chi2.ppf(0.99, 6) ** 0.5
    assert np.linalg.norm(np.linalg.solve(root, report.plausible_params - center)) < 1 + 1e-6
    assert res.risk(report.plausible_params, new).gain == pytest.approx(-report.plausible_excess)

    x, future, penalty = with_constant(train), with_constant(new), np.diag([0.0, *[10] * 5])

    def gain(u):
        beta, total = center + root @ u / np.linalg.norm(u), 0.0
        for sign, gram in ((-1, x.T @ x), (1, x.T @ x + future.T @ future)):
            cov = np.linalg.inv(gram)[1:, 1:]
            spread = cov + np.linalg.inv(penalty[1:, 1:])
            misfit = np.trace(np.linalg.solve(spread, cov + np.outer(beta[1:], beta[1:])))
            total -= sign * (np.linalg.slogdet(spread)[1] + misfit) / 2
        return total

    starts = np.random.default_rng(0).normal(size=(4, 6))
    largest = -min(optimize.minimize(gain, start).fun for start in starts)
    assert 0.95 * largest < report.plausible_excess < largest + 1e-6


@pytest.mark.parametrize("copies", [1, 200])
def test_the_loss_for_each_row_is_the_rise_in_squared_error(copies):
    """It does not fade as the rows are repeated, though the joint loss for each row does."""
    train, new = regression(0, 30, 4), regression(1, 3, 4)
    res = ShrinkOLS.from_formula("y ~ .", train, prior=Ridge(5), sigma=1).fit()
    x, rows = with_constant(train), with_constant(new)
    kept = np.linalg.solve(x.T @ x + np.diag([0.0, *[5] * 4]), x.T @ x)
    cov, center = res.ols.cov_params().to_numpy(), res.ols.params.to_numpy()
    root = np.linalg.cholesky(cov) * stats.chi2.ppf(0.99, 5) ** 0.5
    ols, ridge = (1 + np.trace(a @ cov @ a.T) / 3 for a in (rows, rows @ kept))

    def error(u):
        beta = center + root @ u / np.linalg.norm(u)
        return ridge + np.mean((rows @ (kept @ beta - beta)) ** 2)

    starts = np.random.default_rng(0).normal(size=(4, 5))
    worst = -min(optimize.minimize(lambda u: -error(u), start).fun for start in starts)
    report = res.dominance(new.iloc[np.tile(range(3), copies)])
    assert report.plausible_loss.share == pytest.approx(worst / ols - 1, rel=0.05)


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


def test_with_one_spare_row_a_prior_that_dominates_can_lose_in_squared_error():
    train = regression(0, 12, 10, signal=0.5)
    res = ShrinkOLS.from_formula("y ~ .", train).fit()
    report, x, s = res.dominance(), with_constant(train), res.ols.scale**0.5
    mean, rng = x @ report.plausible_loss_params.to_numpy(), np.random.default_rng(0)
    fits = [ShrinkOLS(mean + s * rng.normal(size=12), x).fit() for _ in range(600)]
    errors = [[np.mean((x @ r.params - mean) ** 2) for r in (f, f.ols)] for f in fits]
    rise = np.subtract(*np.transpose(errors)) / (s * s * (1 + 11 / 12))
    assert report.verdict == "dominates" and "only for the log score" in report.advice
    assert abs(report.plausible_loss.share - rise.mean()) < 3 * stats.sem(rise) < rise.mean()
