"""Nodes for integrals over log g: the trapezoid rule, placed where the integrand lives.

The integrand is analytic, so the error falls exponentially as the step shrinks. Its curvature in
log g is at most about k / 2 for k shrunk axes, which fixes the step before any data are seen.
Outside a known zone it is a plain exponential, whose rate may be tiny; there the lattice is
stretched exponentially, so that a few nodes sum a tail that would outrun float64.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices, Mask, spans
from ...errors import ShrinkError

PRECISE = 22.0  # The precision of a fit, in nats: relative errors of about exp(-22).
_STRIDE = 4  # A first scan visits every fourth lattice point.
_MARGIN = 2.0  # In nats, for a peak that lies between the points of that scan.
_FEW_AXES = 30  # With no more, every point costs less than the scan's own overhead.
_CROWDED = 0.47  # The sum of the squared shares is 0.5 for two points, and under 0.43 if resolved.
_STRETCH = 2.5  # Lattice steps for each e-fold of stretching; the error is exp(-pi^2 times this).
_TAIL = 20  # E-folds of stretching, enough for a tail as slow as g^(-1e-6).


class Nodes(NamedTuple):
    component: Indices
    log_g: Array
    log_step: Array  # The log of each node's quadrature weight.

    def take(self, which: Indices | slice) -> "Nodes":
        return Nodes(self.component[which], self.log_g[which], self.log_step[which])


# Given nodes, the log integrand: one row a node, one column for each integral wanted.
Integrand = Callable[[Nodes], Array]


# Given components, the least and greatest log g of each one's zone.
Zones = Callable[[Indices], tuple[Array, Array]]


@dataclass(frozen=True)
class Quadrature:
    integrand: Integrand
    zones: Zones
    k: int
    nats: float = PRECISE

    def place(self, count: int, spacing: float | None) -> tuple[Nodes, Array]:
        """Nodes on `count` components that serve all the integrals, and each one's log terms."""
        components = self._shortlist(count, spacing)
        for refinement in (2**i for i in range(8)):
            lattice = self._lattice(components, refinement)
            short = len(components) == 1 and self.k <= _FEW_AXES
            row, point = lattice.first_row() if short else self._candidates(lattice)
            nodes = lattice.nodes(row, point)
            terms = self._terms(nodes)
            share = np.exp(terms - terms.max(axis=0))
            if short and share[[0, -1]].max() > np.exp(-self.nats - _MARGIN):
                raise _improper()
            # Odd and even points are two rules of twice the step. The error is at most about
            # the fourth power of their gap, which only a sharp prior density can make large.
            gap = np.abs((1 - 2 * (point % 2)) @ share) / share.sum(axis=0)
            # They also agree on a narrow peak midway between two points, which then hold it all.
            crowding = (share * share).sum(axis=0) / share.sum(axis=0) ** 2
            if gap.max() < 5 * np.exp(-self.nats / 4) and crowding.max() < _CROWDED:
                wanted = np.flatnonzero(share.max(axis=1) > np.exp(-self.nats))
                return nodes.take(wanted), terms[wanted]
        raise ShrinkError("The prior's density of log g is too sharp or rough to integrate.")

    def _candidates(self, lattice: "_Lattice") -> tuple[Indices, Indices]:
        """The rows and points next to a coarse point that matters."""
        matters = self._scan(lattice, _MARGIN)
        row, column = np.nonzero(matters[:, :-1] | matters[:, 1:])
        return np.repeat(row, _STRIDE), (lattice.coarse[column, None] + np.arange(_STRIDE)).ravel()

    def _shortlist(self, count: int, spacing: float | None) -> Indices:
        """Of components on a grid, those near any that matters in ever denser samples of them."""
        everyone, wanted = np.arange(count), np.ones(count, bool)
        stride = 2 ** round(np.log2(3 / spacing)) if spacing else 1
        while spacing and stride > 2:
            sample = everyone[wanted & (everyone % stride == 0)]
            peak_missed = (self.k / 2 + 1) * (stride * spacing) ** 2 / 8
            found = np.zeros(count // stride + 2, bool)
            matters = self._scan(self._lattice(sample, 1), _MARGIN + peak_missed)
            found[sample // stride] = matters.any(axis=1)
            wanted &= (found[:-1] | found[1:])[everyone // stride]
            stride //= 4
        return everyone[wanted]

    def _lattice(self, components: Indices, refinement: int) -> "_Lattice":
        coarseness = PRECISE / self.nats
        step = (7 / coarseness**2 + 0.6 * self.k / coarseness) ** -0.5 / refinement
        low, high = self.zones(components)
        return _Lattice(components, low, np.ceil((high - low) / step), step, _STRETCH * refinement)

    def _scan(self, lattice: "_Lattice", margin: float) -> Mask:
        """Which of the lattice's coarse points matter: components by points."""
        inside = lattice.coarse < lattice.points[:, None] + lattice.tail
        row, column = np.nonzero(inside)
        terms = self._terms(lattice.nodes(row, lattice.coarse[column]))
        matters = np.zeros(inside.shape, bool)
        matters[inside] = (terms > terms.max(axis=0) - self.nats - margin).any(axis=1)
        if matters[:, 0].any() or (matters[:, :-1] & ~inside[:, 1:]).any():
            raise _improper()
        return matters

    def _terms(self, nodes: Nodes) -> Array:
        runs = [self.integrand(nodes.take(run)) for run in spans(len(nodes.log_g), self.k, 2**17)]
        return np.concatenate(runs) + nodes.log_step[:, None]


def _improper() -> ShrinkError:
    return ShrinkError("The posterior is improper, or nearly so, under this prior.")


@dataclass(frozen=True)
class _Lattice:
    """Point 0 of a row begins its component's zone, which has `points` steps."""

    components: Indices
    low: Array
    points: Array
    step: float
    stretch: float

    @property
    def tail(self) -> int:
        return _STRIDE * round(_TAIL * self.stretch / _STRIDE)

    @cached_property
    def coarse(self) -> Indices:
        return np.arange(-self.tail, int(self.points.max()) + self.tail + _STRIDE, _STRIDE)

    def first_row(self) -> tuple[Indices, Indices]:
        point = np.arange(-self.tail, int(self.points[0]) + self.tail)
        return np.zeros(len(point), np.intp), point

    def nodes(self, row: Indices, point: Indices) -> Nodes:
        right = np.exp((point - self.points[row]) / self.stretch - 1)
        left = np.exp(-point / self.stretch - 1)
        log_g = self.low[row] + self.step * (point + self.stretch * (right - left))
        return Nodes(self.components[row], log_g, np.log(self.step * (1 + right + left)))
