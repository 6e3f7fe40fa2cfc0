"""Evenly spread points, and a bounded sample of rows that is free of their order and units."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ..block import Block, CurveInput, Grouping, Passes

Values = Callable[[Block], Array]

# Rows a millionth of a range apart get unrelated keys, yet rounding moves a key by only 1e-10.
_WINDINGS = 1e6


def irrationals(count: int) -> Array:
    """The fractional parts of the primes' square roots, of which no whole multiples cancel."""
    prime = np.ones(20 * count + 20, bool)
    for factor in range(2, int(len(prime) ** 0.5) + 1):
        prime[2 * factor :: factor] = False
    return np.sqrt(np.flatnonzero(prime)[2 : count + 2]) % 1


def spread_points(count: int, dimensions: int) -> Array:
    """A Kronecker sequence, which fills the unit cube more evenly than random points do."""
    return np.outer(np.arange(1, count + 1), irrationals(dimensions)) % 1


def ranges(passes: Passes, values: Values) -> Array:
    """The least and the greatest of each column of `values`: 2 by columns."""
    return passes.fold(partial(_ranges, values), _widest)


def _ranges(values: Values, blocks: Iterable[Block]) -> Array:
    found = np.array([[np.inf], [-np.inf]])
    for x in map(values, filter(len, blocks)):
        found = _widest(found, np.array([x.min(axis=0), x.max(axis=0)]))
    return found


def _widest(a: Array, b: Array) -> Array:
    return np.array([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])])


def position(x: Array, low: Any, high: Any) -> Array:
    """From 0 at `low` to 1 at `high`."""
    return (x - low) / np.where(high > low, high - low, 1.0)


def sample_rows(
    passes: Passes, size: int, values: Values, bounds: Array | None = None
) -> tuple[Block, Array]:
    """Up to `size` distinct rows, and how many of all the rows each is a copy of.

    Rows with the same `values` count as copies. Each row's key is a pseudo-random function of
    where its values lie in their `bounds`, or `ranges`, and the rows with the least keys are kept.
    """
    bounds = ranges(passes, values) if bounds is None else bounds
    found = passes.fold(partial(_draw, size, values, bounds), partial(_merge, size))
    assert found is not None
    return found.block, found.counts


class _Drawn(NamedTuple):
    block: Block
    keys: Array
    counts: Array


def _draw(size: int, values: Values, bounds: Array, blocks: Iterable[Block]) -> _Drawn | None:
    found, rates = None, _WINDINGS * (1 + irrationals(bounds.shape[1]))
    for block in filter(len, blocks):
        # Half a turn keeps round positions away from the jump between keys of 1 and 0.
        keys = (0.5 + (position(values(block), *bounds) * rates).sum(axis=1)) % 1
        limit = found.keys[-1] if found and len(found.keys) == size else 1.0
        rows = np.flatnonzero(keys <= limit)
        keys, first, counts = np.unique(keys[rows], return_index=True, return_counts=True)
        drawn = _Drawn(block.take(rows[first[:size]]), keys[:size], counts[:size].astype(float))
        found = _merge(size, found, drawn)
    return found


def _merge(size: int, a: _Drawn | None, b: _Drawn | None) -> _Drawn | None:
    if a is None or b is None:
        return a or b
    keys, first, key = np.unique(np.r_[a.keys, b.keys], return_index=True, return_inverse=True)
    counts = np.bincount(key, np.r_[a.counts, b.counts]).astype(float)
    return _Drawn(stacked([a.block, b.block]).take(first[:size]), keys[:size], counts[:size])


def stacked(blocks: Sequence[Block]) -> Block:
    """The rows of several blocks as one."""

    def join(*parts: Any) -> Any:
        return np.concatenate(parts) if np.ndim(parts[0]) else parts[0]

    pooled = zip(*(block.pooled for block in blocks), strict=True)
    curves = zip(*(block.curves for block in blocks), strict=True)
    return Block(
        join(*(np.r_[block.where] for block in blocks)),
        join(*(block.matrix for block in blocks)),
        blocks[0].p,
        join(*(block.offset for block in blocks)),
        join(*(block.weights for block in blocks)),
        tuple(Grouping(*map(join, *term)) for term in pooled),
        tuple(CurveInput(*map(join, *term)) for term in curves),
        join(*(block.variance for block in blocks)),
    )
