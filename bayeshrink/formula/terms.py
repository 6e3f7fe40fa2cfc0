"""The algebra of terms: patsy's grammar and meanings, plus R's `.`.

patsy's own parser recurses once for each `+`, and expands `.^5` before its size can be checked.
This one loops over sums, stops at the column limit, and sees the spellings that must be refused.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..errors import FormulaError
from .tokens import Atom, column_atom, tokenize

MAX_COLUMNS = 6000

Term = tuple[Atom, ...]


@dataclass
class Terms:
    """Terms in order of appearance. `intercept` is None unless the text says 0 or 1."""

    terms: dict[frozenset[Atom], Term] = field(default_factory=dict)
    intercept: bool | None = None

    def add(self, terms: Iterable[Term]) -> "Terms":
        for term in terms:
            self.terms.setdefault(frozenset(term), term)
            if len(self.terms) > MAX_COLUMNS:
                raise FormulaError(
                    f"The formula expands past the limit of {MAX_COLUMNS:,} design columns, "
                    f"at the term {term_name(term)!r}. Use fewer terms or interactions."
                )
        return self

    def listed(self) -> list[Term]:
        return list(self.terms.values())


def term_name(term: Term) -> str:
    return ":".join(atom.name for atom in term) or "Intercept"


def split_formula(formula: str, columns: Sequence[str]) -> tuple[Atom, list[str | Atom]]:
    """The response, and the tokens of the right side."""
    tokens = list(tokenize(formula, set(columns)))
    if tokens.count("~") != 1 or tokens[0] == "~":
        raise FormulaError(f"A formula reads 'response ~ terms', with one '~'; got {formula!r}.")
    split = tokens.index("~")
    left = [token for token in tokens[:split] if token not in ("(", ")")]
    if len(left) != 1 or not isinstance(left[0], Atom):
        written = " ".join(t.name if isinstance(t, Atom) else t for t in tokens[:split])
        raise FormulaError(
            f"The left side must be one response, but is {written!r}. "
            f"For arithmetic, write I({written})."
        )
    return left[0], tokens[split + 1 :]


class Parser:
    """Recursive descent. From loosest to tightest: + and -, * and /, :, **."""

    def __init__(self, tokens: Iterable[str | Atom], dot: Sequence[str]) -> None:
        self.tokens: list[str | Atom] = [*tokens, "the end"]
        self.at, self.dot, self.has_dot = 0, dot, "." in self.tokens

    def parse(self) -> Terms:
        try:
            terms = self._sum()
        except RecursionError:
            raise FormulaError("The formula nests too many parentheses.") from None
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
        return FormulaError(f"After {before!r} the formula needs {wanted}, but has {found}.")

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
            self._expect(")")
            return inner
        raise self._unexpected("a term (arithmetic goes inside I(), as in I(2 * x))")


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
