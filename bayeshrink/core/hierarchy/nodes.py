"""Nodes and weights for the posterior of r.

A fine rule does the integration: a lattice in one or two dimensions, and importance-weighted
points in more. A few of its nodes, reweighted to have the same moments, serve for predictions.
"""

import heapq
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices
from .proposal import Proposal
from .sampling import spread_points
from .search import Peak, find_peak
from .system import System

MOST_FINE = 512
MOST_KEPT = 24
_FEWEST_CORRECTED = 32  # With fewer points, the noise in their weights outweighs the correction.
_NEGLIGIBLE = 11.0  # In nats below a lattice's peak.
_TOLERANCE = 2e-3  # A moment is kept if it may move a prediction by this share of its error.


class Rule(NamedTuple):
    r: Array  # Nodes by dimensions.
    weights: Array

    def moments(self) -> tuple[Array, Array]:
        mean = self.weights @ self.r
        return mean, (self.r - mean).T * self.weights @ (self.r - mean)


class Nodes(NamedTuple):
    """All that the search found."""

    mode: Array
    proposal: Proposal
    fine: Rule
    kept: Rule


def affordable(system: System) -> int:
    """How many nodes can be tried in 20 ms, 10 more a dimension, and the time to read the rows.

    The times are reckoned from sizes, never measured, so that a fit is the same on any machine.
    """
    return int(
        (1e7 * (2 + system.variances.parts[-1].stop) + 100 * system.totals.rows) / system.cost
    )


