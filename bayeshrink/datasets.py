"""Small real data sets. Their sources and licences are in datasets/README.md, shipped with them."""

from pathlib import Path

import pandas as pd

from .errors import ShrinkError, suggestion


def _folder() -> Path:
    """A wheel holds the files inside the package; a checkout holds them beside it."""
    installed = Path(__file__).parent / "_datasets"
    return installed if installed.is_dir() else Path(__file__).parents[1] / "datasets"


def names() -> list[str]:
    """The names that `load` accepts."""
    return sorted(path.stem for path in _folder().glob("*.csv"))


def load(name: str) -> pd.DataFrame:
    """One of the data sets that `names` lists."""
    if name not in names():
        raise ShrinkError(f"Unknown data set {name!r}. {suggestion(str(name), names())}")
    return pd.read_csv(_folder() / f"{name}.csv")
