"""A formula's text as operators and factors, with R's spellings turned into Python's."""

import keyword
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from tokenize import TokenError

from patsy import EvalFactor

from ..errors import FormulaError

_NAME = r"[^\W\d]\w*(?:\.\w+)*"
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<string>[rRbBuU]?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"))
    | (?P<quoted>`[^`]+`)
    | (?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)
    | (?P<name>{_NAME})
    | (?P<symbol>\*\*|//|[<>=!]=|<<|>>|\S)
    )""",
    re.VERBOSE,
)
_OPERATORS = {"~", "+", "-", "*", "/", ":", "**", "^", ")"}
_R_CALLS = {"as.factor": "factor"}
_EXPRESSION_WORDS = {"and", "or", "not", "in", "is", "if", "else", "True", "False", "None"}


@dataclass(frozen=True)
class Atom:
    """A factor as written. Two spellings of the same column are one factor."""

    code: str  # Python source, with Q('...') for awkward column names.
    name: str = field(compare=False)  # As it appears in coefficient names.
    column: str | None = field(default=None, compare=False)  # Set if it is just a column.


def column_atom(column: str, name: str | None = None) -> Atom:
    code = f"Q({column!r})"
    if name is None or name == "Intercept":
        plain = re.fullmatch(_NAME, column) and column != "Intercept"
        name = column if plain else code
    return Atom(code, name, column)


def tokenize(text: str, columns: Collection[str]) -> Iterator[str | Atom]:
    """Yield operators, parentheses, numbers and "." as strings, and factors as atoms."""
    matches, i = list(_TOKEN.finditer(text)), 0
    words = [match.group().lstrip() for match in matches]
    while i < len(words):
        if words[i] in _OPERATORS or words[i] == "(":
            yield "**" if words[i] == "^" else words[i]
            i += 1
            continue
        start, depth = i, 0
        while i < len(words) and (depth or words[i] not in _OPERATORS):
            depth += (words[i] in ("(", "[", "{")) - (words[i] in (")", "]", "}"))
            i += 1
        written = text[matches[start].start() : matches[i - 1].end()].strip()
        if depth:
            raise FormulaError(f"The brackets in {written!r} do not match.")
        if written == "." or (i == start + 1 and matches[start].lastgroup == "number"):
            yield written
        else:
            yield _atom(written, matches[start:i], columns)


def _atom(written: str, matches: list[re.Match[str]], columns: Collection[str]) -> Atom:
    kinds = [match.lastgroup for match in matches]
    if written in columns and set(kinds) <= {"name", "number"}:
        return column_atom(written)
    if kinds == ["quoted"] and written[1:-1] in columns:
        return column_atom(written[1:-1])
    shown, code = [], []
    words = [match.group().lstrip() for match in matches]
    if words[:2] == ["1", "|"]:
        raise FormulaError(f"There are no random effects, such as ({written}). Use a factor.")
    if "#" in words:
        raise FormulaError(f"Cannot read the term {written!r}: a formula takes no comments.")
    for kind, word, after in zip(kinds, words, [*words[1:], ""], strict=True):
        if kind == "quoted":
            shown.append(f"Q({word[1:-1]!r})")
        else:
            shown.append("**" if word == "^" else word)
        code.append(_quote(word, after, columns) if kind == "name" else shown[-1])
    try:
        name, source = (EvalFactor(" ".join(parts)).name() for parts in (shown, code))
    except (TokenError, SyntaxError, ValueError, AssertionError) as error:
        raise FormulaError(f"Cannot read the term {written!r}: {error}") from error
    if kinds == ["name", "symbol", "string", "symbol"] and words[:2] == ["Q", "("]:
        column = words[2][1:-1]
        if column in columns and "\\" not in column:
            return column_atom(column, name)
    return Atom(source, name)


def _quote(word: str, after: str, columns: Collection[str]) -> str:
    """Respell a name that Python would misread: `Sepal.Length`, `class`, `µg`, `as.factor`."""
    if after == "(" and word in _R_CALLS:
        return _R_CALLS[word]
    parts = word.split(".")
    for stop in range(len(parts) - (after in ("(", "=")), 0, -1):
        head = ".".join(parts[:stop])
        awkward = stop > 1 or keyword.iskeyword(head) or not head.isascii()
        if awkward and head in columns and head not in _EXPRESSION_WORDS:
            return ".".join([f"Q({head!r})", *parts[stop:]])
    return word
