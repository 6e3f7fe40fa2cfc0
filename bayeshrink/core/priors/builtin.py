"""The priors. Each turns the canonical form into a ScaleMixture, and does nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from ...arrays import Array
from ...errors import ShrinkError, listing, suggestion
from ..linear.covariance import covariance_root
from ..linear.triangle import Triangle
from .canonical import Canonical
from .future import Future, effective_dimension
from .mixture import ScaleMixture, SteinKernel, power_law
from .standardise import standard_axes

_LEAST_EXPONENT = 1e-4  # Below this a Stein prior cannot be told from the flat one.
_TOO_FEW = "no minimax prior can shrink fewer than three coefficients"


class Prior(ABC):
    """A prior for the shrunk coefficients. To add one, subclass this and write `mixture`.

    Attributes:
        proper: A proper prior keeps aliased columns and needs no residual degree of freedom.
    """

    proper: ClassVar[bool] = False

    @abstractmethod
    def mixture(self, canonical: Canonical) -> ScaleMixture | str:
        """The prior for these training rows, or a clause that says why nothing is shrunk."""

    def bind(self, read: Callable[..., Triangle]) -> "Prior":
        """Replace any rows that the prior holds with `read(rows, weights)`, their triangle."""
        return self

    @property
    def label(self) -> str:
        return type(self).__name__


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 1e-150 < float(value) < 1e150:
        raise ShrinkError(f"{name} must be a positive, finite number, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Flat(Prior):
    """No shrinkage: ordinary least squares and its t predictive distribution."""

    def mixture(self, canonical: Canonical) -> str:
        return "the prior is flat"


@dataclass(frozen=True, eq=False)
class Stein(Prior):
    """The paper's rescaled Stein prior, (b' C^-1 b)^(-exponent / 2), on d shrunk coefficients.

    Args:
        exponent: Between 0 and d. The default, d - 2, is the largest that is superharmonic.
        scale: C, in the coefficients' units: a matrix, or its diagonal. A DataFrame or Series is
            matched by name. The default is the covariance of the least-squares estimates.
    """

    exponent: float | None = None
    scale: Any = None

    def __post_init__(self) -> None:
        if self.exponent is not None and positive("exponent", self.exponent) < _LEAST_EXPONENT:
            raise ShrinkError(f"exponent must be at least {_LEAST_EXPONENT}. Use Flat() for 0.")
        if self.scale is not None:
            kept = self.scale.copy() if hasattr(self.scale, "loc") else np.array(self.scale)
            object.__setattr__(self, "scale", kept)

    def mixture(self, canonical: Canonical) -> ScaleMixture | str:
        d = canonical.d
        if self.exponent is None and d < 3:
            return _TOO_FEW
        exponent = d - 2 if self.exponent is None else self.exponent
        if exponent > d - _LEAST_EXPONENT:
            raise ShrinkError(
                f"exponent must be less than the {d} shrunk coefficients; got {exponent}."
            )
        root = None if self.scale is None else covariance_root("scale", self.scale, canonical.names)
        axes = canonical.axes(root)
        return ScaleMixture.stein(axes, axes.variances, exponent)


@dataclass(frozen=True, eq=False)
class Targeted(Prior):
    """The prior of the paper's Theorem 4.2, which is minimax for these particular new rows.

    It is a Stein prior with C = D, on the directions that the new rows inform.

    Args:
        new_data: The rows to be predicted; for ShrinkMeans, the future covariance.
        weights: Their precision weights.
        unseen: "nan" leaves out those that cannot be predicted.
    """

    new_data: Any = field(repr=False)
    weights: Any = field(default=None, repr=False)
    unseen: str = field(default="raise", repr=False)

    def bind(self, read: Callable[..., Triangle]) -> "Targeted":
        bound = isinstance(self.new_data, Triangle)
        return self if bound else Targeted(read(self.new_data, self.weights, self.unseen))

    def mixture(self, canonical: Canonical) -> ScaleMixture | str:
        if canonical.d < 3:
            return _TOO_FEW
        if canonical.df <= 2 and not canonical.sigma_known:
            return "the targeted prior needs three residual degrees of freedom, or a known sigma"
        future = Future.of(self.new_data.r @ canonical.basis(canonical.axes()), self.new_data.rows)
        removed = future.removed(slice(canonical.p0, None))
        _, s, vt = np.linalg.svd(removed)
        leverage = np.minimum(future.information.max(initial=0.0), 1.0)
        spectrum = s[s > 1e-7 * np.sqrt(leverage)][::-1] ** 2  # D's nonzero eigenvalues, rising.
        a, b = future.inflation(np.inf if canonical.sigma_known else canonical.df)
        scale = a + b * spectrum
        exponent = effective_dimension(spectrum / scale) - 2
        if exponent < _LEAST_EXPONENT:
            return (
                f"the new rows have an effective dimension of {exponent + 2:.3g}, "
                "and minimax shrinkage needs more than 2"
            )
        return ScaleMixture.stein(canonical.rotated(vt[::-1].T, np.ones(len(vt))), scale, exponent)


@dataclass(frozen=True)
class Adaptive(Prior):
    """The Stein prior convolved with one that frees the predictors' leading principal axes.

    Its variances are g + t L^3 / mean(L^3), flat in g, where L are the eigenvalues of the
    standardised columns and t runs over a geometric grid with weights t^(1/4). As a mixture of
    shifted Stein priors it is superharmonic, yet it shrinks weak directions harder.
    """

    def mixture(self, canonical: Canonical) -> ScaleMixture | str:
        d = canonical.d
        if d < 3:
            return _TOO_FEW
        axes = standard_axes(canonical)
        shape = axes.variances**3 / np.mean(axes.variances**3)
        # A grid that is coarse beside the posterior of log t, or that ends within reach of the
        # data, would make the prior depend on s, and lose to least squares when s is estimated.
        spacing = (2 + 0.3 * d) ** -0.5
        log_t = np.arange(np.log(0.25), np.log(1e40), spacing)
        base = np.outer(np.exp(log_t), shape)
        return ScaleMixture(
            axes,
            base,
            np.broadcast_to(1.0, base.shape),
            log_density=power_law(1.0),
            log_weights=log_t / 4,
            spacing=spacing,
            exponent=d - 2.5,
            kernel=SteinKernel(np.ones(d), d - 2),
        )


@dataclass(frozen=True)
class Ridge(Prior):
    """A normal prior. It is not minimax, but it serves few, collinear or too many columns.

    Args:
        penalty: If given, b ~ N(0, s^2 I / penalty) in the columns' own units. By default the
            columns are standardised and the penalty is integrated out.
    """

    penalty: float | None = None
    proper: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.penalty is not None:
            positive("penalty", self.penalty)

    def mixture(self, canonical: Canonical) -> ScaleMixture:
        if self.penalty is not None:
            return ScaleMixture.normal(canonical.axes(np.full(canonical.d, self.penalty**-0.5)))
        axes = standard_axes(canonical)
        # With this scaling g is the prior signal-to-noise ratio, R^2 / (1 - R^2), for any d.
        scaling = canonical.n / (axes.variances[: axes.seen].sum() or 1.0)
        return ScaleMixture.scaled(
            replace(axes, variances=scaling * axes.variances), _signal_density
        )


def _signal_density(log_g: Array) -> Array:
    """4 g is beta-prime(2, 1/2): some signal is expected, and a near-exact fit is allowed."""
    return 2 * log_g - 2.5 * np.logaddexp(0, log_g + np.log(4))


@dataclass(frozen=True)
class Flexible(Prior):
    """The formula as the centre of a richer model. It needs no tuning, and has no guarantee.

    To ridge it adds bends, products, a scale for each term, unequal variances and heavy tails,
    each shrunk toward absent. The summary says which of them the rows support.
    """

    proper: ClassVar[bool] = True

    def mixture(self, canonical: Canonical) -> ScaleMixture:
        return Ridge().mixture(canonical)


NAMED: dict[str, type[Prior]] = {
    "stein": Stein,
    "adaptive": Adaptive,
    "ridge": Ridge,
    "flat": Flat,
    "flexible": Flexible,
}


def as_prior(prior: Any) -> Prior:
    if isinstance(prior, Prior):
        return prior
    if not isinstance(prior, str):
        raise ShrinkError(
            f"prior must be one of {listing(NAMED)} or a Prior object such as Stein(), "
            f"not {prior!r}."
        )
    if prior.lower() == "targeted":
        raise ShrinkError("The targeted prior needs its rows: pass Targeted(new_data).")
    if prior not in NAMED:
        raise ShrinkError(f"Unknown prior {prior!r}. {suggestion(prior, NAMED)}")
    return NAMED[prior]()
