"""The data's columns outside the formula, which `groups=` may name after the rows were read."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..data.frames import Frame, Table, is_frame, subset_rows
from ..data.sources import InMemory, Selection, Source, is_partitioned, open_source
from ..errors import DataError


@dataclass(frozen=True)
class SpareColumns:
    """It refers to the user's data, and so is never pickled or saved."""

    data: Any
    subset: Any

    def source(self, name: str) -> Source:
        if not isinstance(self.data, Table):
            return open_source(self.data, Selection([name], subset=self.subset))
        if name not in self.data.arrays:
            raise DataError(f"The data have no column {name!r}, or have several.")
        return InMemory(Table(self.data.index, {name: self.data.arrays[name]}))


def spare_columns(data: Any, subset: Any) -> SpareColumns | None:
    if is_partitioned(data) or (subset is None and is_frame(data)):
        return SpareColumns(data, subset)
    if not is_frame(data):
        return None
    frame = Frame(data)  # A fit to a few rows must not keep the rest alive.
    rows, counts = subset_rows(frame, subset), Counter(frame.names)
    arrays = {name: frame.column(name)[rows] for name, count in counts.items() if count == 1}
    return SpareColumns(Table(frame.index[rows], arrays), None)
