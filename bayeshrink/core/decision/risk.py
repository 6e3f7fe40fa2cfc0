"""The Kullback-Leibler risk of the joint predictive density of some future rows."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ...arrays import Array
from ..numerics.student import log_gamma_ratio
from ..posterior.evidence import Evidence, Noise
from ..posterior.nodes import NodePosterior
from ..priors.future import Future
from . import knots

BATCHES = 32  # Independent batches of draws, whose spread gives the standard error.
_FEWEST_PAIRS, _MOST_PAIRS = 16, 256  # Antithetic pairs in a batch.
_NATS = (9.0, 12.5, 16.0)  # Precisions of the quadrature inside a simulation.


class Gain(NamedTuple):
    """The flat prior's risk less this prior's."""

    value: float
    se: float

    @property
    def is_loss(self) -> bool:
        return self.value < -4 * self.se

    def wanted_se(self, precision: float) -> float:
        """`precision`, in proportion past 2 nats; or less, if that leaves the sign in doubt."""
        sign_clear = self.value / 3 if self.value > 0 else -self.value / 6
        return min(precision * max(1, abs(self.value) / 2), sign_clear)


class Risk:
    """Risks at any true theta, which is given on the shrunk axes in units of the true sigma.

    The gain is E log M(both samples) - E log M(training sample), where M is the mean of the prior
    density under the flat-prior posterior (equation 16; the paper's 7).
    """

    def __init__(
        self,
        posterior: NodePosterior,
        df: int,
        future: Future,
        seed: int,
        assumed_sigma: float = 1.0,
        adaptive: bool = False,
    ) -> None:
        """`assumed_sigma` is a known sigma over the true one. `adaptive` says that the prior is."""
        self.posterior, self.future, self.seed = posterior, future, seed
        self.k = posterior.mixture.seen
        self.sigma = None if posterior.noise.sigma is None else assumed_sigma
        self.df = np.inf if self.sigma else float(df)
        self._draws = cache(self._make_draws)
        self._regression = cache(self._make_regression)
        if self.k:
            _, self._sd, self._vt = np.linalg.svd(future.remaining(posterior.shrunk), False)
            self._proportional = np.ptp(self._sd) <= 1e-12 * self._sd[0]
            self._before = Evidence(posterior.mixture)
            a = self._vt / self._sd[:, None]
            self._after = Evidence(posterior.mixture, 1 / self._sd[0] if self._proportional else a)
        self._knotted = adaptive and self.k >= knots.FEWEST_AXES

    @cached_property
    def _knots(self) -> tuple[knots.KnotEvidence, knots.KnotEvidence]:
        """Before and after. They have the same nodes, so that most of their errors cancel."""
        mixture, floor = self.posterior.mixture, self._sd[-1] ** 2
        turn, variance = (np.eye(self.k), floor) if self._proportional else (self._vt.T, None)
        return (
            knots.KnotEvidence(mixture, turn, 1.0, floor),
            knots.KnotEvidence(mixture, turn * self._sd, variance, floor),
        )

    @property
    def flat(self) -> float:
        """The flat prior's risk, which is constant, and is the minimax risk."""
        risk, m = np.log1p(self.future.information).sum() / 2, self.future.m
        if self.sigma:
            return float(risk + self._misspecification)
        return float(risk + _noise_entropy((self.df + m) / 2) - _noise_entropy(self.df / 2))

    @property
    def plug_in(self) -> float:
        """The risk of the normal density at the least-squares estimates."""
        m, trace, df = self.future.m, self.future.information.sum(), self.df
        if self.sigma:
            return float(trace / (2 * self.sigma**2) + self._misspecification)
        if df <= 2:
            return np.inf
        log_variance = special.digamma(df / 2) - np.log(df / 2)
        return float(m * (log_variance - 1) + (m + trace) * df / (df - 2)) / 2

    @property
    def _misspecification(self) -> float:
        ratio = (self.sigma or 1.0) ** -2
        return self.future.m / 2 * (ratio - 1 - np.log(ratio))

    def gain(self, theta: Array, draws: int | None = None, precision: float = 0.002) -> Gain:
        """Unless `draws` is given, add them until the sign is clear and the error is small."""
        if (exact := self._closed_form(theta)) is not None:
            return Gain(exact, 0.0)
        if draws is not None:
            return self._simulate(theta, max(1, draws // (2 * BATCHES)), _NATS[0])
        for nats in _NATS:  # The quadrature must be much finer than the gain is small.
            gain = self._simulate(theta, _FEWEST_PAIRS, nats)
            if abs(gain.value) > 50 * _quadrature_error(nats):
                break
        pairs, most = _FEWEST_PAIRS, _MOST_PAIRS if self.k <= 100 else _MOST_PAIRS // 4
        while pairs < most:
            wanted = max(gain.wanted_se(precision), 2 * self._numerical_error(nats))
            if gain.se <= wanted:
                break
            pairs = min(most, pairs * 2 ** int(np.ceil(np.log2(1.2 * (gain.se / wanted) ** 2))))
            gain = self._simulate(theta, pairs, nats)
        return gain

    def _simulate(self, theta: Array, pairs: int, nats: float) -> Gain:
        means = (
            self._differences(theta, (pairs, BATCHES), nats).reshape(2, BATCHES, -1).mean((0, 2))
        )
        se = np.hypot(means.std(ddof=1) / np.sqrt(BATCHES), self._numerical_error(nats))
        return Gain(float(means.mean()), float(se))

    def _numerical_error(self, nats: float) -> float:
        return _quadrature_error(nats) + self._knotted * self.k * knots.ERROR

    def rough_gain(self, theta: Array, careful: bool = False) -> float:
        """For a search: few draws, the same at every theta, and independent of those of `gain`."""
        if (exact := self._closed_form(theta)) is not None:
            return exact
        pairs = 256 if careful else 48
        if len(self.posterior.mixture.base) == 1:  # With few nodes, draws are cheap.
            pairs *= 8
        return float(self._differences(theta, (pairs, 1), _NATS[0] - 1).mean())

    def gradient(self, theta: Array) -> Array:
        """Of the gain, roughly. By Stein's lemma, log M's mean slope is its regression on b."""
        shape = max(256, 3 * self.k), 1
        odd = (
            np.array([[1, -1] @ m.reshape(2, -1) for m in self._log_ms(theta, shape, _NATS[0] - 1)])
            / 2
        )
        before, after = odd @ self._regression(shape)
        slope = after / self._sd - before
        return slope if self._proportional else self._vt.T @ slope

    def _make_regression(self, shape: tuple[int, int]) -> Array:
        errors = self._draws(*shape)[0]
        return np.asarray(np.linalg.solve(errors @ errors.T, errors).T, float)

    def _closed_form(self, theta: Array) -> float | None:
        mixture = self.posterior.mixture
        if not self.k:
            return 0.0
        if self.sigma and mixture.log_density is None and len(mixture.base) == 1:
            # One normal prior: log M is quadratic in the estimate, whose covariance is I or W.
            def mean_log_m(cov: Array) -> float:
                total = cov + np.diag(mixture.base[0, : self.k])
                misfit = np.trace(np.linalg.solve(total, cov + np.outer(theta, theta)))
                return -(np.linalg.slogdet(total)[1] + misfit / (self.sigma or 1.0) ** 2) / 2

            return float(
                mean_log_m((self._vt.T * self._sd**2) @ self._vt) - mean_log_m(np.eye(self.k))
            )
        stein = mixture.kernel if not mixture.base.any() else None
        if stein and self.sigma and self._proportional and not theta.any():
            return float(-stein.exponent * np.log(self._sd[0]))  # M scales as a power.
        return None

    def _make_draws(self, pairs: int, batches: int) -> tuple[Array, Array, Array]:
        """Latin hypercube batches: an error for each pair, and each draw's RSS before and after."""
        rng = np.random.default_rng([self.seed, pairs, batches])
        strata = rng.permuted(np.tile(np.arange(pairs), (self.k + 1, batches, 1)), axis=2)
        uniform = ((strata + rng.uniform(1e-12, 1, strata.shape)) / pairs).reshape(self.k + 1, -1)
        errors = special.ndtri(uniform[1:])
        if self.sigma:
            return errors, np.ones(2 * pairs * batches), np.ones(2 * pairs * batches)
        halves = np.array([[self.df], [self.df + self.future.m]]) / 2
        before, after = np.tile(2 * special.gammaincinv(halves, uniform[0]), 2)
        return errors, before, after

    def _differences(self, theta: Array, shape: tuple[int, int], nats: float) -> Array:
        before, after = self._log_ms(theta, shape, nats)
        return after - before

    def _log_ms(self, theta: Array, shape: tuple[int, int], nats: float) -> tuple[Array, Array]:
        """log M of each draw, before and after the future rows, up to a common constant."""
        errors, rss_before, rss_after = self._draws(*shape)
        extra, m = self.posterior.mixture.extra_df, self.future.m
        before = Noise(self.sigma, self.df + extra, rss_before)
        after = Noise(self.sigma, self.df + m + extra, rss_after)
        signal = (theta @ theta + self.k) / before.variance(np.zeros(1)).min()
        if self._knotted and signal < knots.WIDEST * self._sd[-1] ** 2:
            first, second = (
                evidence.log_marginal(theta, errors, noise, nats, rough=nats <= _NATS[0])
                for evidence, noise in zip(self._knots, (before, after), strict=True)
            )
        else:
            first, second = self._log_marginals(theta, errors, before, after, nats)
        if self.sigma:
            return first, second

        def noise_part(df: float, rss: Array) -> Array:
            return log_gamma_ratio(df / 2, extra / 2) - extra / 2 * np.log(rss / 2)

        return first + noise_part(self.df, rss_before), second + noise_part(self.df + m, rss_after)

    def _log_marginals(
        self, theta: Array, errors: Array, before: Noise, after: Noise, nats: float
    ) -> tuple[Array, Array]:
        errors = np.hstack([errors, -errors])
        if self._proportional:
            first, second = errors + theta[:, None], errors + (theta / self._sd[0])[:, None]
        else:
            first = self._vt.T @ errors + theta[:, None]
            second = errors + (self._vt @ theta / self._sd)[:, None]
        return (
            self._before.log_marginal(first, before, nats),
            self._after.log_marginal(second, after, nats) - np.log(self._sd).sum(),
        )


class SquaredError(Risk):
    """Its gain is the fall in the posterior mean's squared error, as a share of least squares'.

    The future must be the rows' `average_row`. That the gain is even in theta, and where it is
    least, are much as for the log score, so the same search serves.
    """

    def _closed_form(self, theta: Array) -> float | None:
        return None if self.k else 0.0

    def _numerical_error(self, nats: float) -> float:
        return _quadrature_error(nats)

    @cached_property
    def _root(self) -> Array:
        return self.future.removed(self.posterior.shrunk)

    def _misses(self, theta: Array, shape: tuple[int, int], nats: float) -> tuple[Array, Array]:
        """Of least squares, and of the posterior mean, in each draw."""
        errors, rss, _ = self._draws(*shape)
        errors, extra = np.hstack([errors, -errors]), self.posterior.mixture.extra_df
        b, noise = errors + theta[:, None], Noise(self.sigma, self.df + extra, rss)
        return self._root @ errors, self._root @ (errors - b * self._before.removed(b, noise, nats))

    def _differences(self, theta: Array, shape: tuple[int, int], nats: float) -> Array:
        plain, shrunken = self._misses(theta, shape, nats)
        return (plain * plain - shrunken * shrunken).sum(axis=0)

    def gradient(self, theta: Array) -> Array:
        """By Stein's lemma, with the estimate's distribution moved and the truth held; and then
        the reverse."""
        shape = max(256, 3 * self.k), 1
        _, shrunken = self._misses(theta, shape, _NATS[0] - 1)
        odd = [1, -1] @ (shrunken * shrunken).sum(axis=0).reshape(2, -1) / 2
        return 2 * self._root.T @ shrunken.mean(axis=1) - odd @ self._regression(shape)


def _quadrature_error(nats: float) -> float:
    return 3 * np.exp(-nats)


def _noise_entropy(x: float) -> float:
    """x digamma(x) - log Gamma(x) - x, whose terms cancel when x is large."""
    if x > 1e4:
        return (np.log(x / (2 * np.pi)) - 1) / 2 - 1 / (6 * x)
    return x * special.digamma(x) - special.gammaln(x) - x
