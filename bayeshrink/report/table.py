"""A statsmodels table with headings that span columns, whose cells stay text in every format."""

import html
from collections.abc import Mapping

from statsmodels.iolib.table import SimpleTable

from .text import WIDTH, justified, latex, to_csv

Cells = list[list[str]]


class Table(SimpleTable):
    """Each row begins with its name. SimpleTable's own formats escape cells only in part.

    Args:
        groups: Headings, each with the number of columns that it spans. If there are any, the
            first row holds the columns' own headings.
    """

    def __init__(
        self, rows: Cells, groups: Mapping[str, int] | None = None, title: str = ""
    ) -> None:
        self.rows, self._groups = rows, groups or {}
        self._head, self._body = (rows[:1], rows[1:]) if groups else ([], rows)
        data, stubs = [row[1:] for row in self._body], [row[0] for row in self._body]
        super().__init__(data, rows[0][1:] if groups else None, stubs, title, data_aligns="r")

    def text_lines(self) -> list[str]:
        """A table with groups, spread over the width of the page."""
        name_width, *widths = (max(map(len, column)) for column in zip(*self.rows, strict=True))
        widths = [width + 1 for width in widths]
        widths[:3] = [max(width, 9) for width in widths[:3]]  # Room for the first heading.
        spare = max(0, WIDTH - name_width - sum(widths)) // len(widths)
        widths = [width + spare for width in widths]
        spanners, start = "", 0
        for name, count in self._groups.items():
            spanners += " " + f" {name} ".center(sum(widths[start : start + count]) - 1, "-")
            start += count
        heading, *body = (
            justified(name, "".join(map(str.rjust, cells, widths))) for name, *cells in self.rows
        )
        return [spanners.rjust(WIDTH), heading, "-" * WIDTH, *body]

    def as_text(self, **formats: object) -> str:
        return "\n".join(self.text_lines()) if self._groups else super().as_text(**formats)

    def as_html(self, **formats: object) -> str:
        def cells(tag: str, row: list[str]) -> str:
            return "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)

        lines = ['<table class="simpletable">']
        if self.title:
            lines.append(f"<caption>{html.escape(self.title)}</caption>")
        for row in self._head:
            spanners = "".join(
                f'<th colspan="{count}" style="text-align: center">{html.escape(name)}</th>'
                for name, count in self._groups.items()
            )
            lines.append(f"<thead><tr><th></th>{spanners}</tr><tr>{cells('th', row)}</tr></thead>")
        lines += [f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in self._body]
        return "\n".join([*lines, "</table>"])

    def as_latex_tabular(self, center: bool = True, **formats: object) -> str:
        """It needs the booktabs package, as statsmodels' tables do."""

        def line(row: list[str]) -> str:
            return " & ".join(map(latex, row)) + r" \\"

        aligns = "l" + "r" * sum(self._groups.values()) if self._groups else "lrlr"
        lines = [rf"\begin{{tabular}}{{{aligns}}}", r"\toprule"]
        for row in self._head:
            spanners = "".join(
                rf" & \multicolumn{{{count}}}{{c}}{{{latex(name)}}}"
                for name, count in self._groups.items()
            )
            lines += [spanners + r" \\", line(row), r"\midrule"]
        lines += [*map(line, self._body), r"\bottomrule", r"\end{tabular}"]
        return "\n".join([r"\begin{center}", *lines, r"\end{center}"] if center else lines)

    def as_csv(self, **formats: object) -> str:
        spanners = [name for name, count in self._groups.items() for _ in range(count)]
        return to_csv([["", *spanners], *self.rows] if spanners else self.rows)
