"""Terms in files of format version 1 mean what they meant when they were saved."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from old_terms import FORMULAS, NEW, soften

from bayeshrink import ShrinkResults

FOLDER = Path(__file__).with_name("version1_terms")
PREDICTIONS = json.loads((FOLDER / "predictions.json").read_text())


def load(path):
    return ShrinkResults.load(path, functions={"soften": soften})


@pytest.mark.parametrize("name", FORMULAS)
def test_the_same_predictions_also_after_saving_again(name, tmp_path):
    if name == "zone" and pd.__version__ < "3":
        pytest.skip("pandas 2 cannot read every zone file of dateutil's")
    res = load(FOLDER / f"{name}.shrink")
    res.save(tmp_path / "again")
    for each in (res, load(tmp_path / "again")):
        assert each.model.formula == FORMULAS[name]
        assert_allclose(each.predict(NEW), np.array(PREDICTIONS[name], float), atol=1e-8)


def test_the_response_can_still_be_undone():
    prediction = load(FOLDER / "transforms.shrink").get_prediction(NEW)
    assert_allclose(prediction.original_scale()["median"], np.exp(PREDICTIONS["transforms"]) - 3)
