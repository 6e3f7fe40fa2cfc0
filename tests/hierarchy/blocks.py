"""Models built straight from arrays, and the same models by dense algebra."""

from dataclasses import dataclass
from functools import reduce
from types import SimpleNamespace

import numpy as np
from scipy import special, stats

from bayeshrink.core.block import Block, CurveInput, Grouping
from bayeshrink.core.hierarchy.fit import learn, solve
from bayeshrink.core.hierarchy.scales import ordinary_prior
from bayeshrink.core.linear.least_squares import LeastSquares
from bayeshrink.core.linear.triangle import Triangle
from bayeshrink.core.priors.builtin import Ridge
from bayeshrink.core.priors.canonical import Submodel, canonical_form
from bayeshrink.core.priors.mixture import ScaleMixture
from bayeshrink.core.structure import CurveTerm, PooledTerm, Structure


@dataclass
class InMemory:
    block: Block
    partitions: int = 1

    def blocks(self):
        return map(self.block.take, np.array_split(np.arange(len(self.block)), self.partitions))

    def fold(self, summarise, merge):
        return reduce(merge, (summarise([block]) for block in self.blocks()))


def block_of(x, y, pooled=(), curves=(), weights=None):
    """The first column of x is the constant. `pooled` has pairs of codes and columns."""
    return Block(
        slice(0, len(y)),
        np.asfortranarray(np.c_[x, y]),
        x.shape[1],
        weights=weights,
        pooled=tuple(Grouping(codes, z) for codes, z in pooled),
        curves=tuple(CurveInput(c.reshape(len(y), -1), None) for c in curves),
    )


def fit(block, ridge=False, sigma=None, correlated=True, partitions=1, **options):
    pooled = [
        PooledTerm(f"term {i}", f"g{i}", list("abcd"[: z.shape[1]]), codes.max() + 1, correlated)
        for i, (codes, z) in enumerate(block.pooled)
    ]
    curves = [CurveTerm("s", list("uvw"[: c.x.shape[1]]), None) for c in block.curves]
    triangle = Triangle.empty(block.p + 1).add(block.matrix.copy(order="F"), block.weights)
    ls = LeastSquares(triangle, block.p)
    terms, center = SimpleNamespace(groups=[]), np.zeros(ls.p)
    canonical = canonical_form(ls, terms, Submodel((), True), center, ridge, bool(sigma))
    mixture = Ridge().mixture(canonical) if ridge else ScaleMixture.flat(canonical.axes())
    learned = learn(Structure((), pooled, curves), InMemory(block, partitions), ls)
    return solve(learned, ls, ordinary_prior(canonical, mixture), sigma, **options)


class Dense:
    """y ~ N(X b, s^2 K) with b flat, from matrices of rows by rows. `kernel` gives K - I/w."""

    def __init__(self, train, new, kernel, sigma=None):
        self.train, self.new, self.kernel, self.sigma = train, new, kernel, sigma
        self.df = len(train) - train.p

    def given(self, r):
        """The log evidence, and the new responses' mean and covariance."""
        x, y, n = self.train.x, self.train.y, len(self.train)
        k = self.kernel(r) + np.diag(np.r_[self.train.noise, self.new.noise])
        inverse = np.linalg.inv(k[:n, :n])
        information = x.T @ inverse @ x
        b = np.linalg.solve(information, x.T @ inverse @ y)
        misfit = (y - x @ b) @ inverse @ (y - x @ b)
        fit = misfit / self.sigma**2 if self.sigma else self.df * np.log(misfit)
        log_det = np.linalg.slogdet(k[:n, :n])[1] + np.linalg.slogdet(information)[1]
        gain = k[n:, :n] @ inverse
        left = self.new.x - gain @ x
        covariance = k[n:, n:] - gain @ k[:n, n:] + left @ np.linalg.solve(information, left.T)
        noise = self.sigma**2 if self.sigma else misfit / self.df
        return -(log_det + fit) / 2, left @ b + gain @ y, noise * covariance

    def evidence(self, kernels):
        """Its log, for a stack of the training rows' kernels. sigma is estimated."""
        k = kernels + np.diag(self.train.noise)
        border = np.broadcast_to(self.train.matrix, (len(k), *self.train.matrix.shape))
        small = border.swapaxes(1, 2) @ np.linalg.solve(k, border)
        pivots = np.log(np.linalg.cholesky(small).diagonal(0, 1, 2))
        return -np.linalg.slogdet(k)[1] / 2 - pivots[:, :-1].sum(axis=1) - self.df * pivots[:, -1]

    def mixture(self, points, log_weights=None):
        """The new responses' means, cdfs and log densities. Without weights, points are draws."""
        evidence, means, covariances = map(np.array, zip(*map(self.given, points), strict=True))
        weights = special.softmax(0 * evidence if log_weights is None else evidence + log_weights)
        scales = np.sqrt(covariances.diagonal(0, 1, 2))
        law = stats.norm(means, scales) if self.sigma else stats.t(self.df, means, scales)
        y = self.new.y
        return weights @ means, weights @ law.cdf(y), np.log(weights @ law.pdf(y))


def pooled_kernel(codes, z, covariance):
    return (codes[:, None] == codes) * (z @ covariance @ z.T)


def answers(posterior, new):
    rows, projection = np.arange(len(new)), posterior.predict(new)
    return projection.mean, projection.cdf(rows, new.y), projection.logpdf(rows, new.y)
