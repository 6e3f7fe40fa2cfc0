"""From a sample and the user's options to a Problem, and from both to a Fit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.fit import Fit, Problem, solve
from ..core.priors.builtin import as_prior, positive
from ..errors import ShrinkError, TooFewRows
from ..formula.structure import DesignTerms, coefficient_vector, submodel
from .sample import Sample


def pose(sample: Sample, prior: Any, toward: Any, center: Any, sigma: Any) -> Problem:
    design, ls = sample.design, sample.ls
    shift = np.zeros(ls.p)
    if center is not None:
        shift = coefficient_vector("center", center, design.names, complete=False)
        if np.isnan(np.delete(shift, ls.aliasing.aliased)).any():
            raise ShrinkError("center has a missing value. Leave a name out to center it on 0.")
        shift = np.nan_to_num(shift)
    return Problem(
        DesignTerms(design),
        as_prior(prior).bind(sample.future),
        submodel(design, toward, ls.constant is not None),
        shift,
        None if sigma is None else positive("sigma", sigma),
    )


def with_prior(sample: Sample, problem: Problem, prior: Any) -> Problem:
    return replace(problem, prior=as_prior(prior).bind(sample.future))


def fitted(sample: Sample, problem: Problem) -> Fit:
    try:
        return solve(problem, sample.ls)
    except TooFewRows as error:
        raise TooFewRows(" ".join([str(error), *_causes_of_few_rows(sample)])) from None


def _causes_of_few_rows(sample: Sample) -> Iterator[str]:
    if sample.incomplete:
        yield f"Another {sample.incomplete:,} rows were dropped for missing values."
    widest = max(sample.design.terms, key=lambda term: len(term.columns))
    if len(widest.columns) > 1:
        yield f"The largest term, {widest.name!r}, has {len(widest.columns):,} columns."
