"""The quick vignettes run here. `python vignettes/render.py --out DIR` runs them all."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "vignettes"
RENDERER = runpy.run_path(str(FOLDER / "render.py"))


def read(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", RENDERER["NAMES"])
def test_the_committed_page_matches_its_script(name):
    page = read(FOLDER / f"{name}.md")
    written = re.sub(r"\n\n(```text\n.*?\n```|!\[[^\n]*)", "", page, flags=re.DOTALL)
    expected = "\n\n".join(cell.markdown for cell in RENDERER["cells"](name))
    assert written.split("\n\n", 1)[1] == expected + "\n", "Run vignettes/render.py."
    assert all((FOLDER / link).exists() for link in re.findall(r"\]\((\S+\.(?:png|md))\)", page))
    assert f"({name}.md)" in read(FOLDER / "README.md")


def test_the_quickstart_runs_alone_and_shows_a_gain(tmp_path):
    here, scratch = tmp_path / "here", tmp_path / "scratch"
    for folder in here, scratch:
        folder.mkdir()
    printed = subprocess.check_output(
        [sys.executable, FOLDER / "quickstart.py"],
        cwd=here,
        env=os.environ | {"TMPDIR": str(scratch)},
        text=True,
    )
    assert "better log score in 16 of 20" in printed
    assert not list(here.iterdir())
    (picture,) = scratch.glob("quickstart-*.png")
    assert str(picture) in printed and picture.read_bytes().startswith(b"\x89PNG")


def test_the_safety_vignette_diagnoses_and_repairs(tmp_path):
    RENDERER["render"]("safety", tmp_path)
    page = read(tmp_path / "safety.md")
    assert re.findall(r"Verdict: ([a-z ]+) \(", page) == [*2 * ["not dominant"], "dominates"]
    assert re.findall(r"Advice: (\w+ \w+)", page) == ["Keep this", "A plausible", "Keep this"]
    assert len(list(tmp_path.glob("figures/safety-?.png"))) == page.count("![") == 2
