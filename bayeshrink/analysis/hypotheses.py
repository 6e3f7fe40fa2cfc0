"""Linear hypotheses on the coefficients, as users write them."""

from typing import Any

import patsy

from ..arrays import Array
from ..core.fit import Fit
from ..errors import ShrinkError, listing


def read_hypothesis(fit: Fit, hypothesis: Any) -> tuple[Array, Array]:
    """R and q, for R b = q."""
    names, aliasing = fit.problem.terms.names, fit.inference.aliasing
    try:
        constraint = patsy.DesignInfo(names).linear_constraint(hypothesis)
    except (patsy.PatsyError, ValueError) as error:
        raise ShrinkError(f"Cannot read the hypothesis {hypothesis!r}: {error}") from error
    if not aliasing.estimable(constraint.coefs).all():
        aliased = listing(names[j] for j in aliasing.aliased)
        raise ShrinkError(f"The data cannot test {hypothesis!r}, because {aliased} is aliased.")
    return constraint.coefs, constraint.constants.ravel()
