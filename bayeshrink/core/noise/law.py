"""Noncentral t noise, as a mixture of normals on one lattice of variances: equation (2).

A normal error in the mean then adds to each atom's variance, and the sum is exact.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ...arrays import Array, spans

MOST_DF = 60.0  # A t with more is within 0.0002 nats of a normal, and too narrow for the lattice.
FARTHEST = 8000.0  # An error of more scales than this lies beyond the lattice, and counts as this.

# Steps of 0.4 in the log variance resolve the lightest tails. They lengthen to 1.15 far out.
_INDEX = np.arange(-8.0, 23.0)
_LOG_VARIANCES = 0.4 * _INDEX + 1.125 * (np.logaddexp(0, _INDEX / 1.5 - 4) - np.logaddexp(0, -4))
_LOG_STEPS = np.log(0.4 + 0.75 * special.expit(_INDEX / 1.5 - 4))

_GRID = np.linspace(-7, 7, 71)  # The arcsinh of the errors over which an expectation is taken.


class Atoms(NamedTuple):
    """The normals that make up a law of scale 1, and the slopes of some of them in its tail."""

    log_weights: Array
    variances: Array
    lean: Array  # Each one's mean, for a skew of 1.
    weights_slope: Array
    lean_slope: float


class Scored(NamedTuple):
    """Of errors that are noise of scale 1, plus a normal error in the mean."""

    logpdf: Array
    pull: Array  # The slope of the log density in the mean.
    precision: Array  # The mean precision of the atom that made the error.
    slopes: Array  # In the log variance, the tail and the skew: rows by 3.


class Law(NamedTuple):
    """Its degrees of freedom are about least_df + exp(tail). With infinitely many, it is normal."""

    least_df: float = np.inf

    @property
    def normal(self) -> bool:
        return self.least_df >= MOST_DF

    def df(self, tail: Any) -> Any:
        room = MOST_DF - self.least_df
        return np.inf if self.normal else self.least_df + room * special.expit(tail - np.log(room))

    def atoms(self, tail: float, shift: float = 0.0) -> Atoms:
        """`shift` adds to the log variance, by moving weight along the lattice."""
        if self.normal:
            return Atoms(np.zeros(1), np.ones(1), np.zeros(1), np.zeros(1), 0.0)
        df, at = self.df(tail), _LOG_VARIANCES - shift
        kernel = -(at + np.exp(-at)) / 2
        log_weights = df * kernel + _LOG_STEPS
        log_weights -= np.logaddexp.reduce(log_weights)
        weights, sizes = np.exp(log_weights), np.exp(_LOG_VARIANCES / 2)
        rate = (df - self.least_df) * (MOST_DF - df) / (MOST_DF - self.least_df)
        slope = rate * (kernel - weights @ kernel)
        lean = sizes - weights @ sizes
        return Atoms(log_weights, sizes * sizes, lean, slope, -weights @ (slope * sizes))

    def score(self, errors: Array, blur: Any, tail: float, skew: float) -> Scored:
        """Equation (3) and its slopes. `blur` is the variance of the error in the mean."""
        atoms = self.atoms(tail)
        blur, out = blur + np.zeros(len(errors)), np.empty((6, len(errors)))
        for run in spans(len(errors), len(atoms.variances), 2**14):  # Within the cache.
            out[:, run] = _scored(atoms, skew, errors[run], blur[run])
        return Scored(out[0], out[1], out[2], out[3:].T)

    def information(self, tail: float, skew: float) -> tuple[float, Array]:
        """What one error tells of its mean; and of the log variance, tail and skew, as a matrix."""
        if self.normal:
            return 1.0, np.diag([0.5, 0.0, 0.0])
        joint = self.joint_information(tail, skew)
        return float(joint[0, 0]), joint[1:, 1:]

    def joint_information(self, tail: float, skew: float) -> Array:
        """Of the mean, and then those three."""
        scored = self.score(np.sinh(_GRID), 0.0, tail, skew)
        slopes = np.c_[scored.pull, scored.slopes]
        return slopes.T * special.softmax(scored.logpdf + np.log(np.cosh(_GRID))) @ slopes

    def bounded(self, errors: Array) -> Array:
        return errors if self.normal else np.clip(errors, -FARTHEST, FARTHEST)


def _scored(atoms: Atoms, skew: float, errors: Array, blur: Array) -> list[Array]:
    precision = 1 / (atoms.variances[:, None] + blur)
    miss = errors - skew * atoms.lean[:, None]
    pulls = miss * precision
    terms = atoms.log_weights[:, None] + (np.log(precision / (2 * np.pi)) - miss * pulls) / 2
    top = terms.max(axis=0)
    shares = np.exp(terms - top)
    total = shares.sum(axis=0)
    shares /= total

    shared = shares * pulls
    pull, lean = shared.sum(axis=0), atoms.lean @ shared
    precision = shares * precision
    slopes = [
        (atoms.variances @ (shared * pulls - precision) + skew * lean) / 2,
        atoms.weights_slope @ shares + skew * atoms.lean_slope * pull,
        lean,
    ]
    return [top + np.log(total), pull, precision.sum(axis=0), *slopes]
