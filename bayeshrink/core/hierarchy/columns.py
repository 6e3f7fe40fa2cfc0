"""The columns that pooled terms and curves add to a model, and how they are learned."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices
from ..block import Block, Grouping, Passes
from ..linear.aliasing import TOLERANCE, lengths
from ..linear.triangle import triangular
from ..posterior.functionals import Entries, Functionals
from ..posterior.posterior import Basis, Posterior
from ..structure import PooledTerm, Structure
from .curves import Curve, Spline, Surface
from .sampling import ranges, sample_rows

SAMPLE_SIZE = 4096  # Rows from which curves are learned. It places a quantile to within 1%.

# Dense columns that another model adds, between the formula's and the curves'.
Extra = Callable[[Block], Array]


class Pool(NamedTuple):
    """All the pooled terms of one group. Its effects are those of the columns z @ whitening."""

    terms: list[int]  # Positions among the Structure's pooled terms.
    levels: int
    whitening: Array
    owner: Indices  # Each effect's term.
    linked: Indices  # Effects with the same number here are correlated.

    @property
    def shape(self) -> tuple[int, int]:
        return self.levels, len(self.owner)

    def grouping(self, block: Block) -> Grouping:
        z = np.hstack([block.pooled[i].z for i in self.terms])
        return Grouping(block.pooled[self.terms[0]].codes, np.dot(z, self.whitening))

    def entries(self, pooled: Sequence[Entries]) -> Entries:
        """Its terms' entries as one, in order of row."""
        if not pooled:
            return Entries(np.zeros(0, np.intp), np.zeros(0, np.intp), self.whitening[:0])
        parts = [pooled[i] for i in self.terms]
        rows, codes, _ = parts[0]
        alike = all(
            np.array_equal(p.rows, rows) and np.array_equal(p.codes, codes) for p in parts[1:]
        )
        if alike and (rows[1:] >= rows[:-1]).all():
            return Entries(rows, codes, np.dot(np.hstack([p.z for p in parts]), self.whitening))
        keys = np.vstack([np.c_[part.rows, part.codes] for part in parts])
        keys, key = np.unique(keys, axis=0, return_inverse=True)
        z = np.zeros((len(keys), len(self.owner)))
        pieces = [pooled[i].z @ self.whitening[self.owner == i] for i in self.terms]
        np.add.at(z, key.ravel(), np.vstack(pieces))
        return Entries(keys[:, 0], keys[:, 1], z)


@dataclass(frozen=True)
class Expansion(Basis):
    """The dense columns are the formula's, then any extra ones, and then each curve's."""

    curves: Sequence[Curve]
    extra: Extra | None = None

    def added(self, block: Block) -> list[Array]:
        curves = [curve(term) for curve, term in zip(self.curves, block.curves, strict=True)]
        return [self.extra(block), *curves] if self.extra else curves

    def rows(self, block: Block) -> Functionals:
        plain, added = super().rows(block), self.added(block)
        return Functionals(np.hstack([plain.dense, *added]), plain.pooled) if added else plain


def expansion_of(posterior: Posterior) -> Expansion:
    assert isinstance(posterior.basis, Expansion)
    return posterior.basis


def learn_pools(terms: Sequence[PooledTerm], passes: Passes) -> tuple[Pool, ...]:
    """One pool for each group. The rows are read only if some effects are correlated."""
    tied = [i for i, term in enumerate(terms) if term.correlated and len(term.effects) > 1]
    sizes = {i: len(terms[i].effects) for i in tied}
    triangles = passes.fold(partial(_triangles, sizes), _stack) if tied else {}
    pools = []
    for group in dict.fromkeys(term.group for term in terms):
        mine = [i for i, term in enumerate(terms) if term.group == group]
        owner = np.repeat(mine, [len(terms[i].effects) for i in mine])
        whitening, linked = np.eye(len(owner)), np.arange(len(owner))
        for i in set(mine) & set(tied):
            at = np.flatnonzero(owner == i)
            whitening[np.ix_(at, at)], linked[at] = _whitening(triangles[i]), at[0]
        pools.append(Pool(mine, terms[mine[0]].levels, whitening, owner, linked))
    return tuple(pools)


def _triangles(sizes: dict[int, int], blocks: Iterable[Block]) -> dict[int, Array]:
    found = {i: np.zeros((q, q)) for i, q in sizes.items()}
    for block in blocks:
        root = np.sqrt(1 / block.noise)[:, None]
        found = _stack(found, {i: block.pooled[i].z * root for i in sizes})
    return found


def _stack(a: dict[int, Array], b: dict[int, Array]) -> dict[int, Array]:
    return {i: triangular(np.vstack([a[i], b[i]])) for i in a}


def _whitening(r: Array) -> Array:
    """Each column less its regression on the earlier ones, which frees a slope of its origin.

    A column that repeats earlier ones becomes zero.
    """
    whitening, size = np.eye(len(r)), lengths(r)
    for j in range(len(r)):
        whitening[:, j] -= whitening[:, :j] @ ((r @ whitening[:, :j]).T @ r[:, j])
        left = np.linalg.norm(r @ whitening[:, j])
        whitening[:, j] *= 1 / left if left > TOLERANCE * size[j] else 0.0
    return whitening


def learn_curves(structure: Structure, passes: Passes) -> tuple[Curve, ...]:
    """From a sample of the rows, with the ends of each input's range: two passes."""
    if not structure.curves:
        return ()
    bounds = ranges(passes, _inputs)
    sample, counts = sample_rows(passes, SAMPLE_SIZE, _inputs, bounds)
    ends = np.split(bounds, np.cumsum([len(term.inputs) for term in structure.curves]), axis=1)
    curves = []
    for term, inputs, box in zip(structure.curves, sample.curves, ends, strict=False):
        kind = Spline if len(term.inputs) == 1 else Surface
        shape = kind.learn(np.vstack([inputs.x, box]), np.r_[counts, 0, 0])
        curves.append(Curve(shape, len(term.by) if term.by else 1))
    return tuple(curves)


def _inputs(block: Block) -> Array:
    """The response tells apart rows whose inputs are tied, so that they are sampled singly."""
    return np.hstack([*(term.x for term in block.curves), block.y[:, None]])
