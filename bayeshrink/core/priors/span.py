"""The canonical form when what is left free is any span of coefficients, not some columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Array
from ..linear.least_squares import LeastSquares
from ..linear.triangle import triangular
from ..structure import Group, Structure, Terms
from .canonical import Axes, Canonical


@dataclass(frozen=True)
class _Departures:
    """The coefficients' departures from the span, as exchangeable effects of one term."""

    names: list[str]
    groups: list[Group]
    structure: Structure


@dataclass(frozen=True)
class SpanCanonical(Canonical):
    """Its columns are those of X @ turn, where `turn` is orthogonal and begins with the span."""

    turn: Array

    @property
    def names(self) -> list[str]:
        """Every coefficient has a shrunk part, so a prior's scale is given for them all."""
        return list(self.terms.names)

    def axes(self, root: Any = None) -> Axes:
        if root is not None and root.shape[0] == self.ls.p:
            departures = self.turn[:, self.p0 :].T
            root = departures * root if root.ndim == 1 else departures @ root
        return super().axes(root)

    def basis(self, axes: Axes) -> Array:
        return self.turn @ super().basis(axes)


def span_form(
    ls: LeastSquares, terms: Terms, span: Array, center: Array, sigma_known: bool
) -> Canonical:
    """`span` has orthonormal columns, and `ls` has full rank."""
    p, q = span.shape
    turn = np.linalg.qr(span, mode="complete")[0]
    work = triangular(np.c_[ls.x @ turn, ls.y - ls.x @ center])
    free, shrunk = np.arange(q), np.arange(q, p)
    effects = Group(shrunk.tolist(), p - q, np.eye(p - q), pure=True)
    departures = _Departures(list(terms.names), [effects], Structure())
    blocks = work[:q, :q], work[:q, q:p], work[q:p, q:p], work[:, -1]
    return SpanCanonical(
        ls, departures, ls.aliasing, free, shrunk, *blocks, center, None, sigma_known, turn
    )
