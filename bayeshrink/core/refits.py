"""Large groups, predicted by a model of the noise that is fitted again without each."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..arrays import Array, Indices
from ..errors import ShrinkError
from ..progress import progress
from .block import Block
from .fit import Fit, solve
from .hierarchy.sampling import stacked
from .linear.least_squares import LeastSquares
from .linear.triangle import Triangle
from .noise.working import Held

_LARGE = 0.05  # Of the rows. One step cannot take such a group out of the noise's parameters.


def refit_large_groups(fit: Fit, blocks: Iterable[Block], groups: Indices, scores: Array) -> None:
    """Replace their rows' residuals, log densities and cdfs, where those are known."""
    codes, sizes = np.unique(groups, return_counts=True)
    if not len(large := codes[sizes >= _LARGE * len(groups)]):
        return
    rows = stacked(list(blocks))
    for code in progress(large, "Leaving out groups", "groups"):
        own = np.flatnonzero((groups == code) & ~np.isnan(scores[1]))
        if len(own):
            scores[:, own] = _scores(fit, rows.take(np.flatnonzero(groups != code)), rows.take(own))


def _scores(fit: Fit, others: Block, own: Block) -> Array:
    others = replace(others, where=slice(0, len(others)))
    matrix = np.array(others.matrix, order="F")
    ls = LeastSquares(Triangle.empty(matrix.shape[1]).add(matrix, others.weights), fit.ls.p)
    try:
        refit = solve(replace(fit.problem, prior=fit.prior), ls, Held(others))
    except ShrinkError:  # Too few rows are left.
        return np.full((3, len(own)), np.nan)
    return refit.posterior.scores(own)
