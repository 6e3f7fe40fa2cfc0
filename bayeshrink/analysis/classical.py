"""Least squares' sandwich covariances, under statsmodels' names and conventions.

statsmodels is given each row's score in the coordinates where X'WX = I. Then the sandwich has no
bread, aliased columns have dropped out, and neither units nor collinearity cost any digits.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from ..arrays import Array, Indices
from ..core.block import Block
from ..core.fit import Fit
from ..core.linear.inference import Inference
from ..core.linear.sandwich import Sandwich
from ..data.columns import as_labels, plain_column
from ..data.frames import aligned
from ..errors import DataError, ShrinkError, listing, suggestion
from ..sample.sample import Sample

KEYWORDS: dict[str, tuple[str, ...]] = {
    "nonrobust": (),
    **dict.fromkeys(("HC0", "HC1", "HC2", "HC3"), ()),
    "cluster": ("groups", "use_correction", "df_correction"),
    "HAC": ("maxlags", "kernel", "weights_func", "use_correction"),
}
MOST_VALUES = 2**28  # Rows times columns to hold at once: 2 GB.
_ROUNDING = 1e-13  # An eigenvalue under this share of the largest is zero.
_OWN_FIT = 1e-10  # A row whose leverage is this near to 1 is fitted by a coefficient of its own.


def robust_inference(
    sample: Sample, fit: Fit, cov_type: Any, cov_kwds: Any = None, use_t: Any = None
) -> Inference:
    """As in statsmodels, a sandwich's tests use the normal unless `use_t`."""
    cov_type, options = read_covariance(cov_type, cov_kwds)
    use_t = options.pop("use_t", None) if use_t is None else use_t
    if cov_type == "nonrobust":
        return fit.inference if use_t is None or use_t else replace(fit.inference, df=np.inf)
    require_ordinary(sample, f"cov_type={cov_type!r}")
    if fit.problem.models_noise:
        raise ShrinkError(
            f"cov_type={cov_type!r} is for least squares, and noise= and variance= replace that "
            "with a model of the noise, which has its own tests. Use one or the other."
        )
    fit.require_ols(f"cov_type={cov_type!r}")
    ls = fit.ls
    if not ls.df:
        raise DataError(f"cov_type={cov_type!r} needs more rows than coefficients.")

    scores = partial(_scores, ls.params, ls.basis)
    if cov_type == "cluster":
        groups = cluster_codes(sample, options["groups"])
        meat = _clustered(_held(sample, scores, cov_type), groups, options)
        df = groups.max(axis=0).min() if options.get("df_correction") is not False else ls.df
    elif cov_type == "HAC":
        meat, df = _autocorrelated(_held(sample, scores, cov_type), options), ls.df
    else:
        power = {"HC2": 1, "HC3": 2}.get(cov_type, 0)
        scores = partial(scores, power=power, variance=ls.rss / ls.df)
        meat, df = sample.training().fold(partial(_squared, scores, ls.rank), np.add), ls.df
        meat *= ls.n / ls.df if cov_type == "HC1" else 1.0

    values, vectors = np.linalg.eigh(meat)
    roots, least = ls.basis @ (vectors * np.sqrt(np.abs(values))), _ROUNDING * values.max()
    return Sandwich(
        ls.params,
        roots[:, values >= least],
        float(df) if use_t else np.inf,
        ls.aliasing,
        cov_type=cov_type,
        deficit=roots[:, values < -least],
        df_denom=float(df),
    )


def read_covariance(cov_type: Any, cov_kwds: Any) -> tuple[str, dict[str, Any]]:
    """The covariance's usual spelling, and its keywords, checked."""
    name = next((each for each in KEYWORDS if each.lower() == str(cov_type).lower()), None)
    if name is None:
        raise ShrinkError(f"cov_type must be one of {listing(KEYWORDS, 7)}, not {cov_type!r}.")
    if not isinstance(cov_kwds, Mapping | None):
        raise ShrinkError("cov_kwds must be a dict, such as {'groups': 'firm'}.")
    options, known = dict(cov_kwds or {}), KEYWORDS[name]
    for key in options:
        if key not in (*known, "use_t"):
            hint = suggestion(str(key), known)
            raise ShrinkError(f"cov_type={name!r} takes no keyword {key!r}. {hint}")
    if known and known[0] not in options:
        raise ShrinkError(f"cov_type={name!r} needs cov_kwds={{{known[0]!r}: ...}}.")
    return name, options


def require_ordinary(sample: Sample, what: str) -> None:
    richer = sample.design.richer
    for term in [*richer.pooled, *richer.curves] if richer else []:
        raise ShrinkError(
            f"{what} is for ordinary least squares, which has no term such as {term.name!r}. "
            "Write C(g) for (1|g) and ns(x, 4) for s(x); or keep this model, whose tests "
            "already allow for its groups and curves."
        )


