"""Heavy tails and unequal variances by a Markov chain on their real likelihood."""

import numpy as np
import pandas as pd
from scipy import special, stats

from bayeshrink import ShrinkOLS


def sample(seed, rows, heavy, unequal):
    """Training rows, and 200 new ones."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows + 200, 2)), columns=["x", "z"])
    noise = rng.standard_t(3 if heavy else 1000, len(data)) * np.exp(0.4 * unequal * data.z)
    data["y"] = 1 + data.x - 0.5 * data.z + noise
    return data[:rows], data[rows:].assign(z=data.z.clip(data.z[:rows].min(), data.z[:rows].max()))


def fitted(train, heavy, unequal):
    options = {"noise": "t" if heavy else "normal", "variance": "z" if unequal else None}
    return ShrinkOLS.from_formula("y ~ x + z", train, prior="flat", **options).fit()


class Chain:
    """The parameters are three coefficients, the log variance, its slope in z, and the tail."""

    def __init__(self, train, heavy, unequal, steps=400, chains=100):
        self.train, self.heavy, self.unequal = train, heavy, unequal
        rng, kept = np.random.default_rng(0), []
        at = [1, 1, -0.5, 0, 0, 2] + rng.normal(size=(chains, 6)) / len(train) ** 0.5
        height = self._height(at)
        for step in range(steps):
            if step < steps // 2:  # The proposal adapts only while the chains warm up.
                root = 0.9 * np.linalg.cholesky(np.cov(at.T)).T
            trial = at + rng.normal(size=at.shape) @ root
            proposed = self._height(trial)
            moved = np.log(rng.uniform(size=chains)) < proposed - height
            at, height = np.where(moved[:, None], trial, at), np.where(moved, proposed, height)
            kept += [at] * (step >= steps // 2 and step % (steps // 40) == 0)
        self.draws = np.vstack(kept)

    def _law(self, at, rows):
        mean = at[:, :3] @ np.c_[np.ones(len(rows)), rows.x, rows.z].T
        z = (rows.z.to_numpy() - self.train.z.mean()) / self.train.z.std(ddof=0)
        scale = np.exp((at[:, 3:4] + self.unequal * at[:, 4:5] * z) / 2)
        df = 1 + 59 * special.expit(at[:, 5:] - np.log(59))
        return (stats.t, (df, mean, scale)) if self.heavy else (stats.norm, (mean, scale))

    def _height(self, at):
        law, shape = self._law(at, self.train)
        prior = stats.t.logpdf(at[:, 4], 4, 0, 0.7) + stats.norm.logpdf(at[:, 5], 2.5, 1.2)
        return law.logpdf(self.train.y.to_numpy(), *shape).sum(axis=1) + prior

    def answers(self, new):
        """Each new response's mean, cdf and log density."""
        law, shape = self._law(self.draws, new)
        y = new.y.to_numpy()
        return shape[-2].mean(0), law.cdf(y, *shape).mean(0), np.log(law.pdf(y, *shape).mean(0))


def errors(seed, rows, heavy, unequal, **effort):
    """The root mean square error in the mean, over its standard error; the largest in the cdf;
    and the loss in log score."""
    train, new = sample(seed, rows, heavy, unequal)
    mean, cdf, logpdf = Chain(train, heavy, unequal, **effort).answers(new)
    found = fitted(train, heavy, unequal).get_prediction(new)
    shift = np.sqrt(np.mean(((found.predicted_mean - mean) / found.se_mean) ** 2))
    return shift, np.abs(found.cdf(new.y) - cdf).max(), np.mean(logpdf - found.logpdf(new.y))
