"""Labels matched to the levels that a model knows."""

import datetime
import re
from collections.abc import Mapping
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Indices, Mask
from ..errors import DataError, listing
from .columns import EXACT_BELOW, Labels, spelling

_UNKNOWN = -2  # Since -1 is the code of a missing label.


class Unseen(DataError):
    """Some rows lie where the training rows say nothing: at a new level, or outside a basis."""

    def __init__(self, message: str, rows: Mask | None = None) -> None:
        super().__init__(message)
        self.rows = rows


def label_key(label: Any) -> str | float:
    """What a label is matched by, and saved as: itself, or else its text."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str | int | float):
        return label
    label = label.to_timestamp() if isinstance(label, pd.Period) else label
    return str(pd.Timestamp(label) if isinstance(label, datetime.date) else label)


def label_keys(labels: list[Any]) -> list[Any]:
    return labels if set(map(type, labels)) <= {str, int, float} else list(map(label_key, labels))


def positions_of(levels: list[Any]) -> dict[Any, int]:
    return dict(zip(levels, range(len(levels)), strict=True))


def level_codes(
    name: str, labels: Labels, positions: Mapping[Any, int], pooled: bool = False
) -> Indices:
    """The position of each row's label; -1 where it is missing.

    An unknown label is refused or, if `pooled`, gets a negative code that depends on it alone.
    """
    found = labels.each(id(positions), partial(_label_codes, positions, pooled))
    codes = np.concatenate([found, [-1]]).take(labels.codes)
    if not pooled and _UNKNOWN in found and (rows := codes == _UNKNOWN).any():
        raise Unseen(
            f"{name!r} has levels that the model does not know: {listing(labels[rows].present())}. "
            f'Recode them to one of {listing(positions)}, or pass unseen="nan" to predict the '
            "other rows. To predict new levels of a column g, refit with it pooled, as (1|g).",
            rows,
        )
    return codes


def _label_codes(positions: Mapping[Any, int], pooled: bool, labels: list[Any]) -> Indices:
    keys = label_keys(labels)
    found = np.fromiter(map(positions.get, keys, repeat(_UNKNOWN)), np.intp, len(keys))
    (unknown,) = (found == _UNKNOWN).nonzero()
    if len(unknown) and keys is not labels:
        by_value = {_value_of(key): position for key, position in positions.items()}
        found[unknown] = [by_value.get(_value_of(keys[i]), _UNKNOWN) for i in unknown]
        (unknown,) = (found == _UNKNOWN).nonzero()
    if len(unknown) and pooled:
        words = np.array([spelling(keys[i]) for i in unknown], object)
        found[unknown] -= (pd.util.hash_array(words) >> np.uint64(2)).astype(np.intp)
    return found


def _value_of(key: Any) -> Any:
    """The same for two keys whose labels are equal, as (0, 3] and (0.0, 3.0] are."""
    if isinstance(key, str) and re.fullmatch(r"[-\d]{10} [\d:.]+[-+]\d\d:\d\d", key):
        return pd.Timestamp(key)
    return re.sub(r"(?<=\d)\.0(?=[],)])", "", key) if isinstance(key, str) else key


def refuse_inexact(name: str, levels: list[Any]) -> None:
    for level in levels:
        if type(level) is float and abs(level) >= EXACT_BELOW:
            raise DataError(
                f"{name!r} has the level {level:g}, which is too large to be told from its "
                "neighbours. Correct such rows, or give the column as text."
            )
