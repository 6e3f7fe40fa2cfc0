"""The prior on a design's level effects, in a form that no choice of contrasts can change.

Each cell of a term gets an independent effect. Along a factor with a reduced coding the effects
are centred, so that the term adds nothing to its margins. Contrasts that do not sum to zero, as
Treatment's do not, spill into the margins, and the margins' coefficients must then take that back.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Indices
from ..core.structure import Group
from .design import Design
from .pieces import Piece

Margin = frozenset[int]  # Some categorical factors: the functions that are centred along each.


class _Cells(NamedTuple):
    """A piece's categorical part."""

    columns: Indices  # A row for each column of its numeric part. The last factor varies fastest.
    codings: dict[int, Array]  # Levels by columns, in the order of the design's factors.

    @property
    def reduced(self) -> Margin:
        return frozenset(i for i, c in self.codings.items() if c.shape[1] < len(c))

    def margins(self) -> dict[Margin, Array]:
        """What one unit of each coefficient adds to each margin."""
        parts = {}
        for chosen in product([False, True], repeat=len(self.codings)):
            factors = zip(chosen, self.codings.values(), strict=True)
            margin = frozenset(f for f, wanted in zip(self.codings, chosen, strict=True) if wanted)
            parts[margin] = kron(
                c - c.mean(0) if wanted else c.mean(0)[None] for wanted, c in factors
            )
        return parts


def level_groups(design: Design) -> list[Group]:
    """A Group for each piece with a categorical factor, and each column of its numeric part."""
    by_numeric: dict[frozenset[int], list[_Cells]] = defaultdict(list)
    for piece in (piece for term in design.terms for piece in term.pieces):
        numeric = frozenset(i for i in piece.factors if design.factors[i].levels is None)
        if piece.stop > piece.start and len(numeric) < len(piece.factors):
            by_numeric[numeric].append(_cells(design, piece))
    for piece in (piece for term in design.terms for piece in term.pieces):
        if piece.stop > piece.start and frozenset(piece.factors) in by_numeric:
            by_numeric[frozenset(piece.factors)].append(_cells(design, piece))
    return [group for key, family in by_numeric.items() for group in _groups(family, not key)]


def _cells(design: Design, piece: Piece) -> _Cells:
    codings = dict(zip(piece.factors, piece.codings, strict=True))
    shape = [design.factors[i].width if c is None else len(c) for i, c in codings.items()]
    order = sorted(
        range(len(shape)), key=lambda k: (piece.codings[k] is not None, piece.factors[k])
    )
    columns = np.arange(piece.start, piece.stop).reshape(shape, order="F").transpose(order)
    coded = {i: coding.T for i in sorted(codings) if (coding := codings[i]) is not None}
    return _Cells(columns.reshape(-1, int(np.prod([c.shape[1] for c in coded.values()]))), coded)


def _groups(family: list[_Cells], pure: bool) -> Iterator[Group]:
    """For pieces with the same numeric part, which alone can stand in for each other."""
    for cells in (cells for cells in family if cells.codings):
        root, pieces = kron(map(effects_root, cells.codings.values())), [cells]
        # A main effect spills only into the constant, which is free or else centred away.
        if len(cells.codings) > pure and (others := [c for c in family if c is not cells]):
            root, pieces = np.vstack([root, _taken_back(cells, root, others)]), [cells, *others]
        own = cells.columns.shape[1]
        used = (np.arange(len(root)) < own) | (np.abs(root) > 1e-12 * np.abs(root).max()).any(
            axis=1
        )
        for columns in np.hstack([each.columns for each in pieces]):
            yield Group(columns[used].tolist(), own, root[used], pure)


def _taken_back(cells: _Cells, root: Array, others: list[_Cells]) -> Array:
    """The other pieces' coefficients that cancel what this one's spill into its margins."""
    spill = {key: part @ root for key, part in cells.margins().items() if not cells.reduced <= key}
    # A piece can help if one of the margins that it is there to supply is spilled into.
    helps = [any(other.reduced <= key <= other.codings.keys() for key in spill) for other in others]
    widths = [other.columns.shape[1] for other in others]
    taken = np.zeros((sum(widths), root.shape[1]))
    useful = [(other.margins(), other.columns.shape[1]) for other in compress(others, helps)]
    if useful:
        rows = {key: len(each) for part, _ in useful for key, each in part.items()}
        a = np.block([[p.get(key, np.zeros((k, w))) for p, w in useful] for key, k in rows.items()])
        b = np.vstack([spill.get(key, np.zeros((k, root.shape[1]))) for key, k in rows.items()])
        taken[np.repeat(helps, widths)] = -np.linalg.lstsq(a, b, rcond=None)[0]
    return taken


def effects_root(coding: Array) -> Array:
    """The coefficients that each level's effect gives. A reduced coding sees only contrasts."""
    levels, columns = coding.shape
    if columns < levels:
        coding = coding - coding.mean(axis=0)
    return np.linalg.pinv(coding) * np.sqrt(levels / min(columns, max(1, levels - 1)))


def kron(matrices: Iterable[Array]) -> Array:
    return reduce(np.kron, matrices, np.ones((1, 1)))  # type: ignore[arg-type]
