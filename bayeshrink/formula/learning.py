"""Statistics inside a term, such as x.mean(), computed once on the training rows and kept.

A statistic is any part of a term whose value is data without one entry a row.
"""

import ast
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import is_missing
from ..data.frames import Chunk
from ..data.kinds import ColumnType
from ..data.sources import InMemory, Source
from ..errors import DataError, FormulaError
from .binding import Bound
from .design import usable_rows
from .expression import Expression
from .outcomes import spread
from .program import method_name, names_in, parse, uses_columns
from .transforms import Pending
from .vocabulary import constant

MAX_GATHERED = 2**23  # Values of partitioned data brought into memory for a statistic: 64 MB.
_ARRAYS = (np.ndarray, pd.Series, pd.DataFrame, pd.Index, pd.api.extensions.ExtensionArray)
_SAMPLE = 67  # Rows enough to tell a statistic by.


def needs_all_rows(expression: Expression, chunk: Chunk) -> bool:
    """Whether it has a statistic, or a transform that may have to learn within a lag.

    That is judged on a few of the rows, so an error may be the sample's fault, and counts as a yes.
    """
    if expression.follows_order and expression.memory:
        return True
    learner = _Learner(expression, chunk[spread(chunk.size, _SAMPLE)])
    learner.visit(parse(expression.source))
    return learner.failed or len(learner.expression.values) > len(expression.values)


def learn_statistics(
    source: Source, factors: list[Bound], types: dict[str, ColumnType], missing: str, name: str
) -> None:
    """Give each factor an expression whose statistics are those of the rows to be fitted.

    Which rows those are depends on the terms' gaps, so statistics of all the rows serve to tell.
    """
    if isinstance(source, InMemory):
        chunk = source.table.whole().conformed(types)
    else:
        chunk = Chunk.join(source.fold(partial(_gather, name), partial(_add, name), 2**14), types)
    trials = [_with_statistics(factor.expression, chunk) for factor in factors]
    rows, _ = usable_rows(chunk, trials, True, missing)
    for factor, learned in zip(factors, trials, strict=True):
        if learned is not factor.expression:
            fitted = replace(
                chunk, columns={c: chunk.columns[c] for c in factor.expression.columns}
            )
            if rows is not None and len(rows):
                learned = _with_statistics(factor.expression, fitted := fitted[rows])
            if learned.follows_order:
                _taught(learned, fitted)
            factor.expression = learned


def _gather(name: str, chunks: Iterable[Chunk]) -> list[Chunk]:
    gathered: list[Chunk] = []
    for chunk in chunks:
        gathered = _add(name, gathered, [chunk[np.arange(chunk.size)].alone()])
    return gathered


def _add(name: str, first: list[Chunk], second: list[Chunk]) -> list[Chunk]:
    if sum(chunk.size * len(chunk.columns) for chunk in first + second) > MAX_GATHERED:
        raise DataError(
            f"The term {name!r} takes a statistic of all the rows at once, and for that, "
            f"partitioned data may hold at most {MAX_GATHERED:,} values in the model's columns. "
            "Write the statistic as a number, or use center(), scale() or a spline's df=."
        )
    return first + second


def _with_statistics(expression: Expression, chunk: Chunk) -> Expression:
    """A copy in which each statistic is a constant: its value on these rows."""
    if expression.is_simple:
        return expression
    learner = _Learner(expression, chunk)
    tree = learner.visit(parse(expression.source))
    if not uses_columns(tree):
        raise FormulaError(
            f"The term {expression.name!r} must be row-wise, but is a statistic of all the rows."
        )
    # The steps on the way to a statistic may hold training rows, and are dropped.
    columns, kept = _renumber(tree, "c"), _renumber(tree, "v")
    return replace(
        expression,
        source=ast.unparse(tree),
        columns=[expression.columns[i] for i in columns],
        values=[learner.expression.values[i] for i in kept],
        spellings=[learner.expression.spellings[i] for i in kept],
        memory=[[] for _ in expression.memory],
    )


