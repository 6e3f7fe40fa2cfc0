"""Tables of a fit's pooled terms, curves and noise, and of each group's effects."""

import numpy as np
import pandas as pd

from ..arrays import tails
from ..core.fit import Fit
from ..core.hierarchy import levels, tables
from ..errors import ShrinkError, listing, suggestion
from ..sample.sample import Sample


def components(fit: Fit, alpha: float) -> pd.DataFrame:
    """A plain model has none."""
    tails(alpha)
    shares = fit.richer.shares(alpha) if fit.richer else []
    table = pd.DataFrame(shares, columns=tables.Share._fields).set_index("name")
    return table.rename_axis("component").astype(dict.fromkeys(table.columns[1:], float))


def spreads(sample: Sample, fit: Fit, alpha: float) -> pd.DataFrame:
    tails(alpha)
    _groups(sample)
    found = tables.spreads(fit.posterior, fit.problem.terms.structure, alpha)
    return pd.DataFrame(found).set_index(["term", "parameter"])


def group_effects(sample: Sample, fit: Fit, group: str | None, alpha: float) -> pd.DataFrame:
    """Ordered by level, and then by effect."""
    tails(alpha)
    richer, group = sample.design.richer, chosen_group(sample, group)
    assert richer is not None
    effects = [
        (name, levels.effects(fit.posterior, i, j, alpha))
        for i, term in enumerate(richer.pooled)
        if term.group == group
        for j, name in enumerate(term.effects)
    ]
    labels = richer.labels(group, sample.design.factors)
    values = np.stack([found for _, found in effects], axis=2).reshape(5, -1)
    table = pd.DataFrame(
        values.T, labels.repeat(len(effects)), ["estimate", "se", "lower", "upper", "rows"]
    )
    table.insert(0, "effect", np.tile(np.array([name for name, _ in effects], object), len(labels)))
    return table.astype({"rows": int})


def chosen_group(sample: Sample, name: str | None) -> str:
    """By its name, its columns in any order, or one of its terms. None stands for the only one."""
    groups = _groups(sample)
    if name is None:
        if len(groups) > 1:
            raise ShrinkError(f"This model has several groups. Name one of {listing(groups)}.")
        return next(iter(groups))
    for group, spellings in groups.items():
        if name == group or _letters(str(name)) in map(_letters, spellings):
            return group
    raise ShrinkError(
        f"{name!r} is not the group of a pooled term. {suggestion(str(name), groups)}"
    )


def _letters(name: str) -> list[str]:
    return sorted("".join(name.split()).split(":"))


def _groups(sample: Sample) -> dict[str, list[str]]:
    """Each group's spellings."""
    richer = sample.design.richer
    if richer is None or not richer.pooled:
        raise ShrinkError("This model has no pooled term. Add one to its formula, such as (1|g).")
    terms = richer.pooled
    return {
        name: [name, ":".join(group.columns), *(term.name for term in terms if term.group == name)]
        for name, group in richer.groups.items()
    }
