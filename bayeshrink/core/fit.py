"""From least squares and the user's choices to a posterior."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import DataError, ShrinkError, TooFewRows
from .block import Passes
from .hierarchy.fit import learn
from .learned_noise import FlexibleFit, FlexibleState, NoiseFit, NoiseState
from .linear.aliasing import Aliasing
from .linear.inference import Inference, Tests
from .linear.least_squares import LeastSquares
from .posterior.functionals import Functionals
from .posterior.posterior import Basis, Posterior
from .posterior.rotated import Rotated
from .priors.builtin import Flat, Flexible, Prior, Ridge, Stein
from .priors.canonical import Canonical, Submodel, aliasing_among, canonical_form
from .priors.mixture import ScaleMixture
from .priors.span import span_form
from .problem import Case, Problem
from .richer import Plain, Pooled, PooledState, Richer

_LACK = {
    Case.SATURATED: "no residual degrees of freedom",
    Case.WIDE: "more columns than distinct rows",
}


class States(NamedTuple):
    """A richer fit's state, and that of its flat fit if the one does not give the other."""

    own: Any = None
    flat: Any = None


@dataclass(frozen=True)
class Fit:
    problem: Problem
    ls: LeastSquares
    prior: Prior  # The one in use.
    case: Case
    canonical: Canonical
    rotated: Rotated
    why_flat: str | None  # The reason, if nothing was shrunk.
    why_ridge: str | None  # The reason, if the default could not be the paper's prior.
    richer: Richer | None = None  # If there is one, `rotated` fits only the ordinary terms.
    passes: Passes | None = None  # A richer model's rows, for its flat fit.
    flat_state: Any = None  # Or else that fit's own state.
    robust: Inference | None = None  # In place of the classical.

    @cached_property
    def posterior(self) -> Posterior:
        return self.richer.posterior if self.richer else Posterior(self.rotated, Basis(), self.ls.p)

    @cached_property
    def flat(self) -> "Fit":
        """The same model with its ordinary terms unshrunk."""
        if isinstance(self.prior, Flat):
            return self
        problem, earlier = replace(self.problem, prior=Flat()), self.richer and self.richer.state
        fit = solve(problem, self.ls, self.passes, States(self.flat_state), earlier)
        return replace(fit, robust=self.robust)

    @property
    def states(self) -> States:
        """What makes this fit again without its rows."""
        needs_rows = self.problem.models_noise and self.has_ols and self.flat is not self
        flat = self.flat.richer if needs_rows else None
        return States(self.richer and self.richer.state, flat and flat.state)

    def detached(self) -> "Fit":
        """Without its rows."""
        return replace(self, passes=None, flat_state=self.states.flat) if self.passes else self

    @property
    def aliasing(self) -> Aliasing:
        """Of the posterior. Under a proper prior it has fewer aliased columns than `ls`."""
        return self.canonical.aliasing

    @cached_property
    def idle(self) -> Aliasing | None:
        """The relation that columns obeyed if they never varied, and so were given no variance."""
        axes, canonical, ls = self.rotated.theta.mixture.axes, self.canonical, self.ls
        if canonical.full_rank:
            return None
        unused = ~axes.coefficients.any(axis=1)
        if axes.remainder:
            root = abs(axes.remainder.root)
            unused &= (root if root.ndim == 1 else root.sum(axis=1)) == 0
        if not unused.any():
            return None
        constant = () if ls.constant is None else np.flatnonzero(ls.constant)
        among = {*canonical.free, *constant, *canonical.columns[unused]} - {ls.p + 1}
        return aliasing_among(ls, list(among))

    @property
    def has_ols(self) -> bool:
        """A proper prior's fit to a design with too few rows has no least squares beside it."""
        return self.case in (Case.REGULAR, Case.EXACT) or not self.prior.proper

    @property
    def is_ols(self) -> bool:
        return self.why_flat is not None and self.richer is None

    @property
    def ols_sigma(self) -> float:
        """NaN where least squares does not exist."""
        if not self.has_ols:
            return np.nan
        return self.problem.sigma or np.sqrt(self.ls.rss / self.ls.df)

    @property
    def ols_df(self) -> float:
        """Infinite if sigma is known."""
        return self.ls.df if self.problem.sigma is None else np.inf

    @cached_property
    def inference(self) -> Inference:
        """Least squares', which holds under any prior. It is all NaN where there is none."""
        ls = self.ls
        if self.robust:
            return self.robust
        if not self.has_ols:
            nothing = np.full(ls.p, np.nan)
            return Inference(nothing, nothing[:, None], np.nan, self.aliasing)
        if self.problem.beyond_theory and self.flat.richer:
            return replace(self.flat.richer.inference(ls.aliasing), approximate=True)
        return Inference(ls.params, self.ols_sigma * ls.basis, self.ols_df, ls.aliasing)

    def tests(self, functionals: Functionals) -> Tests:
        """Least squares' tests of the same functionals as a posterior's."""
        tests = self.inference.tests(functionals.dense[:, : self.ls.p])
        if not (self.has_ols and self.problem.structured and self.flat.richer):
            return tests
        if isinstance(self.richer, FlexibleFit):
            functionals = self.richer.without_added(functionals)
        whole, lost = self.flat.richer.tests(functionals), 0 * tests.estimate  # NaN if aliased.
        # A combination of the coefficients alone keeps the test that they give it.
        beyond = functionals.reach_past(self.ls.p)
        parts = whole.estimate + lost, whole.se + lost, whole.df
        return Tests(*(np.where(beyond, *pair) for pair in zip(parts, tests, strict=True)))

    def require_theory(self, what: str) -> None:
        """Refuse a model that the paper's theory of risk does not cover."""
        if self.richer:
            cause = self.problem.beyond_theory or "the flexible prior"
            raise ShrinkError(
                f"{what} rests on the paper's theory, which does not cover a model with {cause}. "
                "Use compare_priors() to see how well it predicts."
            )
        self.require_ols(what)

    def require_ols(self, what: str) -> None:
        if not self.has_ols:
            raise DataError(
                f"{what} needs least squares, which does not exist here: with {self.ls.n} rows for "
                f"{self.ls.p} coefficients, the data have {_LACK[self.case]}. Use loo() to judge "
                "the fit."
            )


