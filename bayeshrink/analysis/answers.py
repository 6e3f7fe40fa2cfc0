"""The table of answers: the posterior of some linear functions, beside least squares' tests."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array, reserve, tails
from ..core.fit import Fit
from ..core.linear.inference import Tests
from ..core.posterior.functionals import Functionals
from ..errors import DataError, listing
from . import statistics
from .hypotheses import read_hypothesis

COLUMNS = pd.Index(
    ["estimate", "se", "lower", "upper", "ols", "ols_se", "ols_lower", "ols_upper", "pvalue"]
)


class Answers(NamedTuple):
    """Labelled quantities: each is a functional plus a known offset."""

    functionals: Functionals
    offset: Array
    index: pd.Index


def table(fit: Fit, answers: Answers, alpha: float, tests: Tests | None = None) -> pd.DataFrame:
    functionals, offset, index = answers
    require_estimable(fit, answers)
    projection, count = fit.posterior.component.project(functionals), len(index)
    mean, se = projection.mean, np.sqrt(projection.variance(obs=False))
    bounds = np.where(
        se > 0, projection.quantiles(np.arange(count), tails(alpha), False, count), mean
    )
    shrunken = [mean + offset, se, *(bounds + offset)]
    tests = fit.tests(functionals) if tests is None else tests
    return _frame(shrunken, tests._replace(estimate=tests.estimate + offset), alpha, index)


def require_estimable(fit: Fit, answers: Answers) -> None:
    aliasing, names = fit.aliasing, fit.problem.terms.names
    lost = ~aliasing.estimable(answers.functionals.dense[:, : len(names)])
    if lost.any():
        raise DataError(
            f"The data cannot estimate {listing(answers.index[lost].tolist())}, for want of a "
            f"coefficient among {listing(names[j] for j in aliasing.aliased)}: a combination of "
            "levels has no rows, or one column repeats others. Ask only about what was observed, "
            'leave out that term, or use prior="ridge".'
        )


def _frame(shrunken: Sequence[Array], tests: Tests, alpha: float, index: pd.Index) -> pd.DataFrame:
    classical = [tests.estimate, tests.se, *tests.bounds(alpha), tests.pvalue()]
    return pd.DataFrame(np.column_stack([*shrunken, *classical]), index, COLUMNS.copy())


def coefficients(fit: Fit, alpha: float) -> pd.DataFrame:
    """An aliased coefficient is NaN, as in `params`."""
    estimate, lower, upper = statistics.shrunken_estimates(fit, alpha).T
    shrunken = [estimate, statistics.standard_errors(fit), lower, upper]
    return _frame(shrunken, fit.inference.tests(), alpha, pd.Index(fit.problem.terms.names))


def combinations(fit: Fit, hypothesis: Any, alpha: float) -> pd.DataFrame:
    """An equation stands for its left side less its right."""
    hypothesis = pd.Series(hypothesis) if isinstance(hypothesis, dict) else hypothesis
    matrix, null = read_hypothesis(fit, hypothesis, testable=False)
    if isinstance(hypothesis, pd.DataFrame):
        labels = hypothesis.index.copy()
    elif isinstance(hypothesis, pd.Series) and hypothesis.name is not None:
        labels = pd.Index([hypothesis.name])
    elif isinstance(hypothesis, str) and len(matrix) == 1 and not null.any():
        labels = pd.Index([hypothesis.strip()])
    else:
        names = fit.problem.terms.names
        labels = pd.Index([_written(row, -q, names) for row, q in zip(matrix, null, strict=True)])
    answers = Answers(fit.posterior.basis.coefficients(matrix), -null, labels)
    return table(fit, answers, alpha, fit.inference.tests(matrix))


def _written(row: Array, constant: float, names: Sequence[str], most: int = 6) -> str:
    used = np.flatnonzero(row)
    parts = [(row[j], f"{abs(row[j]):g} * {names[j]}".removeprefix("1 * ")) for j in used[:most]]
    parts += [(1.0, "...")] * (len(used) > most) + [(constant, f"{abs(constant):g}")] * bool(
        constant
    )
    text = " ".join(f"{'-' if sign < 0 else '+'} {part}" for sign, part in parts)
    return text.removeprefix("+ ") or "0"


def coefficient_draws(fit: Fit, size: int, rng: np.random.Generator) -> Array:
    reserve(size * fit.ls.p, f"{size:,} draws")
    posterior = fit.posterior
    draws = posterior.component.draw(size, rng).means(posterior.coefficients)
    return statistics.with_gaps(fit, draws.T).T
