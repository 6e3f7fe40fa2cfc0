"""The joint density of new rows, as a ratio of marginal likelihoods (the paper's Lemma 2.2)."""

import numpy as np

from ..linear.triangle import Triangle, triangular
from ..numerics.student import log_gamma_ratio
from .evidence import Evidence, Noise
from .rotated import Posterior


def joint_logpdf(posterior: Posterior, new: Triangle) -> float:
    """log p(new responses | training rows), from the triangle of the new rows' [X y]."""
    m, flat, q, old = new.rows, posterior.flat, len(posterior.z), posterior.noise
    if not m:
        return 0.0
    x, y = new.r[:, :-1], new.r[:, -1]
    u = x @ posterior.basis
    # With theta measured from z, the training rows say [I | 0] and the new ones [u | residual].
    residual = y - x @ posterior.center - u @ posterior.z
    r = triangular(np.vstack([np.eye(posterior.rank, q + 1), np.c_[u, residual]]))
    a, extra = r[flat:q, flat:q], float(r[q:, q] @ r[q:, q])
    b = r[flat:q, q] + a @ posterior.z[flat:]

    total = new.log_weights / 2 - np.log(np.abs(r.diagonal()[:flat])).sum()
    noise = Noise(old.sigma, old.df + m, old.rss + extra)
    total += old.log_likelihood(np.array([extra]))[0]
    if old.sigma is None:
        total += log_gamma_ratio(old.df / 2, m / 2) - m / 2 * np.log(np.pi * noise.rss)
    else:
        total -= m / 2 * np.log(2 * np.pi * old.sigma**2)
    if posterior.mixture.size:
        total += Evidence(posterior.mixture, a).log_marginal(b[:, None], noise)[0]
        total -= posterior.log_marginal
    return float(total)
