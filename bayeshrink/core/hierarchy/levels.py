"""Each level's pooled effects."""

import numpy as np
from scipy import sparse

from ...arrays import Array, spans, tails
from ..posterior.functionals import Entries, Functionals
from ..posterior.posterior import Posterior
from .component import hierarchy_of


def effects(posterior: Posterior, term: int, effect: int, alpha: float = 0.05) -> Array:
    """Each level's mean, standard error, interval and number of rows: 5 by levels."""
    hierarchy = hierarchy_of(posterior)
    i, pool = next((i, pool) for i, pool in enumerate(hierarchy.pools) if term in pool.terms)
    widths = np.bincount(np.concatenate([each.owner for each in hierarchy.pools]))
    out = np.empty((5, pool.levels))
    out[4] = hierarchy.system.totals.pools[i].counts
    for run in spans(pool.levels, len(hierarchy.weights), 2**20):
        rows = np.arange(run.stop - run.start)
        pooled = [Entries(rows[:0], rows[:0], np.zeros((0, q))) for q in widths]
        pooled[term] = Entries(
            rows, rows + run.start, np.eye(widths[term])[np.full(len(rows), effect)]
        )
        found = posterior.component.project(
            Functionals(sparse.csr_array((len(rows), posterior.p)), tuple(pooled))
        )
        out[0, run], out[1, run] = found.mean, np.sqrt(found.variance(obs=False))
        out[2:4, run] = found.quantiles(rows, tails(alpha), False, pool.levels)
    return out
