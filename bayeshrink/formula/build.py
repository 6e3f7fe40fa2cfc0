"""From a formula and its training data to a Design."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..data.columns import label_key
from ..data.frames import Frame
from ..data.kinds import ColumnType
from ..data.sources import (
    InMemory,
    Selection,
    Source,
    is_partitioned,
    open_source,
    partition_names,
)
from ..errors import DataError, FormulaError, ShrinkWarning, listing
from .binding import Bound, Scope, bind
from .design import Design, Factor, TermInfo, used_columns
from .layout import Stub, lay_out
from .survey import Shape, ordered_levels, survey
from .terms import Parser, Term, split_formula, term_name
from .tokens import Atom

_R_HABITS = {
    r"\bns\(": "For R's ns(x, 4), write cr(x, df=4, constraints='center').",
    r"\brelevel\(": "For R's relevel(g, 'b'), write C(g, Treatment('b')).",
    r"(?<![\w.])c\(": "For R's c(1, 2), write [1, 2].",
    r"%in%": "For R's a %in% b, write b:a as a term, or a.isin(b) inside one.",
}


def formula_design(
    formula: str, data: Any, namespace: Mapping[str, Any], weights: Any, subset: Any, missing: str
) -> tuple[Design, Source]:
    if not isinstance(formula, str):
        raise FormulaError(f"formula must be text such as 'y ~ x', not {type(formula).__name__}.")
    frame = None if is_partitioned(data) else Frame(data)
    names = frame.names if frame else partition_names(data)
    scope = Scope(names, namespace, len(frame.index) if frame else None)
    roles = [value for value in (weights, subset) if isinstance(value, str)]
    try:
        response, bound, terms = _read(formula, scope, roles)
    except FormulaError as error:
        raise FormulaError(f"{error}{_hint(formula, names)}") from error.__cause__

    everything = [response, *bound.values()]
    columns = [c for c in used_columns(b.expression for b in everything) if c in scope.columns]
    selection = Selection(columns, weights, subset)
    if frame:
        table = selection.table(frame)
        borrowed = {name: frame.align(value, name) for name, value in scope.borrowed.items()}
        source: Source = InMemory(replace(table, arrays=table.arrays | borrowed).snapshot())
    else:
        source = open_source(data, selection)

    (response_shape, *shapes), types = survey(source, everything, missing)
    shape = dict(zip(bound, shapes, strict=True))
    atoms = [atom for atom in bound if not bound[atom].offset]
    stubs = [_stub(bound[atom], shape[atom], types) for atom in atoms]
    position = {atom: i for i, atom in enumerate(atoms)}
    column_names, layout = lay_out(stubs, [[position[atom] for atom in term] for term in terms])
    if not column_names:
        raise FormulaError(f"The formula {formula!r} leaves no coefficient to fit.")
    _warn_of_single_levels(stubs, layout)
    factors = [
        Factor(bound[atom].expression, s.levels and list(map(label_key, s.levels)), s.width)
        for atom, s in zip(atoms, stubs, strict=True)
    ]
    offsets = [_numeric(b, shape[atom], "offset") for atom, b in bound.items() if b.offset]
    outcome = _numeric(response, response_shape, "response")
    return Design(column_names, factors, layout, outcome, offsets, types, formula), source


def _read(
    formula: str, scope: Scope, roles: list[str]
) -> tuple[Bound, dict[Atom, Bound], list[Term]]:
    """The response, the factors of the right side, and its terms other than offsets."""
    left, tokens = split_formula(formula, list(scope.columns))
    response = bind(left, scope)
    taken = {*response.expression.columns, *roles}
    right = Parser(tokens, dot=[name for name in scope.columns if name not in taken]).parse()
    if frozenset([left]) in right.terms:
        raise FormulaError(f"The response {left.name!r} is also a predictor. Remove one of them.")
    atoms = dict.fromkeys(atom for term in right.listed() for atom in term)
    bound = {atom: bind(atom, scope) for atom in atoms}

    terms: list[Term] = [] if right.intercept is False else [()]
    for term in right.listed():
        if not any(bound[atom].offset for atom in term):
            terms.append(term)
        elif len(term) > 1:
            raise FormulaError(f"An offset cannot interact, as it does in {term_name(term)!r}.")
    if not terms:
        raise FormulaError(f"The formula {formula!r} leaves no coefficient to fit.")
    return response, bound, terms


def _hint(formula: str, names: list[str]) -> str:
    """The spelling that a formula which failed may have needed."""
    for habit, remedy in _R_HABITS.items():
        if re.search(habit, formula):
            return f" {remedy}"
    for name in names:
        quoted = any(f"{mark}{name}{mark}" in formula for mark in "`'\"")
        if name in formula and not quoted and not name.replace(".", "_").isidentifier():
            if len(name) > 1:
                return f" To use the column {name!r}, put its name in backticks: `{name}`."
    return ""


def _stub(bound: Bound, shape: Shape, types: dict[str, ColumnType]) -> Stub:
    levels = ordered_levels(bound, shape, types)
    if levels == []:
        raise DataError(f"The term {bound.expression.name!r} is missing in every row.")
    return Stub(bound.expression.name, levels, shape.width, bound.contrast)


def _warn_of_single_levels(stubs: list[Stub], layout: list[TermInfo]) -> None:
    lost = {i for term in layout if not term.columns for i in term.factors}
    for stub in (stubs[i] for i in sorted(lost)):
        if stub.levels and len(stub.levels) == 1:
            warnings.warn(
                f"{stub.name()!r} has only one level, {stub.levels[0]!r}, in the rows fitted, so "
                "it has no coefficient. Leave it out of the formula.",
                ShrinkWarning,
                stacklevel=4,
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
