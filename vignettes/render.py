"""Run the vignettes, and write each as a Markdown page with its real output and pictures.

A vignette is a script of cells. `# %% [markdown]` begins prose, written as comments. `# %%` begins
code; any words after it describe the picture that the cell draws. `# %% [script]` begins code that
matters only when the file is run by itself.
"""

import argparse
import contextlib
import io
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import pandas as pd
from PIL import Image

HERE = Path(__file__).resolve().parent
NAMES = sorted(path.stem for path in HERE.glob("*.py") if path.stem != "render")


class Cell(NamedTuple):
    heading: str
    text: str
    line: int  # The number of lines before it.

    @property
    def is_prose(self) -> bool:
        return self.heading == "[markdown]"

    @property
    def markdown(self) -> str:
        if self.is_prose:
            return re.sub(r"^# ?", "", self.text, flags=re.MULTILINE).strip()
        return f"```python\n{self.text.strip()}\n```"


def cells(name: str) -> Iterator[Cell]:
    source = (HERE / f"{name}.py").read_text(encoding="utf-8")
    for found in re.finditer(r"^# %%(.*)\n((?:(?!# %%).*\n)*)", source, flags=re.MULTILINE):
        if (heading := found[1].strip()) != "[script]":
            yield Cell(heading, found[2], source.count("\n", 0, found.start(2)))


def run(name: str, cell: Cell, namespace: dict[str, Any]) -> str:
    """What the cell prints. Blank lines keep a traceback's line numbers true."""
    code = compile("\n" * cell.line + cell.text, HERE / f"{name}.py", "exec")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, namespace)
    return "\n".join(map(str.rstrip, printed.getvalue().splitlines())).strip("\n")


def save_picture(path: Path) -> None:
    """The open figure, with a palette, which makes the file a third of the size."""
    plt.savefig(buffer := io.BytesIO(), format="png", dpi=120)
    plt.close("all")
    path.parent.mkdir(exist_ok=True)
    Image.open(buffer).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path)


def render(name: str, out: Path) -> None:
    parts = [f"<!-- Made from {name}.py by render.py. Edit the script, not this page. -->"]
    namespace, pictures = {"__name__": name}, 0
    for cell in cells(name):
        parts.append(cell.markdown)
        if not cell.is_prose and (printed := run(name, cell, namespace)):
            parts.append(f"```text\n{printed}\n```")
        if plt.get_fignums():
            pictures += 1
            save_picture(out / (picture := f"figures/{name}-{pictures}.png"))
            parts.append(f"![{cell.heading}]({picture})")
    (out / f"{name}.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the vignettes and write their pages.")
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(NAMES)}; by default, all")
    parser.add_argument("--out", type=Path, default=HERE, help="by default, beside the scripts")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no vignette called {', '.join(unknown)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    plt.switch_backend("agg")
    pd.set_option("display.width", 100, "display.max_columns", 20)
    for name in arguments.names or NAMES:
        start = time.perf_counter()
        render(name, arguments.out)
        print(f"{name}: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
