import re
from pathlib import Path

import matplotlib.pyplot as plt

PAGE = Path(__file__).parents[2] / "docs" / "ecosystem.md"


def test_the_examples_run():
    names = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        exec(code, names)
    plt.close("all")
    low, high = names["bounds"].T
    assert ((low < names["mean"]) & (names["mean"] < high)).all()
