"""Constants and functions as JSON. Numeric arrays are kept beside it, by name."""

import datetime
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import unwrap
from ..formula.vocabulary import SAFE_FUNCTIONS
from .zones import read_zone, zone_arguments

# A function is written under its own name, since aliases come and go with numpy's releases.
_FUNCTION_NAMES = {
    id(function): name
    for name, function in sorted(
        SAFE_FUNCTIONS.items(), key=lambda item: item[0].endswith(f".{item[1].__name__}")
    )
}
_LONG = 1000  # A longer list, such as the levels of a pooled factor, is kept out of the record.
_BUILDERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "dict": lambda *pairs: dict(pairs),
    "float": float,
    "list": lambda packed: json.loads(packed.tobytes()),
    "objects": lambda *items: np.array(items, dtype=object),
    "timestamp": lambda text, zone: (
        pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)
    ),
    "timedelta": pd.Timedelta,
    "zone": read_zone,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "period": pd.Period,
    "interval": pd.Interval,
    "missing": lambda name: {"NaT": pd.NaT, "<NA>": pd.NA}[name],
    "zoned": lambda times, zone: pd.array(times).tz_localize("UTC").tz_convert(zone),
    "extension": lambda values, dtype: pd.array(values, dtype),
    "index": lambda values, name=None: pd.Index(values, name=name, tupleize_cols=False),
    "levels": lambda *levels: pd.MultiIndex.from_arrays(levels),
    "slice": slice,
    "series": pd.Series,
    "frame": pd.DataFrame,
    "function": SAFE_FUNCTIONS.__getitem__,
}


class NotPlain(Exception):
    """A value that no file can hold."""


class Values:
    """A value that JSON lacks is written as {kind: [arguments]}."""

    def __init__(self, arrays: Any) -> None:
        self.arrays = arrays

    def write(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if isinstance(value, float) and not np.isfinite(value):
            return {"float": [str(value)]}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list) and len(value) > _LONG:
            if set(map(type, value)) <= {str, int, float}:
                return {"list": [self.write(np.frombuffer(json.dumps(value).encode(), np.uint8))]}
        if isinstance(value, list | range):
            return [self.write(item) for item in value]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            name = f"array{len(self.arrays)}"
            self.arrays[name] = value
            return {"array": [name]}
        kind, arguments = _describe(value)
        return {kind: [self.write(argument) for argument in arguments]}

    def read(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.read(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((kind, arguments),) = node.items()
        if kind == "array":
            return self.arrays[arguments[0]]
        return _BUILDERS[kind](*self.read(arguments))


def _describe(value: Any) -> tuple[str, Any]:
    if id(value) in _FUNCTION_NAMES:
        return "function", [_FUNCTION_NAMES[id(value)]]
    if type(value) in (tuple, set):
        return type(value).__name__, value
    if type(value) is dict:  # A subclass, such as defaultdict, would lose its behaviour.
        return "dict", [list(pair) for pair in value.items()]
    if isinstance(value, np.ndarray):
        return "objects", value.tolist()
    if value is pd.NaT or value is pd.NA:
        return "missing", [str(value)]
    if isinstance(value, datetime.tzinfo):
        return "zone", zone_arguments(value)
    if isinstance(value, datetime.datetime | np.datetime64):
        stamp = pd.Timestamp(value)
        return "timestamp", [stamp.isoformat(), stamp.tz]
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return "timedelta", [pd.Timedelta(value).isoformat()]
    if isinstance(value, datetime.date | datetime.time):
        return type(value).__name__, [value.isoformat()]
    if isinstance(value, pd.Period):
        return "period", [value.start_time, value.freqstr]
    if isinstance(value, pd.Interval):
        return "interval", [value.left, value.right, value.closed]
    if isinstance(value, slice):
        return "slice", [value.start, value.stop, value.step]
    if isinstance(value, pd.MultiIndex):
        return "levels", [value.get_level_values(i) for i in range(value.nlevels)]
    if isinstance(value, pd.Index):
        return "index", [unwrap(value), value.name]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _describe_array(value)
    if isinstance(value, pd.Series):
        return "series", [unwrap(value), value.index]
    if isinstance(value, pd.DataFrame):
        return "frame", [value.to_numpy(), value.index, value.columns]
    raise NotPlain(type(value).__name__)


def _describe_array(array: Any) -> tuple[str, Any]:
    if zone := getattr(array, "tz", None):
        return "zoned", [array.tz_convert(None).to_numpy(), zone]
    if array.dtype.kind in "mM":
        return "extension", [array.to_numpy(), None]
    return "extension", [array.tolist(), None if array.dtype.kind in "biuf" else "object"]
