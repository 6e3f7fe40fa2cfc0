import numpy as np
import pandas as pd

from bayeshrink import ShrinkOLS


def farms(n=60, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "rain": rng.uniform(1, 9, n),
            "sun": rng.normal(size=n),
            "soil": rng.permutation(np.resize(["clay", "loam", "sand", "clay"], n)),
            "side": rng.permutation(np.resize(["east", "west", "west"], n)),
            "seed": rng.permutation(np.resize(["a", "b"], n)),
            "w": rng.uniform(0.5, 2, n),
        }
    )
    return frame.assign(crop=20 + 0.2 * frame.rain + (frame.soil == "loam") + rng.normal(size=n))


DATA = farms()


def fit(formula, data=DATA, **options):
    return ShrinkOLS.from_formula(formula, data, eval_env=1, **options).fit()
