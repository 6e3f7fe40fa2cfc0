"""Each training row, predicted without itself or without its group: equation (10).

The left-out responses are taken out of the nodes' weights too. The bases stay as they are.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ...arrays import Array, Indices, spans
from ...progress import progress
from ..block import Block
from ..numerics.predictive import Predictive
from ..numerics.student import Student
from ..posterior.posterior import Posterior
from .component import hierarchy_of
from .nodes import find_nodes, normalised
from .sampling import stacked
from .spread import Spread

_UNPREDICTABLE = 1e9  # An error variance over this many times the noise's is that of a flat prior.
_EFFORT = 1e8  # Nanoseconds that may go to using the fine rule, which reweights better.
_MOST_REFITS = 20  # Of groups whose absence moves r beyond the nodes, the worst are fitted again.


class _LeftOut(NamedTuple):
    """Each row's prediction less its response, and the variance of its noise: nodes by rows."""

    mixture: Predictive
    noise: Array

    def scores(self) -> Array:
        mixture = self.mixture
        return self._known(-mixture.mean(), mixture.logpdf(0.0), mixture.cdf(0.0))

    def moments(self) -> Array:
        mixture, mean = self.mixture, self.mixture.mean()
        variance = np.maximum(mixture.scale**2 - self.noise, 0) + (mixture.location - mean) ** 2
        return self._known(-mean, replace(mixture, location=variance).mean())

    def _known(self, *values: Array) -> Array:
        known = (self.mixture.scale**2 < _UNPREDICTABLE * self.noise).any(axis=0)
        return np.where(known, values, np.nan)


Summary = Callable[[_LeftOut], Array]


def moments(posterior: Posterior, rows: Block, groups: Indices | None = None) -> Array:
    """Each row's error given the others, and the variance of its mean: 2 by rows."""
    groups = np.arange(len(rows)) if groups is None else groups
    return _by_group(posterior, rows, groups, _LeftOut.moments, 0)[:2]


def leave_one_out(
    posterior: Posterior, blocks: Iterable[Block], groups: Indices | None = None
) -> Array:
    """The residual, log density and cdf of each response: 3 by n, in the response's units.

    They are NaN for a row that the others cannot predict. `groups` has a code for each row, and
    brings all the rows into memory.
    """
    hierarchy = hierarchy_of(posterior)
    fine, system = hierarchy.nodes.fine, hierarchy.system
    each = system.cost + system.totals.rows * (300 + system.width**2 / 10)
    if len(fine.weights) * each < _EFFORT:
        posterior = replace(posterior, component=hierarchy.on(fine))
    scored = partial(_by_group, posterior, summary=_LeftOut.scores, most_refits=_MOST_REFITS)
    if groups is not None:
        return scored(stacked(list(blocks)), groups)
    return np.hstack([scored(block, np.arange(len(block))) for block in blocks])


def _by_group(
    posterior: Posterior, rows: Block, groups: Indices, summary: Summary, most_refits: int
) -> Array:
    """Groups of one size are left out together, unless fitting again would be quicker."""
    hierarchy = hierarchy_of(posterior)
    nodes, system = len(hierarchy.weights), hierarchy.system
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.lexsort((group, sizes[group]))
    batches, refits = [], []
    for size in np.unique(sizes):
        members = order[sizes[group[order]] == size].reshape(-1, size)
        if size >= system.df and system.sigma is None:
            continue  # No row would be left from which to estimate the noise.
        if nodes * size**2 * (size / 8 + 30) > 2e7 + 50 * system.cost or size > 2000:
            refits += list(members)
        else:
            cells = size * (nodes + system.width + size)
            batches += [members[run] for run in spans(len(members), cells, 2**19)]

    out, strain = np.full((3, len(rows)), np.nan), np.zeros(len(sizes))

    def record(at: Indices, found: _LeftOut) -> None:
        values = summary(found)
        out[: len(values), at] = values

    for members in progress(batches, "Leaving out rows", unit="batches"):
        found, strain[group[members[:, 0]]] = _reweighted(
            posterior, rows.take(members.ravel()), members.shape[1]
        )
        record(members.ravel(), found)
    worst = np.argsort(-strain)[:most_refits]
    refits += [np.flatnonzero(group == g) for g in worst[strain[worst] > 1]]
    for at in progress(refits, "Leaving out groups", unit="groups"):
        if again := _refitted(posterior, rows.take(at)):
            record(at, again)
    return out


