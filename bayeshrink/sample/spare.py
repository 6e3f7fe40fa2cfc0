"""The data's columns outside the formula, which `groups=` may name after the rows were read."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from ..data.frames import Frame, Table, missing_column
from ..data.sources import InMemory, Selection, Source, is_partitioned, open_source


@dataclass(frozen=True)
class SpareColumns:
    """It refers to the user's data, and so is never pickled or saved."""

    data: Any
    subset: Any

    def source(self, name: str) -> Source:
        if is_partitioned(self.data):
            return open_source(self.data, Selection([name], subset=self.subset))
        if not isinstance(self.data, Table):
            return InMemory(Frame(self.data).table([name]))
        if name not in self.data.arrays:
            raise missing_column(name, list(self.data.arrays))
        return InMemory(replace(self.data, arrays={name: self.data.arrays[name]}))


def spare_columns(data: Any, subset: Any) -> SpareColumns:
    if subset is None or is_partitioned(data):
        return SpareColumns(data, subset)
    frame = Frame(data)  # A fit to a few rows must not keep the rest alive.
    names = [name for name, count in Counter(frame.names).items() if count == 1]
    table = Selection([*names, *frame.index_names], subset=subset).table(frame)
    return SpareColumns(table.snapshot(), None)
