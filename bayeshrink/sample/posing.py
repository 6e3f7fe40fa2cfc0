"""From a sample and the user's options to a Problem, and from both to a Fit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.fit import Fit, States, solve
from ..core.priors.builtin import Prior, as_prior, positive
from ..core.problem import Problem
from ..errors import ShrinkError, TooFewRows
from ..formula.structure import DesignTerms, coefficient_vector, submodel
from .sample import Sample


def pose(
    sample: Sample,
    prior: Any,
    toward: Any,
    center: Any,
    sigma: Any,
    noise: str = "normal",
    variance: str | None = None,
) -> Problem:
    design, ls, richer = sample.design, sample.ls, sample.design.richer
    shift = np.zeros(ls.p)
    if center is not None:
        shift = coefficient_vector("center", center, design.names, complete=False)
        if np.isnan(np.delete(shift, ls.aliasing.aliased)).any():
            raise ShrinkError("center has a missing value. Leave a name out to center it on 0.")
        shift = np.nan_to_num(shift)
    return Problem(
        DesignTerms(design),
        _bound(sample, prior),
        submodel(design, toward, ls.constant is not None),
        shift,
        None if sigma is None else positive("sigma", sigma),
        bool(richer and (richer.pooled or richer.curves)),
        noise,
        variance if variance == "mean" or (richer and richer.variance) else None,
    )


def with_prior(sample: Sample, problem: Problem, prior: Any) -> Problem:
    return replace(problem, terms=DesignTerms(sample.design), prior=_bound(sample, prior))


def _bound(sample: Sample, prior: Any) -> Prior | None:
    return None if prior is None else as_prior(prior).bind(sample.future)


def fitted(
    sample: Sample, problem: Problem, saved: States | None = None, earlier: Any = None
) -> Fit:
    try:
        return solve(
            problem, sample.ls, sample.training() if sample.source else None, saved, earlier
        )
    except TooFewRows as error:
        raise TooFewRows(" ".join([str(error), *_causes_of_few_rows(sample)])) from None


def _causes_of_few_rows(sample: Sample) -> Iterator[str]:
    if sample.incomplete:
        yield f"Another {sample.incomplete:,} rows were dropped for missing values."
    if largest := sample.largest_term():
        yield largest
