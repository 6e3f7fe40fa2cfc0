"""What a term's operators and calls do beyond Python's own.

Integers do not overflow, booleans add up, a comparison with a missing value is missing, and
text is not compared with numbers.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from .contrary import ContrarySeries
from .vocabulary import is_foreign

# pandas' and numpy's names for the operators that compare.
_COMPARING_METHODS = frozenset({"eq", "ne", "lt", "le", "gt", "ge", "between"})
_COMPARING_FUNCTIONS = frozenset(
    map(id, (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal))
) | {id(np.isclose), id(np.digitize), id(np.searchsorted)}
# How many of a function's first arguments are conditions.
_CONDITIONS = {id(np.where): 1, id(np.logical_not): 1} | dict.fromkeys(
    map(id, (np.logical_and, np.logical_or, np.logical_xor)), 2
)
_ARRAYS = (np.ndarray, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)


def arithmetic(name: str, *operands: Any) -> Any:
    return _apply(getattr(operator, name), list(map(_number, operands)), {}, elementwise=True)


def compare(name: str, left: Any, right: Any) -> Any:
    return _compared(getattr(operator, name), [left, right], {})


def call(function: Any, /, *args: Any, **options: Any) -> Any:
    if id(function) in _COMPARING_FUNCTIONS:
        return _compared(function, list(args), options)
    if id(function) in _CONDITIONS:
        count = _CONDITIONS[id(function)]
        args = (*map(_condition, args[:count]), *args[count:])
    if function is np.where and _is_undecided(args):  # It would fail, but only after a while.
        return _either_way(function, list(args), options)
    elementwise = isinstance(function, np.ufunc)
    if elementwise and _takes_floats(function):
        args = tuple(map(_number, args))
    if not elementwise and is_foreign(function):
        return _callers_own(function, list(args), options)
    return _apply(function, list(args), options, elementwise)


def _condition(value: Any) -> Any:
    """Numbers as true or false, where numpy would take a gap for true."""
    if _kind(value) != "f" or np.ndim(value) != 1 or not (gaps := np.asarray(pd.isna(value))).any():
        return value
    return _with_gaps(value != 0, gaps)


def accessed(subject: Any, value: Any) -> Any:
    """What .dt, .str or .cat gives, which pandas may make False or -1 at a gap."""
    if isinstance(value, pd.Series) and np.shape(value) == np.shape(subject):
        return _with_gaps(value, np.asarray(pd.isna(subject)))
    return value


@cache
def _takes_floats(function: np.ufunc) -> bool:
    return any(types[0] == "d" for types in function.types)


def method(subject: Any, name: str, /, *args: Any, **options: Any) -> Any:
    def function(subject: Any, *args: Any, **options: Any) -> Any:
        return getattr(subject, name)(*args, **options)

    if name == "map" and isinstance(getattr(subject, "dtype", None), pd.CategoricalDtype):
        mapped = method(subject.astype(object), name, *args, **options)
        if _kind(mapped) in ("f", "i"):  # pandas would keep distinct numbers as categories.
            return mapped
    if name in _COMPARING_METHODS:
        return _compared(function, [subject, *args], options)
    if name == "astype" and _kind(subject):  # A gap is not to become "nan", or True.
        return _with_gaps(_apply(function, [subject, *args], options), np.asarray(pd.isna(subject)))
    if name == "isin" and args and is_list_like(args[0]):
        _refuse_unlike(subject, np.array(list(args[0]), object))
    if name in ("where", "mask") and _is_undecided(list(args)):  # pandas would read it as False.
        return _either_way(function, [subject, *args], options)
    if any(callable(arg) and is_foreign(arg) for arg in args):
        return _callers_own(function, [subject, *args], options)
    return _apply(function, [subject, *args], options)


def _callers_own(function: Callable[..., Any], args: list[Any], options: dict[str, Any]) -> Any:
    """Its value, which is missing wherever it turns on a comparison with a gap."""
    columns = [arg for arg in args if isinstance(arg, pd.Series)]
    gappy = [column.isna().to_numpy() for column in columns if column.hasnans]
    whole = [_Whole(a) if isinstance(a, pd.Series) and _kind(a) in ("i", "u") else a for a in args]
    value = _apply(function, whole, options)
    if not gappy:
        return value
    contrary = [ContrarySeries(a, copy=True) if isinstance(a, pd.Series) else a for a in args]
    try:
        unknown = _differ(value, _apply(function, contrary, options)).T & np.any(gappy, axis=0)
    except Exception:  # It is no function of rows, or takes only a plain Series.
        return value
    return _with_gaps(value, unknown.T) if np.shape(value) == unknown.T.shape else value


class _Whole(pd.Series):
    """Integers for a caller's function, whose operators are the formula's own."""

    @property
    def _constructor(self) -> type:
        return _Whole


def _unbounded(name: str, reflected: bool) -> Callable[[Any, Any], Any]:
    def operate(self: Any, other: Any) -> Any:
        sides = [pd.Series(each) if isinstance(each, _Whole) else each for each in (self, other)]
        sides = sides[::-1] if reflected else sides
        plain = _kind(self) not in ("i", "u")
        value = getattr(operator, name)(*sides) if plain else arithmetic(name, *sides)
        return _Whole(value) if isinstance(value, pd.Series) else value

    return operate


for _name in "add", "sub", "mul", "pow":
    setattr(_Whole, f"__{_name}__", _unbounded(_name, False))
    setattr(_Whole, f"__r{_name}__", _unbounded(_name, True))


def _kind(value: Any) -> str:
    return value.dtype.kind if isinstance(value, _ARRAYS) else ""


def _number(value: Any) -> Any:
    """Narrow types widen, booleans count 0 and 1, and a duration can reach dates past 2262."""
    if isinstance(value, pd.Timedelta) and not value.nanoseconds:
        return value.as_unit("us")
    if _kind(value) in ("b", "i", "u") and value.dtype.itemsize < 8:
        return value.astype(np.int64 if isinstance(value.dtype, np.dtype) else "Int64")
    return value.astype(float) if _kind(value) == "f" and value.dtype.itemsize < 4 else value


def _apply(
    function: Callable[..., Any],
    args: list[Any],
    options: dict[str, Any],
    elementwise: bool = False,
) -> Any:
    """Call it on the columns as they are held or, if it cannot take those, on their values."""
    try:
        value = function(*args, **options)
    except MemoryError:
        raise
    except Exception as error:
        try:
            if _is_undecided(args):
                return _either_way(function, args, options)
            looser = list(map(_loosened, args))
            if any(a is not b for a, b in zip(args, looser, strict=True)):
                return function(*looser, **options)
        except Exception:
            raise error from None
        raise
    result = _kind(value) or (np.asarray(value).dtype.kind if np.isscalar(value) else "")
    if result in ({"i", "u"} if elementwise else {"i", "u", "f", "b"}):
        if any(_kind(arg) in ("i", "u") for arg in args):
            return _without_overflow(function, args, options, value)
    return value


def _loosened(value: Any) -> Any:
    if _kind(value) and isinstance(value.dtype, pd.CategoricalDtype):
        numeric = value.dtype.categories.dtype.kind in "fiu"
        return value.astype(float if numeric else object)
    return value.astype(float) if _kind(value) in ("i", "u") else value


def _without_overflow(
    function: Callable[..., Any], args: list[Any], options: dict[str, Any], value: Any
) -> Any:
    """Where floats give another answer, Python's unbounded integers say which is right."""

    def computed_in(dtype: type) -> Any:
        converted = [arg.astype(dtype) if _kind(arg) in ("i", "u") else arg for arg in args]
        return function(*converted, **options)

    def is_value(other: Any) -> bool:
        a, b = _floats(value), _floats(other)
        return np.array_equal(a, b) or np.allclose(a, b, 1e-12, 0, equal_nan=True)

    try:
        if is_value(rough := computed_in(float)):
            return value
    except Exception:  # It takes only integers, as a test of bits does.
        return value
    try:
        return value if is_value(computed_in(object)) else rough
    except Exception:  # Floats may differ for other reasons, as their text does.
        return rough if isinstance(function, np.ufunc) or _is_spoilt(value, rough) else value


