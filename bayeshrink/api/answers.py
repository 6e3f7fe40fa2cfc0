"""Answers for a report: coefficients, adjusted means, contrasts, slopes and tests of terms."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..analysis import anova, answers, handover, margins
from ..analysis.margins import Question
from .base import Base
from .prediction import draws_wanted

By = str | Sequence[str] | None


class Answers(Base):
    """A table of answers has the posterior's `estimate`, `se`, `lower` and `upper`, and least
    squares' `ols`, `ols_se`, `ols_lower`, `ols_upper` and `pvalue`, NaN where there is none.
    """

    def tidy(self, alpha: float = 0.05) -> pd.DataFrame:
        """A table of answers, with one row for each coefficient."""
        return answers.coefficients(self.solution, alpha)

    def estimate(self, hypothesis: Any, alpha: float = 0.05) -> pd.DataFrame:
        """A table of answers for linear combinations of the coefficients.

        Args:
            hypothesis: Text such as "x1 - x2, x3", weights in a Series or frame labelled by
                coefficient, or a matrix. An equation stands for its left side less its right.
        """
        return answers.combinations(self.solution, hypothesis, alpha)

    def means(
        self,
        variable: str,
        by: By = None,
        *,
        at: Any = None,
        average: str = "rows",
        data: Any = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """A table of answers for the mean response, had every row each level of `variable`.

        Args:
            variable: A column of the data that the formula uses.
            by: Columns within whose levels the rows are averaged.
            at: Values of `variable` to use in place of its levels; or a dict of values by column,
                which every row is given.
            average: "rows" counts each row once, whatever its weight. "levels" counts the other
                factors' levels alike and holds numbers at their means, as emmeans does.
            data: The rows to average over, in place of those that were fitted.
        """
        question = Question.read(self.sample, variable, by, at, average, data)
        return answers.table(self.solution, margins.means(self.solution, question), alpha)

    def contrasts(
        self,
        variable: str,
        by: By = None,
        *,
        compare: str = "reference",
        at: Any = None,
        average: str = "rows",
        data: Any = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """A table of answers for differences of `means`, which describes the other arguments.

        Args:
            compare: "reference" takes the first level from each of the others, and "pairwise"
                each level from every later one. No allowance is made for their number.
        """
        question = Question.read(self.sample, variable, by, at, average, data)
        found = margins.contrasts(self.solution, question, compare)
        return answers.table(self.solution, found, alpha)

    def slopes(
        self,
        variable: str,
        by: By = None,
        *,
        at: Any = None,
        average: str = "rows",
        data: Any = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """A table of answers for the mean derivative in `variable`, through every term.

        A jump adds nothing to it, and a date's is per day. The arguments are those of `means`.
        """
        question = Question.read(self.sample, variable, by, at, average, data)
        return answers.table(self.solution, margins.slopes(self.solution, question), alpha)

    def sample_params(self, size: int = 1, random_state: Any = None) -> pd.DataFrame:
        """Draws from the posterior, one a row, with a column for each coefficient."""
        draws = answers.coefficient_draws(self.solution, *draws_wanted(size, random_state))
        return pd.DataFrame(draws, columns=self._names.copy(), copy=False)

    def anova(self, typ: int | str = 2) -> pd.DataFrame:
        """Least squares' test of each term, laid out as by statsmodels' anova_lm.

        Args:
            typ: Test each term after the earlier ones (1), after all that do not contain it (2),
                or after all the others (3).
        """
        return anova.anova(self.sample.design, self.solution, typ)

    def to_statsmodels(self) -> Any:
        """statsmodels' least-squares results for the same rows, weights, columns and covariance.

        They hold every row in memory. Aliased columns are left out, and an offset is taken off
        the response.
        """
        return handover.to_statsmodels(self.sample, self.solution)
