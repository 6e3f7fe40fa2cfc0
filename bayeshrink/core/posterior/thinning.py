"""A few nodes, reweighted, that give the same answers as all of them on some probe rows.

Each answer is checked against a coarser rule, and is NaN where the two differ.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, Indices, spans
from ..numerics.predictive import Predictive
from ..numerics.single import lower_quantile
from ..numerics.student import Student
from .nodes import NodePosterior


class _Errors(NamedTuple):
    """Those allowed on the probes to three nested rules; and that of each node's own value."""

    fine: float
    check: float
    rough: float
    rounding: float  # It keeps the weights from growing huge, and magnifying it.


_QUANTILES = _Errors(1e-6, 1.5e-5, 3e-3, 4e-7)  # Of a row's spread, in single precision.
_DENSITIES = _Errors(3e-7, 3e-6, 1.0, 1e-9)  # Of the density.
_DOUBT = 7  # Where the first two rules differ by this many times as much, a row is no probe's like.
_PROBES = 500
_CANDIDATES = (300, 1500)  # Neighbouring nodes are so alike that a choice among few mostly serves.
_TAIL = 1e-4  # The probes of a density reach this far into each tail.


class Rule(NamedTuple):
    posterior: NodePosterior  # Of the few nodes. Some of its weights are negative.
    check: Array  # The weights less those of a coarser rule, over the difference allowed.
    rough: Array  # Weights for the first few nodes.

    def quantiles(self, law: Student, levels: Sequence[float], u: Array, noise: Array) -> Array:
        post, out = self.posterior, np.empty((len(levels), len(u)))
        # Each row is scaled to a variance of 1, which single precision can hold.
        squares = (u * u).T
        unit = np.sqrt(post.mean_f @ squares + noise + 1e-300)
        rows, parts = _single(u.T / unit), _single(np.vstack([squares, noise]) / unit**2)
        drift = _single((post.f - post.mean_f) * post.z / np.sqrt(post.scale))
        shares = _single(post.shares[:, :-1] / post.scale)
        rough, rule = _single(self.rough), _single([post.weights, self.check])
        for run in spans(len(u), len(self.check)):
            shift, rate = drift @ rows[:, run], shares @ parts[:, run]
            with np.errstate(divide="ignore"):
                np.divide(1, np.sqrt(rate, out=rate), out=rate)
            for i, q in enumerate(levels):  # An upper quantile is a lower one of -y.
                side, tail, moved = (1, q, shift) if q <= 0.5 else (-1, 1 - q, -shift)
                out[i, run] = side * lower_quantile(law, tail, moved, rate, rough, rule)
        return out * (unit * np.sqrt(post.scale)) + u @ (post.mean_f * post.z)

    def cdf(self, law: Student, u: Array, noise: Array, y: Array) -> Array:
        mix = self.posterior.predictive(u, noise)
        with np.errstate(over="ignore"):
            each = law.cdf((y - mix.location) / mix.scale)
        cdf = mix.weights @ each
        tail = np.minimum(cdf, 1 - cdf)
        return np.where((np.abs(self.check @ each) < tail) & (tail > _TAIL), cdf, np.nan)

    def logpdf(self, law: Student, u: Array, noise: Array, y: Array) -> Array:
        mix = self.posterior.predictive(u, noise)
        each = np.exp(mix.component_logpdf(y))
        density = mix.weights @ each
        sound = (np.abs(self.check @ each) < density) & (density * mix.scale[0] > _TAIL)
        return np.log(np.where(sound, density, np.nan))


def _single(values: Any) -> Any:
    return np.array(values, np.float32, order="C")


def thinned_rule(
    post: NodePosterior, law: Student, levels: Sequence[float], low: float, high: float
) -> Rule | None:
    """For these quantiles or, with none, for densities and the cdf. None if it saves little.

    It serves rows with log(shrunk / other variance) from low to high.
    """
    if law.df < 5:  # With such heavy tails, rows differ too much for probes to stand for them.
        return None
    rng = np.random.default_rng(0)
    u, noise = _probes(post, low, high, rng)
    reach = rng.uniform(law.ppf(_TAIL), 0, _PROBES)
    if levels:  # The probes point both ways, so the lower tail stands for both.
        reach = rng.choice(law.ppf(np.minimum(levels, 1 - np.array(levels))), _PROBES)
    allowed = _QUANTILES if levels else _DENSITIES
    for count in _CANDIDATES:
        nodes = _spread_over(post.weights**0.3, count)
        errors = np.empty((len(nodes), _PROBES))
        for run in spans(_PROBES, min(len(post.weights), 1000), 2**15):
            mix = post.predictive(u[run], noise[run])
            errors[:, run] = _errors(mix, law, reach[run], bool(levels), nodes)
        chosen, weights = _matching_pursuit(errors, post.weights[nodes], allowed)
        if chosen:
            fine, coarse, rough = weights
            check = fine - np.pad(coarse, (0, len(fine) - len(coarse)))
            few = post.among(post.nodes.take(nodes[chosen]), fine)
            return Rule(few, check / (_DOUBT * allowed.check), rough)
    return None


