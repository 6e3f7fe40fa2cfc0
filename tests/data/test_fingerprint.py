"""Any edit to data that were not copied is noticed, and nothing else is taken for one."""

import numpy as np
import pandas as pd
import pytest

from bayeshrink import DataError
from bayeshrink.data.fingerprint import Fingerprint
from bayeshrink.data.frames import Frame
from bayeshrink.data.sources import InMemory, Selection, open_source

ROWS = 20_000  # More than a page.


def columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    return {
        "x": (x - x.mean()) / x.std(),
        "large": np.where(x > 2, np.nan, 1e15 * rng.random(ROWS)),
        "tiny": 1e-20 * rng.random(ROWS),
        "count": rng.integers(0, 9, ROWS),
        "text": rng.choice(np.array(["a", "b", "\ud800", None]), ROWS),
        "date": np.datetime64("2020", "s") + rng.integers(0, 10**7, ROWS).astype("m8[s]"),
        "matrix": rng.normal(size=(ROWS, 3)),
        "mixed": np.array([1] * (ROWS - 1) + ["x"], object),
    }


def in_memory(data):
    return InMemory(Frame(data).table(list(data)), Fingerprint(partitioned=False))


def streamed(data):
    return open_source(lambda: [data], Selection(list(data)))


def count(source, size):
    return source.fold(lambda chunks: sum(chunk.size for chunk in chunks), None, size)


def in_order(source, size):
    return sum(chunk.size for chunk in source.chunks(size))


EDITS = {
    "one value": lambda d: np.put(d["x"], -1, d["x"][-1] + 1e-5),
    "a tiny value": lambda d: np.put(d["tiny"], 9, 0),
    "a gap filled": lambda d: np.nan_to_num(d["large"], copy=False),
    "two columns negated": lambda d: [np.negative(d[k], out=d[k]) for k in ("x", "tiny")],
    "a column shifted": lambda d: np.add(d["count"], 1, out=d["count"]),
    "a column sorted": lambda d: d["x"].sort(),
    "a label": lambda d: np.put(d["text"], 5, "c"),
    "a date": lambda d: np.put(d["date"], 5, d["date"][5] + np.timedelta64(60, "s")),
    "a cell of a matrix": lambda d: np.put(d["matrix"], 50_000, 0),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
@pytest.mark.parametrize("make", [in_memory, streamed])
def test_edits(make, edit):
    data = columns()
    source = make(data)
    assert count(source, 10**5) == count(source, 3000) == ROWS
    edit(data)
    for read in (count, in_order):
        with pytest.raises(DataError, match="changed since the fit or prediction"):
            read(source, 3000)


@pytest.mark.parametrize("make", [in_memory, streamed])
def test_a_changed_chunk_is_never_handed_on(make):
    data = columns()
    source = make(data)
    assert in_order(source, 7000) == in_order(source, 10**5) == ROWS
    data["x"][0] = 0
    with pytest.raises(DataError, match="values or their order"):
        next(source.chunks(10**5))


def test_only_a_summary_allows_other_partitions_orders_and_labels():
    frame = pd.DataFrame({"x": np.arange(9.0), "g": [*"abcabcabc"]})
    parts = [frame]
    source = open_source(lambda: parts, Selection(["x", "g"]))
    assert source.index.equals(frame.index)
    for parts[:] in ([frame[4:], frame[:4]], [frame.set_axis(range(1, 10))]):
        assert count(source, 100) == 9
        with pytest.raises(DataError, match="their order"):
            in_order(source, 100)
