"""Given r, everything is linear algebra, which matrices of rows by rows can check."""

from dataclasses import replace

import numpy as np
import pytest
from blocks import Dense, block_of, fit, pooled_kernel
from numpy.testing import assert_allclose
from scipy import optimize, stats

from bayeshrink.core.hierarchy.held_out import leave_one_out, moments
from bayeshrink.core.hierarchy.nodes import Rule
from bayeshrink.core.hierarchy.tables import residual_ss


def crossed(n, levels, seed=0):
    """Slopes in the first two pools. The last 6 rows are new, and some of their levels too."""
    rng = np.random.default_rng(seed)
    x = np.c_[np.ones(n + 6), rng.normal(1, 2, (n + 6, 2))]
    y, pooled = x.sum(axis=1) + rng.normal(size=n + 6), []
    for count, z in zip(levels, (x[:, :2], x[:, ::2], x[:, :1]), strict=False):
        codes = np.r_[rng.permutation(np.arange(n) % count), rng.permutation([0, 0, 1, -2, -2, -9])]
        y += rng.normal(size=count + 9)[codes]
        pooled.append((codes, z))
    rows = block_of(x, y, pooled, weights=rng.uniform(0.5, 2, n + 6))
    return rows, rows.take(np.arange(n)), rows.take(np.arange(n, n + 6))


def at_mode(posterior):
    hierarchy = posterior.component
    only = Rule(hierarchy.nodes.mode[None], np.ones(1))
    return replace(
        posterior,
        component=replace(hierarchy, nodes=hierarchy.nodes._replace(fine=only, kept=only)),
    )


def kernel_of(hierarchy, rows):
    def kernel(r):
        parts = zip(hierarchy.pools, hierarchy.system.variances.roots(r[None]), strict=True)
        roots = [pool.whitening @ root[0] for pool, root in parts]
        return sum(pooled_kernel(*t, a @ a.T) for t, a in zip(rows.pooled, roots, strict=True))

    return kernel


CASES = {"one pool": (40, [7]), "three": (60, [5, 12, 4]), "sparse": (500, [400, 130])}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    rows, train, new = crossed(*CASES[request.param])
    posterior = at_mode(fit(train, partitions=3, most=1))
    hierarchy = posterior.component
    assert hierarchy.system.eliminated.sparse == (request.param == "sparse")
    return posterior, Dense(train, new, kernel_of(hierarchy, rows)), hierarchy.nodes.mode


def test_means_covariances_and_the_joint_density(case):
    posterior, dense, r = case
    new, hierarchy = dense.new, posterior.component
    _, mean, covariance = dense.given(r)
    rows, projection = posterior.basis.rows(new), posterior.predict(new)
    assert_allclose(projection.mean, mean, atol=1e-7)
    assert_allclose(projection.variance(obs=True), covariance.diagonal(), rtol=1e-7)
    noise = np.diag(hierarchy.scale * new.noise)
    assert_allclose(hierarchy.covariance(rows) + noise, covariance, atol=1e-7)

    parts = [new.take(part) for part in np.split(np.arange(6), 3)]
    joint = hierarchy.joint_logpdf((posterior.basis.rows(part), part) for part in parts)
    assert_allclose(joint, stats.multivariate_t(mean, covariance, df=dense.df).logpdf(new.y), 1e-7)

    mixing = np.random.default_rng(0).normal(size=(3, 6))
    mixed = hierarchy.project(rows.mixed(mixing))
    assert_allclose(mixed.mean, mixing @ mean, atol=1e-7)
    expected = (mixing @ (covariance - noise) @ mixing.T).diagonal()
    assert_allclose(mixed.variance(obs=False), expected, rtol=1e-6)


def test_draws_have_that_covariance_and_repeat(case):
    posterior, dense, r = case
    _, mean, covariance = dense.given(r)
    rows = posterior.basis.rows(dense.new)
    draws = posterior.component.draw(4000, np.random.default_rng(0))
    means = draws.means(rows)
    assert_allclose(draws.means(rows.mixed(np.eye(6)[4:])), means[:, 4:], atol=1e-9)
    root = np.linalg.cholesky(covariance * dense.df / (dense.df - 2))
    standard = np.linalg.solve(root, (means + draws.errors(rows, dense.new) - mean).T)
    assert_allclose(standard @ standard.T / 4000, np.eye(6), atol=0.08)


