"""A caller's function, cut loose from the variables that it reads, so that a fit cannot drift."""

import copy
import dis
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_READS_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")


def frozen(value: Any, memo: dict[int, Any] | None = None) -> Any:
    """A copy of the value as it is now. What cannot be copied, such as a module, is shared."""
    memo = {} if memo is None else memo
    if id(value) in memo:
        return memo[id(value)]
    if isinstance(value, FunctionType):
        return _frozen_function(value, memo)
    if isinstance(value, MethodType):
        return MethodType(frozen(value.__func__, memo), frozen(value.__self__, memo))
    if isinstance(value, BuiltinMethodType) and isinstance(value.__self__, dict | list | set):
        return getattr(frozen(value.__self__, memo), value.__name__)
    if isinstance(value, partial):
        options = {key: frozen(item, memo) for key, item in value.keywords.items()}
        return partial(
            frozen(value.func, memo), *(frozen(each, memo) for each in value.args), **options
        )
    if isinstance(value, np.vectorize):
        value = copy.copy(value)
        value.pyfunc, value._ufunc = frozen(value.pyfunc, memo), {}
        return value
    if isinstance(value, ModuleType | type | np.ufunc) or (callable(value) and _is_library(value)):
        return value
    try:
        return copy.deepcopy(value)
    except Exception:
        return value


def _frozen_function(function: FunctionType, memo: dict[int, Any]) -> FunctionType:
    """A library's function keeps its globals, but may be a decorator around one of the caller's."""
    own, cells = _is_own(function), function.__closure__ or ()
    if not own and not hasattr(function, "__wrapped__"):
        return function
    shared = function.__globals__
    names = {key: shared.get(key) for key in ("__name__", "__package__")} if own else shared
    closure = tuple(CellType() for _ in cells)
    twin = memo[id(function)] = FunctionType(function.__code__, names, None, None, closure)
    twin.__defaults__ = function.__defaults__ and tuple(
        frozen(v, memo) for v in function.__defaults__
    )
    twin.__kwdefaults__ = {k: frozen(v, memo) for k, v in (function.__kwdefaults__ or {}).items()}
    vars(twin).update(vars(function))
    for new, old in zip(closure, cells, strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            new.cell_contents = frozen(old.cell_contents, memo)
    if own:
        read = {step.argval for step in _steps(function.__code__) if step.opname in _READS_GLOBAL}
        names.update({name: frozen(shared[name], memo) for name in read & shared.keys()})
    return twin


def methods_called(function: Any, callers: tuple[Any, ...] = ()) -> set[str]:
    """The names of the methods that a function of the caller's calls, itself or through others."""
    if not _is_own(function) or function in callers:
        return set()
    steps = list(_steps(function.__code__))
    own = {s.argval for s in steps if s.opname == "LOAD_METHOD" or "NULL|self" in s.argrepr}
    inner = (function.__globals__.get(s.argval) for s in steps if s.opname in _READS_GLOBAL)
    return own.union(*(methods_called(each, (*callers, function)) for each in inner))


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _steps(inner)


def _is_own(function: Any) -> bool:
    return isinstance(function, FunctionType) and not function.__code__.co_filename.startswith(
        _library_folders()
    )


def _is_library(value: Any) -> bool:
    """Whether it is a library's function that is no FunctionType, as most of numpy's are."""
    return hasattr(value, "__name__") and not _is_own(type(value).__call__)


@cache
def _library_folders() -> tuple[str, ...]:
    return ("<frozen", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
