"""What new rows tell of each other, through the mean and through the noise: equation (9)."""

from dataclasses import replace

import numpy as np

from ..block import Block
from ..hierarchy.component import Hierarchy
from ..hierarchy.nodes import Rule
from ..posterior.functionals import Functionals
from .estimate import TAIL, Errors, Noise, log_evidence
from .working import working_rows

_ROUNDS = 8  # Of weighing each new row against the others. Later ones move a few thousandths.
_SETTLED = 0.02  # Twice the nats by which a round has moved the rows' means.


def joint_logpdf(gaussian: Hierarchy, noise: Noise, functionals: Functionals, real: Block) -> float:
    """Each row's density given the others, less what that counts twice."""
    design = noise.design(real, gaussian.mean(functionals))
    fixed, functionals = _with_new_levels(_at_center(gaussian), functionals)
    # The noise is held to these rows' own variances, while their means are learned.
    steady = noise._replace(drivers=(), center=np.zeros(1), mode=noise.mode[[0, TAIL, -1]])
    block = replace(real, weights=noise.scale / noise.variances(real, design))

    location, variance = fixed.at_nodes(functionals)
    given = Errors(block, location[0], fixed.scale * variance[0])
    for _ in range(1 if noise.law.normal else _ROUNDS):
        rows = working_rows(steady, given, wary=True)
        rows = replace(rows, weights=fixed.scale / noise.scale / rows.noise)
        if fixed.remainder:  # New rows of a wide design have too little in common to matter here.
            break
        system = fixed.system.with_totals(fixed.totals_of([(functionals, rows)]))
        location, variance = replace(fixed, system=system).at_nodes(functionals)
        kept = np.maximum(1 - variance[0] / rows.noise, 1e-12)
        others = rows.y - (rows.y - location[0]) / kept
        before, given = given, Errors(block, others, fixed.scale * variance[0] / kept)
        if ((given.mean - before.mean) ** 2 / (fixed.scale * rows.noise)).sum() < _SETTLED:
            break

    spread = fixed.scale * rows.noise + given.variance
    stand_ins = -(np.log(2 * np.pi * spread) + (rows.y - given.mean) ** 2 / spread).sum() / 2
    each = log_evidence(noise, given._replace(block=real), design)
    return each + fixed.joint_logpdf([(functionals, rows)]) - stand_ins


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
