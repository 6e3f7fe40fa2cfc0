"""A clean frame, and a model's design matrix, for the tests of formulas."""

import numpy as np
import pandas as pd

from bayeshrink import ShrinkOLS
from bayeshrink.formula.new_rows import new_source


def garden(n=60, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "x": rng.uniform(1, 9, n),
            "z": rng.normal(size=n),
            "u": rng.uniform(size=n),
            "k": rng.permutation(np.resize([3, 1, 10], n)),
            "g": pd.Series(rng.permutation(np.resize([*"cab"], n)), dtype=object),
            "h": pd.Categorical(rng.permutation(np.resize(["lo", "hi"], n)), ["lo", "hi"]),
            "b": rng.permutation(np.resize([True, False], n)),
            "soil pH": rng.uniform(5, 8, n),
        }
    )


def model_of(formula, data, **options):
    """A flat-prior model that sees the caller's names."""
    return ShrinkOLS.from_formula(formula, data, prior="flat", eval_env=1, **options)


def design_matrix(model, data):
    design = model.design
    source = new_source(design, data, None)
    blocks = [design.encode(chunk, labelled=False).matrix for chunk in source.chunks(25)]
    return pd.DataFrame(np.vstack(blocks), columns=design.names)
