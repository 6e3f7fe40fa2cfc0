"""The summary, on statsmodels' tables. Users' text stays text in every format."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from statsmodels.iolib.summary import Summary
from statsmodels.iolib.table import SimpleTable

from ..prediction import tails
from .notes import notes

if TYPE_CHECKING:
    from ..results import ShrinkResults

WIDTH = 80
_TITLE = "Bayesian Shrinkage Regression Results"
_LATEX = {
    **{c: "\\" + c for c in "#$%&_{}"},
    **{c: f"{{{c}}}" for c in "[]*"},  # These could be read as options of the \\ before them.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_NUMBER = re.compile(r"-?(\d[\d.]*(e[-+]\d+)?|inf)")

Cells = list[list[str]]


def summarise(results: "ShrinkResults", alpha: float) -> Summary:
    low, high = (f"{q:.4g}" for q in tails(alpha))
    ols = results._ls.params + 0 * results._ols_sigma
    ols[results._ls.aliasing.aliased] = np.nan
    numbers = np.c_[results.params, results.credible_int(alpha), ols, results._ols_bounds(alpha)]
    rows = [
        [_one_line(name), *map(_number, row), f"{p:.3f}"]
        for name, row, p in zip(results.model.exog_names, numbers, results.pvalues, strict=True)
    ]
    header = [
        ["", "Shrunken", "credible", "interval", "OLS", "conf.", "interval", "OLS"],
        [
            "",
            "coef",
            f"[{low}",
            f"{high}]",
            "coef",
            f"[{low}",
            f"{high}]",
            "P>|t|" if results.use_t else "P>|z|",
        ],
    ]
    return ShrinkSummary(
        _overview(results), header + rows, [_one_line(n) for n in notes(results, alpha)]
    )


def _overview(results: "ShrinkResults") -> Cells:
    noise = "Noise s.d.:" if results.use_t else "Noise s.d. (known):"
    left = [
        ("Dep. Variable:", _one_line(results.model.endog_names)),
        ("Prior:", results.prior.label),
        ("No. Observations:", f"{results.nobs}" + " (weighted)" * results.model.weighted),
        ("Df Residuals:", f"{results.df_resid}"),
        ("Df Model:", f"{results.df_model}"),
    ]
    right = [
        ("R-squared:", f"{results.rsquared:.3f}"),
        ("Shrinkage:", f"{results.shrinkage:.1%}"),
        ("Effective coefficients:", f"{results.edf:.2f}"),
        (noise, _number(results.scale**0.5 if results.scale > 1e-270 else 0.0)),
        ("Prob (OLS F-statistic):", f"{results.f_pvalue:.3g}"),
    ]
    return [[*a, *b] for a, b in zip(left, right, strict=True)]


def _number(value: float) -> str:
    """Three or four digits, in eight characters or fewer."""
    size = abs(value)
    if not 1e-3 <= size < 1e7:
        return f"{value:.1e}" if 0 < size < np.inf else f"{value:g}"
    return f"{value:.{int(np.clip(3 - np.floor(np.log10(size)), 0, 4 + (size < 0.01)))}f}"


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class ShrinkSummary(Summary):
    """`tables` holds the overview and the coefficients, as statsmodels' SimpleTables."""

    def __init__(self, overview: Cells, coefficients: Cells, notes: list[str]) -> None:
        super().__init__()
        self._cells, self._notes = (overview, coefficients), notes
        self.tables = [_Table(overview, _TITLE, 0), _Table(coefficients, "", 2)]
        self.add_extra_txt([textwrap.fill(note, WIDTH, break_on_hyphens=False) for note in notes])

    def __repr__(self) -> str:
        return self.as_text()

    def as_text(self) -> str:
        overview, coefficients = self._cells
        lines = [_TITLE.center(WIDTH).rstrip(), "=" * WIDTH]
        for name, value, other_name, other_value in overview:
            left, right = f"{name} {value:>{38 - len(name)}}", f"{other_name:<26}{other_value:>12}"
            lines += [f"{left}   {right}"] if len(left) <= 39 else [left, right.rjust(WIDTH)]
        lines.append("=" * WIDTH)
        widths = [1 + max(map(len, column)) for column in zip(*coefficients, strict=True)][1:]
        room = WIDTH - sum(widths)
        spare = max(0, room - max(len(row[0]) for row in coefficients)) // len(widths)
        for i, (name, *numbers) in enumerate(coefficients):
            text = "".join(cell.rjust(w + spare) for cell, w in zip(numbers, widths, strict=True))
            fits = len(name) + len(text) <= WIDTH  # A long name gets a line of its own.
            lines += [name.ljust(WIDTH - len(text)) + text] if fits else [name, text.rjust(WIDTH)]
            lines += ["-" * WIDTH] * (i == 1)
        return "\n".join([*lines, "=" * WIDTH, "", self.extra_txt])

    def as_html(self) -> str:
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes)
        return "\n".join([*(table.as_html() for table in self.tables), notes])

    def as_latex(self) -> str:
        tables = (table.as_latex_tabular() for table in self.tables)
        return "\n\n".join([*tables, *map(_latex, self._notes)])

    def as_csv(self) -> str:
        parts = (table.as_csv() for table in self.tables)
        return "\n".join([*parts, _csv([[note] for note in self._notes])])


class _Table(SimpleTable):
    """A SimpleTable that escapes its cells, which statsmodels' does only in part."""

    def __init__(self, cells: Cells, title: str, header_rows: int) -> None:
        self._plain, self._header_rows = cells, header_rows
        super().__init__(**self._arguments(str), title=title)

    def _arguments(self, escape: Callable[[str], str]) -> dict[str, object]:
        cells = [[escape(cell) for cell in row] for row in self._plain]
        head, body = cells[: self._header_rows], cells[self._header_rows :]
        return {
            "data": [row[1:] for row in body],
            "stubs": [row[0] for row in body],
            "headers": ["\n".join(column) for column in zip(*head, strict=True)][1:],
            "data_aligns": "r" if head else "rlr",
            "ltx_fmt": {"replacements": {}},
        }

    def as_html(self, **formats: object) -> str:
        return SimpleTable(**self._arguments(html.escape), title=self.title).as_html(**formats)

    def as_latex_tabular(self, center: bool = True, **formats: object) -> str:
        return SimpleTable(**self._arguments(_latex)).as_latex_tabular(center, **formats)

    def as_csv(self, **formats: object) -> str:
        return _csv(self._plain)


def _latex(text: str) -> str:
    return "".join(_LATEX.get(c, c) for c in text)


def _csv(rows: Cells) -> str:
    """A spreadsheet would run a cell that begins with = + - or @, so a quote mark goes first."""

    def inert(cell: str) -> str:
        risky = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
        return "'" + cell if risky else cell

    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([inert(cell) for cell in row] for row in rows)
    return out.getvalue()
