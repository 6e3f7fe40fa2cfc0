"""A Design as JSON. The code in a file is checked against an allow-list before it can run."""

import ast
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..data.columns import Column, Labels
from ..data.frames import Chunk
from ..data.kinds import ColumnType
from ..data.levels import label_keys
from ..errors import FileFormatError
from ..formula.design import Design, Factor
from ..formula.expression import Expression
from ..formula.freezing import frozen
from ..formula.matrices import column_design
from ..formula.pieces import Piece, TermInfo
from ..formula.richer import Richer
from ..formula.transforms import TRANSFORMS
from ..formula.vocabulary import SAFE_ATTRIBUTES, stand_in
from .values import NotPlain, Values
from .version1_terms import upgrade_design

Record = dict[str, Any]

_SAFE_NODES = (
    *(ast.Expression, ast.Name, ast.Load, ast.Attribute, ast.Call, ast.keyword),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
    *(ast.List, ast.Tuple, ast.Subscript, ast.Slice, ast.Starred),
)
_SAFE_NAME = re.compile("|".join([r"[cvm]\d+", "ordered", *TRANSFORMS.keys() - {"memorised"}]))


def _unsafe_part(source: str) -> str | None:
    for node in () if source == "c0" else ast.walk(ast.parse(source, mode="eval")):
        if not isinstance(node, _SAFE_NODES):
            return type(node).__name__
        if isinstance(node, ast.Name) and not _SAFE_NAME.fullmatch(node.id):
            return node.id
        if isinstance(node, ast.Attribute) and node.attr not in SAFE_ATTRIBUTES:
            return f".{node.attr}"
    return None


def write_design(design: Design, values: Values) -> Record:
    record = {
        "formula": design.formula,
        "positional": design.positional,
        "ones_first": design.ones_first,
        "names": design.names,
        "response": _write_factor(design.response, values),
    }
    if design.formula is None:
        return record
    return record | {
        "types": {name: _write_type(kind, values) for name, kind in design.types.items()},
        "factors": [_write_factor(factor, values) for factor in design.factors],
        "offsets": [_write_factor(factor, values) for factor in design.offsets],
        "terms": [
            [term.name, term.factors, [values.write(list(piece)) for piece in term.pieces]]
            for term in design.terms
        ],
        "richer": design.richer and values.write(design.richer.record()),
    }


def read_design(record: Record, values: Values, supplied: Mapping[str, Any]) -> Design:
    record = upgrade_design(record)
    types = {name: _read_type(kind, values) for name, kind in record.get("types", {}).items()}

    def factors(records: list[Record]) -> list[Factor]:
        return [_read_factor(each, values, supplied, types) for each in records]

    (response,) = factors([record["response"]])
    if record["formula"] is None:
        design = column_design(record["names"], response.expression, record["positional"])
        design.ones_first = record["ones_first"]
        return design
    terms = [
        TermInfo(name, members, [Piece(*values.read(piece)) for piece in pieces])
        for name, members, pieces in record["terms"]
    ]
    return Design(
        record["names"],
        factors(record["factors"]),
        terms,
        response,
        factors(record["offsets"]),
        types,
        record["formula"],
        richer=record["richer"] and Richer.from_record(values.read(record["richer"])),
    )


def _write_type(kind: ColumnType, values: Values) -> Record:
    record: Record = {**vars(kind), "categories": None, "ordered": False}
    if (dtype := record.pop("declared")) is not None:
        record |= {"categories": _savable(dtype.categories.tolist()), "ordered": dtype.ordered}
    return {key: values.write(value) for key, value in record.items()}


def _read_type(record: Record, values: Values) -> ColumnType:
    fields = {key: values.read(value) for key, value in record.items()}
    categories, ordered = fields.pop("categories"), fields.pop("ordered")
    return ColumnType(**fields, declared=categories and pd.CategoricalDtype(categories, ordered))


def _savable(labels: list[Any]) -> list[Any]:
    """The labels themselves if a file can hold them, or else the keys that they are matched by."""
    try:
        Values({}).write(labels)
    except NotPlain:
        return label_keys(labels)
    return labels


def _write_factor(factor: Factor, values: Values) -> Record:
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
        except NotPlain as error:
            if not spelling:
                raise FileFormatError(
                    f"The term {expression.name!r} cannot be saved, because it has learned a "
                    f"{error}, which a file cannot hold. Use pickle."
                ) from None
            stored.append({"spelling": spelling})
    return {
        "name": expression.name,
        "source": expression.source,
        "columns": expression.columns,
        "required": expression.required,
        "values": stored,
        "memory": values.write(expression.memory),
        "witness": _write_witness(expression, values),
        "index": values.write(expression.index),
        "levels": values.write(factor.levels),
        "width": factor.width,
        "pooled": factor.pooled,
    }


def _write_witness(expression: Expression, values: Values) -> Any:
    def plain(column: Column) -> Any:
        return (column.codes, _savable(column.values)) if isinstance(column, Labels) else column

    if expression.witness is None:
        return None
    rows, value = expression.witness
    return values.write([*(plain(rows.columns[name]) for name in expression.columns), plain(value)])


def _read_factor(
    record: Record, values: Values, supplied: Mapping[str, Any], types: dict[str, ColumnType]
) -> Factor:
    name, stored = record["name"], record["values"]
    if part := _unsafe_part(record["source"]):
        raise FileFormatError(f"The file's term {name!r} uses {part!r}, which a file may not run.")
    own = [each["spelling"] for each in stored if "value" not in each]
    for spelling in own:
        if spelling not in supplied:
            raise FileFormatError(
                f"The term {name!r} uses your own {spelling!r}, which a file cannot hold. "
                f"Hand it over: load(path, functions={{{spelling!r}: ...}})."
            )
    expression = Expression(
        name,
        record["source"],
        record["columns"],
        [
            values.read(s["value"]) if "value" in s else frozen(stand_in(supplied[s["spelling"]]))
            for s in stored
        ],
        [each["spelling"] for each in stored],
        values.read(record["memory"]),
        record["required"],
        index=values.read(record.get("index")),
    )
    if record["witness"]:
        *inputs, value = (
            Labels(*each) if isinstance(each, tuple) else each
            for each in values.read(record["witness"])
        )
        rows = Chunk(len(value), dict(zip(expression.columns, inputs, strict=True)))
        expression.witness = rows.conformed(types), value
    if not expression.is_unchanged():
        raise FileFormatError(
            f"The term {name!r} does not give what it gave in the fit: what was handed to load() "
            f"as {' or '.join(map(repr, own))} is not what the fit used."
        )
    return Factor(expression, values.read(record["levels"]), record["width"], record["pooled"])
