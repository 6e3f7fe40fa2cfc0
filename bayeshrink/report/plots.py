"""The four plots. They are methods of ShrinkResults; each takes `ax=` and returns it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..errors import ShrinkError, import_extra
from .profile import profile

if TYPE_CHECKING:
    from ..results import ShrinkResults

# Okabe and Ito's colours. Markers and dashes differ too, so nothing rests on colour alone.
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#6B6B6B"
MOST_COEFFICIENTS = 60


def _axes(ax: Any, height: float = 3.4) -> Any:
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot")
        _, ax = pyplot.subplots(figsize=(5.2, height), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def _text(label: object) -> str:
    """A user's text, in which a dollar sign does not begin mathematics."""
    return str(label).replace("$", r"\$")


def _legend(ax: Any, columns: int = 2) -> None:
    """Above the axes, where it can hide no data."""
    ax.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, fontsize="small"
    )


def plot_coefficients(
    self: "ShrinkResults",
    ax: Any = None,
    *,
    alpha: float = 0.05,
    standardize: bool = False,
    names: Any = None,
) -> Any:
    """The shrunken coefficients with credible intervals, beside OLS's with confidence intervals.

    Args:
        standardize: Show each coefficient times its column's standard deviation.
        names: The coefficients to show. The default is all but the intercept, or the 60 largest
            beside their standard errors.
    """
    params, ls = self.params, self._ls
    if names is None:
        size = (params / self.bse).abs().dropna()
        size = size.drop(["Intercept", "const"], errors="ignore") if len(size) > 1 else size
        names = params.index[params.index.isin(size.nlargest(MOST_COEFFICIENTS).index)]
    shown = params.index.get_indexer(list(names))
    if (shown < 0).any():
        raise ShrinkError(f"{list(names)[int(shown.argmin())]!r} is not a coefficient.")
    unit = ls.spreads()[shown] if standardize else 1.0
    layers = [(f"Shrunken, {1 - alpha:.0%} credible", params, self.credible_int(alpha), BLUE, "o")]
    if not np.isnan(self._ols_sigma):
        bounds = self._ols_bounds(alpha)
        layers.append(
            (f"OLS, {1 - alpha:.0%} confidence", bounds.mean(axis=1), bounds, ORANGE, "s")
        )

    ax = _axes(ax, height=1.1 + 0.32 * max(len(shown), 3))
    ax.axvline(0, color=GREY, linewidth=0.8)
    for i, (label, point, bounds, colour, marker) in enumerate(layers):
        y = np.arange(len(shown)) + 0.3 * (i - (len(layers) - 1) / 2)
        ax.hlines(y, *(np.asarray(bounds)[shown].T * unit), color=colour, linewidth=1.4)
        ax.plot(np.asarray(point)[shown] * unit, y, marker, color=colour, markersize=4, label=label)
    ax.set_yticks(range(len(shown)), [_text(name) for name in params.index[shown]])
    ax.set_ylim(len(shown) - 0.5, -0.5)
    per = "standard deviation" if standardize else "unit"
    ax.set_xlabel(f"Change in {_text(self.model.endog_names)} per {per}")
    _legend(ax, columns=1 if max(map(len, params.index[shown])) > 12 else 2)
    return ax


