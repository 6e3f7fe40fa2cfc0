"""A progress bar for any job that may last more than a few seconds."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from operator import length_hint
from typing import TypeVar

T = TypeVar("T")

DELAY = 2.0  # Seconds. A shorter job is over before anyone wonders whether it is running.


def progress(
    items: Iterable[T],
    what: str = "",
    unit: str = "steps",
    total: int | None = None,
    size: Callable[[T], int] = lambda _: 1,
) -> Iterator[T]:
    """Yield the items. In a terminal or a notebook, show a bar once that has taken a while.

    Args:
        what: The job, as in "Leaving out groups".
        total: How many units there are, if that is not the number of items.
        size: How many units an item counts for.
    """
    rest, done, start = iter(items), 0, time.monotonic()
    total = total or length_hint(items) or None
    for item in rest:
        yield item
        done += size(item)
        if time.monotonic() - start >= DELAY and _watched():
            break
    else:
        return

    from tqdm.auto import tqdm

    options = {"unit": f" {unit}", "unit_scale": (total or done) >= 10**4, "leave": False}
    with tqdm(desc=what, total=total, initial=done, **options) as bar:
        for item in rest:
            yield item
            bar.update(size(item))


def _watched() -> bool:
    """A windowed program has no stderr, and a logger that stands in for it may have no isatty."""
    terminal = getattr(sys.stderr, "isatty", lambda: False)()
    return terminal or (sys.stderr is not None and "ipykernel" in sys.modules)
