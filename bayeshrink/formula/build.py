"""From a formula and its training data to a Design."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..data.frames import Frame
from ..data.kinds import ColumnType
from ..data.levels import label_keys
from ..data.sources import (
    InMemory,
    Selection,
    Source,
    first_frame,
    is_partitioned,
    open_source,
)
from ..errors import DataError, FormulaError, listing, warn
from .binding import Bound, Scope
from .build_richer import with_richer_terms
from .design import Design, Factor, used_columns
from .layout import Outline, lay_out, too_many_columns
from .limits import most_columns
from .pieces import TermInfo
from .reading import Reading
from .shapes import Shape, ordered_levels
from .survey import survey


def formula_design(
    formula: str,
    data: Any,
    namespace: Mapping[str, Any],
    weights: Any,
    subset: Any,
    missing: str,
    variance: str | None = None,
) -> tuple[Design, Source]:
    if not isinstance(formula, str):
        raise FormulaError(f"formula must be text such as 'y ~ x', not {type(formula).__name__}.")
    in_memory = not is_partitioned(data)
    frame = Frame(data) if in_memory else first_frame(data)
    names = frame.names + frame.index_names
    scope = Scope(names, namespace, len(frame.index) if in_memory else None)
    roles = [value for value in (weights, subset) if isinstance(value, str)] + frame.index_names
    reading = Reading(formula, variance, scope, roles)

    everything = [reading.response, *reading.factors, *reading.offsets]
    columns = [c for c in used_columns(b.expression for b in everything) if c in scope.columns]
    selection = Selection(columns, weights, subset)
    if in_memory:
        table = selection.table(frame)
        borrowed = {
            name: frame.align(value, name, matrix=True) for name, value in scope.borrowed.items()
        }
        source: Source = InMemory(replace(table, arrays=table.arrays | borrowed))
    else:
        source = open_source(data, selection)
    rows = len(table) if in_memory else None
    if len(reading.factors) > most_columns(rows):
        raise too_many_columns(len(reading.factors))

    (response_shape, *shapes), types = survey(source, everything, missing)
    outlines = [_outline(*each, types) for each in zip(reading.factors, shapes, strict=False)]
    terms = reading.terms([outline.levels is not None for outline in outlines])
    column_names, layout = lay_out(outlines, terms, rows)
    if not column_names:
        raise FormulaError(f"The formula {formula!r} leaves no coefficient to fit.")
    factors = [
        Factor(bound.expression, each.levels and label_keys(each.levels), each.width, bound.pooled)
        for bound, each in zip(reading.factors, outlines, strict=True)
    ]
    offsets = [
        _numeric(*each, "offset")
        for each in zip(reading.offsets, shapes[len(factors) :], strict=True)
    ]
    outcome = _numeric(reading.response, response_shape, "response")
    design = Design(column_names, factors, layout, outcome, offsets, types, formula)
    design = with_richer_terms(design, reading, outlines, source)
    _warn_of_single_levels(outlines, layout)
    return design, source.kept() if isinstance(source, InMemory) else source


def _outline(bound: Bound, shape: Shape, types: dict[str, ColumnType]) -> Outline:
    levels = ordered_levels(bound, shape, types)
    if levels == []:
        raise DataError(f"The term {bound.expression.name!r} is missing in every row.")
    return Outline(bound.expression.name, levels, shape.width, bound.contrast)


def _warn_of_single_levels(outlines: list[Outline], layout: list[TermInfo]) -> None:
    single = {i: each.levels for i, each in enumerate(outlines) if len(each.levels or ()) == 1}
    for i, levels in single.items():
        if levels and any(i in term.factors and not term.columns for term in layout):
            warn(
                f"{outlines[i].name!r} has only one level, {levels[0]!r}, in the rows fitted, so "
                "it has no coefficient. Leave it out of the formula."
            )


def _numeric(bound: Bound, shape: Shape, role: str) -> Factor:
    name = bound.expression.name
    if shape.width != 1:
        raise FormulaError(f"The {role} {name!r} must be one column, but has {shape.width}.")
    if bound.categorical or not all(isinstance(level, bool) for level in shape.levels or ()):
        raise DataError(
            f"The {role} {name!r} must hold numbers or booleans, but holds labels such as "
            f"{listing(sorted(shape.levels or (), key=str), 3)}. Convert it to numbers."
        )
    return Factor(bound.expression)
