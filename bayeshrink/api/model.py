"""The way in: check the arguments, and read the rows once."""

from typing import Any, Self

import patsy

from ..core.hierarchy.limits import check_groups
from ..core.priors.builtin import Prior, as_prior, positive
from ..core.structure import Structure
from ..errors import ShrinkError
from ..formula.build import formula_design
from ..formula.matrices import array_design
from ..sample.posing import pose
from ..sample.sample import Sample, read_sample
from ..sample.spare import spare_columns
from .results import Model


class ShrinkOLS(Model):
    """Linear regression with a shrinkage prior. Most users want `ShrinkOLS.from_formula`.

    Args:
        endog: The response.
        exog: The design matrix, an array or a frame. As in statsmodels, no constant is added.
        prior: "stein", "adaptive", "ridge", "flat" (exactly OLS) or a Prior. The default is
            "stein" wherever the paper's theory applies, and otherwise "ridge".
        toward: The submodel left unshrunk: a formula's right side, or a list of column names.
            "1" is the intercept alone, and "0" shrinks everything. By default the intercept is
            free, except that a minimax prior shrinks all of a model of three coefficients.
        center: Coefficient values, by name, to shrink toward in place of zero.
        sigma: The noise standard deviation, if it is known.
        weights: Precision weights: a column's name, a Series (aligned by label) or an array.
        missing: "drop" leaves out incomplete rows, and "raise" refuses them.
        subset: The rows to use: a boolean mask, the name of such a column, or index labels.
        noise: "normal", or "t" for heavy tails, with the degrees of freedom integrated out.
        variance: A formula's right side for the log of the noise variance, or "mean" for the
            fitted mean. It is shrunk toward equal variances.
    """

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        prior: str | Prior | None = None,
        toward: Any = None,
        center: Any = None,
        sigma: float | None = None,
        weights: Any = None,
        missing: str = "drop",
        subset: Any = None,
        noise: str = "normal",
        variance: str | None = None,
    ) -> None:
        if isinstance(endog, str):
            raise ShrinkError("For a formula, call ShrinkOLS.from_formula(formula, data).")
        _check_early(prior, sigma, missing, noise, variance)
        if isinstance(endog, Sample):  # As from_formula gives it.
            sample = endog
        else:
            read = array_design(endog, exog, weights, subset, _as_formula(variance))
            sample = read_sample(*read, weights, missing, None)
        super().__init__(sample, pose(sample, prior, toward, center, sigma, noise, variance))

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        subset: Any = None,
        *,
        prior: str | Prior | None = None,
        toward: Any = None,
        center: Any = None,
        sigma: float | None = None,
        weights: Any = None,
        missing: str = "drop",
        noise: str = "normal",
        variance: str | None = None,
        eval_env: int | patsy.EvalEnvironment = 0,
    ) -> Self:
        """Build a model from a formula such as "log(y) ~ x1 + C(g)".

        Args:
            formula: In patsy's language, with R's spellings too.
            data: A pandas, polars, pyarrow or Dask frame, a dict of columns, or a function that
                returns an iterator of frames.
            eval_env: Where the formula's own functions and constants are found: 0 is the caller,
                1 its caller, and so on.

        The other arguments are those of ShrinkOLS.
        """
        _check_early(prior, sigma, missing, noise, variance)
        try:
            namespace = patsy.EvalEnvironment.capture(eval_env, reference=1).namespace
        except (TypeError, ValueError) as error:
            raise ShrinkError(
                f"eval_env must count calling frames or be a patsy.EvalEnvironment: {error}"
            ) from error
        design, source = formula_design(
            formula, data, namespace, weights, subset, missing, _as_formula(variance)
        )
        if design.richer:
            check_groups(Structure(pooled=design.richer.pooled))
        sample = read_sample(design, source, weights, missing, spare_columns(data, subset))
        options = {"toward": toward, "center": center, "sigma": sigma, "variance": variance}
        return cls(sample, None, prior=prior, noise=noise, **options)


def _as_formula(variance: str | None) -> str | None:
    return None if variance == "mean" else variance


def _check_early(prior: Any, sigma: Any, missing: Any, noise: Any, variance: Any) -> None:
    """Refuse what can be refused before a long pass over the data."""
    if prior is not None:
        as_prior(prior)
    if sigma is not None:
        positive("sigma", sigma)
    if missing not in ("drop", "raise"):
        raise ShrinkError(f"missing must be 'drop' or 'raise', not {missing!r}.")
    if not isinstance(noise, str) or noise not in ("normal", "t"):
        raise ShrinkError(f"noise must be 'normal' or 't', not {noise!r}.")
    if not isinstance(variance, str | None):
        raise ShrinkError(
            "variance must be a formula's right side, such as 'x + g', or 'mean'. For known "
            "variances, pass their inverses as weights=."
        )
