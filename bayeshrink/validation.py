"""How well a fit predicts: on labelled rows, and by leaving out each of its own."""

import operator
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .arrays import Array
from .core.leave_one_out import leave_one_out
from .core.linear.aliasing import Aliasing
from .core.posterior.rotated import Posterior
from .core.priors.builtin import NAMED, Prior, as_prior
from .data.frames import Chunk
from .errors import DataError
from .formula.design import Design
from .prediction import tails
from .rows import estimable_batches

if TYPE_CHECKING:
    from .results import ShrinkResults


def log_score(results: "ShrinkResults", data: Any, weights: Any, endog: Any) -> float:
    design = results.model.design
    if endog is not None:
        scores = results.get_prediction(data, weights).logpdf(endog)
        total, count = np.nansum(scores), np.count_nonzero(~np.isnan(scores))
    elif design.formula is None and isinstance(data, np.ndarray | list):
        raise DataError("An array holds no response. Pass the responses too, as endog=.")
    else:
        summarise = partial(_sum_scores, design, results._aliasing, results._posterior)
        source = results.model.source(data, weights, labelled=True)
        total, count = source.fold(summarise, operator.add, design.chunk_size)
    if not count:
        raise DataError("There is no complete, labelled row to score.")
    return float(total / count)


def _sum_scores(
    design: Design, aliasing: Aliasing, post: Posterior, chunks: Iterable[Chunk]
) -> Array:
    total = np.zeros(2)
    for batch in estimable_batches(design, aliasing, True, chunks):
        scores = post.logpdf(batch.x @ post.basis, batch.noise, batch.y - batch.x @ post.center)
        total += scores.sum(), len(scores)
    return total


def loo(results: "ShrinkResults") -> pd.DataFrame:
    rows = results.model.training_rows()
    observed, root_weight = np.empty((2, results.nobs))
    for batch in rows.batches():
        observed[batch.where], root_weight[batch.where] = batch.y + batch.offset, batch.noise**-0.5
    resid, log_density, pit = leave_one_out(results._fit, rows.weighted_blocks)
    resid /= root_weight
    columns = {"observed": observed, "mean": observed - resid, "resid": resid}
    return pd.DataFrame(
        columns | {"log_score": log_density + np.log(root_weight), "pit": pit}, rows.index
    )


def guarantee(results: "ShrinkResults") -> str:
    """For new responses at the training rows, without simulation."""
    verdict = results._verdict
    if verdict is None:
        return "none"
    return "equals OLS" if verdict.verdict == "equal" else f"dominates OLS ({verdict.evidence})"


def compare_priors(
    results: "ShrinkResults", priors: Iterable[Any] | None, alpha: float
) -> pd.DataFrame:
    low, high = tails(alpha)
    # Least squares must survive the loss of a row.
    has_ols = results.df_resid >= (2 if results.use_t else 1) and results._has_ols
    if priors is None:
        priors = ["stein", "adaptive", "ridge"] if has_ols else ["ridge"]
        if not any(_is_default(results.prior, kind) for kind in NAMED.values()):
            priors.append(results.prior)
    priors = [priors] if isinstance(priors, str | Prior) else list(priors)
    fits: dict[str, ShrinkResults] = {}
    for prior in ["flat", *priors] if has_ols and "flat" not in priors else priors:
        name = prior if isinstance(prior, str) else _name(as_prior(prior))
        fits[name if name not in fits else f"{name} #{len(fits)}"] = results.with_prior(prior)

    scores = {name: fit.loo().reset_index(drop=True) for name, fit in fits.items()}
    common = np.all([table.log_score.notna() for table in scores.values()], axis=0)
    if common.sum() < 2:
        raise DataError("Too few rows can be predicted from the others to compare priors.")
    baseline = scores["flat"].log_score[common] if "flat" in scores else np.nan
    table = {}
    for name, fit in fits.items():
        score = scores[name][common]
        gain = score.log_score - baseline
        table[name] = {
            "log_score": score.log_score.mean(),
            "gain": gain.mean(),
            "gain_se": gain.sem(),
            "rmse": np.sqrt((score.resid**2).mean()),
            "coverage": score.pit.between(low, high).mean(),
            "shrinkage": fit.shrinkage,
            "rows": len(score),
            "guarantee": guarantee(fit),
        }
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("prior")


def _is_default(prior: Prior, kind: type[Prior]) -> bool:
    return type(prior) is kind and all(value is None for value in vars(prior).values())


def _name(prior: Prior) -> str:
    numbers = (f"{k}={v:g}" for k, v in vars(prior).items() if isinstance(v, int | float))
    return f"{prior.label}({', '.join(numbers)})"