def _is_spoilt(value: Any, rough: Any) -> bool:
    """Whether integers give no number where floats do, as the root of one that wrapped round."""
    return bool((np.isfinite(_floats(rough)) & ~np.isfinite(_floats(value))).any())


def _floats(value: Any) -> np.ndarray:
    if isinstance(value, np.ndarray) or not _kind(value):
        return np.asarray(value, float)
    return value.to_numpy(float, na_value=np.nan)


def _is_undecided(value: Any) -> bool:
    """Whether it is, or lists, a condition that is missing in some rows."""
    if isinstance(value, list | tuple):
        return any(map(_is_undecided, value))
    return _kind(value) == "b" and not isinstance(value.dtype, np.dtype) and value.isna().any()


def _either_way(function: Callable[..., Any], args: list[Any], options: dict[str, Any]) -> Any:
    """The value, which is missing wherever it turns on a condition that is missing."""

    def decided(value: Any, answer: bool) -> Any:
        if isinstance(value, list | tuple):
            return [decided(item, answer) for item in value]
        if not _is_undecided(value):
            return value
        filled = value.to_numpy(bool, na_value=answer)
        return pd.Series(filled, value.index) if isinstance(value, pd.Series) else filled

    no, yes = (_apply(function, decided(args, answer), options) for answer in (False, True))
    return _with_gaps(no, _differ(no, yes))


