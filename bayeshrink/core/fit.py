"""From least squares and the user's choices to a posterior."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..errors import DataError, TooFewRows
from .linear.aliasing import Aliasing
from .linear.inference import Inference
from .linear.least_squares import LeastSquares
from .posterior.posterior import Basis, Posterior
from .posterior.rotated import Rotated
from .priors.builtin import Prior
from .priors.canonical import Canonical, Submodel, canonical_form
from .priors.mixture import ScaleMixture
from .priors.span import span_form
from .structure import Terms


@dataclass(frozen=True)
class Problem:
    """Everything about a model but its rows."""

    terms: Terms
    prior: Prior
    toward: Submodel | None
    center: Array
    sigma: float | None


class Case(Enum):
    """What the rows can say of the noise. This is the one place where that is decided."""

    REGULAR = auto()  # They estimate it, or it is known.
    EXACT = auto()  # There is none: the residuals are zero, though they need not have been.
    SATURATED = auto()  # Nothing: any response would have been fitted exactly.

    @staticmethod
    def of(ls: LeastSquares, proper: bool, sigma: float | None) -> "Case":
        if sigma is not None:
            return Case.REGULAR
        only_repeats = (ls.distinct <= ls.rank or ls.n <= ls.p) and not ls.featureless
        # Least squares takes it as proof of no noise that half the rows, or more, repeat exactly.
        convincing = not proper and ls.df >= ls.rank and ls.n > ls.p
        if ls.df == 0 or (ls.exact and only_repeats and not convincing):
            return Case.SATURATED
        return Case.EXACT if ls.exact else Case.REGULAR


@dataclass(frozen=True)
class Fit:
    problem: Problem
    ls: LeastSquares
    case: Case
    canonical: Canonical
    rotated: Rotated
    why_flat: str | None  # The reason, if nothing was shrunk.

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.rotated, Basis(), self.ls.p)

    @property
    def aliasing(self) -> Aliasing:
        """Of the posterior. Under a proper prior it has fewer aliased columns than `ls`."""
        return self.canonical.aliasing

    @property
    def has_ols(self) -> bool:
        return self.case is not Case.SATURATED

    @property
    def ols_sigma(self) -> float:
        """NaN where least squares does not exist."""
        return self.problem.sigma or (np.sqrt(self.ls.rss / self.ls.df) if self.has_ols else np.nan)

    @property
    def ols_df(self) -> float:
        """Infinite if sigma is known."""
        return self.ls.df if self.problem.sigma is None else np.inf

    @cached_property
    def inference(self) -> Inference:
        """Least squares', which holds under any prior. It is all NaN where there is none."""
        ls = self.ls
        if not self.has_ols:
            nothing = np.full(ls.p, np.nan)
            return Inference(nothing, nothing[:, None], np.nan, self.aliasing)
        return Inference(ls.params, self.ols_sigma * ls.basis, self.ols_df, ls.aliasing)

    def require_ols(self, what: str) -> None:
        if not self.has_ols:
            raise DataError(
                f"{what} needs least squares, which does not exist here: {self.ls.n} rows for "
                f"{self.ls.p} coefficients leave no residual degrees of freedom. Use loo() to "
                "judge the fit."
            )


def solve(problem: Problem, ls: LeastSquares) -> Fit:
    prior, sigma = problem.prior, problem.sigma
    case = Case.of(ls, prior.proper, sigma)
    if case is Case.SATURATED and not prior.proper:
        raise _too_few_rows(ls, 'Use more rows, fewer terms, or prior="ridge".')
    # Only the constant stays free by default, unless that would leave two of three to shrink.
    toward = problem.toward or Submodel((), constant=prior.proper or ls.rank != 3)

    def form(center: Array, proper: bool) -> Canonical:
        if toward.span is not None:
            return span_form(ls, problem.terms, toward.span, center, sigma is not None)
        return canonical_form(ls, problem.terms, toward, center, proper, sigma is not None)

    canonical = form(problem.center, prior.proper)
    if sigma is None and canonical.p0 == ls.n:
        raise _too_few_rows(ls, "Use more rows, or leave fewer terms unshrunk.")

    mixture = _mixture(prior, canonical, case)
    why_flat = mixture if isinstance(mixture, str) else None
    if isinstance(mixture, str):
        if prior.proper or problem.center.any():
            canonical = form(np.zeros(ls.p), proper=False)
        mixture = ScaleMixture.flat(canonical.axes())
    # In a saturated fit, rows beyond the rank repeat others, and must not drive g to infinity.
    repeats = case is Case.SATURATED and mixture.log_density is not None
    df = 0 if repeats else ls.n - canonical.p0 - mixture.axes.seen
    return Fit(problem, ls, case, canonical, Rotated(canonical, mixture, df, sigma), why_flat)


def _mixture(prior: Prior, canonical: Canonical, case: Case) -> ScaleMixture | str:
    """The prior for these rows, or why nothing is shrunk."""
    mixture = prior.mixture(canonical) if canonical.d else "no coefficient is left to shrink"
    if isinstance(mixture, str):
        return mixture
    if not mixture.seen:
        return "the columns to shrink add nothing to the others"
    if mixture.log_density and case is Case.EXACT:
        return "the fit is exact, which leaves no noise to shrink against"
    return mixture


def _too_few_rows(ls: LeastSquares, remedy: str) -> TooFewRows:
    repeats = f" ({ls.df} repeated)" if ls.df else ""
    return TooFewRows(
        f"Too few rows: {ls.n}{repeats} for {ls.p} coefficients leaves no residual degrees "
        f"of freedom from which to estimate the noise. {remedy}"
    )
