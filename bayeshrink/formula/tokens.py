"""A formula's text as operators and factors, with R's spellings turned into Python's."""

import keyword
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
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
    | (?P<symbol>\*\*|//|\|\||[<>=!]=|<<|>>|\S)
    )""",
    re.VERBOSE,
)
_CALL = re.compile(r"(\w+)\s*\((.*)\)", re.DOTALL)
_PLAIN = re.compile(_NAME)
_OPERATORS = {"~", "+", "-", "*", "/", ":", "**", "^", "|", "||", ")"}
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_R_CALLS = {"as.factor": "factor"}
_EXPRESSION_WORDS = {"and", "or", "not", "in", "is", "if", "else", "True", "False", "None"}


@dataclass(frozen=True)
class Atom:
    """A factor as written. Two spellings of the same column are one factor."""

    code: str  # Python source, with Q('...') for awkward column names.
    name: str = field(compare=False)  # As it appears in coefficient names.
    column: str | None = field(default=None, compare=False)  # Set if it is just a column.
    written: str = field(default="", compare=False)  # Set if it is not.

    def __hash__(self) -> int:
        return hash(self.code)


def column_atom(column: str, name: str | None = None) -> Atom:
    code = f"Q({column!r})"
    if name is None or name == "Intercept":
        plain = _PLAIN.fullmatch(column) and column != "Intercept"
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
            depth += _DEPTH.get(words[i], 0)
            i += 1
        written = text[matches[start].start() : matches[i - 1].end()].strip()
        if depth:
            raise FormulaError(f"The brackets in {written!r} do not match.")
        if written == "." or (i == start + 1 and matches[start].lastgroup == "number"):
            yield written
        else:
            yield _atom(written, matches[start:i], columns)


def split(text: str, separator: str) -> list[str]:
    """Cut the text at each separator that is outside brackets and quotes."""
    parts, start, depth = [], 0, 0
    for match in _TOKEN.finditer(text):
        word = match.group().lstrip()
        depth += _DEPTH.get(word, 0)
        if word == separator and not depth:
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


def arithmetic(text: str, columns: Collection[str]) -> Atom:
    """One factor, from text in which + - * / and ^ have their usual meanings."""
    inner = [token for token in tokenize(text, columns) if token not in ("(", ")")]
    whole = list(tokenize(f"I({text})", columns)) if "(" in text or len(inner) > 1 else inner
    if len(whole) != 1 or not isinstance(whole[0], Atom):
        raise FormulaError(f"Cannot read {text.strip()!r} as a column or a function of columns.")
    return inner[0] if len(inner) == 1 and isinstance(inner[0], Atom) else whole[0]


def arguments(atom: Atom, function: str) -> list[str] | None:
    """The text of each argument, if the atom is a call of `function` and nothing more."""
    call = _CALL.fullmatch(atom.written)
    if not call or call[1] != function:
        return None
    depths = accumulate(_DEPTH.get(m.group().lstrip(), 0) for m in _TOKEN.finditer(call[2]))
    return None if min(depths, default=0) < 0 else split(call[2], ",")


def _atom(written: str, matches: list[re.Match[str]], columns: Collection[str]) -> Atom:
    kinds = [match.lastgroup for match in matches]
    if written in columns and set(kinds) <= {"name", "number"}:
        return column_atom(written)
    if kinds == ["quoted"] and written[1:-1] in columns:
        return column_atom(written[1:-1])
    shown, code = [], []
    words = [match.group().lstrip() for match in matches]
    if "#" in words:
        raise FormulaError(f"Cannot read the term {written!r}: a formula takes no comments.")
    if words[0] in ("[", "{") or len(split(written, ",")) > 1:
        raise FormulaError(f"{written!r} is a list, not a term. Terms are joined by +.")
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
    return Atom(source, name, written=written)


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
