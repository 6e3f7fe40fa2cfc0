"""An independent route to the posterior, for any prior that is a mixture of normals.

It works with n-by-n covariance matrices in the observations' space, on a fixed grid. The package
works with triangular factors in the coefficients' space, on nodes placed from the data.
"""

import numpy as np
from scipy import optimize, special, stats


class Dense:
    """y ~ N(free a, s^2 (I + shrunk K shrunk')), with a flat, and K one of `covariances`."""

    def __init__(self, free, shrunk, y, covariances, log_weights, df, sigma=None):
        self.data = free, shrunk, y, covariances, log_weights
        self.df, self.sigma = df, sigma
        # Take the free columns out with error contrasts, as REML does.
        q, r = np.linalg.qr(free, mode="complete")
        p0 = free.shape[1]
        x, e = q[:, p0:].T @ shrunk, q[:, p0:].T @ y
        # The spectral form of each I + x K x' stays accurate when K is huge.
        roots = np.linalg.cholesky(covariances)
        u, s, vt = np.linalg.svd(x @ roots)
        k, self._saturated = s.shape[1], np.linalg.matrix_rank(x) == len(e)
        turned, back = u.transpose(0, 2, 1) @ e, roots @ vt.transpose(0, 2, 1)
        squares = (turned[:, :k] ** 2 / (1 + s**2)).sum(1) + (turned[:, k:] ** 2).sum(1)
        slopes = np.einsum("kij,kj->ki", back[:, :, :k], s / (1 + s**2) * turned[:, :k])
        left = np.ones((len(s), shrunk.shape[1]))
        left[:, :k] = 1 / (1 + s**2)
        self._slope_root = back * np.sqrt(left)[:, None, :]
        self._solver = np.linalg.pinv(free)
        self.means = np.c_[(y - slopes @ shrunk.T) @ self._solver.T, slopes]

        log_w = log_weights - np.log1p(s**2).sum(1) / 2 - np.log(np.abs(np.diag(r))).sum()
        log_w = log_w - len(y) / 2 * np.log(2 * np.pi)
        if sigma is None:
            log_w += special.gammaln(df / 2) - df / 2 * np.log(squares / 2)
            self.noise, self.law = squares / df, stats.t(df)
        else:
            log_w += -squares / (2 * sigma**2) - len(y) * np.log(sigma)
            self.noise, self.law = np.full(len(s), sigma**2), stats.norm()
        self.log_evidence = special.logsumexp(log_w)
        self.weights = np.exp(log_w - self.log_evidence)
        self.params = self.weights @ self.means

    def components(self, row, noise):
        """`row` lists the free columns first."""
        shrunk, p0 = self.data[1], len(self._solver)
        through = row[:p0] @ self._solver
        variance = through @ through + (
            ((row[p0:] - through @ shrunk) @ self._slope_root) ** 2
        ).sum(1)
        return self.means @ row, np.sqrt(self.noise * (noise + variance))

    def se(self, row):
        location, scale = self.components(row, 0)
        squares = scale**2 + (location - self.params @ row) ** 2
        precision = 1 if self._saturated else 1 / self.noise  # If saturated, it has no mean.
        return np.sqrt(np.average(squares, weights=self.weights * precision))

    def cdf(self, row, value, noise=1):
        return self._cdf(*self.components(row, noise), value)

    def _cdf(self, location, scale, value):
        used = self.weights > 1e-15
        return self.weights[used] @ self.law.cdf((value - location[used]) / scale[used])

    def ppf(self, row, q, noise=1):
        location, scale = self.components(row, noise)
        middle, reach = self.params @ row, 300 * (self.weights @ scale)
        miss = lambda value: self._cdf(location, scale, value) - q  # noqa: E731
        return optimize.brentq(miss, middle - reach, middle + reach, xtol=1e-12)

    def joint_logpdf(self, rows, values):
        free, shrunk, y, covariances, log_weights = self.data
        p0, rows = free.shape[1], np.atleast_2d(rows)
        both = Dense(
            np.r_[free, rows[:, :p0]],
            np.r_[shrunk, rows[:, p0:]],
            np.r_[y, values],
            covariances,
            log_weights,
            self.df + len(rows),
            self.sigma,
        )
        return both.log_evidence - self.log_evidence


def _residual_gram(free, shrunk):
    rest = shrunk - free @ (np.linalg.pinv(free) @ shrunk)
    return rest.T @ rest


def stein(free, shrunk, y, sigma=None, exponent=None, scale=None):
    (n, d), log_g = shrunk.shape, np.arange(-45, 75, 0.25)
    exponent = d - 2 if exponent is None else exponent
    scale = np.linalg.inv(_residual_gram(free, shrunk)) if scale is None else scale
    covariances = np.exp(log_g)[:, None, None] * scale
    df = n - free.shape[1] - d + exponent
    return Dense(free, shrunk, y, covariances, (d - exponent) / 2 * log_g, df, sigma)


def ridge(free, shrunk, y, sigma=None):
    (n, d), log_g = shrunk.shape, np.arange(-25, 45, 0.25)
    unit = np.diag(n / d / np.diag(_residual_gram(free, shrunk)))
    log_weights = stats.betaprime(2, 0.5, scale=0.25).logpdf(np.exp(log_g)) + log_g
    covariances = np.exp(log_g)[:, None, None] * unit
    return Dense(free, shrunk, y, covariances, log_weights, n - free.shape[1], sigma)


def adaptive(free, shrunk, y, sigma=None):
    n, d = shrunk.shape
    gram = _residual_gram(free, shrunk)
    lengths = np.outer(*[np.sqrt(np.diag(gram))] * 2)
    correlation = gram / lengths
    leading = (
        correlation
        @ correlation
        / lengths
        / (np.trace(correlation @ correlation @ correlation) / d)
    )
    log_t = np.arange(np.log(0.25), 20, (2 + 0.3 * d) ** -0.5)
    log_g, log_t = (a.ravel() for a in np.meshgrid(np.arange(-20, 22, 0.35), log_t))
    covariances = np.exp(log_g)[:, None, None] * np.linalg.inv(gram)
    covariances = covariances + np.exp(log_t)[:, None, None] * leading
    return Dense(free, shrunk, y, covariances, log_g + log_t / 4, n - free.shape[1] - 2.5, sigma)
