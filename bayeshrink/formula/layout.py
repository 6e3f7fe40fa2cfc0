"""Let patsy order the terms, choose the contrasts and name the columns."""

import math
from collections import Counter
from typing import Any

import numpy as np
import patsy.builtins

from ..errors import FormulaError
from .design import Piece, TermInfo
from .terms import MAX_COLUMNS


class Stub:
    """A factor in patsy's protocol that has levels or a width, but no rows."""

    origin = None

    def __init__(self, name: str, levels: list[Any] | None, width: int, contrast: Any) -> None:
        self._name, self.levels, self.width, self.contrast = name, levels, width, contrast

    def name(self) -> str:
        return self._name

    def memorize_passes_needed(self, state: Any, eval_env: Any) -> int:
        return 0

    def eval(self, state: Any, data: Any) -> Any:
        if self.levels is None:
            return np.empty((0, self.width))
        return patsy.builtins.C([], self.contrast, self.levels)

    def columns(self, reduced: bool) -> int:
        return self.width if self.levels is None else len(self.levels) - reduced


def lay_out(stubs: list[Stub], terms: list[list[int]]) -> tuple[list[str], list[TermInfo]]:
    """The column names, and how to fill each term's columns. Terms list their stubs by position."""
    wanted = [patsy.Term([stubs[i] for i in term]) for term in terms]
    # A model holds at least each term's full span, and at least every term's reduced coding.
    full, reduced = (
        {term.name(): math.prod(stub.columns(r) for stub in term.factors) for term in wanted}
        for r in (False, True)
    )
    _limit(max(*full.values(), sum(reduced.values())), full)
    try:
        (info,) = patsy.design_matrix_builders([wanted], lambda: [{}], patsy.EvalEnvironment([]))
    except (patsy.PatsyError, ValueError, TypeError, AttributeError, IndexError) as error:
        coded = [stub for stub in stubs if stub.levels is not None]
        suspects = [stub for stub in coded if stub.contrast is not None] or coded or stubs
        raise FormulaError(
            f"Cannot code {', '.join(repr(stub.name()) for stub in suspects[:6])}: {error}. Check "
            "that each contrast suits the levels, and that no two levels or columns read alike."
        ) from error
    _limit(len(info.column_names), full)

    position = {stub: i for i, stub in enumerate(stubs)}
    layout, start = [], 0
    for term, subterms in info.term_codings.items():
        pieces = []
        for subterm in subterms:
            matrices = [subterm.contrast_matrices.get(stub) for stub in subterm.factors]
            codings = [m and np.ascontiguousarray(m.matrix.T, dtype=float) for m in matrices]
            factors = [position[stub] for stub in subterm.factors]
            pieces.append(Piece(start, start + subterm.num_columns, factors, codings))
            start += subterm.num_columns
        layout.append(TermInfo(term.name(), [position[stub] for stub in term.factors], pieces))
    return info.column_names, layout


def _limit(columns: int, by_term: dict[str, int]) -> None:
    if columns > MAX_COLUMNS:
        name, size = Counter(by_term).most_common(1)[0]
        raise FormulaError(
            f"The design needs at least {columns:,} columns, past the limit of {MAX_COLUMNS:,}. "
            f"Its largest term, {name!r}, spans {size:,}. Leave it out or group its levels."
        )
