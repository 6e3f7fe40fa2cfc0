"""Plots of pooled terms, curves and noise features."""

from typing import Any

import numpy as np
import pandas as pd

from ..analysis import components as analysis
from ..arrays import Indices
from ..core.fit import Fit
from ..errors import ShrinkError, suggestion
from ..sample.sample import Sample
from .canvas import BLUE, GREY, ORANGE, axes, label, legend, tick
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
    noise = (fit.posterior.component.scale * fit.ls.n / (fit.ls.ones @ fit.ls.ones)) ** 0.5
    count, sizes = len(sizes), _on_one_scale(sizes, float(noise))
    sizes = sizes[
        sizes["size"].rank(ascending=False, method="first", na_option="top") <= MOST_SHOWN
    ]
    ax, kind = _rows(ax, sizes.index), sizes["kind"].to_numpy()
    for rows, name, color, marker in [
        ((kind != "noise") & (kind != "tails"), "Added to the mean", BLUE, "o"),
        (kind == "noise", "Noise, one step up", ORANGE, "s"),
    ]:
        if rows.any():
            shown = sizes[rows].rename(columns={"size": "estimate"})
            _intervals(ax, np.flatnonzero(rows), shown, name, color, marker)
    ax.axvline(noise, color=ORANGE, linewidth=1, linestyle="--", label="Typical noise")
    ax.set_xlim(left=0)
    response = sample.design.response.expression.name
    ax.set_xlabel(label(f"Spread in {response}: median, {coverage(alpha)} credible", 50))
    ax.set_ylabel(f"The {MOST_SHOWN} largest of {count:,}" if count > MOST_SHOWN else "")
    legend(ax)
    return ax


def _on_one_scale(sizes: pd.DataFrame, noise: float) -> pd.DataFrame:
    """A noise feature becomes the noise after its step. The tails go in a row's name."""
    sizes, figures = sizes.copy(), ["size", "lower", "upper"]
    sizes.loc[sizes["kind"] == "noise", figures] *= noise
    heavy = sizes["kind"] == "tails"
    names = {name: f"tails: t on {df:.1f} d.f." for name, df in sizes["size"][heavy].items()}
    sizes.loc[heavy, figures] = np.nan
    return sizes.rename(index=names)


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
    ax = _rows(ax, shown.index)
    _intervals(ax, np.arange(len(shown)), shown, f"Mean, {coverage(alpha)} credible", BLUE, "o")
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_xlabel(label(f"Pooled effect on the coefficient {effect}", 60))
    ax.set_ylabel(label(group if count <= MOST_SHOWN else f"{count:,} levels of {group}"))
    legend(ax)
    return ax


def _rows(ax: Any, index: pd.Index) -> Any:
    """Axes with a row for each entry, from the top down, labelled if they are few."""
    count, few = len(index), len(index) <= MOST_SHOWN
    ax = axes(ax, height=1.4 + 0.2 * max(count, 4) if few else 4.0)
    names = [":".join(map(str, key)) if isinstance(key, tuple) else key for key in index]
    ax.set_yticks(range(count) if few else [], [*map(tick, names)] if few else [])
    ax.set_ylim(count - 0.5 + 0.02 * count, -0.5 - 0.02 * count)
    ax.locator_params("x", nbins=6)
    return ax


def _intervals(ax: Any, y: Indices, rows: pd.DataFrame, name: str, color: str, marker: str) -> None:
    few = len(rows) <= MOST_SHOWN
    ax.hlines(y, rows["lower"], rows["upper"], color=color, linewidth=1.4, alpha=1 if few else 0.35)
    ax.plot(rows["estimate"], y, marker, color=color, markersize=4 if few else 2, label=name)