def test_the_evidence_and_its_mode(case):
    posterior, dense, r = case
    system = posterior.component.system
    points = r + np.random.default_rng(0).normal(size=(3, len(r)))
    expected = [dense.given(point)[0] for point in points]
    assert_allclose(np.diff(system.evidence(points)[0]), np.diff(expected), atol=1e-6)
    steps = 0.2 * np.vstack([np.eye(len(r)), -np.eye(len(r))])
    assert system.log_posterior(r + steps)[0].max() < system.log_posterior(r[None])[0][0]


def test_the_residuals_and_the_effective_coefficients(case):
    posterior, dense, _ = case
    train, hierarchy = dense.train, posterior.component
    squares = train.weights @ (train.y - posterior.mean(train)) ** 2
    assert_allclose(residual_ss(posterior), squares, rtol=1e-7)
    leverages = posterior.predict(train).variance(obs=False) * train.weights / hierarchy.scale
    assert_allclose(hierarchy.edf, leverages.sum(), rtol=1e-7)


def test_newtons_method_finds_what_a_general_optimiser_does():
    rng = np.random.default_rng(3)
    x = np.c_[np.ones(80), rng.normal(size=(80, 2))]
    y = np.sin(2 * x[:, 1]) + x[:, 2] + rng.normal(size=8)[np.arange(80) % 8] + rng.normal(size=80)
    rows = block_of(x, y, [(np.arange(80) % 8, x[:, :1])], x.T[1:])
    hierarchy = fit(rows, ridge=True).component
    found = optimize.minimize(lambda r: -hierarchy.system.log_posterior(r[None])[0][0], np.zeros(4))
    assert_allclose(hierarchy.nodes.mode, found.x, atol=0.03)


@pytest.mark.parametrize("by", ["row", "level", "third"])
def test_leaving_out_matches_dense_quadrature_on_the_other_rows(by):
    rng, n = np.random.default_rng(4), 24
    codes, x = np.r_[np.arange(n - 1) % 6, 6], np.c_[np.ones(n), rng.normal(size=n)]
    y = x[:, 1] + 1.5 * rng.normal(size=7)[codes] + rng.normal(size=n)
    rows = block_of(x, y, [(codes, x[:, :1])], weights=np.resize([0.5, 1.5], n))
    groups = {"row": np.arange(n), "level": codes, "third": np.arange(n) % 3}[by]
    posterior = fit(rows)
    found = leave_one_out(posterior, [rows], None if by == "row" else groups)

    log_sd = np.arange(-8, 5, 0.25)
    for group in np.unique(groups)[-3:]:
        order, out = np.argsort(groups == group, kind="stable"), groups == group
        same = pooled_kernel(codes[order], x[:, :1], [[1.0]])
        dense = Dense(rows.take(~out), rows.take(out), lambda r, same=same: np.exp(2 * r) * same)
        mean, cdf, logpdf = dense.mixture(log_sd, log_sd - np.log1p(np.exp(2 * log_sd)))
        assert_allclose(found[:, out], [y[out] - mean, logpdf, cdf], atol=3e-3)
    assert_allclose(moments(posterior, rows, groups)[0], found[0], atol=0.03)


def test_large_groups_are_fitted_again():
    rng, n = np.random.default_rng(5), 1500
    codes, x = np.arange(n) % 30, np.c_[np.ones(n), rng.normal(size=n)]
    rows = block_of(x, rng.normal(size=30)[codes] + rng.normal(size=n), [(codes, x[:, :1])])
    out = np.arange(n) < n // 2
    found = leave_one_out(fit(rows), [rows], out.astype(int))[1, out]
    held = rows.take(out)
    expected = fit(rows.take(~out)).predict(held).logpdf(np.arange(len(held)), held.y)
    assert_allclose(found, expected, atol=1e-4)
