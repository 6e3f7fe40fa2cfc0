import numpy as np
import pandas as pd
import pytest

from bayeshrink import ShrinkOLS, datasets


@pytest.fixture
def crime():
    return datasets.load("statecrime")


@pytest.fixture
def fit_crime(crime):
    def fit(terms="hs_grad + poverty + single + white + urban", data=crime, **options):
        return ShrinkOLS.from_formula(f"murder ~ {terms}", data, **options).fit()

    return fit


@pytest.fixture
def wide():
    """More columns than rows, so least squares does not exist."""
    meats = datasets.load("tecator").drop_duplicates().head(20)
    return ShrinkOLS.from_formula("fat ~ . - water - protein", meats, prior="ridge").fit()


@pytest.fixture
def hostile():
    """A fit whose names would be markup or a formula if they were not escaped."""
    rng = np.random.default_rng(0)
    names = ["<script>alert(1)</script>", r"\input{x} & 5% $a_b^$", "=SUM(A1,B1)", "two\nlines"]
    exog = pd.DataFrame(rng.normal(size=(20, 4)), columns=names)
    return ShrinkOLS(pd.Series(rng.normal(size=20), name="<b>$y^$</b>"), exog).fit()
