"""Time every public feature, as a ratio to a peer timed in the same run.

Usage: python benchmarks/speed.py [SECTION ...]
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
import statsmodels.formula.api as smf
from memory import peak_megabytes
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import BayesianRidge
from tables import print_table

from bayeshrink import ShrinkMeans, ShrinkOLS, ShrinkResults, Targeted
from bayeshrink.sklearn import ShrinkRegressor

PRIORS = ["stein", "adaptive", "ridge", "flat"]
Job = Callable[[], Any]
Row = list[object]


def seconds(*jobs: Job) -> list[float]:
    """The best time of each job. They take turns, so that a busy machine slows them alike."""
    best, started, turns = [np.inf] * len(jobs), time.perf_counter(), 0
    while turns < 2 or (turns < 50 and time.perf_counter() - started < 1.5):
        for i, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[i] = min(best[i], time.perf_counter() - start)
        turns += 1
    return best


def ms(value: float) -> str:
    return f"{1e3 * value:,.{1 if value < 0.1 else 0}f} ms"


def against(label: str, peer: Job, ours: list[Job]) -> Row:
    theirs, *times = seconds(peer, *ours)
    return [label, ms(theirs), *(f"{theirs / t:.{1 if theirs > t else 2}f}x" for t in times)]


def simulated(n: int, k: int, levels: int = 0, seed: int = 0) -> tuple[str, pd.DataFrame]:
    """Correlated predictors with a modest signal, and perhaps a text factor."""
    rng = np.random.default_rng([seed, n, k])
    x = rng.normal(size=(n, k)) + 0.5 * rng.normal(size=(n, 1))
    columns = {f"x{i}": x[:, i].copy() for i in range(k)}
    if levels:
        columns["site"] = np.array([f"site {i}" for i in range(levels)])[np.arange(n) % levels]
    y = 0.3 * x[:, :3].sum(axis=1) + rng.normal(size=n)
    return "y ~ " + " + ".join(columns), pd.DataFrame({**columns, "y": y})


def fit(formula: str, data: Any, prior: Any = "stein") -> ShrinkResults:
    return ShrinkOLS.from_formula(formula, data, prior=prior).fit()


def formula_fits() -> Iterator[Row]:
    cases = {
        "60 x 20": simulated(60, 20),
        "100 x 4": simulated(100, 4),
        "10,000 x 20, a factor": simulated(10_000, 20, 6),
        "600,000 x 20": simulated(600_000, 20),
        "500,000 x 5, a text factor": simulated(500_000, 5, 12),
        "30,000 x 200": simulated(30_000, 200),
        "200,000, spline and interaction": (
            "y ~ bs(x0, df=6) + standardize(x1) * site + np.exp(x2)",
            simulated(200_000, 3, 5)[1],
        ),
    }
    for label, (formula, data) in cases.items():
        yield against(
            label,
            lambda f=formula, d=data: smf.ols(f, d).fit().bse,
            [lambda f=formula, d=data, p=p: fit(f, d, p).bse for p in PRIORS],
        )
    formula, data = simulated(60, 10, 4)
    yield against(
        "60 x 10, with `summary`",
        lambda: str(smf.ols(formula, data).fit().summary()),
        [lambda p=p: str(fit(formula, data, p).summary()) for p in PRIORS],
    )


def array_fits() -> Iterator[Row]:
    for n, k in ((100, 4), (10_000, 20), (600_000, 20), (30_000, 200)):
        data = simulated(n, k)[1]
        y, x = data.pop("y").to_numpy(), np.ascontiguousarray(data)
        ones = np.c_[np.ones(n), x]
        yield against(
            f"{n:,} x {k}, `sm.OLS`",
            lambda y=y, x=ones: sm.OLS(y, x).fit().bse,
            [lambda y=y, x=ones, p=p: ShrinkOLS(y, x, prior=p).fit().bse for p in PRIORS],
        )
        yield against(
            f"{n:,} x {k}, `BayesianRidge`",
            partial(BayesianRidge().fit, x, y),
            [partial(ShrinkRegressor(p).fit, x, y) for p in PRIORS],
        )


def predictions() -> Iterator[Row]:
    formula, data = simulated(60, 10, 4)
    peer, fits = smf.ols(formula, data).fit(), [fit(formula, data, p) for p in PRIORS]

    def intervals(res: Any, new: Any) -> None:
        res.get_prediction(new).summary_frame()

    for m in (1, 1000, 500_000):
        new = simulated(m, 10, 4, seed=1)[1]
        label = f"{m:,} row{'s' * (m > 1)}"
        yield against(
            f"`predict`, {label}",
            partial(peer.predict, new),
            [partial(r.predict, new) for r in fits],
        )
        yield against(
            f"Intervals, {label}",
            partial(intervals, peer, new),
            [partial(intervals, r, new) for r in fits],
        )
        if m == 1000:
            yield against(
                "The same, first call on a fit",
                partial(intervals, peer, new),
                [lambda r=r, new=new: intervals(r.with_prior(r.prior), new) for r in fits],
            )
    numeric = data.drop(columns=["site", "y"]).assign(const=1.0).to_numpy()
    new = np.c_[simulated(500_000, 10, seed=1)[1].drop(columns="y"), np.ones(500_000)]
    yield against(
        "Intervals, 500,000 rows, arrays",
        partial(intervals, sm.OLS(data.y.to_numpy(), numeric).fit(), new),
        [
            partial(intervals, ShrinkOLS(data.y.to_numpy(), numeric, prior=p).fit(), new)
            for p in PRIORS
        ],
    )


def other_features() -> Iterator[Row]:
    path = Path(tempfile.mkdtemp()) / "fit.zip"
    for n in 60, 20_000:
        formula, data = simulated(n, 10, 4)
        new, fits = simulated(n, 10, 4, seed=1)[1], [fit(formula, data, p) for p in PRIORS]
        features: dict[str, Callable[[ShrinkResults], Any]] = {
            "`log_score`": lambda r, new=new: r.log_score(new),
            "`joint_logpdf`": lambda r, new=new: r.get_prediction(new).joint_logpdf(new.y),
            "`rvs(100)`": lambda r, new=new: r.get_prediction(new).rvs(100, 0),
            "`loo`": lambda r: r.loo(),
            "`risk_curve`": lambda r, new=new: r.risk_curve(new),
            "`save` and `load`": lambda r: (r.save(path), ShrinkResults.load(path)),
        }
        for name, feature in features.items():
            times = seconds(*(partial(feature, res) for res in fits))
            yield [f"{name}, {n:,} rows", *map(ms, times)]
    path.unlink()
    path.parent.rmdir()
    y = np.random.default_rng(0).normal(size=50)
    yield [
        "`ShrinkMeans`, 50 means",
        *map(ms, seconds(*(ShrinkMeans(y, 1, prior=p).fit for p in PRIORS))),
    ]


def leaving_out() -> Iterator[Row]:
    formula, data = simulated(1000, 5, 100)
    yield against(
        "`compare_priors`, 1,000 rows and 100 levels; 40 `smf.ols` fits",
        lambda: [smf.ols(formula, data).fit().bse for _ in range(40)],
        [lambda: fit(formula, data).compare_priors()],
    )
    terms, rare = simulated(5000, 5)
    terms += " + C(site)"
    rare["site"] = np.random.default_rng(0).zipf(1.4, len(rare)) % 400
    yield against(
        "`loo`, 5,000 rows and many rare levels; statsmodels' leverages",
        lambda: smf.ols(terms, rare).fit().get_influence().hat_matrix_diag,
        [lambda: fit(terms, rare).loo()],
    )
    wide = simulated(200, 2000)[1]
    y, x = wide.pop("y").to_numpy(), wide.to_numpy()
    yield against(
        "A fit of 200 x 2,000; `BayesianRidge`",
        partial(BayesianRidge().fit, x, y),
        [partial(ShrinkRegressor().fit, x, y)],
    )


def richer() -> Iterator[Row]:
    """The peers give no predictive distribution, so they are timed on their fits alone."""
    for n in 500, 5000, 50_000:
        formula, data = simulated(n, 6, 4)
        rng = np.random.default_rng(0)
        data["g"] = rng.integers(n // 25, size=n)
        data["y"] += np.sin(2 * data.x1) + rng.normal(size=n)[data.g] + rng.standard_t(3, n) / 2
        x = data.filter(like="x").to_numpy()
        cases: list[tuple[str, str, dict[str, Any], str, Job]] = [
            ("`(1\\|g)`", " + (1|g)", {}, "`mixedlm`", partial(mixed, formula, data)),
            ("`noise`", "", {"noise": "t"}, "`rlm`", lambda f=formula, d=data: smf.rlm(f, d).fit()),
            (
                "`variance`",
                "",
                {"variance": "x0"},
                "Feasible WLS",
                partial(feasible, formula, data),
            ),
            ("Flexible", "", {"prior": "flexible"}, "Boosting", partial(boosted, x, data.y)),
        ]
        for name, term, options, peer, job in cases:
            model = partial(ShrinkOLS.from_formula, formula + term, data, **options)
            res = model().fit()
            uses = [lambda r=res: r.get_prediction().summary_frame(), res.loo]
            theirs, ours, *rest = seconds(job, lambda m=model: m().fit().bse, *uses)
            yield [name, f"{n:,}", peer, ms(ours), f"{theirs / ours:.2g}x", *map(ms, rest)]


def mixed(formula: str, data: pd.DataFrame) -> Any:
    return smf.mixedlm(formula, data, groups="g").fit()


def feasible(formula: str, data: pd.DataFrame) -> Any:
    squares = data.assign(y=np.log(smf.ols(formula, data).fit().resid ** 2))
    weights = np.exp(-smf.ols("y ~ x0", squares).fit().fittedvalues)
    return smf.wls(formula, data, weights=weights).fit().bse


def boosted(x: np.ndarray, y: pd.Series) -> Any:
    return HistGradientBoostingRegressor().fit(x, y)


def dominance() -> Iterator[Row]:
    for k, m in ((19, 100), (19, 1_000_000), (199, 100)):
        formula, data = simulated(3 * (k + 1), k)
        new = simulated(m, k, seed=1)[1]
        fits = [
            fit(formula, data, prior) for prior in ("stein", "adaptive", "ridge", Targeted(new))
        ]
        times = seconds(*(partial(res.dominance, new) for res in fits))
        yield [f"{k + 1} coefficients, {m:,} new rows", *map(ms, times)]


def growth() -> Iterator[Row]:
    formula, small = simulated(60, 10, 4)
    res = fit(formula, small)
    frames = [simulated(n, 10, 4)[1] for n in (500_000, 5_000_000)]
    jobs: dict[str, Callable[[Any], Any]] = {
        "Fit": partial(fit, formula),
        "`predict`": res.predict,
        "Intervals": lambda data: res.get_prediction(data).summary_frame(),
    }
    cases = [(name, job, frames) for name, job in jobs.items()]
    cases.append(("Fit, from polars", jobs["Fit"], [pl.from_pandas(frame) for frame in frames]))
    for name, job, (usual, large) in cases:
        before, after = seconds(partial(job, usual), partial(job, large))
        yield [
            name,
            ms(before),
            ms(after),
            f"{after / before:.1f}x",
            peak_megabytes(partial(job, large)),
        ]


def importing() -> Iterator[Row]:
    def run(module: str) -> Job:
        return partial(subprocess.run, [sys.executable, "-c", f"import {module}"], check=True)

    yield against("`statsmodels.formula.api`", run("statsmodels.formula.api"), [run("bayeshrink")])


SECTIONS: dict[str, tuple[str, list[str], Callable[[], Iterator[Row]]]] = {
    "formulas": ("Fits from a formula", ["Rows x columns", "`smf.ols`", *PRIORS], formula_fits),
    "arrays": ("Fits from arrays", ["Rows x columns, peer", "Peer", *PRIORS], array_fits),
    "predict": ("Prediction from a 60-row fit", ["Work", "statsmodels", *PRIORS], predictions),
    "other": ("Features with no peer", ["Work", *PRIORS], other_features),
    "loo": ("Many levels or columns", ["Work and peer", "Peer", "bayeshrink"], leaving_out),
    "richer": (
        "Richer models",
        ["Model", "Rows", "Peer", "Fit", "Against the peer", "Intervals", "`loo`"],
        richer,
    ),
    "dominance": ("`dominance`", ["Size", "stein", "adaptive", "ridge", "Targeted"], dominance),
    "growth": (
        "Ten times the rows",
        ["Work", "500,000", "5,000,000", "Ratio", "Peak memory"],
        growth,
    ),
    "import": ("Import", ["Peer", "Its time", "bayeshrink"], importing),
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        title, header, rows = SECTIONS[section]
        print_table(title, header, rows())
