"""Predictions from pooled terms, by dense quadrature and by a Markov chain."""

import itertools

import numpy as np
from blocks import Dense, answers, block_of, fit, pooled_kernel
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


def quadrature(rows, train, new, sigma=None):
    unit = train.noise.size / (1 / train.noise).sum()

    def kernel(log_sd):
        terms = zip(rows.pooled, log_sd, strict=True)
        return sum(pooled_kernel(*term, [[unit * np.exp(2 * r)]]) for term, r in terms)

    axis = np.arange(-10, 7, 0.1) if len(rows.pooled) == 1 else np.arange(-11, 5, 0.35)
    points = np.array(list(itertools.product(axis, repeat=len(rows.pooled))))
    return Dense(train, new, kernel, sigma).mixture(points, log_prior(points).sum(axis=1))


def chain(rows, train, new, steps):
    """For correlated slopes and a crossed factor: the answers of ten independent batches."""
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
    for step in rng.normal(size=(steps, 60, 4)) * [0.5, 0.5, 0.7, 0.35]:
        trial = r + step
        trial[:, 3] = np.arcsin(np.sin(trial[:, 3] * np.pi / 2)) * 2 / np.pi  # Reflected at 1.
        proposed = height(trial)
        moved = np.log(rng.uniform(size=60)) < proposed - current
        r, current = np.where(moved[:, None], trial, r), np.where(moved, proposed, current)
        chains.append(r)
    batches = np.array(chains[steps // 8 :: 8]).swapaxes(0, 1).reshape(10, -1, 4)
    return np.array([dense.mixture(batch) for batch in batches])


def by_quadrature(seed, levels, sizes):
    rows, train, new = sample(seed, levels, sizes)
    return _errors(train, new, quadrature(rows, train, new))


def by_chain(seed, steps):
    rows, train, new = sample(seed, [7, 4], [0.7, 1.0], slope=True)
    return _errors(train, new, chain(rows, train, new, steps).mean(axis=0))


def _errors(train, new, expected):
    """The root mean square error in the mean, over its standard error; the largest in the cdf;
    and the loss in log score."""
    posterior = fit(train)
    mean, cdf, logpdf = np.subtract(expected, answers(posterior, new))
    shift = np.sqrt(np.mean(mean**2 / posterior.predict(new).variance(obs=False)))
    return shift, np.abs(cdf).max(), logpdf.mean()