def _errors(mix: Predictive, law: Student, reach: Array, quantile: bool, nodes: Indices) -> Array:
    """To first order, a rule's error is its weighted sum of these. `reach` is a quantile of t."""
    w, mean = mix.weights, mix.mean()
    t = mean - mix.location
    spread = np.hypot(w @ mix.scale, np.sqrt(w @ (t * t)))
    t += reach * spread
    t /= mix.scale
    cdf, density, _ = law.derivatives(t) if quantile else (t, np.exp(law.logpdf(t)), t)
    density /= mix.scale
    if quantile:
        return (cdf[nodes] - w @ cdf) / (w @ density * spread)
    return density[nodes] / (w @ density) - 1


def _spread_over(weights: Array, count: int) -> Indices:
    """Up to `count` positions, as evenly spread as the weights."""
    if len(weights) <= count:
        return np.arange(len(weights))
    total = np.cumsum(weights)
    return np.unique(np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1]))


def _probes(
    post: NodePosterior, low: float, high: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Dense and sparse rows, and rows that lean along z. They do not depend on the axes' signs."""
    z = post.z[post.flat :]
    shape = (_PROBES, len(z))
    sparsity = rng.choice([0, 0, 2, min(2 * len(z), 200)], (_PROBES, 1))
    rows = _unit(rng.standard_normal(shape) * rng.uniform(size=shape) ** sparsity)
    lean = rng.standard_normal((_PROBES, 1)) * rng.choice([0, 0.5, 3], (_PROBES, 1))
    rows = _unit(rows + lean * _unit(np.abs(z))) * np.where(z < 0, -1, 1)
    log_ratio = rng.uniform(max(low, -3.0), min(high, max(low, 0.0) + 6), _PROBES)
    log_ratio[::3] = high
    return np.hstack([np.zeros((_PROBES, post.flat)), rows]), np.exp(-log_ratio)


def _unit(rows: Array) -> Array:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-300)


def _matching_pursuit(
    errors: Array, weights: Array, allowed: _Errors
) -> tuple[list[int], list[Any]]:
    """Greedily choose nodes, and weights that sum to 1 and cancel every column of `errors`.

    Each rule has weights for as many of the first nodes as it needs. On failure there are none.
    """
    most, rounding = min(len(errors), _PROBES // 3), allowed.rounding
    a = np.hstack([np.full((len(errors), 1), 30.0), errors, np.zeros((len(errors), most))])
    miss = 30.0 * np.eye(1, a.shape[1])[0]
    left = np.einsum("ij,ij->i", a, a) + rounding**2  # Squared lengths outside the chosen span.
    favour, overlap = weights**0.1, a @ miss
    basis, along = np.empty((most, a.shape[1])), np.empty((most, len(a)))
    chosen: list[int] = []
    worst = [np.inf]
    while worst[-1] > allowed.fine:
        k, score = len(chosen), favour * overlap**2 / np.maximum(left, rounding**2)
        best = int(score.argmax())
        if k == most or not score[best]:
            return [], []
        a[best, k - most] = rounding
        direction = a[best] - along[:k, best] @ basis[:k]
        direction -= (basis[:k] @ direction) @ basis[:k]
        basis[k] = direction / np.sqrt(direction @ direction)
        along[k], share = a @ basis[k], miss @ basis[k]
        left -= along[k] ** 2
        favour[best] = 0.0
        overlap -= share * along[k]
        miss -= share * basis[k]
        chosen.append(best)
        worst.append(np.abs(miss).max())
    sizes = [int(np.argmax(np.less_equal(worst, each))) for each in allowed[:3]]
    sizes[1] = max(1, min(sizes[1], sizes[0] - 1))
    return chosen, [np.linalg.solve(along[:k, chosen[:k]], 30 * basis[:k, 0]) for k in sizes]
