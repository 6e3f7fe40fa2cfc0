"""Fit the mean and the noise in turn, until neither moves the other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...errors import ShrinkError
from ..block import Passes
from ..hierarchy import fit as engine
from ..hierarchy.columns import Extra
from ..hierarchy.component import hierarchy_of
from ..hierarchy.nodes import Nodes
from ..hierarchy.scales import DensePrior
from ..linear.least_squares import LeastSquares
from ..posterior.posterior import Posterior
from ..structure import Structure
from .component import Noisy
from .doubt import Doubt
from .drivers import NAMED_SIZE, Driver, Mean, Named
from .estimate import Errors, Noise, estimate
from .law import Law
from .working import (
    Held,
    Recalled,
    Reweighted,
    Reweighting,
    Training,
    about_fit,
    clipped,
    left_out,
    unchanged,
    working_rows,
)

MOST_ROUNDS = 12
_MISLED = 3.0  # A Gaussian fit with this many times the law's variance has followed a wild row.


class NoiseModel(NamedTuple):
    """What the user asks of the noise, beside the Structure's variance formula."""

    heavy: bool = False
    follows_mean: bool = False


class Weighted(NamedTuple):
    """All that is learned: the engine's totals of the working rows, its nodes, and the noise."""

    learned: engine.Learned
    nodes: Nodes
    noise: Noise
    doubt: Doubt | None  # If the noise may be skewed.


class Outcome(NamedTuple):
    """A fit, while its rows are at hand.

    Attributes:
        reweighting: How its working rows are made, which leaving rows out needs. No file holds it.
        errors: Of the training sample's rows, each given the others.
    """

    weighted: Weighted
    posterior: Posterior
    reweighting: Reweighting
    errors: Errors


@dataclass(frozen=True)
class Gaussian:
    """A model for the mean, as the engine takes it."""

    ls: LeastSquares
    prior: DensePrior
    sigma: float | None
    extra: Extra | None = None

    def solve(
        self,
        learned: engine.Learned,
        nodes: Nodes | None = None,
        start: Array | None = None,
        most: int | None = None,
    ) -> Posterior:
        return engine.solve(
            learned, self.ls, self.prior, self.sigma, self.extra, nodes, start, most
        )


class Freedom(NamedTuple):
    """What may vary in the noise. A prior spread of zero leaves out the mean, or the skew."""

    law: Law
    drivers: Sequence[Driver] = ()
    mean_size: float = 0.0
    skew: float = 0.0


def learn(
    structure: Structure, training: Training, gaussian: Gaussian, model: NoiseModel
) -> Outcome:
    check_sigma(structure, model, gaussian.sigma)
    learned = engine.learn(structure, training.passes, gaussian.ls)
    return alternate(training, gaussian, learned, asked(training, model))


def posterior(weighted: Weighted, gaussian: Gaussian) -> Posterior:
    """It needs neither rows nor a search."""
    return _with_noise(gaussian.solve(weighted.learned, weighted.nodes), weighted)


def _with_noise(fit: Posterior, weighted: Weighted) -> Posterior:
    return replace(fit, component=Noisy(hierarchy_of(fit), weighted.noise, weighted.doubt))


def check_sigma(structure: Structure, model: NoiseModel, sigma: float | None) -> None:
    if sigma is not None and (structure.variance or model.follows_mean):
        raise ShrinkError(
            "sigma says that the noise is known, and variance= that it is to be estimated. Drop "
            "one of them. Known variances that differ from row to row go in weights."
        )


def asked(training: Training, model: NoiseModel) -> Freedom:
    """The noise that the user's options describe."""
    columns = training.sample.variance
    drivers = [] if columns is None or not columns.size else [Named.learn(columns, training.counts)]
    law = heavy_law(training, 1.0) if model.heavy else Law()
    return Freedom(law, drivers, NAMED_SIZE * model.follows_mean)


def heavy_law(training: Training, least_df: float) -> Law:
    """A t collapses onto tied responses that outnumber the rest by more than its degrees of
    freedom, so those are kept at twice that ratio or more."""
    share = tied_share(training)
    return Law(max(least_df, 2 * share / max(1 - share, 1e-9)))


