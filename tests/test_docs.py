"""The code in the README and the manual runs, and their links lead somewhere."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import bayeshrink

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def run(page):
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)
    plt.close("all")
    return namespace


@pytest.mark.parametrize(
    "page", [p for p in PAGES[1:] if blocks(p, "python")], ids=lambda p: p.name
)
def test_a_pages_examples_make_a_fit(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert isinstance(run(page)["res"], bayeshrink.ShrinkResults)


def test_the_pipelines_intervals_hold_its_means():
    names = run(ROOT / "docs" / "ecosystem.md")
    low, high = names["bounds"].T
    assert ((low < names["mean"]) & (names["mean"] < high)).all()


def test_the_readme_shows_its_real_output(capsys):
    run(PAGES[0])
    assert capsys.readouterr().out.split() == "".join(blocks(PAGES[0], "text")).split()


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_names_everything_public():
    page = "".join(path.read_text(encoding="utf-8") for path in PAGES)
    owners = (bayeshrink.ShrinkResults, bayeshrink.Prediction)
    names = [name for owner in owners for name in dir(owner) if not name.startswith("_")]
    assert [name for name in (*bayeshrink.__all__, *names) if name not in page] == []
