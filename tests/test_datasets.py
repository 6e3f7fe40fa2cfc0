from pathlib import Path

import pytest
import statsmodels.datasets
from numpy.testing import assert_allclose

from bayeshrink import ShrinkError, datasets

README = (Path(__file__).parents[1] / "datasets" / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", datasets.names())
def test_the_readme_gives_the_shape_and_the_columns(name):
    data = datasets.load(name)
    assert f"| `{name}` | {len(data)} x {data.shape[1]} |" in README
    assert all(f"`{column}`" in README for column in data if not column.startswith("x_"))


@pytest.mark.parametrize("name", ["anes96", "longley", "statecrime"])
def test_the_values_are_those_of_statsmodels(name):
    ours = datasets.load(name).select_dtypes("number")
    assert_allclose(ours, getattr(statsmodels.datasets, name).load_pandas().data[ours.columns])


def test_missing_and_repeated_rows_are_kept():
    assert datasets.load("penguins").isna().any(axis=1).sum() == 11
    assert datasets.load("tecator").duplicated().sum() == 22


def test_tecator_has_its_permission_note():
    assert "Karin Thente, Tecator AB" in README and "as long as this permission" in README


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(ShrinkError, match="Did you mean 'penguins'"):
        datasets.load("penguin")
