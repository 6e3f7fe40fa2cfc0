"""The noise's parameters, from the errors of predicting each row from the others.

They are the level of the log variance, a coefficient for each driver, the tail and the skew.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import special

from ...arrays import Array
from ..block import Block
from ..hierarchy.scales import runs_of
from .drivers import Driver
from .law import Law, Scored

TAIL, SKEW = -2, -1  # Positions among the parameters.

_TAIL_PRIOR = 2.5, 1.2  # Its mean and spread: 2 to 40 degrees of freedom, nineteen times in twenty.
_LEVEL_SPREAD = 3.0  # About the Gaussian fit's. It matters only where the rows say nothing.
_CONFIDENCE = 4.0  # The degrees of freedom of the prior on a driver's scale.
_FINEST = 1e-5  # Of the larger errors' squares: a variance under this cannot be told from 0.
_FARTHEST = 30.0  # In the log of a row's variance over a typical one's. Sums could not hold more.
_CLOSE = 2e-3  # In nats below the mode.
_TAIL_NODES = hermegauss(9)


class Errors(NamedTuple):
    """Rows, each with the mean that the others give it and that mean's variance."""

    block: Block
    mean: Array
    variance: Array


class Noise(NamedTuple):
    """The posterior of the parameters.

    Attributes:
        center: The drivers' means over the training rows, so that the level is a typical row's.
        gram: The mean products of the design's columns over those rows.
        spread: Each parameter's prior standard deviation, as it was learned.
        mode, covariance: A normal approximation. A parameter that is known has no variance.
        nodes, weights: A quadrature rule for the tail, with the others' means given each.
        df: The degrees of freedom with which the variance is known, in its least known rows.
    """

    law: Law
    drivers: tuple[Driver, ...]
    center: Array
    gram: Array
    spread: Array
    mode: Array
    covariance: Array
    nodes: Array
    weights: Array
    df: float

    @property
    def scale(self) -> float:
        """The square of the noise's scale, for a typical row of weight 1."""
        return float(np.exp(self.mode[0]))

    def design(self, block: Block, mean: Array) -> Array:
        """Each row's log variance is this times the parameters before the tail."""
        return _columns(self.drivers, block, mean) - self.center

    def variances(self, block: Block, design: Array) -> Array:
        """The square of each row's scale: equation (1)."""
        return _variances(block, design, self.mode)

    def score(self, errors: Errors, variances: Array) -> Scored:
        """In the units of each row's scale, whose square is given."""
        return _score(self.law, self.mode, errors, variances)

    def information(self) -> tuple[float, Array]:
        return self.law.information(*self.mode[TAIL:])


def _variances(block: Block, design: Array, parameters: Array) -> Array:
    drift = np.clip(design[:, 1:] @ parameters[1:TAIL], -_FARTHEST, _FARTHEST)
    return block.noise * np.exp(parameters[0] + drift)


def _columns(drivers: Sequence[Driver], block: Block, mean: Array) -> Array:
    return np.hstack([np.ones((len(block), 1)), *(driver(block, mean) for driver in drivers)])


def _score(law: Law, parameters: Array, errors: Errors, variances: Array) -> Scored:
    standard = law.bounded((errors.block.y - errors.mean) / np.sqrt(variances))
    return law.score(standard, errors.variance / variances, *parameters[TAIL:])


def slopes(design: Array, scored: Scored) -> Array:
    """Of each row's log density in the parameters: rows by parameters."""
    return np.hstack([design * scored.slopes[:, :1], scored.slopes[:, 1:]])


def curvature(design: Array, counts: Array, information: Array) -> Array:
    """The information in rows that each count as so many clear views of the noise: (4)."""
    spread = np.c_[design, np.ones((len(design), 2))]
    kind = np.r_[np.zeros(design.shape[1], np.intp), 1, 2]
    return (spread.T * counts @ spread) * information[np.ix_(kind, kind)]


def clarity(errors: Errors, variances: Array) -> Array:
    """The share of the information about the noise that the error in the mean leaves."""
    return (variances / (variances + errors.variance)) ** 2


class _Point(NamedTuple):
    parameters: Array
    variances: Array
    scored: Scored
    log_likelihood: float


class _Likelihood(NamedTuple):
    law: Law
    errors: Errors
    design: Array
    counts: Array

    def at(self, parameters: Array) -> _Point:
        variances = _variances(self.errors.block, self.design, parameters)
        scored = _score(self.law, parameters, self.errors, variances)
        total = self.counts @ (scored.logpdf - np.log(variances) / 2)
        return _Point(parameters, variances, scored, float(total))

    def derivatives(self, point: _Point) -> tuple[Array, Array]:
        information = self.law.information(*point.parameters[TAIL:])[1]
        views = self.counts * clarity(self.errors, point.variances)
        gradient = self.counts @ slopes(self.design, point.scored)
        return gradient, curvature(self.design, views, information)


class _Prior(NamedTuple):
    """Independent normals. A spread of zero fixes a parameter."""

    mean: Array
    spread: Array

    def standard(self, parameters: Array) -> Array:
        return (parameters - self.mean) / np.where(self.spread > 0, self.spread, np.inf)

    def height(self, point: _Point) -> float:
        return point.log_likelihood - float((self.standard(point.parameters) ** 2).sum()) / 2


