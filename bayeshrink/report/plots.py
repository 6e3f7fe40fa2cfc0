"""Draw the coefficients, the risk and the calibration."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..analysis import statistics
from ..arrays import Array
from ..core.fit import Fit
from ..errors import DataError, ShrinkError, suggestion
from ..sample.sample import Sample
from .canvas import BLUE, GREEN, GREY, ORANGE, axes, label, legend
from .dominance import DominanceReport
from .notes import classical_name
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
        layers.append((f"{classical_name(fit)}, {coverage(alpha)} confidence", ols, ORANGE, "s"))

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
