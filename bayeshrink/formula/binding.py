"""Resolve each name in a factor, once, to a column or to a value taken from the caller."""

import ast
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ..errors import FormulaError, suggestion
from .expression import Expression
from .freezing import frozen, methods_called
from .program import ORDER_METHODS, called, method_name, parse
from .tokens import Atom
from .vocabulary import BUILT_IN, Word, constant, stand_in

_ARRAYS = (np.ndarray, pd.Series)
_SCOPES = (ast.Lambda, ast.comprehension, ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)


@dataclass
class Bound:
    """A factor, with what C() or offset() around it said."""

    expression: Expression
    categorical: bool = False
    offset: bool = False
    contrast: Any = None
    levels: Any = None
    pooled: bool = False  # It groups the rows for a pooled term.


class Scope:
    """The names that a formula can see: the data's columns first, then the caller's."""

    def __init__(self, columns: Collection[str], namespace: Mapping[str, Any], rows: int | None):
        self.columns, self.namespace, self.rows = dict.fromkeys(columns), namespace, rows
        self.borrowed: dict[str, Any] = {}  # The caller's vectors that serve as columns.

    def lookup(self, name: str, is_call: bool) -> Any:
        """Called names resolve apart from the rest, so that a variable C does not hide C()."""
        for names in (self.namespace, BUILT_IN):
            if name in names and (callable(value := names[name]) or not is_call):
                if is_call or names is self.namespace or name != "c":  # A likely column's name.
                    return value
        if is_call and isinstance(BUILT_IN.get(name), Word):
            return BUILT_IN[name]
        if is_call:
            raise FormulaError(f"The formula calls {name!r}, but no such function is defined.")
        raise self.unknown(name)

    def defines(self, name: str) -> bool:
        return name in self.namespace or name in BUILT_IN

    def unknown(self, name: str) -> FormulaError:
        return FormulaError(f"The data have no column {name!r}. {suggestion(name, self.columns)}")

    def borrow(self, name: str) -> bool:
        """Take a caller's array with one entry a row as a column, which new data must have."""
        value = self.namespace.get(name)
        if isinstance(value, np.ndarray | pd.Series | pd.DataFrame | list):
            if np.ndim(value) in (1, 2) and len(value) == self.rows:
                self.borrowed[name] = value
        return name in self.borrowed


