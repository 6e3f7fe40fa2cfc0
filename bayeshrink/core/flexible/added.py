"""The columns that are added to the formula's, and their prior: equation (10).

All but the terms' own copies level off, so that beyond the data only the linear part goes on.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from ...arrays import Array, Indices
from ..block import Block
from ..hierarchy.curves import Spline
from ..hierarchy.sampling import spread_points
from ..hierarchy.scales import Scales, runs_of
from .inputs import Inputs

MOST_PRODUCTS = 80
MOST_BEND_COLUMNS = 120
WAVES = 40  # The kernel has a sine and a cosine for each.
_FREQUENCY = 2.0  # The kernel's length is about half the spread of the inputs.

# The prior variance of each kind of piece, summed over the formula, over the noise's.
SIZES = {"copy": 1.0, "bend": 0.07, "product": 0.02, "kernel": 0.07}
_TERM_SPREAD = 1.2  # Of the log of the factor by which all of one term's pieces differ from that.
_PRODUCT_POWER = 0.7  # A product takes this power of each of its terms' factors.
_LEVELLING = 3.0  # A bend is most likely to be a levelling off, by this ratio of sizes.
_LEAST_IMPORTANCE = 0.2  # In the kernel, every term gains this share of the mean importance.


class Piece(NamedTuple):
    """A run of added columns, whose variances sum to about 1."""

    kind: str
    terms: tuple[int, ...]
    width: int


@dataclass(frozen=True)
class Added:
    """Copies of the terms, then bends, products and the kernel.

    Attributes:
        bounds: The least and the greatest value of each input that bends.
        pairs: The two inputs of each product.
        frequencies: Of the kernel's waves, in the simple inputs.
    """

    inputs: Inputs
    bounds: Array
    splines: tuple[Spline, ...]
    pairs: Indices
    frequencies: Array
    center: Array
    pieces: tuple[Piece, ...]

    @staticmethod
    def learn(inputs: Inputs, sample: Block, counts: Array) -> "Added":
        bending, owner = inputs(sample)[0][inputs.bending], inputs.owner
        size = min(round(2 + len(sample) ** (1 / 3)), MOST_BEND_COLUMNS // max(1, len(bending)))
        splines = tuple(Spline.learn(x, counts, size) for x in bending)
        products = list(_products(inputs))
        pairs = [np.argwhere((owner == a)[:, None] & (owner == b)) for a, b in products]
        frequencies = _frequencies(inputs)

        bent = owner[inputs.bending].tolist()
        pieces = (
            *(Piece("copy", (i,), term.width) for i, term in enumerate(inputs.terms)),
            *(Piece("bend", (i,), 1 + s.size) for i, s in zip(bent, splines, strict=True)),
            *(Piece("product", terms, len(at)) for terms, at in zip(products, pairs, strict=True)),
            *([Piece("kernel", (), 2 * WAVES)] if len(frequencies) else []),
        )
        bounds = np.array([bending.min(axis=1), bending.max(axis=1)])
        at = np.vstack([np.zeros((0, 2), np.intp), *pairs]).T
        added = Added(inputs, bounds, splines, at, frequencies, np.zeros(1), pieces)
        return replace(added, center=counts @ added(sample) / counts.sum())

    @property
    def width(self) -> int:
        return sum(piece.width for piece in self.pieces)

    @property
    def runs(self) -> list[slice]:
        """Each piece's columns."""
        return runs_of([piece.width for piece in self.pieces])

    def __call__(self, block: Block) -> Array:
        z, soft = self.inputs(block)
        parts = [z]
        for j, bounds, spline in zip(self.inputs.bending, self.bounds.T, self.splines, strict=True):
            parts += [_LEVELLING * soft[j], spline(np.clip(z[j], *bounds)).T]
        parts.append(soft[self.pairs[0]] * soft[self.pairs[1]])
        if len(self.frequencies):
            phases = self.frequencies @ soft[self.inputs.simple]
            parts += [wave(phases) / len(phases) ** 0.5 for wave in (np.cos, np.sin)]
        columns = np.vstack(parts).T
        columns -= self.center
        return columns

    def scales(self, noise: float) -> Scales:
        """`noise` is a typical row's variance over s^2. r is the kinds' sizes, then the terms'."""
        kinds = list(dict.fromkeys(piece.kind for piece in self.pieces))
        terms = self.inputs.competitors
        shared = {"copy": terms, "bend": terms, "product": terms * (terms - 1) / 2, "kernel": 1}
        offset = np.log([noise * SIZES[piece.kind] / shared[piece.kind] for piece in self.pieces])
        loadings = np.zeros((len(self.pieces), len(kinds) + len(self.inputs.terms)))
        for row, (kind, among, _) in zip(loadings, self.pieces, strict=True):
            row[kinds.index(kind)] = 1.0
            power = _PRODUCT_POWER if kind == "product" else 1.0
            row[len(kinds) :][list(among)] = _TERM_SPREAD * power
        piece = np.repeat(np.arange(len(self.pieces)), [piece.width for piece in self.pieces])
        density, start = partial(_log_density, len(kinds)), np.zeros(loadings.shape[1])
        return Scales(np.zeros(len(piece)), offset[piece], loadings[piece], density, start)


def _log_density(kinds: int, r: Array) -> Array:
    """A kind's size x = exp(r / 2) has the density (1 + x^2)^-1.5. A term's r is normal."""
    sizes, terms = r[:, :kinds], r[:, kinds:]
    return np.hstack([sizes / 2 - 1.5 * np.logaddexp(0, sizes), -terms * terms / 2])


def _products(inputs: Inputs) -> Iterator[tuple[int, int]]:
    """The pairs of simple terms that promise most for their columns, until there are enough."""
    terms, width = inputs.terms, 0
    promise = [term.importance / term.width for term in terms]
    pairs = combinations([i for i, term in enumerate(terms) if term.simple], 2)
    for a, b in sorted(pairs, key=lambda pair: -promise[pair[0]] * promise[pair[1]]):
        if width + terms[a].width * terms[b].width <= MOST_PRODUCTS:
            width += terms[a].width * terms[b].width
            yield a, b


def _frequencies(inputs: Inputs) -> Array:
    """Normal ones give a Gaussian kernel, which is shorter along the more important terms.

    With one term there is none: it would only repeat that term's bend.
    """
    owner = inputs.owner[inputs.simple]
    if len(set(owner)) < 2:
        return np.zeros((0, len(owner)))
    weights = np.array(
        [(t.importance + _LEAST_IMPORTANCE / len(inputs.terms)) * t.simple for t in inputs.terms]
    )
    points = special.ndtri(spread_points(WAVES, len(owner)))
    return _FREQUENCY * points * np.sqrt(weights / weights.sum())[owner]