def choose_prior(problem: Problem, ls: LeastSquares) -> tuple[Prior, Case, str | None]:
    """The prior to use, the case under it, and why it is ridge if that was not asked for."""
    prior, beyond = problem.prior or Stein(), problem.beyond_theory
    if beyond and problem.prior is None:
        return Ridge(), Case.of(problem, ls, proper=True), f"the model has {beyond}"
    if beyond and not (prior.proper or isinstance(prior, Flat)):
        raise ShrinkError(
            f"The {prior.label} prior is for the paper's model, and this one has {beyond}. "
            'Leave prior out, or use "ridge" or "flat".'
        )
    case = Case.of(problem, ls, prior.proper)
    if prior.proper or case not in _LACK or (case is Case.WIDE and isinstance(prior, Flat)):
        return prior, case, None
    if problem.prior is not None:
        raise _too_few_rows(ls, case, 'Use more rows, fewer terms, or prior="ridge".')
    return Ridge(), Case.of(problem, ls, proper=True), f"the data have {_LACK[case]}"


def solve(
    problem: Problem,
    ls: LeastSquares,
    passes: Passes | None = None,
    saved: States | None = None,
    earlier: Any = None,
) -> Fit:
    """A richer model needs its rows, what was `saved` of it, or its state under another prior."""
    fit = _solve_ordinary(problem, ls)
    learns_noise = problem.models_noise or isinstance(fit.prior, Flexible)
    learns_noise &= fit.case is not Case.EXACT  # Then there is none, and nothing is missed.
    if not (problem.structured or learns_noise):
        return fit
    own, flat = saved or States()
    plain = Plain(problem, fit.canonical, fit.rotated)
    richer = _restored(plain, own) if own else _enrich(plain, learns_noise, passes, earlier)
    return replace(fit, richer=richer, passes=passes, flat_state=flat)


def _restored(plain: Plain, state: Any) -> Richer:
    if isinstance(state, FlexibleState):
        return FlexibleFit.of(plain, state)
    return NoiseFit.of(plain, state) if isinstance(state, NoiseState) else Pooled.of(plain, *state)


def _enrich(plain: Plain, learns_noise: bool, passes: Passes | None, earlier: Any) -> Richer:
    if isinstance(earlier, PooledState) and not learns_noise:
        return Pooled.of(plain, earlier.learned)
    if isinstance(earlier, FlexibleState) and not learns_noise:
        return Pooled.of(plain, earlier.flexed.plain)
    if passes is None:
        raise DataError(
            "This prior needs the training rows. A saved fit does not hold them, nor a copy of a "
            "fit to partitioned data: fit the model again. ShrinkMeans has none."
        )
    if learns_noise:
        kind = FlexibleFit if isinstance(plain.problem.prior, Flexible) else NoiseFit
        return kind.learn(plain, passes)
    return Pooled.of(plain, learn(plain.problem.terms.structure, passes, plain.canonical.ls))


def _solve_ordinary(problem: Problem, ls: LeastSquares) -> Fit:
    sigma, (prior, case, why_ridge) = problem.sigma, choose_prior(problem, ls)
    # Only the constant stays free by default, unless that would leave two of three to shrink.
    toward = problem.toward or Submodel((), constant=prior.proper or ls.rank != 3)

    def form(center: Array, proper: bool) -> Canonical:
        if toward.span is not None:
            return span_form(ls, problem.terms, toward.span, center, sigma is not None)
        return canonical_form(ls, problem.terms, toward, center, proper, sigma is not None)

    canonical = form(problem.center, prior.proper)
    if sigma is None and canonical.p0 == ls.n:
        raise _too_few_rows(ls, Case.SATURATED, "Use more rows, or leave fewer terms unshrunk.")

    mixture = _mixture(prior, canonical, case)
    why_flat = mixture if isinstance(mixture, str) else None
    if isinstance(mixture, str):
        if prior.proper or problem.center.any():
            canonical = form(np.zeros(ls.p), proper=False)
        mixture = ScaleMixture.flat(canonical.axes())
    # In a saturated fit, rows beyond the rank repeat others, and must not drive g to infinity.
    repeats = case is Case.SATURATED and mixture.log_density is not None
    df = 0 if repeats else ls.n - canonical.p0 - mixture.axes.seen
    rotated = Rotated(canonical, mixture, df, sigma)
    return Fit(problem, ls, prior, case, canonical, rotated, why_flat, why_ridge)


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


def _too_few_rows(ls: LeastSquares, case: Case, remedy: str) -> TooFewRows:
    repeats = f" ({ls.df} repeated)" if ls.df and case is Case.SATURATED else ""
    why = "from which to estimate the noise" if case is Case.SATURATED else "for least squares"
    return TooFewRows(
        f"Too few rows: {ls.n}{repeats} for {ls.p} coefficients leaves {_LACK[case]} {why}. "
        + remedy
    )
