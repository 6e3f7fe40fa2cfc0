"""A small unbalanced trial, and statsmodels' fit beside ours."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

from bayeshrink import ShrinkOLS


def trial(n=90, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "arm": rng.permutation(np.resize(["a", "b", "c", "a"], n)),
            "site": np.where(np.arange(n) < 2 * n / 3, "south", "north"),
            "sex": np.resize(["f", "m", "m"], n),
            "age": rng.uniform(20, 70, n),
            "dose": rng.choice([1, 2, 5], n),
            "ward": np.arange(n) // 6,
            "week": np.arange(n) % 7,
            "w": rng.uniform(0.5, 2, n),
        }
    )
    noise = rng.normal(size=n) * data.age / 40
    data["y"] = 0.6 * (data.arm == "b") + 0.02 * data.age + 0.1 * data.dose + noise
    return data.set_axis(rng.permutation(n) + 100)


def fit(terms, data, **options):
    return ShrinkOLS.from_formula(f"y ~ {terms}", data, eval_env=1, **options).fit()


def reference(terms, data, weights=None, **options):
    formula = f"y ~ {terms}"
    if weights is None:
        return smf.ols(formula, data).fit(**options)
    return smf.wls(formula, data, weights=data[weights]).fit(**options)