def _differ(*values: Any) -> Any:
    if all(_kind(each) in ("b", "f", "i") for each in values):
        a, b = map(_floats, values)
        return (a != b) & ~(np.isnan(a) & np.isnan(b))
    a, b = (np.where(pd.isna(each), "", np.asarray(each, object)) for each in values)
    return a != b


def _with_gaps(value: Any, gaps: Any) -> Any:
    if not np.any(gaps):
        return value
    if np.ndim(value) != 1 or (isinstance(value, np.ndarray) and value.dtype.kind == "f"):
        return np.where(gaps, np.nan, value)
    if isinstance(value, np.ndarray) and value.dtype.kind == "b":
        return pd.arrays.BooleanArray(value, np.broadcast_to(gaps, len(value)).copy())
    series = value if isinstance(value, pd.Series) else pd.Series(value)
    series = series.astype({"b": "boolean", "i": "Int64"}.get(_kind(series), series.dtype))
    series = series.mask(np.broadcast_to(gaps, len(series)))
    if isinstance(value, pd.Series):
        return series
    return series.array if _kind(series) in ("b", "i") else series.to_numpy()


def _compared(function: Callable[..., Any], sides: list[Any], options: dict[str, Any]) -> Any:
    _refuse_unlike(*sides[:2])
    value, gaps = _apply(function, sides, options, elementwise=True), False
    for side in sides:
        if np.shape(side) in ((), np.shape(value)):
            gaps = gaps | np.asarray(pd.isna(side))
    return _with_gaps(value, gaps)


def _refuse_unlike(*sides: Any) -> None:
    """Equality of text and numbers raises no error of its own: it is just never true."""
    contents = set(map(_content, sides))
    if "numbers" in contents and (other := contents & {"text", "dates"}):
        raise TypeError(
            f"it compares {other.pop()} with numbers or booleans, which are never equal. Convert "
            "one side, or put the constant in quotes"
        )


def _content(value: Any) -> str | None:
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        value = value.dtype.categories
    if _kind(value) in ("b", "f", "i", "u"):
        return "numbers"
    return _CONTENTS.get(infer_dtype(value if _kind(value) else [value]))


_CONTENTS = {
    "string": "text",
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "boolean"), "numbers"),
    **dict.fromkeys(("datetime", "datetime64", "date"), "dates"),
}
