"""Whether a prior's predictions are nowhere worse than least squares, and by how much."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..priors.future import effective_dimension
from .risk import Gain, Risk, SquaredError
from .rules import Verdict, loses_without_bound, relative_spectrum, verdict_by_rule
from .search import Region, Search

_PRECISION = 0.004  # Of the gains in a report. The worst loss has that of `risk`.
AMPLE_DF = 10  # With under about six, a prior can win in log score and lose in squared error.
_ENOUGH = 0.02  # Of a plausible loss, which moves by more with the level of the region.


class Loss(NamedTuple):
    theta: Array
    gain: Gain


def excess(loss: Loss | None) -> float:
    """Its size, or 0 if none was found."""
    return -loss.gain.value if loss else 0.0


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    effective_dim: float
    max_gain: float
    gain_at_estimate: float
    worst: Loss | None = None
    plausible: Loss | None = None  # The worst within the confidence region.
    unbounded: bool = False


def assess(risk: Risk, region: Region, free: int) -> Assessment:
    """`region` surrounds least squares' theta, and `free` counts the coordinates never shrunk."""
    posterior, future, estimate = risk.posterior, risk.future, region.center
    if risk.k:
        spectrum = relative_spectrum(posterior, future)
    else:
        spectrum = np.linalg.svd(future.removed(slice(free, None)), compute_uv=False) ** 2
    at_estimate = risk.gain(estimate, precision=_PRECISION)
    best = max(risk.gain(np.zeros(risk.k), precision=_PRECISION).value, at_estimate.value)
    sizes = (effective_dimension(spectrum), best, at_estimate.value)
    if verdict := verdict_by_rule(posterior, risk.df, future):
        return Assessment(verdict, *sizes)

    search, unbounded = Search(risk, estimate), loses_without_bound(posterior.mixture, risk.df)
    far = search.far_out() if unbounded else search.anywhere()
    near = search.within(region, far)
    found = [Loss(estimate, at_estimate)]
    if region.holds(far):  # Then the search within the region went on from there.
        found.append(Loss(near, risk.gain(near)))
    else:
        found += [Loss(far, risk.gain(far)), Loss(near, risk.gain(near, precision=_ENOUGH))]
    losses = sorted((loss for loss in found if loss.gain.is_loss), key=lambda loss: loss.gain)
    if not losses:
        return Assessment(Verdict("undetermined", "numerical"), *sizes)
    plausible = next((loss for loss in losses if region.holds(loss.theta)), None)
    return Assessment(Verdict("not dominant", "numerical"), *sizes, losses[0], plausible, unbounded)


def loss_for_each_row(alone: SquaredError, region: Region, joint: Loss | None) -> Loss | None:
    """The largest rise in squared error found in the region.

    A joint density learns from its first rows, but rows that are predicted alone do not. So the
    `joint` loss of many rows understates theirs, and may be absent, though it is a good start.
    """
    ample = alone.df >= AMPLE_DF
    if not alone.k or (ample and verdict_by_rule(alone.posterior, alone.df, alone.future)):
        return None
    search = Search(alone, region.center)
    if joint and ample:
        theta = search.climb(region, joint.theta)
    else:
        theta = search.within(region, region.center)
    gain = alone.gain(theta, precision=_PRECISION)
    return Loss(theta, gain) if gain.is_loss else None
