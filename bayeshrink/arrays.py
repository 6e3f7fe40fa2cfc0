"""Array types, and the one rule for how many rows are held at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def spans(rows: int, width: int, cells: int = 2**16) -> Iterator[slice]:
    """Cut `rows` into runs whose rows-by-`width` work arrays hold about `cells` values."""
    step = max(1, cells // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
