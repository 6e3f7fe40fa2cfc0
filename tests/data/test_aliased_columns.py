"""Rank does not depend on units, and nothing is invented for what cannot be estimated."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from samples import assert_close, houses, ols

from bayeshrink import DataError, ShrinkOLS, ShrinkWarning

DATA = houses()


@pytest.mark.parametrize("unit", [1e-12, 1.0, 1e12])
def test_an_aliased_column_gets_nan_and_the_rest_is_the_reduced_model(unit):
    data = DATA.assign(both=unit * (DATA.area + 3 * DATA.age))
    res, want = ols("price ~ area + age + both", data), smf.ols("price ~ area + age", data).fit()
    assert_close(res.params, [*want.params, np.nan])
    assert_close(res.bse, [*want.bse, np.nan])
    assert res.df_resid == want.df_resid
    assert_close(res.get_prediction(data).summary_frame(), want.get_prediction().summary_frame())


@pytest.mark.parametrize("scale, shift", [(1e-15, 0), (1e15, 1.6e18), (1, 1e7)])
def test_an_awkward_scale_is_not_mistaken_for_aliasing(scale, shift):
    res = ols("price ~ area + age", DATA.assign(area=DATA.area * scale + shift))
    assert_close(res.fittedvalues, smf.ols("price ~ area + age", DATA).fit().fittedvalues, 1e-7)


def test_an_empty_cell_gets_no_prediction():
    data = DATA.assign(old=DATA.age > 30)
    seen = data[~(data.old & (data.town == "cork"))]
    res = ols("price ~ town * old", seen)
    with pytest.warns(ShrinkWarning, match="cork"):
        found = res.predict({"town": ["cork", "cork"], "old": [False, True]})
    assert_close(found, [seen.price[seen.town == "cork"].mean(), np.nan])


def test_too_few_rows_points_to_ridge():
    with pytest.raises(DataError, match=r"Too few rows.*ridge"):
        ShrinkOLS.from_formula("price ~ area + age", DATA.head(3), prior="stein").fit()
