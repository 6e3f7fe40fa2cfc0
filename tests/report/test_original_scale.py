import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from bayeshrink import ShrinkError, ShrinkOLS


def predict(response, crime, **options):
    res = ShrinkOLS.from_formula(f"{response} ~ poverty + single + urban", crime, **options).fit()
    return res.get_prediction(crime)


def test_the_flat_prior_gives_statsmodels_interval_exponentiated(crime):
    ols = smf.ols("np.log(murder) ~ poverty + single + urban", crime).fit()
    expected = ols.get_prediction(crime).summary_frame(0.2)[
        ["mean", "obs_ci_lower", "obs_ci_upper"]
    ]
    table = predict("log(murder)", crime, prior="flat").original_scale(0.2)
    assert list(table) == ["median", "obs_ci_lower", "obs_ci_upper"]
    assert_allclose(table, np.exp(expected))


@pytest.mark.parametrize(
    "response, transform",
    [
        ("violent", np.asarray),
        ("np.log10(violent)", np.log10),
        ("log(violent + 5)", lambda y: np.log(y + 5)),
        ("sqrt(violent)", np.sqrt),
    ],
)
def test_the_columns_are_quantiles_of_the_response(crime, response, transform):
    prediction = predict(response, crime)
    levels = prediction.cdf(transform(prediction.original_scale().to_numpy().T))
    assert_allclose(levels, np.repeat([[0.5], [0.025], [0.975]], len(crime), axis=1), atol=1e-6)


def test_another_transform_needs_its_inverse(crime):
    prediction = predict("I(-murder)", crime)
    with pytest.raises(ShrinkError, match="inverse="):
        prediction.original_scale()
    expected = predict("murder", crime).original_scale()
    assert_allclose(prediction.original_scale(inverse=np.negative), expected, atol=1e-6)
