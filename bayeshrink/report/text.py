"""Numbers and users' names as text, in every format."""

import csv
import io
import math
import re
import textwrap

WIDTH = 80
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


def number(value: float) -> str:
    """Two to four digits, or all those before the point. Extreme values get an exponent."""
    size = abs(float(f"{value:.3e}"))  # Rounded, so that 0.99999 is written as 1 is.
    if not 0 < size < math.inf:
        return f"{value + 0.0:g}"  # Adding zero removes the sign of -0.
    if not 1e-4 <= size < 1e7:
        return f"{value:.2e}"
    decimals = min(max(3 - math.floor(math.log10(size)), 0), 5 if size < 0.01 else 4)
    return f"{value:.{decimals}f}"


def percent(share: float) -> str:
    """A share that is small but not zero is not written as zero."""
    return f"{share:.1%}" if not share or abs(share) >= 5e-4 else f"{100 * share:.1g}%"


def coverage(alpha: float) -> str:
    return f"{100 * (1 - alpha):.10g}%"


def one_line(text: str) -> str:
    """Line breaks and other control characters, spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def justified(left: str, right: str) -> str:
    """Where the two do not fit on one line, the left part gets lines of its own."""
    if len(left) + len(right) <= WIDTH:
        return left + right.rjust(WIDTH - len(left))
    return f"{wrap(left, '  ')}\n{right:>{WIDTH}}"


def latex(text: str) -> str:
    return "".join(_LATEX.get(c, c) for c in text)


def to_csv(rows: list[list[str]]) -> str:
    """A spreadsheet would run a cell that begins with = + - or @, so a quote mark goes first."""

    def inert(cell: str) -> str:
        risky = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
        return "'" + cell if risky else cell

    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([inert(cell) for cell in row] for row in rows)
    return out.getvalue()
