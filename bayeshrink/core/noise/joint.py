"""What new rows tell of each other, through the mean and through the noise: equation (9)."""

from dataclasses import replace

import numpy as np

from ...arrays import Array
from ..hierarchy.component import Hierarchy
from ..hierarchy.nodes import Rule
from ..posterior.functionals import Functionals
from .estimate import TAIL, Errors, Noise, clarity, curvature, slopes
from .working import working_rows

_ROUNDS = 8  # Of weighing each new row against the others. Later ones move a few thousandths.


def dependence(
    gaussian: Hierarchy, noise: Noise, functionals: Functionals, errors: Errors
) -> float:
    """The joint log density of the rows, less the sum of their own. It is zero for one row."""
    fixed, functionals = _with_new_levels(_at_center(gaussian), functionals)
    block, design = errors.block, noise.design(errors.block, errors.mean)
    variances = noise.variances(block, design)
    # The noise is held to these rows' own variances, while their means are learned.
    steady = noise._replace(drivers=(), center=np.zeros(1), mode=noise.mode[[0, TAIL, -1]])
    block = replace(block, weights=noise.scale / variances)

    location, variance = fixed.at_nodes(functionals)
    alone = given = Errors(block, location[0], fixed.scale * variance[0])
    for _ in range(1 if noise.law.normal else _ROUNDS):
        rows = working_rows(steady, given, wary=True)
        rows = replace(rows, weights=fixed.scale / noise.scale / rows.noise)
        if fixed.remainder:  # New rows of a wide design have too little in common to matter here.
            break
        system = fixed.system.with_totals(fixed.totals_of([(functionals, rows)]))
        location, variance = replace(fixed, system=system).at_nodes(functionals)
        kept = np.maximum(1 - variance[0] / rows.noise, 1e-12)
        others = rows.y - (rows.y - location[0]) / kept
        given = Errors(block, others, fixed.scale * variance[0] / kept)

    spread = fixed.scale * rows.noise + given.variance
    stand_ins = -(np.log(2 * np.pi * spread) + (rows.y - given.mean) ** 2 / spread).sum() / 2
    real = noise.score(given, variances).logpdf - noise.score(alone, variances).logpdf
    through_mean = fixed.joint_logpdf([(functionals, rows)]) - stand_ins + real.sum()
    return through_mean + _through_noise(noise, given, design, variances)


def _at_center(gaussian: Hierarchy) -> Hierarchy:
    """With r and the noise level held, so that it is normal."""
    system = replace(gaussian.system, sigma=gaussian.scale**0.5)
    center = gaussian.weights @ gaussian.nodes.kept.r
    return replace(gaussian, system=system).on(Rule(center[None], np.ones(1)))


def _with_new_levels(fixed: Hierarchy, functionals: Functionals) -> tuple[Hierarchy, Functionals]:
    """The same fit, in which the levels that were not fitted are levels with no rows."""
    pools, pooled = list(fixed.pools), list(functionals.pooled)
    for i, pool in enumerate(fixed.pools):
        codes = pooled[pool.terms[0]].codes.copy()
        unseen, place = np.unique(codes[codes < 0], return_inverse=True)
        codes[codes < 0] = pool.levels + place
        pools[i] = pool._replace(levels=pool.levels + len(unseen))
        for term in pool.terms:
            pooled[term] = pooled[term]._replace(codes=codes)
    grown = replace(fixed, pools=pools)
    system = fixed.system.with_totals(grown.totals_of([]))
    return replace(grown, system=system), replace(functionals, pooled=tuple(pooled))


def _through_noise(noise: Noise, errors: Errors, design: Array, variances: Array) -> float:
    """Laplace's method for the parameters: with all the rows together, less with each alone."""
    scored, views = noise.score(errors, variances), clarity(errors, variances)
    views += 2 * np.sqrt(views) * scored.slopes[:, 0]  # The larger an error, the more it tells.
    information, covariance = noise.information()[1], noise.covariance
    gradient = slopes(design, scored).sum(axis=0)
    together = _gain(gradient[None], curvature(design, views, information)[None], covariance)

    own = np.empty((len(design), 3, 3))  # Of each row's log variance, the tail and the skew.
    own[:, 0, 0] = np.einsum("ij,ij->i", design @ covariance[:TAIL, :TAIL], design)
    own[:, 0, 1:] = own[:, 1:, 0] = design @ covariance[:TAIL, TAIL:]
    own[:, 1:, 1:] = covariance[TAIL:, TAIL:]
    return together - _gain(scored.slopes, views[:, None, None] * information, own)


def _gain(gradients: Array, curvatures: Array, covariances: Array) -> float:
    """The sum of log E exp(g'd - d'Hd / 2), for normal d."""
    growth = np.eye(gradients.shape[1]) + covariances @ curvatures
    moves = np.linalg.solve(growth, covariances @ gradients[:, :, None])[:, :, 0]
    return float((gradients * moves).sum() - np.linalg.slogdet(growth)[1].sum()) / 2
