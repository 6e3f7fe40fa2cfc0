"""Flats whose rents bend with area, vary more when dear, and have heavy tails."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeshrink import ShrinkOLS
from bayeshrink.core.hierarchy.nodes import Rule

FORMULA = "rent ~ area + age + floor + heating"


def flats(n=300, seed=0, bend=1.0, product=0.0, spread=0.0, df=1000):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.uniform(-2, 2, (n, 3)), columns=["area", "age", "floor"])
    data["heating"] = rng.choice(["gas", "oil", "wood"], n)
    data["street"] = rng.integers(12, size=n)
    mean = data.area - 0.4 * data.age + 0.5 * (data.heating == "gas")
    mean += bend * np.cos(1.5 * data.area) + product * data.age * data.floor
    noise = 0.5 * np.exp(spread * data.floor) * rng.standard_t(df, n)
    return data.assign(mean=mean, rent=mean + noise)


def flexible(data, formula=FORMULA, **options):
    return ShrinkOLS.from_formula(formula, data, prior="flexible", **options).fit()


def against_a_chain(seed, rows, steps):
    """The errors of the rich fit's few nodes, against Metropolis's draws of the same variances:
    in the mean, over its standard error; the largest in the cdf; and the loss in log score."""
    data = flats(rows + 200, seed, product=0.3)
    res = flexible(data[:rows])
    posterior, rng = res.solution.posterior, np.random.default_rng(0)
    hierarchy, kept = posterior.component.gaussian, []
    r = hierarchy.nodes.proposal.sample(20)[0]
    height, width = hierarchy.system.log_posterior(r)[0], r.std(axis=0) * 2 / r.shape[1] ** 0.5
    for step in range(steps):
        trial = r + width * rng.normal(size=r.shape)
        proposed = hierarchy.system.log_posterior(trial)[0]
        moved = np.log(rng.uniform(size=len(r))) < proposed - height
        r, height = np.where(moved[:, None], trial, r), np.where(moved, proposed, height)
        kept += [r] * (step >= steps // 3 and step % (steps // 30) == 0)
    draws = np.vstack(kept)

    (new,) = res.sample.new(data[rows:], None, res.solution.aliasing).blocks()
    every, y = np.arange(200), data.rent[rows:].to_numpy()
    ours, theirs = (
        replace(posterior, component=each).predict(new)
        for each in (hierarchy, hierarchy.on(Rule(draws, np.full(len(draws), 1 / len(draws)))))
    )
    shift = np.sqrt(np.mean((ours.mean - theirs.mean) ** 2 / theirs.variance(obs=False)))
    cdf = np.abs(ours.cdf(every, y) - theirs.cdf(every, y)).max()
    return shift, cdf, np.mean(theirs.logpdf(every, y) - ours.logpdf(every, y))
