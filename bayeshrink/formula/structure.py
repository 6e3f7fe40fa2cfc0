"""What the priors need to know of a design's terms: submodels, centres and level effects."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from ..arrays import Array
from ..core.priors.canonical import Submodel
from ..core.structure import Group, OrdinaryTerm, Structure
from ..errors import FormulaError, ShrinkError, suggestion
from .design import Design, TermInfo
from .effects import level_groups
from .terms import Parser, Term, term_name
from .tokens import column_atom, tokenize


@dataclass(frozen=True)
class DesignTerms:
    """A design as the core's Terms."""

    design: Design
    saved_groups: list[Group] | None = None  # From a file, in place of the design's own.

    @property
    def names(self) -> list[str]:
        return self.design.names

    @cached_property
    def groups(self) -> list[Group]:
        if self.saved_groups is not None:
            return self.saved_groups
        return level_groups(self.design) if self.design.formula else []

    @cached_property
    def structure(self) -> Structure:
        design, richer = self.design, self.design.richer
        if design.formula is None:
            return Structure(
                [OrdinaryTerm(name, [j], [name], True) for j, name in enumerate(self.names)]
            )
        ordinary = []
        for term in design.terms:
            factors = [design.factors[i] for i in term.factors]
            names = [f.expression.name for f in factors]
            numeric = not any(f.levels for f in factors)
            ordinary.append(OrdinaryTerm(term.name, term.columns, names, numeric))
        if richer is None:
            return Structure(ordinary)
        return Structure(ordinary, richer.pooled, richer.curves, richer.variance)


def submodel(design: Design, toward: Any, spans_constant: bool) -> Submodel | None:
    """The columns of the terms that `toward` names, and of those that their span includes."""
    if toward is None:
        return None
    if is_list_like(toward):
        tokens = [token for name in toward for token in ("+", *_tokens(design, str(name)))][1:]
    elif isinstance(toward, str):
        tokens = _tokens(design, toward.strip().removeprefix("~"))
    else:
        raise ShrinkError(f"toward must be text such as 'x1 + x2' or '0', not {toward!r}.")
    try:
        wanted = Parser(tokens or ["1"], dot=design.columns(labelled=False)).parse()
    except FormulaError as error:
        raise FormulaError(f"In toward={toward!r}: {error}") from None
    if wanted.intercept and not spans_constant:
        raise FormulaError(f"toward={toward!r} names the intercept, but the model has none.")

    columns: set[int] = set()
    constant = wanted.intercept is not False
    for chosen in (_find(design, term) for term in wanted.listed()):
        numeric = {i for i in chosen.factors if design.factors[i].levels is None}
        constant |= not numeric
        for term in design.terms:
            if term.factors and numeric <= set(term.factors) <= set(chosen.factors):
                columns.update(term.columns)
    return Submodel(sorted(columns), constant)


def _tokens(design: Design, text: str) -> list[Any]:
    if design.formula is None and text in design.names:
        return [column_atom(text)]
    return list(tokenize(text, set(design.columns(labelled=False))))


def _find(design: Design, wanted: Term) -> TermInfo:
    def matches(i: int) -> bool:
        factor = design.factors[i].expression
        bare = factor.columns[0] if factor.is_column else None
        return any(a.name == factor.name or (a.column and a.column == bare) for a in wanted)

    exact = [term for term in design.terms if term.name == term_name(wanted)]
    alike = [
        t for t in design.terms if len(t.factors) == len(wanted) and all(map(matches, t.factors))
    ]
    if exact or len(alike) == 1:
        return (exact or alike)[0]
    name = term_name(wanted)
    raise FormulaError(
        f"toward names {name!r}, which is not a term of the model. "
        + suggestion(name, (term.name for term in design.terms))
    )


def coefficient_vector(name: str, values: Any, names: list[str], complete: bool) -> Array:
    """Coefficients given by name, or all in order. NaN, as an aliased one has, counts as zero."""
    if isinstance(values, Mapping) or hasattr(values, "loc"):
        given, known = {str(key): value for key, value in values.items()}, set(names)
        for key in given:
            if key not in known:
                raise ShrinkError(
                    f"{name} names {key!r}, which is not a coefficient. {suggestion(key, names)}"
                )
        if complete and len(given) < len(names):
            absent = next(key for key in names if key not in given)
            raise ShrinkError(f"{name} needs a value for every coefficient, but lacks {absent!r}.")
        values = [given.get(key, 0.0) for key in names]
    try:
        vector = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ShrinkError(f"{name} must hold numbers.") from error
    if vector.shape != (len(names),) or np.isinf(vector).any():
        raise ShrinkError(
            f"{name} must be {len(names)} finite numbers in the coefficients' order, "
            "or a dict or Series by name."
        )
    return vector
