"""The answer to "is shrinkage safe for these rows?", in plain words."""

import html
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ..analysis.statistics import with_gaps
from ..core.decision.study import Study
from ..core.fit import Fit
from ..sample.sample import Sample
from .text import percent, wrap

BASIS = {"theorem": "by theorem", "numerical": "on numerical evidence"}
_MINIMAX = {"dominates": True, "equal": True, "not dominant": False, "undetermined": None}
_SCOPE = (
    "Risk is the expected shortfall in log score (the Kullback-Leibler divergence). The claim is "
    "about the joint predictive density of all the new responses under the normal linear model, "
    "not about any one coefficient."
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
            ["Most that can be gained", "Gain at the OLS estimate", "Worst loss"],
        )
        return pd.DataFrame({"nats": nats, "share": nats / (self.minimax_risk or 1.0)})

    def _title(self) -> str:
        return f"{self.prior} prior against least squares, for {self.subject}"

    def _cells(self) -> list[tuple[str, str, str]]:
        best, here, worst = (
            (str(name), f"{nats:.3g}", percent(share))
            for name, nats, share in self.table().itertuples()
        )
        if self.max_gain < 0:
            best = (best[0], "none found", "")
        if self.unbounded:
            worst = (worst[0], "unbounded", "")
        elif self.worst_params is None:
            worst = (worst[0], "none" if self.minimax else "none found", "")
        minimax = ("Minimax risk (least squares)", f"{self.minimax_risk:.3g}", "")
        return [("", "nats", "of minimax risk"), best, here, worst, minimax]

    def _where(self) -> str:
        place = f"{self.worst_signal:.3g} standard errors from the center of shrinkage"
        if self.unbounded:
            loss = (
                "The loss grows without bound. It is "
                f"{self.worst_excess:.3g} nats if the true coefficients lie {place}"
            )
        else:
            loss = f"The worst loss comes if the true coefficients lie {place}"
        return (
            f"{loss}, in the direction of worst_params. The OLS estimate lies "
            f"{self.signal:.3g} standard errors from the center."
        )

    def _verdict(self) -> str:
        why_equal = self.why_flat or "the new responses do not depend on the shrunk coefficients"
        meaning = {
            "dominates": "Whatever the true coefficients, this prior predicts at least as well as "
            "least squares on average, and for some it does better.",
            "equal": f"The risk is that of least squares, because {why_equal}.",
            "not dominant": "For some true coefficients, least squares predicts better.",
            "undetermined": "No theorem covers this case, and a search over the true "
            "coefficients found no loss.",
        }
        return f"Verdict: {self.verdict} ({BASIS[self.evidence]}). {meaning[self.verdict]}"

    def _remedy(self) -> str:
        safe = (
            'with_prior("stein") or with_prior("adaptive"), which are minimax here'
            if self.at_training_rows
            else "with_prior(Targeted(new_data)), which shrinks only as far as is safe here"
        )
        return f"If no loss is acceptable, use {safe}, or else least squares."

    def _paragraphs(self) -> Iterator[str]:
        if self.worst_params is not None:
            yield self._where()
        yield self._verdict()
        if not self.minimax:
            yield self._remedy()
        yield _SCOPE

    def __repr__(self) -> str:
        table = "\n".join(f"  {a:<30}{b:>11}{c:>18}".rstrip() for a, b, c in self._cells())
        return "\n\n".join([wrap(self._title()), table, *map(wrap, self._paragraphs())])

    def _repr_html_(self) -> str:
        header, *cells = self._cells()
        table = pd.DataFrame(cells, columns=header).to_html(index=False, border=0)
        text = "".join(f"<p>{html.escape(p)}</p>" for p in self._paragraphs())
        return f"<div><p><b>{html.escape(self._title())}</b></p>{table}{text}</div>"


def report_on(sample: Sample, fit: Fit, study: Study, at_training_rows: bool) -> DominanceReport:
    found, worst = study.assess()
    loss, params = found.worst_gain, None if worst is None else with_gaps(fit, study.params(worst))
    return DominanceReport(
        *found.verdict,
        effective_dim=found.effective_dim,
        minimax_risk=study.risk.flat,
        max_gain=found.max_gain,
        gain_at_estimate=found.gain_at_estimate,
        worst_excess=-loss.value if loss else 0.0,
        worst_se=loss.se if loss else 0.0,
        worst_params=None if params is None else pd.Series(params, sample.design.names),
        worst_signal=None if worst is None else study.signal(worst),
        unbounded=found.unbounded,
        signal=study.signal(study.estimate),
        subject=sample.describe_future(None if at_training_rows else study.risk.future.m),
        at_training_rows=at_training_rows,
        prior=fit.prior.label,
        why_flat=fit.why_flat,
    )
