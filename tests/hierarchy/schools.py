"""Pupils in schools, with a curve, slopes that differ, and a second factor that is crossed."""

import numpy as np
import pandas as pd

from bayeshrink import ShrinkOLS

EVERYTHING = "y ~ x + s(z) + (x|school) + (1|area)"


def pupils(n=150, seed=0, schools=9):
    rng = np.random.default_rng(seed)
    school, area = rng.permutation(np.arange(n) % schools), rng.integers(6, size=n)
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.uniform(size=n)})
    level, slope = rng.normal(size=(2, schools))[:, school]
    mean = 2 + level + (1 + slope / 2) * data.x + np.sin(5 * data.z) + rng.normal(size=6)[area]
    return data.assign(
        y=mean + rng.normal(size=n) / 2,
        school=[f"school {i}" for i in school],
        area=area,
        w=rng.uniform(0.5, 2, n),
    )


def fitted(formula, data, **options):
    return ShrinkOLS.from_formula(formula, data, **options).fit()


def new_pupils():
    """The last three are in schools that were not fitted, and two of them in the same one."""
    new = pupils(9, seed=1)
    new.loc[6:, "school"] = ["new", "new", "other"]
    return new


def intervals(res, new):
    return res.get_prediction(new).summary_frame().to_numpy()
