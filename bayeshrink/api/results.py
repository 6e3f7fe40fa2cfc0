"""A model, and the results of fitting it. Each makes the other, so they share this module."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..analysis import scores
from ..core.fit import Fit, Problem
from ..core.priors.builtin import Prior
from ..sample.posing import fitted, with_prior
from ..sample.sample import Sample
from ..storage import archive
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

    @property
    def exog_names(self) -> list[str]:
        """The coefficients' names."""
        return list(self.sample.design.names)

    def fit(self) -> "ShrinkResults":
        """Compute the posterior. The rows have been read already, so this is quick."""
        return ShrinkResults(self, fitted(self.sample, self.problem))

    def with_prior(self, prior: str | Prior) -> "Model":
        """The same model under another prior."""
        return Model(self.sample, with_prior(self.sample, self.problem, prior))


class ShrinkResults(Plots, Tables):
    """A fitted model. Wherever `new_data` is None, the rows are those that were fitted."""

    def __init__(self, model: Model, solution: Fit) -> None:
        super().__init__(model.sample, solution)
        self.model = model

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.fit, (self.model,)

    def with_prior(self, prior: str | Prior) -> "ShrinkResults":
        """The same model under another prior, with no pass over the data."""
        return self.model.with_prior(prior).fit()

    @cached_property
    def ols(self) -> "ShrinkResults":
        """The least-squares fit of the same model."""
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
        self, priors: Iterable[Any] | None = None, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Does shrinkage help on these data? One row a prior, judged by `loo`.

        Columns: `log_score`; its `gain` over OLS, with the paired standard error `gain_se`;
        `rmse`; the `coverage` of 1 - alpha intervals; `shrinkage`; the number of `rows` scored,
        which every prior can predict; and the `guarantee` for new responses at the training rows.
        """
        named = scores.candidates(self.solution, priors)
        fits = {name: self.with_prior(prior).solution for name, prior in named.items()}
        return scores.compare(self.sample, fits, alpha)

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
