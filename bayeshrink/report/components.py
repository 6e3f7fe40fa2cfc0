"""Plots of pooled terms, curves and noise features."""

from typing import Any

import numpy as np
import pandas as pd

from ..analysis import components as analysis
from ..core.fit import Fit
from ..errors import ShrinkError, suggestion
from ..sample.sample import Sample
from .canvas import BLUE, GREY, ORANGE, axes, label, legend
from .text import coverage

MOST_SHOWN = 30  # Rows of a plot that can each have a label.
MOST_LEVELS = 1000  # Beyond this, evenly spaced ranks draw the same picture.


def plot_sizes(sample: Sample, fit: Fit, ax: Any, alpha: float) -> Any:
    sizes = analysis.components(fit, alpha)
    if sizes.empty:
        raise ShrinkError(
            "This model has no components to plot. They come from pooled terms such as (1|g), "
            'curves such as s(x), noise=, variance= and prior="flexible".'
        )
    count = len(sizes)
    sizes = sizes[sizes["size"].rank(ascending=False, method="first") <= MOST_SHOWN]
    ax = _intervals(
        ax, sizes.rename(columns={"size": "estimate"}), f"Median, {coverage(alpha)} credible"
    )
    noise = (fit.posterior.component.scale * fit.ls.n / (fit.ls.ones @ fit.ls.ones)) ** 0.5
    ax.axvline(noise, color=ORANGE, linewidth=1, linestyle="--", label="Noise")
    ax.set_xlim(left=0)
    ax.set_xlabel(
        label(f"Standard deviation added to {sample.design.response.expression.name}", 60)
    )
    ax.set_ylabel(f"The {MOST_SHOWN} largest of {count:,}" if count > MOST_SHOWN else "")
    legend(ax)
    return ax


def plot_effects(effects: pd.DataFrame, effect: str | None, ax: Any, alpha: float) -> Any:
    known = effects["effect"].unique().tolist()
    effect = known[0] if effect is None else effect
    if effect not in known:
        raise ShrinkError(
            f"{effect!r} is not an effect of this group. {suggestion(str(effect), known)}"
        )
    effects = effects[effects["effect"] == effect].sort_values(
        "estimate", ascending=False, kind="stable"
    )
    group, count = ":".join(map(str, effects.index.names)), len(effects)
    shown = effects.iloc[np.linspace(0, count - 1, min(count, MOST_LEVELS)).round().astype(int)]
    ax = _intervals(ax, shown, f"Mean, {coverage(alpha)} credible")
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_xlabel(label(f"Pooled effect on the coefficient {effect}", 60))
    ax.set_ylabel(label(group if count <= MOST_SHOWN else f"{count:,} levels of {group}"))
    legend(ax)
    return ax


def _intervals(ax: Any, rows: pd.DataFrame, name: str) -> Any:
    """A line for each row, from the top down, labelled if they are few."""
    few, y = len(rows) <= MOST_SHOWN, np.arange(len(rows))
    ax = axes(ax, height=1.2 + 0.2 * max(len(rows), 4) if few else 4.0)
    ax.hlines(y, rows["lower"], rows["upper"], color=BLUE, linewidth=1.4, alpha=1 if few else 0.35)
    ax.plot(rows["estimate"], y, "o", color=BLUE, markersize=4 if few else 2, label=name)
    names = [":".join(map(str, key)) if isinstance(key, tuple) else key for key in rows.index]
    ax.set_yticks(y if few else [], [*map(label, names)] if few else [])
    ax.set_ylim(len(rows) - 0.5 + 0.02 * len(rows), -0.5 - 0.02 * len(rows))
    ax.locator_params("x", nbins=6)
    return ax
