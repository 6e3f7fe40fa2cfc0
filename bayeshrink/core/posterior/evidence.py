"""The marginal likelihood of b ~ N(A theta, s^2 I) under a scale mixture.

With A = I it weighs the nodes of a fit. With the A of more rows it gives their joint density,
and over many simulated b, the risk.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ...arrays import Array, Indices, log_sum_exp, spans
from ..linear.triangle import triangular
from ..numerics.quadrature import PRECISE, Integrand, Nodes, Quadrature
from ..priors.mixture import ScaleMixture

MAX_LOG_G = 300.0  # Beyond this, g times any variance is as good as infinite, or zero.


@dataclass(frozen=True)
class Noise:
    """The noise level: `sigma` if known, or else integrated out on `df` degrees of freedom."""

    sigma: float | None
    df: float
    rss: Any  # One value, or one for each integral.

    def variance(self, misfit: Any) -> Any:
        """S / v, where S is RSS plus a node's misfit."""
        if self.sigma is None:
            return (self.rss + misfit) / self.df
        return np.full_like(misfit, self.sigma**2)

    def signal(self, b: Array) -> Array:
        """The squared length of each column of b, over the least noise variance."""
        return (b * b).sum(axis=0) / self.variance(np.zeros(1))

    def log_likelihood(self, misfit: Array) -> Array:
        """-(v/2) log S or -S / (2 s^2), less its value at S = RSS."""
        if self.sigma is not None:
            return misfit * (-0.5 / self.sigma**2)
        if self.df > 1e4:  # Only then are log1p's last digits worth thrice the time of log.
            return np.log1p(misfit / self.rss) * (-self.df / 2)
        terms = misfit + self.rss
        terms /= self.rss
        np.log(terms, out=terms)
        terms *= -self.df / 2
        return terms


