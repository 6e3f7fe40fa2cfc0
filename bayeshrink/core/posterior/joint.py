"""The joint density of new rows, as a ratio of marginal likelihoods: equation (12)."""

import numpy as np

from ...arrays import Array
from ..linear.triangle import triangular
from ..numerics.student import log_gamma_ratio
from .evidence import Evidence, Noise
from .nodes import NodePosterior


def joint_logpdf(posterior: NodePosterior, u: Array, y: Array, m: int) -> float:
    """log p(m new responses | training rows), from any [u y] with the new rows' cross products.

    Past the seen coordinates, u may have any number of the remainder's.
    """
    flat, rank, q, old = posterior.flat, posterior.rank, u.shape[1], posterior.noise
    z = np.concatenate([posterior.z[:rank], np.zeros(q - rank)])
    # With theta measured from z, the training rows say [I | 0] and the new ones [u | residual].
    r = triangular(np.vstack([np.eye(rank, q + 1), np.c_[u, y - u @ z]]))
    a, extra = r[flat:q, flat:q], float(r[q:, q] @ r[q:, q])
    b = r[flat:q, q] + a @ z[flat:]

    noise = Noise(old.sigma, old.df + m, old.rss + extra)
    total = old.log_likelihood(np.array([extra]))[0] - np.log(np.abs(r.diagonal()[:flat])).sum()
    if old.sigma is None:
        total += log_gamma_ratio(old.df / 2, m / 2) - m / 2 * np.log(np.pi * noise.rss)
    else:
        total -= m / 2 * np.log(2 * np.pi * old.sigma**2)
    if posterior.mixture.size:
        total += Evidence(posterior.mixture, a).log_marginal(b[:, None], noise)[0]
        total -= posterior.log_marginal
    return float(total)
