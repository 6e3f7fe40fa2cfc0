"""Draw a fit against its rows: its average along one column, and its residuals."""

from typing import Any

import numpy as np
import pandas as pd

from ..analysis.profile import Points, Profile, places
from ..analysis.variables import shown
from ..arrays import Array
from ..sample.sample import Sample
from .canvas import BLUE, GREY, ORANGE, PALETTE, axes, label, legend, tick
from .text import coverage

_MARKERS, _DASHES = "Dos^v", ("-", "--", "-.", ":")


def prediction(
    sample: Sample, profile: Profile, ax: Any, alpha: float, adjust: bool, dotted: bool
) -> Any:
    question, points, lines = profile.question, profile.points, len(profile.groups)
    caption = _caption(profile)
    adjusted = adjust and bool(caption)
    seen_y = profile.adjusted_response() if adjusted else points.response
    ax = axes(ax, height=3.4 + 0.3 * bool(caption) + 0.1 * (lines - 1))
    width = 0.5 if lines == 1 else 0.8 / lines  # Of each group's bar, where x has levels.
    seen = points.columns[question.variable]
    along, seen_x = _x_axis(ax, profile.along, seen, profile.discrete, width)
    what = {"obs": "a response of weight 1" if sample.weighted else "a new response"}
    for i, group in enumerate(profile.groups):
        colour, mine = PALETTE[i % len(PALETTE)], np.asarray(profile.line == i)
        shift = width * (i - (lines - 1) / 2)
        x, x_seen = (each + shift if profile.discrete else each for each in (along, seen_x[mine]))
        if question.by:
            names = zip(question.by, group if len(question.by) > 1 else [group], strict=True)
            name = label(", ".join(f"{name} = {shown(value)}" for name, value in names))
            dots = {"color": colour, **_dots(len(seen_y), 0.6)}
        else:
            name, data = "Predictive mean", "Data, adjusted" if adjusted else "Data"
            dots = {"color": GREY, "label": data, **_dots(len(seen_y))}
        if dotted:
            ax.plot(x_seen, seen_y[mine], "o", **dots)
        styles = _MARKERS if profile.discrete else _DASHES
        ax.plot(x, profile.mean[i], styles[i % len(styles)], color=colour, label=name)
        for kind in profile.bands if dotted else ["mean"]:
            low, high = profile.bands[kind][:, i]
            shade = 0.15 if kind == "obs" else 0.2 if question.by else 0.35
            name = f"{coverage(alpha)} for {what.get(kind, 'the mean')}" if i == lines - 1 else ""
            look = {"color": colour, "alpha": shade, "lw": 0, "label": name}
            if profile.discrete:
                ax.bar(x, high - low, width, low, **look)
            else:
                ax.fill_between(x, low, high, **look)
    ax.use_sticky_edges = False
    ax.set_ylabel(label(sample.design.response.expression.name))
    if caption:
        place = {"xycoords": ax.xaxis.label, "xytext": (0, -3), "textcoords": "offset points"}
        caption = label(caption, max(20, int(15 * ax.bbox.width / ax.figure.dpi)))
        ax.annotate(caption, (0.5, 0), ha="center", va="top", size="small", c=GREY, **place)
    legend(ax)
    return ax


def _caption(profile: Profile, most: int = 4) -> str:
    held = [f"{name} = {shown(values[0])}" for name, values in profile.question.at.items()]
    others = profile.others()
    averaged = ", ".join(others) if len(others) <= most else f"{len(others):,} other columns"
    parts = {"at": ", ".join(held), "averaged over": averaged}
    text = "; ".join(f"{lead} {names}" for lead, names in parts.items() if names)
    return text[:1].upper() + text[1:]


def residuals(
    sample: Sample, points: Points, along: pd.Index | None, discrete: bool, ax: Any
) -> Any:
    """Against the column whose values are `along`, or else against the fitted mean."""
    ax, errors = axes(ax), points.scaled_residuals()
    if along is None:
        x = order = points.fitted
        ax.set_xlabel(label(f"Fitted {sample.design.response.expression.name}", 50))
    else:
        seen = points.columns[along.name]
        x, order = _x_axis(ax, along, seen, discrete, 0.5)[1], places(along, seen, discrete)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(x, errors, "o", color=GREY, label="Residual", **_dots(len(errors)))
    rows = pd.DataFrame({"x": order if discrete else x, "error": errors})
    bins = rows.groupby(order if discrete else _bins(order))
    at, mean, spread = bins.x.mean(), bins.error.mean(), bins.error.std()
    ax.plot(at, mean, "D" if discrete else "-", color=BLUE, label="Local mean")
    for sign, name in (1, "± 2 local s.d."), (-1, ""):
        look = {"ls": "", "marker": "_", "ms": 14} if discrete else {"ls": "--"}
        ax.plot(at, mean + 2 * sign * spread, color=ORANGE, label=name, **look)
    equal = np.allclose(errors, points.response - points.fitted, rtol=1e-4, atol=0)
    ax.set_ylabel("Residual" if equal else "Residual, scaled to equal noise")
    legend(ax)
    return ax


def _bins(x: Array) -> Array:
    """Runs of about equal count, which keep tied values together."""
    count = np.clip(round(np.sqrt(len(x)) / 2), 1, 20)
    ranks = pd.Series(np.round((x - x.min()) / (np.ptp(x) or 1.0), 9)).rank().to_numpy()
    return (ranks - 1) * count // len(x)


def _dots(count: int, shade: float = 1.0) -> dict[str, Any]:
    weight = float(np.clip(12 / np.sqrt(count), 0.15, 0.9))  # Many points are drawn lighter.
    return {"markersize": 2 + 2 * weight, "markeredgewidth": 0, "alpha": weight * shade}


def _x_axis(ax: Any, along: pd.Index, seen: pd.Series, discrete: bool, width: float) -> Any:
    """Label the axis, and place the grid and the points. Levels stand at 0, 1, ..."""
    days = along.dtype.kind == "m" and not discrete
    ax.set_xlabel(label(f"{along.name}, days" if days else along.name, 50))
    if discrete:
        ticks = [tick(shown(level), 24) for level in along]
        crowded = len(ticks) * (max(map(len, ticks)) + 1) > 50
        ax.set_xticks(range(len(ticks)), ticks, rotation=90 if crowded else 0)
        jitter = np.random.default_rng(0).uniform(-0.36, 0.36, len(seen)) * width
        return np.arange(len(along)), places(along, seen, discrete) + jitter
    if days:
        return along / pd.Timedelta(days=1), seen / pd.Timedelta(days=1)
    if along.dtype.kind != "M":
        return along, seen.astype(float)
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator(along.tz, minticks=3, maxticks=8)
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, along.tz))
    return along, seen
