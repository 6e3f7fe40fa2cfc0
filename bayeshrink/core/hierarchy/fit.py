"""From rows to what is learned of them, and from that alone to a posterior."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..block import Block, Passes
from ..linear.least_squares import LeastSquares
from ..posterior.posterior import Posterior
from ..structure import Structure
from .columns import Expansion, Extra, Pool, learn_curves, learn_pools
from .component import Hierarchy
from .curves import Curve
from .limits import check_columns, check_groups
from .nodes import Nodes, find_nodes
from .scales import (
    CURVE_SCALE,
    DensePrior,
    PoolPrior,
    Scales,
    Variances,
    half_cauchy,
    light_tailed,
    runs_of,
)
from .system import System
from .totals import Rows, Totals


class Learned(NamedTuple):
    """All that the model needs of its rows, beside least squares.

    The totals' dense columns are X made orthonormal, the added ones, and the residual of the
    `reference` coefficients, so that neither offsets nor units cost any digits.
    """

    pools: tuple[Pool, ...]
    curves: tuple[Curve, ...]
    reference: Array
    totals: Totals


def learn(
    structure: Structure, passes: Passes, ls: LeastSquares, extra: Extra | None = None
) -> Learned:
    """One pass over the rows, with one more for correlated effects and two for curves."""
    check_groups(structure)
    pools, curves = learn_pools(structure.pooled, passes), learn_curves(structure, passes)
    sizes = [curve.size for curve in curves]
    check_columns(structure, sizes, ls.rank + sum(sizes))
    totals = _tally(pools, Expansion(curves, extra), passes, ls, ls.params)
    return Learned(pools, curves, ls.params, totals)


def retally(
    learned: Learned,
    passes: Passes,
    ls: LeastSquares,
    extra: Extra | None = None,
    reference: Array | None = None,
) -> Learned:
    """The same bases with new totals, for rows whose weights or responses have changed.

    The `reference` must fit them roughly.
    """
    reference = learned.reference if reference is None else reference
    totals = _tally(learned.pools, Expansion(learned.curves, extra), passes, ls, reference)
    return learned._replace(reference=reference, totals=totals)


def _tally(
    pools: tuple[Pool, ...], basis: Expansion, passes: Passes, ls: LeastSquares, reference: Array
) -> Totals:
    whitening = np.c_[np.vstack([ls.basis, np.zeros(ls.rank)]), np.r_[-reference, 1.0]]
    totals = passes.fold(partial(_summarise, pools, basis, whitening), _merge)
    assert totals is not None
    return totals


def _summarise(
    pools: tuple[Pool, ...], basis: Expansion, whitening: Array, blocks: Iterable[Block]
) -> Totals | None:
    def rows(block: Block) -> Rows:
        own = whitening.T @ block.matrix[:, : block.p + 1].T
        added = [columns.T for columns in basis.added(block)]
        dense = np.vstack([own[:-1], *added, own[-1]]) if added else own
        return Rows(dense.T, [pool.grouping(block) for pool in pools], block.weights)

    parts = map(rows, filter(len, blocks))
    if (first := next(parts, None)) is None:
        return None
    return Totals.of(chain([first], parts), first.dense.shape[1], [pool.shape for pool in pools])


def _merge(a: Totals | None, b: Totals | None) -> Totals | None:
    return a.merge(b) if a and b else a or b


def solve(
    learned: Learned,
    ls: LeastSquares,
    prior: DensePrior,
    sigma: float | None,
    extra: Extra | None = None,
    nodes: Nodes | None = None,
    start: Array | None = None,
    most: int | None = None,
) -> Posterior:
    """Given the `nodes` of an earlier call there is no search. The rest are `find_nodes`'s."""
    system = _system(learned, ls, prior, sigma)
    nodes = nodes or find_nodes(system, start, most)
    component = Hierarchy(system, learned.pools, prior.center, prior.axes, prior.remainder, nodes)
    return Posterior(component, Expansion(learned.curves, extra), ls.p)


def _system(learned: Learned, ls: LeastSquares, prior: DensePrior, sigma: float | None) -> System:
    """Change the totals to the prior's coordinates, with the response measured from their fit."""
    totals, x = learned.totals, ls.x
    onto, k = (x @ ls.basis).T, prior.axes.shape[1]
    axes, fitted = onto @ (x @ prior.axes), onto @ (x @ (learned.reference - prior.center))
    origin = np.linalg.lstsq(axes, fitted, rcond=1e-8)[0]
    added = len(totals.gram) - ls.rank - 1
    mixing = np.zeros((len(totals.gram), k + added + 1))
    mixing[: ls.rank, :k], mixing[: ls.rank, -1] = axes, fitted - axes @ origin
    mixing[ls.rank :, k:] = np.eye(added + 1)

    variances = _variances(learned, prior.scales, sigma)
    return System(totals.mixed(mixing), variances, np.r_[origin, np.zeros(added)], sigma)


def _variances(learned: Learned, given: Scales, sigma: float | None) -> Variances:
    """Each term's size is measured by its columns' mean square, so that units do not matter."""
    totals, sizes = learned.totals, [curve.size for curve in learned.curves]
    # Columns that could fit every row leave the noise no lower bound but their prior's tail.
    effects = sum(np.minimum(sums.counts, len(sums.own)).sum() for sums in totals.pools)
    unbounded = sigma is None and effects + len(totals.gram) - 1 >= totals.rows
    density = light_tailed if unbounded else half_cauchy

    squares = totals.gram.diagonal()
    curves = (
        Scales.shared(size, CURVE_SCALE**2 * totals.rows / squares[at].sum(), density)
        for size, at in zip(sizes, runs_of(sizes, len(squares) - 1 - sum(sizes)), strict=True)
        if size
    )
    pools = (
        PoolPrior.of(pool, sums, totals.rows, squares[-1], density)
        for pool, sums in zip(learned.pools, totals.pools, strict=True)
    )
    return Variances(Scales.join(given, *curves), tuple(pools))
