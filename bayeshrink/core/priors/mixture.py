"""The one form that every prior takes: a scale mixture of independent normals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .canonical import Axes


class SteinKernel(NamedTuple):
    """The density (sum_i theta_i^2 / scale_i)^(-exponent / 2)."""

    scale: Array
    exponent: float


@dataclass(frozen=True)
class ScaleMixture:
    """theta_i ~ N(0, s^2 (base[j, i] + g slope[j, i])), mixed over j and g > 0: (3).

    The arrays have a row for each component and a column for each shrunk axis. If `axes` has
    more, the prior is flat on the leading ones.

    Attributes:
        log_density: Of log g, up to a constant; smooth. None if the prior has no g.
        log_weights: Of the components, up to a constant.
        spacing: If the components are a grid, the most that a log variance changes from one to
            the next. It lets a fit skip the stretches that do not matter.
        exponent: For an improper prior, the gamma with pi(k b) = k^-gamma pi(b). It keeps
            pi(b) free of s, and adds to the posterior degrees of freedom. None if proper.
        kernel: Set only if the prior is a mixture of shifts of this Stein prior, which lets
            `dominance` answer by theorem.
    """

    axes: Axes
    base: Array
    slope: Array
    log_density: Callable[[Array], Array] | None = None
    log_weights: Array | float = 0.0
    spacing: float | None = None
    exponent: float | None = None
    kernel: SteinKernel | None = None

    @staticmethod
    def flat(axes: Axes) -> "ScaleMixture":
        return ScaleMixture(axes, np.zeros((1, 0)), np.zeros((1, 0)))

    @staticmethod
    def normal(axes: Axes) -> "ScaleMixture":
        """The normal prior with the variances of `axes`."""
        return ScaleMixture(axes, axes.variances[None], np.zeros((1, len(axes.variances))))

    @staticmethod
    def scaled(axes: Axes, log_density: Callable[[Array], Array]) -> "ScaleMixture":
        """The variances of `axes` times g, where log g has the given proper density."""
        return ScaleMixture(
            axes, np.zeros((1, len(axes.variances))), axes.variances[None], log_density
        )

    @staticmethod
    def stein(axes: Axes, scale: Array, exponent: float) -> "ScaleMixture":
        """A Stein prior on the last k axes: variances g scale, measure g^((k - gamma)/2 - 1) dg."""
        scale, k = scale / scale.max(), len(scale)
        return ScaleMixture(
            axes,
            np.zeros((1, k)),
            scale[None],
            power_law((k - exponent) / 2),
            exponent=exponent,
            kernel=SteinKernel(scale, exponent),
        )

    @property
    def size(self) -> int:
        """The number of shrunk axes, counting a remainder as one."""
        return self.base.shape[1]

    @property
    def seen(self) -> int:
        """The number of shrunk axes that the training rows inform."""
        return self.size - (self.axes.remainder is not None)

    @property
    def extra_df(self) -> float:
        """Posterior degrees of freedom beyond those of least squares."""
        return self.seen if self.exponent is None else self.exponent


def power_law(power: float) -> Callable[[Array], Array]:
    """The log density, in log g, of the measure g^(power - 1) dg."""
    return partial(np.multiply, power)
