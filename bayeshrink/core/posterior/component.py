"""What any part of a posterior can be asked. Its coordinates are its own affair."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, Indices, spans
from ..block import Block
from ..numerics.predictive import Predictive
from .functionals import Functionals


class Projection(ABC):
    """The posterior of each of some functionals, taken alone; or of each plus a row's noise.

    Attributes:
        mean: One for each functional.
        nodes: How many t distributions each one's mixture has.
    """

    mean: Array
    nodes: int

    @abstractmethod
    def variance(self, obs: bool) -> Array:
        """On the t scale, with the nodes weighted by their noise precision."""

    @abstractmethod
    def predictive(self, rows: Indices | slice, obs: bool) -> Predictive:
        """These rows' mixtures: with `obs`, for a new response, and otherwise for its mean."""

    def runs(self, rows: Indices) -> Iterator[tuple[slice, Indices]]:
        """Runs of rows short enough for arrays of nodes by rows to stay in the cache."""
        return ((run, rows[run]) for run in spans(len(rows), self.nodes, 2**15))

    def quantiles(self, rows: Indices, levels: Sequence[Any], obs: bool, job: int) -> Array:
        """A row of quantiles for each level, which is a number or has one for each of `rows`.

        `job` is the size of the whole request, of which these rows may be a part.
        """
        out = np.empty((len(levels), len(rows)))
        for run, some in self.runs(rows):
            wanted = [q[run] if np.ndim(q) else q for q in levels]
            out[:, run] = self.predictive(some, obs).quantiles(wanted)
        return out

    def cdf(self, rows: Indices, y: Array) -> Array:
        out = np.empty(len(rows))
        for run, some in self.runs(rows):
            out[run] = self.predictive(some, True).cdf(y[run])
        return out

    def logpdf(self, rows: Indices, y: Array) -> Array:
        out = np.empty(len(rows))
        for run, some in self.runs(rows):
            out[run] = self.predictive(some, True).logpdf(y[run])
        return out


class Draws(NamedTuple):
    """Joint draws from a posterior. Each function gives draws by rows."""

    means: Callable[[Functionals], Array]  # The same draws of the coefficients at every call.
    errors: Callable[[Functionals, Block], Array]  # New noise for these rows.


class Component(ABC):
    """A mixture, over nodes, of normal or t distributions for the coefficients.

    Attributes:
        scale: The noise variance of a row of weight 1.
        edf: The effective number of coefficients.
        shrinkage: The mean fraction removed from the directions that are shrunk.
    """

    scale: float
    edf: float
    shrinkage: float

    @abstractmethod
    def mean(self, functionals: Functionals) -> Array: ...

    @abstractmethod
    def project(self, functionals: Functionals, block: Block | None = None) -> Projection:
        """If the functionals are the means of a block's rows, that gives their noise."""

    @abstractmethod
    def covariance(self, functionals: Functionals) -> Array:
        """In the convention of `Projection.variance`."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> Draws: ...

    @abstractmethod
    def joint_logpdf(self, rows: Iterable[tuple[Functionals, Block]]) -> float:
        """Of all the responses together. The blocks have responses, and positive weights."""


def by_precision(weights: Array, variances: Array, saturated: bool) -> Array:
    """The nodes' weights in a standard error, given their noise variances: equation (8).

    With no row to spare, the noise precision has no mean, and they stay as they are.
    """
    tilted = weights if saturated else weights / variances
    return tilted / tilted.sum()
