"""Time the tables of answers on 100,000 rows, as multiples of `predict` on the same rows.

Usage: python benchmarks/answers.py
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from speed import Row, against, fit, ms, seconds, simulated
from statsmodels.stats.anova import anova_lm
from tables import print_table

from bayeshrink import ShrinkOLS

ROWS = 100_000


def experiment() -> tuple[str, pd.DataFrame]:
    formula, data = simulated(ROWS, 6, levels=10)
    rng = np.random.default_rng(1)
    arm, firm = rng.choice(["control", "low", "high"], ROWS), rng.integers(1000, size=ROWS)
    return formula, data.assign(arm=arm, dose=(arm == "high").astype(int), firm=firm)


def tables() -> Iterator[Row]:
    formula, data = experiment()
    cases = [
        ("arm", "contrasts", "arm", None, 3),
        ("arm * site", "contrasts", "arm", "site", 3),
        ("arm * (x0 + x1)", "contrasts", "arm", None, 3),
        ("dose * x0", "contrasts", "dose", "site", 2),
        ("arm * x0", "contrasts", "site", None, 10),
        ("arm * bs(x0, df=5) + (1|firm)", "contrasts", "arm", "site", 3),
        ("arm * site", "means", "arm", "site", 3),
        ("arm * x0 + I(x0 ** 2)", "slopes", "x0", "arm", 1),
    ]
    for terms, method, variable, by, levels in cases:
        res = fit(f"{formula} + {terms}", data, None)
        ask = partial(getattr(res, method), variable, by)
        base, ours = seconds(partial(res.predict, data), ask)
        call = f"{method}({variable!r}{f', by={by!r}' if by else ''})"
        shown = terms.replace("|", r"\|")
        yield [f"`{shown}`", f"`{call}`", ms(base), ms(ours), f"{ours / base / levels:.2f}"]


def classical() -> Iterator[Row]:
    formula, data = experiment()
    formula += " + arm * x0"
    kinds = {"HC3": None, "cluster": {"groups": data.firm}, "HAC": {"maxlags": 5}}
    for cov_type, cov_kwds in kinds.items():

        def errors(build, cov_type=cov_type, cov_kwds=cov_kwds):
            return build(formula, data).fit(cov_type=cov_type, cov_kwds=cov_kwds).pvalues

        ours = partial(errors, ShrinkOLS.from_formula)
        yield against(f"Fit with {cov_type} errors", partial(errors, smf.ols), [ours])
    theirs, res = smf.ols(formula, data).fit(), fit(formula, data)
    for typ in (1, 2):
        peer = partial(anova_lm, theirs, typ=typ)
        yield against(f"anova, type {typ}", peer, [partial(res.anova, typ)])


if __name__ == "__main__":
    header = ["Terms beside x0 to x5 and site", "Table", "predict", "Time", "Ratio a level"]
    print_table(f"Tables of answers on {ROWS:,} rows", header, tables())
    print_table("Least squares' tests", ["Job", "statsmodels", "Speed-up"], classical())
