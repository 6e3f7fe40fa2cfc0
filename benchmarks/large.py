"""Fit 100 million rows by 10 columns, made on the fly, and report time and peak memory.

Usage: python benchmarks/large.py stream|cluster [ROWS]
"""

import sys
import threading
import time
from typing import Any

import numpy as np
import pandas as pd
import psutil
from tables import print_table

from bayeshrink import ShrinkOLS

PART_ROWS = 100_000
TRUTH = np.linspace(-1, 1, 10)


def part(number: int) -> pd.DataFrame:
    rng = np.random.default_rng(number)
    x = rng.random((len(TRUTH), PART_ROWS))
    y = np.einsum("i,ij->j", TRUTH, x) + rng.standard_normal(PART_ROWS)
    return pd.DataFrame({**{f"x{i}": column for i, column in enumerate(x)}, "y": y}, copy=False)


def measured(label: str, data: Any) -> list[str]:
    """Memory is Linux's proportional set size, which counts a shared library only once in all."""
    me, done, samples = psutil.Process(), threading.Event(), []
    processes = [me, *me.children(recursive=True)]

    def watch() -> None:
        while not samples or not done.wait(0.2):
            samples.append([process.memory_full_info().pss / 2**20 for process in processes])

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    res = ShrinkOLS.from_formula("y ~ .", data).fit()
    elapsed = time.perf_counter() - start
    done.set()
    error = np.abs((res.params.iloc[1:] - TRUTH) / res.bse.iloc[1:]).max()
    memory = (f"{size:.0f} MB" for size in (sum(samples[0]), max(map(sum, samples))))
    return [label, f"{res.nobs:,}", f"{elapsed:.0f} s", *memory, f"{error:.1f}"]


def main(mode: str, rows: str = "1e8") -> None:
    numbers = range(int(float(rows)) // PART_ROWS)
    if mode == "stream":
        row = measured("Stream", lambda: map(part, numbers))
    else:
        import dask.dataframe as dd
        from dask.distributed import Client

        options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
        with Client(dashboard_address=None, **options):
            row = measured("Two Dask workers", dd.from_map(part, numbers, meta=part(0)[:0]))
    header = ["Source", "Rows", "Time", "Memory before", "Peak memory", "Worst error / s.e."]
    print_table("Larger than memory", header, [row])


if __name__ == "__main__":
    main(*sys.argv[1:])
