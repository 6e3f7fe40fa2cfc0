"""Predictions of each row, or group of rows, from all the others. It is kept out of the prior too.

The formulas of posterior/deletion.py serve most groups. The rest are refitted from triangles:
those for which a formula would cost more or lose its digits, and those that a prior leans on.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Indices, Mask, spans, thinned
from ..errors import ShrinkError
from ..progress import progress
from .block import Block, Passes
from .fit import Case, Fit, solve
from .linear.aliasing import TOLERANCE
from .linear.least_squares import LeastSquares
from .linear.triangle import Triangle
from .numerics.student import Student
from .posterior.deletion import CANCELLED, Formula, scored, under_fixed_prior, under_stein
from .posterior.nodes import NodePosterior
from .priors.builtin import Adaptive, Flat, Ridge, Stein
from .priors.remainder import times
from .priors.standardise import standard_root

# A group's influence gauges the error in its log scores if the prior keeps its predictors.
_NEGLIGIBLE, _INTOLERABLE = 1e-3, 0.1  # Between the two, it is refitted if the budget allows.
_SMALL_FIT = 2e7  # Multiplications that take as long as the least of fits, about a millisecond.
_BUDGET = 200 * _SMALL_FIT
_HELD = 2**24  # About this many numbers of the rows are held at once.


class _Method(NamedTuple):
    formula: Formula
    influence: Callable[[Array], Array] | None  # Of groups, from their u. None if it is exact.
    budget: float = _BUDGET


def leave_one_out(fit: Fit, passes: Passes, groups: Indices | None = None) -> Array:
    """The residual, log density and cdf of each row given the others: 3 by n.

    With `groups`, a code for each row, the others are the rows of the other groups. The values
    are NaN for a row that they cannot predict.
    """
    n = fit.ls.n
    codes = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
    sweep = _Sweep(fit, codes)
    batches = _rows(passes) if len(sweep.sizes) == n else _groups(passes, codes, fit.ls.p)
    for rows, matrix in progress(batches, "Leaving out", "rows", n, lambda batch: batch[0].size):
        sweep.take(rows, matrix)
    chosen = sweep.doubtful(passes)
    refits = _refits(fit, passes, codes, chosen)
    for rows, found in progress(refits, "Refitting", "fits", len(chosen)):
        sweep.scores[:, rows] = found

    residual, logpdf, _ = sweep.scores
    residual /= sweep.root_weight
    logpdf += np.log(sweep.root_weight)
    return sweep.scores


def _method(fit: Fit) -> _Method:
    prior, shrinks = fit.prior, fit.why_flat is None
    if type(prior) not in (Flat, Stein, Adaptive, Ridge):
        # It may lean on the rows in any way, so only leverage can tell how much.
        return _Method(under_fixed_prior, lambda u: 10 * _leverage(u), 5 * _BUDGET)
    if shrinks and isinstance(prior, Stein) and prior.scale is None:
        return _Method(under_stein, None)
    if not shrinks or prior not in (Adaptive(), Ridge()):
        return _Method(under_fixed_prior, None)

    # These two still scale the columns by their spread in all the rows.
    canonical, post = fit.canonical, fit.rotated.theta
    standardised = post.mixture.axes.rotation.T @ times(canonical.r, standard_root(canonical))

    def influence(u: Array) -> Array:
        """The relative change in a group's prior variance, times the spread of its mean."""
        rows = u[:, :, post.flat :].reshape(-1, len(standardised)) @ standardised
        share = (rows * rows).reshape(*u.shape[:2], -1).sum(axis=1)  # Of each column's squares.
        change = (share * share / np.maximum(1 - share, CANCELLED)).sum(axis=1)
        return np.sqrt(np.minimum(_leverage(u), 1)) * change / (share.sum(axis=1) + 1e-300)

    return _Method(under_stein if isinstance(prior, Adaptive) else under_fixed_prior, influence)


def _leverage(u: Array) -> Array:
    return np.einsum("gij,gij->g", u, u)


class _Lean(NamedTuple):
    """Directions of the coefficients about which the other groups say little or nothing."""

    group: int
    coefficients: Array  # A column for each direction.
    fitted: Array  # Orthonormal columns: what each direction adds to the group's rows.


