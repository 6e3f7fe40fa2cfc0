"""Designs that are mostly zero, whose products are sparse, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from bayeshrink import ShrinkOLS
from bayeshrink.arrays import thinned


@pytest.mark.parametrize("order", ["C", "F"])
def test_only_a_large_matrix_of_few_values_is_thinned(order):
    x = np.asarray(np.eye(400)[np.arange(700) % 400], order=order)
    x[5, 9] = np.nan
    assert sparse.issparse(thinned(x))
    assert_array_equal(thinned(x).toarray(), x)
    assert not sparse.issparse(thinned(x[:, :20]))
    x[100:] = 1.0
    assert thinned(x) is x


@pytest.mark.parametrize("shift", [0, 100])
def test_intervals_and_left_out_residuals_are_least_squares(shift):
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.r_[np.arange(300), rng.zipf(1.3, 4000) % 300])
    x, w = rng.normal(shift, 1, len(codes)), rng.uniform(0.5, 2, len(codes))
    data = pd.DataFrame({"g": codes, "x": x, "y": x + codes % 3 + rng.normal(size=len(x))})
    ours = ShrinkOLS.from_formula("y ~ x + C(g)", data, prior="flat", weights=w).fit()
    theirs = smf.wls("y ~ x + C(g)", data, weights=w).fit()
    se = theirs.get_prediction(data).se_mean
    assert_allclose(ours.params[theirs.params.index], theirs.params, atol=1e-8)
    assert_allclose(ours.get_prediction(data).se_mean, se, rtol=1e-7)

    alone = np.bincount(codes)[codes] == 1
    leverage = (w * se**2 / theirs.scale)[~alone]
    left_out = ours.loo()["resid"]
    assert alone.any() and left_out[alone].isna().all()
    assert_allclose(left_out[~alone], theirs.resid[~alone] / (1 - leverage), atol=1e-7)
