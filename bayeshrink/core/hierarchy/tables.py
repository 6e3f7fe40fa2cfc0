"""How large each pooled term and curve is, and what to say of one that is degenerate."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from ...arrays import Array, Indices
from ..posterior.posterior import Posterior
from ..structure import Structure
from .columns import expansion_of
from .component import Hierarchy, hierarchy_of
from .nodes import affordable, importance
from .sampling import spread_points
from .scales import runs_of
from .system import JITTER

_POINTS = 1024  # From which an interval's ends are read, to about 2% of its width.


class Share(NamedTuple):
    """One row of the table of components.

    Attributes:
        size: The posterior median of the root mean square of what it adds to a row's mean, in the
            response's units. For a pooled term, that is over new levels.
        edf: Its effective number of coefficients.
    """

    name: str
    kind: str
    size: float
    lower: float
    upper: float
    edf: float


class Parameter(NamedTuple):
    """The standard deviation of a pooled effect, or the correlation of two."""

    term: str
    parameter: str
    estimate: float
    lower: float
    upper: float


def components(posterior: Posterior, structure: Structure, alpha: float = 0.05) -> list[Share]:
    """The pooled terms, and then the curves."""
    hierarchy, found = hierarchy_of(posterior), {}
    totals = hierarchy.system.totals
    covariances, weights = _covariances(hierarchy)
    for i, pool in enumerate(hierarchy.pools):
        squares = (covariances[i] * totals.pools[i].own.sum(axis=2)).sum(axis=2) / totals.weight
        for term in pool.terms:
            size = np.sqrt(np.abs(squares[:, pool.owner == term].sum(axis=1)))
            edf = float(hierarchy.effective[1][i][pool.owner == term].sum())
            name = structure.pooled[term].name
            found[term] = Share(name, "pooled", *_interval(size, weights, alpha), edf)
    sizes = [curve.size for curve in expansion_of(posterior).curves]
    columns = runs_of(sizes, len(hierarchy.coefficients) - sum(sizes))
    curves = [
        dense_share(
            posterior, term.name, "curve" if len(term.inputs) == 1 else "surface", np.r_[at], alpha
        )
        for term, at in zip(structure.curves, columns, strict=True)
    ]
    return [found[term] for term in sorted(found)] + curves


def dense_share(
    posterior: Posterior,
    name: str,
    kind: str,
    columns: Indices,
    alpha: float = 0.05,
    gram: Array | None = None,
) -> Share:
    """Of some added columns, given by their positions among a functional's dense ones.

    Their mean square, a quadratic form, is taken to be gamma with the same mean and variance.
    `gram` stands in for their mean products, where only a part of them is to count.
    """
    hierarchy = hierarchy_of(posterior)
    if not len(columns):
        return Share(name, kind, 0.0, 0.0, 0.0, 0.0)
    (p, k), totals, solved = hierarchy.axes.shape, hierarchy.system.totals, hierarchy.solved
    at, unit = np.asarray(columns) - p + k, hierarchy.scale**0.5
    gram = totals.gram[np.ix_(at, at)] / totals.weight if gram is None else gram
    b = solved.mean[:, at] / unit
    spread = (
        gram
        @ solved.covariance[:, at[:, None], at]
        * (hierarchy.variances / unit**2)[:, None, None]
    )
    mean = np.einsum("ki,ki->k", b @ gram, b) + np.einsum("kii->k", spread)
    variance = 4 * np.einsum("ki,kij,kj->k", b, spread, b @ gram) + 2 * np.einsum(
        "kij,kji->k", spread, spread
    )
    overall = hierarchy.weights @ mean
    shape = overall**2 / (hierarchy.weights @ (variance + (mean - overall) ** 2))
    size, lower, upper = unit * np.sqrt(
        special.gammaincinv(shape, _levels(alpha)) * overall / shape
    )
    return Share(name, kind, size, lower, upper, float(hierarchy.effective[0][at].sum()))


def spreads(posterior: Posterior, structure: Structure, alpha: float = 0.05) -> list[Parameter]:
    """The pooled effects' standard deviations and correlations, in the columns' own units."""
    hierarchy, found = hierarchy_of(posterior), []
    covariances, weights = _covariances(hierarchy)
    for i, term in enumerate(structure.pooled):
        pool, covariance = next(
            pair for pair in zip(hierarchy.pools, covariances, strict=True) if i in pair[0].terms
        )
        own = pool.whitening[pool.owner == i] @ covariance @ pool.whitening[pool.owner == i].T
        sd, names = np.sqrt(own.diagonal(0, 1, 2)).T, term.effects
        values = {f"sd({name})": each for name, each in zip(names, sd, strict=True)}
        for a, b in combinations(range(len(names)), 2) if term.correlated else ():
            values[f"corr({names[a]}, {names[b]})"] = own[:, a, b] / np.maximum(
                sd[a] * sd[b], 1e-300
            )
        found += [Parameter(term.name, k, *_interval(v, weights, alpha)) for k, v in values.items()]
    return found


def _covariances(hierarchy: Hierarchy) -> tuple[list[Array], Array]:
    """A weighted sample of each pool's covariance, in the response's units.

    Where the evidence is too costly for that, the proposal stands in for the posterior.
    """
    system, nodes = hierarchy.system, hierarchy.nodes
    if not hierarchy.pools:
        return [], np.ones(1)
    if (count := min(_POINTS, 4 * affordable(system))) >= _POINTS // 4:
        (r, weights), misfit = importance(system, nodes.proposal, count)
        noise = system.noise(misfit)
    else:
        r = nodes.proposal.sample(_POINTS)[0]
        weights, noise = np.full(_POINTS, 1 / _POINTS), np.full(_POINTS, hierarchy.scale)
    if system.sigma is None:
        level = spread_points(len(r), len(nodes.mode) + 1)[:, -1]
        noise = noise * system.df / special.chdtri(system.df, level)
    roots = system.variances.roots(r)
    return [root @ root.swapaxes(1, 2) * noise[:, None, None] for root in roots], weights


def _levels(alpha: float) -> list[float]:
    return [0.5, alpha / 2, 1 - alpha / 2]


def _interval(values: Array, weights: Array, alpha: float) -> tuple[float, float, float]:
    order = np.argsort(values)
    below = np.cumsum(weights[order]) - weights[order] / 2
    median, lower, upper = np.interp(_levels(alpha), below, values[order]).tolist()
    return median, lower, upper


def residual_ss(posterior: Posterior) -> float:
    """The weighted sum of squares of the responses about their fitted values."""
    hierarchy = hierarchy_of(posterior)
    system, residual = hierarchy.system, hierarchy.weights @ hierarchy.solved.residual
    total = residual @ system.gram @ residual - JITTER * residual**2 @ system.gram.diagonal()
    if system.eliminated and system.largest is not None:
        effects, own = hierarchy.effects[system.largest].T, system.totals.pools[system.largest].own
        sums = np.array([residual @ h for h in system.eliminated.cross])
        total += np.einsum("al,abl,bl->", effects, own, effects) - 2 * (effects * sums).sum()
    return max(float(total), 0.0)


def notes(posterior: Posterior, structure: Structure) -> list[str]:
    """A sentence for each term that the rows say little or nothing about."""
    hierarchy, found = hierarchy_of(posterior), []
    system, totals = hierarchy.system, hierarchy.system.totals
    for pool, sums, effective in zip(
        hierarchy.pools, totals.pools, hierarchy.effective[1], strict=True
    ):
        for i in pool.terms:
            name, own = structure.pooled[i].name, sums.own.diagonal()[:, pool.owner == i]
            alike = np.allclose(own, own[0], rtol=1e-9, atol=0)
            if sums.counts.max() == 1 and alike and system.sigma is None:
                found.append(
                    f"{name} has a level for every row, so it cannot be told from the noise. "
                    "Only their sum is estimated; drop the term."
                )
            elif not own.any(axis=0).all():
                found.append(
                    f"A column of {name} is zero, or repeats its others, and adds nothing."
                )
            elif effective[pool.owner == i].sum() < 1e-4:
                found.append(
                    f"The other terms already fit each level of {name}, so its size is only its "
                    "prior's. Drop the group from the ordinary terms."
                )
            elif pool.levels < 5:
                found.append(
                    f"{name} has only {pool.levels} levels, so its size, and the prediction for a "
                    "new level, rest largely on the prior."
                )
    for term, curve in zip(structure.curves, expansion_of(posterior).curves, strict=True):
        if not curve.size:
            found.append(f"{term.name} has too few distinct values to bend, and is straight.")
    if system.sigma is None and hierarchy.solved.misfit.min() < 1e3 * JITTER * totals.gram[-1, -1]:
        found.append(
            "The pooled terms or curves fit the response almost exactly. The noise is too small to "
            "measure beside them, and the figure given for it is an upper bound."
        )
    return found
