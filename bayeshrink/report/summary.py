"""The summary, on statsmodels' tables. Users' text stays text in every format."""

import html
from typing import TYPE_CHECKING

import numpy as np
from statsmodels.iolib.summary import Summary

from ..arrays import Array
from ..prediction import tails
from .notes import notes
from .table import Cells, Table
from .text import WIDTH, coverage, justified, latex, number, one_line, percent, to_csv, wrap

if TYPE_CHECKING:
    from ..results import ShrinkResults

_TITLE = "Bayesian Shrinkage Regression Results"


def summarise(results: "ShrinkResults", alpha: float) -> Summary:
    summary = ShrinkSummary()
    summary.tables = [Table(_overview(results), title=_TITLE), _coefficients(results, alpha)]
    summary.add_extra_txt([f"[{i}] {one_line(note)}" for i, note in enumerate(notes(results), 1)])
    return summary


def _overview(results: "ShrinkResults") -> Cells:
    weighted = " (weighted)" if results.model.weighted else ""
    left = [
        ("Dep. Variable:", one_line(results.model.endog_names)),
        ("Prior:", one_line(results.prior.label)),
        ("No. Observations:", f"{results.nobs}{weighted}"),
        ("Df Residuals:", f"{results.df_resid}"),
        ("Df Model:", f"{results.df_model}"),
    ]
    right = [
        ("R-squared:", f"{results.rsquared:.3f}"),
        ("Shrinkage:", percent(results.shrinkage)),
        ("Effective coefficients:", f"{results.edf:.2f}"),
        ("Noise s.d.:" if results.use_t else "Noise s.d. (known):", number(results.scale**0.5)),
        ("Prob (OLS F-statistic):", f"{results.f_pvalue:.3g}" if results._has_ols else "none"),
    ]
    return [[*a, *b] for a, b in zip(left, right, strict=True)]


def _coefficients(results: "ShrinkResults", alpha: float) -> Table:
    low, high = tails(alpha)
    headings = ["coef", f"[{low:.10g}", f"{high:.10g}]"]

    def estimates(table: Array) -> Cells:
        return [[name, *map(number, c)] for name, c in zip(headings, table.T, strict=True)]

    columns = [["", *map(one_line, results.model.exog_names)]]
    columns += estimates(np.c_[results.params, results.credible_int(alpha)])
    groups = {f"Shrunken, {coverage(alpha)} credible": 3}
    if results._has_ols:
        columns += estimates(results._ols_estimates(alpha))
        test = "P>|t|" if results.use_t else "P>|z|"
        columns.append([test, *(f"{p:.3f}" for p in results.pvalues)])
        groups[f"OLS, {coverage(alpha)} confidence"] = 4
    return Table([list(row) for row in zip(*columns, strict=True)], groups)


class ShrinkSummary(Summary):
    """`tables` holds the overview and the coefficients, and `extra_txt` one note a line."""

    @property
    def _notes(self) -> list[str]:
        return self.extra_txt.splitlines()

    def __repr__(self) -> str:
        return self.as_text()

    def as_text(self) -> str:
        overview, coefficients = self.tables
        rule = "=" * WIDTH
        lines = [_TITLE.center(WIDTH).rstrip(), rule]
        for name, value, other_name, other_value in overview.rows:
            left = f"{name} {value:>{37 - len(name)}}  "
            lines.append(justified(left, f"{other_name:<26}{other_value:>12}"))
        lines += [rule, *coefficients.text_lines(), rule, "", "Notes:"]
        return "\n".join([*lines, *(wrap(note, "    ") for note in self._notes)])

    def as_html(self) -> str:
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes)
        return "\n".join([*(table.as_html() for table in self.tables), notes])

    def as_latex(self) -> str:
        tables = (table.as_latex_tabular() for table in self.tables)
        return "\n\n".join([*tables, *map(latex, self._notes)])

    def as_csv(self) -> str:
        tables = (table.as_csv() for table in self.tables)
        return "\n".join([*tables, to_csv([[note] for note in self._notes])])
