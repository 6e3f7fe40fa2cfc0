"""What a richer model learned, as JSON: named tuples and frozen dataclasses of plain values."""

import dataclasses
import importlib
import re
from typing import Any

from .values import Values

_PACKAGE = __package__.rpartition(".")[0] + ".core."
_NAME = re.compile(r"(?:[a-z][a-z_]*\.)+[A-Z]\w*")


def write_record(value: Any, values: Values) -> Any:
    """A class is named by its path under core/, which the format therefore fixes."""
    kind = type(value)
    if names := _fields(kind):
        name = f"{kind.__module__.removeprefix(_PACKAGE)}.{kind.__name__}"
        return {
            "record": name,
            "fields": {n: write_record(getattr(value, n), values) for n in names},
        }
    if kind in (list, tuple) and not all(isinstance(item, str | int | float) for item in value):
        return {"record": kind.__name__, "items": [write_record(item, values) for item in value]}
    return values.write(value)


def read_record(node: Any, values: Values) -> Any:
    if not (isinstance(node, dict) and "record" in node):
        return values.read(node)
    if "items" in node:
        return {"list": list, "tuple": tuple}[node["record"]](
            read_record(item, values) for item in node["items"]
        )
    if not _NAME.fullmatch(node["record"]):
        raise ValueError(f"{node['record']!r} is not a kind of record")
    module, _, name = node["record"].rpartition(".")
    kind = getattr(importlib.import_module(_PACKAGE + module), name)
    if kind.__module__ != _PACKAGE + module or not _fields(kind):
        raise ValueError(f"{node['record']!r} is not a kind of record")
    return kind(**{key: read_record(each, values) for key, each in node["fields"].items()})


def _fields(kind: type) -> list[str]:
    if not kind.__module__.startswith(_PACKAGE):
        return []
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(getattr(kind, "_fields", ()))
