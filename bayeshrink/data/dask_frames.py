"""What it takes to get a Dask frame's rows in order."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..errors import DataError

# Steps of a Dask plan that gather a partition's rows in the order in which they happen to arrive.
_UNORDERED = ("DiskShuffle", "P2P")
_BATCH_VALUES = 2**25  # 256 MB of numbers.
_MOST_BATCHES = 8


def partitions(frame: Any, rows: int | None) -> Iterator[pd.DataFrame]:
    """Each partition in turn, in this process. `rows` is their total, if it is known.

    One partition may depend on all the rest, as after x - x.mean(), and Dask shares work only
    within one computation. So they come in a few large batches.
    """
    import dask

    parts, batches = frame.to_delayed(), _MOST_BATCHES
    if rows:
        batches = min(batches, math.ceil(rows * (len(frame.columns) + 1) / _BATCH_VALUES))
    step = math.ceil(len(parts) / batches)
    for start in range(0, len(parts), step):
        yield from dask.compute(*parts[start : start + step])


def require_fixed_order(frame: Any) -> None:
    """Refuse a frame with which a lazy result for each row could not be lined up.

    Dask plans each collection for itself, keeping only the columns that it needs. So `frame.y` and
    a prediction each repeat an earlier shuffle, and get its rows in different orders.
    """
    steps = {type(step).__name__ for step in frame.optimize(fuse=False).expr.walk()}
    if any(word in step for step in steps for word in _UNORDERED):
        raise DataError(
            "This Dask frame comes from a shuffle, as in a merge or set_index, so its rows come in "
            "another order each time, and predictions would not line up with them. Call "
            "data = data.persist() first, or pass shuffle_method='tasks' to the step that shuffles."
        )
