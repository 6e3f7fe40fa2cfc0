"""Means, contrasts and slopes: from a user's question to labelled functionals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from ..arrays import reserve
from ..core.fit import Fit
from ..core.hierarchy.columns import Expansion
from ..core.posterior.functionals import Entries, Functionals
from ..core.posterior.posterior import Basis
from ..data.kinds import BOOLEANS, LABELS, TEXT
from ..errors import ShrinkError
from ..formula.design import Design
from ..sample.sample import Sample
from . import derivative, variables
from .answers import Answers
from .averaging import Summation, Sums, mixing
from .population import Population, levels_of, reference_grid
from .variables import Outline


@dataclass(frozen=True)
class Question:
    """What is varied, within which groups, and over which rows.

    Attributes:
        at: The values given for columns: the variable's, a group's, or any other's.
        grid: The rows give way to a grid that counts levels alike.
    """

    variable: str
    by: list[str]
    at: dict[str, pd.Index]
    grid: bool
    population: Population

    @staticmethod
    def read(
        sample: Sample,
        variable: Any,
        by: Any,
        at: Any,
        average: Any,
        data: Any,
        scored: bool = False,
    ) -> "Question":
        if average not in ("rows", "levels"):
            raise ShrinkError(f'average must be "rows" or "levels", not {average!r}.')
        design, grid = sample.design, average == "levels"
        by = [] if by is None else list(by) if is_list_like(by) else [by]
        if not all(isinstance(name, str) for name in by):
            raise ShrinkError("by must be the name of a column, or a list of names.")
        at = {} if at is None else at if isinstance(at, Mapping) else {variable: at}
        for name in [variable, *at, *(by if grid else ())]:
            variables.require_predictor(design, name)
        if len({variable, *by}) <= len(by):
            raise ShrinkError(f"by={by} repeats a column, or names {variable!r}, which is varied.")
        varied = design.columns(labelled=False) if grid else [variable, *at]
        variables.require_unordered(design, varied)
        values = {name: variables.as_values(design, name, given) for name, given in at.items()}
        for each in values.values():
            variables.require_levels(design, each)
        return Question(variable, by, values, grid, Population.of(sample, data, by, scored))


def means(fit: Fit, question: Question) -> Answers:
    return _averages(fit, question, "mean")


def contrasts(fit: Fit, question: Question, compare: Any) -> Answers:
    """Each is a later level less an earlier one."""
    if compare not in ("reference", "pairwise"):
        raise ShrinkError(f'compare must be "reference" or "pairwise", not {compare!r}.')
    found = _averages(fit, question, "contrast")
    labels = found.index.to_frame(index=False)
    count = labels[question.variable].nunique()
    if count < 2:
        raise ShrinkError(f"A contrast needs two values of {question.variable!r}, but has one.")
    starts = np.arange(0, len(labels), count)[:, None]
    if compare == "reference":
        earlier, later = np.zeros(count - 1, np.intp), np.arange(1, count)
    else:
        reserve(len(labels) * count / 2 * found.functionals.dense.shape[1], "All the pairs")
        earlier, later = np.triu_indices(count, 1)
    names = list(map(variables.shown, labels[question.variable].iloc[:count]))
    pairs = [f"{names[j]} - {names[i]}" for i, j in zip(earlier, later, strict=True)]
    earlier, later = (starts + earlier).ravel(), (starts + later).ravel()
    labels = labels.iloc[later].assign(**{question.variable: pairs * len(starts)})
    shape = len(later), len(found.index)
    less = mixing(np.arange(len(later)), np.array([later, earlier]), np.array([[1], [-1]]), shape)
    return Answers(found.functionals.mixed(less), less @ found.offset, _index(labels))


def slopes(fit: Fit, question: Question) -> Answers:
    design, name = question.population.design, question.variable
    readers = [f for f in [*design.factors, *design.offsets] if name in f.expression.columns]
    kind = design.types[name].kind if name in design.types else None
    remedy = f"Use contrasts({name!r})"
    if kind in (TEXT, BOOLEANS, LABELS) or variables.own_factor(design, name):
        raise ShrinkError(f"{name!r} is a factor, so it has no slope. {remedy}.")
    if any(factor.width > 1 and factor.expression.is_column for factor in readers):
        raise ShrinkError(f"{name!r} is a matrix, so it has no one slope. Use tidy().")
    found = _averages(fit, question, "slope")
    parts = [found.functionals.dense, found.offset, *(term.z for term in found.functionals.pooled)]
    if not any(part.any() for part in parts) and not any(f.expression.is_column for f in readers):
        raise ShrinkError(
            f"The model changes with {name!r} only by steps at these rows, so it has no slope. "
            f"{remedy[:-1]}, at=[low, high])."
        )
    return found


def _averages(fit: Fit, question: Question, kind: str) -> Answers:
    """Ordered by group, then by any other column that takes several values, then by level."""
    population, variable, basis = question.population, question.variable, fit.posterior.basis
    design = population.design
    settings, free = _settings(question, kind)
    if kind == "slope":
        evaluate = partial(derivative.derivatives, design, basis, variable)
    else:
        evaluate = partial(derivative.values, design, basis)
    by = [name for name in question.by if name not in settings]
    partners = _partners(design, variable, list(settings)) if _is_additive(basis) else None
    tried, size = list(settings.values()), design.chunk_size
    job = Summation(evaluate, by, tried, partners, kind != "mean", question.grid, size)
    if question.grid:
        grid = reference_grid(design, free, _is_additive(basis))
        runs = np.array_split(np.arange(grid.size), math.ceil(grid.size / size))
        sums: Any = job(grid[rows] for rows in runs)
        sums = replace(sums, totals=_of_a_typical_group(design, sums.totals, list(settings)))
    else:
        sums = population.fold(job, Sums.merge)
    return _labelled(question, sums, by, settings)


def _settings(question: Question, kind: str) -> tuple[dict[str, pd.Index], dict[str, Any]]:
    """The values of each column that is set, and what is known of the rest of a grid's."""
    design, variable = question.population.design, question.variable
    varied = [*(question.by if question.grid else ()), *([] if kind == "slope" else [variable])]
    wanted = design.columns(labelled=False) if question.grid else varied
    known = levels_of(question.population, [name for name in wanted if name not in question.at])
    settings = dict(question.at)
    for name in varied:
        levels = settings[name] if name in settings else known.pop(name)
        if isinstance(levels, Outline):
            if levels.many:
                raise ShrinkError(
                    f"{name!r} takes too many values to try each. Choose some with "
                    f"at={{{name!r}: [...]}}, or use slopes({name!r})."
                )
            levels = variables.in_order(design, name, levels.distinct)
        settings[name] = levels
    for name, values in settings.items():
        if not values.is_unique:
            raise ShrinkError(f"at= repeats a value of {name!r}.")
    return settings, known