def require_room(sample: Sample, what: str, most: int) -> None:
    n, p = sample.ls.n, sample.ls.p
    if n * p > most:
        raise DataError(
            f"{what} holds every row in memory, and {n:,} rows of {p:,} columns are past its "
            f"limit of {most:,} values. Fit a sample of the rows. The covariances 'HC0' to "
            "'HC3' have no such limit."
        )


def _scores(
    params: Array, basis: Array, block: Block, power: int = 0, variance: float = np.nan
) -> Array:
    """Each whitened row times its residual, whose square is divided by (1 - leverage)^power.

    For a row of leverage 1 that is 0 / 0, and the pooled `variance` stands in for it.
    """
    rows, errors = (basis.T @ block.x.T).T, block.y - block.x @ params
    weights = 1 / block.noise
    if power:
        slack = 1 - weights * np.einsum("ij,ij->i", rows, rows)
        errors /= np.maximum(slack, _OWN_FIT) ** (power / 2)
        errors = np.where(slack > _OWN_FIT, errors, np.sqrt(variance / weights))
    rows *= (weights * errors)[:, None]
    return rows


def _squared(scores: Any, rank: int, blocks: Iterable[Block]) -> Array:
    return sum((each.T @ each for each in map(scores, blocks)), np.zeros((rank, rank)))


def _held(sample: Sample, scores: Any, cov_type: str) -> tuple[Array, Array]:
    """All the scores and the inverse Hessian, as statsmodels' sandwiches take them."""
    require_room(sample, f"cov_type={cov_type!r}", MOST_VALUES)
    out = np.empty((sample.ls.n, sample.ls.rank), order="F")
    for block in sample.training().blocks():
        out[block.where] = scores(block)
    return out, np.eye(sample.ls.rank)


def _clustered(held: tuple[Array, Array], groups: Indices, options: dict[str, Any]) -> Array:
    from statsmodels.stats.sandwich_covariance import cov_cluster, cov_cluster_2groups

    correct = options.get("use_correction", True)
    if groups.shape[1] == 1:
        return cov_cluster(held, groups[:, 0], use_correction=correct)
    return cov_cluster_2groups(held, groups, use_correction=correct)[0]


def _autocorrelated(held: tuple[Array, Array], options: dict[str, Any]) -> Array:
    from statsmodels.stats.sandwich_covariance import cov_hac_simple, kernel_dict

    lags, rows = options["maxlags"], len(held[0])
    if lags is not None and not (isinstance(lags, int | np.integer) and 0 <= lags < rows):
        raise ShrinkError(f"maxlags must be a whole number from 0 to {rows - 1:,}, not {lags!r}.")
    kernel = options.get("kernel", options.get("weights_func", "bartlett"))
    if not callable(kernel) and kernel not in kernel_dict:
        raise ShrinkError(f"kernel must be a function or one of {listing(kernel_dict)}.")
    kernel = kernel_dict.get(kernel, kernel)
    return cov_hac_simple(held, lags, kernel, options.get("use_correction", False))


def cluster_codes(sample: Sample, groups: Any) -> Indices:
    """Each fitted row's cluster, counted from 0, in a column for each of one or two groupings."""
    if isinstance(groups, pd.DataFrame):
        ways = [column for _, column in groups.items()]
    elif isinstance(groups, list | tuple) and (len(groups) < 3 or is_list_like(groups[0])):
        ways = list(groups if len(groups) < sample.ls.n else zip(*groups, strict=True))
    else:
        ways = list(np.asarray(groups).T) if getattr(groups, "ndim", 1) == 2 else [groups]
    if len(ways) not in (1, 2):
        raise ShrinkError(f"groups must give one or two groupings, not {len(ways)}.")
    return np.column_stack([_codes(sample, way) for way in ways])


def _codes(sample: Sample, groups: Any) -> Indices:
    name = groups if isinstance(groups, str) else getattr(groups, "name", None) or "groups"
    values = sample.column(groups) if isinstance(groups, str) else _fitted(sample, groups)
    codes = as_labels(plain_column(name, values)).codes
    if gaps := np.count_nonzero(codes < 0):
        raise DataError(
            f"The group or cluster column {name!r} is missing in {gaps:,} of the rows fitted. "
            "Fill those gaps, or leave the rows out."
        )
    codes = pd.factorize(codes)[0]
    if not codes.any():
        raise DataError(
            f"The group or cluster column {name!r} has one value. It needs at least two."
        )
    return codes


def _fitted(sample: Sample, values: Any) -> Any:
    """For the rows fitted, from a Series by label, or one entry for each row of the data."""
    rows = sample.training()
    index, by_label = rows.source.index, isinstance(values, pd.Series) and rows.source.labelled
    if values.index.equals(index) if by_label else np.shape(values)[:1] == (len(index),):
        return aligned(values, index, "groups", by_label=False)[rows.positions]
    return rows.align(values, "groups")
