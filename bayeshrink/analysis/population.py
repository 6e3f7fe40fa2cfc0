"""The rows that a question is averaged over: those fitted, those given, or a grid of levels."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from ..core.block import T
from ..data.columns import Column, plain_column
from ..data.frames import Chunk, Frame
from ..data.sources import InMemory, Selection, Source, is_partitioned, open_source
from ..errors import DataError, ShrinkError, listing
from ..formula.design import Design, usable_rows
from ..formula.new_rows import new_source
from ..sample.means import MeansSample
from ..sample.sample import Sample
from .variables import (
    Outline,
    as_column,
    as_values,
    columns_of,
    in_order,
    own_factor,
    products,
    with_columns,
)

MOST_CELLS = 10**6  # Combinations of levels in a grid, each of which is predicted.


@dataclass(frozen=True)
class Population:
    """The complete rows of a source, each counted once.

    Attributes:
        source: None for a fit that has lost its rows, which is an error only if they are read.
        labelled: A row is complete only with a response and a positive weight, as in the fit.
        beside: More columns, with an entry for each complete row.
    """

    design: Design
    source: Source | None
    labelled: bool
    beside: Mapping[str, Column] = field(default_factory=dict)

    @staticmethod
    def of(
        sample: Sample, data: Any, by: Sequence[str], scored: bool = False, weights: Any = None
    ) -> "Population":
        """With the columns `by`, which the formula need not use. `scored` rows need a response."""
        if isinstance(sample, MeansSample):
            raise ShrinkError(
                "ShrinkMeans has no rows. Use tidy(), estimate() or plot_coefficients()."
            )
        design, labelled = sample.design, scored or data is None
        columns = design.columns(labelled)
        others = [name for name in by if name not in columns]
        if data is None:
            beside = {name: plain_column(name, sample.column(name)) for name in others}
            return Population(design, sample.source, True, beside)
        source = new_source(design, data, weights, labelled, once=True)
        if others and is_partitioned(data):
            source = open_source(data, Selection([*columns, *others], weights))
        elif others:
            source = InMemory(Frame(data).table([*columns, *others], weights))
        return Population(design, source, labelled)

    def fold(
        self, summarise: Callable[[Iterable[Chunk]], T | None], merge: Callable[[T, T], T]
    ) -> T:
        """`summarise` gives None for a partition with no complete row."""
        if self.beside:
            summary = summarise(self.chunks())
        else:
            job = partial(_summarised, summarise, self.design, self.labelled)
            summary = self._source().fold(job, partial(_merged, merge), self.design.chunk_size)
        if summary is None:
            raise DataError("data has no complete row to average over.")
        return summary

    def chunks(self) -> Iterator[Chunk]:
        start, chunks = 0, self._source().chunks(self.design.chunk_size)
        for chunk in _complete(self.design, self.labelled, chunks):
            rows = slice(start, start := start + chunk.size)
            yield with_columns(chunk, {name: each[rows] for name, each in self.beside.items()})

    def outlines(self, names: Sequence[str]) -> dict[str, Outline]:
        return self.fold(partial(_outlines, names), _merge_outlines) if names else {}

    def _source(self) -> Source:
        if self.source is None:
            raise DataError("This fit holds no training rows. Pass the rows to use as data=.")
        return self.source


def _complete(design: Design, labelled: bool, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    for chunk in chunks:
        chunk = chunk.conformed(design.types)
        rows, _ = usable_rows(chunk, design.expressions(labelled), labelled, "drop")
        if rows is None or len(rows):
            yield chunk if rows is None else chunk[rows]


def _summarised(summarise: Any, design: Design, labelled: bool, chunks: Iterable[Chunk]) -> Any:
    return summarise(_complete(design, labelled, chunks))


def _merged(merge: Callable[[T, T], T], a: T | None, b: T | None) -> T | None:
    return b if a is None else a if b is None else merge(a, b)


def _outlines(names: Sequence[str], chunks: Iterable[Chunk]) -> dict[str, Outline] | None:
    parts = ({name: Outline.of(name, chunk.columns[name]) for name in names} for chunk in chunks)
    return reduce(partial(_merged, _merge_outlines), parts, None)


def _merge_outlines(a: dict[str, Outline], b: dict[str, Outline]) -> dict[str, Outline]:
    return {name: a[name].merge(b[name]) for name in a}


def levels_of(population: Population, names: Sequence[str]) -> dict[str, pd.Index | Outline]:
    """Each column's levels, or its Outline if it has none. Only that needs a pass over the rows."""
    design = population.design
    factors = {name: own_factor(design, name) for name in names}
    found: dict[str, Any] = population.outlines([name for name in names if not factors[name]])
    for name, factor in factors.items():
        if factor:
            found[name] = as_values(design, name, factor.levels)
        elif found[name].total is None or (not found[name].many and _only_coded(design, name)):
            found[name] = in_order(design, name, found[name].distinct, found[name].declared)
    return {name: found[name] for name in names}


def _only_coded(design: Design, name: str) -> bool:
    """Whether the formula reads the column, and only to make factors of it."""
    readers = [f for f in [*design.factors, *design.offsets] if name in f.expression.columns]
    return bool(readers) and all(factor.levels for factor in readers)


def reference_grid(design: Design, free: Mapping[str, pd.Index | Outline], additive: bool) -> Chunk:
    """Weighted rows whose average counts every combination of the `free` columns' levels alike.

    As in emmeans, numbers are held at their means unless they take two values. In an `additive`
    model only columns that share a term need be crossed: each such family adds its own grid,
    less the first row.
    """
    pooled = {id(factor.expression) for factor in design.factors if factor.pooled}
    terms = [columns_of(e for e in each if id(e) not in pooled) for each in products(design)]
    used = set().union(*terms)
    columns = {name: _reference_values(name, each) for name, each in free.items()}
    crossed = {name for name, column in columns.items() if len(column) > 1 and name in used}
    families = _families([term & crossed for term in terms] if additive else [crossed])

    shapes = [[len(columns[name]) for name in family] for family in families]
    for family, shape in zip(families, shapes, strict=True):
        if math.prod(shape) > MOST_CELLS:
            raise ShrinkError(
                f'average="levels" would cross {listing(family)}, in over {MOST_CELLS:,} ways. '
                'Hold some of them with at=, or use average="rows".'
            )
    sizes = [math.prod(shape) for shape in shapes]
    weights = np.concatenate([[1.0 - len(sizes)], *(np.full(size, 1 / size) for size in sizes)])
    codes = {name: np.zeros(len(weights), np.intp) for name in columns}
    for family, shape, start in zip(families, shapes, np.cumsum([1, *sizes]), strict=False):
        for name, level in zip(family, np.indices(shape), strict=True):
            codes[name][start : start + level.size] = level.ravel()
    return Chunk(len(weights), {name: columns[name][codes[name]] for name in columns}, weights)


def _reference_values(name: str, known: pd.Index | Outline) -> Column:
    if isinstance(known, pd.Index):
        return as_column(known)
    if np.ndim(known.total):
        return known.mean()[None]
    return as_column(
        pd.Index(sorted(known.distinct) if len(known.distinct) == 2 else [known.mean()])
    )


def _families(terms: Iterable[set[str]]) -> list[list[str]]:
    """The smallest sets of columns that no term straddles."""
    families: list[set[str]] = []
    for term in filter(None, terms):
        joined = term.union(*(family for family in families if family & term))
        families = [family for family in families if not family & term] + [joined]
    return list(map(sorted, families))
