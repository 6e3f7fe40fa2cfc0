"""The summary, on statsmodels' tables. Users' text stays text in every format."""

import html

import numpy as np
import pandas as pd
from statsmodels.iolib.summary import Summary

from ..analysis import components, statistics
from ..arrays import Array, tails
from ..core.fit import Fit
from ..sample.means import MeansSample
from ..sample.sample import Sample
from . import means
from .notes import classical_name, notes
from .table import Cells, Table
from .text import WIDTH, coverage, justified, latex, number, one_line, percent, to_csv, wrap

_TITLE = "Bayesian Shrinkage Regression Results"


def summarise(sample: Sample, fit: Fit, alpha: float) -> Summary:
    if isinstance(sample, MeansSample):
        title, cells, said = means.TITLE, means.overview(sample, fit), means.notes(sample, fit)
    else:
        title, cells, said = _TITLE, _overview(sample, fit), notes(sample, fit)
    summary = ShrinkSummary()
    summary.tables = [Table(cells, title=title), _coefficients(sample, fit, alpha)]
    if fit.richer and fit.problem.beyond_theory:
        summary.tables.append(_components(sample, fit, alpha))
    summary.add_extra_txt([f"[{i}] {one_line(note)}" for i, note in enumerate(said, 1)])
    return summary


def _overview(sample: Sample, fit: Fit) -> Cells:
    weighted, found = " (weighted)" if sample.weighted else "", fit.posterior.component
    estimated = fit.problem.sigma is None
    left = [
        ("Dep. Variable:", one_line(sample.design.response.expression.name)),
        ("Prior:", one_line(fit.prior.label)),
        ("No. Observations:", f"{fit.ls.n}{weighted}"),
        ("Df Residuals:", f"{fit.ls.df}"),
        ("Df Model:", f"{statistics.df_model(fit)}"),
    ]
    right = [
        ("R-squared:", f"{statistics.rsquared(fit):.3f}"),
        ("Shrinkage:", percent(found.shrinkage)),
        ("Effective coefficients:", f"{found.edf:.2f}"),
        ("Noise s.d.:" if estimated else "Noise s.d. (known):", number(found.scale**0.5)),
        (
            f"Prob ({classical_name(fit)} F-statistic):",
            f"{statistics.overall_f(fit)[1]:.3g}" if fit.has_ols else "none",
        ),
    ]
    return [[*a, *b] for a, b in zip(left, right, strict=True)]


def _coefficients(sample: Sample, fit: Fit, alpha: float) -> Table:
    low, high = tails(alpha)
    headings = ["coef", f"[{low:.10g}", f"{high:.10g}]"]

    def estimates(table: Array) -> Cells:
        return [[name, *map(number, c)] for name, c in zip(headings, table.T, strict=True)]

    columns = [["", *map(one_line, sample.design.names)]]
    columns += estimates(statistics.shrunken_estimates(fit, alpha))
    groups = {f"Shrunken, {coverage(alpha)} credible": 3}
    if fit.has_ols:
        columns += estimates(statistics.ols_estimates(fit, alpha))
        test = "P>|z|" if np.isinf(fit.inference.tests().df).all() else "P>|t|"
        columns.append([test, *(f"{p:.3f}" for p in fit.inference.tests().pvalue())])
        groups[f"{classical_name(fit)}, {coverage(alpha)} confidence"] = 4
    return Table([list(row) for row in zip(*columns, strict=True)], groups)


def _components(sample: Sample, fit: Fit, alpha: float) -> Table:
    """Under a term with slopes come its effects' standard deviations and correlations."""
    low, high = tails(alpha)
    pooled = {term.name: term for term in fit.problem.terms.structure.pooled}
    sloped = [name for name, term in pooled.items() if term.effects != ["Intercept"]]
    spreads = components.spreads(sample, fit, alpha) if sloped else pd.DataFrame()
    rows = [["", "size", f"[{low:.10g}", f"{high:.10g}]", "effective", "levels"]]
    for name, _, *size, edf in components.components(fit, alpha).itertuples():
        levels = f"{pooled[name].levels:,}" if name in pooled else ""
        rows.append(
            [one_line(name), *map(number, size), "" if np.isnan(edf) else f"{edf:.2f}", levels]
        )
        for parameter, *values in spreads.loc[name].itertuples() if name in sloped else ():
            rows.append([f"  {one_line(parameter)}", *map(number, values), "", ""])
    return Table(rows, {f"Components, {coverage(alpha)} credible": 3, "Coefficients": 2})


class ShrinkSummary(Summary):
    """`tables` holds the overview, the coefficients and any components; `extra_txt`, the notes."""

    @property
    def _notes(self) -> list[str]:
        return self.extra_txt.splitlines()

    def __repr__(self) -> str:
        return self.as_text()

    def as_text(self) -> str:
        overview, *others = self.tables
        rule = "=" * WIDTH
        lines = [overview.title.center(WIDTH).rstrip(), rule]
        for name, value, other_name, other_value in overview.rows:
            left = f"{name} {value:>{37 - len(name)}}  "
            lines.append(justified(left, f"{other_name:<26}{other_value:>12}"))
        for table in others:
            lines += [rule, *table.text_lines()]
        lines += [rule, "", "Notes:"]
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
