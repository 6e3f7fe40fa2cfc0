"""What is known of a method's safety for fresh rows, in a sentence or two."""

from ..analysis.fresh_rows import fresh_rows
from ..core.decision.rules import Verdict
from ..core.fit import Fit

_ROWS = "For fresh rows from the same population, each scored alone,"
_SAFE = "this prior predicts at least as well as least squares on average"
_THEOREM = "Kobayashi and Komaki's Theorem 4.1"
_ELLIPTICAL = "for normal or other elliptical predictors"
_SENTENCES = {
    ("dominates", "paper"): f"{_SAFE} ({_THEOREM}, {_ELLIPTICAL}).",
    ("dominates", "derived"): f"{_SAFE} (derived from {_THEOREM}, {_ELLIPTICAL}).",
    ("dominates", "numerical"): f"{_SAFE} (on numerical evidence; {_THEOREM} proves it for the "
    "Stein prior, with known noise and elliptical predictors).",
    ("equal", "derived"): "this fit predicts as least squares does.",
    ("not dominant", "derived"): "this prior predicts worse than least squares if the true "
    "coefficients are large enough.",
    ("undetermined", "none"): f"this prior has no guarantee: {_THEOREM} does not cover it.",
}


def in_words(verdict: Verdict) -> str:
    return f"{_ROWS} {_SENTENCES[verdict]}"


def fresh_rows_note(fit: Fit) -> str:
    """For a regression that has least squares, and is within the paper's theory."""
    return in_words(fresh_rows(fit))