def _is_additive(basis: Basis) -> bool:
    """Whether the mean is the sum of the formula's terms, with no products of the model's own."""
    return type(basis) is Basis or (type(basis) is Expansion and basis.extra is None)


def _partners(design: Design, variable: str, settings: Sequence[str]) -> list[str] | None:
    """None if some term may depend on more than its columns, as on the index."""
    moved = {variable, *settings}
    terms = [each for each in variables.products(design) if moved & variables.columns_of(each)]
    if not all(each.is_simple for term in terms for each in term):
        return None
    return sorted(set().union(*map(variables.columns_of, terms)).difference(settings))


def _of_a_typical_group(design: Design, totals: Functionals, settings: list[str]) -> Functionals:
    """Pooled effects are zero, their mean in the population, unless their group is set."""
    richer, pooled = design.richer, list(totals.pooled)
    for i, term in enumerate(richer.pooled if pooled else ()):
        if not set(richer.groups[term.group].columns) <= set(settings):
            pooled[i] = Entries._make(part[:0] for part in pooled[i])
    return Functionals(totals.dense, tuple(pooled))


def _labelled(
    question: Question, sums: Sums, by: list[str], settings: dict[str, pd.Index]
) -> Answers:
    design, variable, groups = question.population.design, question.variable, len(sums.keys)
    shape = [*map(len, settings.values()), groups]
    *chosen, group = np.unravel_index(np.arange(math.prod(shape)), shape)
    levels, codes = dict(settings), dict(zip(settings, chosen, strict=True))
    for name, keys, dtype in zip(by, zip(*sums.keys, strict=True), sums.declared, strict=True):
        levels[name] = variables.in_order(design, name, set(keys), dtype)
        codes[name] = levels[name].get_indexer(pd.Index(keys, tupleize_cols=False))[group]
    several = [name for name in settings if len(settings[name]) > 1 and name != variable]
    shown = [*dict.fromkeys([*question.by, *several]), *([variable] if variable in codes else [])]
    order = np.lexsort([group, *(codes[name] for name in reversed(shown))])
    labels = pd.DataFrame({name: levels[name][codes[name][order]] for name in shown})

    rows, group = np.arange(len(order)), group[order]
    shared = sum(np.count_nonzero(term.rows >= len(rows)) for term in sums.totals.pooled)
    reserve(len(rows) // groups * int(shared), "These averages")
    inputs, size = np.array([order, len(rows) + group]), (len(rows), len(sums.totals))
    found = sums.totals.mixed(mixing(rows, inputs, 1 / sums.counts[group], size))
    index = _index(labels) if shown else pd.Index([variable])
    if not design.offsets:
        return Answers(found, np.zeros(len(rows)), index)
    return Answers(Functionals(found.dense[:, :-1], found.pooled), found.dense[:, -1], index)


def _index(labels: pd.DataFrame) -> pd.Index:
    return pd.MultiIndex.from_frame(labels) if labels.shape[1] > 1 else pd.Index(labels.iloc[:, 0])
