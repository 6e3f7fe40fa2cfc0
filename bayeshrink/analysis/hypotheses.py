"""Linear hypotheses on the coefficients, as users write them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import patsy

from ..arrays import Array
from ..core.fit import Fit
from ..errors import ShrinkError, listing
from ..formula.structure import coefficient_vector


def read_hypothesis(fit: Fit, hypothesis: Any, testable: bool = True) -> tuple[Array, Array]:
    """R and q, for R b = q. If it must be `testable`, least squares must estimate R b."""
    names, aliasing = list(fit.problem.terms.names), fit.inference.aliasing
    if isinstance(hypothesis, tuple) and len(hypothesis) == 2:
        contrast, values = hypothesis
        if isinstance(contrast, pd.DataFrame) and isinstance(values, pd.Series):
            values = values.reindex(contrast.index)  # One that is absent is refused as missing.
        given: Any = (_by_name(contrast, names), values)
    else:
        given = _by_name(hypothesis, names)
    try:
        try:
            constraint = patsy.DesignInfo(names).linear_constraint(given)
        except patsy.PatsyError:
            constraint = patsy.DesignInfo(names).linear_constraint(_respelled(given, names))
    except (patsy.PatsyError, ValueError, TypeError, IndexError) as error:
        raise ShrinkError(
            f"Cannot read the hypothesis {hypothesis!r}: {error}\n"
            f"The coefficients are {listing(names, 20)}."
        ) from error
    matrix, null = constraint.coefs, constraint.constants.ravel()
    if not (np.isfinite(matrix).all() and np.isfinite(null).all()):
        raise ShrinkError("The hypothesis has a missing or infinite number.")
    if testable and not aliasing.estimable(matrix).all():
        aliased = listing(names[j] for j in aliasing.aliased)
        raise ShrinkError(f"The data cannot test {hypothesis!r}, because {aliased} is aliased.")
    return matrix, null


def _by_name(contrast: Any, names: list[str]) -> Any:
    """A Series or frame goes by its labels, unless they only count. One left out stands for 0."""
    if isinstance(contrast, list) and contrast and isinstance(contrast[0], pd.Series):
        return np.vstack([_by_name(each, names) for each in contrast])
    if not isinstance(contrast, pd.Series | pd.DataFrame):
        return contrast
    frame = contrast.to_frame().T if isinstance(contrast, pd.Series) else contrast
    if list(frame.columns) == list(range(len(names))) and "0" not in names:
        return frame.to_numpy()
    if not frame.columns.is_unique:
        raise ShrinkError("The contrast repeats a label. Give each coefficient one weight.")
    rows = (row for _, row in frame.iterrows())
    return np.array([coefficient_vector("The contrast", row, names, False) for row in rows])


def _respelled(text: Any, names: Sequence[str]) -> Any:
    """The text with each coefficient as it is named, however the formula spelled it."""
    if isinstance(text, list):
        return [_respelled(each, names) for each in text]
    if not isinstance(text, str):
        return text
    order = sorted(names, key=len, reverse=True)
    spaced = (r"\s*".join(map(re.escape, re.findall(r"\w+|\S", _plain(name)))) for name in order)
    pattern = "|".join(rf"(?<![\w.])({each})(?![\w.])" for each in spaced)
    return re.sub(pattern, lambda found: order[(found.lastindex or 1) - 1], _plain(text))


def _plain(text: str) -> str:
    """One spelling for powers, quotes and awkward names."""
    text = text.replace("^", "**").replace('"', "'")
    return re.sub(r"`([^`]+)`|Q\(\s*'([^']+)'\s*\)", lambda found: found[1] or found[2], text)
