"""The paper's normal-means problem."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ..core.priors.builtin import Prior
from ..sample.means import read_means, read_toward
from ..sample.posing import pose
from .results import Model


class ShrinkMeans(Model):
    """Observe y ~ N(mu, cov), and predict another draw with the same mean and any covariance.

    Its results take that future covariance wherever a regression takes `new_data`; the default is
    `cov`. A zero eigenvalue there means that a direction is unobserved, not that it is exact.

    Args:
        y: The observed vector. A Series gives the means their names.
        cov: Its known, positive definite covariance: a matrix, its diagonal or one variance.
        prior: As for ShrinkOLS.
        toward: "1" shrinks toward the common mean, and a matrix of covariates, with a row for each
            mean, toward its span. Those are left free. By default, nothing is.
        center: Values to shrink toward, in order or by name, to which `toward` adds. The default
            is zero.
    """

    def __init__(
        self,
        y: Any,
        cov: Any,
        *,
        prior: str | Prior = "stein",
        toward: Any = None,
        center: Any = None,
    ) -> None:
        sample = read_means(y, cov)
        center = np.full(sample.ls.p, center) if isinstance(center, Real) else center
        problem = pose(sample, prior, None, center, sigma=1.0)
        super().__init__(sample, replace(problem, toward=read_toward(toward, sample.design.names)))
