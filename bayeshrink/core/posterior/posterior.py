"""The posterior as callers see it. Coefficients, predictions and contrasts are all projections."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...arrays import Array
from ..block import Block
from .component import Component, Projection
from .functionals import Entries, Functionals

_DENSE_IDENTITY = 500  # Up to this many columns, a sparse matrix costs more than it saves.


class Basis:
    """How rows and coefficients become functionals. A model that adds columns extends this."""

    def rows(self, block: Block) -> Functionals:
        """Each row's mean, less its offset."""
        pooled = tuple(Entries(np.arange(len(block)), *term) for term in block.pooled)
        return Functionals(block.x, pooled)

    def coefficients(self, matrix: Any) -> Functionals:
        """`matrix` @ the formula's coefficients."""
        return Functionals(matrix)


@dataclass(frozen=True)
class Posterior:
    """A component, which may itself blend several, for a formula of `p` columns."""

    component: Component
    basis: Basis
    p: int

    @cached_property
    def coefficients(self) -> Functionals:
        small = self.p <= _DENSE_IDENTITY
        return self.basis.coefficients(
            np.eye(self.p) if small else sparse.eye_array(self.p).tocsr()
        )

    @cached_property
    def params(self) -> Array:
        return self.component.mean(self.coefficients)

    def mean(self, block: Block) -> Array:
        """Of each row, less its offset."""
        return self.component.mean(self.basis.rows(block))

    def predict(self, block: Block) -> Projection:
        """Each row's mean and response, less its offset."""
        return self.component.project(self.basis.rows(block), block)

    def scores(self, block: Block) -> Array:
        """The residual, log density and cdf of each row's response: 3 by rows."""
        rows, every, y = self.predict(block), np.arange(len(block)), block.y
        return np.array([y - rows.mean, rows.logpdf(every, y), rows.cdf(every, y)])
