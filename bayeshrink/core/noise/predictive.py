"""A new response's distribution: the error in its mean, plus noise of an uncertain law."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..numerics.predictive import Predictive
from ..numerics.student import Student
from .estimate import SKEW, TAIL, Noise
from .law import FARTHEST

_NEGLIGIBLE = 1e-13  # An atom with less weight than this matters only to a density.

# Three points that have a normal's first five moments, for the doubt about a row's log variance.
_POINTS, _WEIGHTS = np.array([-(3**0.5), 0.0, 3**0.5]), np.array([1, 4, 1]) / 6


class Mixing(NamedTuple):
    """The noise with its tail integrated out, in units of a row's scale.

    Attributes:
        weights: Of each of the tail's nodes, and each atom.
        root: Of the covariance that is left in the log variance's coefficients, given the tail.
        power: The density falls as this power of the error, beyond the lattice.
        law: The Gaussian fit's, which stands for the doubt about a scale common to all rows.
    """

    weights: Array
    means: Array
    variances: Array
    root: Array
    power: float
    law: Student

    @staticmethod
    def of(noise: Noise, law: Student) -> "Mixing":
        atoms = [noise.law.atoms(node[TAIL], node[0] - noise.mode[0]) for node in noise.nodes]
        weights = noise.weights[:, None] * np.exp([each.log_weights for each in atoms])
        variances = atoms[0].variances
        sizes = np.sqrt(variances)
        means = noise.mode[SKEW] * (sizes - weights.sum(axis=0) @ sizes)

        covariance = noise.covariance.copy()
        if covariance[TAIL, TAIL]:
            covariance -= np.outer(covariance[TAIL], covariance[TAIL] / covariance[TAIL, TAIL])
        covariance[0, 0] = max(covariance[0, 0] - 2 / law.df, 0.0)
        values, vectors = np.linalg.eigh(covariance[:TAIL, :TAIL])
        root, power = vectors * np.sqrt(np.maximum(values, 0)), noise.law.df(noise.mode[TAIL]) + 1
        return Mixing(weights, means, variances, root, power, law)

    def trimmed(self) -> "Mixing":
        kept = self.weights.sum(axis=0) > _NEGLIGIBLE
        return self._replace(
            weights=self.weights[:, kept], means=self.means[kept], variances=self.variances[kept]
        )

    @property
    def nodes(self) -> int:
        return len(_POINTS) * len(self.means)

    def predictive(self, mean: Array, blur: Array, variances: Array, design: Array) -> Predictive:
        """Equation (7), for means with the variances `blur`, and noise with `variances`."""
        doubt = np.linalg.norm(design @ self.root, axis=1)
        variances = variances * np.exp(np.outer(_POINTS, doubt))
        shape = self.nodes, len(mean)
        location = mean + self.means[:, None, None] * np.sqrt(variances)
        scale = np.sqrt(blur + self.variances[:, None, None] * variances)
        weights = np.outer(self.weights.sum(axis=0), _WEIGHTS).ravel()
        return Predictive(self.law, weights, location.reshape(shape), scale.reshape(shape))

    def logpdf(self, errors: Array, blur: Array, variances: Array, design: Array) -> Array:
        """Of the responses' distances from their means."""
        if np.isinf(self.power):
            return self.predictive(np.zeros(len(errors)), blur, variances, design).logpdf(errors)
        excess = np.maximum(np.abs(errors) / (FARTHEST * np.sqrt(variances + blur)), 1.0)
        within = np.divide(errors, excess, out=np.zeros(len(errors)), where=np.isfinite(excess))
        mixture = self.predictive(np.zeros(len(errors)), blur, variances, design)
        return mixture.logpdf(within) - self.power * np.log(excess)


class NoiseDraws:
    """Each draw has its own law, scale and coefficients, which all its rows share."""

    def __init__(self, mixing: Mixing, size: int, rng: np.random.Generator) -> None:
        self._mixing, self._rng = mixing, rng
        chances = mixing.weights.sum(axis=1)
        self._node = rng.choice(len(chances), size, p=chances)
        self._shifts = rng.standard_normal((size, len(mixing.root))) @ mixing.root.T
        if np.isfinite(df := mixing.law.df):
            self._shifts[:, 0] += np.log(df / rng.chisquare(df, size))

    def errors(self, variances: Array, design: Array) -> Array:
        mixing, rng = self._mixing, self._rng
        atom = np.empty((len(self._node), len(design)), np.intp)
        for node in np.unique(self._node):
            mine, weights = self._node == node, mixing.weights[node]
            atom[mine] = rng.choice(len(weights), atom[mine].shape, p=weights / weights.sum())
        errors = rng.normal(mixing.means[atom], np.sqrt(mixing.variances)[atom])
        return errors * np.sqrt(variances * np.exp(self._shifts @ design.T))
