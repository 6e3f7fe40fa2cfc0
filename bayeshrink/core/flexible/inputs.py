"""The formula's leading terms, standardised: what all the added columns are made from."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices, Mask
from ..block import Block
from ..noise.drivers import Standard, bend, softened
from ..structure import Terms
from .screening import leading

_FEWEST_VALUES = 3  # Through fewer, every curve is a line.

DRIVER_SIZE = 0.45  # The prior spread of the log variance, over all the terms together.
DRIVER_BEND = 0.45


class Input(NamedTuple):
    """A term that was chosen."""

    name: str
    width: int
    importance: float  # Its share of the variance of the plain fit's terms.
    simple: bool  # It is one number or one factor, and so may enter products and the noise.
    bends: bool  # It is a number that the formula leaves straight.


class Inputs(NamedTuple):
    """Each term has a run of columns, whose variances sum to 1. The most important come first.

    Neither the columns' order nor their signs depend on how the formula was written or coded.

    Attributes:
        competitors: How many terms the formula has, chosen or not.
        single: Which of the columns are a whole term, and are softened.
    """

    terms: tuple[Input, ...]
    competitors: int
    columns: Indices
    center: Array
    mixing: Array
    single: Mask
    soft: Standard

    @staticmethod
    def learn(terms: Terms, sample: Block, counts: Array, params: Array, errors: Array) -> "Inputs":
        """The terms are ranked by a plain fit's `params`, and its rows' leave-one-out `errors`."""
        share = counts / counts.sum()
        center = share @ sample.x
        x = (sample.x - center) * np.sqrt(share)[:, None]
        varies = Standard.learn(sample.x, counts).factor > 0
        found = [term for term in terms.structure.ordinary if varies[term.columns].any()]
        sizes = np.array([((x[:, t.columns] @ params[t.columns]) ** 2).sum() for t in found])
        sizes /= sizes.sum() or 1.0

        roots = {tuple(group.columns): group.root for group in terms.groups}
        curved = {name for curve in terms.structure.curves for name in curve.inputs}
        chosen, columns, mixing = [], [], np.zeros((0, 0))
        for i in leading(found, sizes, x, params, errors * np.sqrt(share)):
            term, at = found[i], found[i].columns
            root = roots.get(tuple(at)) if len(at) > 1 else None
            block = _standard(x[:, at], params[at], root)
            simple = len(term.factors) == 1 and (len(at) == 1 or root is not None)
            number = simple and len(at) == 1 and term.factors[0] not in curved
            bends = number and len(np.unique(sample.x[:, at[0]])) >= _FEWEST_VALUES
            chosen.append(Input(term.name, block.shape[1], float(sizes[i]), simple, bends))
            columns += at
            mixing = np.pad(mixing, [(0, more) for more in block.shape])
            mixing[-len(at) :, -block.shape[1] :] = block

        used, widths = np.array(columns, np.intp), np.array([t.width for t in chosen], np.intp)
        soft = Standard.learn(softened((sample.x[:, used] - center[used]) @ mixing), counts)
        single = np.repeat(widths == 1, widths)
        return Inputs(tuple(chosen), len(found), used, center[used], mixing, single, soft)

    @property
    def owner(self) -> Indices:
        """Each column's term."""
        return np.repeat(np.arange(len(self.terms)), [term.width for term in self.terms])

    @property
    def simple(self) -> Indices:
        """The columns of the simple terms."""
        return np.flatnonzero([self.terms[i].simple for i in self.owner])

    @property
    def bending(self) -> Indices:
        """The columns that may bend."""
        return np.flatnonzero([self.terms[i].bends for i in self.owner])

    def direction(self, term: int) -> float:
        """-1 if a number's column was turned round, 1 if it was not, and 0 for any other term."""
        own = self.mixing[:, self.owner == term]
        return float(np.sign(own.sum())) if own.shape[1] == 1 else 0.0

    def __call__(self, block: Block) -> tuple[Array, Array]:
        """The columns as they are, and softened. Each is a row of the result."""
        z = self.mixing.T @ (block.x[:, self.columns] - self.center).T
        return z, np.where(self.single[:, None], self.soft(softened(z).T).T, z)


def _standard(x: Array, params: Array, root: Array | None) -> Array:
    """The mixing for a term's centred columns. A factor's `root` gives one column a level."""
    if root is None:
        spread = np.linalg.norm(x, axis=0)
        root = np.diag(np.where(params < 0, -1.0, 1.0) / np.where(spread > 0, spread, np.inf))
    z = x @ root
    return root[:, np.argsort(z.T @ (x @ params), kind="stable")] / np.linalg.norm(z)


class TermDrivers(NamedTuple):
    """The noise may rise or fall along each simple term, or bend along a number."""

    inputs: Inputs

    @property
    def owner(self) -> Indices:
        return self.inputs.owner[np.r_[self.inputs.simple, self.inputs.bending]]

    @property
    def sizes(self) -> Array:
        counts = len(self.inputs.simple), len(self.inputs.bending)
        size = DRIVER_SIZE / max(1, len(self.inputs.terms)) ** 0.5
        return size * np.repeat([1.0, DRIVER_BEND], counts)

    def __call__(self, block: Block, mean: Array) -> Array:
        z, soft = self.inputs(block)
        return np.vstack([soft[self.inputs.simple], bend(softened(z[self.inputs.bending]))]).T
