"""The names that a formula may use without defining them, and those a saved file may call."""

import builtins
import math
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
    **{name: Word(name) for name in ("C", "I", "Q", "offset", *TRANSFORMS)},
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
}

# Functions that a caller may well have imported, and what serves in their place.
_STAND_INS: dict[int, Any] = {
    **{id(getattr(math, n)): BUILT_IN[n] for n in _R_FUNCTIONS.split() if hasattr(math, n)},
    **{
        id(getattr(patsy.builtins, name)): Word(name)
        for name in ("C", *TRANSFORMS)
        if name != "poly"
    },
    id(patsy.builtins.I): Word("I"),
    id(patsy.builtins.Q): Word("Q"),
    id(builtins.abs): np.abs,
}


def stand_in(function: Any) -> Any:
    return _STAND_INS.get(id(function), function)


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
        "array asarray clip column_stack digitize float64 int64 interp isin nan_to_num ones_like "
        "round select sinc stack vander zeros_like",
    ),
    **_library("scipy.special", special, ""),
    **_library("pandas", pd, "cut isna notna to_datetime to_numeric"),
    **_library("builtins", builtins, "bool float int len round str"),
}
SAFE_ATTRIBUTES = frozenset(
    """abs add astype between clip div eq fillna ge gt isin isna isnull le lt map mask mul ne notna
    notnull pow replace round sub to_numpy values where T
    str contains endswith len lower startswith strip upper
    dt day day_name day_of_week day_of_year dayofweek dayofyear days hour minute month month_name
    quarter second total_seconds weekday year""".split()  # noqa: SIM905
)

# A factor that applies one of these to a column has its own plan for that column's gaps.
GAP_AWARE = frozenset({"fillna", "isna", "isnull", "notna", "notnull", "isnan", "nan_to_num"})
