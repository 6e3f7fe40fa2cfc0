"""Quantiles and probabilities of many mixtures, from a table of their t distribution."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array, Indices
from ..posterior.component import Projection


class Tabulated(Projection):
    """For mixtures of few nodes, whose weights are common to the rows. Unknown noise gives NaN."""

    def quantiles(self, rows: Indices, levels: Sequence[Any], obs: bool, job: int) -> Array:
        tail = min(np.min(np.minimum(q, 1 - q), initial=0.5) for q in levels)
        work = 5 * job * self.nodes * (self.nodes > 1)  # A quantile takes a few values a node.
        out = np.empty((len(levels), len(rows)))
        for run, some in self.runs(rows):
            mixture = self.predictive(some, obs)
            unknown = np.isnan(mixture.scale[0])
            scale = np.where(unknown, 1.0, mixture.scale) if unknown.any() else mixture.scale
            mixture = replace(mixture, law=mixture.law.for_job(work, tail), scale=scale)
            found = mixture.quantiles([q[run] if np.ndim(q) else q for q in levels])
            out[:, run] = np.where(unknown, np.nan, found)
        return out

    def cdf(self, rows: Indices, y: Array) -> Array:
        out = np.empty(len(rows))
        for run, some in self.runs(rows):
            mixture = self.predictive(some, True)
            out[run] = replace(mixture, law=mixture.law.for_job(len(rows) * self.nodes)).cdf(y[run])
        return out
