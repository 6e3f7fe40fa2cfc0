"""Risk and dominance for a fit and some future rows, in the user's coefficients and units."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .arrays import Array
from .core.decision.dominance import assess
from .core.decision.risk import Risk
from .core.priors.builtin import positive
from .core.priors.future import Future
from .errors import DataError, ShrinkError
from .formula.structure import coefficient_vector
from .report.dominance import DominanceReport

if TYPE_CHECKING:
    from .results import ShrinkResults


class Study:
    """After one pass over the new rows, nothing here depends on how many there are."""

    def __init__(
        self, results: "ShrinkResults", new_data: Any, weights: Any, sigma: Any, seed: int
    ) -> None:
        results._require_least_squares("A risk or dominance diagnostic")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise ShrinkError(f"seed must be a whole number, not negative; got {seed!r}.")
        self.results, self.at_training_rows = results, new_data is None and weights is None
        post, ls = results._posterior, results._ls
        self.sigma = results._ols_sigma if sigma is None else positive("sigma", sigma)
        if results.use_t and ls.exact and sigma is None:
            self.sigma = self.sigma or 1.0  # An exact fit is least squares, whose risk is constant.

        self._basis, self._free = post.basis[:, : post.rank], results._fit.canonical.p0
        if self.at_training_rows:
            future = Future(ls.n, np.ones(post.rank), np.eye(post.rank))
        else:
            triangle = results.model.future(new_data, weights)
            future = Future.of(triangle.r @ self._basis, triangle.rows)
        assumed = (results.model.problem.sigma or self.sigma) / self.sigma
        self._risk = Risk(post, ls.n - post.rank, future, int(seed), assumed)
        self._estimate = post.z[: post.rank] / self.sigma

    def _theta(self, name: str, params: Any) -> Array:
        """Coefficients in the posterior's coordinates and in units of sigma."""
        if params is None:
            return self._estimate
        ls, post = self.results._ls, self.results._posterior
        given = coefficient_vector(name, params, self.results.model.design.names, complete=True)
        if np.isnan(given[ls.aliasing.kept]).any():
            raise DataError(f"{name} has a missing value.")
        r = ls.triangle.r[:, : ls.p]
        return (r @ self._basis).T @ (r @ (np.nan_to_num(given) - post.center)) / self.sigma

    def _row(self, theta: Array, draws: int | None = None) -> dict[str, float]:
        flat = self._risk.flat
        gain, se = self._risk.gain(theta[self._risk.posterior.shrunk], draws)
        return {"risk": flat - gain, "flat_risk": flat, "gain": gain, "se": se}

    def risk(self, params: Any, draws: int | None) -> pd.Series:
        count = None if draws is None else int(positive("draws", draws))
        return pd.Series(self._row(self._theta("params", params), count))

    @property
    def signal(self) -> float:
        """The distance of the least-squares estimates from the center, in standard errors."""
        return float(np.linalg.norm(self._estimate[self._free :]))

    def curve(self, signals: Any, direction: Any) -> pd.DataFrame:
        theta = self._theta("direction", direction).copy()
        theta[: self._free] = 0.0
        if not theta.any():
            if direction is not None:
                raise ShrinkError("direction must differ from the center in a shrunk coefficient.")
            theta[-1] = 1.0
        if signals is None:
            reach = max(4 * np.sqrt(len(theta) - self._free), 1.25 * self.signal, 1.0)
            signals = reach * np.linspace(0, 1, 21) ** 1.5
        signals = np.ravel(np.asarray(signals, dtype=float))
        if not np.isfinite(signals).all():
            raise ShrinkError("signals must be finite numbers.")
        unit = theta / np.linalg.norm(theta)
        rows = [{"signal": size, **self._row(size * unit)} for size in signals]
        return pd.DataFrame(rows).assign(plugin_risk=self._risk.plug_in)

    def report(self) -> DominanceReport:
        results, post = self.results, self.results._posterior
        found = assess(self._risk, self._estimate[post.shrunk], self._free)
        worst_params = worst_signal = None
        if found.worst is not None:
            theta = np.r_[self._estimate[: post.flat], found.worst]
            worst_params = results._labelled(post.center + self.sigma * self._basis @ theta)
            worst_signal = float(np.linalg.norm(theta[self._free :]))
        verdict, evidence = found.verdict
        return DominanceReport(
            verdict=verdict,
            evidence=evidence,
            effective_dim=found.effective_dim,
            minimax_risk=self._risk.flat,
            max_gain=found.max_gain,
            gain_at_estimate=found.gain_at_estimate,
            worst_excess=-found.worst_gain.value if found.worst_gain else 0.0,
            worst_se=found.worst_gain.se if found.worst_gain else 0.0,
            worst_params=worst_params,
            worst_signal=worst_signal,
            unbounded=found.unbounded,
            signal=self.signal,
            at_training_rows=self.at_training_rows,
            subject=results.model.describe_future(self.at_training_rows, self._risk.future.m),
            prior=results.prior.label,
            why_flat=results._fit.why_flat,
        )
