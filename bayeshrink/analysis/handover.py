"""The same least-squares fit as statsmodels' own results."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import patsy

from ..arrays import Array
from ..core.fit import Fit
from ..core.linear.sandwich import Sandwich, covariance
from ..formula.design import Design
from ..formula.new_rows import new_source
from ..sample.rows import NewRows
from ..sample.sample import Sample
from .classical import require_ordinary, require_room

MOST_VALUES = 2**26  # Rows times columns: 0.5 GB, which statsmodels holds several times over.


def to_statsmodels(sample: Sample, fit: Fit) -> Any:
    """Aliased columns are left out, and an offset is taken off the response."""
    from statsmodels.regression.linear_model import OLS, WLS, RegressionResultsWrapper

    require_ordinary(sample, "to_statsmodels()")
    fit.require_ols("to_statsmodels()")
    require_room(sample, "to_statsmodels()", MOST_VALUES)
    design, rows, kept = sample.design, sample.training(), fit.ls.aliasing.kept
    matrix, weights = np.empty((fit.ls.n, len(kept) + 1)), np.empty(fit.ls.n)
    for block in rows.blocks():
        matrix[block.where], weights[block.where] = (
            block.matrix[:, [*kept, block.p]],
            1 / block.noise,
        )
    exog = pd.DataFrame(matrix[:, :-1], rows.index, [design.names[j] for j in kept])
    name = " - ".join(each.expression.name for each in [design.response, *design.offsets])
    endog = pd.Series(matrix[:, -1], rows.index, name=name)
    options = {"hasconst": True} if fit.ls.constant is not None else {}
    model = WLS(endog, exog, weights, **options) if sample.weighted else OLS(endog, exog, **options)
    if design.formula is not None:  # statsmodels 0.14 reads the first name, and 0.15 the second.
        model.data.design_info = model.data.model_spec = _design_info(design, fit)
        model.data.formula = model.formula = design.formula

    inference, use_t = fit.inference, fit.inference.df != np.inf
    if not isinstance(inference, Sandwich):
        if fit.problem.sigma is None:
            return model.fit(use_t=use_t)
        return model.fit("pinv", "fixed scale", {"scale": fit.problem.sigma**2}, use_t)
    # The fit's own sandwich takes the place of HC0, so that its groups need not be kept.
    results, picked = model.fit().get_robustcov_results("HC0", use_t), np.eye(fit.ls.p)[kept]
    results.cov_type, results.df_resid_inference = inference.cov_type, inference.df_denom
    results.cov_kwds["description"] = f"Standard Errors are robust ({inference.cov_type})"
    results.cov_params_default = covariance(inference, picked, picked)
    return RegressionResultsWrapper(results)


@dataclass(frozen=True, eq=False)
class _Columns:
    """One term's columns as a factor of patsy's, which computes them as the fit did."""

    design: Design
    fit: Fit
    label: str
    columns: list[int]
    origin: None = None

    def name(self) -> str:
        return self.label

    def eval(self, state: Any, data: Any) -> Array:
        source = new_source(self.design, data, None, once=True)
        rows = NewRows(self.design, source, self.fit.ls.aliasing)
        out = np.full((len(rows.index), len(self.columns)), np.nan)
        for block in rows.blocks():
            out[block.where] = block.x[:, self.columns]
        return out


class _Term(patsy.Term):
    """Its first factor holds its columns. The rest, those of the terms within it, show nesting."""

    def name(self) -> str:
        return self.factors[0].name()


def _design_info(design: Design, fit: Fit) -> patsy.DesignInfo:
    """What anova_lm, wald_test_terms and predict read of a formula."""
    kept, factors, codings = set(fit.ls.aliasing.kept.tolist()), [], {}
    for term in design.terms:
        columns = [j for j in term.columns if j in kept]
        if term.factors and columns:
            factors.append((set(term.factors), _Columns(design, fit, term.name, columns)))
    if design.has_intercept:
        codings[patsy.INTERCEPT] = [patsy.SubtermInfo([], {}, 1)]
    for members, own in factors:
        within = [factor for others, factor in factors if others < members]
        codings[_Term([own, *within])] = [patsy.SubtermInfo([own], {}, len(own.columns))]
    infos = {f: patsy.FactorInfo(f, "numerical", {}, len(f.columns)) for _, f in factors}
    return patsy.DesignInfo([design.names[j] for j in sorted(kept)], infos, OrderedDict(codings))
