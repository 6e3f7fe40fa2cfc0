"""Results pickle and copy, and predict in other processes."""

import copy
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pytest
from fits import DATA, NEW, assert_same_results, fields
from numpy.testing import assert_allclose

from bayeshrink import DataError, ShrinkMeans, ShrinkOLS, Targeted

COPIERS = {"pickle": lambda res: pickle.loads(pickle.dumps(res)), "deepcopy": copy.deepcopy}
copiers = pytest.mark.parametrize("duplicate", COPIERS.values(), ids=COPIERS)


def fit(data=DATA, **options):
    shift = 3.0

    def soften(x):
        return np.log(x + shift)

    formula = "y ~ C(crop, Sum) + bs(rain, df=4) + center(soften(sun)) + I(sun * shift)"
    return ShrinkOLS.from_formula(formula, data, weights="w", **options).fit()


@copiers
@pytest.mark.parametrize("prior", ["stein", "adaptive", "ridge", "flat", Targeted(DATA)], ids=str)
def test_a_copy_keeps_its_functions_levels_and_rows(duplicate, prior):
    res = fit(prior=prior)
    res.summary()
    assert_same_results(duplicate(res), res)
    assert_allclose(duplicate(res).resid, res.resid)


@copiers
def test_a_stream_stays_behind(duplicate):
    res = fit(lambda: [DATA[:20], DATA[20:]])
    assert_same_results(duplicate(res), fit())
    assert_allclose(res.with_prior("flat").resid, fit(prior="flat").resid)
    with pytest.raises(DataError, match="training rows"):
        duplicate(res).loo()


@copiers
def test_means_and_predictions(duplicate):
    means = ShrinkMeans([1.0, -2, 0.5, 3], 2.0).fit()
    assert_same_results(duplicate(means), means, new=np.eye(4))
    prediction = fit().get_prediction(NEW)
    assert_allclose(duplicate(prediction).conf_int(), prediction.conf_int())


def test_a_new_process():
    script = (
        "import pickle, sys; res, new = pickle.load(sys.stdin.buffer); "
        "print(*res.predict(new).tolist())"
    )
    sent = pickle.dumps((fit(), NEW))
    done = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert_allclose([float(word) for word in done.stdout.split()], fit().predict(NEW))


def test_joblib_workers():
    res = fit()
    parts = joblib.Parallel(n_jobs=2)(joblib.delayed(res.predict)(NEW[i : i + 3]) for i in (0, 3))
    assert_allclose(np.concatenate(parts), res.predict(NEW))


def test_a_subset_keeps_only_its_rows():
    large = fields(20_000).set_index(["crop", "sown"], drop=False)
    sizes = [
        len(pickle.dumps(fit(data, subset=np.arange(len(data)) < 40)))
        for data in (large, large[:40])
    ]
    assert sizes[0] < 1.2 * sizes[1]