class Evidence:
    """Each component is whitened once, when first needed, after which a node costs O(k).

    In component j, T_j b has the covariance s^2 diag(1 + g rates_j).
    """

    def __init__(self, mixture: ScaleMixture, a: Any = 1.0) -> None:
        """A number `a` stands for that multiple of the identity on the seen axes."""
        self.mixture, self._a, self._diagonal = mixture, a, not getattr(a, "ndim", 0)
        self._log_a = mixture.log_weights + np.zeros(len(mixture.base))
        self._transforms: dict[int, Array] = {}
        if self._diagonal:
            spread = 1 + a**2 * mixture.base[:, : mixture.seen]
            self._precision, self._log_det = 1 / spread, np.log(spread).sum(axis=1)
            self._rates = a**2 * mixture.slope[:, : mixture.seen] / spread
        else:
            self._log_det = np.zeros(len(mixture.base))
            self._rates = np.zeros((len(mixture.base), len(a)))
        self._ranks = (self._rates != 0).sum(axis=1)

    def _prepare(self, components: Indices) -> None:
        if self._diagonal:
            return
        for j in set(components.tolist()) - self._transforms.keys():
            # Every coordinate of a remainder has the variance of the mixture's last axis.
            axis = np.minimum(np.arange(self._a.shape[1]), self.mixture.size - 1)
            whitened = _whiten(self._a, self.mixture.base[j, axis], self.mixture.slope[j, axis])
            self._transforms[j], self._rates[j], self._log_det[j] = whitened
            self._ranks[j] = np.count_nonzero(self._rates[j])

    def integrand(self, b: Array, noise: Noise) -> Integrand:
        """The log posterior weight of a node, for each column of b."""
        return partial(self._log_weights, b, noise)

    def _log_weights(self, b: Array, noise: Noise, nodes: Nodes) -> Array:
        log_prior, damping = self._log_prior(nodes)
        return noise.log_likelihood(self._misfit(nodes.component, damping, b)) + log_prior[:, None]

    def _log_prior(self, nodes: Nodes) -> tuple[Array, Array]:
        """a_k - 1/2 log det of b's covariance at each node, and 1 / (1 + g rates)."""
        j, mixture = nodes.component, self.mixture
        log_g, spread = np.minimum(nodes.log_g, MAX_LOG_G), self._rates[j]
        beyond = self._ranks[j] * (nodes.log_g - log_g)
        spread *= np.exp(log_g)[:, None]
        spread += 1
        log_det = self._log_det[j] + np.log(spread).sum(axis=1) + beyond
        with np.errstate(over="ignore", divide="ignore"):  # Far out, a density may well be 0.
            log_density = mixture.log_density(nodes.log_g) if mixture.log_density else 0.0
        return self._log_a[j] + log_density - log_det / 2, np.reciprocal(spread, out=spread)

    def _misfit(self, j: Indices, damping: Array, b: Array) -> Array:
        """b' Cov(b)^-1 b, times s^2: nodes by columns of b."""
        if self._diagonal:
            return (self._precision[j] * damping) @ (b * b)
        misfit = np.empty((len(j), b.shape[1]))
        for start, stop in pairwise(np.flatnonzero(np.r_[True, j[1:] != j[:-1], True])):
            squares = (self._transforms[j[start]] @ b) ** 2
            np.matmul(damping[start:stop], squares, out=misfit[start:stop])
        return misfit

    def place(
        self, integrand: Integrand, signal: float, nats: float = PRECISE
    ) -> tuple[Nodes, Array]:
        """Nodes and log terms, for an integrand whose largest `Noise.signal` is given."""
        count, k = self._rates.shape
        if self.mixture.log_density is None:
            nodes = Nodes(np.arange(count), np.zeros(count), np.zeros(count))
            self._prepare(nodes.component)
            return nodes, integrand(nodes)
        zones = partial(self._zones, np.log(1 + k + signal))
        return Quadrature(integrand, zones, k, nats).place(count, self.mixture.spacing)

    def _zones(self, reach: float, components: Indices) -> tuple[Array, Array]:
        """A zone ends where g is too small, or too large, to matter to any axis."""
        self._prepare(components)
        rates = self._rates[components]
        fastest = rates.max(axis=1, initial=np.exp(-MAX_LOG_G))
        slowest = np.where(rates > 0, rates, fastest[:, None]).min(axis=1)
        low = -np.log(fastest) - min(reach, np.log(1 + rates.shape[1]) + 3)
        high = np.minimum(reach - np.log(slowest), MAX_LOG_G)
        if self.mixture.exponent is None:  # A proper density of log g bends, most likely near 0.
            return np.minimum(low, -3.0), np.maximum(high, 1.0)
        return low, high

    def log_marginal(self, b: Array, noise: Noise, nats: float = PRECISE) -> Array:
        """For each column of b."""
        return np.concatenate([log_sum_exp(terms) for terms in self._terms(b, noise, nats)[1]])

    def removed(self, b: Array, noise: Noise, nats: float) -> Array:
        """The share of each entry of b that the posterior mean takes off. A must be 1."""
        shares, runs = self._terms(b, noise, nats)
        return np.hstack([shares.T @ np.exp(terms - log_sum_exp(terms)) for terms in runs])

    def _terms(self, b: Array, noise: Noise, nats: float) -> tuple[Array, Iterator[Array]]:
        """Each node's 1 / (1 + c), if A is a number; and log terms, for runs of b's columns.

        A few columns choose the nodes for all, which must be like them.
        """
        signal, rss = noise.signal(b), np.broadcast_to(noise.rss, b.shape[1])
        scouts = np.argsort(signal)[np.linspace(0, len(rss) - 1, min(len(rss), 12)).astype(int)]
        scouted = self.integrand(b[:, scouts], replace(noise, rss=rss[scouts]))
        nodes, _ = self.place(scouted, signal.max(), nats)
        log_prior, damping = self._log_prior(nodes)
        log_prior = (log_prior + nodes.log_step)[:, None]

        def terms(run: slice) -> Array:
            misfit = self._misfit(nodes.component, damping, b[:, run])
            found = replace(noise, rss=rss[run]).log_likelihood(misfit)
            return np.add(found, log_prior, out=found)

        shares = self._precision[nodes.component] * damping if self._diagonal else damping
        return shares, map(terms, spans(len(rss), len(nodes.log_g), 2**18))


def _whiten(a: Any, base: Array, slope: Array) -> tuple[Array, Array, float]:
    """T, rates and log det M, with T M T' = I and T A diag(slope) A' T' = diag(rates).

    M = I + A diag(base) A' is factored from its root, never formed.
    """
    inverse, log_det = np.eye(len(a)), 0.0
    if base.any():
        root = triangular(np.vstack([(a * np.sqrt(base)).T, inverse]))
        inverse = np.asarray(np.linalg.inv(root).T, float)
        log_det = 2 * np.log(np.abs(root.diagonal())).sum()
    u, s, _ = np.linalg.svd(inverse @ (a * np.sqrt(slope)), full_matrices=False)
    return u.T @ inverse, s**2, log_det
