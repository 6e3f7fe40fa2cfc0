"""How far the richer models' integration lies from dense quadrature and long Markov chains.

Usage: python benchmarks/integration.py

The references are those of the tests, on other seeds and with more effort.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tables import print_table

from bayeshrink import ShrinkOLS

sys.path += [str(Path(__file__).parents[1] / "tests" / name) for name in ("hierarchy", "noise")]

import chains
import flats
import references

SEEDS, TRIALS = range(100, 110), 2000
HEADER = ["Model", "Mean, in standard errors", "cdf", "Loss in log score"]


def row(name: str, errors: list[tuple[float, float, float]]) -> list[str]:
    """The median and the worst of the first two errors, and the mean of the loss."""
    shift, cdf, loss = np.transpose(errors)
    spans = (f"{np.median(each):.4f} ({each.max():.4f})" for each in (shift, cdf))
    return [name, *spans, f"{loss.mean():+.4f}"]


def pooled() -> Iterator[list[str]]:
    yield row("One variance", [references.by_quadrature(s, [6], [1]) for s in SEEDS])
    yield row("Two, crossed", [references.by_quadrature(s, [8, 5], [1, 0.3]) for s in SEEDS])
    yield row("Three, and a correlation", [references.by_chain(s, 3000) for s in SEEDS])


def noise() -> Iterator[list[str]]:
    for name, *kind in [("t noise", 1, 0), ("Unequal variances", 0, 1), ("Both", 1, 1)]:
        for rows in 30, 300:
            errors = [chains.errors(s, rows, *kind, steps=1200, chains=200) for s in SEEDS]
            yield row(f"{name}, {rows} rows", errors)
    for rows in 40, 300:
        errors = [flats.against_a_chain(s, rows, 1200) for s in SEEDS]
        yield row(f"Flexible's variances, {rows} rows", errors)


def size() -> Iterator[list[str]]:
    """Of the 5% test of a predictor that is constant within each of eight groups."""
    rng = np.random.default_rng(0)
    for name, counts in [("6 each", [6] * 8), ("2 to 30", [2, 30, 3, 12, 5, 20, 4, 8])]:
        g, rates = np.repeat(np.arange(8), counts), []
        for spread in 0, 0.3, 1, 3:
            rejected = 0
            for _ in range(TRIALS):
                y = spread * rng.normal(size=8)[g] + rng.normal(size=len(g))
                data = {"y": y, "x": rng.normal(size=8)[g], "g": g}
                rejected += ShrinkOLS.from_formula("y ~ x + (1|g)", data).fit().pvalues["x"] < 0.05
            rates.append(f"{rejected / TRIALS:.1%}")
        yield [name, *rates]


if __name__ == "__main__":
    print_table("Pooled terms, on 40 rows", HEADER, pooled())
    print_table("Models of the noise", HEADER, noise())
    print_table("False rejections", ["Rows a group", "Spread 0", "0.3", "1", "3"], size())