def plot_prediction(
    self: "ShrinkResults",
    x: str,
    ax: Any = None,
    *,
    alpha: float = 0.05,
    at: Mapping[str, Any] | None = None,
    data: Any = None,
) -> Any:
    """The predictive mean and its bands along the column `x`, over the data.

    Args:
        at: Values for the other columns. The default is each one's median or commonest level.
        data: Labelled rows to draw, in place of the training rows.
    """
    grid, seen_x, seen_y = profile(self, x, at or {}, data)
    table = self.get_prediction(grid, weights=1.0).summary_frame(alpha)
    ax, level = _axes(ax), f"{1 - alpha:.0%}"
    bands = [("obs", 0.15, f"{level} for a new response"), ("mean", 0.35, f"{level} for the mean")]
    along = grid[x]
    continuous = along.dtype.kind in "fmM"
    if not continuous:  # Levels are placed at 0, 1, ..., and their points are spread a little.
        ax.set_xticks(range(len(along)), [_text(value) for value in along])
        jitter = np.random.default_rng(0).uniform(-0.18, 0.18, len(seen_x))
        along, seen_x = np.arange(len(along)), pd.Index(along).get_indexer(seen_x) + jitter
    opacity = float(np.clip(12 / np.sqrt(len(seen_y)), 0.15, 0.7))
    ax.plot(
        seen_x,
        seen_y,
        "o",
        color=GREY,
        markersize=3,
        markeredgewidth=0,
        alpha=opacity,
        label="Data",
    )
    style = "-" if continuous else "D"
    ax.plot(along, table["mean"], style, color=BLUE, label="Predictive mean", zorder=3)
    for kind, shade, label in bands:
        low, high = table[f"{kind}_ci_lower"], table[f"{kind}_ci_upper"]
        look = {"color": BLUE, "alpha": shade, "linewidth": 0, "label": label}
        if continuous:
            ax.fill_between(along, low, high, **look)
        else:
            ax.bar(along, high - low, 0.5, low, **look).patches[0].sticky_edges.y.clear()
    ax.use_sticky_edges = False
    ax.set(xlabel=_text(x), ylabel=_text(self.model.endog_names))
    _legend(ax)
    return ax


def plot_risk(
    self: "ShrinkResults",
    new_data: Any = None,
    ax: Any = None,
    *,
    weights: Any = None,
    seed: int = 0,
) -> Any:
    """Risk against signal size, in this fit's direction and in that of the worst loss, if any."""
    options = {"weights": weights, "seed": seed}
    report, curve = self.dominance(new_data, **options), self.risk_curve(new_data, **options)
    ax = _axes(ax)
    ax.axhline(report.minimax_risk, color=ORANGE, linestyle="--", label="Least squares (minimax)")
    ax.plot(
        curve.signal,
        curve.risk,
        color=BLUE,
        label=f"{_text(self.prior.label)}, this fit's direction",
    )
    if report.worst_params is not None:
        reach = min(1.5 * (report.worst_signal or 0.0), 3 * curve.signal.max())
        signals = curve.signal * max(1.0, reach / curve.signal.max())
        worst = self.risk_curve(new_data, signals=signals, direction=report.worst_params, **options)
        ax.plot(worst.signal, worst.risk, "-.", color=GREEN, label="Direction of the worst loss")
    here = report.minimax_risk - report.gain_at_estimate
    ax.plot(report.signal, here, "o", color="black", label="This fit's estimate")
    ax.set(xlabel="True distance from the center (standard errors)", ylabel="Risk (nats)")
    ax.set_xlim(left=0)
    _legend(ax)
    return ax


def plot_calibration(self: "ShrinkResults", ax: Any = None) -> Any:
    """How often leave-one-out responses fall below each predictive quantile, less the ideal."""
    pit = np.sort(self.loo().pit.dropna().to_numpy())
    if not len(pit):
        raise ShrinkError("No row can be predicted from the others, so there is nothing to plot.")
    levels = np.linspace(0, 1, 401)
    chance = 1.96 * np.sqrt(levels * (1 - levels) / len(pit))
    ax = _axes(ax)
    excess = np.searchsorted(pit, levels, side="right") / len(pit) - levels
    ax.plot(levels, excess, color=BLUE, label=f"Leave-one-out, {len(pit):,} rows")
    ax.fill_between(
        levels, -chance, chance, color=GREY, alpha=0.2, linewidth=0, label="Chance (95%, pointwise)"
    )
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set(xlim=(0, 1), xlabel="Predictive quantile", ylabel="Share below it, less the ideal")
    _legend(ax)
    return ax
