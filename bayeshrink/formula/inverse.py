"""Undo a response's transform, where it is a chain of the usual increasing steps."""

import ast
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import ShrinkError
from .expression import Expression
from .program import parse

Step = Callable[[Array], Array]

_INVERSES: dict[int, Step] = {
    id(np.log): np.exp,
    id(np.log2): np.exp2,
    id(np.log10): lambda x: 10.0**x,
    id(np.log1p): np.expm1,
    id(np.sqrt): lambda x: np.maximum(x, 0) ** 2,
    id(np.cbrt): lambda x: x**3,
    id(np.arcsinh): np.sinh,
}


def inverse_of(response: Expression) -> Step:
    """For a response such as y, log(y), sqrt(y + 1) or y / 10."""
    node, steps = parse(response.source), []
    while not isinstance(node, ast.Name):
        if (undone := _undo(node, response.values)) is None:
            raise ShrinkError(
                f"The inverse of the response {response.name!r} is not known. Pass it as inverse=."
            )
        node = undone[0]
        steps.append(undone[1])
    return lambda x: reduce(lambda value, step: step(value), steps, np.asarray(x))


def _undo(node: ast.expr, values: list[Any]) -> tuple[ast.expr, Step] | None:
    """The operand of the last step, and the function that undoes that step."""

    def value(part: ast.expr) -> Any:
        return (
            values[int(part.id[1:])] if isinstance(part, ast.Name) and part.id[0] == "v" else None
        )

    if isinstance(node, ast.Call) and len(node.args) == 1 and not node.keywords:
        step = _INVERSES.get(id(value(node.func)))
        return (node.args[0], step) if step else None
    if not isinstance(node, ast.BinOp):
        return None
    inner, k, kind = node.left, value(node.right), type(node.op)
    if k is None and kind in (ast.Add, ast.Mult):
        inner, k = node.right, value(node.left)
    if not isinstance(k, int | float):
        return None
    if kind in (ast.Add, ast.Sub):
        return inner, partial(np.add, -k if kind is ast.Add else k)
    if kind in (ast.Mult, ast.Div) and k > 0:
        return inner, partial(np.multiply, 1 / k if kind is ast.Mult else k)
    return (inner, lambda x: np.maximum(x, 0) ** (1 / k)) if kind is ast.Pow and 0 < k < 1 else None
