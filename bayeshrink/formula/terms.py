"""The algebra of terms: patsy's grammar and meanings, plus R's `.` and lme4's bars.

patsy's own parser recurses once for each `+`, and expands `.^5` before its size can be checked.
This one loops over sums, stops at the column limit, and sees the spellings that must be refused.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from ..errors import FormulaError
from .limits import LIMIT, WIDEST
from .tokens import Atom, arithmetic, column_atom, split, tokenize

Term = tuple[Atom, ...]

BAR_SPELLING = "A pooled term is written as in (1|g) or (x|g), with one bar and its own brackets."


@dataclass(frozen=True, kw_only=True)
class Bar(Atom):
    """A pooled term: effects that differ by the levels of a group. To the algebra, an atom."""

    effects: list[Term] = field(compare=False)
    group: Term = field(compare=False)
    correlated: bool = field(compare=False)


@dataclass
class Terms:
    """Terms in order of appearance. `intercept` is None unless the text says 0 or 1."""

    terms: dict[frozenset[Atom], Term] = field(default_factory=dict)
    intercept: bool | None = None

    def add(self, terms: Iterable[Term]) -> "Terms":
        for term in terms:
            self.terms.setdefault(frozenset(term), term)
            if len(self.terms) > WIDEST:
                raise FormulaError(
                    f"At the term {term_name(term)!r}, the formula expands past {LIMIT}. "
                    "Use fewer terms or interactions."
                )
        return self

    def listed(self) -> list[Term]:
        return list(self.terms.values())

    def with_intercept(self) -> list[Term]:
        """The terms, after the intercept unless the text removes it."""
        return self.listed() if self.intercept is False else [(), *self.listed()]


def term_name(term: Term) -> str:
    return ":".join(atom.name for atom in term) or "Intercept"


def split_formula(formula: str, columns: Collection[str]) -> tuple[Atom, list[str | Atom]]:
    """The response, and the tokens of the right side. As in R, the left side is arithmetic."""
    left, *right = split(formula, "~")
    if len(right) != 1 or not left.strip():
        raise FormulaError(f"A formula reads 'response ~ terms', with one '~'; got {formula!r}.")
    return arithmetic(left, columns), list(tokenize(right[0], columns))


class Parser:
    """Recursive descent. From loosest to tightest: bars, + and -, * and /, :, **."""

    def __init__(self, tokens: Iterable[str | Atom], dot: Sequence[str]) -> None:
        self.tokens: list[str | Atom] = [*tokens, "the end"]
        self.at, self.dot, self.has_dot = 0, dot, "." in self.tokens

    def parse(self) -> Terms:
        try:
            terms = self._sum()
        except RecursionError:
            raise FormulaError("The formula nests too many parentheses.") from None
        if self._take("|", "||"):
            raise FormulaError(
                f"The formula has a bar outside brackets. {BAR_SPELLING} For a fixed effect of "
                "each level, add the factor: y ~ x + C(g). For 'or', write I(a | b)."
            )
        self._expect("the end")
        return terms

    def _take(self, *wanted: str) -> str | None:
        token = self.tokens[self.at]
        if isinstance(token, str) and token in wanted:
            self.at += 1
            return token
        return None

    def _expect(self, wanted: str) -> None:
        if not self._take(wanted):
            raise self._unexpected(wanted)

    def _unexpected(self, wanted: str) -> FormulaError:
        found, before = (
            token.name if isinstance(token, Atom) else token
            for token in (self.tokens[self.at], self.tokens[self.at - 1] if self.at else "~")
        )
        found = found if found == "the end" else repr(found)
        hint = f" {BAR_SPELLING}" if {"|", "||"} & {*self.tokens[self.at - 1 : self.at + 1]} else ""
        return FormulaError(f"After {before!r} the formula needs {wanted}, but has {found}.{hint}")

    def _sum(self) -> Terms:
        total = self._signed()
        while operator := self._take("+", "-"):
            literal = self.tokens[self.at] if self.tokens[self.at] in ("0", "1") else None
            right = self._signed()
            if literal and right.intercept is not None:
                total.intercept = (literal == "1") == (operator == "+")
            elif right.intercept:
                total.intercept = operator == "+"
            elif right.intercept is False and not right.terms:  # R's "x + -1"
                total.intercept = operator == "-"
            if operator == "+":
                total.add(right.listed())
            else:
                self._remove(total, right)
        return total

    def _remove(self, total: Terms, right: Terms) -> None:
        removed = [total.terms.pop(key, None) for key in right.terms]
        outside_dot = self.has_dot and all(len(t) == 1 and t[0].column for t in right.listed())
        if removed and not any(removed) and not outside_dot:
            name = term_name(right.listed()[0])
            raise FormulaError(
                f"'- {name}' removes a term that is not in the model. "
                f"To subtract it from a column x, write I(x - {name})."
            )

    def _signed(self) -> Terms:
        while self._take("+"):
            pass
        if not self._take("-"):
            return self._product()
        literal = self._take("0", "1")
        if not literal:
            raise self._unexpected("0 or 1 (to negate a column x, write I(-x))")
        return Terms(intercept=literal == "0")

    def _product(self) -> Terms:
        left = self._interaction()
        while operator := self._take("*", "/"):
            right = self._interaction()
            _refuse_arithmetic(left, operator, right)
            if operator == "*":
                new = [*right.listed(), *_cross(left, right).listed()]
            else:
                nest = tuple(dict.fromkeys(atom for term in left.listed() for atom in term))
                new = _cross(Terms().add([nest]), right).listed()
            left = Terms().add(left.listed()).add(new)
        return left

    def _interaction(self) -> Terms:
        left = self._power()
        while self._take(":"):
            right = self._power()
            _refuse_arithmetic(left, ":", right)
            left = _cross(left, right)
        return left

    def _power(self) -> Terms:
        base = self._primary()
        while self._take("**"):
            power = self.tokens[self.at]
            if len(base.terms) == 1 and power not in ("(", "the end"):
                name = term_name(base.listed()[0]).replace(":", " * ")
                shown = power.name if isinstance(power, Atom) else "-1" if power == "-" else power
                raise FormulaError(
                    f"In a formula, a power of the single term {name!r} is that term again. "
                    f"For arithmetic, write I({name} ** {shown})."
                )
            if not (isinstance(power, str) and power.isdecimal() and int(power[:9]) > 0):
                raise self._unexpected("a positive whole number")
            self.at += 1
            _refuse_arithmetic(base, "**", Terms())
            total, top = Terms().add(base.listed()), base
            for _ in range(1, min(int(power[:9]), len(base.terms))):
                top = _cross(base, top)
                total.add(top.listed())
            base = total
        return base

    def _primary(self) -> Terms:
        token = self.tokens[self.at]
        if isinstance(token, Atom):
            self.at += 1
            return Terms({frozenset([token]): (token,)})
        if self._take("0", "1"):
            return Terms(intercept=token == "1")
        if self._take("."):
            return Terms().add((column_atom(name),) for name in self.dot)
        if self._take("("):
            inner = self._sum()
            if bar := self._take("|", "||"):
                return self._pooled(inner, bar)
            self._expect(")")
            return inner
        raise self._unexpected("a term (arithmetic goes inside I(), as in I(2 * x))")

    def _pooled(self, left: Terms, bar: str) -> Terms:
        """A Bar for each term on the right, so that (1|a/b) is (1|a) + (1|a:b)."""
        effects, groups = left.with_intercept(), self._product().listed()
        shown = ["0"] * (left.intercept is False) + [term_name(term) for term in left.listed()]
        start = f"({' + '.join(shown) or '1'}{bar}"
        names = [f"{start}{term_name(group)})" for group in groups]
        if not (effects and groups and self._take(")")):
            raise FormulaError(
                f"Cannot read the term that begins '{(names or [start])[0].removesuffix(')')}'. "
                f"{BAR_SPELLING} Effects go on the left, and a group on the right; for two "
                "groups, write (1|a) + (1|b)."
            )
        shared = sorted(sorted(atom.code for atom in term) for term in effects)
        codes = [f"{shared}{bar}{sorted(atom.code for atom in group)}" for group in groups]
        return Terms().add(
            (Bar(code, name, effects=effects, group=group, correlated=bar == "|"),)
            for code, name, group in zip(codes, names, groups, strict=True)
        )


def _cross(left: Terms, right: Terms) -> Terms:
    pairs = ((a, b) for a in left.terms.values() for b in right.terms.values())
    return Terms().add(tuple(dict.fromkeys(a + b)) for a, b in pairs)


def _refuse_arithmetic(left: Terms, operator: str, right: Terms) -> None:
    if any(
        side.intercept or (side.intercept is False and not side.terms) for side in (left, right)
    ):
        raise FormulaError(
            f"0 and 1 stand for the intercept, and cannot take part in {operator!r}. "
            "Arithmetic goes inside I(), as in I(1 / x)."
        )
    if len(left.terms) == 1 and left.terms.keys() == right.terms.keys():
        name = term_name(left.listed()[0])
        raise FormulaError(
            f"In a formula, {name}{operator}{name} is just {name!r}. "
            f"For its square, write I({name} ** 2)."
        )
