"""Undo a response's transform, where it is one of the usual increasing ones."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import ShrinkError
from .expression import Expression

_INVERSES: dict[Any, Callable[[Array], Array]] = {
    np.log: np.exp,
    np.log2: np.exp2,
    np.log10: lambda x: 10.0**x,
    np.log1p: np.expm1,
    np.sqrt: lambda x: np.maximum(x, 0) ** 2,
    np.cbrt: lambda x: x**3,
    np.arcsinh: np.sinh,
}
_FUNCTION_OF_SHIFTED_COLUMN = re.compile(
    r"v\d\(number\((?:c0|number\(c0\) \+ number\(v0\)|number\(v0\) \+ number\(c0\))\)\)"
)


def inverse_of(response: Expression) -> Callable[[Array], Array]:
    """For a response such as y, log(y) or sqrt(y + 1)."""
    if response.is_column:
        return np.asarray
    if _FUNCTION_OF_SHIFTED_COLUMN.fullmatch(response.source):
        *shift, function = response.values
        if function in _INVERSES:
            return lambda x: _INVERSES[function](x) - sum(shift)
    raise ShrinkError(
        f"The inverse of the response {response.name!r} is not known. Pass it as inverse=."
    )