def estimate(
    errors: Errors,
    counts: Array,
    law: Law,
    drivers: Sequence[Driver],
    skew: float,
    scale: float,
    known: bool,
    start: Array | None,
    final: bool,
) -> Noise:
    """Climb to the mode by Fisher scoring and, if it is `final`, place nodes along the tail.

    Args:
        counts: How many rows each one stands for.
        skew: The prior spread of the skew.
        scale: The noise variance: exactly if it is `known`, and otherwise roughly.
    """
    errors = errors._replace(variance=errors.variance + _resolution(errors))
    columns = _columns(drivers, errors.block, errors.mean)
    center = np.r_[0.0, counts @ columns[:, 1:] / counts.sum()]
    likelihood = _Likelihood(law, errors, columns - center, counts)
    shape = np.array([_TAIL_PRIOR[1], skew]) * (not law.normal)
    sizes = np.concatenate([[0.0 if known else _LEVEL_SPREAD], *(d.sizes for d in drivers), shape])
    prior = _Prior(np.r_[np.log(scale), 0 * center[1:], _TAIL_PRIOR[0], 0.0], sizes)
    runs = runs_of([len(driver.sizes) for driver in drivers], 1)

    point = likelihood.at(_first_guess(errors, law, prior) if start is None else start)
    for _ in range(100):
        gradient, information = likelihood.derivatives(point)
        covariance = _covariance(information, prior.spread)
        prior = prior._replace(spread=_rescaled(sizes, runs, point.parameters, covariance))
        covariance = _covariance(information, prior.spread)
        free = prior.spread > 0
        gradient[free] -= prior.standard(point.parameters)[free] / prior.spread[free]
        step = covariance @ gradient
        if step @ gradient / 2 < _CLOSE:
            break
        if not (better := _climb(likelihood, prior.height, point, step)):
            break
        point = better
    rule = point.parameters[None], np.ones(1)
    if final and not law.normal:
        rule = _along_tail(likelihood, prior, point.parameters, covariance)
    gram = likelihood.design.T * (counts / counts.sum()) @ likelihood.design
    doubt = ((likelihood.design @ covariance[:TAIL, :TAIL]) * likelihood.design).sum(axis=1)
    df = 2 / max(float(np.quantile(doubt, 0.9)), 1e-300) if drivers else np.inf
    return Noise(
        law, tuple(drivers), center, gram, prior.spread, point.parameters, covariance, *rule, df
    )


def _resolution(errors: Errors) -> Array:
    """Rows whose responses never vary would drive their variance, and the others' weight, to 0."""
    squares = (errors.block.y - errors.mean) ** 2 / errors.block.noise
    return _FINEST * np.quantile(squares, 0.9) * errors.block.noise


def _first_guess(errors: Errors, law: Law, prior: _Prior) -> Array:
    """Heavy tails start from the median error, which a few wild ones do not move."""
    guess = prior.mean.copy()
    if prior.spread[0] and not law.normal:
        typical = np.median((errors.block.y - errors.mean) ** 2 / errors.block.noise)
        guess[0] = np.log(max(2 * typical, 1e-6 * np.exp(guess[0])))
    return guess


def _covariance(information: Array, spread: Array) -> Array:
    outer = np.outer(spread, spread)
    return np.linalg.inv(np.eye(len(spread)) + information * outer) * outer


def _rescaled(sizes: Array, runs: Sequence[slice], parameters: Array, covariance: Array) -> Array:
    """The prior spreads, with each driver's scale at its expected value: equation (5)."""
    spread, squares = sizes.copy(), parameters**2 + covariance.diagonal()
    for run in runs:
        ratios = squares[run] / sizes[run] ** 2
        spread[run] *= np.sqrt((_CONFIDENCE + ratios.sum()) / (_CONFIDENCE + len(ratios)))
    return spread


def _climb(
    likelihood: _Likelihood, height: Callable[[_Point], float], point: _Point, step: Array
) -> _Point | None:
    """A higher point along the step, which may change a row's variance only some twentyfold."""
    reach = max(np.abs(likelihood.design @ step[:TAIL]).max(), 2 * np.abs(step[TAIL:]).max())
    step = step * min(1.0, 3 / reach)
    for _ in range(6):
        trial = likelihood.at(point.parameters + step)
        if height(trial) > height(point):
            return trial
        step = step / 3
    return None


def log_evidence(noise: Noise, errors: Errors, design: Array) -> float:
    """Of new rows' errors, with the noise's posterior as their prior: Laplace's method."""
    likelihood = _Likelihood(noise.law, errors, design, np.ones(len(design)))
    precision = np.linalg.pinv(noise.covariance, hermitian=True)

    def height(point: _Point) -> float:
        move = point.parameters - noise.mode
        return point.log_likelihood - float(move @ precision @ move) / 2

    point = likelihood.at(noise.mode)
    for _ in range(100):
        gradient, information = likelihood.derivatives(point)
        gradient -= precision @ (point.parameters - noise.mode)
        growth = np.eye(len(gradient)) + noise.covariance @ information
        step = np.asarray(np.linalg.solve(growth, noise.covariance @ gradient), float)
        if step @ gradient / 2 < _CLOSE or not (better := _climb(likelihood, height, point, step)):
            break
        point = better
    return height(point) - float(np.linalg.slogdet(growth)[1]) / 2


def _along_tail(
    likelihood: _Likelihood, prior: _Prior, mode: Array, covariance: Array
) -> tuple[Array, Array]:
    """Gauss-Hermite nodes, reweighted by how far the posterior is from normal there."""
    points, weights = _TAIL_NODES
    nodes = mode + np.outer(points, covariance[TAIL] / np.sqrt(covariance[TAIL, TAIL]))
    heights = np.array([prior.height(likelihood.at(node)) for node in nodes])
    return nodes, special.softmax(np.log(weights) + heights + points**2 / 2)
