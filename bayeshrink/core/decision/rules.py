"""What the prior alone decides about its risk, with no simulation."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..posterior.nodes import NodePosterior
from ..priors.future import Future, effective_dimension
from ..priors.mixture import ScaleMixture

_SLACK = 1e-9  # The conditions usually hold with equality.
_FAR = 30.0  # A log g at which any density has reached its tail.


class Verdict(NamedTuple):
    verdict: str
    evidence: str


def verdict_by_rule(
    posterior: NodePosterior, df: float, future: Future | None = None
) -> Verdict | None:
    """The verdict where no search is needed. `future` defaults to the training rows themselves.

    `df` is infinite for a known sigma.
    """
    mixture = posterior.mixture
    if not mixture.size:
        return Verdict("equal", "theorem")
    if np.isinf(df) and future and not future.removed(posterior.shrunk).any():
        return Verdict("equal", "theorem")
    if mixture.kernel is None:
        return None
    scale, exponent = mixture.kernel
    spectrum = relative_spectrum(posterior, future)
    if exponent > effective_dimension(spectrum) - 2 + _SLACK * len(scale):
        return None
    if np.isinf(df):  # The prior is superharmonic in D's metric: the paper's Theorem 4.2.
        return Verdict("dominates", "theorem")
    if is_even(scale) and is_even(spectrum):
        return Verdict("dominates", "numerical")
    if df > 2 and not mixture.base.any():
        # At the training rows m = n, and D' is a multiple of D.
        adjusted = (
            relative_spectrum(posterior, future, *future.inflation(df)) if future else spectrum
        )
        if exponent <= effective_dimension(adjusted) - 2 + _SLACK * len(scale):
            return Verdict("dominates", "numerical")
    return None


def is_plain_stein(mixture: ScaleMixture) -> bool:
    """Whether it is a superharmonic Stein prior in least squares' own metric."""
    if mixture.kernel is None or mixture.base.any():
        return False
    scale, exponent = mixture.kernel
    return is_even(scale) and exponent <= len(scale) * (1 + _SLACK) - 2


def loses_without_bound(mixture: ScaleMixture, df: float) -> bool:
    """Whether ever larger coefficients give an ever larger loss. The prior's tails decide it.

    If sigma is known (`df` is infinite), they must be lighter than exponential, so that the pull
    to the center keeps growing. Otherwise the prior scales with sigma, and the fit takes a large
    signal for noise unless g has a tail like g^-a, with 2a < df.
    """
    if mixture.exponent is not None or not mixture.seen:
        return False
    if mixture.log_density is None or not mixture.slope[:, : mixture.seen].all(axis=1).any():
        return True  # Along some axis, the tail is normal.
    with np.errstate(all="ignore"):
        near, far = (
            -np.diff(mixture.log_density(np.array([x, x + 1])))[0] for x in (_FAR, 2 * _FAR)
        )
    if np.isinf(df):
        return not far <= 2 * np.exp(_FAR) * near < np.inf
    return not (far <= 1.01 * near and 2 * far < df - _SLACK)


def is_even(values: Array) -> bool:
    return bool(np.ptp(values) <= _SLACK * values.max())


def relative_root(
    posterior: NodePosterior, future: Future, a: float = 0.0, b: float = 1.0
) -> Array:
    """A root of C^-1/2 (a I + b D) C^-1/2, where C is the prior's Stein kernel, or else I."""
    kernel, root = posterior.mixture.kernel, np.sqrt(b) * future.removed(posterior.shrunk)
    if a:
        root = np.vstack([root, np.sqrt(a) * np.eye(root.shape[1])])
    return root / np.sqrt(kernel.scale) if kernel else root


def relative_spectrum(posterior: NodePosterior, future: Future | None, *ab: float) -> Array:
    if future is None:
        kernel = posterior.mixture.kernel
        return 0.5 / (kernel.scale if kernel else np.ones(posterior.mixture.seen))
    return np.linalg.svd(relative_root(posterior, future, *ab), compute_uv=False) ** 2
