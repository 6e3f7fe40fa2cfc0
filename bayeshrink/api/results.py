"""A model, and the results of fitting it. Each makes the other, so they share this module."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..analysis import scores
from ..analysis.classical import robust_inference
from ..core.fit import Fit, States
from ..core.linear.inference import Inference
from ..core.priors.builtin import Flat, Prior
from ..core.problem import Problem
from ..report.comparison import with_recommendation
from ..sample.posing import fitted, with_prior
from ..sample.sample import Sample
from ..storage import archive
from .components import Components
from .foreign import no_attribute
from .plots import Plots
from .tables import Tables

if TYPE_CHECKING:
    from statsmodels.iolib.summary import Summary


class Model:
    """A sample, and the problem posed on it.

    Attributes:
        formula: The formula, or None for a model given as arrays.
        endog_names: The response's name.
        incomplete: The number of rows dropped for missing values.
    """

    def __init__(self, sample: Sample, problem: Problem) -> None:
        self.sample, self.problem, self.design = sample, problem, sample.design
        self.formula, self.incomplete = sample.design.formula, sample.incomplete
        self.endog_names = sample.design.response.expression.name

    if not TYPE_CHECKING:  # A type checker should still report a misspelt name.

        def __getattr__(self, name: str) -> Any:
            raise no_attribute(self, name)

    @property
    def exog_names(self) -> list[str]:
        """The coefficients' names."""
        return list(self.sample.design.names)

    def fit(
        self, *, cov_type: str = "nonrobust", cov_kwds: Any = None, use_t: bool | None = None
    ) -> "ShrinkResults":
        """Compute the posterior.

        Args:
            cov_type, cov_kwds, use_t: statsmodels' "HC0" to "HC3", "cluster" or "HAC", for every
                least-squares error, test and interval. `groups` may be a column's name.
        """
        fit = fitted(self.sample, self.problem)
        if (cov_type, use_t) != ("nonrobust", None) or cov_kwds is not None:
            fit = replace(fit, robust=robust_inference(self.sample, fit, cov_type, cov_kwds, use_t))
        return ShrinkResults(self, fit)

    def with_prior(self, prior: str | Prior | None) -> "Model":
        """The same model under another prior."""
        return Model(self.sample, with_prior(self.sample, self.problem, prior))


class ShrinkResults(Plots, Tables, Components):
    """A fitted model. Wherever `new_data` is None, the rows are those that were fitted."""

    def __init__(self, model: Model, solution: Fit) -> None:
        super().__init__(model.sample, solution)
        self.model = model

    if not TYPE_CHECKING:  # A type checker should still report a misspelt name.

        def __getattr__(self, name: str) -> Any:
            raise no_attribute(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.model, self.solution.states, self.solution.robust)

    def with_prior(self, prior: str | Prior | None) -> "ShrinkResults":
        """The same model under another prior. Only a model of the noise reads the rows again."""
        model, own = self.model.with_prior(prior), self.solution
        if isinstance(model.problem.prior, Flat):
            return ShrinkResults(model, own.flat)
        fit = fitted(self.sample, model.problem, earlier=own.richer and own.richer.state)
        return ShrinkResults(model, replace(fit, robust=own.robust) if own.robust else fit)

    @cached_property
    def ols(self) -> "ShrinkResults":
        """The least-squares fit of the same model; with pooled terms or curves, its flat fit."""
        self.solution.require_ols("ols")
        return self.with_prior("flat")

    def summary(self, alpha: float = 0.05) -> "Summary":
        """The shrunken coefficients beside OLS's, with notes, as text, HTML, LaTeX or CSV."""
        from ..report.summary import summarise

        return summarise(self.sample, self.solution, alpha)

    def __repr__(self) -> str:
        what = self.model.formula or self.model.endog_names
        return (
            f"<{type(self).__name__}: {what}; {self.nobs:,} rows, {self.prior.label} prior, "
            f"shrinkage {self.shrinkage:.1%}>"
        )

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    def compare_priors(
        self, priors: Iterable[Any] | None = None, alpha: float = 0.05, groups: Any = None
    ) -> pd.DataFrame:
        """Does shrinkage help on these data? One row a prior, judged by `loo`.

        Columns: `log_score`; its `gain` over OLS, with the paired standard error `gain_se`;
        `rmse`; the `coverage` of 1 - alpha intervals; `shrinkage`; the number of `rows` scored,
        which every prior can predict; and the `guarantee` for new responses at the training rows.
        """
        self.sample.training()  # Its refusal says best why there are no rows to leave out.
        named = scores.candidates(self.solution, priors)
        fits = {name: self.with_prior(prior).solution for name, prior in named.items()}
        codes = scores.group_codes(self.sample, groups)
        return with_recommendation(*scores.compare(self.sample, fits, alpha, codes))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit to a versioned file, with no pickle and no training rows."""
        archive.save(self.sample, self.solution, path)

    @staticmethod
    def load(
        path: str | os.PathLike[str],
        functions: Mapping[str, Any] | None = None,
        prior: Prior | None = None,
    ) -> "ShrinkResults":
        """Open a saved fit.

        Args:
            functions: The formula's own functions, by the names that it calls them.
            prior: The prior, if it was of the user's own class.
        """
        sample, fit = archive.load(path, functions or {}, prior)
        return ShrinkResults(Model(sample, fit.problem), fit)


def _restored(model: Model, states: States, robust: Inference | None) -> ShrinkResults:
    return ShrinkResults(model, replace(fitted(model.sample, model.problem, states), robust=robust))
