"""A fit that is more than one rotation: pooled terms, curves, or a model of the noise."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..arrays import Array, Indices
from .block import Passes
from .hierarchy import fit as hierarchy
from .hierarchy import held_out, inference, tables
from .hierarchy.component import hierarchy_of
from .hierarchy.nodes import Nodes
from .hierarchy.scales import ordinary_prior
from .linear.aliasing import Aliasing
from .linear.inference import Inference, Tests
from .posterior.functionals import Functionals
from .posterior.posterior import Posterior
from .posterior.rotated import Rotated
from .priors.canonical import Canonical
from .problem import Problem


class Plain(NamedTuple):
    """The fit of the ordinary terms alone, from which a richer one starts."""

    problem: Problem
    canonical: Canonical
    rotated: Rotated


class Richer(ABC):
    """
    Attributes:
        state: All that it took from the rows, as named tuples of arrays and plain values. From
            this and the Plain fit it can be made again, with no rows and no search.
    """

    posterior: Posterior
    state: Any

    @property
    @abstractmethod
    def ssr(self) -> float:
        """The weighted sum of squares of the responses about their fitted values."""

    @abstractmethod
    def leave_one_out(self, passes: Passes, groups: Indices | None) -> Array:
        """Each row's residual, log density and cdf given the other rows or groups: 3 by n."""

    @abstractmethod
    def inference(self, aliasing: Aliasing) -> Inference:
        """Approximate tests of the formula's coefficients. Only a flat fit is asked."""

    @abstractmethod
    def tests(self, functionals: Functionals) -> Tests:
        """The same for any functionals."""

    @abstractmethod
    def shares(self, alpha: float) -> list[tables.Share]:
        """The rows of the table of components."""

    @abstractmethod
    def notes(self) -> list[str]:
        """What the summary should say of this fit in particular."""


class PooledState(NamedTuple):
    learned: hierarchy.Learned
    nodes: Nodes


@dataclass(frozen=True)
class Pooled(Richer):
    """Pooled terms and curves, under normal noise of known weights."""

    plain: Plain
    posterior: Posterior
    state: PooledState

    @staticmethod
    def of(plain: Plain, learned: hierarchy.Learned, nodes: Nodes | None = None) -> "Pooled":
        prior = ordinary_prior(plain.canonical, plain.rotated.theta.mixture)
        ls, sigma = plain.canonical.ls, plain.problem.sigma
        posterior = hierarchy.solve(learned, ls, prior, sigma, nodes=nodes)
        return Pooled(plain, posterior, PooledState(learned, hierarchy_of(posterior).nodes))

    @cached_property
    def ssr(self) -> float:
        return tables.residual_ss(self.posterior)

    def leave_one_out(self, passes: Passes, groups: Indices | None) -> Array:
        return held_out.leave_one_out(self.posterior, passes.blocks(), groups)

    def inference(self, aliasing: Aliasing) -> Inference:
        return inference.approximate_inference(self.posterior, aliasing)

    def tests(self, functionals: Functionals) -> Tests:
        return inference.approximate_tests(self.posterior, functionals)

    def shares(self, alpha: float) -> list[tables.Share]:
        return tables.components(self.posterior, self.plain.problem.terms.structure, alpha)

    def notes(self) -> list[str]:
        return tables.notes(self.posterior, self.plain.problem.terms.structure)
