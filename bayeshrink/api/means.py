"""The paper's normal-means problem."""

from numbers import Real
from typing import Any

import numpy as np

from ..core.priors.builtin import Prior
from ..sample.means import read_means
from ..sample.posing import pose
from .results import Model


class ShrinkMeans(Model):
    """Observe y ~ N(mu, cov), and predict another draw with the same mean and any covariance.

    Its results take that future covariance wherever a regression takes `new_data`; the default is
    `cov`. A zero eigenvalue there means that a direction is unobserved, not that it is exact.

    Args:
        y: The observed vector. A Series gives the means their names.
        cov: Its known, positive definite covariance: a matrix, its diagonal or one variance.
        prior: As for ShrinkOLS. Every mean is shrunk.
        center: The values to shrink toward, in order or by name. The default is zero.
    """

    def __init__(
        self, y: Any, cov: Any, *, prior: str | Prior = "stein", center: Any = None
    ) -> None:
        sample = read_means(y, cov)
        center = np.full(sample.ls.p, center) if isinstance(center, Real) else center
        super().__init__(sample, pose(sample, prior, "0", center, sigma=1.0))
