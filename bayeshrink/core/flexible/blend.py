"""A posterior that is a weighted list of components."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, Indices, log_sum_exp
from ..block import Block
from ..hierarchy.projection import Tabulated
from ..numerics.predictive import Predictive
from ..posterior.component import Component, Draws, Projection
from ..posterior.functionals import Functionals


class Part(NamedTuple):
    """A component, and a run of the functionals' dense columns that it does not have."""

    component: Component
    weight: float
    lacks: slice = slice(0, 0)

    def own(self, functionals: Functionals) -> Functionals:
        if self.lacks.start == self.lacks.stop:
            return functionals
        columns = np.delete(np.arange(functionals.dense.shape[1]), self.lacks)
        return replace(functionals, dense=functionals.dense[:, columns])


@dataclass(frozen=True)
class Blend(Component):
    """The parts' weights sum to 1, and their t distributions have the same degrees of freedom."""

    parts: Sequence[Part]

    @property
    def gaussian(self) -> Component:
        """The normal model behind the first part, which the tables of components describe."""
        return getattr(self.parts[0].component, "gaussian", self.parts[0].component)

    def _average(self, values: Iterable[Any]) -> Any:
        return sum(part.weight * value for part, value in zip(self.parts, values, strict=True))

    @property
    def scale(self) -> float:  # type: ignore[override]
        return 1 / self._average(1 / part.component.scale for part in self.parts)

    @property
    def edf(self) -> float:  # type: ignore[override]
        return self._average(part.component.edf for part in self.parts)

    @property
    def shrinkage(self) -> float:  # type: ignore[override]
        return self._average(part.component.shrinkage for part in self.parts)

    def _means(self, functionals: Functionals) -> list[Array]:
        return [part.component.mean(part.own(functionals)) for part in self.parts]

    def mean(self, functionals: Functionals) -> Array:
        return self._average(self._means(functionals))

    def project(self, functionals: Functionals, block: Block | None = None) -> Projection:
        found = [part.component.project(part.own(functionals), block) for part in self.parts]
        return _Projection([part.weight for part in self.parts], found)

    def covariance(self, functionals: Functionals) -> Array:
        shifts = np.array(self._means(functionals)) - self.mean(functionals)
        return self._average(
            part.component.covariance(part.own(functionals)) + np.outer(shift, shift)
            for part, shift in zip(self.parts, shifts, strict=True)
        )

    def draw(self, size: int, rng: np.random.Generator) -> Draws:
        counts = rng.multinomial(size, [part.weight for part in self.parts])
        drawn = [
            (part, part.component.draw(int(count), rng))
            for part, count in zip(self.parts, counts, strict=True)
            if count or not size
        ]
        order = rng.permutation(size)

        def means(functionals: Functionals) -> Array:
            return np.vstack([draws.means(part.own(functionals)) for part, draws in drawn])[order]

        def errors(functionals: Functionals, block: Block) -> Array:
            found = [draws.errors(part.own(functionals), block) for part, draws in drawn]
            return np.vstack(found)[order]

        return Draws(means, errors)

    def joint_logpdf(self, rows: Iterable[tuple[Functionals, Block]]) -> float:
        held = list(rows)
        terms = [
            np.log(part.weight) + part.component.joint_logpdf((part.own(f), b) for f, b in held)
            for part in self.parts
        ]
        return float(log_sum_exp(np.array(terms)))


class _Projection(Tabulated):
    def __init__(self, weights: Sequence[float], parts: Sequence[Projection]) -> None:
        self._weights, self._parts = np.array(weights), parts
        self.mean = self._weights @ [part.mean for part in parts]
        self.nodes = sum(part.nodes for part in parts)

    def variance(self, obs: bool) -> Array:
        return self._weights @ [p.variance(obs) + (p.mean - self.mean) ** 2 for p in self._parts]

    def predictive(self, rows: Indices | slice, obs: bool) -> Predictive:
        found = [part.predictive(rows, obs) for part in self._parts]
        return Predictive(
            found[0].law,
            np.concatenate([w * mix.weights for w, mix in zip(self._weights, found, strict=True)]),
            np.vstack([mix.location for mix in found]),
            np.vstack([mix.scale for mix in found]),
        )

    def logpdf(self, rows: Indices, y: Array) -> Array:
        return log_sum_exp(
            np.log(self._weights)[:, None] + [p.logpdf(rows, y) for p in self._parts]
        )
