"""A Gaussian fit to the working rows, with the noise of the real ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Array, Indices
from ..block import Block
from ..hierarchy.component import Hierarchy
from ..hierarchy.projection import Tabulated
from ..hierarchy.sampling import stacked
from ..numerics.predictive import Predictive
from ..posterior.component import Component, Draws, Projection
from ..posterior.functionals import Functionals
from .doubt import Doubt, Widened
from .estimate import Noise
from .joint import joint_logpdf
from .predictive import Mixing, NoiseDraws


@dataclass(frozen=True)
class Noisy(Component):
    """Whatever concerns only the coefficients is the Gaussian fit's, widened by any `doubt`."""

    gaussian: Hierarchy
    noise: Noise
    doubt: Doubt | None = None

    @property
    def scale(self) -> float:  # type: ignore[override]
        return self.noise.scale

    @property
    def edf(self) -> float:  # type: ignore[override]
        return self.gaussian.edf

    @property
    def shrinkage(self) -> float:  # type: ignore[override]
        return self.gaussian.shrinkage

    @cached_property
    def mixing(self) -> Mixing:
        return Mixing.of(self.noise, self.gaussian.law)

    def mean(self, functionals: Functionals) -> Array:
        return self.gaussian.mean(functionals)

    def covariance(self, functionals: Functionals) -> Array:
        covariance = self.gaussian.covariance(functionals)
        if not self.doubt:
            return covariance
        along = self.doubt.along(functionals)
        return self.doubt.factor * covariance + np.outer(along, along)

    def project(self, functionals: Functionals, block: Block | None = None) -> Projection:
        narrow = self.gaussian.project(functionals)
        means = Widened(narrow, self.doubt, functionals) if self.doubt else narrow
        return means if block is None else _Projection(self, narrow, means, block)

    def draw(self, size: int, rng: np.random.Generator) -> Draws:
        narrow, draws = self.gaussian.draw(size, rng).means, NoiseDraws(self.mixing, size, rng)
        shifts = rng.standard_normal(size)

        def widening(doubt: Doubt, functionals: Functionals, drawn: Array) -> Array:
            along = np.outer(shifts, doubt.along(functionals))
            return (doubt.factor**0.5 - 1) * (drawn - self.mean(functionals)) + along

        def means(functionals: Functionals) -> Array:
            drawn = narrow(functionals)
            return drawn + widening(self.doubt, functionals, drawn) if self.doubt else drawn

        def errors(functionals: Functionals, block: Block) -> Array:
            design = self.noise.design(block, self.mean(functionals))
            drawn = draws.errors(self.noise.variances(block, design), design)
            if self.doubt:  # A response is no less sure for it.
                drawn = drawn - widening(self.doubt, functionals, narrow(functionals))
            return drawn

        return Draws(means, errors)

    def joint_logpdf(self, rows: Iterable[tuple[Functionals, Block]]) -> float:
        if not (parts := list(rows)):
            return np.nan
        functionals = Functionals.stacked([part[0] for part in parts])
        block = stacked([part[1] for part in parts])
        if len(block) == 1:
            return float(self.project(functionals, block).logpdf(np.arange(1), block.y)[0])
        return joint_logpdf(self.gaussian, self.noise, functionals, block)


class _Projection(Tabulated):
    def __init__(self, noisy: Noisy, narrow: Projection, means: Projection, block: Block) -> None:
        self._narrow = narrow
        self._means, self._whole, self._mixing = means, noisy.mixing, noisy.mixing.trimmed()
        self.mean, self.nodes = means.mean, self._mixing.nodes
        self._design = noisy.noise.design(block, means.mean)
        self._variances = noisy.noise.variances(block, self._design)

    @cached_property
    def _blur(self) -> Array:
        return self._narrow.variance(obs=False)

    def variance(self, obs: bool) -> Array:
        return self._blur + self._variances if obs else self._means.variance(obs)

    def predictive(self, rows: Indices | slice, obs: bool) -> Predictive:
        if not obs:
            return self._means.predictive(rows, obs)
        parts = self.mean, self._blur, self._variances, self._design
        return self._mixing.predictive(*(part[rows] for part in parts))

    def logpdf(self, rows: Indices, y: Array) -> Array:
        out, parts = np.empty(len(rows)), (self._blur, self._variances, self._design)
        for run, some in self.runs(rows):
            out[run] = self._whole.logpdf(y[run] - self.mean[some], *(p[some] for p in parts))
        return out
