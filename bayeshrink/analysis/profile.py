"""What the plots of a fit show: its average along one column, and a sample of its residuals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, tails
from ..core.block import Block
from ..core.fit import Fit
from ..data.columns import as_numbers, as_series
from ..data.levels import label_keys
from ..errors import DataError, ShrinkError, listing, warn
from . import answers, margins
from .margins import Question
from .population import Population, levels_of
from .variables import Outline, as_column, in_order, with_columns

MOST_POINTS = 5000
MOST_LINES = 12
_GRID = 101


class Points:
    """At most MOST_POINTS complete rows, drawn evenly in one pass.

    Attributes:
        columns: Those that were asked for. A row with a gap in one is left out.
        noise: Each response's variance about its mean, which weights or the model may vary.
    """

    def __init__(self, fit: Fit, population: Population, names: Sequence[str]) -> None:
        rng, posterior = np.random.default_rng(0), fit.posterior
        parts, numbers = [], np.empty((0, 4))
        for chunk in population.chunks():
            if any(getattr(chunk.columns[name], "ndim", 1) > 1 for name in names):
                raise ShrinkError(f"{listing(names)} must have one value in each row to be drawn.")
            keys = rng.uniform(size=chunk.size)
            cut = _cut(np.r_[numbers[:, 0], keys])
            chunk, keys = chunk[np.flatnonzero(keys <= cut)], keys[keys <= cut]
            if not chunk.size:
                continue
            block = population.design.encode(chunk, labelled=True)
            rows = posterior.predict(block)
            noise = rows.variance(obs=True) - rows.variance(obs=False)
            found = np.c_[keys, block.y + block.offset, rows.mean + block.offset, noise]
            numbers = np.vstack([numbers, found])
            parts.append(
                pd.DataFrame({n: as_series(chunk.columns[n]) for n in names}, range(len(keys)))
            )
        if not parts:
            raise DataError("There is no complete row to plot.")
        columns = pd.concat(parts)
        chosen = (numbers[:, 0] <= _cut(numbers[:, 0])) & columns.notna().all(axis=1).to_numpy()
        if not chosen.any():
            raise DataError(f"{listing(names)} is missing in every row, which leaves none to plot.")
        self.columns = columns[chosen].reset_index(drop=True)
        _, self.response, self.fitted, self.noise = numbers[chosen].T

    def scaled_residuals(self) -> Array:
        """In the response's units, as if every row had the median noise."""
        typical = np.median(self.noise)
        ratio = np.divide(typical, self.noise, np.ones_like(self.noise), where=self.noise > 0)
        return (self.response - self.fitted) * np.sqrt(ratio)


def _cut(keys: Array) -> float:
    return np.partition(keys, MOST_POINTS - 1)[MOST_POINTS - 1] if len(keys) > MOST_POINTS else 1.0


def axis_values(population: Population, x: str) -> tuple[pd.Index, bool]:
    """The levels of x, or else a grid over its range; and whether they are levels."""
    design, known = population.design, levels_of(population, [x])[x]
    if not isinstance(known, Outline):
        return known, True
    coded = any(f.levels and x in f.expression.columns for f in design.factors)
    if not known.many and (coded or len(known.distinct) <= 2):
        return in_order(design, x, known.distinct), True
    low, high = (float(end) if isinstance(end, np.number) else end for end in known.ends)
    grid = pd.Series(low + (high - low) * np.linspace(0, 1, _GRID)).clip(low, high)
    return pd.Index(grid.unique(), name=x), False


class Profile:
    """The means of a question's variable over its whole range, as a line for each group.

    Attributes:
        along: The variable's levels if it is `discrete`, and otherwise a grid.
        groups: The label of each line; one None if there is no `by`.
        line, place: For each of the `points`, its group, and its level or its place on the grid.
        mean: Groups by `along`. NaN where the data cannot estimate it.
        bands: The bounds for the mean and, for a single line, for a new response.
    """

    def __init__(self, fit: Fit, question: Question, alpha: float) -> None:
        x, by, population = question.variable, question.by, question.population
        for name, values in question.at.items():
            if name in (x, *by) or len(values) > 1:
                raise ShrinkError(
                    f"at= holds a column at one value, so {name!r} cannot be among those being "
                    "varied, nor have several."
                )
        self.question, self.points = question, Points(fit, population, [x, *by])
        if by and len(self.points.columns[by].drop_duplicates()) > MOST_LINES:
            raise ShrinkError(
                f"by={listing(by)} would draw over {MOST_LINES} lines. Pass some groups' rows as "
                "data=, or use means()."
            )
        self.along, self.discrete = axis_values(population, x)
        found = margins.means(fit, replace(question, at={**question.at, x: self.along}))
        count, levels, shape = len(found.index), tails(alpha), (-1, len(self.along))
        shift = (found.offset + _gaps(fit, found)).reshape(shape)
        means = fit.posterior.component.project(found.functionals, None if by else self._rows())
        self.mean = means.mean.reshape(shape) + shift
        self.bands = {
            kind: means.quantiles(np.arange(count), levels, obs, count).reshape(2, *shape) + shift
            for kind, obs in [*([] if by else [("obs", True)]), ("mean", False)]
        }
        self.groups = found.index.droplevel(-1)[:: len(self.along)] if by else pd.Index([None])
        seen = self.points.columns
        self.line = self.groups.get_indexer(seen.set_index(by).index) if by else 0 * seen.index
        self.place = places(self.along, seen[x], self.discrete)

    def _rows(self) -> Block:
        """A typical row at each value, of weight 1, to lend a new response its noise."""
        population = self.question.population
        chunk, count = next(population.chunks()), len(self.along)
        block = population.design.encode(chunk, labelled=False)
        spread = block.x.std(axis=0)
        distance = np.abs(block.x - np.median(block.x, axis=0)) @ (1 / np.where(spread, spread, 1))
        columns = {name: as_column(each.repeat(count)) for name, each in self.question.at.items()}
        columns[self.question.variable] = as_column(self.along)
        typical = replace(chunk[np.full(count, distance.argmin())], weights=None)
        return population.design.encode(with_columns(typical, columns), labelled=False)

    def adjusted_response(self) -> Array:
        """Partial residuals: each point's residual, about its own line."""
        below = np.floor(self.place).astype(np.intp)
        low, high = (
            self.mean[self.line, at] for at in (below, np.ceil(self.place).astype(np.intp))
        )
        return low + (self.place - below) * (high - low) + self.points.response - self.points.fitted

    def others(self) -> list[str]:
        """The columns that are averaged over."""
        question = self.question
        shown = {question.variable, *question.by, *question.at}
        return [name for name in question.population.design.columns(False) if name not in shown]


def places(along: pd.Index, seen: pd.Series, discrete: bool) -> Any:
    """Positions along an axis, which are fractions between the points of a grid."""
    if discrete:
        keys = [label_keys(each.tolist()) for each in (along, seen)]
        return pd.Index(keys[0], dtype=object).get_indexer(pd.Index(keys[1], dtype=object))
    values, grid = (as_numbers("", as_column(pd.Index(each))) for each in (seen, along))
    return np.interp(values, grid, np.arange(len(along)))


def _gaps(fit: Fit, found: answers.Answers) -> Array:
    """NaN for what the data cannot estimate, and zero elsewhere."""
    known = fit.aliasing.estimable(found.functionals.dense[:, : fit.ls.p])
    if not known.any():
        answers.require_estimable(fit, found)
    if not known.all():
        lost = listing(found.index[~known].tolist(), 3)
        warn(f"The plot leaves out {lost}, which the data cannot estimate.")
    return np.where(known, 0.0, np.nan)
