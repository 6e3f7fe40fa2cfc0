"""What every part of the results has."""

from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from ..analysis.statistics import with_gaps
from ..arrays import Array
from ..core.fit import Fit
from ..errors import ShrinkError
from ..sample.sample import Sample


class Base:
    """A Sample and its Fit, here called the `solution`. Neither ever changes."""

    def __init__(self, sample: Sample, solution: Fit) -> None:
        self.sample, self.solution = sample, solution

    @cached_property
    def _names(self) -> pd.Index:
        return _index(tuple(self.sample.design.names))

    def _per_coefficient(self, values: Array) -> Any:
        """A new Series, or a frame of bounds, with NaN for the aliased coefficients."""
        kind = pd.Series if values.ndim == 1 else pd.DataFrame
        return kind(with_gaps(self.solution, values), self._names.copy(), copy=False)


@lru_cache(8)  # An index of text would be a tenth of each small fit in a loop.
def _index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def either(new_data: Any, exog: Any) -> Any:
    if new_data is not None and exog is not None:
        raise ShrinkError("Pass new_data or exog, which means the same, but not both.")
    return exog if new_data is None else new_data
