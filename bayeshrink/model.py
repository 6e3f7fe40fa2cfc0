"""The way in: check the arguments, read the rows once, and hand over to the core."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import patsy

from .core.fit import Problem
from .core.linear.aliasing import Aliasing
from .core.linear.least_squares import LeastSquares
from .core.linear.triangle import Triangle
from .core.priors.builtin import Prior, as_prior, positive
from .data.sources import InMemory, Source
from .errors import DataError, ShrinkError, ShrinkWarning, TooFewRows
from .formula.build import formula_design
from .formula.design import Design
from .formula.matrices import array_design
from .formula.new_rows import new_source
from .formula.structure import coefficient_vector, level_groups, submodel
from .formula.survey import no_rows
from .results import ShrinkResults
from .rows import NewRows, Rows, TrainingRows, estimable_batches, stack


class Model:
    """What the results know of their model, whether it was just built or loaded from a file.

    Attributes:
        formula: The formula, or None for a model given as arrays.
        endog_names: The response's name.
        exog_names: The coefficients' names.
    """

    design: Design
    least_squares: LeastSquares
    problem: Problem
    incomplete = 0  # Rows dropped for missing values.
    weighted = False
    weight_column: str | None = None
    training: TrainingRows | None = None

    def _configure(self, prior: Any, toward: Any, center: Any, sigma: Any) -> None:
        design, names = self.design, self.design.names
        shift = np.zeros(len(names))
        if center is not None:
            shift = coefficient_vector("center", center, names, complete=False)
            if np.isnan(np.delete(shift, self.least_squares.aliasing.aliased)).any():
                raise ShrinkError("center has a missing value. Leave a name out to center it on 0.")
        self.problem = Problem(
            names,
            partial(level_groups, design),
            as_prior(prior).bind(self.future),
            submodel(design, toward, self.least_squares.constant is not None),
            np.nan_to_num(shift),
            None if sigma is None else positive("sigma", sigma),
        )

    def fit(self) -> ShrinkResults:
        """Compute the posterior. The rows have been read already, so this is quick."""
        try:
            return ShrinkResults(self)
        except TooFewRows as error:
            raise TooFewRows(" ".join([str(error), *self._causes_of_few_rows()])) from None

    def _causes_of_few_rows(self) -> Iterator[str]:
        if self.incomplete:
            yield f"Another {self.incomplete:,} rows were dropped for missing values."
        widest = max(self.design.terms, key=lambda term: len(term.columns))
        if len(widest.columns) > 1:
            yield f"The largest term, {widest.name!r}, has {len(widest.columns):,} columns."

    def with_prior(self, prior: str | Prior) -> Self:
        """The same model under another prior."""
        other = copy.copy(self)
        other.training = self.training
        other.problem = replace(self.problem, prior=as_prior(prior).bind(self.future))
        return other

    @property
    def formula(self) -> str | None:
        return self.design.formula

    @property
    def endog_names(self) -> str:
        return self.design.response.expression.name

    @property
    def exog_names(self) -> list[str]:
        return list(self.design.names)

    def __getstate__(self) -> dict[str, Any]:
        """A stream or a Dask frame stays behind: it may not pickle, or exist elsewhere."""
        portable = self.training is None or isinstance(self.training.source, InMemory)
        return vars(self) if portable else {**vars(self), "training": None}

    def training_rows(self) -> TrainingRows:
        if self.training is None:
            raise DataError(
                "This needs the training rows, which a saved fit does not hold, nor a copy of a "
                "fit to partitioned data. Refit, or pass the rows to a method that takes them."
            )
        return self.training

    def source(self, data: Any, weights: Any, labelled: bool = False) -> Source:
        weights = self.weight_column if weights is None else weights
        triangle = self.least_squares.triangle
        typical = np.exp(triangle.log_weights / triangle.rows)
        if weights is None and not 1 / 5 <= typical <= 5:
            warnings.warn(
                f"The new rows get a weight of 1, but the training rows' were typically "
                f"{typical:.3g}. That sets the noise of a new response, so pass weights=.",
                ShrinkWarning,
                stacklevel=4,
            )
        return new_source(self.design, data, weights, labelled)

    def rows(self, new_data: Any, weights: Any, aliasing: Aliasing) -> Rows:
        """The rows to predict: by default, those that were fitted."""
        if new_data is None:
            return self.training_rows().reweighted(weights)
        return NewRows(self.design, self.source(new_data, weights), aliasing)

    def future(self, new_data: Any, weights: Any) -> Triangle:
        """The triangle of the weighted design of the rows whose responses are to come."""
        design, ls = self.design, self.least_squares
        if new_data is None and weights is None:
            return Triangle(ls.triangle.r[:, : ls.p], ls.n)
        if new_data is None:
            triangle = stack(self.rows(None, weights, ls.aliasing).batches(), ls.p)
        else:
            summarise = partial(_stack_chunks, design, ls.aliasing)
            triangle = self.source(new_data, weights).fold(
                summarise, Triangle.merge, design.chunk_size
            )
        if not triangle.rows:
            raise DataError("new_data has no complete row that can be predicted.")
        return triangle

    def describe_future(self, at_training_rows: bool, rows: int) -> str:
        if at_training_rows:
            return f"new responses at the {rows:,} training rows"
        return "this new row" if rows == 1 else f"these {rows:,} new rows"

    def count_rows_as(self, count: int) -> None:
        """Treat the weights as frequencies that add up to `count`."""
        ls = self.least_squares
        self.least_squares = LeastSquares(replace(ls.triangle, rows=count), ls.p)


def _stack_chunks(design: Design, aliasing: Aliasing, chunks: Any) -> Triangle:
    return stack(estimable_batches(design, aliasing, False, chunks), len(design.names))


class ShrinkOLS(Model):
    """Linear regression with a shrinkage prior. Most users want `ShrinkOLS.from_formula`.

    Args:
        endog: The response.
        exog: The design matrix, an array or a frame. As in statsmodels, no constant is added.
        prior: "stein", "adaptive", "ridge", "flat" (exactly OLS) or a Prior.
        toward: The submodel left unshrunk: a formula's right side, or a list of column names.
            "1" is the intercept alone, and "0" shrinks everything. By default the intercept is
            free, except that a minimax prior shrinks all of a model of three coefficients.
        center: Coefficient values, by name, to shrink toward in place of zero.
        sigma: The noise standard deviation, if it is known.
        weights: Precision weights: a column's name, a Series (aligned by label) or an array.
        missing: "drop" leaves out incomplete rows, and "raise" refuses them.
        subset: The rows to use: a boolean mask, the name of such a column, or index labels.
    """

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        prior: str | Prior = "stein",
        toward: Any = None,
        center: Any = None,
        sigma: float | None = None,
        weights: Any = None,
        missing: str = "drop",
        subset: Any = None,
    ) -> None:
        if isinstance(endog, str):
            raise ShrinkError("For a formula, call ShrinkOLS.from_formula(formula, data).")
        _check_early(prior, sigma, missing)
        self._read(*array_design(endog, exog, weights, subset), weights, missing)
        self._configure(prior, toward, center, sigma)

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        subset: Any = None,
        *,
        prior: str | Prior = "stein",
        toward: Any = None,
        center: Any = None,
        sigma: float | None = None,
        weights: Any = None,
        missing: str = "drop",
        eval_env: int | patsy.EvalEnvironment = 0,
    ) -> Self:
        """Build a model from a formula such as "log(y) ~ x1 + C(g)".

        Args:
            formula: In patsy's language, with R's spellings too.
            data: A pandas, polars, pyarrow or Dask frame, a dict of columns, or a function that
                returns an iterator of frames.
            eval_env: Where the formula's own functions and constants are found: 0 is the caller,
                1 its caller, and so on.

        The other arguments are those of ShrinkOLS.
        """
        _check_early(prior, sigma, missing)
        try:
            namespace = patsy.EvalEnvironment.capture(eval_env, reference=1).namespace
        except (TypeError, ValueError) as error:
            raise ShrinkError(
                f"eval_env must count calling frames or be a patsy.EvalEnvironment: {error}"
            ) from error
        model = cls.__new__(cls)
        design, source = formula_design(formula, data, namespace, weights, subset, missing)
        model._read(design, source, weights, missing)
        model._configure(prior, toward, center, sigma)
        return model

    def _read(self, design: Design, source: Source, weights: Any, missing: str) -> None:
        self.design, self.training = design, TrainingRows.read(design, source, missing)
        totals = self.training.totals
        if not totals.triangle.rows:
            raise no_rows(source)
        self.least_squares = LeastSquares(totals.triangle, len(design.names))
        self.incomplete, self.weighted = totals.incomplete, weights is not None
        self.weight_column = weights if isinstance(weights, str) else None


def _check_early(prior: Any, sigma: Any, missing: Any) -> None:
    """Refuse what can be refused before a long pass over the data."""
    as_prior(prior)
    if sigma is not None:
        positive("sigma", sigma)
    if missing not in ("drop", "raise"):
        raise ShrinkError(f"missing must be 'drop' or 'raise', not {missing!r}.")
