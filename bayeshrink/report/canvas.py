"""What the plots share: axes, colours, labels and the legend."""

import re
import textwrap
from typing import Any

from ..errors import import_extra
from .text import one_line

# Okabe and Ito's colours. Markers and dashes differ too, so nothing rests on colour alone.
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#6B6B6B"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#000000")


def axes(ax: Any, width: float = 5.2, height: float = 3.4) -> Any:
    """The user's axes, or else new ones of this size in inches."""
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot")
        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(text: object, width: int = 36) -> str:
    """A user's text, wrapped, in which a dollar sign does not begin mathematics."""
    line = one_line(str(text))
    if len(line) > width:  # Let a term break before a level, or after an interaction's colon.
        line = re.sub(r"(?<=\))(?=\[)|(?<=[\])]:)", " ", line)
    return textwrap.fill(line, width, max_lines=4).replace("$", r"\$")


def tick(text: object, width: int = 36) -> str:
    """The same on one line, so that it cannot run into its neighbours."""
    line = one_line(str(text))
    return (line if len(line) <= width else f"{line[: width - 1]}…").replace("$", r"\$")


def legend(ax: Any) -> None:
    """Above the axes, where it can hide no data, and in two columns if there is room."""
    margin = max((text.get_window_extent().width for text in ax.get_yticklabels()), default=0)
    for columns in (2, 1):
        drawn = ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=columns,
            frameon=False,
            fontsize="small",
            borderaxespad=0.2,
            columnspacing=1.2,
            handlelength=1.6,
        )
        if drawn.get_window_extent().width <= 1.1 * ax.bbox.width - margin:
            break
