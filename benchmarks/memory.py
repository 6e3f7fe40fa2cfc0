"""The most memory that a job holds at once."""

import tracemalloc
from collections.abc import Callable


def peak_megabytes(job: Callable[[], object]) -> str:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 2**20:.0f} MB"
