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
    """Chebyshev series in log(share) and in the component, for shares within some bounds.

    Turning a row round swaps its tails, so a lower quantile's even and odd parts give both.
    """

    log_shares: tuple[float, float]
    longest: float  # The greatest u . z of a unit row.
    kept: float  # The mean of f.
    series: Array  # Even and odd, by tails, by degree in log(share), by degree in the component.
    levels: Array  # The weights that turn those parts into the levels' quantiles.

    def __call__(self, shrunk: Array, other: Array, along: Array) -> Array:
        """For rows with these variances and this u . z, less the free coordinates' mean."""
        (low, high), (_, tails, first, second) = self.log_shares, self.series.shape
        total = shrunk + other + 1e-300
        length = np.sqrt(total)
        place = (2 * np.log(np.maximum(other / total, np.exp(low))) - low - high) / (high - low)
        x, parts = along / (length * self.longest + 1e-300), np.empty((2, tails, len(along)))
        for run in spans(len(x), first + second, 2**18):
            summed = self.series.reshape(-1, second) @ _chebyshev(2 * x[run] ** 2 - 1, second)
            summed = summed.reshape(2, tails, first, -1)
            parts[:, :, run] = np.einsum("ptsr,sr->ptr", summed, _chebyshev(place[run], first))
        parts[1] *= x
        return self.levels @ parts.reshape(2 * tails, -1) * length + self.kept * along


def interpolant(
    post: NodePosterior, law: Student, levels: Sequence[float], low: float, high: float
) -> Interpolant | None:
    """For rows with log(shrunk / other variance) from low to high; None if it will not converge."""
    if np.isinf(high):
        return None
    q, log_shares = np.array(levels), (-np.logaddexp(0, high), -np.logaddexp(0, low))
    tails, which = np.unique(np.minimum(q, 1 - q).round(15), return_inverse=True)
    own = np.eye(len(tails))[which]
    mixing = np.hstack([np.where(q[:, None] > 0.5, -own, own), own])

    share = np.exp(np.mean(log_shares) + chebpts1(_SHARES) * np.ptp(log_shares) / 2)
    f, kept = post.f[:, -1:], post.mean_f[-1]
    scale = np.sqrt(post.variances[:, None] * (share + f * (1 - share)))
    longest = float(np.linalg.norm(post.z[post.shrunk])) * _reach(log_shares)
    for size in (12, 24, 64, 160):  # Chebyshev points in 2 x^2 - 1, for each sign of x.
        x = np.sqrt((1 + chebpts1(size)) / 2)
        location = np.tile((f - kept) * longest * np.concatenate([x, -x]), _SHARES)
        mix = Predictive(law, post.weights, location, np.repeat(scale, 2 * size, axis=1))
        found = mix.quantiles(tails.tolist())
        plus, minus = np.reshape(found, (-1, _SHARES, 2, size)).transpose(2, 0, 1, 3)
        parts = np.array([plus + minus, (plus - minus) / x]) / 2
        series = _to_series(_SHARES) @ parts @ _to_series(size).T
        large = np.abs(series) > TOLERANCE / 2 * (post.weights @ scale).min()
        first, second = (2 + degrees.max(initial=0) for degrees in np.nonzero(large)[2:])
        if first < _SHARES and second < size:
            return Interpolant(
                log_shares, longest, kept, series[..., :first, :second].copy(), mixing
            )
    return None


def _reach(log_shares: tuple[float, float]) -> float:
    """The largest component along z that a unit row can have."""
    return float(np.sqrt(-np.expm1(log_shares[0])))


def _to_series(size: int) -> Array:
    """The matrix that turns values at the Chebyshev points into coefficients."""
    return _chebyshev(chebpts1(size), size) * np.minimum(np.arange(1, size + 1), 2)[:, None] / size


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
