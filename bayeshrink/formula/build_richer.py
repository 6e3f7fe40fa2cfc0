"""Lay out a formula's pooled terms, curves and variance, once its factors have been surveyed."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ..arrays import Indices
from ..core.structure import CurveTerm, PooledTerm
from ..data.frames import Chunk
from ..data.sources import Source
from ..errors import FormulaError
from .design import Design, used_columns
from .layout import Outline, lay_out
from .pieces import Piece
from .reading import CurveReading, Reading
from .richer import CurveFactors, Group, Richer, cell_keys


def with_richer_terms(
    design: Design, reading: Reading, outlines: list[Outline], source: Source
) -> Design:
    if not (reading.pooled or reading.curves or reading.variance):
        return design
    richer = Richer()
    for curve in reading.curves:
        richer.curves.append(_curve_term(curve, outlines))
        richer.curve_factors.append(CurveFactors(curve.inputs, curve.by))

    # Coded beside an intercept, which is the noise's own scale and so is left out.
    names, pieces = _columns(outlines, [[], *reading.variance])
    richer.variance = names[1:]
    richer.variance_pieces = [p._replace(start=p.start - 1, stop=p.stop - 1) for p in pieces[1:]]

    for term in reading.pooled:
        name = ":".join(outlines[i].name for i in term.group)
        if name not in richer.groups:
            richer.groups[name] = _group(design, term.group, source)
        cells = richer.groups[name].cells
        levels = outlines[term.group[0]].size(True) if cells is None else cells.shape[1]
        effects, pieces = _columns(outlines, term.effects)
        slopes = {i for each in term.effects for i in each}
        if slopes and all(_is_logical(outlines[i]) for i in {*slopes, *term.group}):
            raise FormulaError(
                f"{term.name!r} is a pooled term, but both its sides are true or false. For 'or', "
                f"write I{term.name}; for an effect in each of the two groups, use * and not |."
            )
        if not effects:
            raise FormulaError(f"{term.name!r} has no effect to pool. Write (1|{name}).")
        richer.pooled.append(PooledTerm(term.name, name, effects, levels, term.correlated))
        richer.effect_pieces.append(pieces)
    return replace(design, richer=richer)


def _is_logical(factor: Outline) -> bool:
    return bool(factor.levels) and all(isinstance(level, bool) for level in factor.levels or ())


def _columns(outlines: list[Outline], terms: list[list[int]]) -> tuple[list[str], list[Piece]]:
    names, layout = lay_out(outlines, terms)
    return names, [piece for term in layout for piece in term.pieces]


def _curve_term(curve: CurveReading, outlines: list[Outline]) -> CurveTerm:
    inputs = [outlines[i] for i in curve.inputs]
    for each in inputs:
        if each.levels is not None:
            raise FormulaError(
                f"In {curve.name!r}, {each.name!r} is a factor, but a curve needs numbers. To pool "
                f"its levels, write (1|{each.name}); for a curve in each, s(x, by={each.name})."
            )
        if each.width != 1:
            raise FormulaError(
                f"In {curve.name!r}, {each.name!r} has {each.width} columns, but each input of a "
                "curve must be one. Give s() the variable itself, or each column apart."
            )
    names = [each.name for each in inputs]
    if curve.by is None:
        return CurveTerm(curve.name, names, None)
    by = outlines[curve.by]
    if by.levels is None:
        raise FormulaError(
            f"In {curve.name!r}, by= must be a factor, but {by.name!r} holds numbers. For a curve "
            f"at each value, write by=C({by.name}); for a surface, s({names[0]}, {by.name})."
        )
    return CurveTerm(curve.name, names, [str(level) for level in by.levels])


def _group(design: Design, factors: list[int], source: Source) -> Group:
    """Which combinations of several factors occur takes one more pass to learn."""
    columns = used_columns(design.factors[i].expression for i in factors)
    if len(factors) == 1:
        return Group(factors, columns)
    each_alone = Richer(
        pooled=[PooledTerm("", str(i), [], 0, False) for i in factors],
        groups={str(i): Group([i], []) for i in factors},
        effect_pieces=[[Piece(0, 1, [], [])]] * len(factors),
    )
    probe = replace(design, names=[], terms=[], richer=each_alone)
    cells = source.fold(partial(_cells, probe, len(factors)), _distinct, probe.chunk_size)
    return Group(factors, columns, cells[:, np.lexsort(cells[::-1])])


def _cells(probe: Design, factors: int, chunks: Iterable[Chunk]) -> Indices:
    found, waiting = [np.empty((factors, 0), np.intp)], 0
    for block in filter(len, (probe.encode(chunk, labelled=True) for chunk in chunks)):
        found.append(np.array([term.codes for term in block.pooled]))
        waiting += len(block)
        if waiting > found[0].shape[1]:  # So that time is linear in rows, and memory in levels.
            found, waiting = [_distinct(*found)], 0
    return _distinct(*found)


def _distinct(*parts: Indices) -> Indices:
    cells = np.hstack(parts)
    return cells[:, ~pd.Index(cell_keys(cells)).duplicated()]
