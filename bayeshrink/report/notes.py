"""What a fit did, in plain words."""

from collections.abc import Iterator

from ..analysis import statistics
from ..core.fit import Fit
from ..core.learned_noise import FlexibleFit
from ..core.priors.builtin import Targeted
from ..core.problem import Case
from ..errors import listing
from ..sample.sample import Sample
from .dominance import BASIS
from .fresh_rows import fresh_rows_note
from .missed import missed_notes, noise_notes
from .text import percent

_ASTRAY = 1.5  # Times least squares' RSS. Weights alone seldom add a tenth.


def notes(sample: Sample, fit: Fit) -> list[str]:
    if fit.richer:
        return [*_richer(fit), *fit.richer.notes(), *_data(sample, fit)]
    if fit.why_flat:
        return [" ".join(_why_flat(fit)), *_data(sample, fit)]
    why = _why_ridge(fit)
    if not fit.has_ols and (largest := sample.largest_term()):
        why = f"{why} {largest}"
    first = [why] if fit.why_ridge else []
    return [*first, " ".join(_shrinkage(fit)), *_claims(sample, fit), *_data(sample, fit)]


def classical_name(fit: Fit) -> str:
    """Of the fit that gives the tests."""
    return "Flat" if fit.problem.beyond_theory else "OLS"


def _richer(fit: Fit) -> Iterator[str]:
    if isinstance(fit.richer, FlexibleFit):
        yield from missed_notes(fit.richer.missed)
    if fit.why_ridge:
        yield _why_ridge(fit)
    if fit.problem.structured:
        yield " ".join(_pooling(fit))
    yield from noise_notes(fit.problem)
    if fit.problem.variance and statistics.ssr(fit) > _ASTRAY * fit.ls.rss > 0 and fit.has_ols:
        yield (
            "The fitted values lie much further from the responses than least squares' do. Rows "
            "that the formula does not suit may have been taken for noisy ones: see "
            'plot_residuals(), or prior="flexible".'
        )
    yield (
        "The paper's minimax guarantee does not cover this model, and its variances are integrated "
        "out numerically. compare_priors() shows how well it predicts."
    )
    if fit.has_ols and fit.problem.beyond_theory:
        allow = ", allow for the groups," if fit.problem.terms.structure.pooled else ""
        yield (
            "The tests and confidence intervals come from the same model with its ordinary terms "
            f"unshrunk{allow} and are approximate."
        )


def _pooling(fit: Fit) -> Iterator[str]:
    structure = fit.problem.terms.structure
    if structure.pooled:
        yield "Each group's levels are shrunk toward each other, and an unseen level is a new draw."
    if structure.curves:
        yield "Each curve is shrunk toward a straight line, which is among the coefficients."
    yield "A component's size is the standard deviation that it adds to the response."
    if fit.why_flat and fit.canonical.d:
        yield f"The ordinary coefficients are not shrunk, because {fit.why_flat}."
    elif not fit.why_flat:
        yield f"{_were(fit.canonical.d, 'ordinary coefficient')} shrunk toward {_target(fit)}."
        if unshrunk := _unshrunk(fit):
            yield f"Left unshrunk: {unshrunk}."


def _why_ridge(fit: Fit) -> str:
    return f"The prior is ridge, and not the paper's Stein prior, because {fit.why_ridge}."


def _were(n: int, noun: str) -> str:
    return f"1 {noun} was" if n == 1 else f"{n:,} {noun}s were"


def _why_flat(fit: Fit) -> Iterator[str]:
    yield f"Nothing was shrunk, because {fit.why_flat}. This is the least-squares fit."
    if fit.problem.center.any():
        yield "The given center has no effect."
    if fit.case is Case.EXACT:
        yield "In an exact fit, intervals and p-values measure only rounding error."


def _target(fit: Fit) -> str:
    return "the given center" if fit.problem.center[fit.canonical.columns].any() else "zero"


def _unshrunk(fit: Fit) -> str:
    free = [fit.problem.terms.names[j] for j in fit.canonical.free if j < fit.ls.p]
    unshrunk = [listing(free)] if free else []
    if fit.canonical.p0 > len(free):  # The columns span the constant, but none of them is it.
        unshrunk.insert(0, "the overall level")
    return " and ".join(unshrunk)


def _shrinkage(fit: Fit) -> Iterator[str]:
    post = fit.rotated.theta
    canonical, names, center = fit.canonical, fit.problem.terms.names, fit.problem.center
    shrunk = _were(canonical.d, "coefficient") if canonical.p0 else "Every coefficient was"
    yield f"{shrunk} shrunk toward {_target(fit)}, by {percent(fit.rotated.shrinkage)} on average."
    if post.flat > canonical.p0:
        yield f"That is in the {post.mixture.size} directions that the targeted rows inform."
    if not post.isotropic or post.flat > canonical.p0:
        yield "Directions differ in this, so a single coefficient can grow."

    if unshrunk := _unshrunk(fit):
        yield f"Left unshrunk: {unshrunk}."
        yield "What is left unshrunk still adjusts to the rest."
    elif fit.problem.toward is None and fit.ls.constant is not None:
        yield "That includes the intercept, because minimax shrinkage needs three coefficients;"
        yield 'toward="1" would leave it alone, and give least squares.'
    if idle := [names[j] for j in canonical.free if j < fit.ls.p and center[j]]:
        yield f"The center has no effect on {listing(idle)}."


def _claims(sample: Sample, fit: Fit) -> Iterator[str]:
    if not fit.has_ols:
        yield (
            "There are too few distinct rows for least squares, so there are no tests and no "
            "guarantee. The coefficients and their credible intervals serve prediction; loo() "
            "shows how well."
        )
        return
    subject = sample.describe_future(None)
    if verdict := statistics.verdict(fit):
        yield (
            f"For {subject}, this fit dominates least squares ({BASIS[verdict.evidence]}). "
            "To predict anything else, check dominance(new_data)."
        )
    elif isinstance(fit.prior, Targeted):
        yield (
            "This prior is built to dominate least squares at its target, and promises nothing "
            "elsewhere. dominance(new_data) gives the sizes."
        )
    else:
        yield (
            f"For {subject}, this prior is not guaranteed to dominate least squares. dominance() "
            "finds its worst case there, and dominance(new_data) elsewhere."
        )
    yield fresh_rows_note(fit)
    yield (
        "The shrunken coefficients and their credible intervals serve prediction. For a claim "
        "about one coefficient, use OLS's interval and p-value."
    )


def _data(sample: Sample, fit: Fit) -> Iterator[str]:
    if fit.robust and fit.robust.cov_type != "nonrobust":
        yield (
            f"Least squares' errors, tests and intervals are robust ({fit.robust.cov_type}). "
            "Credible and predictive intervals still assume the model's noise."
        )
    if sample.incomplete:
        yield f"{_were(sample.incomplete, 'row')} dropped for missing values."
    names = sample.design.names
    aliased = [names[j] for j in fit.ls.aliasing.aliased]
    if aliased and fit.has_ols:
        whose = "" if len(fit.aliasing.aliased) else " by OLS"  # A proper prior keeps every column.
        yield (
            f"Aliased (a linear combination of earlier columns), and so given no coefficient"
            f"{whose}: {listing(aliased, 20)}."
        )
    if fit.idle:
        idle = listing((names[j] for j in fit.idle.aliased), 20)
        yield f"Never varied in the rows fitted, and so given no effect and no interval: {idle}."
    single = [f.expression.name for f in sample.design.factors if f.levels and len(f.levels) == 1]
    if single:
        yield f"Only one level occurs in the rows fitted for {listing(single)}."
