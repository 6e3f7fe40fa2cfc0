"""What leaving out a group of rows does at each node, in closed form. A row is a group of one.

Arrays run over nodes, groups, and a group's rows, in that order: the groups are all of one size.
u holds the rows' coordinates, and y their weighted responses less their means when theta is 0.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, Mask
from ..numerics.student import Student
from .evidence import Noise
from .nodes import NodePosterior

# The fit dropped nodes of weight exp(-22). If none gains this factor, they still do not matter.
_MOST_GAIN = 400
CANCELLED = 1e-6  # A difference this much smaller than its terms has ten good digits left.


class Deletion(NamedTuple):
    error: Array  # Of each row's prediction from the other groups.
    variance: Array  # Of that error, over s^2.
    drop: Array  # In S.
    log_ratio: Array  # The change in -1/2 log det.


Formula = Callable[[NodePosterior, Array, Array], Deletion]


def under_fixed_prior(post: NodePosterior, u: Array, y: Array) -> Deletion:
    """With each node's normal prior on the coefficients held as it is."""
    return _normal(post, u, y, 1 / (1 + post.prior_variances(post.nodes)[:, : post.mixture.seen]))


def under_stein(post: NodePosterior, u: Array, y: Array) -> Deletion:
    """With the variances g + t L^3 taken in the canonical form of the rows that are left.

    A node removes the share 1 / (1 + g + t L^3) = a / (1 + (r L)^3), where a = 1 / (1 + g) and
    r^3 = a t. By partial fractions that is a times the mean of 1 / (1 + w r L) over the three cube
    roots of unity w. Variances w r L are those of a normal prior that the rows do not change. So
    the node blends least squares with three ridge fits, or if t = 0 with the free columns' fit.
    """
    g, base = post.g(post.nodes)[:, None, None], post.mixture.base[post.nodes.component]
    full, free = (_normal(post, u, y, np.full((1, post.mixture.seen), a)) for a in (0.0, 1.0))
    inner, log_ratio = list(free), np.zeros((1, len(u), 1))
    if base.any():
        root = np.cbrt(base / (1 + g[:, 0]))
        real, pair = (_normal(post, u, y, 1 / (1 + w * root)) for w in (1, np.exp(2j * np.pi / 3)))
        inner = [(one + 2 * other.real) / 3 for one, other in zip(real, pair, strict=True)]
        log_ratio = 3 * (inner[3] - free.log_ratio)
    error, variance, drop = (inner[i] / (1 + g) + full[i] * (g / (1 + g)) for i in range(3))
    return Deletion(error, variance, drop, log_ratio)


def _normal(post: NodePosterior, u: Array, y: Array, removed: Any) -> Deletion:
    """Under normal priors that remove these shares of z: the errors are (I - H)^-1 residuals.

    Least squares' part of each is kept apart, since it is exactly 0 if there is a column a row.
    """
    (count, size, _), z, shrunk = u.shape, post.z[: post.rank], u[:, :, post.flat :]
    rows, shape = shrunk.reshape(count * size, -1), (len(removed), count, size)
    residual = _product(removed * z[post.flat :], rows.T).reshape(shape)
    if size == 1:
        spare = _product(removed, (rows * rows).T).reshape(*shape, 1)
    else:
        spare = (shrunk * removed[:, None, None]) @ shrunk.swapaxes(1, 2)
    if not post.interpolates:
        residual += y - u @ z
        spare += np.eye(size) - u @ u.swapaxes(1, 2)
    if size == 1:
        variance = 1 / spare[..., 0]
        error, log_det = residual * variance, np.log(np.abs(spare[..., 0]))
    else:
        inverse, log_det = np.linalg.inv(spare), np.linalg.slogdet(spare)[1][..., None]
        error, variance = (inverse @ residual[..., None])[..., 0], inverse.diagonal(0, 2, 3)
    drop = np.einsum("kgi,kgi->kg", residual, error)[..., None]
    return Deletion(error, variance, drop, log_det / -2)


def _product(a: Any, b: Array) -> Any:
    """a @ b, without making b complex if a is."""
    if np.isrealobj(a):
        return a @ b
    out = np.empty((len(a), b.shape[1]), complex)
    out.real, out.imag = a.real.copy() @ b, a.imag.copy() @ b
    return out


def scored(
    post: NodePosterior, law: Student, deletion: Deletion, check: Array | None = None
) -> tuple[Array, Mask]:
    """Each row's residual, log density and cdf; and whether each group's can be trusted.

    `check` is that of a thinned rule, if the nodes are one.
    """
    (error, variance, drop, log_ratio), old = deletion, post.noise
    noise = Noise(old.sigma, old.df - error.shape[2], old.rss)
    misfit, average = post.misfit[:, None, None], partial(np.tensordot, post.weights, axes=1)
    gain = noise.log_likelihood(misfit - drop) + (log_ratio - old.log_likelihood(misfit))
    gain = np.exp(gain - gain.max(axis=0))
    gain /= average(gain)  # Each node's weight without the group, over its weight with it.

    left = noise.variance(misfit - drop)
    scale = np.sqrt(left * variance)
    t = error / scale
    log_density = law.logpdf(t)
    top = log_density.max(axis=0)
    density, cdf = np.exp(log_density - top) * gain / scale, law.cdf(t) * gain
    scores = np.array([average(error * gain), top + np.log(average(density)), average(cdf)])
    np.clip(scores[2], 0, 1, out=scores[2])

    # A group with half of S would move the nodes' zone, and a huge drop would swamp their weights.
    modest = (gain < _MOST_GAIN) & (drop < left * min(law.df, 1 / CANCELLED))
    sound = np.isfinite(scores).all(axis=0) & modest.all(axis=0)
    if check is not None:
        sound &= abs(np.tensordot(check, gain, 1)) + abs(np.tensordot(check, cdf, 1)) < 10
    return scores, sound.all(axis=1)
