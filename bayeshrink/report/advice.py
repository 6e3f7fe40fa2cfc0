"""What to do, given what some rows stand to gain and lose."""

from ..core.fit import Fit
from .text import percent

# Of the squared error. A smaller change moves the root mean squared error by under half a percent.
_MATTERS = 0.01


def advise(fit: Fit, gain: float, loss: float, at_training_rows: bool, means: bool) -> str:
    """`gain` is expected and `loss` is the largest plausible, as shares of the squared error."""
    instead = (
        "toward= may give a better target" if means else "compare_priors() may find a better prior"
    )
    if fit.why_flat:
        return f"Nothing was shrunk, so nothing is gained or lost; {instead}."
    if loss >= max(_MATTERS, gain):
        if at_training_rows:
            remedy = 'with_prior("adaptive") or with_prior("stein"), which cannot lose here'
        else:
            target = "future_cov" if means else "new_data"
            remedy = f"with_prior(Targeted({target})), which shrinks only as far as is safe here"
        return (
            f"A plausible loss of {percent(loss)} exceeds the expected gain. If these particular "
            f"predictions matter, use {remedy}."
        )
    if gain >= _MATTERS:
        against = (
            f"a plausible loss of up to {percent(loss)}" if loss else "no plausible loss found"
        )
        return f"Keep this prior: expect {percent(gain)} less squared error, with {against}."
    if gain > -_MATTERS:
        return f"The gain is negligible, so least squares would do as well; {instead}."
    return f"This sample shows no gain, though no loss that matters was found either; {instead}."
