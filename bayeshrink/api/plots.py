"""The results' plots. Each takes `ax=` and returns it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ..analysis.margins import Question
from ..analysis.population import Population
from ..analysis.profile import Points, Profile, axis_values
from ..report import plots, profiles
from .answers import Answers
from .predictions import Predictions
from .safety import Safety


class Plots(Answers, Predictions, Safety):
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
        by: Any = None,
        *,
        ax: Any = None,
        alpha: float = 0.05,
        at: Mapping[str, Any] | None = None,
        data: Any = None,
        adjust: bool = True,
        points: bool = True,
    ) -> Any:
        """The `means` of the column `x` over its range, with their bands and the data.

        Args:
            by: Columns for each of whose levels to draw a line. Axes given here are taken as `ax`.
            at: A value for some other columns. The rest are averaged over.
            data: Labelled rows to use, in place of the training rows.
            adjust: Draw each row's residual about the line (a partial residual) in place of its
                response, so that the points can be judged against the bands.
            points: Without them, only the means and their bands are drawn.
        """
        if hasattr(by, "get_figure"):
            by, ax = None, by
        question = Question.read(self.sample, x, by, at, "rows", data, scored=True)
        profile = Profile(self.solution, question, alpha)
        return profiles.prediction(self.sample, profile, ax, alpha, adjust, points)

    def plot_residuals(self, ax: Any = None, *, x: str | None = None, data: Any = None) -> Any:
        """Residuals against the fitted mean, with their local mean and spread.

        A bend shows a missing term, and a funnel unequal variances.

        Args:
            x: A column to draw them against instead, which the formula need not use.
            data: Labelled rows to use, in place of the training rows.
        """
        names = [] if x is None else [x]
        population = Population.of(self.sample, data, names, True, self.sample.weight_column)
        points = Points(self.solution, population, names)
        along, discrete = (None, False) if x is None else axis_values(population, x)
        return profiles.residuals(self.sample, points, along, discrete, ax)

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
