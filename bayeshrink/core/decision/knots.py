"""Adaptive's log marginal for many simulated estimates, without a factorisation for each t.

At a node the estimate b has the covariance V + t S + g I, which no one rotation diagonalises.
The posterior of the nodes is sharp only because its misfit and log determinant sum k terms, each
of which is smooth in log t and in log(g + floor), where the floor is up to V's least eigenvalue.
So those two are computed at knots far apart, and interpolated to the nodes. All values of theta
share the knots and the draws.
"""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, Indices, Mask, log_sum_exp, spans
from ..linear.cholesky import inverse_lower
from ..posterior.evidence import Noise
from ..priors.mixture import ScaleMixture

FEWEST_AXES = 6  # With fewer, the posterior's tails run past the knots.
WIDEST = 1e11  # Of a signal over the floor. Past it, rounding would reach the least variances.
ERROR = 2e-7  # Nats an axis, measured on small gains. On large ones, simulation error swamps it.
_GAP, _POINTS = 0.65, 8  # The distance between knots, and the number in a stencil.
_BELOW = _POINTS // 2 - 1  # Knots that come before the first node.
_G_KNOTS = int((np.log(WIDEST) + 8) / _GAP) + _POINTS


class _Knots(NamedTuple):
    """Each array has a row for each knot of t, and then the last three have one for each of g."""

    whitener: Array  # It makes b's coordinates independent. It is empty if they are already.
    precision: Array  # Of those coordinates.
    log_det: Array
    mean_misfit: Array  # At theta = 0.

    def whiten(self, rows: slice, x: Array) -> Array:
        if not self.whitener.size:
            return x[None]
        return self.whitener[rows].astype(x.dtype, copy=False) @ x


class _Line(NamedTuple):
    """The nodes along t or g, in order."""

    place: Array  # Counted in knots.
    log_weights: Array

    def between(self, knots: Indices) -> "_Line":
        """The nodes within a gap of the first to the last of these knots."""
        near = slice(*np.searchsorted(self.place, [knots[0] - 1, knots[-1] + 1]))
        return _Line(self.place[near], self.log_weights[near])

    def take(self, wanted: Mask) -> "_Line":
        return _Line(self.place[wanted], self.log_weights[wanted])

    def stencils(self) -> tuple[slice, Array]:
        """A run of knots, and the matrix that interpolates from them to the nodes (Lagrange's)."""
        first = self.place.astype(int) - _BELOW
        offsets = (self.place - first)[:, None] - np.arange(_POINTS)
        weights = np.where(np.eye(_POINTS, dtype=bool), 1.0, offsets[:, None, :]).prod(axis=2)
        matrix = np.zeros((len(first), first[-1] - first[0] + _POINTS))
        columns = (first - first[0])[:, None] + np.arange(_POINTS)
        np.put_along_axis(matrix, columns, weights / _DIVISORS, axis=1)
        return slice(first[0], first[-1] + _POINTS), matrix


_DIVISORS = (np.subtract.outer(*2 * [np.arange(_POINTS)]) + np.eye(_POINTS)).prod(axis=1)


