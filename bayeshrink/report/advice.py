"""What to do, given what some rows stand to gain and lose."""

from dataclasses import replace

from ..analysis.fresh_rows import fresh_rows
from ..analysis.statistics import verdict
from ..core.decision.dominance import AMPLE_DF, excess
from ..core.decision.study import Study
from ..core.fit import Fit, solve
from ..core.priors.builtin import Targeted
from .text import percent

# Of the squared error. A smaller change moves the root mean squared error by under half a percent.
_MATTERS = 0.01


def advise(
    fit: Fit, study: Study, gain: float, loss: float, at_training_rows: bool, means: bool
) -> str:
    """`gain` is expected and `loss` is the largest plausible, as shares of the squared error."""
    instead = (
        "toward= may give a better target" if means else "compare_priors() may find a better prior"
    )
    if fit.why_flat:
        return f"Nothing was shrunk, so nothing is gained or lost; {instead}."
    if loss >= max(_MATTERS, gain):
        remedy = _at_training_rows(fit) if at_training_rows else _elsewhere(fit, study, loss, means)
        typical = not (means or at_training_rows) and fit.ols_df >= AMPLE_DF
        typical = typical and fresh_rows(fit).verdict == "dominates"
        return (
            f"A plausible loss of {percent(loss)} exceeds the expected gain. If these particular "
            f"predictions matter, use {remedy}."
            + (" If they are just some of many fresh rows, keep this prior." if typical else "")
        )
    if gain >= _MATTERS:
        against = (
            f"a plausible loss of up to {percent(loss)}" if loss else "no plausible loss found"
        )
        return f"Keep this prior: expect {percent(gain)} less squared error, with {against}."
    if gain > -_MATTERS:
        return f"The gain is negligible, so least squares would do as well; {instead}."
    return f"This sample shows no gain, though no loss that matters was found either; {instead}."


def _at_training_rows(fit: Fit) -> str:
    if verdict(fit):
        return (
            "least squares' means: with so few residual degrees of freedom, the guarantee holds "
            "only for the log score"
        )
    if fit.ls.rank - len(fit.problem.toward.columns if fit.problem.toward else ()) < 3:
        return "least squares, since no minimax prior can shrink so few coefficients"
    return 'with_prior("adaptive") or with_prior("stein"), which cannot lose in log score here'


def _elsewhere(fit: Fit, study: Study, loss: float, means: bool) -> str:
    """The targeted prior is tried before it is recommended."""
    if isinstance(fit.prior, Targeted) and fit.prior.new_data.rows == study.rows.rows:
        return "least squares: this prior guards only their joint density"
    name = f"with_prior(Targeted({'future_cov' if means else 'new_data'}))"
    targeted = solve(replace(fit.problem, prior=Targeted(study.rows)), fit.ls)
    if targeted.why_flat:
        return f"least squares, which {name} gives too, as no shrinkage is safe for them"
    left = excess(Study(targeted, study.rows, None, study.risk.seed).for_each_row())
    if left <= loss / 2:
        return f"{name}, which {f'cuts it to {percent(left)}' if left else 'removes it'}"
    return f"least squares: {name} guards their joint density, but would leave {percent(left)}"
