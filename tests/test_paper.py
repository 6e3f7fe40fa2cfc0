"""The setting of the paper's Figures 4 and 6, against reference values from 200,000 designs.

There are 10 training and 10 future rows of standard normal predictors, sigma = 1 is known, and the
true coefficients are (r, 0, ..., 0).
"""

import numpy as np
import pandas as pd
import pytest

from bayeshrink import Ridge, ShrinkOLS


def fits(d, prior):
    for x, future in np.random.default_rng(0).normal(size=(200, 2, 10, d)):
        yield ShrinkOLS(np.ones(10), x, prior=prior, sigma=1, toward="0").fit(), future


def assert_mean(values, reference):
    values = pd.Series(values)
    assert values.sem() < 0.08 * reference
    assert values.mean() == pytest.approx(reference, abs=3.5 * values.sem())


@pytest.mark.parametrize(
    "d, flat_risk, gains",
    [(3, 1.2195, {0: 0.382, 1: 0.063}), (9, 5.6211, {0.5: 2.885, 2: 0.541})],
)
def test_the_stein_prior_gains_on_average(d, flat_risk, gains):
    fitted = list(fits(d, "stein"))
    for r, gain in gains.items():
        risks = pd.DataFrame(
            res.risk(r * np.eye(d)[0], future, draws=64, seed=seed)
            for seed, (res, future) in enumerate(fitted)
        )
        assert_mean(risks.gain, gain)
        assert_mean(risks.flat_risk, flat_risk)


def test_ridge_and_the_plug_in_density():
    fitted = list(fits(5, Ridge(10)))
    for r, risk in {0: 0.54, 3: 9.16}.items():
        assert_mean([res.risk(r * np.eye(5)[0], future).risk for res, future in fitted], risk)
    assert_mean([res.risk_curve(future, signals=0).plugin_risk[0] for res, future in fitted], 6.25)