class KnotEvidence:
    """For b = theta + root @ e, where e is standard normal, under Adaptive's mixture."""

    def __init__(
        self, mixture: ScaleMixture, root: Array, variance: float | None, floor: float
    ) -> None:
        """`variance` is given if root @ root.T is that multiple of the identity."""
        self._shape, self._root, self._variance = mixture.base[0], root, variance
        self._cov = root @ root.T
        self._g = floor * np.expm1(_GAP * (np.arange(_G_KNOTS) - _BELOW))
        self._log_g = np.log(np.maximum(self._g[_BELOW:], floor) / floor)
        log_t = np.log(mixture.base.sum(axis=1) / self._shape.sum())
        self._t = _Line(_BELOW + log_t / _GAP, np.asarray(mixture.log_weights))
        self._knots = _Knots(*map(np.array, zip(*map(self._knot, range(_POINTS)), strict=True)))
        self._simulated: dict[tuple[int, ...], list[tuple[Array, Array]]] = {}

    def _knot(self, i: int) -> tuple[Array, ...]:
        base = self._shape * np.exp(_GAP * (i - _BELOW))
        if self._variance is not None:
            precision = 1 / (self._variance + base + self._g[:, None])
            misfit = self._variance * precision.sum(axis=1)
            return np.empty(0), precision, -np.log(precision).sum(axis=1), misfit
        # Cholesky's factor keeps its accuracy however unequal the variances in `base` are.
        factor = np.linalg.cholesky(self._cov + np.diag(base))
        inverse = inverse_lower(factor)
        rates, vectors = np.linalg.eigh(inverse @ inverse.T)
        whitener, precision = vectors.T @ inverse, 1 / (1 + np.outer(self._g, np.maximum(rates, 0)))
        log_det = 2 * np.log(factor.diagonal()).sum() - np.log(precision).sum(axis=1)
        return whitener, precision, log_det, precision @ (1 - whitener**2 @ base)

    def _reach(self, count: int) -> _Knots:
        """At least this many knots of t."""
        if new := [self._knot(i) for i in range(len(self._knots.log_det), count)]:
            parts = zip(self._knots, *new, strict=True)
            self._knots = _Knots(*(np.concatenate([old, more]) for old, *more in parts))
        return self._knots

    def log_marginal(
        self, theta: Array, errors: Array, noise: Noise, nats: float, rough: bool
    ) -> Array:
        """For e = the columns of `errors` and then their negatives, up to a constant.

        Errors of one shape must be the same at every call. Single precision serves a `rough` one.
        """
        t, g, wanted, center = self._nodes(theta, noise, nats)
        (rows, along_t), (columns, along_g) = t.stencils(), g.stencils()
        log_det = along_t @ self._knots.log_det[rows, columns] @ along_g.T
        log_prior = (np.add.outer(t.log_weights, g.log_weights) - log_det / 2)[wanted][:, None]
        top = log_prior.max()
        kind: Any = np.float32 if rough else np.float64
        misfit = self._misfit(rows, columns, center, errors, kind)
        along_t, along_g, log_prior, rss = (
            part.astype(kind) for part in (along_t, along_g, log_prior - top, noise.rss)
        )
        out = np.empty(len(rss))
        for run in spans(len(out), wanted.size, 2**17):
            fine = along_t @ (along_g @ misfit[..., run]).reshape(len(misfit), -1)
            fine = fine.reshape(wanted.size, -1)[wanted.ravel()]
            terms = replace(noise, rss=rss[run]).log_likelihood(fine)
            terms += log_prior
            out[run] = log_sum_exp(terms)
        return out + top

    def _misfit(
        self, rows: slice, columns: slice, center: Array, errors: Array, kind: Any
    ) -> Array:
        """b' Cov(b)^-1 b: knots of t, by knots of g, by draws. `center` is theta, whitened."""
        knots, simulated = self._knots, self._simulated.setdefault(errors.shape, [])
        if len(simulated) < rows.stop:  # Rounding to single precision is as nothing to their noise.
            new = slice(len(simulated), rows.stop)
            e = knots.whiten(new, (self._root @ errors).astype(np.float32))
            squares = knots.precision[new].astype(np.float32) @ (e * e)
            simulated += zip(
                np.broadcast_to(e, (len(squares), *errors.shape)), squares, strict=True
            )

        center = center[rows] if len(center) > 1 else center
        pull = knots.precision[rows, columns] * center.swapaxes(1, 2)
        own, pull = (pull @ center).astype(kind), (2 * pull).astype(np.float32)
        misfit = np.empty((*own.shape[:2], 2, errors.shape[1]), kind)
        for i, (e, squares) in enumerate(simulated[rows]):
            even, odd = squares[columns] + own[i], pull[i] @ e
            misfit[i, :, 0], misfit[i, :, 1] = even + odd, even - odd
        return misfit.reshape(*own.shape[:2], -1)

    def _nodes(self, theta: Array, noise: Noise, nats: float) -> tuple[_Line, _Line, Mask, Array]:
        """Lines of nodes; which crossings matter at the mean misfit; and theta, whitened."""
        rss = np.sort(noise.rss)[[0, len(noise.rss) // 2, -1], None, None]

        def log_likelihood(misfit: Array) -> Array:
            return replace(noise, rss=rss).log_likelihood(np.stack(3 * [misfit]))

        def at_knots(count: int) -> tuple[Array, Array, Array]:
            knots = self._reach(count)
            center = knots.whiten(slice(count), theta[:, None])
            misfit = knots.mean_misfit[:count] + (knots.precision[:count] @ center**2)[..., 0]
            inside = slice(_BELOW, count - _POINTS // 2), slice(_BELOW, None)
            return center, misfit, log_likelihood(misfit[inside]) + self._log_prior(inside[0])

        margin = 1.6 * nats  # A draw's posterior lies about as far from this one as it is wide.
        slack = margin + len(theta) * _GAP**2 / 8  # A peak may fall between knots.
        last = self._last_knot(at_knots(_POINTS)[2].max(axis=(1, 2)).min() - slack)
        center, misfit, terms = at_knots(last + _POINTS // 2 + 1)
        matters = (terms > terms.max(axis=(1, 2), keepdims=True) - slack).any(axis=0)
        t = self._t.between(_BELOW + np.flatnonzero(matters.any(axis=1)))
        g = _g_line(len(theta), nats).between(_BELOW + np.flatnonzero(matters.any(axis=0)))

        (rows, along_t), (columns, along_g) = t.stencils(), g.stencils()
        misfit, log_det = (
            along_t @ x[rows, columns] @ along_g.T for x in (misfit, self._knots.log_det)
        )
        terms = log_likelihood(misfit) + np.add.outer(t.log_weights, g.log_weights) - log_det / 2
        wanted = (terms > terms.max(axis=(1, 2), keepdims=True) - margin).any(axis=0)
        some_t, some_g = wanted.any(axis=1), wanted.any(axis=0)
        return t.take(some_t), g.take(some_g), wanted[some_t][:, some_g], center

    def _log_prior(self, rows: slice) -> Array:
        """Roughly, the log terms at these knots if there were no misfit."""
        weights = np.add.outer(np.interp(np.r_[rows], *self._t), self._log_g)
        return weights - self._reach(rows.stop).log_det[rows, _BELOW:] / 2

    def _last_knot(self, least: float) -> int:
        """The first t that could not reach this log term with no misfit. Larger ones fall short."""
        end = int(self._t.place[-1])
        while True:
            count = min(len(self._knots.log_det), end + 1)
            short = np.flatnonzero(self._log_prior(slice(_BELOW, count)).max(axis=1) < least)
            if len(short) or count > end:
                return _BELOW + int(short[0]) if len(short) else end
            self._reach(count + _POINTS // 2)


@cache
def _g_line(k: int, nats: float) -> _Line:
    """The trapezoid rule in log(g / floor), with its tail toward 0 stretched, as in a fit."""
    step = min(0.25, (k * nats / 36) ** -0.5)
    u = np.arange(-np.log(2 * nats + 10), _GAP * (_G_KNOTS - _POINTS), step)
    log_g = u - np.exp(-u)
    return _Line(_BELOW + np.logaddexp(0, log_g) / _GAP, log_g + np.log1p(np.exp(-u)))
