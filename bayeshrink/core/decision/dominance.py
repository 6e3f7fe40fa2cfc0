"""Whether a prior's predictions are nowhere worse than least squares, and by how much."""

from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..posterior.nodes import NodePosterior
from ..priors.future import Future, effective_dimension
from ..priors.mixture import ScaleMixture
from .risk import Gain, Risk

_SLACK = 1e-9  # The conditions usually hold with equality.
_PRECISION = 0.004  # Of the gains in a report. The worst loss has that of `risk`.
# Where a search looks along a ray, in standard errors for each shrunk axis. A narrow dip in the
# gain is likeliest where shrinkage fades, between 1 and 3.
_SIGNALS = np.array([0.8, 1.4, 1.9, 2.7, 4.5, 10, 32, 256])
_FAR = 30.0  # A log g at which any density has reached its tail.


class Verdict(NamedTuple):
    verdict: str
    evidence: str


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    effective_dim: float
    max_gain: float
    gain_at_estimate: float
    worst: Array | None = None  # The theta of the worst loss, if one was found.
    worst_gain: Gain | None = None
    unbounded: bool = False  # The loss still grew at the end of the search.


def verdict_by_rule(
    posterior: NodePosterior, df: float, future: Future | None = None
) -> Verdict | None:
    """The verdict where no search is needed. `future` defaults to the training rows themselves.

    `df` is infinite for a known sigma.
    """
    mixture = posterior.mixture
    if not mixture.size:
        return Verdict("equal", "theorem")
    if mixture.kernel is None:
        return None
    scale, exponent = mixture.kernel
    spectrum = _relative_spectrum(posterior, future)
    if np.isinf(df) and not spectrum.any():
        return Verdict("equal", "theorem")
    if exponent > effective_dimension(spectrum) - 2 + _SLACK * len(scale):
        return None
    if np.isinf(df):  # The prior is superharmonic in D's metric: the paper's Theorem 4.2.
        return Verdict("dominates", "theorem")
    if _even(scale) and _even(spectrum):
        return Verdict("dominates", "numerical")
    if df > 2 and not mixture.base.any():
        # At the training rows m = n, and D' is a multiple of D.
        adjusted = (
            _relative_spectrum(posterior, future, *future.inflation(df)) if future else spectrum
        )
        if exponent <= effective_dimension(adjusted) - 2 + _SLACK * len(scale):
            return Verdict("dominates", "numerical")
    return None


def is_plain_stein(mixture: ScaleMixture) -> bool:
    """Whether it is a superharmonic Stein prior in least squares' own metric."""
    if mixture.kernel is None or mixture.base.any():
        return False
    scale, exponent = mixture.kernel
    return _even(scale) and exponent <= len(scale) * (1 + _SLACK) - 2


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


def _even(values: Array) -> bool:
    return bool(np.ptp(values) <= _SLACK * values.max())


def _relative_root(
    posterior: NodePosterior, future: Future, a: float = 0.0, b: float = 1.0
) -> Array:
    """A root of C^-1/2 (a I + b D) C^-1/2, where C is the prior's Stein kernel, or else I."""
    kernel, root = posterior.mixture.kernel, np.sqrt(b) * future.removed(posterior.shrunk)
    if a:
        root = np.vstack([root, np.sqrt(a) * np.eye(root.shape[1])])
    return root / np.sqrt(kernel.scale) if kernel else root


def _relative_spectrum(posterior: NodePosterior, future: Future | None, *ab: float) -> Array:
    if future is None:
        kernel = posterior.mixture.kernel
        return 0.5 / (kernel.scale if kernel else np.ones(posterior.mixture.seen))
    return np.linalg.svd(_relative_root(posterior, future, *ab), compute_uv=False) ** 2


def assess(risk: Risk, estimate: Array, free: int) -> Assessment:
    """`estimate` is theta at least squares, and `free` counts the coordinates never shrunk."""
    posterior, future = risk.posterior, risk.future
    if risk.k:
        spectrum = _relative_spectrum(posterior, future)
    else:
        spectrum = np.linalg.svd(future.removed(slice(free, None)), compute_uv=False) ** 2
    at_estimate = risk.gain(estimate, precision=_PRECISION)
    best = max(risk.gain(np.zeros(risk.k), precision=_PRECISION).value, at_estimate.value)
    sizes = (effective_dimension(spectrum), best, at_estimate.value)
    if verdict := verdict_by_rule(posterior, risk.df, future):
        return Assessment(verdict, *sizes)

    worst, unbounded = _search(risk, estimate)
    loss = risk.gain(worst)
    if at_estimate.value < min(loss.value, 0):
        worst, loss = estimate, risk.gain(estimate)
        sizes = (*sizes[:2], loss.value)
    if not loss.is_loss:
        return Assessment(Verdict("undetermined", "numerical"), *sizes)
    return Assessment(Verdict("not dominant", "numerical"), *sizes, worst, loss, unbounded)


def _directions(risk: Risk, estimate: Array) -> list[Array]:
    """Where a loss is likeliest: where the future rows lean, and where the prior is tightest."""
    posterior, mixture = risk.posterior, risk.posterior.mixture
    # A Stein prior loses far out along the top eigenvector of C^-1 (2 D + (gamma + 2) D'), if that
    # eigenvalue exceeds the trace of C^-1 (D + D').
    a, b = risk.future.inflation(risk.df if risk.df > 2 else 2.5)
    tilt = mixture.extra_df + 2
    top = np.linalg.svd(_relative_root(posterior, risk.future, tilt * a, 2 + tilt * b), False)[2][0]
    leaning = np.linalg.svd(risk.future.removed(posterior.shrunk), False)[2][0]
    variances = (mixture.base + mixture.slope).sum(axis=0)[: risk.k]
    tight, loose = np.eye(risk.k)[[variances.argmin(), variances.argmax()]]
    candidates = [top * np.sqrt(mixture.kernel.scale) if mixture.kernel else top, leaning]
    candidates += [estimate] + ([] if _even(variances) else [tight, loose])
    chosen: list[Array] = []
    for candidate in candidates:
        if length := np.linalg.norm(candidate):
            if all(abs(other @ candidate) < 0.995 * length for other in chosen):
                chosen.append(candidate / length)
    return chosen


def _search(risk: Risk, estimate: Array) -> tuple[Array, bool]:
    """The theta with the least gain: the best of some rays, and then a climb from there."""
    radii = _SIGNALS * np.sqrt(risk.k)
    points = [radius * direction for direction in _directions(risk, estimate) for radius in radii]
    gains = [risk.rough_gain(point) for point in points]
    best = int(np.argmin(gains))
    if best % len(radii) == len(radii) - 1 and gains[best] < 1.5 * gains[best - 1] < 0:
        return points[best], True

    # A small loss is easily mistaken, so the leaders are judged again on more draws.
    small = gains[best] > -0.3
    judge = partial(risk.rough_gain, pairs=256) if small else risk.rough_gain
    leaders = [points[i] for i in np.argsort(gains)[: 3 if small else 1]]
    gain, theta = min(((judge(point), point) for point in leaders), key=itemgetter(0))
    for stretch in (1.35, 1.12) if gain < 0 else ():
        moves = [(judge(move), move) for move in (theta * stretch, theta / stretch)]
        gain, theta = min((gain, theta), *moves, key=itemgetter(0))
    return theta, False
