"""Whether the results' predictions are safe: their risk against least squares'."""

from typing import Any

import pandas as pd

from ..analysis import safety
from ..analysis.gain import expected_gain
from ..report.dominance import DominanceReport, report_on
from .base import Base, either


class Safety(Base):
    def risk(
        self,
        params: Any = None,
        new_data: Any = None,
        *,
        sigma: float | None = None,
        seed: int = 0,
        weights: Any = None,
        draws: int | None = None,
        exog: Any = None,
        unseen: str = "raise",
    ) -> pd.Series:
        """The Kullback-Leibler risk, in nats, of the joint density of the new rows.

        Returns `risk`, `flat_risk`, `gain` (their difference) and its simulation error `se`.

        Args:
            params, sigma: The truth to assume. The default is the least-squares estimates.
            draws: The number of simulated samples. By default there are enough for se < 0.002.
        """
        study = safety.study(
            self.sample, self.solution, either(new_data, exog), weights, unseen, seed, sigma
        )
        return safety.risk(self.solution, study, params, draws)

    def risk_curve(
        self,
        new_data: Any = None,
        *,
        signals: Any = None,
        direction: Any = None,
        seed: int = 0,
        weights: Any = None,
        exog: Any = None,
        unseen: str = "raise",
    ) -> pd.DataFrame:
        """`risk`, and the plug-in density's, as the true coefficients move away from the center.

        Args:
            signals: Distances of the shrunk coefficients from the center, in standard errors.
            direction: Coefficients that give the direction. The default is least squares'.
        """
        study = safety.study(
            self.sample, self.solution, either(new_data, exog), weights, unseen, seed
        )
        return safety.risk_curve(self.solution, study, signals, direction)

    def expected_gain(
        self, new_data: Any = None, weights: Any = None, *, exog: Any = None, unseen: str = "raise"
    ) -> pd.Series:
        """How much less squared error to expect on these rows than least squares would make.

        Returns `mse`, the fall in mean squared error, and its `share` of least squares' mean
        squared error in predicting the new responses, their noise included. It is right on average
        over samples, but noisy for one, and can be negative. Weights multiply the squared errors.
        """
        self.solution.require_theory("expected_gain")
        future = self.sample.future(either(new_data, exog), weights, unseen)
        return expected_gain(self.sample, self.solution, future).series()

    def dominance(
        self,
        new_data: Any = None,
        weights: Any = None,
        *,
        seed: int = 0,
        exog: Any = None,
        unseen: str = "raise",
    ) -> DominanceReport:
        """What these rows stand to gain and lose against least squares, with advice."""
        new_data = either(new_data, exog)
        study = safety.study(self.sample, self.solution, new_data, weights, unseen, seed)
        return report_on(self.sample, self.solution, study, new_data is None and weights is None)
