"""How well a fit predicts: on labelled rows, and by leaving out each of its own."""

import operator
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Indices, tails
from ..core.block import Block
from ..core.fit import Fit
from ..core.learned_noise import NoiseFit
from ..core.leave_one_out import leave_one_out
from ..core.posterior.posterior import Posterior
from ..core.priors.builtin import NAMED, Prior, as_prior
from ..core.refits import refit_large_groups
from ..errors import DataError
from ..sample.rows import NewRows
from ..sample.sample import Sample
from .classical import cluster_codes
from .statistics import verdict


def total_log_score(fit: Fit, rows: NewRows) -> Array:
    """The sum of the rows' log densities, and their number."""
    return rows.fold(partial(_sum_scores, fit.posterior), operator.add)


def _sum_scores(posterior: Posterior, blocks: Iterable[Block]) -> Array:
    total = np.zeros(2)
    for block in blocks:
        total += posterior.predict(block).logpdf(np.arange(len(block)), block.y).sum(), len(block)
    return total


def group_codes(sample: Sample, groups: Any) -> Indices | None:
    if groups is None:
        return None
    codes = cluster_codes(sample, groups)
    if codes.shape[1] > 1:
        raise DataError("groups must give one label for each row. Join the columns into one.")
    return codes[:, 0]


def loo(sample: Sample, fit: Fit, groups: Indices | None) -> pd.DataFrame:
    rows, observed = sample.training(), np.empty(fit.ls.n)
    for block in rows.blocks():
        observed[block.where] = block.y + block.offset
    left_out = fit.richer.leave_one_out if fit.richer else partial(leave_one_out, fit)
    scores = left_out(rows, groups)
    if groups is not None and isinstance(fit.richer, NoiseFit):
        refit_large_groups(fit, rows.blocks(), groups, scores)
    resid, log_score, pit = scores
    columns = {"observed": observed, "mean": observed - resid, "resid": resid}
    return pd.DataFrame(columns | {"log_score": log_score, "pit": pit}, rows.index)


def candidates(fit: Fit, priors: Any) -> dict[str, Any]:
    """The priors to compare, by name, led by least squares if that survives the loss of a row."""
    has_ols, own = fit.has_ols and fit.ls.df > (fit.problem.sigma is None), fit.prior
    if priors is None:
        minimax = ["stein", "adaptive"] if has_ols and not fit.problem.beyond_theory else []
        priors = [*minimax, "ridge", "flexible"]
        if type(own) not in NAMED.values() or any(v is not None for v in vars(own).values()):
            priors.append(own)
    priors = [priors] if isinstance(priors, str | Prior) else list(priors)
    named: dict[str, Any] = {}
    for prior in ["flat", *priors] if has_ols and "flat" not in priors else priors:
        name = prior if isinstance(prior, str) else _name(as_prior(prior))
        named[name if name not in named else f"{name} #{len(named)}"] = prior
    return named


def _name(prior: Prior) -> str:
    numbers = (f"{k}={v:g}" for k, v in vars(prior).items() if isinstance(v, int | float))
    return f"{prior.label}({', '.join(numbers)})"


def _guarantee(fit: Fit) -> str:
    """For new responses at the training rows, without simulation."""
    found = verdict(fit)
    if found is None:
        return "none"
    return "equals OLS" if found.verdict == "equal" else f"dominates OLS ({found.evidence})"


def compare(
    sample: Sample, fits: Mapping[str, Fit], alpha: float, groups: Indices | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table, and each independent unit's share in the error of each prior's log score."""
    low, high = tails(alpha)
    scores = {name: loo(sample, fit, groups).reset_index(drop=True) for name, fit in fits.items()}
    common = np.all([table.log_score.notna() for table in scores.values()], axis=0)
    if common.sum() < 2:
        why = " A group cannot be if it has a level of a factor to itself: pool that, as (1|g)."
        raise DataError(
            "Too few rows can be predicted from the others to compare priors."
            + (why if groups is not None else "")
        )
    each = pd.DataFrame({name: score.log_score[common] for name, score in scores.items()})
    means, each = each.mean(), each - each.mean()
    if groups is not None:  # Rows that were left out together are not independent.
        each = each.groupby(groups[common]).sum()
        each *= len(each) / common.sum()
    table = {}
    for name, fit in fits.items():
        score = scores[name][common]
        table[name] = {
            "log_score": means[name],
            "gain": means[name] - means.get("flat", np.nan),
            "gain_se": (each[name] - each.get("flat", np.nan)).sem(),
            "rmse": np.sqrt((score.resid**2).mean()),
            "coverage": score.pit.between(low, high).mean(),
            "shrinkage": fit.posterior.component.shrinkage,
            "rows": len(score),
            "guarantee": _guarantee(fit),
        }
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("prior"), each
