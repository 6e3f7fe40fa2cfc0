"""The answer to "is shrinkage safe for these rows?", in plain words."""

import html
import textwrap
from dataclasses import dataclass

import pandas as pd

_MINIMAX = {"dominates": True, "equal": True, "not dominant": False, "undetermined": None}
_SCOPE = (
    "The claim is about the joint predictive density (its Kullback-Leibler risk) under the normal "
    "linear model, not about one row or one coefficient."
)


@dataclass(frozen=True, repr=False, eq=False)
class DominanceReport:
    """Gains and losses are in nats, against least squares, for all the future rows together.

    Attributes:
        verdict: "dominates", "equal", "not dominant" or "undetermined".
        evidence: "theorem" or "numerical".
        effective_dim: How many shrunk directions the future rows weigh, in the prior's metric.
        minimax_risk: The risk of least squares' predictive density, which is constant.
        max_gain: The gain when the true coefficients are at the center, or any larger one found.
        gain_at_estimate: The gain if they equal this fit's least-squares estimates.
        worst_excess: The largest loss found, with the simulation error `worst_se`; else 0.
        worst_params: The coefficients that give it, at the known or estimated sigma; else None.
        worst_signal: Their distance from the center in standard errors; `signal` is this fit's.
        unbounded: True if the loss was still growing where the search stopped.
    """

    verdict: str
    evidence: str
    effective_dim: float
    minimax_risk: float
    max_gain: float
    gain_at_estimate: float
    worst_excess: float
    worst_se: float
    worst_params: pd.Series | None
    worst_signal: float | None
    unbounded: bool
    signal: float
    subject: str
    at_training_rows: bool
    prior: str
    why_flat: str | None

    @property
    def minimax(self) -> bool | None:
        """Whether the prior is nowhere worse than least squares; None if that is not known."""
        return _MINIMAX[self.verdict]

    def table(self) -> pd.DataFrame:
        """The three sizes, in nats and as shares of the minimax risk."""
        nats = pd.Series(
            [self.max_gain, self.gain_at_estimate, self.worst_excess],
            ["Most that can be gained", "Gain at this fit's estimate", "Worst loss"],
        )
        return pd.DataFrame({"nats": nats, "share": nats / (self.minimax_risk or 1.0)})

    def _title(self) -> str:
        return f"{self.prior} prior against least squares, for {self.subject}"

    def _cells(self) -> list[tuple[str, str, str]]:
        cells = [
            (str(name), f"{n:.3g}", f"{share:.1%}") for name, n, share in self.table().itertuples()
        ]
        if self.unbounded:
            cells[-1] = (cells[-1][0], "unbounded", "")
        elif self.verdict == "undetermined":
            cells[-1] = (cells[-1][0], "none found", "")
        header = ("", "nats", "of minimax risk")
        return [header, *cells, ("Minimax risk (least squares)", f"{self.minimax_risk:.3g}", "")]

    def _paragraphs(self) -> list[str]:
        if self.verdict == "equal":
            why = self.why_flat or "these rows say nothing about the shrunk coefficients"
            return [f"Verdict: equal to least squares (by theorem), because {why}.", _SCOPE]
        if self.verdict == "dominates":
            basis = "by theorem" if self.evidence == "theorem" else "on numerical evidence"
            verdict = (
                f"Verdict: dominates least squares ({basis}). Whatever the true coefficients, "
                "these predictions are on average at least as good. No remedy is needed."
            )
            return [verdict, _SCOPE]
        safe = (
            'with_prior("adaptive")' if self.at_training_rows else "with_prior(Targeted(new_data))"
        )
        remedy = f"If no loss is acceptable, use {safe}, which is minimax here, or least squares."
        if self.verdict == "undetermined":
            verdict = (
                "Verdict: undetermined (on numerical evidence). No theorem covers this case, "
                "and a search over the true coefficients found no loss."
            )
            return [verdict, remedy, _SCOPE]
        assert self.worst_signal is not None
        where = (
            f"The loss grows without bound; it is {self.worst_excess:.3g} nats for true coefficients"
            if self.unbounded
            else "The worst loss comes from true coefficients"
        )
        where += (
            f" {self.worst_signal:.3g} standard errors from the center, in one direction (see "
            f"worst_params). This fit's estimate is {self.signal:.3g} from it."
        )
        verdict = (
            "Verdict: not dominant (on numerical evidence). "
            "For some true coefficients, least squares predicts better."
        )
        return [where, verdict, remedy, _SCOPE]

    def __repr__(self) -> str:
        table = "\n".join(f"  {a:<30}{b:>11}{c:>18}".rstrip() for a, b, c in self._cells())
        text = [textwrap.fill(p, 80, break_on_hyphens=False) for p in self._paragraphs()]
        return "\n\n".join([textwrap.fill(self._title(), 80), table, *text])

    def _repr_html_(self) -> str:
        header, *cells = self._cells()
        table = pd.DataFrame(cells, columns=header).to_html(index=False, border=0)
        text = "".join(f"<p>{html.escape(p)}</p>" for p in self._paragraphs())
        return f"<div><p><b>{html.escape(self._title())}</b></p>{table}{text}</div>"