def bind(atom: Atom, scope: Scope) -> Bound:
    if atom.column is not None:
        return Bound(Expression(atom.name, "c0", [atom.column]))
    try:
        tree = parse(re.sub(r"\bBoundary\.knots(?= *=)", "boundary_knots", atom.code))
        if any(isinstance(node, _SCOPES) for node in ast.walk(tree)):
            raise SyntaxError("define a function in place of a lambda or comprehension")
        return _Binder(atom.name, scope).bind(tree)
    except (SyntaxError, RecursionError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else "it is nested too deeply"
        raise FormulaError(f"Cannot read the term {atom.name!r}: {reason}.") from error


class _Binder:
    """Rewrite a syntax tree so that every part that uses no column is a stored value."""

    def __init__(self, name: str, scope: Scope) -> None:
        self.scope, self.result = scope, Expression(name, "", [])
        self.arrays: set[str] = set()  # Variables that may be borrowed wherever they stand.

    def bind(self, tree: ast.expr) -> Bound:
        bound = Bound(self.result)
        while isinstance(tree, ast.Call) and (word := self._word(tree)) in ("C", "I", "offset"):
            tree, options = self._unwrap(tree, word)
            bound.categorical |= word == "C"
            bound.offset |= word == "offset"
            for option, node in options.items():
                if getattr(bound, option) is None:
                    setattr(bound, option, self._option(option, node))
        tree = self._mark_columns(tree, may_borrow=True)
        if not self.result.columns:  # As in X[:, 0], where X is a variable of the caller's.
            names = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
            self.arrays = {n for n in names if isinstance(self.scope.namespace.get(n), _ARRAYS)}
            tree = self._mark_columns(tree, may_borrow=True)
        if not self.result.columns:
            self._evaluate(tree)  # This reports any unknown name.
            if isinstance(tree, ast.Name):
                raise self.scope.unknown(tree.id)
            raise FormulaError(
                f"The term {self.result.name!r} uses no column of the data, so it could not "
                "follow new rows. Add it to the data as a column."
            )
        self.result.source = ast.unparse(self._fold(tree))
        return bound

    def _unwrap(self, call: ast.Call, word: str) -> tuple[ast.expr, dict[str, ast.expr]]:
        signature: Callable[..., None] = (
            (lambda data, contrast=None, levels=None: None) if word == "C" else (lambda x: None)
        )
        given = self._arguments(call, signature, word)
        return given.pop(next(iter(given))), given

    def _arguments(self, call: ast.Call, like: Callable[..., Any], word: str) -> dict[str, Any]:
        try:
            keywords = {str(keyword.arg): keyword.value for keyword in call.keywords}
            return inspect.signature(like).bind(*call.args, **keywords).arguments
        except TypeError as error:
            raise FormulaError(f"In the term {self.result.name!r}, {word}(): {error}.") from error

    def _option(self, option: str, node: ast.expr) -> Any:
        contrast_name = isinstance(node, ast.Name) and isinstance(BUILT_IN.get(node.id), type)
        if not contrast_name and _uses_data(self._mark_columns(node, may_borrow=False)):
            raise FormulaError(
                f"In {self.result.name!r}, {option} must not be taken from a column."
            )
        return self._evaluate(node)

    def _word(self, call: ast.Call) -> str | None:
        """The name of the formula function that is called, if it is one."""
        root = call.func.value if isinstance(call.func, ast.Attribute) else None
        if not (isinstance(call.func, ast.Name) or self._is_module(root)):
            return None
        function = self._evaluate(call.func, is_call=True)
        return function.name if isinstance(function, Word) else None

    def _is_module(self, node: ast.expr | None) -> bool:
        if not isinstance(node, ast.Name) or node.id in self.scope.columns:
            return False
        return isinstance(self.scope.namespace.get(node.id, BUILT_IN.get(node.id)), ModuleType)

    def _mark_columns(self, node: Any, may_borrow: bool) -> Any:
        """Replace each reference to a column with a _Column node."""
        if isinstance(node, ast.Name):
            may_borrow |= node.id in self.arrays
            found = node.id in self.scope.columns or (may_borrow and self.scope.borrow(node.id))
            return self._column(node.id) if found else node
        if isinstance(node, ast.Call) and self._word(node) == "Q":
            name = str(self._evaluate(self._unwrap(node, "Q")[0]))
            if name not in self.scope.columns and not self.scope.borrow(name):
                raise self.scope.unknown(name)
            return self._column(name)
        for field, child in ast.iter_fields(node):
            if field == "func" and isinstance(child, ast.Name):
                continue
            # A vector given as an option, or whose own methods are used, is a constant.
            borrow = may_borrow and field not in ("keywords", "func", "value")
            if isinstance(child, list):
                setattr(node, field, [self._mark_columns(item, borrow) for item in child])
            elif isinstance(child, ast.AST):
                setattr(node, field, self._mark_columns(child, borrow))
        return node

    def _column(self, name: str) -> "_Column":
        if name not in self.result.columns:
            self.result.columns.append(name)
        return _Column(f"c{self.result.columns.index(name)}", ast.Load())

    def _evaluate(self, node: ast.expr, is_call: bool = False) -> Any:
        """The value, in the caller's namespace, of code that uses no column."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return stand_in(self.scope.lookup(node.id, is_call))
        functions = {id(part.func) for part in ast.walk(node) if isinstance(part, ast.Call)}
        dotted = ast.unparse(node)
        root = dotted.partition(".")[0]
        if re.fullmatch(r"[\w.]+", dotted) and not is_call and not self.scope.defines(root):
            raise self.scope.unknown(dotted)
        names = {
            part.id: self.scope.lookup(part.id, id(part) in functions)
            for part in ast.walk(node)
            if isinstance(part, ast.Name)
        }
        try:
            with np.errstate(all="ignore"):
                return stand_in(eval(ast.unparse(node), names))
        except Exception as error:
            raise FormulaError(
                f"Cannot compute {ast.unparse(node)!r} in the term {self.result.name!r}: {error}."
            ) from error

    def _store(self, node: ast.expr, value: Any) -> ast.Name:
        self.result.values.append(constant(frozen(value)))
        self.result.spellings.append(ast.unparse(node))
        return ast.Name(f"v{len(self.result.values) - 1}")

    def _fold(self, node: Any) -> Any:
        """Store the column-free parts, and mark those that learn or follow the row order."""
        if isinstance(node, _Column):
            return ast.Name(node.id)
        if _has_value(node) and not _uses_data(node):
            return self._store(node, self._evaluate(node))
        if isinstance(node, ast.Call):
            return self._fold_call(node)
        _refuse_misread_logic(self.result.name, node)
        for field, child in ast.iter_fields(node):
            if isinstance(child, list):
                setattr(node, field, [self._fold(item) for item in child])
            elif isinstance(child, ast.AST):
                setattr(node, field, self._fold(child))
        return node

    def _fold_call(self, call: ast.Call) -> ast.expr:
        function = None if _uses_data(call.func) else self._evaluate(call.func, is_call=True)
        word = function.name if isinstance(function, Word) else None
        if word == "I":
            return self._fold(self._unwrap(call, word)[0])
        if word in ("C", "offset"):
            raise FormulaError(f"In {self.result.name!r}, {word}() must enclose the whole term.")
        if function is BUILT_IN["c"]:
            return self._fold(ast.List(call.args, ast.Load()))
        if function is pd.cut or function is pd.qcut:
            return self._fold_bins(call, function)
        subject = self._fold(call.func) if function is None else None
        arguments, keywords = list(map(self._fold, call.args)), list(map(self._fold, call.keywords))
        if subject is not None:
            return _marked_if_ordered(ast.Call(subject, arguments, keywords))
        if stateful := getattr(function, "__patsy_stateful_transform__", None):
            word, arguments = "memorised", [self._store(call.func, stateful), *arguments]
        if word:
            slot = ast.Name(f"m{len(self.result.memory)}")
            self.result.memory.append([])
            return called(word, slot, *arguments, keywords=keywords)
        if isinstance(function, np.ufunc):
            if len(arguments) > function.nin or any(each.arg == "out" for each in keywords):
                raise FormulaError(
                    f"In {self.result.name!r}, {ast.unparse(call.func)}() takes {function.nin} "
                    "argument(s). Nest the calls or, for a logarithm's base, use log2 or log10."
                )
        folded = ast.Call(self._store(call.func, function), arguments, keywords)
        return called("ordered", folded) if methods_called(function) & ORDER_METHODS else folded

    def _fold_bins(self, call: ast.Call, function: Callable[..., Any]) -> ast.expr:
        """Write the edges of pd.cut(x, 4) and pd.qcut(x, 4) as the statistic that they are."""
        given = self._arguments(call, function, function.__name__)
        x, bins, *_ = given.values()
        counted = function is pd.qcut or not (_uses_data(bins) or np.ndim(self._evaluate(bins)))
        given = {name: self._fold(node) for name, node in given.items()}
        x, bins = given.pop("x"), given.pop("bins", None) or given.pop("q")
        if counted:
            yes, second = (self._store(ast.Constant(value), value) for value in (True, 1))
            options = [ast.keyword(k, v) for k, v in given.items() if k in ("right", "duplicates")]
            options.append(ast.keyword("retbins", yes))
            bins = ast.Subscript(
                ast.Call(self._store(call.func, function), [x, bins], options), second
            )
            given |= {"include_lowest": yes} if function is pd.qcut else {}
        keywords = [ast.keyword(name, node) for name, node in given.items()]
        return ast.Call(self._store(call.func, pd.cut), [x, bins], keywords)


def _marked_if_ordered(call: Any) -> ast.expr:
    """Put ordered() around a lag, or a rolling statistic, with any step that mends its index."""
    name, subject = method_name(call), getattr(call.func, "value", None)
    if (
        name in ("droplevel", "reset_index")
        and getattr(getattr(subject, "func", None), "id", None) == "ordered"
    ):
        call.func.value = subject.args[0]  # type: ignore[union-attr]
        return called("ordered", call)
    if name in ORDER_METHODS - {"rolling"} or (subject and method_name(subject) == "rolling"):
        return called("ordered", call)
    return call


class _Column(ast.Name):
    """A name that stands for a column."""


def _uses_data(node: ast.AST) -> bool:
    return any(isinstance(part, _Column) for part in ast.walk(node))


def _has_value(node: ast.AST) -> bool:
    """Whether the node can be evaluated alone, as `*a` and the index in `a[:, 0]` cannot."""
    if isinstance(node, ast.Tuple):
        return not any(isinstance(item, ast.Slice) for item in node.elts)
    return isinstance(node, ast.expr) and not isinstance(node, ast.Starred | ast.Slice)


def _refuse_misread_logic(term: str, node: ast.AST) -> None:
    if isinstance(node, ast.BoolOp | ast.IfExp):
        raise FormulaError(f"In {term!r}, write & for 'and', | for 'or' and np.where for 'if'.")
    if isinstance(node, ast.Compare):
        left, right = node.left, node.comparators[-1]
        # A side in parentheses begins after the comparison does, or ends before it.
        bare = [left] if getattr(left, "col_offset", None) == node.col_offset else []
        bare += [right] if getattr(right, "end_col_offset", None) == node.end_col_offset else []
        operators = (getattr(side, "op", None) for side in bare)
        if len(node.ops) > 1 or any(isinstance(op, ast.BitAnd | ast.BitOr) for op in operators):
            raise FormulaError(
                f"In {term!r}, put each comparison in parentheses, as in (1 < x) & (x < 3): "
                "Python applies & and | before it compares."
            )
