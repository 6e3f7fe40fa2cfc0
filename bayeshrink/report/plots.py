"""Draw the plots."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..analysis import statistics
from ..analysis.profile import Profile
from ..arrays import Array
from ..core.fit import Fit
from ..errors import DataError, ShrinkError, suggestion
from ..sample.sample import Sample
from .canvas import BLUE, GREEN, GREY, ORANGE, axes, label, legend
from .dominance import DominanceReport
from .text import coverage

MOST_COEFFICIENTS = 30


def coefficients(
    sample: Sample, fit: Fit, ax: Any, alpha: float, standardize: bool, names: Any
) -> Any:
    shown, caption = _chosen(fit, names)
    unit = fit.ls.spreads()[shown] if standardize else 1.0
    shrunken = statistics.shrunken_estimates(fit, alpha)
    layers = [(f"Shrunken, {coverage(alpha)} credible", shrunken, BLUE, "o")]
    if fit.has_ols:
        ols = statistics.ols_estimates(fit, alpha)
        layers.append((f"OLS, {coverage(alpha)} confidence", ols, ORANGE, "s"))

    ticks = [label(sample.design.names[j]) for j in shown]
    longest = max(len(line) for tick in ticks for line in tick.split("\n"))
    depth = max(len(layers), *(tick.count("\n") + 1 for tick in ticks))
    ax = axes(ax, max(5.2, 4 + 0.08 * longest), 1.1 + 0.17 * depth * max(len(shown), 4))
    ax.axvline(0, color=GREY, linewidth=0.8)
    for i, (name, table, colour, marker) in enumerate(layers):
        point, low, high = table[shown].T * unit
        y = np.arange(len(shown)) + 0.3 * (i - (len(layers) - 1) / 2)
        ax.hlines(y, low, high, color=colour, linewidth=1.4)
        ax.plot(point, y, marker, color=colour, markersize=4, label=name)
    ax.set_yticks(range(len(shown)), ticks)
    ax.locator_params("x", nbins=6)
    ax.set(ylim=(len(shown) - 0.5, -0.5), ylabel=caption)
    per_sd = f"Change in {sample.design.response.expression.name} per standard deviation"
    ax.set_xlabel(label(per_sd, 50) if standardize else "Coefficient")
    legend(ax)
    return ax


def _chosen(fit: Fit, names: str | Sequence[str] | None) -> tuple[list[int], str]:
    """The positions of the coefficients to show, and a caption if there are too many for all."""
    known, caption = list(fit.problem.terms.names), ""
    if names is None:
        size = pd.Series(fit.posterior.params / statistics.standard_errors(fit), known).abs()
        size = size.fillna(0.0).drop(size.index[fit.aliasing.aliased])
        if len(size) > 1:
            size = size.drop(["Intercept", "const"], errors="ignore")
        if len(size) > MOST_COEFFICIENTS:
            caption = f"The {MOST_COEFFICIENTS} of {len(size):,} farthest from 0 in standard errors"
        names = sorted(size.nlargest(MOST_COEFFICIENTS).index, key=known.index)
    names = [names] if isinstance(names, str) else list(names)
    if not names:
        raise ShrinkError("There is no coefficient to plot.")
    for name in names:
        if name not in known:
            raise ShrinkError(f"{name!r} is not a coefficient. {suggestion(str(name), known)}")
    return [known.index(name) for name in names], caption


def prediction(
    sample: Sample,
    profile: Profile,
    x: str,
    table: pd.DataFrame,
    ax: Any,
    alpha: float,
    adjust: bool,
) -> Any:
    adjusted = adjust and bool(profile.held)
    along, seen_x = profile.along, profile.sample[x]
    seen_y = profile.adjusted_response() if adjusted else profile.response

    ax = axes(ax, height=3.7 if profile.held else 3.4)
    if profile.discrete:  # Levels are placed at 0, 1, ..., and their points are spread a little.
        _level_ticks(ax, along)
        jitter = np.random.default_rng(0).uniform(-0.18, 0.18, len(seen_x))
        along, seen_x = np.arange(len(along)), pd.Index(along).get_indexer(seen_x) + jitter
    elif along.dtype.kind == "m":
        along, seen_x, x = along / pd.Timedelta(days=1), seen_x / pd.Timedelta(days=1), f"{x}, days"
    weight = float(np.clip(12 / np.sqrt(len(seen_y)), 0.15, 0.9))  # Many points are drawn lighter.
    dots = {"color": GREY, "markersize": 2 + 2 * weight, "markeredgewidth": 0, "alpha": weight}
    ax.plot(seen_x, seen_y, "o", label="Data, adjusted" if adjusted else "Data", **dots)
    ax.plot(along, table["mean"], "D" if profile.discrete else "-", c=BLUE, label="Predictive mean")
    response = "a response of weight 1" if sample.weighted else "a new response"
    for kind, shade, what in [("obs", 0.15, response), ("mean", 0.35, "the mean")]:
        low, high = table[f"{kind}_ci_lower"], table[f"{kind}_ci_upper"]
        look = {"color": BLUE, "alpha": shade, "lw": 0, "label": f"{coverage(alpha)} for {what}"}
        if profile.discrete:
            ax.bar(along, high - low, 0.5, low, **look)
        else:
            ax.fill_between(along, low, high, **look)
    if along.dtype.kind == "M":
        _date_ticks(ax, along.dt.tz)
    ax.use_sticky_edges = False
    ax.set(xlabel=label(x, 50), ylabel=label(sample.design.response.expression.name))
    if profile.held:
        place = {"xycoords": ax.xaxis.label, "xytext": (0, -3), "textcoords": "offset points"}
        caption = label(profile.caption(), max(20, int(15 * ax.bbox.width / ax.figure.dpi)))
        ax.annotate(caption, (0.5, 0), ha="center", va="top", size="small", c=GREY, **place)
    legend(ax)
    return ax


def _level_ticks(ax: Any, levels: pd.Series) -> None:
    ticks = [label(f"{level:g}" if isinstance(level, float) else level, 18) for level in levels]
    crowded = len(ticks) * (max(map(len, ticks)) + 1) > 50
    ax.set_xticks(range(len(ticks)), ticks, rotation=90 if crowded else 0)


def _date_ticks(ax: Any, zone: Any) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator(zone, minticks=3, maxticks=8)
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, zone))


def risk(fit: Fit, report: DominanceReport, curve_of: Callable[..., pd.DataFrame], ax: Any) -> Any:
    # Most of the change comes within a few times `near`, however far away this fit may be.
    near = np.sqrt(statistics.df_model(fit) + 1)
    reach = max(4 * near, 1.25 * report.signal)
    if report.worst_signal:
        reach = 2 * reach if report.unbounded else max(reach, 1.25 * report.worst_signal)
    signals = near * np.sinh(np.linspace(0, np.arcsinh(reach / near), 25))
    directions = [(None, "-", BLUE, f"{label(report.prior)}, in this fit's direction")]
    if report.worst_params is not None:
        directions.append((report.worst_params, "-.", GREEN, "In the worst direction"))

    ax = axes(ax)
    for direction, style, colour, name in directions:
        curve = curve_of(signals=signals, direction=direction)
        ax.plot(curve.signal, curve.risk, style, color=colour, label=name)
    ax.axhline(report.minimax_risk, color=ORANGE, linestyle="--", label="Least squares (minimax)")
    here = report.minimax_risk - report.gain_at_estimate
    ax.plot(report.signal, here, "o", color="black", label="This fit's OLS estimate")
    if reach > 20 * near:
        ax.set_xscale("symlog", linthresh=1, linscale=0.5)
        ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlim=(0, reach), ylabel="Risk (nats)")
    ax.set_xlabel("Distance from the center (s.e.)")
    legend(ax)
    return ax


def calibration(pit: Array, ax: Any) -> Any:
    pit = np.sort(pit)
    if not len(pit):
        raise DataError("No row can be predicted from the others, so there is nothing to plot.")
    levels = np.linspace(0, 1, 401)
    excess = np.searchsorted(pit, levels, side="right") / len(pit) - levels
    chance = 1.96 * np.sqrt(levels * (1 - levels) / len(pit))
    ax = axes(ax)
    ax.plot(levels, excess, color=BLUE, label=f"Leave-one-out, {len(pit):,} rows")
    ax.fill_between(
        levels, -chance, chance, color=GREY, alpha=0.2, linewidth=0, label="Chance (95%, pointwise)"
    )
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set(xlim=(0, 1), xlabel="Predictive quantile", ylabel="Excess share below it")
    legend(ax)
    return ax
