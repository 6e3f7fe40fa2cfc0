"""How much each feature moves the noise, and how heavy its tails are."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from ...arrays import Array, Indices, tails
from ..hierarchy.scales import runs_of
from ..hierarchy.tables import Share
from .drivers import Driver, Mean, Named
from .estimate import TAIL, Noise


def positions(noise: Noise) -> Iterator[tuple[Driver, Indices]]:
    """Each driver, and where its coefficients lie among the parameters."""
    runs = runs_of([len(driver.sizes) for driver in noise.drivers], 1)
    return zip(noise.drivers, (np.r_[run] for run in runs), strict=True)


def shares(noise: Noise, names: Sequence[str], alpha: float) -> list[Share]:
    """The variance formula's columns, whose `names` are given; the mean; and the tails."""
    found = []
    for driver, at in positions(noise):
        if isinstance(driver, Named):
            for name, row in zip(names, driver.mixing, strict=True):
                step = row / (np.abs(row).max() or 1.0)
                found.append(factor(noise, f"noise by {name}", at, step, alpha))
        elif isinstance(driver, Mean):
            found.append(factor(noise, "noise by the mean", at[:1], np.ones(1), alpha))
    if not noise.law.normal:
        found.append(Share("degrees of freedom", "tails", *degrees(noise, alpha), np.nan))
    return found


def factor(noise: Noise, name: str, at: Indices, step: Array, alpha: float) -> Share:
    """By which the noise's scale is multiplied when some drivers take this step."""
    variance = step @ noise.covariance[np.ix_(at, at)] @ step
    before = ((step * noise.spread[at]) ** 2).sum()
    changes = step @ noise.mode[at] + np.sqrt(variance) * special.ndtri([0.5, *tails(alpha)])
    size, lower, upper = np.exp(changes / 2).tolist()
    return Share(name, "noise", size, lower, upper, float(1 - variance / before) if before else 0.0)


def typical_step(noise: Noise, at: Indices) -> Array:
    """One standard deviation of a column, or of what several add to the log variance together."""
    gram = noise.gram[np.ix_(at, at)]
    along = np.ones(1) if len(at) == 1 else noise.mode[at]
    return gram @ along / (np.sqrt(along @ gram @ along) or 1.0)


def degrees(noise: Noise, alpha: float) -> tuple[float, float, float]:
    """The median and the bounds of the degrees of freedom, from the tail's mean and variance."""
    mean = noise.weights @ noise.nodes[:, TAIL]
    spread = np.sqrt(noise.weights @ (noise.nodes[:, TAIL] - mean) ** 2)
    median, lower, upper = noise.law.df(mean + spread * special.ndtri([0.5, *tails(alpha)]))
    return float(median), float(lower), float(upper)
