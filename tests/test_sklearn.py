import importlib
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from bayeshrink import Ridge, ShrinkError, ShrinkOLS, Targeted, datasets
from bayeshrink.sklearn import ShrinkRegressor

CRIME = datasets.load("statecrime")
X, Y = CRIME[["hs_grad", "poverty", "single", "urban"]], CRIME.murder


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator():
    check_estimator(ShrinkRegressor())


@pytest.mark.parametrize("prior", ["ridge", "stein", "adaptive", Ridge(2.0)])
def test_it_agrees_with_the_formula_fit(prior):
    res = ShrinkOLS.from_formula("murder ~ " + " + ".join(X), CRIME, prior=prior).fit()
    model, expected = ShrinkRegressor(prior).fit(X, Y), res.get_prediction(X)
    assert_allclose([model.intercept_, *model.coef_], res.params)
    assert_allclose(model.predict(X), expected.predicted_mean)
    assert_allclose(model.predict(X, return_std=True), [expected.predicted_mean, expected.se_obs])
    assert_allclose(model.predict_interval(X, 0.2), expected.conf_int(obs=True, alpha=0.2))
    assert_allclose(model.predict_distribution(X).logpdf(Y).mean(), res.log_score(CRIME))


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_flat_prior_is_linear_regression(fit_intercept):
    ours = ShrinkRegressor("flat", fit_intercept=fit_intercept).fit(X, Y, CRIME.white)
    theirs = LinearRegression(fit_intercept=fit_intercept).fit(X, Y, CRIME.white)
    assert_allclose([ours.intercept_, *ours.coef_], [theirs.intercept_, *theirs.coef_])


@pytest.mark.parametrize("prior", ["ridge", "stein"])
def test_a_sample_weight_counts_repeats(prior):
    counts = np.resize([0, 1, 3], len(Y))
    rows = X.index.repeat(counts)
    weighted = ShrinkRegressor(prior).fit(X, Y, sample_weight=counts)
    repeated = ShrinkRegressor(prior).fit(X.loc[rows], Y.loc[rows])
    assert_allclose(weighted.predict_interval(X), repeated.predict_interval(X), atol=1e-6)


def test_weights_that_sum_to_one_do_not_count_as_one_row():
    weighted = ShrinkRegressor().fit(X, Y, sample_weight=np.full(len(Y), 1 / len(Y)))
    assert_allclose(weighted.predict_interval(X), ShrinkRegressor().fit(X, Y).predict_interval(X))


@pytest.mark.parametrize("weight", [-1.0, 0.0, np.nan])
def test_bad_weights_are_refused(weight):
    with pytest.raises(ShrinkError, match="weight"):
        ShrinkRegressor().fit(X, Y, sample_weight=np.full(len(Y), weight))


def test_a_pipeline_with_more_columns_than_rows_in_two_workers():
    pipeline = make_pipeline(StandardScaler(), PolynomialFeatures(4), ShrinkRegressor())
    scores = cross_val_score(pipeline, X, Y, cv=3, n_jobs=2, error_score="raise")
    assert_allclose(scores, cross_val_score(pipeline, X, Y, cv=3), rtol=1e-6)
    mean, std = pipeline.fit(X, Y).predict(X, return_std=True)
    assert np.mean(np.abs(Y - mean) < 2 * std) > 0.9


def test_a_grid_search_over_priors():
    search = GridSearchCV(ShrinkRegressor(), {"prior": ["stein", Ridge(1e9)]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"prior": "stein"}


def test_a_column_may_be_called_const():
    renamed = X.rename(columns={"urban": "const"})
    assert_allclose(ShrinkRegressor().fit(renamed, Y).coef_, ShrinkRegressor().fit(X, Y).coef_)


def test_missing_sklearn_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "bayeshrink.sklearn")
    with pytest.raises(ImportError, match=r"bayeshrink\[sklearn\]"):
        importlib.import_module("bayeshrink.sklearn")


def test_sparse_input_and_a_targeted_prior():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 40, 5)) * (rng.uniform(size=(2, 40, 5)) < 0.5)
    y = 0.3 * x[:, 0] + rng.normal(size=40)
    design, future = (np.c_[np.ones(40), each] for each in (x, new))
    want = ShrinkOLS(y, design, prior=Targeted(future)).fit().get_prediction(future)
    for form in np.asarray, sparse.csr_matrix, sparse.coo_array:
        model = ShrinkRegressor(Targeted(form(new))).fit(form(x), y)
        assert_allclose(model.predict(form(new)), want.predicted_mean)
        assert_allclose(model.predict_interval(form(new)), want.conf_int(obs=True))


def test_the_flexible_prior_follows_a_curve_and_counts_rows():
    rng = np.random.default_rng(0)
    x, counts = rng.uniform(-2, 2, (120, 2)), rng.integers(0, 3, 120)
    y = np.sin(2 * x[:, 0]) + 0.2 * rng.normal(size=120)
    model = pickle.loads(pickle.dumps(ShrinkRegressor("flexible").fit(x, y)))
    assert np.std(model.predict(x) - np.sin(2 * x[:, 0])) < 0.1
    assert_allclose(model.predict(x), model.predict(x, return_std=True)[0])
    copied = ShrinkRegressor("flexible").fit(x.repeat(counts, 0), y.repeat(counts))
    assert_allclose(ShrinkRegressor("flexible").fit(x, y, counts).predict(x), copied.predict(x))
    with pytest.raises(ValueError, match="whole counts"):
        ShrinkRegressor("flexible").fit(x, y, counts + 0.5)
