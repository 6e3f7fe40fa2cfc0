"""One recommendation from a comparison of priors."""

import html
from typing import Any, ClassVar

import pandas as pd

from .text import wrap

_CLEAR = 2.0  # A lead of fewer standard errors may be chance.
_TRIFLE = 0.001  # Nats a row: as if the error were 0.1% smaller, which is no reason to switch.


class Comparison(pd.DataFrame):
    """A DataFrame that ends with its `recommendation`. What is derived from it is a plain one.

    Attributes:
        recommended: The label of the row to use.
        recommendation: That choice and its reason, in words.
    """

    _metadata: ClassVar[list[str]] = ["recommended", "recommendation", "_judged"]

    def round(self, *args: Any, **kwargs: Any) -> pd.DataFrame:
        """Rounding changes no conclusion, so it keeps the recommendation."""
        rounded = super().round(*args, **kwargs)
        return _ending(rounded, self.recommended, self.recommendation) if self._holds() else rounded

    def _holds(self) -> bool:
        """False once the table has been changed in place."""
        return "_judged" in vars(self) and self._judged.equals(self)

    def __repr__(self) -> str:
        if not self._holds():
            return super().__repr__()
        table = self.to_string(line_width=pd.get_option("display.width"))  # With every column.
        return f"{table}\n\n{wrap(self.recommendation)}"

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        return (
            f"{table}<p>{html.escape(self.recommendation)}</p>"
            if table and self._holds()
            else table
        )


def _ending(table: pd.DataFrame, recommended: str, recommendation: str) -> Comparison:
    ended = Comparison(table)
    ended.recommended, ended.recommendation = recommended, recommendation
    ended._judged = table.copy()
    return ended


def with_recommendation(table: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Recommend the safest or simplest prior that no other clearly beats.

    Args:
        table: A row for each prior, with its `log_score` and `guarantee`.
        scores: A column for each prior and a row for each independent part of the data. They
            give the paired standard errors.
    """

    def lead(one: str, other: str) -> tuple[float, float]:
        return table.log_score[one] - table.log_score[other], (scores[one] - scores[other]).sem()

    def beats(one: str, other: str) -> bool:
        size, se = lead(one, other)
        return size > max(_CLEAR * se, _TRIFLE)

    def by(one: str, other: str) -> str:
        return "by {:.2g} nats a row (s.e. {:.2g})".format(*lead(one, other))

    ranked = sorted(table.index, key=lambda name: _preference(name, table.guarantee[name]))
    choice = next(name for name in ranked if not any(beats(other, name) for other in ranked))
    first, best = ranked[0], table.log_score.idxmax()
    guaranteed = table.guarantee[choice].startswith("dominates")
    if len(ranked) == 1:
        reason = "No other prior was compared."
    elif choice != first and beats(choice, first):
        reason = f"It clearly beats {first}, {by(choice, first)}"
        reason += ", but has no guarantee." if table.guarantee[choice] == "none" else "."
    elif choice != first:
        rival = next(other for other in ranked if beats(other, first))
        reason = (
            f"{rival} clearly beats {first}, {by(rival, first)}. Of the priors that none clearly "
            "beats, this is the safest or simplest."
        )
    else:
        merit = "has the guarantee" if guaranteed else "is the simplest"
        reason = f"It {merit}, and " + (
            "none scores better."
            if lead(best, choice)[0] <= 0
            else f"none is clearly better: {best} leads it {by(best, choice)}."
        )
    return _ending(table, choice, f"Recommended: {choice}. {reason}")


def _preference(name: str, guarantee: str) -> tuple[bool, ...]:
    """Priors that dominate least squares come first, then least squares, and the richest last."""
    return (
        not guarantee.startswith("dominates"),
        name != "flat",
        name.lower().startswith("flexible"),
    )
