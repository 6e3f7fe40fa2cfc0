"""What a user asks for, and what the rows can say of it."""

from dataclasses import dataclass
from enum import Enum, auto

from ..arrays import Array
from .linear.least_squares import LeastSquares
from .priors.builtin import Prior
from .priors.canonical import Submodel
from .structure import Terms

_DUMMY_TRAP = 2  # So few columns beyond the distinct rows are a coding that repeats itself.


@dataclass(frozen=True)
class Problem:
    """Everything about a model but its rows. A `prior` of None asks for the default."""

    terms: Terms
    prior: Prior | None
    toward: Submodel | None
    center: Array
    sigma: float | None
    structured: bool = False  # It has pooled terms or curves.
    noise: str = "normal"
    variance: str | None = None  # A formula's right side, or "mean".

    @property
    def models_noise(self) -> bool:
        return self.noise != "normal" or self.variance is not None

    @property
    def beyond_theory(self) -> str | None:
        """What puts the model outside the paper's theory, whatever its prior."""
        if self.structured:
            return "a pooled term" if self.terms.structure.pooled else "a curve"
        if self.models_noise:
            return "t noise" if self.variance is None else "unequal variances"
        return None


class Case(Enum):
    """How a fit is degenerate, if it is. This is the one place where that is decided."""

    REGULAR = auto()
    EXACT = auto()  # There is no noise: the residuals are zero, though they need not have been.
    SATURATED = auto()  # Any response would have been fitted exactly, so the noise is unseen.
    WIDE = auto()  # The noise is seen or known, but there are more columns than distinct rows.

    @staticmethod
    def of(problem: Problem, ls: LeastSquares, proper: bool) -> "Case":
        if problem.sigma is None:
            only_repeats = (ls.distinct <= ls.rank or ls.n <= ls.p) and not ls.featureless
            # Least squares takes it as proof of no noise that half the rows repeat exactly.
            convincing = not proper and ls.df >= ls.rank and ls.n > ls.p
            if ls.df == 0 or (ls.exact and only_repeats and not convincing):
                return Case.SATURATED
            if ls.exact:
                return Case.EXACT
        return Case.WIDE if ls.p > ls.n or _outnumber_rows(problem.terms, ls) else Case.REGULAR


def _outnumber_rows(terms: Terms, ls: LeastSquares) -> bool:
    """Whether the numeric columns outnumber the distinct rows. Empty cells are not to count."""
    most = ls.distinct + _DUMMY_TRAP
    return ls.p > most and sum(len(t.columns) for t in terms.structure.ordinary if t.numeric) > most
