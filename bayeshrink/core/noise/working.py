"""Gaussian rows that stand in for the real ones, and the rows that the noise is learned from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices, Mask, spans
from ..block import Block, Passes, T
from ..hierarchy import held_out
from ..hierarchy.sampling import ranges, sample_rows, stacked
from ..linear.least_squares import LeastSquares
from ..posterior.posterior import Posterior
from .estimate import Errors, Noise

MOST_SAMPLED = 10_000  # Each parameter learned from so many rows costs 0.00005 nats a row.
_MOST_CELLS = 4_000_000  # A sample of wide rows is smaller, to stay within 32 MB.
_FEWEST_SAMPLED = 2000
_SHORT = 4096  # Rows.
_UNKNOWN = 1e12  # The variance of a mean that the other rows say nothing of, over the noise's.

Reweighting = Callable[[Block], Block]


def working_rows(noise: Noise, errors: Errors, wary: bool) -> Block:
    """Responses and weights with which a Gaussian fit moves as the real one would: (6).

    A row's weight is what it is expected to tell, and its response is drawn in if it is far out.
    If `wary`, a far row loses its weight instead, which is slower but safe from any start.
    """
    block = errors.block
    variances = noise.variances(block, noise.design(block, errors.mean))
    if noise.law.normal:
        return replace(block, weights=noise.scale / variances)
    scored, blur = noise.score(errors, variances), errors.variance / variances
    own = np.full(len(block), 1 / noise.information()[0])
    if wary:  # Where the error in the mean swamps the noise, the difference is all rounding.
        own = np.where(blur < 1e6, 1 / scored.precision - blur, own)
    y = errors.mean + np.sqrt(variances) * scored.pull * (own + blur)
    return replace(with_response(block, y), weights=noise.scale / (variances * own))


def with_response(block: Block, y: Array) -> Block:
    matrix = np.array(block.matrix, order="F")
    matrix[:, block.p] = y
    return replace(block, matrix=matrix)


def unchanged(block: Block) -> Block:
    return block


def clipped(low: float, high: float, block: Block) -> Block:
    return with_response(block, np.clip(block.y, low, high))


def left_out(
    posterior: Posterior, block: Block, working: Block, groups: Indices | None = None
) -> Errors:
    """Each row's mean without it, or its group, from the fit to the working rows."""
    error, variance = held_out.moments(posterior, working, groups)
    lost = np.isnan(error + variance)
    unknown = _UNKNOWN * posterior.component.scale * working.noise
    return Errors(
        block, np.where(lost, block.y, working.y - error), np.where(lost, unknown, variance)
    )


def unpredictable(errors: Errors, variances: Array) -> Mask:
    return errors.variance > _UNKNOWN / 1000 * variances


def about_fit(posterior: Posterior, noise: Noise, wary: bool, block: Block) -> Block:
    """Working rows about the fitted means, for when the rows are too many to leave each out."""
    return working_rows(noise, Errors(block, posterior.mean(block), np.zeros(len(block))), wary)


@dataclass(frozen=True)
class Recalled:
    """The working rows that were made for a whole sample, found again by position."""

    y: Array
    weights: Array

    def __call__(self, block: Block) -> Block:
        return replace(with_response(block, self.y[block.where]), weights=self.weights[block.where])


@dataclass(frozen=True)
class Held:
    """One block, as Passes."""

    block: Block

    def fold(self, summarise: Callable[[Iterable[Block]], T], merge: Callable[[T, T], T]) -> T:
        return summarise(self.blocks())

    def blocks(self) -> Iterable[Block]:
        return [self.block]


@dataclass(frozen=True)
class Reweighted:
    """In short blocks, since a model may add hundreds of columns to each."""

    passes: Passes
    reweighting: Reweighting

    def fold(self, summarise: Callable[[Iterable[Block]], T], merge: Callable[[T, T], T]) -> T:
        return self.passes.fold(partial(_reweighted, summarise, self.reweighting), merge)

    def blocks(self) -> Iterable[Block]:
        return _reweighted(iter, self.reweighting, self.passes.blocks())


def _reweighted(
    summarise: Callable[[Iterable[Block]], T], reweighting: Reweighting, blocks: Iterable[Block]
) -> T:
    short = (block.take(run) for block in blocks for run in spans(len(block), 1, _SHORT))
    return summarise(map(reweighting, short))


class Training(NamedTuple):
    """All the rows, and a sample in which each stands for `counts` of them."""

    passes: Passes
    sample: Block
    counts: Array

    @staticmethod
    def read(passes: Passes, ls: LeastSquares) -> "Training":
        """A few rows are read once and held. Many take two passes, or three with a wild value."""
        size = int(np.clip(_MOST_CELLS // (ls.p + 1), _FEWEST_SAMPLED, MOST_SAMPLED))
        if ls.n <= size:
            block = stacked(list(passes.blocks()))
            return Training(Held(block), block, np.ones(ls.n))
        values = partial(_identity, ls.params)
        bounds = ranges(passes, values)
        sample, counts = sample_rows(passes, size, values, bounds)
        # A wild value squeezes the rest into a sliver of the range, where their keys are not mixed.
        inner = np.quantile(values(sample), [0.05, 0.95], axis=0)
        squeezed = np.ptp(inner, axis=0) < 1e-3 * np.ptp(bounds, axis=0)
        if (squeezed := squeezed & (inner[0] < inner[1])).any():
            sample, counts = sample_rows(passes, size, values, np.where(squeezed, inner, bounds))
        return Training(Reweighted(passes, unchanged), sample, counts)

    @property
    def whole(self) -> bool:
        return isinstance(self.passes, Held)


def _identity(params: Array, block: Block) -> Array:
    """Numbers that tell rows apart."""
    parts = [block.y, block.x @ params, block.noise, *(term.codes for term in block.pooled)]
    return np.column_stack(parts if block.variance is None else [*parts, block.variance])
