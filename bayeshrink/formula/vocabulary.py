"""The names that a formula may use without defining them, and those a saved file may call."""

import builtins
import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import patsy.builtins
from scipy import special

from .transforms import TRANSFORMS


@dataclass(frozen=True)
class Word:
    """One of the package's own formula functions, which the binder treats specially."""

    name: str


_R_FUNCTIONS = "log log2 log10 log1p exp expm1 sqrt abs sin cos tan tanh floor sign"
_CONTRASTS = "ContrastMatrix Treatment Poly Sum Helmert Diff"

BUILT_IN: dict[str, Any] = {
    **vars(builtins),
    **{name: getattr(np, name) for name in _R_FUNCTIONS.split()},
    **{name: getattr(patsy.builtins, name) for name in _CONTRASTS.split()},
    **{name: Word(name) for name in ("C", "I", "Q", "offset", *TRANSFORMS.keys() - {"memorised"})},
    "c": lambda *parts: [item for part in parts for item in np.ravel(part).tolist()],
    "factor": Word("C"),
    "scale": Word("standardize"),
    "ceiling": np.ceil,
    "ifelse": np.where,
    "pmin": np.minimum,
    "pmax": np.maximum,
    "pi": np.pi,
    "TRUE": True,
    "FALSE": False,
    "np": np,
    "pd": pd,
}

# Functions that a caller may well have imported, and what serves in their place.
_STAND_INS: dict[int, Any] = {
    **{id(getattr(math, n)): BUILT_IN[n] for n in _R_FUNCTIONS.split() if hasattr(math, n)},
    **{
        id(getattr(patsy.builtins, name)): Word(name)
        for name in TRANSFORMS.keys() & vars(patsy.builtins).keys()
    },
    id(patsy.builtins.C): Word("C"),
    id(patsy.builtins.I): Word("I"),
    id(patsy.builtins.Q): Word("Q"),
    id(builtins.abs): np.abs,
}


def stand_in(function: Any) -> Any:
    return _STAND_INS.get(id(function), function)


def constant(value: Any) -> Any:
    """A numpy number as Python's, which takes the precision of the column that it meets."""
    plain = isinstance(value, np.generic) and value.dtype.kind in "biufU"
    return value.item() if plain else value


def is_elementwise(function: Any) -> bool:
    return function is np.where or (isinstance(function, np.ufunc) and function.signature is None)


def _library(prefix: str, module: Any, extra: str) -> dict[str, Any]:
    names = [name for name, value in vars(module).items() if is_elementwise(value)]
    return {f"{prefix}.{name}": getattr(module, name) for name in (*names, *extra.split())}


# The allow-list of a saved file: none of these reads, writes, imports or evaluates anything.
SAFE_FUNCTIONS: dict[str, Any] = {
    **_library(
        "numpy",
        np,
        "array asarray clip column_stack digitize dot float32 float64 full full_like int32 int64 "
        "interp isclose isin nan_to_num ones ones_like polyval round searchsorted select sinc "
        "stack vander zeros zeros_like",
    ),
    **_library("scipy.special", special, ""),
    **_library("pandas", pd, "cut isna isnull notna notnull to_datetime to_numeric to_timedelta"),
    **_library("operator", operator, "eq ge gt le lt ne"),
    **_library("builtins", builtins, "bool float int len round str"),
}
SAFE_ATTRIBUTES = frozenset(
    """abs add astype between clip combine_first div eq fillna floordiv ge gt isin isna isnull le lt
    map mask mod mul ne notna notnull pow replace round sub to_numpy values where T
    index get_level_values shape size cat codes
    groupby shift diff pct_change ffill bfill droplevel reset_index
    rolling corr count cov max mean median min quantile std sum var
    str contains endswith get len lower lstrip rstrip slice split startswith strip title upper zfill
    dt ceil date day day_name day_of_week day_of_year dayofweek dayofyear days days_in_month floor
    hour is_leap_year is_month_end is_month_start isocalendar microsecond minute month month_name
    nanosecond nanoseconds normalize quarter second seconds strftime to_period total_seconds
    tz_convert tz_localize week weekday year""".split()  # noqa: SIM905
)

_SAFE_IDS = frozenset(map(id, SAFE_FUNCTIONS.values()))
_PLAIN = (list, tuple, set, dict, slice, np.ndarray, pd.Series, pd.Index, pd.DataFrame)


def is_foreign(value: Any) -> bool:
    """Whether it is the caller's own function or object, which a file cannot hold."""
    return not (id(value) in _SAFE_IDS or type(value) in _PLAIN or pd.api.types.is_scalar(value))
