"""The flexible prior beside mgcv, a Gaussian process and gradient boosting, on held-out rows.

Usage: python benchmarks/flexible.py

held_back.json names data sets that played no part in choosing any constant. mgcv needs Rscript on
the path.
"""

import subprocess
import tempfile
import warnings
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accuracy import Method, data_sets, dummies, peer, report, samples, score, shrunken
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern, WhiteKernel
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import KFold, cross_val_predict

from bayeshrink import ShrinkOLS

SPLITS, MOST_ROWS = 6, 600


def gaussian_process() -> GaussianProcessRegressor:
    """Its constants are tuned by marginal likelihood."""
    kernel = ConstantKernel() * Matern(3.0, nu=2.5) + ConstantKernel(0.1) * DotProduct()
    return GaussianProcessRegressor(kernel + WhiteKernel(0.5), normalize_y=True)


def boosting(train: pd.DataFrame, test: pd.DataFrame) -> tuple[Any, Any, Any]:
    """It has no predictive spread, and gets its cross-validated error."""
    leaf = int(np.clip(len(train) // 10, 2, 20))
    model = HistGradientBoostingRegressor(learning_rate=0.05, max_depth=3, min_samples_leaf=leaf)
    x, folds = dummies(train), KFold(5, shuffle=True, random_state=0)
    spread = np.sqrt(np.mean((cross_val_predict(model, x, train.y, cv=folds) - train.y) ** 2))
    law = stats.t(len(train) - 1, model.fit(x, train.y).predict(dummies(test)), spread)
    return law.median(), law.logpdf(test.y), law.cdf(test.y)


METHODS: dict[str, Method] = {
    "OLS": partial(shrunken, "flat"),
    "ridge": partial(shrunken, "ridge"),
    "flexible": partial(shrunken, "flexible"),
    "`BayesianRidge`": partial(peer, BayesianRidge),
    "Gaussian process": partial(peer, gaussian_process),
    "Gradient boosting": boosting,
}

# A shrinkage spline for each number, with fewer knots or none where the rows are too few.
MGCV = """
suppressMessages(library(mgcv))
for (path in commandArgs(TRUE)) {
  d <- read.csv(path); train <- d[d$train == 1, ]; test <- d[d$train == 0, ]
  inputs <- setdiff(names(d), c("y", "train"))
  values <- sapply(train[inputs], function(x) length(unique(x)))
  k <- min(6, 1 + (nrow(train) - 2 - sum(values < 6)) %/% max(1, sum(values >= 6)))
  terms <- ifelse(values >= 6 & k >= 3, sprintf("s(%s, bs='ts', k=%d)", inputs, k), inputs)
  seconds <- system.time({
    m <- gam(reformulate(terms, "y"), data=train, method="REML")
    p <- predict(m, test, se.fit=TRUE)
  })[[3]]
  scale <- sqrt(p$se.fit^2 + m$sig2); t <- (test$y - p$fit) / scale; df <- df.residual(m)
  cat(seconds, mean(dt(t, df, log=TRUE) - log(scale)), mean((test$y - p$fit)^2),
      mean(abs(pt(t, df) - 0.5) < 0.475), "\\n")
}"""


def mgcv(splits: list[tuple[pd.DataFrame, pd.DataFrame]]) -> list[dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder) / f"{i}.csv") for i in range(len(splits))]
        for path, (train, test) in zip(paths, splits, strict=True):
            rows = pd.concat([train, test])
            table = pd.DataFrame(dummies(rows)).add_prefix("x").assign(y=rows.y.to_numpy())
            table.assign(train=(table.index < len(train)) * 1).to_csv(path, index=False)
        printed = subprocess.check_output(["Rscript", "-", *paths], input=MGCV, text=True)
    names = "seconds", "log_score", "mse", "coverage"
    return [dict(zip(names, map(float, x.split()), strict=True)) for x in printed.splitlines()]


def forecast(train: pd.DataFrame) -> float:
    """The gain that compare_priors foresees, from the training rows alone."""
    return ShrinkOLS.from_formula("y ~ .", train).fit().compare_priors(["flexible"]).gain.iloc[-1]


def study(frames: dict[str, pd.DataFrame], per_coefficient: int) -> None:
    records, forecasts = [], []
    for name, frame in frames.items():
        splits = list(islice(samples(frame, per_coefficient, MOST_ROWS), SPLITS))
        found = {label: [score(m, *split) for split in splits] for label, m in METHODS.items()}
        for label, scores in (found | {"mgcv": mgcv(splits)}).items():
            records += [{"data": name, "method": label, **each} for each in scores]
        forecasts.append(np.mean([forecast(train) for train, _ in splits]))
    report(records, per_coefficient)
    print(f"\ncompare_priors foresaw a mean gain of {np.mean(forecasts):+.3f} for flexible.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data = data_sets("held_back.json")
    for size in (3, 10, 40):
        study(data, size)
