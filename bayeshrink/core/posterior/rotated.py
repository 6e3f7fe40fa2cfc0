"""The paper's posterior as a Component: one rotation, shared by many nodes."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...arrays import Array, Indices, spans, thinned
from ..block import Block
from ..linear.triangle import Triangle, triangular
from ..numerics.predictive import Predictive
from ..priors.canonical import Canonical
from ..priors.mixture import ScaleMixture
from .component import Component, Draws, Projection
from .functionals import Functionals
from .joint import joint_logpdf
from .nodes import NodePosterior
from .routes import Routes


class Rotated(Component):
    """The coefficients are center + basis @ theta, plus the prior's remainder if it has one.

    It reads only the formula's own columns of a functional.
    """

    def __init__(
        self, canonical: Canonical, mixture: ScaleMixture, df: int, sigma: float | None
    ) -> None:
        """`df` counts the rows beyond the rank that tell of the noise."""
        self._center, self.basis = canonical.center, canonical.basis(mixture.axes)
        self._remainder = mixture.axes.remainder
        self.theta = theta = NodePosterior(mixture, *canonical.estimate(mixture.axes), df, sigma)
        self.routes = Routes(theta)
        self._params = self.coefficients((theta.mean_f * theta.z)[: theta.rank])

        kept = theta.mean_f[theta.shrunk]
        self.scale, self.edf = theta.scale, theta.flat + float(kept.sum())
        self.shrinkage = min(max(1 - float(kept.mean()), 0.0), 1.0) if len(kept) else 0.0

    def coefficients(self, theta: Array) -> Array:
        return self._center + theta @ self.basis.T

    def seen(self, x: Any) -> tuple[Array, Array]:
        """Rows' free and seen coordinates u, and their means when theta is 0."""
        x = thinned(x)
        u = x @ self.basis if sparse.issparse(x) else (self.basis.T @ x.T).T
        return u, x @ self._center

    def _formula(self, functionals: Functionals) -> Any:
        x, p = functionals.dense, len(self._params)
        return x if x.shape[1] == p else x[:, :p]

    def _spanning(self, x: Any) -> tuple[Array, Array]:
        """As `seen`, with as many coordinates of the remainder as these rows span together."""
        u, origin = self.seen(x)
        if self._remainder:
            u = np.hstack([u, triangular(self._remainder.of(x, u).T).T])
        return u, origin

    def mean(self, functionals: Functionals) -> Array:
        return self._formula(functionals) @ self._params

    def project(self, functionals: Functionals, block: Block | None = None) -> Projection:
        x = self._formula(functionals)
        u, origin = self.seen(x)
        if self._remainder:  # For one row alone, all of the remainder is one coordinate.
            u = np.column_stack([u, self._remainder.lengths(x, u)])
        return _Projection(
            self.routes, u, origin, np.ones(len(u)) if block is None else block.noise
        )

    def covariance(self, functionals: Functionals) -> Array:
        (within, between), rank = self.theta.spread, self.theta.rank
        u, _ = self._spanning(self._formula(functionals))
        sd = np.sqrt(within[np.minimum(np.arange(u.shape[1]), rank)])
        root = np.hstack([u * sd, u[:, :rank] @ between[:, :rank].T])
        return root @ root.T

    def draw(self, size: int, rng: np.random.Generator) -> Draws:
        theta, sigma, sd = self.theta.draw(size, rng)
        remainder, seed = self._remainder, rng.integers(2**63) if self._remainder else 0

        def means(functionals: Functionals) -> Array:
            """A wide model's draws are too many to keep, and so are made again at each call."""
            x, again = self._formula(functionals), np.random.default_rng(seed)
            out = np.empty((size, x.shape[0]))
            for run in spans(size, x.shape[1], 2**20):
                params = self.coefficients(theta[run])
                if remainder:
                    e = sd[run] * again.standard_normal((len(params), len(remainder.v)))
                    params += remainder.coefficients(e, self.basis)
                out[run] = params @ x.T
            return out

        def errors(functionals: Functionals, block: Block) -> Array:
            return rng.standard_normal((len(block), size)).T * np.outer(sigma, block.noise**0.5)

        return Draws(means, errors)

    def joint_logpdf(self, rows: Iterable[tuple[Functionals, Block]]) -> float:
        new = Triangle.empty(len(self._params) + 1)
        for _, block in rows:
            new = new.add(np.array(block.matrix[:, : block.p + 1], order="F"), block.weights)
        if not new.rows:
            return np.nan
        u, origin = self._spanning(new.r[:, :-1])
        return joint_logpdf(self.theta, u, new.r[:, -1] - origin, new.rows) + new.log_weights / 2


class _Projection(Projection):
    def __init__(self, routes: Routes, u: Array, origin: Array, noise: Array) -> None:
        self._routes, self._theta = routes, routes.posterior
        self._u, self._origin, self._noise = u, origin, noise
        self.nodes = len(self._theta.weights)

    @cached_property
    def mean(self) -> Array:  # type: ignore[override]
        return self._origin + self._u @ (self._theta.mean_f * self._theta.z)

    def _take(self, rows: Any, obs: bool) -> tuple[Array, Array, Array]:
        if isinstance(rows, np.ndarray) and np.array_equal(rows, np.arange(len(self._u))):
            rows = slice(None)  # This spares a copy.
        origin = self._origin[rows]
        return self._u[rows], self._noise[rows] if obs else np.zeros(len(origin)), origin

    def variance(self, obs: bool) -> Array:
        return self._theta.variance(self._u) + (self._theta.scale * self._noise if obs else 0.0)

    def predictive(self, rows: Indices | slice, obs: bool) -> Predictive:
        u, noise, origin = self._take(rows, obs)
        mix = self._theta.predictive(u, noise)
        return Predictive(mix.law, mix.weights, mix.location + origin, mix.scale)

    def quantiles(self, rows: Indices, levels: Sequence[Any], obs: bool, job: int) -> Array:
        u, noise, origin = self._take(rows, obs)
        return self._routes.quantiles(u, noise, levels, job) + origin

    def cdf(self, rows: Indices, y: Array) -> Array:
        u, noise, origin = self._take(rows, True)
        return self._routes.cdf(u, noise, y - origin)

    def logpdf(self, rows: Indices, y: Array) -> Array:
        u, noise, origin = self._take(rows, True)
        return self._routes.logpdf(u, noise, y - origin)
