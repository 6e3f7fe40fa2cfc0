"""Columns whose gaps compare the other way, to show where a caller's function turns on that.

Python answers False to x > 5 at a gap, and the function goes on as if it knew. If it gives
something else when the answer is True, its value there is not known.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

_COMPARISONS = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")


class _Gap(float):
    """NaN, as a function that takes one value at a time is to see it."""


class ContrarySeries(pd.Series):
    @property
    def _constructor(self) -> type:
        return ContrarySeries

    def map(self, function: Any, *args: Any, **options: Any) -> Any:
        return super().map(_given_gaps(function), *args, **options)

    def apply(self, function: Any, *args: Any, **options: Any) -> Any:
        return super().apply(_given_gaps(function), *args, **options)


def _given_gaps(function: Any) -> Any:
    if not callable(function):
        return function
    return lambda value, *args, **options: function(
        _Gap("nan") if pd.isna(value) else value, *args, **options
    )


def _reversed_at_gaps(kind: type, name: str) -> Callable[[Any, Any], Any]:
    def compare(self: Any, other: Any) -> Any:
        if kind is float:
            usual = name == "__ne__"
            return usual if other is self else not usual
        usual = getattr(kind, name)(self, other)
        return usual if other is self else usual ^ (self.isna() | pd.isna(other))

    return compare


for _name in _COMPARISONS:  # x != x stays as it is, being a way to ask for the gaps.
    setattr(_Gap, _name, _reversed_at_gaps(float, _name))
    setattr(ContrarySeries, _name, _reversed_at_gaps(pd.Series, _name))
