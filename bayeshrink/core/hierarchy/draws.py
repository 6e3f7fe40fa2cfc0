"""Joint draws. A level's own error is a function of its code, so none need be stored."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ...arrays import Array, Indices, spans
from ..block import Block
from ..linear.aliasing import solve_upper
from ..posterior.functionals import Functionals
from .spread import Independent, Located
from .system import Solved, System


class Sampler:
    """`node` and `sigma` are each draw's."""

    def __init__(
        self,
        system: System,
        locate: Callable[[Functionals], Located],
        solved: Solved,
        weights: Array,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        self._locate, self._solved, self._rng = locate, solved, rng
        self.node = rng.choice(len(weights), size, p=weights)
        self.sigma = np.sqrt(system.noise(solved.misfit))[self.node]
        if system.sigma is None:
            self.sigma *= np.sqrt(system.df / rng.chisquare(system.df, size))
        self._seeds = rng.integers(2**63, size=(len(system.totals.pools), size), dtype=np.uint64)
        self._deviations = rng.standard_normal((size, system.width))
        for node in np.unique(self.node):
            factor = system.factor(solved.r[node, None]).factor[0, :-1, :-1]
            mine = self.node == node
            self._deviations[mine] = solve_upper(factor.T, self._deviations[mine].T).T

    def means(self, functionals: Functionals) -> Array:
        out = np.empty((len(self.node), len(functionals)))
        for run, located in self._locate(functionals).runs():
            for nodes, spread in located.spreads(self._solved):
                for k, location in enumerate(spread.location):
                    mine = np.flatnonzero(self.node == nodes.start + k)
                    errors = self._deviations[mine] @ spread.loadings[k]
                    for part in spread.independent:
                        self._add_independent(errors, part, k, mine)
                    out[mine, run] = location + self.sigma[mine, None] * errors
        return out

    def _add_independent(self, errors: Array, part: Independent, node: int, draws: Indices) -> None:
        levels, matrix = part.at(node).as_matrix(errors.shape[1])
        effects = np.arange(part.z.shape[2], dtype=np.uint64)
        keys = _scrambled(_scrambled(levels.astype(np.uint64))[:, None] + effects).reshape(-1, 1)
        for run in spans(len(draws), len(keys), 2**18):
            bits = _scrambled(keys + self._seeds[part.pool, draws[run]]) >> np.uint64(12)
            errors[run] += (matrix @ special.ndtri((bits + 0.5) / 2**52)).T

    def errors(self, functionals: Functionals, block: Block) -> Array:
        normals = self._rng.standard_normal((len(self.sigma), len(block)))
        return self.sigma[:, None] * np.sqrt(block.noise) * normals


def _scrambled(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output function, which turns a counter into random bits."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys
