"""Order the terms, choose their contrasts and name their columns, by patsy's rules.

patsy's own builder takes longer than a small fit, and is quadratic in the number of terms.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import patsy

from ..arrays import Array
from ..errors import FormulaError, listing
from .limits import LIMIT, most_columns
from .pieces import Piece, TermInfo

# The categorical factors of one piece of a term, and whether each has a column for every level.
Coding = dict[int, bool]


@dataclass
class Outline:
    """What the layout needs of a factor: its levels and contrast, or else its width."""

    name: str
    levels: list[Any] | None
    width: int
    contrast: Any

    def size(self, full: bool) -> int:
        return self.width if self.levels is None else len(self.levels) - (not full)

    def code(self, full: bool) -> tuple[list[str], Array | None]:
        """The names of its columns and, if it has levels, their values: columns by levels."""
        if self.levels is None:
            suffixes = [f"[{i}]" for i in range(self.width)] if self.width > 1 else [""]
            return [self.name + suffix for suffix in suffixes], None
        try:
            coded = _contrast_matrix(self.contrast, self.levels, full)
            matrix = np.ascontiguousarray(coded.matrix.T, dtype=float)
            if matrix.shape[1] != len(self.levels):
                raise ValueError(f"its contrast has {matrix.shape[1]} rows")
            return [self.name + suffix for suffix in coded.column_suffixes], matrix
        except (patsy.PatsyError, ValueError, TypeError, AttributeError, IndexError) as error:
            raise FormulaError(
                f"Cannot code {self.name!r}: {error}. Check that the contrast suits its "
                f"{len(self.levels):,} levels, {listing(self.levels)}."
            ) from error


def _contrast_matrix(contrast: Any, levels: list[Any], full: bool) -> patsy.ContrastMatrix:
    contrast = patsy.Treatment if contrast is None else contrast
    contrast = contrast() if callable(contrast) else contrast
    if isinstance(contrast, patsy.ContrastMatrix):
        return contrast
    if not hasattr(contrast, "code_without_intercept"):
        matrix = np.asarray(contrast, dtype=float)
        return patsy.ContrastMatrix(matrix, [f"[custom{i}]" for i in range(matrix.shape[1])])
    # patsy reads an integer that is not a level as a position. Among numbers, that is a trap.
    chosen = getattr(contrast, "reference", getattr(contrast, "omit", None))
    absent = isinstance(chosen, int) and chosen not in levels
    if absent and any(re.fullmatch(r"[-+]?[\d.]+", str(level)) for level in levels):
        raise ValueError(f"it has no level {chosen!r}")
    return (contrast.code_with_intercept if full else contrast.code_without_intercept)(levels)


def lay_out(
    factors: list[Outline], terms: list[list[int]], rows: int | None = None
) -> tuple[list[str], list[TermInfo]]:
    """The column names, and how to fill each term's columns. Terms list their factors by position.

    Terms with the same numeric factors form a family, lowest degree first. The family with none
    comes first of all.
    """
    families: dict[frozenset[int], list[list[int]]] = {frozenset(): []}
    for term in terms:
        numeric = frozenset(i for i in term if factors[i].levels is None)
        families.setdefault(numeric, []).append(term)

    levels = (len(factors[i].levels or ()) for term in terms for i in term)
    limit = most_columns(rows, max(levels, default=0))

    def name_of(term: list[int]) -> str:
        return ":".join(factors[i].name for i in term) or "Intercept"

    def size_of(term: list[int], full: bool = True) -> int:
        return math.prod([factors[i].size(full) for i in term])

    def check(columns: int) -> None:
        if columns > limit:
            raise too_many_columns(columns, name_of(largest), size_of(largest))

    # Before any contrast is built: a model holds each term's span, and all their reduced codings.
    largest = max(terms, key=size_of)
    check(max(size_of(largest), sum(size_of(term, full=False) for term in terms)))

    names: list[str] = []
    layout = []
    for numeric, family in families.items():
        spanned: set[frozenset[int]] = set()
        for term in sorted(family, key=len):
            pieces = []
            for coding in _codings([i for i in term if i not in numeric], spanned):
                members = [i for i in term if i in numeric or i in coding]
                coded = [factors[i].code(coding.get(i, True)) for i in members]
                start, parts = len(names), [columns for columns, _ in reversed(coded)]
                check(start + math.prod(map(len, parts)))
                names += [":".join(reversed(each)) or "Intercept" for each in product(*parts)]
                pieces.append(Piece(start, len(names), members, [matrix for _, matrix in coded]))
            layout.append(TermInfo(name_of(term), term, pieces))
    if len(set(names)) < len(names):
        raise FormulaError(
            f"Two coefficients would be named {Counter(names).most_common(1)[0][0]!r}. "
            "Rename the levels or columns that read alike."
        )
    return names, layout


def _codings(categorical: list[int], spanned: set[frozenset[int]]) -> list[Coding]:
    """Code what a term adds to the earlier ones of its family, and note it as spanned.

    A term spans a product of contrasts for each subset of its factors. Two such products that
    differ by one factor join into one, in which that factor has a column for every level.
    """
    if not categorical:  # Of lowest degree, so the first of its family.
        spanned.add(frozenset())
        return [{}]
    sizes = range(len(categorical) + 1)
    subsets = [frozenset(each) for size in sizes for each in combinations(categorical, size)]
    codings = [dict.fromkeys(each, False) for each in subsets if each not in spanned]
    spanned.update(subsets)
    while len(codings) > 1:
        for (i, short), (_, long) in combinations(enumerate(codings), 2):
            if len(long) == len(short) + 1 and short.items() <= long.items():
                long.update(dict.fromkeys(long.keys() - short.keys(), True))
                del codings[i]
                break
        else:
            break
    return codings


def too_many_columns(columns: int, term: str = "", span: int = 1) -> FormulaError:
    largest = f"Its largest term, {term!r}, spans {span:,}. Leave it out or group its levels."
    return FormulaError(
        f"The design needs at least {columns:,} columns, past {LIMIT}. "
        + (largest if span > 1 else "Use fewer terms.")
    )
