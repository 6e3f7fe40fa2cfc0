"""Quantiles by interpolation, for a posterior that shrinks every direction alike.

Once a row is scaled to unit length, it matters only through two numbers: the share of its
variance that is not shrunk, and its component along z. Its quantiles are smooth in both.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from ...arrays import Array, spans
from ..numerics.predictive import Predictive
from ..numerics.student import Student
from .nodes import NodePosterior

TOLERANCE = 1e-9  # Of a row's spread.
_SHARES = 20  # Chebyshev points in log(share).


@dataclass(frozen=True)
class Interpolant:
    """A Chebyshev series in log(share) and in the component, for shares within some bounds."""

    posterior: NodePosterior
    log_shares: tuple[float, float]
    series: Array  # Levels, by degree in log(share), by degree in the component.

    def __call__(self, u: Array, noise: Array) -> Array:
        post, (low, high) = self.posterior, self.log_shares
        levels, first, second = self.series.shape
        shrunk, other = post.split_variance(u, noise)
        length = np.sqrt(shrunk + other + 1e-300)
        share = np.maximum(other / length**2, np.exp(low))
        z = post.z[post.shrunk]
        along = u[:, post.shrunk] @ z / (length * np.linalg.norm(z) * _reach((low, high)) + 1e-300)
        place = (2 * np.log(share) - low - high) / (high - low)
        out = np.empty((levels, len(u)))
        for run in spans(len(u), first + second, 2**18):
            summed = self.series.reshape(-1, second) @ _chebyshev(along[run], second)
            summed = summed.reshape(levels, first, -1)
            out[:, run] = np.einsum("lsr,sr->lr", summed, _chebyshev(place[run], first))
        return out * length + u @ (post.mean_f * post.z)


def interpolant(
    post: NodePosterior, law: Student, levels: Sequence[float], low: float, high: float
) -> Interpolant | None:
    """For rows with log(shrunk / other variance) from low to high; None if it will not converge."""
    if np.isinf(high):
        return None
    log_shares = (-np.logaddexp(0, high), -np.logaddexp(0, low))
    share = np.exp(np.mean(log_shares) + chebpts1(_SHARES) * np.ptp(log_shares) / 2)
    f = post.f[:, -1:]
    scale = np.sqrt(post.variances[:, None] * (share + f * (1 - share)))
    drift = (f - post.mean_f[-1]) * np.linalg.norm(post.z[post.shrunk]) * _reach(log_shares)
    for size in (48, 128, 320):
        location = np.tile(drift * chebpts1(size), _SHARES)
        mix = Predictive(law, post.weights, location, np.repeat(scale, size, axis=1))
        values = np.reshape(mix.quantiles(levels), (-1, _SHARES, size))
        series = _to_series(_SHARES) @ values @ _to_series(size).T
        large = np.abs(series) > TOLERANCE / 2 * (post.weights @ scale).min()
        first, second = (2 + degrees.max(initial=0) for degrees in np.nonzero(large)[1:])
        if first < _SHARES and second < size:
            return Interpolant(post, log_shares, series[:, :first, :second].copy())
    return None


def _reach(log_shares: tuple[float, float]) -> float:
    """The largest component along z that a unit row can have."""
    return float(np.sqrt(-np.expm1(log_shares[0])))


def _to_series(size: int) -> Array:
    """The matrix that turns values at the Chebyshev points into coefficients."""
    return _chebyshev(chebpts1(size), size) * np.r_[1, np.full(size - 1, 2)][:, None] / size


def _chebyshev(x: Array, count: int) -> Array:
    """T_0(x) to T_(count - 1)(x), a row each, by T_(m + k) = 2 T_m T_k - T_(m - k)."""
    out, m = np.empty((count, len(x))), 1
    out[0], out[1] = 1.0, x
    while m < count - 1:
        new = out[m + 1 : 2 * m + 1]
        np.multiply(out[1 : len(new) + 1], 2 * out[m], out=new)
        new -= out[m - 1 :: -1][: len(new)]
        m *= 2
    return out
