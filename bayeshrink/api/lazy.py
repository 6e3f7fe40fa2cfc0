"""Predictions for a Dask frame, which stay on the cluster until they are computed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import tails
from ..data.frames import missing_column
from ..errors import DataError
from .prediction import ORIGINAL_COLUMNS, SUMMARY_COLUMNS, Prediction

Predict = Callable[[pd.DataFrame], Prediction]


class LazyPrediction:
    """The row-by-row methods of a Prediction, each giving a lazy Dask Series or DataFrame.

    Where they take `y`, it is a number or the name of a column.
    """

    def __init__(self, predict: Predict, data: Any) -> None:
        self._predict, self._data = predict, data

    def _map(self, name: str, columns: Any = None, *args: Any) -> Any:
        meta = (None, float) if columns is None else dict.fromkeys(columns, float)
        job = partial(_on_partition, self._predict, name, columns, args)
        return self._data.map_partitions(job, meta=meta)

    def _per_row(self, value: Any) -> Any:
        if not np.isscalar(value):
            raise DataError("With a Dask frame, pass a number or the name of one of its columns.")
        if isinstance(value, str) and value not in self._data.columns:
            raise missing_column(value, [str(name) for name in self._data.columns])
        return value

    @property
    def predicted_mean(self) -> Any:
        return self._map("predicted_mean")

    @property
    def se_mean(self) -> Any:
        return self._map("se_mean")

    @property
    def se_obs(self) -> Any:
        return self._map("se_obs")

    def summary_frame(self, alpha: float = 0.05) -> Any:
        tails(alpha)
        return self._map("summary_frame", SUMMARY_COLUMNS, alpha)

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Any:
        tails(alpha)
        return self._map("conf_int", ["lower", "upper"], obs, alpha)

    def original_scale(self, alpha: float = 0.05, inverse: Any = None) -> Any:
        tails(alpha)
        return self._map("original_scale", ORIGINAL_COLUMNS, alpha, inverse)

    def logpdf(self, y: float | str) -> Any:
        return self._map("logpdf", None, self._per_row(y))

    def pdf(self, y: float | str) -> Any:
        return self._map("pdf", None, self._per_row(y))

    def cdf(self, y: float | str) -> Any:
        return self._map("cdf", None, self._per_row(y))

    def ppf(self, q: float | str) -> Any:
        return self._map("ppf", None, self._per_row(q))

    def joint_logpdf(self, *args: Any, **kwargs: Any) -> Any:
        raise DataError(
            "Joint densities and draws need the new rows in memory: compute them first."
        )

    rvs = joint_logpdf


def _on_partition(predict: Predict, name: str, columns: Any, args: Any, part: pd.DataFrame) -> Any:
    found = getattr(predict(part), name)
    if callable(found):
        found = found(*(part[arg] if isinstance(arg, str) else arg for arg in args))
    if columns is None:
        return pd.Series(found, part.index)
    return pd.DataFrame(np.asarray(found), part.index, columns)
