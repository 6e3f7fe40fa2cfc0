"""A prior whose definition has changed keeps its meaning in the files that were saved with it."""

import json
import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from priors_of_version1 import CASES, NEW_PLOTS, PLOTS

from bayeshrink import ShrinkOLS, ShrinkResults

FOLDER = Path(__file__).with_name("version1_priors")
THEN = json.loads((FOLDER / "predictions.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_it_predicts_as_it_did_however_it_is_copied(name, tmp_path):
    res = ShrinkResults.load(FOLDER / f"{name}.shrink")
    res.save(tmp_path / "again")
    for copy in res, ShrinkResults.load(tmp_path / "again"), pickle.loads(pickle.dumps(res)):
        table = copy.get_prediction(NEW_PLOTS).summary_frame().drop(columns="mean_se")
        assert_allclose(table, THEN[name], atol=1e-8)


def test_naming_the_prior_again_gives_todays_definition():
    formula, options = CASES["ridge_interactions"]
    then = ShrinkResults.load(FOLDER / "ridge_interactions.shrink")
    today = ShrinkOLS.from_formula(formula, PLOTS, **options).fit()
    assert_allclose(then.with_prior("ridge").params, today.params)
    assert abs(then.params - today.params).max() > 0.01
