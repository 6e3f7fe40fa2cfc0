"""Bring the prior of a version 1 file into today's form.

Its ridge and adaptive priors took each term's contrasts as they stood, and gave a column that never
varied the variance of its size. A fit keeps that prior, as groups that are saved with it.
"""

from dataclasses import replace

import numpy as np

from ..core.fit import solve
from ..core.linear.aliasing import TOLERANCE, lengths
from ..core.priors.builtin import Adaptive, Ridge
from ..core.priors.canonical import Canonical
from ..core.problem import Problem
from ..core.structure import Group
from ..formula.design import Design
from ..formula.effects import effects_root, kron
from ..formula.structure import DesignTerms
from ..sample.sample import Sample


def upgrade_problem(sample: Sample, problem: Problem) -> Problem:
    if problem.prior not in (Adaptive(), Ridge()):
        return problem
    canonical = solve(problem, sample.ls).canonical
    groups = _level_groups(sample.design, canonical) if sample.design.formula else []
    grouped = {j for group in groups for j in group.columns}

    r, total_weight = canonical.r, np.linalg.norm(sample.ls.ones)
    if canonical.constant is not None:
        ones = r @ canonical.constant
        r = r - np.outer(ones, ones @ r / (ones @ ones))
    for i in np.flatnonzero(lengths(r) <= TOLERANCE * canonical.size):
        if (j := int(canonical.columns[i])) not in grouped:
            scale = total_weight / (canonical.size[i] or total_weight)
            groups.append(Group([j], 1, np.array([[scale]]), True))
    return replace(problem, terms=DesignTerms(sample.design, groups))


def _level_groups(design: Design, canonical: Canonical) -> list[Group]:
    ls, groups = canonical.ls, []
    for piece in (piece for term in design.terms for piece in term.pieces):
        codings = [coding.T for coding in piece.codings if coding is not None]
        columns = np.arange(piece.start, piece.stop)
        present = np.isin(columns, canonical.columns)
        if not (codings and present.any()) or any(
            design.factors[i].width > 1 for i in piece.factors
        ):
            continue
        root, pure = kron(map(effects_root, codings[::-1])), len(codings) == len(piece.factors)
        if ls.constant is not None and ls.p + 1 in canonical.free:
            share = ls.constant[columns]  # One level's column gave way to the constant.
            if len(gone := np.flatnonzero((share != 0) & ~present)):
                root = root - np.outer(share / share[gone[0]], root[gone[0]])
        groups.append(Group(columns[present].tolist(), int(present.sum()), root[present], pure))
    return groups
