"""Files of format version 2. They stand for users' files, so never write them again."""

import json
from pathlib import Path

import pytest
from fits import DATA, NEW
from numpy.testing import assert_allclose

from bayeshrink import ShrinkOLS, ShrinkResults

FOLDER = Path(__file__).with_name("version2")
PLOTS = DATA.assign(farm=DATA.index % 7, side=DATA.index % 2)
NEW_PLOTS = NEW.assign(farm=[0, 1, 2, 3, 99, 99], side=1)
CASES = {
    "plain": ("y ~ ns(rain, 2) + crop + sown + pd.cut(sun, 3)", {"weights": "w"}, "HC3"),
    "adaptive": ("y ~ crop * sun + rain", {"prior": "adaptive"}, "nonrobust"),
    "pooled": ("y ~ s(rain) + s(rain, sun) + (sun|farm) + (1|farm:side)", {}, "nonrobust"),
    "noise": ("y ~ rain + crop + (1|farm)", {"noise": "t", "variance": "sun"}, "nonrobust"),
    "flexible": ("y ~ rain + crop", {"prior": "flexible"}, "nonrobust"),
}


def fit(name):
    formula, options, cov_type = CASES[name]
    return ShrinkOLS.from_formula(formula, PLOTS, **options).fit(cov_type=cov_type)


def figures(res):
    table = res.get_prediction(NEW_PLOTS).summary_frame()
    return [*table.to_numpy().ravel(), *res.params, *res.pvalues, *res.components["size"]]


@pytest.mark.parametrize("name", CASES)
def test_it_gives_what_it_gave_when_it_was_saved(name):
    then = json.loads((FOLDER / "figures.json").read_text())[name]
    res = ShrinkResults.load(FOLDER / f"{name}.shrink")
    assert_allclose(figures(res), then, rtol=1e-5, atol=1e-8)
    assert "Notes" in str(res.summary())


@pytest.mark.parametrize("name", CASES)
def test_a_new_file_gives_back_its_fit(name, tmp_path):
    (res := fit(name)).save(tmp_path / "fit")
    assert_allclose(figures(ShrinkResults.load(tmp_path / "fit")), figures(res), rtol=1e-8)
