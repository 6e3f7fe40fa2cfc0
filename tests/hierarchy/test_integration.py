"""The integration over the variances, against dense quadrature and a Markov chain."""

import itertools

import numpy as np
import pytest
from blocks import Dense, answers, block_of, fit, pooled_kernel
from numpy.testing import assert_allclose
from scipy import stats

from bayeshrink.core.hierarchy.scales import POOLED_SCALE


def sample(seed, levels, sizes, n=40, slope=False, weighted=False):
    """n training rows and 8 new ones, of which the last two share a level that is new."""
    rng = np.random.default_rng(seed)
    x = np.c_[np.ones(n + 8), rng.normal(2, 1, n + 8)]
    y, pooled = x @ [3, 1] + rng.normal(size=n + 8), []
    for count, size in zip(levels, sizes, strict=True):
        codes = np.r_[rng.permutation(np.arange(n) % count), rng.integers(count, size=6), -2, -2]
        z = x if slope and not pooled else x[:, :1]
        y += size * (rng.normal(size=(count + 2, z.shape[1]))[codes] * z).sum(axis=1)
        pooled.append((codes, z))
    rows = block_of(x, y, pooled, weights=rng.uniform(0.5, 4, n + 8) if weighted else None)
    return rows, rows.take(np.arange(n)), rows.take(np.arange(n, n + 8))


def log_prior(log_sd):
    return stats.halfcauchy(scale=POOLED_SCALE).logpdf(np.exp(log_sd)) + log_sd


def assert_close(found, expected, tolerance):
    for got, want, times in zip(found, expected, (1, 1, 4), strict=True):
        assert_allclose(got, want, atol=times * tolerance, rtol=0)


@pytest.mark.parametrize("sigma, weighted", [(None, False), (0.8, True), (None, True)])
@pytest.mark.parametrize("levels, sizes", [([6], [0]), ([4], [3]), ([8, 5], [1, 0.3])])
def test_one_or_two_variances_match_dense_quadrature(levels, sizes, sigma, weighted):
    rows, train, new = sample(1, levels, sizes, weighted=weighted)
    unit = train.noise.size / (1 / train.noise).sum()

    def kernel(log_sd):
        terms = zip(rows.pooled, log_sd, strict=True)
        return sum(pooled_kernel(*term, unit * np.exp(2 * r)) for term, r in terms)

    axis = np.arange(-10, 7, 0.1) if len(levels) == 1 else np.arange(-11, 5, 0.35)
    points = np.array(list(itertools.product(axis, repeat=len(levels))))
    expected = Dense(train, new, kernel, sigma).mixture(points, log_prior(points).sum(axis=1))

    posterior = fit(train, sigma=sigma)
    assert_close(answers(posterior, new), expected, 2e-3)
    fine = posterior.component.on(posterior.component.nodes.fine)
    assert_close(answers(type(posterior)(fine, posterior.basis, 2), new), expected, 1e-4)


def test_correlated_slopes_and_a_crossed_factor_match_a_markov_chain():
    rows, train, new = sample(2, [7, 4], [0.7, 1.0], slope=True)
    (first, z), second = rows.pooled
    z = np.c_[z[:, 0], (z[:, 1] - train.x[:, 1].mean()) / train.x[:, 1].std()]

    def kernel(r):
        sd, correlation = np.exp(r[:3]), np.array([[1, r[3]], [r[3], 1]])
        covariance = np.outer(sd[:2], sd[:2]) * correlation
        return pooled_kernel(first, z, covariance) + pooled_kernel(*second, sd[2] ** 2)

    def height(r):
        if abs(r[3]) >= 1:
            return -np.inf
        sizes = r[:3] - np.log1p((np.exp(r[:3]) / POOLED_SCALE) ** 2)
        return dense.given(r)[0] + sizes.sum() + np.log1p(-(r[3] ** 2))

    dense, rng, chain = Dense(train, new, kernel), np.random.default_rng(0), []
    r, current = np.zeros(4), -np.inf
    for step in rng.normal(size=(8000, 4)) * [0.4, 0.5, 0.55, 0.3]:
        if np.log(rng.uniform()) < (proposed := height(r + step)) - current:
            r, current = r + step, proposed
        chain.append(r)
    posterior = fit(train)
    found, expected = np.array(answers(posterior, new)), np.array(dense.mixture(chain[200::5]))
    # The chain's own error reaches 1% of a prediction's.
    error = np.sqrt(posterior.predict(new).variance(obs=True))
    assert_allclose((found[0] - expected[0]) / error, 0, atol=0.03)
    assert_allclose(found[1:], expected[1:], atol=0.02)