class _Sweep:
    """Scores by formula, of the weighted rows, and a record of the groups that need more."""

    def __init__(self, fit: Fit, codes: Indices) -> None:
        self.fit, self.post, self.method = fit, fit.rotated.theta, _method(fit)
        self.codes, self.sizes = codes, np.bincount(codes)
        self.scores, self.root_weight = np.full((3, len(codes)), np.nan), np.empty(len(codes))
        self.influence = np.zeros(len(self.sizes))  # Infinite if the formula does not serve.
        self.leans: list[_Lean] = []
        self.refit_cost = _SMALL_FIT + 200 * fit.ls.p * fit.ls.rank**2
        self.refit_all = bool(self.method.influence) and len(self.sizes) <= self._affordable

    @property
    def _affordable(self) -> int:
        return int(self.method.budget / self.refit_cost)

    def take(self, rows: Indices, matrix: Array) -> None:
        """Groups of one size: their rows' positions, and those rows of `_weighted`."""
        fit, (count, size), p = self.fit, rows.shape, self.fit.ls.p
        self.root_weight[rows], group = matrix[:, -1].reshape(rows.shape), self.codes[rows[:, 0]]
        u, origin = fit.rotated.seen(matrix[:, :p])
        u, y = u.reshape(count, size, -1), (matrix[:, p] - origin).reshape(count, size)

        which = np.flatnonzero(~self._leaning(group, u))
        if fit.ls.df <= size and not fit.prior.proper and fit.problem.sigma is None:
            return  # Too few rows are left.
        self.influence[group[which]] = np.inf
        if self.refit_all:
            return
        rule = fit.rotated.routes.density_rule(fit.ls.n) if self.method.influence else None
        for post, check in [rule[:2], (self.post, None)] if rule else [(self.post, None)]:
            which = which[np.isinf(self.influence[group[which]])]
            nodes = len(post.weights)
            fits = 2 if self.method == _Method(under_stein, None) else nodes
            cells = fits * size * (size + post.rank) * (size > 1)  # Of a group's matrices.
            if 10 * cells * size > self.refit_cost:
                return
            for run in spans(len(which), max(cells, size * nodes, post.rank // 4)):
                some = which[run]
                found = self._by_formula(post, check, u[some], y[some])
                self.scores[:, rows[some]], self.influence[group[some]] = found

    def _by_formula(
        self, post: NodePosterior, check: Array | None, u: Array, y: Array
    ) -> tuple[Array, Array]:
        """The groups' scores and influence."""
        fit, size, influence = self.fit, u.shape[1], np.zeros(len(u))
        law = Student(post.law.df - size).for_job(fit.ls.n * len(post.weights))
        with np.errstate(all="ignore"):  # What fails is refitted.
            deletion = self.method.formula(post, u, y)
            if fit.case is Case.EXACT and fit.why_flat:  # S is rounding, of which no row has more.
                deletion = deletion._replace(drop=0 * deletion.drop)
            scores, sound = scored(post, law, deletion, check)
            if self.method.influence:  # A shift in its mean matters more to an outlier.
                surprise = post.weights @ deletion.drop[:, :, 0] / (post.scale * size)
                influence = self.method.influence(u) * np.sqrt(np.fmax(surprise, 1))
        if post.interpolates:  # The formulas then assume a leverage of 1, which repeats lack.
            sound &= _leverage(u) > size - CANCELLED
        return scores, np.where(sound, influence, np.inf)

    def _leaning(self, group: Indices, u: Array) -> Mask:
        """Note the groups that are all but alone in informing something that has no prior."""
        fit, post, found = self.fit, self.post, np.zeros(len(u), bool)
        width = post.flat if fit.prior.proper else post.rank
        for i in np.flatnonzero(_leverage(u[:, :, :width]) > 1 - CANCELLED):
            fitted, s, theta = np.linalg.svd(u[i, :, :width], full_matrices=False)
            if (alone := s * s > 1 - CANCELLED).any():
                coefficients = fit.rotated.basis[:, :width] @ theta[alone].T
                self.leans.append(_Lean(group[i], coefficients, fitted[:, alone]))
                found[i] = True
        return found

    def doubtful(self, passes: Passes) -> Indices:
        """The groups to refit."""
        self.influence[list(self._predictable(passes))] = np.inf
        worth = np.flatnonzero(self.influence > _NEGLIGIBLE)
        worth = worth[np.argsort(-self.influence[worth], kind="stable")]
        needed = np.count_nonzero(self.influence > _INTOLERABLE)
        return np.sort(worth[: max(needed, self._affordable)])

    def _predictable(self, passes: Passes) -> Iterator[int]:
        """The leaning groups with any row that the others can predict.

        1 - leverage cannot tell a lone level from a far outlier. The others' own rows can.
        """
        if not self.leans:
            return
        directions = np.hstack([lean.coefficients for lean in self.leans])
        counts = [lean.fitted.shape[1] for lean in self.leans]
        owner, squares = np.repeat([lean.group for lean in self.leans], counts), 0.0
        for block in passes.blocks():
            others = (thinned(block.x) @ directions) * (self.codes[block.where, None] != owner)
            squares += (1 / block.noise) @ (others * others)
        rounding = TOLERANCE * (self.fit.ls.size[: self.fit.ls.p] @ np.abs(directions))
        unseen = np.split(np.sqrt(squares) <= rounding, np.cumsum(counts)[:-1])
        for lean, lost in zip(self.leans, unseen, strict=True):
            if ((lean.fitted[:, lost] ** 2).sum(axis=1) < CANCELLED).any():
                yield lean.group


def _weighted(block: Block) -> Array:
    """[X y ...] times the root of each row's weight, and then that root."""
    out = np.ones((len(block), block.matrix.shape[1] + 1), order="F")
    out[:, :-1] = block.matrix
    return out if block.weights is None else out * np.sqrt(block.weights)[:, None]


def _rows(passes: Passes) -> Iterator[tuple[Indices, Array]]:
    """Each block, as groups of one."""
    return ((np.r_[block.where][:, None], _weighted(block)) for block in passes.blocks())


def _groups(passes: Passes, codes: Indices, p: int) -> Iterator[tuple[Indices, Array]]:
    """Whole groups, those of one size together."""
    sizes = np.bincount(codes)
    for batch in _batches(np.arange(len(sizes)), sizes, p):
        rows, matrix, _ = _set_aside(passes, codes, batch, False)
        size = sizes[codes[rows]]
        for each in np.unique(size):
            yield rows[size == each].reshape(-1, each), matrix[size == each]


def _batches(groups: Indices, sizes: Indices, p: int) -> Iterable[Indices]:
    """As many groups at a time as can be held."""
    batch = np.cumsum(sizes[groups]) * p // _HELD
    return np.split(groups, np.flatnonzero(np.diff(batch)) + 1) if len(groups) else ()


def _set_aside(
    passes: Passes, codes: Indices, groups: Indices, with_rest: bool
) -> tuple[Indices, Array, Triangle]:
    """These groups' positions and rows, by group; and the triangle of the rest, if wanted."""
    wanted, held, rest = np.isin(codes, groups), [], None
    for block in passes.blocks():
        matrix, mine = _weighted(block), wanted[block.where]
        held.append(matrix[mine])
        rest = rest or Triangle.empty(block.matrix.shape[1])
        rest = rest.add(matrix[~mine, :-1]) if with_rest else rest
    assert rest is not None
    order = np.argsort(codes[wanted], kind="stable")
    return np.flatnonzero(wanted)[order], np.vstack(held)[order], rest


def _refits(
    fit: Fit, passes: Passes, codes: Indices, chosen: Indices
) -> Iterator[tuple[Indices, Array]]:
    sizes = np.bincount(codes)
    for batch in _batches(chosen, sizes, fit.ls.p):
        rows, matrix, rest = _set_aside(passes, codes, batch, True)
        cuts = np.cumsum(sizes[batch])[:-1]
        held = np.split(matrix[:, :-1], cuts)
        for mine, own, others in zip(np.split(rows, cuts), held, _without(held, rest), strict=True):
            yield mine, _refitted(fit, own, others)


def _without(held: list[Array], rest: Triangle) -> Iterator[Triangle]:
    """The triangle of all but each group, by halving. Only adding rows keeps outliers harmless."""
    if len(held) == 1:
        yield rest
        return
    first, second = held[: len(held) // 2], held[len(held) // 2 :]
    yield from _without(first, rest.add(np.vstack(second)))
    yield from _without(second, rest.add(np.vstack(first)))


def _refitted(fit: Fit, own: Array, others: Triangle) -> Array:
    p, scores = fit.ls.p, np.full((3, len(own)), np.nan)
    if not others.rows:
        return scores
    try:
        refit = solve(
            replace(fit.problem, prior=fit.prior),
            LeastSquares(others, p, max(1, fit.ls.distinct - len(own))),
        )
    except ShrinkError:  # Too few rows are left.
        return scores
    known = refit.aliasing.estimable(own[:, :p])
    scores[:, known] = refit.posterior.scores(Block(slice(known.sum()), own[known], p))
    return scores
