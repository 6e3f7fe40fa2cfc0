"""The package's own errors and warnings."""

import difflib
import importlib
import inspect
import warnings
from collections.abc import Iterable
from types import ModuleType


class ShrinkError(ValueError):
    """The root of every error that bayeshrink raises about its input."""


class FormulaError(ShrinkError):
    """A formula cannot be read, or would not mean what it seems to."""


class DataError(ShrinkError):
    """The data cannot be fitted or predicted as they stand."""


class TooFewRows(DataError):
    """No residual degree of freedom is left."""


class FileFormatError(ShrinkError):
    """A fit cannot be saved, or a file is not one that this release can open."""


class ShrinkWarning(UserWarning):
    """Part of a result is NaN or absent, for the reason given."""


def warn(message: str) -> None:
    """As from the caller's own line, so that each place gets its warning."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ShrinkWarning, stacklevel=level)


def listing(items: Iterable[object], most: int = 6) -> str:
    """Quote the first few items for a message."""
    items = list(items)
    shown = ", ".join(repr(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists some."""
    known = list(known)
    if not known:
        return "There are none."
    nearest = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {listing(known, 10)}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This feature needs {module}. Install the {extra!r} extra, bayeshrink[{extra}]: "
            f'in a clone of the project, run pip install ".[{extra}]".'
        ) from error
