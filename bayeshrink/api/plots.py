"""The results' plots. Each takes `ax=` and returns it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ..analysis.profile import Profile
from ..report import plots
from .predictions import Predictions
from .safety import Safety


class Plots(Predictions, Safety):
    def plot_coefficients(
        self,
        ax: Any = None,
        *,
        alpha: float = 0.05,
        standardize: bool = False,
        names: str | Sequence[str] | None = None,
    ) -> Any:
        """Shrunken coefficients with credible intervals, beside OLS's with confidence intervals.

        Args:
            standardize: Show each coefficient times its column's standard deviation.
            names: The coefficients to show. The default is all but the intercept, or the 30
                largest beside their standard errors.
        """
        return plots.coefficients(self.sample, self.solution, ax, alpha, standardize, names)

    def plot_prediction(
        self,
        x: str,
        ax: Any = None,
        *,
        alpha: float = 0.05,
        at: Mapping[str, Any] | None = None,
        data: Any = None,
        adjust: bool = True,
    ) -> Any:
        """The predictive mean and its bands along the column `x`, over the data.

        Args:
            at: Values for the other columns. The default is each one's median or commonest level.
            data: Labelled rows to draw, in place of the training rows.
            adjust: Move each point by the fitted effect of setting its other columns to those
                values, so that the points (partial residuals) can be judged against the bands.
        """
        profile = Profile(self.sample, self.solution, x, at or {}, data)
        table = self.get_prediction(profile.rows(profile.along), weights=1.0).summary_frame(alpha)
        return plots.prediction(self.sample, profile, x, table, ax, alpha, adjust)

    def plot_risk(
        self,
        new_data: Any = None,
        ax: Any = None,
        *,
        weights: Any = None,
        seed: int = 0,
    ) -> Any:
        """Risk against signal size, in this fit's direction and in that of any worst loss."""
        curve = partial(self.risk_curve, new_data, weights=weights, seed=seed)
        return plots.risk(self.solution, self.dominance(new_data, weights, seed=seed), curve, ax)

    def plot_calibration(self, ax: Any = None) -> Any:
        """How often left-out responses fall below each predictive quantile, less the ideal."""
        return plots.calibration(self.loo().pit.dropna().to_numpy(), ax)
