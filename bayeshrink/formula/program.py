"""A term's source, compiled so that its operators and calls go through `operations`."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from .transforms import TRANSFORMS

# The pandas methods whose value in a row comes from the rows next to it.
ORDER_METHODS = frozenset({"shift", "diff", "pct_change", "rolling", "ffill", "bfill"})

_ARITHMETIC: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.USub: "neg",
}
COMPARISONS = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}


class Program(NamedTuple):
    """The code, and what its syntax shows.

    Attributes:
        simple: Outside ordered(), it has nothing but operators, transforms and calls of its values.
        functions, operands: The values that it calls, and those that it computes with.
    """

    code: CodeType
    simple: bool
    follows_order: bool
    functions: list[int]
    operands: list[int]


def parse(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def names_in(tree: ast.AST, letter: str) -> Iterator[ast.Name]:
    """The references to columns (c), values (v) or memories (m)."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id[0] == letter and node.id[1:].isdigit():
            yield node


def uses_columns(tree: ast.AST) -> bool:
    return any(names_in(tree, "c"))


def called(name: str, *arguments: Any, keywords: Any = ()) -> ast.Call:
    nodes = [each if isinstance(each, ast.AST) else ast.Constant(each) for each in arguments]
    return ast.Call(ast.Name(name), nodes, list(keywords))  # type: ignore[arg-type]


def method_name(node: ast.AST) -> str | None:
    return getattr(node.func, "attr", None) if isinstance(node, ast.Call) else None


@lru_cache(4096)
def compiled(source: str) -> Program:
    compiler = _Compiler()
    text = ast.unparse(compiler.visit(parse(source)))
    code = compile(text, "<formula>", "eval")
    follows_order = "ordered" in code.co_names
    return Program(code, compiler.simple, follows_order, compiler.functions, compiler.operands)


class _Compiler(ast.NodeTransformer):
    def __init__(self) -> None:
        self.simple = True
        self.functions: list[int] = []
        self.operands: list[int] = []

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr | ast.MatMult | ast.In | ast.NotIn | ast.keyword):
            self.simple &= isinstance(
                node, ast.Name | ast.BinOp | ast.UnaryOp | ast.Compare | ast.Call
            )
        return super().visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        self.operands += [int(name.id[1:]) for name in names_in(node, "v")]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        return _keeping_gaps(node.value, node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        name = _ARITHMETIC.get(type(node.op))
        return called("arithmetic", name, node.left, node.right) if name else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        name = _ARITHMETIC.get(type(node.op))
        return called("arithmetic", name, node.operand) if name else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        name = COMPARISONS.get(type(node.ops[0]))
        return called("compare", name, node.left, *node.comparators) if name else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        word = getattr(node.func, "id", None)
        if word == "ordered":
            return called("ordered", ast.unparse(node.args[0]))
        if word in TRANSFORMS:  # Its options may be any constants.
            arguments = [self.visit(a) if uses_columns(a) else a for a in node.args]
            keywords = [self.visit(k) if uses_columns(k) else k for k in node.keywords]
            self.simple &= word != "memorised"
            return called("transform", word, *arguments, keywords=keywords)
        arguments, keywords = list(map(self.visit, node.args)), list(map(self.visit, node.keywords))
        if isinstance(node.func, ast.Attribute):
            self.simple, subject = False, self.visit(node.func.value)
            value = called("method", subject, node.func.attr, *arguments, keywords=keywords)
            fills = any(str(each.arg).startswith("na") for each in keywords)
            return value if fills else _keeping_gaps(subject, value)
        if word is None:
            self.simple, node.func = False, self.visit(node.func)
        else:
            self.functions += [int(name.id[1:]) for name in names_in(node.func, "v")]
        return called("call", node.func, *arguments, keywords=keywords)


def _keeping_gaps(subject: ast.expr, value: ast.expr) -> ast.expr:
    through_accessor = isinstance(subject, ast.Attribute) and subject.attr in ("dt", "str", "cat")
    return called("accessed", getattr(subject, "value", None), value) if through_accessor else value


def subject_of(source: str) -> str | None:
    """In log(x).groupby(g).shift(1), log(x). None for a call of the caller's own function."""
    node: Any = parse(source)
    if method_name(node) is None:
        return None
    while method_name(node) not in ORDER_METHODS:
        node = node.func.value
    node = node.func.value
    return ast.unparse(node.func.value if method_name(node) == "groupby" else node)
