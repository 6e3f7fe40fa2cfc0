"""Least squares' test of each term, from the totals alone.

Each test is Wald's, of a hypothesis R b = 0, so that it serves for any estimate of the covariance.
Under the ordinary one, it is the F test between the two models that the type of test compares.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from ..arrays import Array
from ..core.fit import Fit
from ..core.linear.aliasing import solve_upper
from ..core.linear.inference import f_tail
from ..core.linear.least_squares import LeastSquares
from ..core.linear.sandwich import covariance
from ..core.linear.triangle import triangular
from ..errors import ShrinkError
from ..formula.design import Design, TermInfo
from .statistics import ratio

_TYPES = {1: 1, 2: 2, 3: 3, "I": 1, "II": 2, "III": 3}
_NAMES = ["sum_sq", "df", "df_resid", "mean_sq", "F", "PR(>F)"]
_UNRELATED = 1e-8  # A column's share in an aliased one is rounding if it is less than this.


def anova(design: Design, fit: Fit, typ: Any) -> pd.DataFrame:
    if not isinstance(typ, int | np.integer | str) or typ not in _TYPES:
        raise ShrinkError(f"typ must be 1, 2 or 3, not {typ!r}.")
    fit.require_ols("anova")
    typ, ls, rows = _TYPES[typ], fit.ls, []
    effects = _effects(ls) if typ == 1 else np.empty(0)
    for term in design.terms:
        if not (term.factors or typ == 3):
            continue
        if typ == 1:
            classical = tested = effects[np.isin(ls.aliasing.kept, term.columns)]
        else:
            classical, tested = _hypotheses(fit, term, design.terms if typ == 2 else [])
        f, _, df = fit.inference.wald(tested) if len(tested) else (np.nan, 0, np.nan)
        squares = float(np.sum((classical @ ls.params) ** 2))
        mean = ratio(squares, len(tested))
        rows.append((term.name, [squares, len(tested), df, mean, f, f_tail(f, len(tested), df)]))
    if fit.problem.structured:  # The sums of squares would leave out the groups and curves.
        shown = ["df", "df_resid"]
    else:
        shown = ["df", "sum_sq", "mean_sq"] if typ == 1 else ["sum_sq", "df"]
        rows.append(("Residual", [ls.rss, ls.df, np.nan, ratio(ls.rss, ls.df), np.nan, np.nan]))
    shown, values = [*shown, "F", "PR(>F)"], np.reshape([row for _, row in rows], (-1, len(_NAMES)))
    return pd.DataFrame(values[:, list(map(_NAMES.index, shown))], [n for n, _ in rows], shown)


def _effects(ls: LeastSquares) -> Array:
    """For each kept column, what it adds to the earlier ones: the rows of the triangle."""
    return _completed(ls, solve_upper(ls.basis[ls.aliasing.kept], np.eye(ls.rank)))


def _hypotheses(fit: Fit, term: TermInfo, terms: list[TermInfo]) -> tuple[Array, Array]:
    """That the term is absent, in the model without those of `terms` that contain it.

    It is the part of "all are absent" that is uncorrelated with "those are absent": first under
    the ordinary covariance, for the sum of squares, and then under the fit's own, for the test.
    """
    ls, own = fit.ls, set(term.factors)
    above = [j for other in terms if own < set(other.factors) for j in other.columns]
    both = _absent(ls, [*term.columns, *above])
    if not (above and len(higher := _absent(ls, above))):
        return both, both
    overlaps = (both @ ls.basis) @ (higher @ ls.basis).T, covariance(fit.inference, both, higher)
    classical, tested = (np.linalg.svd(each)[0][:, len(higher) :].T @ both for each in overlaps)
    return classical, tested


def _absent(ls: LeastSquares, columns: list[int]) -> Array:
    """R, for "these columns add nothing to the rest", with independent rows of unit variance."""
    aliasing = ls.aliasing
    inside, spare = np.isin(aliasing.kept, columns), ~np.isin(aliasing.aliased, columns)
    # Aliased columns that stay in the model can stand in for some combinations of those dropped.
    shares = aliasing.size[inside, None] * aliasing.relation[inside][:, spare]
    shares /= np.maximum(ls.size[aliasing.aliased[spare]], np.finfo(float).tiny)
    shares = shares[:, np.abs(shares).max(axis=0, initial=0) > _UNRELATED]
    free: Any = null_space(shares.T, _UNRELATED).T if shares.size else np.eye(len(shares))
    on_kept = np.zeros((len(free), ls.rank))
    on_kept[:, inside] = free * aliasing.size[inside]
    matrix: Any = _completed(ls, on_kept)
    return np.linalg.solve(triangular((matrix @ ls.basis).T).T, matrix) if len(free) else matrix


def _completed(ls: LeastSquares, on_kept: Array) -> Array:
    """Weights on the kept columns, with those on the aliased ones that make them estimable."""
    matrix = np.zeros((len(on_kept), ls.p))
    matrix[:, ls.aliasing.kept] = on_kept
    matrix[:, ls.aliasing.aliased] = on_kept @ ls.aliasing.relation
    return matrix