def _renumber(tree: ast.AST, letter: str) -> list[int]:
    """Close the holes in the numbering of columns or values, and return the old numbers."""
    names = list(names_in(tree, letter))
    kept = sorted({int(name.id[1:]) for name in names})
    for name in names:
        name.id = f"{letter}{kept.index(int(name.id[1:]))}"
    return kept


def _taught(expression: Expression, chunk: Chunk) -> Any:
    """The expression's outcome, once its transforms have learned from these rows."""
    while True:
        try:
            return expression.outcome(chunk)
        except Pending as pending:
            expression.memory[pending.slot].append(pending.summary.result())


class _Learner(ast.NodeTransformer):
    """Replace statistics by values, innermost first."""

    def __init__(self, expression: Expression, chunk: Chunk) -> None:
        self.chunk, self.failed = chunk, False
        self.expression = replace(
            expression,
            values=list(expression.values),
            spellings=list(expression.spellings),
            memory=[[] for _ in expression.memory],
        )

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.Name) or not uses_columns(node):
            return node
        written = ast.unparse(node)
        if getattr(getattr(node, "func", None), "id", None) == "ordered":
            self._visit_parts(node.args[0])
            return node
        self._visit_parts(node)
        live = uses_columns(node)
        if not (_may_summarise(node) or (isinstance(node, _OPERATORS) and not live)):
            return node
        try:
            value, row_wise = self._value(ast.unparse(node) if live else written)
        except DataError:
            self.failed = True  # It is reported when the whole term is computed.
            return node
        if row_wise:
            return node if live else parse(written)  # Such as np.ones(len(x)).
        if live and not _is_data(value):
            return node
        self.expression.values.append(constant(value))
        self.expression.spellings.append("")
        return ast.Name(f"v{len(self.expression.values) - 1}")

    def _visit_parts(self, node: Any) -> None:
        if method_name(node):  # A method is not a value in itself.
            function, node.func = node.func, node.func.value
            self.generic_visit(node)
            function.value, node.func = node.func, function
        else:
            self.generic_visit(node)

    def _value(self, source: str) -> tuple[Any, bool]:
        """Also whether it has one entry a row. If gaps spoil it, it is computed without them."""
        part, chunk = replace(self.expression, source=source), self.chunk
        names = {part.columns[int(name.id[1:])] for name in names_in(parse(source), "c")}
        gaps = np.any([is_missing(chunk.columns[name]) for name in names], axis=0)
        if gaps.any() and not gaps.all():
            try:
                value = _taught(part, chunk)
                if _follows_rows(part, chunk, value):
                    return value, True
                if not _has_gaps(value):
                    return value, False
            except DataError:
                pass
            chunk = chunk[np.flatnonzero(~gaps)]
        value = _taught(part, chunk)
        return value, _follows_rows(part, chunk, value)


_OPERATORS = (ast.BinOp, ast.UnaryOp, ast.Compare)


def _may_summarise(node: ast.AST) -> bool:
    product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult)
    return product or isinstance(node, ast.Call | ast.Attribute | ast.Subscript)


def _follows_rows(part: Expression, chunk: Chunk, value: Any) -> bool:
    """Five quantiles of five rows are told from a column by what four rows give."""
    if not _has_rows(value, chunk.size):
        return False
    if not 1 < chunk.size <= _SAMPLE or (
        isinstance(value, pd.Series) and value.index.equals(chunk.index)
    ):
        return True
    try:
        return _has_rows(_taught(part, chunk[np.arange(chunk.size - 1)]), chunk.size - 1)
    except DataError:
        return True


def _has_rows(value: Any, rows: int) -> bool:
    if isinstance(value, list | tuple):
        return len(value) == rows or any(_has_rows(item, rows) for item in value[:_SAMPLE])
    return isinstance(value, _ARRAYS) and rows in value.shape


def _is_data(value: Any) -> bool:
    """As against a means to more, such as x.dt or x.groupby(g)."""
    return pd.api.types.is_scalar(value) or isinstance(value, (*_ARRAYS, list, tuple, dict, set))


def _has_gaps(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_has_gaps, value))
    return bool(np.any(np.asarray(pd.isna(value))))