def tied_share(training: Training) -> float:
    """Of the rows, those that repeat the commonest response."""
    tallies = np.bincount(np.unique(training.sample.y, return_inverse=True)[1], training.counts)
    return float((tallies.max() - 1) / tallies.sum())


def alternate(
    training: Training,
    gaussian: Gaussian,
    learned: engine.Learned,
    freedom: Freedom,
    most: int | None = None,
) -> Outcome:
    """`learned` is from the rows as they are. `most` caps the nodes of the last fit."""
    reweighting: Reweighting = unchanged
    passes: Passes
    if not freedom.law.normal and (tamed := _tamed(training, gaussian.ls)):
        reweighting, reference = tamed
        passes = Reweighted(training.passes, reweighting)
        learned = engine.retally(learned, passes, gaussian.ls, gaussian.extra, reference)
    fit, sample = gaussian.solve(learned, most=1), training.sample
    errors, noise = left_out(fit, sample, reweighting(sample)), None
    # Where the rows say little of the noise, a prior that followed each round would drift.
    estimated = partial(_noise, training, freedom, fit.component.scale, gaussian.sigma is not None)
    for _ in range(MOST_ROUNDS if freedom != Freedom(Law()) else 0):
        noise = estimated(errors, fit, noise, final=False)
        wary = not freedom.law.normal and fit.component.scale > _MISLED * noise.scale
        if training.whole:
            rows = working_rows(noise, errors, wary)
            reweighting, passes = Recalled(rows.y.copy(), 1 / rows.noise), Held(rows)
        else:
            reweighting = partial(about_fit, fit, noise, wary)
            rows, passes = reweighting(sample), Reweighted(training.passes, reweighting)
        reference = fit.params
        learned = engine.retally(learned, passes, gaussian.ls, gaussian.extra, reference)
        fit = gaussian.solve(learned, start=hierarchy_of(fit).nodes.mode, most=1)
        before, errors = errors, left_out(fit, sample, rows)
        if not wary and _settled(before, errors, fit.component.scale * rows.noise):
            break
    fit = gaussian.solve(learned, start=hierarchy_of(fit).nodes.mode, most=most)
    errors = left_out(fit, sample, reweighting(sample))
    noise = estimated(errors, fit, noise, final=True)
    doubt = None
    if freedom.skew and not noise.law.normal:
        constant = np.zeros(gaussian.ls.p) if gaussian.ls.constant is None else gaussian.ls.constant
        doubt = Doubt.of(noise, errors, training.counts, fit.component.scale, constant)
    weighted = Weighted(learned, hierarchy_of(fit).nodes, noise, doubt)
    return Outcome(weighted, _with_noise(fit, weighted), reweighting, errors)


def _tamed(training: Training, ls: LeastSquares) -> tuple[Reweighting, Array] | None:
    """If wild responses swamp the rest: a start with them clipped, and coefficients near it."""
    low, middle, high = np.quantile(training.sample.y, [0.05, 0.5, 0.95])
    if not 0 < (span := high - low) < np.sqrt(ls.rss / (ls.ones @ ls.ones)):
        return None
    reference = np.zeros(ls.p) if ls.constant is None else middle * ls.constant
    return partial(clipped, low - span, high + span), reference


def _noise(
    training: Training,
    freedom: Freedom,
    scale: float,
    known: bool,
    errors: Errors,
    fit: Posterior,
    earlier: Noise | None,
    final: bool,
) -> Noise:
    drivers, counts = [*freedom.drivers], training.counts
    if freedom.mean_size:
        drivers.append(Mean.learn(errors.block, errors.mean, counts, freedom.mean_size))
    # After a fit that was misled, the last estimate is no guide.
    near = earlier is not None and 0.1 < fit.component.scale / earlier.scale < 10
    start = earlier.mode if earlier and near else None
    return estimate(errors, counts, freedom.law, drivers, freedom.skew, scale, known, start, final)


def _settled(before: Errors, after: Errors, noise: Array) -> bool:
    """Whether the means moved by under a third of their errors, or a fiftieth of the noise."""
    moves = (after.mean - before.mean) ** 2 / (0.1 * after.variance + 4e-4 * noise)
    return bool(moves.mean() < 1)
