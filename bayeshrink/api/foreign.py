"""Keep statsmodels' functions from taking a shrunken fit for least squares."""

import sys

from ..core.fit import Fit
from ..errors import ShrinkError, suggestion

_REMEDY = (
    "For statsmodels' own attributes, tests, influence measures and plots, use "
    "res.to_statsmodels(), the least-squares results for the same rows."
)


def asked_by(package: str, depth: int = 2) -> bool:
    """Whether the property that calls this is being read by that package's code."""
    return sys._getframe(depth).f_globals.get("__name__", "").startswith(f"{package}.")


def refuse_statsmodels(fit: Fit, name: str) -> None:
    """Call this from a property whose value would make a test of nested models invalid.

    statsmodels' anova_lm, compare_f_test and compare_lr_test accept any object that has these
    names, so that the only way to stop them is to see who is asking.
    """
    if asked_by("statsmodels", depth=3) and not (fit.is_ols and fit.problem.sigma is None):
        raise ShrinkError(
            f"statsmodels asks for {name} as if this fit were least squares, and its test would "
            f"be invalid. Use big.compare_f_test(small) or res.anova(), or pass res.ols. {_REMEDY}"
        )


def no_attribute(owner: object, name: str) -> AttributeError:
    """For a name that results or a model lack. Most such are statsmodels'."""
    message = f"{type(owner).__name__} has no attribute {name!r}."
    if name.startswith("_"):
        return AttributeError(message)
    nearest = suggestion(name, [known for known in dir(owner) if not known.startswith("_")])
    hint = f" {nearest}" if nearest.startswith("Did you mean") else ""
    return AttributeError(f"{message}{hint} {_REMEDY}")
