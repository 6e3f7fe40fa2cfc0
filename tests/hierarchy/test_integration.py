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
        return sum(pooled_kernel(*term, [[unit * np.exp(2 * r)]]) for term, r in terms)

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
        """Of one point, or of a stack of them."""
        a, b, c = np.exp(r[..., :3].T)
        covariance = np.array([[a * a, a * b * r.T[3]], [a * b * r.T[3], b * b]]).T
        return pooled_kernel(first, z, covariance) + pooled_kernel(*second, np.array([[c * c]]).T)

    def height(r):
        prior = log_prior(r[:, :3]).sum(axis=1) + np.log1p(-(r[:, 3] ** 2))
        return dense.evidence(kernel(r)[:, :40, :40]) + prior

    dense, rng, chains = Dense(train, new, kernel), np.random.default_rng(0), []
    r, current = np.zeros((60, 4)), np.full(60, -np.inf)
    for step in rng.normal(size=(240, 60, 4)) * [0.5, 0.5, 0.7, 0.35]:
        trial = r + step
        trial[:, 3] = np.arcsin(np.sin(trial[:, 3] * np.pi / 2)) * 2 / np.pi  # Reflected at 1.
        proposed = height(trial)
        moved = np.log(rng.uniform(size=60)) < proposed - current
        r, current = np.where(moved[:, None], trial, r), np.where(moved, proposed, current)
        chains.append(r)
    posterior = fit(train)
    batches = np.array(chains[30::8]).swapaxes(0, 1).reshape(10, -1, 4)
    estimates = np.array([dense.mixture(batch) for batch in batches])
    miss = np.abs(answers(posterior, new) - estimates.mean(axis=0))
    allowed = np.full(miss.shape, 0.01)
    allowed[0] *= np.sqrt(posterior.predict(new).variance(obs=True))
    assert (miss < allowed + 3 * stats.sem(estimates)).all()
