"""A formula's text as factors bound to the data, and the terms that they make. No row is read."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..errors import FormulaError
from .binding import Bound, Scope, bind
from .terms import BAR_SPELLING, Bar, Parser, Term, Terms, split_formula, term_name
from .tokens import Atom, arguments, arithmetic, tokenize

_CURVE_SPELLING = "Write s(x), s(x, by=g) or s(x1, x2)."

# What a formula that failed may hold, and what to write in its place.
_HABITS = {
    r"cbind\(": "For R's cbind(y1, y2) ~, fit one response at a time. On the right, write a + b.",
    r"relevel\(": "For R's relevel(g, 'b'), write C(g, Treatment('b')).",
    r"C\(.*\bbase\s*=": "For R's C(g, base=2), name the level: C(g, Treatment('b')).",
    r"contr\.\w": "For R's contr.sum, contr.treatment, contr.poly and contr.helmert, write "
    "C(g, Sum), C(g, Treatment), C(g, Poly) and C(g, Helmert).",
    r"is\.na\(": "For R's is.na(x), write x.isna(), and for !is.na(x), x.notna().",
    r"c\([^)]*\d:\s*\d": "For R's 1:3, write range(1, 4).",
    r"(?:mean|sd|median|lag|cut|as\.numeric)\(": "For R's mean(x), sd(x), median(x), lag(x), "
    "cut(x, 3) and as.numeric(x), write x.mean(), x.std(), x.median(), x.shift(), pd.cut(x, 3) and "
    "x.astype(float).",
    r"\w+::": "Leave out R's package names: write ns(x, 3) for splines::ns(x, 3).",
    r"\w* ?%%|!\w": "For R's a %% b and !a, write I(a % b) and I(~a).",
    r"\w*%in%": "For R's a %in% b, write b:a as a term, or a.isin(b) inside one.",
    r"\(\s*[01]\s*[\\!;,/]\s*\w+\s*\)|[\[{]\s*[01]\s*\|": BAR_SPELLING,
}
_UNKNOWN_NAMES = {
    r"no column '[TF]'": "For R's T and F, write True and False.",
    r"calls 's'": f"A curve is a term of its own, on the right side. {_CURVE_SPELLING}",
}


class PooledReading(NamedTuple):
    name: str
    effects: list[list[int]]
    group: list[int]
    correlated: bool


class CurveReading(NamedTuple):
    name: str
    inputs: list[int]
    by: int | None


class Reading:
    """Everything but the response and the offsets refers to `factors` by position.

    Args:
        roles: The columns of the weights, the subset and the index, which `.` leaves out.
    """

    def __init__(self, formula: str, variance: Any, scope: Scope, roles: Sequence[str]) -> None:
        self.factors: list[Bound] = []
        self.offsets: list[Bound] = []
        self.pooled: list[PooledReading] = []
        self.curves: list[CurveReading] = []
        self.variance: list[list[int]] = []
        self._scope = scope
        self._terms: list[tuple[list[int], bool]] = []  # With whether the formula writes it out.
        self._bound: dict[Atom, Bound] = {}
        self._position: dict[tuple[Atom, bool], int] = {}
        try:
            self._left, tokens = split_formula(formula, scope.columns)
            self.response = bind(self._left, scope)
            self._taken = {*self.response.expression.columns, *roles}
            self._read_mean(tokens)
        except FormulaError as error:
            raise FormulaError(f"{error}{self._hint(formula, error)}") from error.__cause__
        if not self._terms:
            raise FormulaError(f"The formula {formula!r} leaves no coefficient to fit.")
        try:
            self._read_variance(variance)
        except FormulaError as error:
            hint = self._hint(str(variance), error)
            raise FormulaError(f"In variance={variance!r}: {error}{hint}") from error.__cause__

    def terms(self, categorical: list[bool]) -> list[list[int]]:
        """The ordinary terms, each once. `categorical` says which factors proved to have levels.

        A curve's straight part is spelled as the formula has it elsewhere, such as C(g, Sum) for g.
        """

        def meaning(i: int) -> tuple[Any, ...]:
            code = self.factors[i].expression
            return code.source, *code.columns, repr(code.values), categorical[i]

        if not self.curves:
            return [term for term, _ in self._terms]
        spelled = {meaning(i): i for term, written in self._terms if written for i in term}
        terms: dict[frozenset[int], list[int]] = {}
        for term, written in self._terms:
            term = term if written else [spelled.setdefault(meaning(i), i) for i in term]
            terms.setdefault(frozenset(term), term)
        return list(terms.values())

    def _parse(self, tokens: list[str | Atom]) -> Terms:
        dot = [name for name in self._scope.columns if name not in self._taken]
        return Parser(tokens, dot).parse()

    def _read_mean(self, tokens: list[str | Atom]) -> None:
        right = self._parse(tokens)
        bars = [atom for term in right.listed() for atom in term if isinstance(atom, Bar)]
        groups = [self._bind(atom, bar.name) for bar in bars for atom in bar.group]
        if groups and "." in tokens:  # As a factor too, a group would leave nothing to pool.
            self._taken.update(name for group in groups for name in group.expression.columns)
            right = self._parse(tokens)
        for term in right.with_intercept():
            atom = term[0] if len(term) == 1 and term[0].column is None else None
            if isinstance(atom, Bar):
                effects = [self._plain(each, atom.name) for each in atom.effects]
                group = self._plain(atom.group, atom.name, pooled=True)
                self.pooled.append(PooledReading(atom.name, effects, group, atom.correlated))
            elif atom and (texts := self._curve_arguments(atom)):
                self._read_curve(atom.name, texts)
            elif atom and self._bind(atom, atom.name).offset:
                self.offsets.append(self._bound[atom])
            else:
                self._terms.append((self._plain(term, term_name(term)), True))

    def _curve_arguments(self, atom: Atom) -> list[str] | None:
        texts = arguments(atom, "s")
        return None if texts is None or callable(self._scope.namespace.get("s")) else texts

    def _read_curve(self, name: str, texts: list[str]) -> None:
        atoms: dict[str, list[Atom]] = {"": [], "by": []}
        for text in filter(str.strip, texts):
            keyword = re.match(r"\s*(\w+)\s*=(?!=)", text)
            option, value = (keyword[1], text[keyword.end() :]) if keyword else ("", text)
            if option not in atoms:
                raise FormulaError(
                    f"In {name!r}, s() takes no {option}=: the basis is built in, and the data "
                    f"decide how far the curve bends. {_CURVE_SPELLING}"
                )
            atoms[option].append(arithmetic(value, self._scope.columns))
        inputs, by = (self._plain(tuple(each), name) for each in atoms.values())
        if not inputs or len({*inputs, *by}) < len(inputs + by) or len(by) > 1:
            raise FormulaError(
                f"{name!r} needs distinct inputs, and at most one by=. {_CURVE_SPELLING}"
            )
        curve = CurveReading(name, inputs, by[0] if by else None)
        if not any({*other.inputs} == {*inputs} and other.by == curve.by for other in self.curves):
            self.curves.append(curve)
        self._terms += [(term, False) for term in (by, *([*by, i] for i in inputs)) if term]

    def _read_variance(self, text: Any) -> None:
        if text is None:
            return
        if not isinstance(text, str):
            raise FormulaError("it must be 'mean', or a formula's right side such as 'x + g'.")
        right = self._parse(list(tokenize(text.strip().removeprefix("~"), self._scope.columns)))
        for atom in (atom for term in right.listed() for atom in term):
            if isinstance(atom, Bar) or self._curve_arguments(atom):
                raise FormulaError(
                    f"it cannot have a pooled term or a curve, such as {atom.name!r}. Write C(g) "
                    "or ns(x, 3), which are shrunk there too."
                )
        self.variance = [self._plain(term, "the variance") for term in right.listed()]
        predictors = {i for term, _ in self._terms for i in term}  # Such as a lagged response.
        for i in {i for term in self.variance for i in term} - predictors:
            if set(self.factors[i].expression.columns) >= set(self.response.expression.columns):
                raise FormulaError("it uses the response. For the fitted mean, pass 'mean'.")

    def _bind(self, atom: Atom, within: str) -> Bound:
        if atom not in self._bound:
            if isinstance(atom, Bar) or self._curve_arguments(atom):
                raise FormulaError(
                    f"{atom.name!r} must be a term of its own, and cannot be part of {within!r}. "
                    "For a curve in each level, write s(x, by=g); for a surface, s(x1, x2); for "
                    "pooled slopes, (x|g); and for curved ones, (poly(x, 2)|g)."
                )
            self._bound[atom] = bind(atom, self._scope)
        return self._bound[atom]

    def _plain(self, term: Term, within: str, pooled: bool = False) -> list[int]:
        """The positions of a term's factors, none of which may be special."""
        if term == (self._left,):
            raise FormulaError(
                f"The response {self._left.name!r} is also a predictor. Remove one of them."
            )
        for atom in term:
            if (atom, pooled) not in self._position:
                bound = self._bind(atom, within)
                if bound.offset:
                    raise FormulaError(f"An offset cannot interact, as it does in {within!r}.")
                self._position[atom, pooled] = len(self.factors)
                if pooled:  # Bound afresh, since an expression learns into its own memory.
                    bound = replace(bind(atom, self._scope), pooled=True)
                self.factors.append(bound)
        return [self._position[atom, pooled] for atom in term]

    def _hint(self, text: str, error: FormulaError) -> str:
        """The spelling that a formula which failed may have needed."""
        for unknown, remedy in _UNKNOWN_NAMES.items():
            if re.search(unknown, str(error)):
                return f" {remedy}"
        for habit, remedy in _HABITS.items():
            if re.search(rf"(?<![\w.]){habit}", text) and remedy not in str(error):
                return f" {remedy}"
        for name in self._scope.columns:
            if len(name) > 1 and name in text and not name.replace(".", "_").isidentifier():
                if not any(f"{mark}{name}{mark}" in text for mark in "`'\""):
                    return f" To use the column {name!r}, put its name in backticks: `{name}`."
        return ""