def _deleted(posterior: Posterior, rows: Block, size: int) -> tuple[Array, Array, Array, Array]:
    """For consecutive groups of `size` rows, at each node: the rows' errors and their variances;
    and for each group, the fall in S and the rise in the rest of the log evidence."""
    hierarchy, root = hierarchy_of(posterior), np.sqrt(1 / rows.noise).reshape(-1, size)
    errors, variances = np.empty((2, len(hierarchy.weights), *root.shape))
    drop, log_ratio = np.empty((2, *errors.shape[:2]))
    located = hierarchy.locate(posterior.basis.rows(rows))
    for nodes, spread in located.spreads(hierarchy.solved):
        residuals = (rows.y - spread.location).reshape(-1, *root.shape) * root
        inverse: Any
        if size == 1:
            left = np.maximum(1 - spread.variance() / rows.noise, 0.1 / _UNPREDICTABLE)
            inverse, log_det = 1 / left[:, :, None, None], np.log(left)
        else:
            left = np.eye(size) - _within(spread, size) * root[:, :, None] * root[:, None]
            inverse, log_det = np.linalg.inv(left), np.linalg.slogdet(left)[1]
        errors[nodes] = np.einsum("kgij,kgj->kgi", inverse, residuals)
        variances[nodes] = np.abs(inverse.diagonal(0, 2, 3))
        drop[nodes], log_ratio[nodes] = (errors[nodes] * residuals).sum(axis=2), -log_det / 2
    shape = len(errors), len(rows)
    return (errors / root).reshape(shape), (variances / root**2).reshape(shape), drop, log_ratio


def _within(spread: Spread, size: int) -> Array:
    """The covariance of each group's means, over s^2: nodes by groups by rows by rows."""
    nodes, width, _ = spread.loadings.shape
    loadings, leaning = (
        a.reshape(nodes, width, -1, size) for a in (spread.loadings, spread.leaning)
    )
    within = loadings.transpose(0, 2, 3, 1) @ leaning.transpose(0, 2, 1, 3)
    for part in spread.independent:  # Training rows have one entry each.
        codes, z = part.codes.reshape(-1, size), part.z.reshape(*within.shape[:3], -1)
        within += (codes[:, :, None] == codes[:, None]) * (z @ z.swapaxes(2, 3))
    return within


def _reweighted(posterior: Posterior, rows: Block, size: int) -> tuple[_LeftOut, Array]:
    """On the fit's own nodes; and how far each group's absence moves their weights, in nats."""
    hierarchy = hierarchy_of(posterior)
    system, misfit = hierarchy.system, hierarchy.solved.misfit[:, None]
    df = system.df - size
    errors, variances, drop, log_ratio = _deleted(posterior, rows, size)
    left = np.maximum(misfit - drop, 1e-14 * misfit)
    log_ratio += system.log_likelihood(left, df) - system.log_likelihood(misfit, system.df)
    weights = normalised(np.log(hierarchy.weights)[:, None] + log_ratio)
    strain = special.rel_entr(weights, hierarchy.weights[:, None]).sum(axis=0)

    law = Student(df if system.sigma is None else np.inf).for_job(errors.size)
    noise = np.repeat(system.noise(left, df), size, axis=1)
    mixture = Predictive(law, np.repeat(weights, size, axis=1), -errors, np.sqrt(noise * variances))
    return _LeftOut(mixture, noise * rows.noise), strain


def _refitted(posterior: Posterior, rows: Block) -> _LeftOut | None:
    """Take the rows out of the totals, and search for nodes again."""
    hierarchy, functionals = hierarchy_of(posterior), posterior.basis.rows(rows)
    system = hierarchy.system.with_totals(hierarchy.totals_of([(functionals, rows)]), -1)
    try:
        rest = replace(hierarchy, system=system, nodes=find_nodes(system, hierarchy.nodes.mode))
    except np.linalg.LinAlgError:  # The other rows say nothing of some coefficient.
        return None
    location, variances = rest.at_nodes(functionals)
    noise = rest.variances[:, None]
    scale = np.sqrt(noise * (variances + rows.noise))
    return _LeftOut(
        Predictive(rest.law, rest.weights, location - rows.y, scale), noise * rows.noise
    )
