"""The posterior of the canonical coordinates: a finite mixture, of one form for every prior."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array, log_sum_exp, spans
from ..numerics.predictive import Predictive
from ..numerics.quadrature import Nodes
from ..numerics.student import Student
from ..priors.mixture import ScaleMixture
from .component import by_precision
from .evidence import MAX_LOG_G, Evidence, Noise

_TINY = 1e-280  # Stands in for a variance of zero, which could not be divided by.
_EXACT = 1e-60  # An RSS of zero is raised to this share of |z|^2, which keeps log g in range.
_FAR = -12.0  # A standardised log density this low may be owed to nodes that the fit left out.
_HOPELESS = -1e10  # Below this one, rounding would swamp the differences between nodes.


class NodePosterior:
    """At node k, theta_i ~ N(f_ki z_i, s^2 f_ki), with s^2 near S_k / v: equations (4) to (6).

    The coordinates are the `flat` ones, where f = 1, then the `shrunk` ones that the training
    rows see, and then the prior's remainder if it has one, where z = 0 and f = c.
    """

    def __init__(
        self, mixture: ScaleMixture, z: Array, rss: float, df: int, sigma: float | None
    ) -> None:
        """`rss` is what z leaves of the response, on `df` degrees of freedom."""
        self.mixture, self.rank, self.flat = mixture, len(z), len(z) - mixture.seen
        self.shrunk, self.interpolates = slice(self.flat, self.rank), df == 0
        self.z = np.concatenate([z, np.zeros(mixture.size - mixture.seen)])

        z = z[self.shrunk, None]
        floor = max(_EXACT * float((z * z).sum()), _TINY)
        self.noise = Noise(sigma, df + mixture.extra_df, max(rss if df else 0.0, floor))
        self.law = Student(self.noise.df if sigma is None else np.inf)

        self._evidence, self._signal = Evidence(mixture), float(self.noise.signal(z)[0])
        self._integrand = self._evidence.integrand(z, self.noise)
        nodes, terms = self._evidence.place(self._integrand, self._signal)
        self.log_marginal = float(log_sum_exp(terms)[0])
        self._sum_over(nodes, np.exp(terms[:, 0] - self.log_marginal))

        self.mean_f = self.weights @ self.f
        self._tilted = by_precision(self.weights, self.variances, self.interpolates)
        self.scale = float(self._tilted @ self.variances)

    @staticmethod
    def g(nodes: Nodes) -> Array:
        return np.exp(np.minimum(np.maximum(nodes.log_g, -MAX_LOG_G), MAX_LOG_G))

    def prior_variances(self, nodes: Nodes) -> Array:
        """c: nodes by shrunk axes."""
        g, j = self.g(nodes), nodes.component
        return self.mixture.base[j] + g[:, None] * self.mixture.slope[j]

    def at(self, nodes: Nodes) -> tuple[Array, Array]:
        """f, and the misfit S - RSS, at each node: equations (4) and (5)."""
        f = np.ones((len(nodes.log_g), len(self.z)))
        f[:, self.flat :] = self.prior_variances(nodes)
        damping = 1 / (1 + f[:, self.shrunk])
        f[:, self.shrunk] *= damping
        return f, damping @ self.z[self.shrunk] ** 2

    def among(self, nodes: Nodes, weights: Array) -> "NodePosterior":
        """The same posterior, summed over other nodes."""
        other = copy(self)
        other._sum_over(nodes, weights)
        return other

    def _sum_over(self, nodes: Nodes, weights: Array) -> None:
        self.nodes, self.weights, (self.f, self.misfit) = nodes, weights, self.at(nodes)
        self.variances, self.means = self.noise.variance(self.misfit), self.f * self.z
        # A row's squared scale is these times its u^2, its noise, and a number all but zero.
        self.shares = np.ones((len(weights), len(self.z) + 2))
        self.shares[:, :-2], self.shares[:, -2] = self.f * self.variances[:, None], self.variances

    def predictive(self, u: Array, noise: Any) -> Predictive:
        """The distribution of u theta + e, where e has `noise` times the variance s^2: (7).

        u is rows by coordinates; `noise` is 1 / weight for a response and 0 for a mean.
        """
        parts = np.empty((u.shape[1] + 2, len(u)))
        parts[:-2], parts[-2], parts[-1] = u.T * u.T, noise, _TINY
        scale = self.shares @ parts
        return Predictive(self.law, self.weights, self.means @ u.T, np.sqrt(scale, out=scale))

    def _spread(self) -> tuple[Array, Array]:
        between = np.sqrt(self._tilted)[:, None] * (self.f - self.mean_f) * self.z
        return (self._tilted * self.variances) @ self.f, between

    @cached_property
    def spread(self) -> tuple[Array, Array]:
        """Cov(theta) as diag(within) + between' between, on the t scale: equation (9)."""
        within, between = self._spread()
        _, s, vt = np.linalg.svd(between, full_matrices=False)
        wanted = s > 1e-9 * s.max(initial=0.0)  # Squared, the others are lost in rounding.
        return within, s[wanted, None] * vt[wanted]

    def variance(self, u: Array) -> Array:
        """Of u theta, row by row. Only many rows repay making `between` short."""
        within, between = self.spread if len(u) > 4 * len(self.z) else self._spread()
        out = np.empty(len(u))
        for run in spans(len(u), len(within), 2**18):
            out[run] = (u[run] * u[run]) @ within + ((between @ u[run].T) ** 2).sum(axis=0)
        return out

    @cached_property
    def isotropic(self) -> bool:
        """Whether every node shrinks all the shrunk directions alike."""
        return self.rank == len(self.z) and not np.ptp(self.f[:, self.shrunk], axis=1).any()

    def split_variance(self, u: Array, noise: Array) -> tuple[Array, Array]:
        """Each row's least-squares variance over s^2: from the shrunk axes, and from all else."""
        shrunk, flat = u[:, self.flat :], u[:, : self.flat]
        return np.einsum("ij,ij->i", shrunk, shrunk), np.einsum("ij,ij->i", flat, flat) + noise

    def runs(self, rows: int) -> Any:
        """Slices of rows, short enough for arrays of nodes by rows to stay in the cache."""
        return spans(rows, len(self.weights), 2**15)

    def cdf(self, u: Array, noise: Array, y: Array) -> Array:
        out, law = np.empty(len(u)), self.law.for_job(len(u) * len(self.weights))
        for run in self.runs(len(u)):
            out[run] = replace(self.predictive(u[run], noise[run]), law=law).cdf(y[run])
        return out

    def logpdf(self, u: Array, noise: Array, y: Array) -> Array:
        out, narrowest = np.empty(len(u)), np.empty(len(u))
        for run in self.runs(len(u)):
            predictive = self.predictive(u[run], noise[run])
            out[run], narrowest[run] = predictive.logpdf(y[run]), predictive.scale.min(axis=0)
        if self.mixture.log_density is not None:
            squarable = abs(y) < 1e100
            far = np.flatnonzero((out + np.log(narrowest) < _FAR) & (out > _HOPELESS) & squarable)
            far = far[np.argsort(out[far])]  # Rows that are alike need the same nodes.
            for run in spans(len(far), 1, 128):
                out[far[run]] = self._far_logpdf(u[far[run]], noise[far[run]], y[far[run]])
        return out

    def _far_logpdf(self, u: Array, noise: Array, y: Array) -> Array:
        """An outlier may owe its density to nodes that the training rows made negligible."""

        def integrand(nodes: Nodes) -> Array:
            mix = self.among(nodes, np.ones(len(nodes.log_g))).predictive(u, noise)
            return self._integrand(nodes) + mix.component_logpdf(y)

        surprise = self.noise.signal((y - u @ self.z)[None]) / noise
        reach = 2 * (self._signal + min(surprise.max(), np.exp(MAX_LOG_G - 25)))
        return log_sum_exp(self._evidence.place(integrand, reach)[1]) - self.log_marginal

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Joint draws of theta where it is seen, of s, and of the last coordinate's spread."""
        node = rng.choice(len(self.weights), size, p=self.weights)
        sigma = np.sqrt(self.variances[node])
        if self.noise.sigma is None:
            sigma *= np.sqrt(self.noise.df / rng.chisquare(self.noise.df, size))
        mean, sd = (self.f[node] * self.z)[:, : self.rank], sigma[:, None] * np.sqrt(self.f[node])
        return mean + sd[:, : self.rank] * rng.standard_normal(mean.shape), sigma, sd[:, -1:]
