"""The richer fits that learn their noise: by noise= and variance=, and the flexible prior."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from ..arrays import Array, Indices
from .block import Block, Passes
from .flexible import findings
from .flexible import fit as flexible
from .flexible.blend import Part
from .hierarchy import inference, tables
from .hierarchy.scales import ordinary_prior
from .linear.aliasing import Aliasing
from .linear.inference import Inference, Tests
from .noise import fit as noise
from .noise import held_out
from .noise import tables as noise_tables
from .noise.working import Reweighting, Training
from .posterior.functionals import Functionals
from .posterior.posterior import Posterior
from .richer import Plain, Richer


class NoiseState(NamedTuple):
    weighted: noise.Weighted
    ssr: float


class FlexibleState(NamedTuple):
    flexed: flexible.Flexed
    ssr: float


def _gaussian(plain: Plain) -> noise.Gaussian:
    prior = ordinary_prior(plain.canonical, plain.rotated.theta.mixture)
    return noise.Gaussian(plain.canonical.ls, prior, plain.problem.sigma)


def _model(plain: Plain) -> noise.NoiseModel:
    return noise.NoiseModel(plain.problem.noise == "t", plain.problem.variance == "mean")


def _ssr(training: Training, posterior: Posterior) -> float:
    return training.passes.fold(partial(_squares, posterior), operator.add)


def _squares(posterior: Posterior, blocks: Iterable[Block]) -> float:
    return sum(float(((b.y - posterior.mean(b)) ** 2 / b.noise).sum()) for b in blocks)


@dataclass(frozen=True)
class NoiseFit(Richer):
    """Heavy tails or unequal variances. The `reweighting` holds rows, and so is not state."""

    plain: Plain
    posterior: Posterior
    state: Any
    reweighting: Reweighting | None = None

    @staticmethod
    def learn(plain: Plain, passes: Passes) -> "NoiseFit":
        gaussian, training = _gaussian(plain), Training.read(passes, plain.canonical.ls)
        structure = plain.problem.terms.structure
        found = noise.learn(structure, training, gaussian, _model(plain))
        state = NoiseState(found.weighted, _ssr(training, found.posterior))
        return NoiseFit(plain, found.posterior, state, found.reweighting)

    @staticmethod
    def of(plain: Plain, state: NoiseState) -> "NoiseFit":
        return NoiseFit(plain, noise.posterior(state.weighted, _gaussian(plain)), state)

    @property
    def ssr(self) -> float:
        return self.state.ssr

    def leave_one_out(self, passes: Passes, groups: Indices | None) -> Array:
        reweighting = self._reweighting(passes)
        return held_out.leave_one_out(self.posterior, reweighting, passes.blocks(), groups)

    def _reweighting(self, passes: Passes) -> Reweighting:
        """A copy of a fit lacks it, and learns the same one again."""
        return self.reweighting or self.learn(self.plain, passes)._reweighting(passes)

    def inference(self, aliasing: Aliasing) -> Inference:
        return inference.approximate_inference(
            self.posterior, aliasing, self.state.weighted.noise.df
        )

    def tests(self, functionals: Functionals) -> Tests:
        return inference.approximate_tests(
            self.posterior, functionals, self.state.weighted.noise.df
        )

    def shares(self, alpha: float) -> list[tables.Share]:
        structure, learned = self.plain.problem.terms.structure, self.state.weighted.noise
        own = noise_tables.shares(learned, structure.variance, alpha)
        return [*tables.components(self.posterior, structure, alpha), *own]

    def notes(self) -> list[str]:
        problem = self.plain.problem
        return tables.notes(self.posterior, problem.terms.structure) if problem.structured else []


@dataclass(frozen=True)
class FlexibleFit(NoiseFit):
    """Its tests are another fit's: that of the formula alone, under the flat prior."""

    @staticmethod
    def learn(plain: Plain, passes: Passes) -> "FlexibleFit":
        gaussian, training = _gaussian(plain), Training.read(passes, plain.canonical.ls)
        terms = plain.problem.terms
        flexed, posterior, reweighting = flexible.learn(terms, training, gaussian, _model(plain))
        state = FlexibleState(flexed, _ssr(training, posterior))
        return FlexibleFit(plain, posterior, state, reweighting)

    @staticmethod
    def of(plain: Plain, state: Any) -> "FlexibleFit":
        return FlexibleFit(plain, flexible.posterior(state.flexed, _gaussian(plain)), state)

    def leave_one_out(self, passes: Passes, groups: Indices | None) -> Array:
        return flexible.leave_one_out(self.posterior, self._reweighting(passes), passes, groups)

    def without_added(self, functionals: Functionals) -> Functionals:
        p, width = self.posterior.p, self.state.flexed.added.width
        return Part(self.posterior.component, 1.0, slice(p, p + width)).own(functionals)

    def shares(self, alpha: float) -> list[tables.Share]:
        flexed, structure = self.state.flexed, self.plain.problem.terms.structure
        return [
            *tables.components(self.posterior, structure, alpha),
            *findings.added_shares(self.posterior, flexed.added, alpha),
            *findings.driver_shares(flexed.rich.noise, _model(self.plain), alpha),
            *noise_tables.shares(flexed.rich.noise, structure.variance, alpha),
        ]

    @cached_property
    def missed(self) -> findings.Missed:
        flexed, model = self.state.flexed, _model(self.plain)
        found = findings.findings(self.posterior, flexed.added, flexed.rich.noise, model)
        return findings.Missed(found, flexed.gain, flexed.gain_se)
