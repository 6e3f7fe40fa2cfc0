"""The results' predictions. Wherever `new_data` is None, the rows are those that were fitted."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from narwhals.dependencies import is_dask_dataframe

from ..analysis import scores
from ..core.fit import Fit
from ..data.dask_frames import require_fixed_order
from ..errors import DataError
from ..sample.sample import Sample
from .base import Base, either
from .lazy import LazyPrediction
from .prediction import Prediction


class Predictions(Base):
    def predict(
        self, new_data: Any = None, *, exog: Any = None, unseen: str = "raise"
    ) -> pd.Series:
        """Predictive means, one for each input row; lazy for a Dask frame."""
        new_data = either(new_data, exog)
        weights = None if new_data is None or not self.sample.weighted else 1.0
        if is_dask_dataframe(new_data):
            return self.get_prediction(new_data, weights, unseen=unseen).predicted_mean
        rows = self.sample.to_predict(self.solution, new_data, weights, unseen, once=True)
        return pd.Series(rows.means(self.solution.posterior), rows.index, copy=False)

    def get_prediction(
        self, new_data: Any = None, weights: Any = None, *, exog: Any = None, unseen: str = "raise"
    ) -> Any:
        """The Prediction of some rows; for a Dask frame, a LazyPrediction.

        Args:
            weights: The rows' precision weights. The default is 1, or the column that weighted
                the fit.
            unseen: "nan" gives NaN for a row with an unknown level, or outside a spline's range,
                where "raise" refuses it.
        """
        new_data = either(new_data, exog)
        if not is_dask_dataframe(new_data):
            return _prediction(self.sample, self.solution, weights, unseen, new_data)
        # A missing column is reported now.
        self.sample.new(new_data, weights, self.solution.aliasing, unseen=unseen)
        self.sample.design.require_whole()
        require_fixed_order(new_data)
        sample, fit = self.sample.detached(), self.solution.detached()  # Workers need no rows.
        return LazyPrediction(partial(_prediction, sample, fit, weights, unseen), new_data)

    @property
    def fittedvalues(self) -> pd.Series:
        return self.predict()

    @property
    def resid(self) -> pd.Series:
        """The response less `fittedvalues`, unweighted."""
        rows, out = self.sample.rows(None, None, self.solution.aliasing), np.empty(self.sample.ls.n)
        for block in rows.blocks():
            out[block.where] = block.y - self.solution.posterior.mean(block)
        return pd.Series(out, rows.index, copy=False)

    def log_score(
        self, data: Any, weights: Any = None, *, endog: Any = None, unseen: str = "raise"
    ) -> float:
        """The mean log predictive density of complete, labelled rows. Higher is better.

        Args:
            endog: The responses, if `data` holds only the predictors.
        """
        if endog is not None:
            prediction = self.get_prediction(data, weights, unseen=unseen)
            each = prediction.logpdf(endog)
            if np.size(endog) != len(prediction) and not hasattr(endog, "loc"):
                raise DataError(
                    f"endog must have one value for each of the {len(prediction):,} rows."
                )
            total, count = np.nansum(each), np.count_nonzero(~np.isnan(each))
        elif self.sample.design.formula is None and isinstance(data, np.ndarray | list):
            raise DataError("An array holds no response. Pass the responses too, as endog=.")
        else:
            rows = self.sample.new(data, weights, self.solution.aliasing, True, unseen, once=True)
            rows = replace(rows, idle=self.solution.idle)
            total, count = scores.total_log_score(self.solution, rows)
        if not count:
            raise DataError("There is no complete, labelled row to score.")
        return float(total / count)

    def loo(self, groups: Any = None) -> pd.DataFrame:
        """Each training row as predicted by all the others.

        Columns: `observed`, `mean`, `resid`, `log_score`, and `pit`, the predictive cdf at the
        observed value. A row that the others cannot predict has NaN.

        Args:
            groups: A column's name, or a label for each row. Each row is then predicted with
                its whole group left out.
        """
        return scores.loo(self.sample, self.solution, scores.group_codes(self.sample, groups))


def _prediction(sample: Sample, fit: Fit, weights: Any, unseen: str, new_data: Any) -> Prediction:
    rows = sample.to_predict(fit, new_data, weights, unseen)
    return Prediction(fit.posterior, rows, sample.design.response.expression)
