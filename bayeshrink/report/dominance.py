"""The answer to "is shrinkage safe for these rows?", in plain words."""

import html
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ..analysis.fresh_rows import fresh_rows
from ..analysis.gain import expected_gain
from ..analysis.statistics import with_gaps
from ..core.decision.dominance import Loss, excess
from ..core.decision.rules import Verdict
from ..core.decision.study import CONFIDENCE, Study
from ..core.fit import Fit
from ..sample.means import MeansSample
from ..sample.sample import Sample
from .advice import advise
from .fresh_rows import in_words
from .text import percent, wrap

BASIS = {"theorem": "by theorem", "numerical": "on numerical evidence"}
_MINIMAX = {"dominates": True, "equal": True, "not dominant": False, "undetermined": None}
_SIZES = (
    "Shares are of least squares' mean squared error of prediction. The gain is estimated from "
    "this sample, so it is noisy. The loss is the largest found for true coefficients in least "
    f"squares' {CONFIDENCE:.0%} confidence region."
)
_SCOPE = (
    "Risk is the expected shortfall in log score (the Kullback-Leibler divergence) of the joint "
    "predictive density of all the new responses, under the normal linear model."
)

_Cells = list[tuple[str, str, str]]


@dataclass(frozen=True, repr=False, eq=False)
class DominanceReport:
    """Unless said otherwise, sizes are in nats against least squares, for all the rows together.

    Attributes:
        fresh_rows: The verdict for fresh rows from the training rows' population, each scored
            alone; None for ShrinkMeans.
        fresh_evidence: "paper", "derived", "numerical" or "none".
        expected_gain: The results' `expected_gain` for these rows: `mse` and `share`.
        plausible_excess: The largest loss found in least squares' 99% confidence region; else 0.
        plausible_params: The coefficients that give it; else None.
        plausible_loss: The largest rise in mean squared error found there: `mse` and `share`.
        plausible_loss_params: The coefficients that give that; else None.
        possible_gain: `expected_gain`, cut down if it is more than any prior could gain.
        advice: What to do, given those sizes.
        verdict: "dominates", "equal", "not dominant" or "undetermined".
        evidence: "theorem" or "numerical".
        effective_dim: How many shrunk directions the future rows weigh, in the prior's metric.
        minimax_risk: The risk of least squares' predictive density, which is constant.
        max_gain: The gain when the true coefficients are at the center, or any larger one found.
        gain_at_estimate: The gain if they equal this fit's least-squares estimates.
        worst_excess: The largest loss found, with the simulation error `worst_se`; else 0.
        worst_params: The coefficients that give it, at the known or estimated sigma; else None.
        worst_signal: Their distance from the center in standard errors; `signal` is this fit's.
        unbounded: True if the loss grows without bound. The worst found is then only an example.
    """

    fresh_rows: str | None
    fresh_evidence: str | None
    expected_gain: pd.Series
    plausible_excess: float
    plausible_params: pd.Series | None
    plausible_loss: pd.Series
    plausible_loss_params: pd.Series | None
    possible_gain: pd.Series
    advice: str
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

    @property
    def _no_loss(self) -> str:
        return "none" if self.minimax else "none found"

    def _each(self) -> _Cells:
        gain, loss = (
            (f"{size.mse:.3g}", percent(size.share))
            for size in (self.possible_gain, self.plausible_loss)
        )
        return [
            ("For each prediction", "squared error", "share"),
            ("Expected gain", *gain),
            (
                "Largest plausible loss",
                *(loss if self.plausible_loss.share else (self._no_loss, "")),
            ),
        ]

    def _together(self) -> _Cells:
        best, here, worst = (
            (str(name), f"{nats:.3g}", percent(share))
            for name, nats, share in self.table().itertuples()
        )
        if self.max_gain < 0:
            best = (best[0], "none found", "")
        if self.unbounded or self.worst_params is None:
            worst = (worst[0], "unbounded" if self.unbounded else self._no_loss, "")
        minimax = ("Minimax risk (least squares)", f"{self.minimax_risk:.3g}", "")
        return [("For all together", "nats", "of minimax risk"), best, here, worst, minimax]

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

    def _apart(self) -> list[str]:
        """Why the two tables may seem to disagree."""
        if self.worst_params is None and self.plausible_loss.share:
            return ["That does not rule out a loss in each prediction's squared error."]
        return []

    def _parts(self) -> Iterator[str | _Cells]:
        """Paragraphs and tables."""
        if self.fresh_rows and self.fresh_evidence:
            yield in_words(Verdict(self.fresh_rows, self.fresh_evidence))
        yield from (self._each(), _SIZES, self._together())
        where = [] if self.worst_params is None else [self._where()]
        yield " ".join([self._verdict(), *where, _SCOPE, *self._apart()])
        yield f"Advice: {self.advice}"

    def __repr__(self) -> str:
        def table(cells: _Cells) -> str:
            rows = [cells[0], *((f"  {a}", b, c) for a, b, c in cells[1:])]
            return "\n".join(f"{a:<32}{b:>15}{c:>18}".rstrip() for a, b, c in rows)

        parts = (self._title(), *self._parts())
        return "\n\n".join(wrap(part) if isinstance(part, str) else table(part) for part in parts)

    def _repr_html_(self) -> str:
        body = "".join(
            f"<p>{html.escape(part)}</p>"
            if isinstance(part, str)
            else pd.DataFrame(part[1:], columns=part[0]).to_html(index=False, border=0)
            for part in self._parts()
        )
        return f"<div><p><b>{html.escape(self._title())}</b></p>{body}</div>"


def report_on(sample: Sample, fit: Fit, study: Study, at_training_rows: bool) -> DominanceReport:
    def params(loss: Loss | None) -> pd.Series | None:
        if loss is None:
            return None
        return pd.Series(with_gaps(fit, study.params(study.whole(loss.theta))), sample.design.names)

    found, future, means = study.assess(), study.risk.future, isinstance(sample, MeansSample)
    worst, gain = found.worst, expected_gain(sample, fit, study.rows)
    alone, possible = study.for_each_row(found.plausible), gain.possible()
    share = excess(alone)
    fresh = None if means else fresh_rows(fit)
    return DominanceReport(
        fresh_rows=fresh.verdict if fresh else None,
        fresh_evidence=fresh.evidence if fresh else None,
        expected_gain=gain.series(),
        plausible_excess=excess(found.plausible),
        plausible_params=params(found.plausible),
        plausible_loss=pd.Series({"mse": share * gain.ols_mse, "share": share}),
        plausible_loss_params=params(alone),
        possible_gain=possible,
        advice=advise(fit, study, possible.share, share, at_training_rows, means),
        verdict=found.verdict.verdict,
        evidence=found.verdict.evidence,
        effective_dim=found.effective_dim,
        minimax_risk=study.risk.flat,
        max_gain=found.max_gain,
        gain_at_estimate=found.gain_at_estimate,
        worst_excess=excess(worst),
        worst_se=worst.gain.se if worst else 0.0,
        worst_params=params(worst),
        worst_signal=study.signal(study.whole(worst.theta)) if worst else None,
        unbounded=found.unbounded,
        signal=study.signal(study.estimate),
        subject=sample.describe_future(None if at_training_rows else future.m),
        at_training_rows=at_training_rows,
        prior=fit.prior.label,
        why_flat=fit.why_flat,
    )
