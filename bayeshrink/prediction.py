"""The predictive distribution of some rows, as users hold it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Array, spans
from .core.posterior.joint import joint_logpdf
from .core.posterior.quantiles import QuantileSolver
from .data.frames import COPY_LIMIT
from .errors import DataError, ShrinkError
from .formula.expression import Expression
from .formula.inverse import inverse_of
from .rows import Batch, HeldRows, Rows, stack

SUMMARY_COLUMNS = pd.Index(
    ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper", "obs_ci_lower", "obs_ci_upper"]
)
ORIGINAL_COLUMNS = pd.Index(["median", "obs_ci_lower", "obs_ci_upper"])


def tails(alpha: float) -> list[float]:
    """The levels of an equal-tailed interval."""
    if not (isinstance(alpha, int | float | np.floating) and 1e-15 < alpha < 1):
        raise ShrinkError(f"alpha is 1 - coverage, and must be between 0 and 1; got {alpha!r}.")
    return [alpha / 2, 1 - alpha / 2]


def means(rows: Rows, params: Array) -> Array:
    out = np.full(len(rows.index), np.nan)
    for batch in rows.batches():
        out[batch.where] = batch.x @ params + batch.offset
    return out


class Prediction:
    """The exact predictive distribution, with one row for each input row, in order.

    A row is NaN where an input is missing. As in statsmodels and scipy, frames carry the input's
    index and everything else is an array. Values given as a Series are aligned by label; others
    broadcast against the rows.

    Attributes:
        row_labels: The input's index.
    """

    def __init__(self, solver: QuantileSolver, rows: Rows, response: Expression) -> None:
        self._solver, self._posterior, self._response = solver, solver.posterior, response
        self.row_labels = rows.index
        if len(self) * len(self._posterior.params) <= COPY_LIMIT:
            rows = HeldRows(rows.index, list(rows.batches()), rows.labelled)
        self._rows, self._mean = rows, means(rows, self._posterior.params)

    def __len__(self) -> int:
        return len(self.row_labels)

    def _batches(self) -> Iterator[Batch]:
        if isinstance(self._rows, HeldRows):
            yield from self._rows.batches()
            return
        left = np.count_nonzero(~np.isnan(self._mean))
        for batch in self._rows.batches():
            left -= len(batch.x)
            mean = batch.x @ self._posterior.params + batch.offset
            if left < 0 or not np.allclose(mean, self._mean[batch.where], rtol=1e-12, atol=0):
                break
            yield batch
        else:
            if not left:
                return
        raise DataError("The new data have changed since get_prediction. Call it again.")

    def _coordinates(self) -> Iterator[tuple[Batch, Array, Array]]:
        """Each batch, its rows in the posterior's coordinates, and their mean when theta is 0."""
        post = self._posterior
        for batch in self._batches():
            yield batch, (post.basis.T @ batch.x.T).T, batch.x @ post.center + batch.offset

    def _table(self, width: int, columns: Callable[[Batch, Array, Array], Any]) -> Array:
        """`width` values for each row, from one pass."""
        out = np.full((width, len(self)), np.nan)
        for batch, u, origin in self._coordinates():
            out[:, batch.where] = columns(batch, u, origin)
        return out.T

    def _quantiles(
        self, levels: list[float], obs: bool, batch: Batch, u: Array, origin: Array
    ) -> Array:
        noise = batch.noise if obs else np.zeros(len(u))
        return self._solver.solve(u, noise, levels, len(self)) + origin

    @property
    def predicted_mean(self) -> Array:
        return self._mean.copy()

    @property
    def se_mean(self) -> Array:
        """The posterior standard error of each row's mean, in the t-scale convention of `bse`."""
        return self._table(1, lambda batch, u, _: self._posterior.variance(u))[:, 0] ** 0.5

    @property
    def se_obs(self) -> Array:
        """The same for a new response."""
        post = self._posterior
        return self._table(1, lambda b, u, _: post.variance(u) + post.scale * b.noise)[:, 0] ** 0.5

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Array:
        """Equal-tailed intervals for each row's mean or, with obs=True, for a new response."""
        if not isinstance(obs, bool | np.bool_):
            raise ShrinkError(f"obs must be True or False, not {obs!r}. Pass alpha by name.")
        return self._table(2, partial(self._quantiles, tails(alpha), obs))

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The mean, its standard error, and both kinds of interval."""
        levels = tails(alpha)

        def columns(batch: Batch, u: Array, origin: Array) -> list[Array]:
            mean, obs = (self._quantiles(levels, each, batch, u, origin) for each in (False, True))
            return [self._mean[batch.where], np.sqrt(self._posterior.variance(u)), *mean, *obs]

        return pd.DataFrame(
            self._table(6, columns), self.row_labels, SUMMARY_COLUMNS.copy(), copy=False
        )

    def original_scale(
        self, alpha: float = 0.05, inverse: Callable[[Array], Array] | None = None
    ) -> pd.DataFrame:
        """For a response such as log(y), the predictive median and interval of y itself.

        There is no mean: under t noise, that of exp(log y) is infinite.

        Args:
            inverse: Undoes the response's transform, if that is not a log or a root.
        """
        undo = inverse or inverse_of(self._response)
        quantiles = self._table(3, partial(self._quantiles, [0.5, *tails(alpha)], True))
        table = np.array(undo(quantiles), dtype=float)
        table[:, 1:].sort(axis=1)  # The transform may be decreasing.
        return pd.DataFrame(table, self.row_labels, ORIGINAL_COLUMNS.copy(), copy=False)

    def _values(self, name: str, values: Any) -> Array:
        if isinstance(values, pd.Series):
            values = pd.Series(self._rows.align(values, name)).astype("Float64")
            values = values.to_numpy(float, na_value=np.nan)
        try:
            values = np.asarray(values, dtype=float)
            return np.broadcast_to(values, np.broadcast_shapes(values.shape, (len(self),)))
        except (TypeError, ValueError) as error:
            raise DataError(
                f"{name} must be numbers that broadcast against the {len(self):,} rows."
            ) from error

    def _row_by_row(self, values: Array, compute: Callable[..., Array]) -> Array:
        """compute(u, noise, origin, value), for every value and the row that it belongs to."""
        layers = values.reshape(-1, len(self)) if values.size else np.empty((0, len(self)))
        out = np.full(layers.shape, np.nan)
        for batch, u, origin in self._coordinates():
            for run in spans(len(layers), u.size, 2**20):
                wanted = layers[run, batch.where]
                layer, row = np.nonzero(~np.isnan(wanted + batch.noise))
                found = np.full(wanted.shape, np.nan)
                found[layer, row] = compute(
                    u[row], batch.noise[row], origin[row], wanted[layer, row]
                )
                out[run, batch.where] = found
        return out.reshape(values.shape)

    def logpdf(self, y: Any) -> Array:
        """The log density of each row's response, taken alone."""
        logpdf = self._posterior.logpdf
        return self._row_by_row(self._values("y", y), lambda u, s, at, y: logpdf(u, s, y - at))

    def pdf(self, y: Any) -> Array:
        return np.exp(self.logpdf(y))

    def cdf(self, y: Any) -> Array:
        cdf = self._posterior.cdf
        return self._row_by_row(self._values("y", y), lambda u, s, at, y: cdf(u, s, y - at))

    def ppf(self, q: Any) -> Array:
        """Quantiles of each row's response."""
        levels = self._values("q", q)
        if ((levels < 0) | (levels > 1)).any():
            raise ShrinkError("q must be between 0 and 1.")

        def quantile(u: Array, noise: Array, origin: Array, q: Array) -> Array:
            ends = (q == 0) | (q == 1)
            inner = np.where(ends, 0.5, q)
            level = inner[0] if len(q) and (inner == inner[0]).all() else inner
            found = self._solver.solve(u, noise, [level], levels.size)[0]
            return np.where(ends, np.copysign(np.inf, q - 0.5), found + origin)

        return self._row_by_row(levels, quantile)

    def _responses(self, y: Any) -> Array:
        y = self._values("y", y)
        if y.shape != (len(self),) or np.isinf(y).any():
            raise DataError(f"y must hold one finite value for each of the {len(self):,} rows.")
        return y

    def joint_logpdf(self, y: Any) -> float:
        """The log density of all the responses together, over the rows with nothing missing."""
        triangle = stack(self._batches(), len(self._posterior.params), self._responses(y))
        return joint_logpdf(self._posterior, triangle) if triangle.rows else np.nan

    def _draw(self, size: Any, random_state: Any) -> tuple[np.random.Generator, Array, Array]:
        if not all(isinstance(n, int | np.integer) and n >= 0 for n in np.ravel(size)):
            raise ShrinkError(f"size must be a whole number of draws, not {size!r}.")
        if isinstance(random_state, np.random.RandomState):
            random_state = random_state.randint(2**31, size=4)
        rng = np.random.default_rng(random_state)
        return rng, *self._posterior.draw(int(np.prod(size)), rng)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        """Joint draws of the responses, of shape (size, rows), or (rows,) for just one."""
        shape = () if size is None else size
        rng, params, sigma = self._draw(shape, random_state)
        out = np.full((len(sigma), len(self)), np.nan)
        for batch in self._batches():
            out[:, batch.where] = (
                params @ batch.x.T + batch.offset + self._errors(batch, sigma, rng)
            )
        return out.reshape(*np.atleast_1d(shape).astype(int), len(self))

    def _errors(self, batch: Batch, sigma: Array, rng: np.random.Generator) -> Array:
        return rng.standard_normal((len(batch.x), len(sigma))).T * np.outer(sigma, batch.noise**0.5)

    def __repr__(self) -> str:
        return f"Prediction of {len(self):,} rows, with 95% intervals\n{self.summary_frame()}"

    def _repr_html_(self) -> str:
        table = self.summary_frame().to_html(max_rows=20, float_format="{:.4g}".format)
        return f"<p>Prediction of {len(self):,} rows, with 95% intervals</p>{table}"
