"""A design of format version 1 in today's form, with every term meaning what it meant then.

Then a term saw numbers in float64, times in microseconds and unordered categories as plain values.
A gap in any of its columns made the row incomplete, unless it called one of a few methods on that
column, and then a comparison with the gap was simply false. scale() took only booleans.
"""

import ast
import re
from typing import Any

from ..data.kinds import TEXT
from ..formula.program import COMPARISONS, called, names_in, parse
from ..formula.transforms import TRANSFORMS
from .zones import name_in_file

Record = dict[str, Any]


def upgrade_design(record: Record) -> Record:
    """A record that is in today's form already is returned as it is."""
    if "gaps_allowed" not in record["response"]:
        return record
    types = {name: _type(dict(kind["dict"])) for name, kind in record["types"].items()}
    return {
        **record,
        "types": types,
        "response": _Factor(record["response"], types).upgraded(),
        "factors": [_Factor(each, types).upgraded() for each in record["factors"]],
        "offsets": [_Factor(each, types).upgraded() for each in record["offsets"]],
        "richer": None,
        "ones_first": False,
    }


def _type(old: Record) -> Record:
    order = old.pop("order")
    zone = _zone(old["zone"])
    return {**old, "double": True, "unit": "us", "zone": zone, "categories": order, "ordered": True}


def _zone(text: str | None) -> Any:
    """Zones were written by str(), which is a name for only some of them."""
    if text == "tzutc()":
        return "UTC"
    if offset := re.fullmatch(r"tzoffset\(.*, (\S+)\)|pytz.FixedOffset\((\S+)\)", text or ""):
        return {"zone": [float(offset[1] or 60 * float(offset[2]))]}
    return text and (name_in_file(text) or text)


def _value(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_value, node))
    if not isinstance(node, dict):
        return node
    if "timestamp" in node:
        return {"timestamp": [node["timestamp"][0], _zone(node["timestamp"][1])]}
    return {key: _value(item) for key, item in node.items()}


class _Factor(ast.NodeTransformer):
    def __init__(self, old: Record, types: dict[str, Record]) -> None:
        self.old, self.values = old, _value(old["values"])
        self.has_text = any(types.get(name, {}).get("kind") == TEXT for name in old["columns"])
        self.learned, self.memory = list(old["memory"]), list[Any]()

    def upgraded(self) -> Record:
        old = self.old
        return {
            **{key: old[key] for key in ("name", "columns", "levels", "width")},
            "source": ast.unparse(self.visit(parse(old["source"]))),
            "required": [name for name in old["columns"] if name not in old["gaps_allowed"]],
            "values": self.values,
            "memory": self.memory,
            "pooled": False,
            "witness": None,
        }

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        word = getattr(node.func, "id", None)
        if word in ("number", "defined"):
            return node.args[0]
        if word in TRANSFORMS:
            count = self._statistics(word, node)
            node.args[0] = ast.Name(f"m{len(self.memory)}")
            self.memory.append(self.learned[:count])
            del self.learned[:count]
        if word == "standardize":
            options = [k.value for k in node.keywords if k.arg in ("center", "rescale")]
            for stored in map(self._stored, [*node.args[2:4], *options]):
                stored["value"] = bool(stored.get("value"))
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        """Python's own operator knows nothing of gaps, and lets text differ from a number."""
        self.generic_visit(node)
        sides, name = [node.left, *node.comparators], COMPARISONS.get(type(node.ops[0]))
        numbers = any(isinstance(self._stored(side).get("value"), int | float) for side in sides)
        if name and (
            self.old["gaps_allowed"] or (self.has_text and numbers and name in ("eq", "ne"))
        ):
            self.values.append({"spelling": name, "value": {"function": [f"operator.{name}"]}})
            return called(f"v{len(self.values) - 1}", *sides)
        return node

    def _statistics(self, word: str, call: ast.Call) -> int:
        """How many of the statistics, which were kept in one list, are this transform's."""

        def option(name: str, position: int) -> Any:
            given = [k.value for k in call.keywords if k.arg == name] or call.args[position:]
            return self._stored(given[0]).get("value") if given else None

        if word == "poly":
            return 0 if option("raw", 3) else 2
        if word == "te":
            return int(option("constraints", len(call.args)) == "center")
        return 1 + (word in ("cr", "cc") and option("constraints", 6) == "center")

    def _stored(self, node: ast.expr) -> Record:
        named = isinstance(node, ast.Name) and any(names_in(node, "v"))
        return self.values[int(ast.unparse(node)[1:])] if named else {}
