"""From least squares and the user's choices to a posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import TooFewRows
from .linear.least_squares import LeastSquares
from .posterior.rotated import Posterior
from .priors.builtin import Prior
from .priors.canonical import Canonical, Group
from .priors.mixture import ScaleMixture


@dataclass(frozen=True)
class Submodel:
    """The columns left unshrunk, and whether the constant is too, where the model spans it."""

    columns: Sequence[int]
    constant: bool


@dataclass(frozen=True)
class Problem:
    """Everything about a model but its rows."""

    names: Sequence[str]
    groups: Callable[[], Sequence[Group]]  # Only some priors ask, and it can be costly.
    prior: Prior
    toward: Submodel | None
    center: Array
    sigma: float | None


@dataclass(frozen=True)
class Fit:
    problem: Problem
    ls: LeastSquares
    canonical: Canonical
    posterior: Posterior
    why_flat: str | None  # The reason, if nothing was shrunk.


def solve(problem: Problem, ls: LeastSquares) -> Fit:
    prior, estimated = problem.prior, problem.sigma is None
    # Only the constant stays free by default, unless that would leave two of three to shrink.
    toward = problem.toward or Submodel((), constant=prior.proper or ls.rank != 3)
    noiseless = estimated and ls.df > 0 and ls.exact and not (prior.proper and ls.saturated)

    def canonical_form(keep_all: bool) -> Canonical:
        columns, constant = toward.columns, toward.constant
        return Canonical(
            ls, problem.names, problem.groups, columns, constant, keep_all, not estimated
        )

    if estimated and not prior.proper and ls.saturated and (ls.df < ls.rank or ls.p >= ls.n):
        raise _too_few_rows(ls, 'Use more rows, fewer terms, or prior="ridge".')
    canonical = canonical_form(prior.proper)
    if estimated and canonical.p0 == ls.n:
        raise _too_few_rows(ls, "Use more rows, or leave fewer terms unshrunk.")

    mixture = prior.mixture(canonical) if canonical.d else "no coefficient is left to shrink"
    if isinstance(mixture, ScaleMixture) and not mixture.seen:
        mixture = "the columns to shrink add nothing to the others"
    elif isinstance(mixture, ScaleMixture) and mixture.log_density and noiseless:
        mixture = "the fit is exact, which leaves no noise to shrink against"
    why_flat = mixture if isinstance(mixture, str) else None
    if isinstance(mixture, str):
        canonical = canonical_form(keep_all=False) if prior.proper else canonical
        mixture = ScaleMixture.flat(canonical.axes())
    center = np.zeros(ls.p) if why_flat else canonical.aliasing.reduce(problem.center)
    posterior = Posterior(canonical, mixture, center, problem.sigma)
    return Fit(problem, ls, canonical, posterior, why_flat)


def _too_few_rows(ls: LeastSquares, remedy: str) -> TooFewRows:
    repeats = f" ({ls.df} repeated)" if ls.df else ""
    return TooFewRows(
        f"Too few rows: {ls.n}{repeats} for {ls.p} coefficients leaves no residual degrees "
        f"of freedom from which to estimate the noise. {remedy}"
    )
