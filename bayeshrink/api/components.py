"""The results' pooled terms, curves and noise."""

from typing import Any

import pandas as pd

from ..analysis import components as analysis
from ..report import components as report
from .base import Base


class Components(Base):
    @property
    def components(self) -> pd.DataFrame:
        """One row for each pooled term, curve or noise feature; none for a plain model.

        Columns: its `kind`; its `size`, with the 95% bounds `lower` and `upper`; and `edf`, its
        effective number of coefficients. The size of a pooled term or a curve is the standard
        deviation of what it adds to a row's mean, in the response's units. That of a noise feature
        is the factor by which one step in it multiplies the noise.
        """
        return analysis.components(self.solution, 0.05)

    def group_effects(self, g: str | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """What each level of the group `g` adds to the ordinary coefficients: lme4's `ranef`.

        One row for each level and `effect`, with its `estimate`, `se`, the credible bounds `lower`
        and `upper`, and the level's number of `rows`. `g` may be left out if there is one group.
        """
        return analysis.group_effects(self.sample, self.solution, g, alpha)

    def group_spreads(self, alpha: float = 0.05) -> pd.DataFrame:
        """The pooled effects' standard deviations and correlations: lme4's `VarCorr`.

        Columns: the posterior median, `estimate`, and the credible bounds `lower` and `upper`.
        """
        return analysis.spreads(self.sample, self.solution, alpha)

    def plot_components(self, ax: Any = None, *, alpha: float = 0.05) -> Any:
        """The size of each component with its credible interval, beside the noise's."""
        return report.plot_sizes(self.sample, self.solution, ax, alpha)

    def plot_group_effects(
        self,
        g: str | None = None,
        ax: Any = None,
        *,
        effect: str | None = None,
        alpha: float = 0.05,
    ) -> Any:
        """Each level's pooled effect with its credible interval, from the least to the greatest.

        Args:
            effect: Which to show, if the group has several. The default is the first.
        """
        return report.plot_effects(self.group_effects(g, alpha), effect, ax, alpha)
