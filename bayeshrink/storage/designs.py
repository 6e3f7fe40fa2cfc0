"""A Design as JSON. The code in a file is checked against an allow-list before it can run."""

import ast
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..data.kinds import ColumnType
from ..errors import FileFormatError
from ..formula.design import Design, Factor, Piece, TermInfo
from ..formula.expression import OPERATIONS, Expression
from ..formula.vocabulary import SAFE_ATTRIBUTES, stand_in
from .values import NotPlain, Values

_SAFE_NODES = (
    *(ast.Expression, ast.Name, ast.Load, ast.Attribute, ast.Call, ast.keyword),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
    *(ast.List, ast.Tuple, ast.Subscript, ast.Slice),
)
_SAFE_NAME = re.compile("|".join([r"[cv]\d+", "learn", *OPERATIONS]))


def _unsafe_part(source: str) -> str | None:
    for node in ast.walk(ast.parse(source, mode="eval")):
        if not isinstance(node, _SAFE_NODES):
            return type(node).__name__
        if isinstance(node, ast.Name) and not _SAFE_NAME.fullmatch(node.id):
            return node.id
        if isinstance(node, ast.Attribute) and node.attr not in SAFE_ATTRIBUTES:
            return f".{node.attr}"
    return None


def write_design(design: Design, values: Values) -> dict[str, Any]:
    return {
        "formula": design.formula,
        "positional": design.positional,
        "names": design.names,
        "types": {name: values.write(asdict(kind)) for name, kind in design.types.items()},
        "response": _write_factor(design.response, values),
        "factors": [_write_factor(factor, values) for factor in design.factors],
        "offsets": [_write_factor(factor, values) for factor in design.offsets],
        "terms": [
            [term.name, term.factors, [values.write(list(piece)) for piece in term.pieces]]
            for term in design.terms
        ],
    }


def read_design(record: dict[str, Any], values: Values, supplied: Mapping[str, Any]) -> Design:
    def factors(records: list[dict[str, Any]]) -> list[Factor]:
        return [_read_factor(each, values, supplied) for each in records]

    terms = [
        TermInfo(name, members, [Piece(*values.read(piece)) for piece in pieces])
        for name, members, pieces in record["terms"]
    ]
    return Design(
        record["names"],
        factors(record["factors"]),
        terms,
        factors([record["response"]])[0],
        factors(record["offsets"]),
        {name: ColumnType(**values.read(kind)) for name, kind in record["types"].items()},
        record["formula"],
        record["positional"],
    )


def _write_factor(factor: Factor, values: Values) -> dict[str, Any]:
    expression = factor.expression
    if part := _unsafe_part(expression.source):
        what = "a stateful transform of your own" if part == "memorised" else repr(part)
        raise FileFormatError(
            f"The term {expression.name!r} cannot be saved, because it uses {what}, which a file "
            "may not run. Move that into a plain function, to be handed to load(), or use pickle."
        )
    stored = []
    for spelling, value in zip(expression.spellings, expression.values, strict=True):
        try:
            stored.append({"spelling": spelling, "value": values.write(value)})
        except NotPlain:
            stored.append({"spelling": spelling})
    return {
        "name": expression.name,
        "source": expression.source,
        "columns": expression.columns,
        "gaps_allowed": expression.gaps_allowed,
        "values": stored,
        "row_wise": expression.row_wise,
        "memory": values.write(expression.memory),
        "levels": values.write(factor.levels),
        "width": factor.width,
        "pooled": factor.pooled,
    }


def _read_factor(record: dict[str, Any], values: Values, supplied: Mapping[str, Any]) -> Factor:
    name, stored = record["name"], record["values"]
    if part := _unsafe_part(record["source"]):
        raise FileFormatError(f"The file's term {name!r} uses {part!r}, which a file may not run.")
    for spelling in (each["spelling"] for each in stored if "value" not in each):
        if spelling not in supplied:
            raise FileFormatError(
                f"The term {name!r} uses your own {spelling!r}, which a file cannot hold. "
                f"Hand it over: load(path, functions={{{spelling!r}: ...}})."
            )
    expression = Expression(
        name,
        record["source"],
        record["columns"],
        record["gaps_allowed"],
        [
            values.read(s["value"]) if "value" in s else stand_in(supplied[s["spelling"]])
            for s in stored
        ],
        [each["spelling"] for each in stored],
        record["row_wise"],
        values.read(record["memory"]),
    )
    return Factor(
        expression, values.read(record["levels"]), record["width"], record.get("pooled", False)
    )
