"""What a fit did, in plain words."""

from typing import TYPE_CHECKING

import numpy as np

from ..errors import listing

if TYPE_CHECKING:
    from ..results import ShrinkResults


def notes(results: "ShrinkResults", alpha: float) -> list[str]:
    found = [_shrinkage(results), _verdict(results), _inference(results, alpha), *_data(results)]
    return [note for note in found if note]


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def _shrinkage(results: "ShrinkResults") -> str:
    fit, post = results._fit, results._posterior
    names, center = fit.problem.names, fit.problem.center
    if fit.why_flat:
        exact = fit.ls.exact and results.use_t and "exact" not in fit.why_flat
        return (
            f"Nothing was shrunk, because {fit.why_flat}: this is the least-squares fit."
            + " The fit is exact." * bool(exact)
            + " The given center has no effect." * bool(center.any())
        )
    canonical = fit.canonical
    shrunk = _count(canonical.d, "coefficient")
    if not canonical.p0:
        shrunk = f"All {shrunk}" if canonical.d > 1 else "The coefficient"
        shrunk += ", the intercept included," * (fit.ls.constant is not None)
    target = "the given center" if center[canonical.columns].any() else "zero"
    text = (
        f"{shrunk} {'were' if canonical.d > 1 else 'was'} shrunk toward {target}, "
        f"by {results.shrinkage:.1%} on average."
    )
    if post.flat > canonical.p0:
        text += f" That is in the {post.mixture.size} directions that the targeted rows inform."
    free = [names[j] for j in canonical.free_columns]
    if canonical.p0:
        parts = ["the overall level"] * (canonical.p0 > len(free)) + [listing(free)] * bool(free)
        text += f" Left unshrunk: {' and '.join(parts)}."
    elif fit.problem.toward is None and fit.ls.constant is not None:
        text += " Minimax shrinkage needs three; toward='1' would leave the intercept alone."
    if idle := [names[j] for j in canonical.free_columns if center[j]]:
        text += f" The center has no effect on {listing(idle)}."
    return text


def _verdict(results: "ShrinkResults") -> str:
    if results._fit.why_flat:
        return ""
    if np.isnan(results._ols_sigma):
        return "Least squares does not exist for so few rows, so there are no tests. See loo()."
    verdict = results._verdict
    if verdict is None:
        return (
            "For new responses at the training rows, this prior is not guaranteed to dominate "
            "least squares. dominance() finds its worst case, there or for other rows."
        )
    basis = "by theorem" if verdict.evidence == "theorem" else "on numerical evidence"
    return (
        f"For new responses at the training rows, this fit dominates least squares ({basis}). "
        "For other rows, call dominance(new_data)."
    )


def _inference(results: "ShrinkResults", alpha: float) -> str:
    if results._fit.why_flat or np.isnan(results._ols_sigma):
        return ""
    return (
        f"The shrunken coefficients and their {100 * (1 - alpha):g}% credible intervals serve "
        "prediction. For a claim about one coefficient, use OLS's interval and p-value."
    )


def _data(results: "ShrinkResults") -> list[str]:
    model, found = results.model, []
    if model.incomplete:
        were = "was" if model.incomplete == 1 else "were"
        found.append(f"{_count(model.incomplete, 'row')} with missing values {were} dropped.")
    if results.aliased:
        found.append(
            f"Aliased, and so given no coefficient: {listing(results.aliased, 20)}. "
            "Each is a linear combination of earlier columns."
        )
    single = [f.expression.name for f in model.design.factors if f.levels and len(f.levels) == 1]
    if single:
        found.append(f"Only one level occurs in the rows fitted for {listing(single)}.")
    return found