def find_nodes(system: System, start: Array | None = None, most: int | None = None) -> Nodes:
    """`most` caps the number of nodes, and at 1 gives the mode alone."""
    start = system.variances.start if start is None else start
    if not (d := len(start)):
        only = Rule(np.zeros((1, 0)), np.ones(1))
        return Nodes(start, Proposal(np.zeros((0, 0)), start, np.zeros((0, 0))), only, only)
    peak = find_peak(system, start)
    budget = min(affordable(system), most or MOST_FINE)
    proposal = Proposal.about(system, peak, most or 4 * budget)
    if budget < _FEWEST_CORRECTED:
        count = min(most or 2 * d, _FEWEST_CORRECTED)
        r = proposal.sample(count)[0] if count > 1 else peak.mode[None]
        fine = Rule(r, np.full(len(r), 1 / len(r)))
        return Nodes(peak.mode, proposal, fine, _thinned(fine, peak.reach, r[:, :0]))

    if d <= 2 and budget >= 20**d:
        fine, misfit = _lattice(system, peak)
        proposal = proposal.toward(*fine)
    else:
        proposal = proposal.toward(*importance(system, proposal, budget // 4)[0])
        fine, misfit = importance(system, proposal, budget - budget // 4)
    # Standard errors need the means of the noise precision and of the pooled variances.
    means = np.c_[1 / system.noise(misfit), np.exp(fine.r[:, system.variances.sizes])]
    return Nodes(
        peak.mode, proposal, fine, _thinned(fine, peak.reach, means / (fine.weights @ means))
    )


def normalised(log_weights: Array) -> Array:
    """Weights that sum to 1 down the first axis."""
    weights = np.exp(log_weights - log_weights.max(axis=0))
    return weights / weights.sum(axis=0)


def _weighed(system: System, r: Array, log_volume: Array) -> tuple[Rule, Array]:
    """A rule on nodes that each stand for some volume, and S at each."""
    heights, misfit = system.log_posterior(r)
    return Rule(r, normalised(heights + log_volume)), misfit


def _lattice(system: System, peak: Peak) -> tuple[Rule, Array]:
    """The trapezoid rule, with steps that lengthen away from the mode to follow slow tails.

    It grows until its edges are negligible, and is refined until its odd and even points agree.
    """
    d = len(peak.mode)
    spread = np.minimum(np.linalg.inv(peak.root @ peak.root).diagonal() ** -0.5, 1.5)
    step, reach = np.full(d, 0.1 * d), np.full((d, 2), 2.0)
    for _ in range(6):
        axes = [
            h * np.arange(-round(a / h), round(b / h) + 1)
            for h, (a, b) in zip(step, reach, strict=True)
        ]
        grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        t = grid.reshape(-1, d)
        rule, misfit = _weighed(
            system, peak.mode + 4 * spread * np.sinh(t), np.log(np.cosh(t)).sum(axis=1)
        )
        weights = rule.weights.reshape(grid.shape[:-1])
        margins = [weights.sum(axis=tuple({*range(d)} - {i})) for i in range(d)]
        short = np.array([margin[[0, -1]] for margin in margins]) > np.exp(-_NEGLIGIBLE)
        # The error is about the square of the gap between odd and even points, or less.
        rough = np.array([abs(margin[::2].sum() - margin[1::2].sum()) > 0.02 for margin in margins])
        if not (short.any() or rough.any()) or len(t) > 4 * affordable(system):
            break
        reach, step = reach + 0.8 * short, step / (1 + rough)
    wanted = rule.weights > 1e-9
    return Rule(rule.r[wanted], rule.weights[wanted] / rule.weights[wanted].sum()), misfit[wanted]


def importance(system: System, proposal: Proposal, count: int) -> tuple[Rule, Array]:
    """A rule, and S at each node. The proposal is widened, so that it misses no tail."""
    return _weighed(system, *proposal.sample(count, 1 + 0.5 / len(proposal.center)))


def _thinned(rule: Rule, reach: Array, means: Array) -> Rule:
    """A few of the nodes, which give the same averages of `means` and of some powers of r."""
    if len(rule.weights) <= min(2 * len(reach) - 1, MOST_KEPT) or len(reach) >= MOST_KEPT:
        return rule
    center, covariance = rule.moments()
    spread = np.sqrt(covariance.diagonal()) + 1e-100
    # Shrinkage levels off as a variance goes to zero or infinity, and so should the powers.
    bounded = np.tanh((rule.r - center) / (3 * spread))
    powers = _leading_powers(np.minimum(reach * spread / 2, 0.4), MOST_KEPT - means.shape[1])
    features = np.c_[(bounded[:, None] ** powers).prod(axis=2), means]
    chosen, weights = _recombined(features, rule.weights)
    return Rule(rule.r[chosen], weights)


def _leading_powers(effect: Array, most: int) -> Indices:
    """The monomials with the largest products of `effect`, and every first power that matters."""
    d = len(effect)
    found: list[tuple[int, ...]] = []
    queue = [(-1.0, (0,) * d, 0)]
    while queue:
        size, power, first = heapq.heappop(queue)
        if sum(power) <= 1 or len(found) + sum(sum(p) == 1 for _, p, _ in queue) < most:
            found.append(power)
            for i in range(first, d):
                if -size * effect[i] > _TOLERANCE / (1 if any(power) else 10):
                    heapq.heappush(
                        queue, (size * effect[i], (*power[:i], power[i] + 1, *power[i + 1 :]), i)
                    )
    return np.array(found)


def _recombined(features: Array, weights: Array) -> tuple[Indices, Array]:
    """No more nodes than features, with positive weights and the same weighted sums."""
    from scipy.optimize import nnls

    root = np.sqrt(weights)
    u, s, _ = np.linalg.svd(features * root[:, None], full_matrices=False)
    u = u[:, s > 1e-7 * s[0]]
    if u.shape[1] >= len(weights):
        return np.arange(len(weights)), weights
    # Symmetric nodes tie, and rounding would choose among them. Uneven lengths choose instead.
    lengths = 1 + spread_points(len(weights), 1)[:, 0] / 100
    found = root * lengths * nnls(u.T * lengths, u.T @ root, maxiter=100 * len(weights))[0]
    chosen = np.flatnonzero(found > 0)
    return chosen, found[chosen] / found[chosen].sum()
