"""The predictive distribution of some rows, as users hold it."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Indices, reserve, spans, tails
from ..core.block import Block
from ..core.posterior.component import Projection
from ..core.posterior.posterior import Posterior
from ..data.frames import COPY_LIMIT
from ..errors import DataError, ShrinkError
from ..formula.expression import Expression
from ..formula.inverse import inverse_of
from ..sample.rows import Rows

SUMMARY_COLUMNS = pd.Index(
    ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper", "obs_ci_lower", "obs_ci_upper"]
)
ORIGINAL_COLUMNS = pd.Index(["median", "obs_ci_lower", "obs_ci_upper"])


class Prediction:
    """The exact predictive distribution, with one row for each input row, in order.

    A row is NaN where an input is missing. As in statsmodels and scipy, frames carry the input's
    index and everything else is an array. Values given as a Series are aligned by label; others
    broadcast against the rows.

    Attributes:
        row_labels: The input's index.
    """

    def __init__(self, posterior: Posterior, rows: Rows, response: Expression) -> None:
        self._posterior, self._response, self.row_labels = posterior, response, rows.index
        self._rows = rows.held() if len(self) * posterior.p <= COPY_LIMIT else rows
        self._mean = self._rows.means(posterior)

    def __len__(self) -> int:
        return len(self.row_labels)

    def _projections(self) -> Iterator[tuple[Block, Projection]]:
        return ((block, self._posterior.predict(block)) for block in self._rows.blocks())

    def _table(self, width: int, columns: Callable[[Block, Projection], Any]) -> Array:
        """`width` values for each row, from one pass."""
        out = np.full((width, len(self)), np.nan)
        for block, projection in self._projections():
            out[:, block.where] = columns(block, projection)
        return out.T

    def _quantiles(self, levels: list[float], obs: bool, block: Block, of: Projection) -> Array:
        if not obs or block.weights is None:
            return of.quantiles(np.arange(len(block)), levels, obs, len(self)) + block.offset
        out, rows = np.full((len(levels), len(block)), np.nan), np.flatnonzero(block.weights > 0)
        out[:, rows] = of.quantiles(rows, levels, obs, len(self))
        return out + block.offset

    @property
    def predicted_mean(self) -> Array:
        return self._mean.copy()

    @property
    def se_mean(self) -> Array:
        """The posterior standard error of each row's mean, in the t-scale convention of `bse`."""
        return self._table(1, lambda _, projection: projection.variance(obs=False))[:, 0] ** 0.5

    @property
    def se_obs(self) -> Array:
        """The same for a new response."""
        return self._table(1, lambda _, projection: projection.variance(obs=True))[:, 0] ** 0.5

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Array:
        """Equal-tailed intervals for each row's mean or, with obs=True, for a new response."""
        if not isinstance(obs, bool | np.bool_):
            raise ShrinkError(f"obs must be True or False, not {obs!r}. Pass alpha by name.")
        return self._table(2, partial(self._quantiles, tails(alpha), obs))

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The mean, its standard error, and both kinds of interval."""
        levels = tails(alpha)

        def columns(block: Block, of: Projection) -> list[Array]:
            mean, obs = (self._quantiles(levels, each, block, of) for each in (False, True))
            return [self._mean[block.where], np.sqrt(of.variance(obs=False)), *mean, *obs]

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
        quantiles = self._table(3, partial(self._quantiles, [0.5, *tails(alpha)], True))
        if inverse is not None:
            _require_monotone(inverse, *quantiles[~np.isnan(quantiles[:, 0]), 1:].T)
        table = np.array((inverse or inverse_of(self._response))(quantiles), dtype=float)
        table[:, 1:].sort(axis=1)  # The transform may be decreasing.
        return pd.DataFrame(table, self.row_labels, ORIGINAL_COLUMNS.copy(), copy=False)

    def _values(self, name: str, values: Any) -> Array:
        column = isinstance(values, pd.DataFrame) and values.shape[1] == 1
        if column or isinstance(values, pd.Series):
            values = pd.Series(self._rows.align(values, name)).astype("Float64")
            values = values.to_numpy(float, na_value=np.nan)
        try:
            values = np.asarray(values, dtype=float)
            if name == "y" and values.shape == (len(self), 1):  # A column of responses.
                values = values[:, 0]
            return np.broadcast_to(values, np.broadcast_shapes(values.shape, (len(self),)))
        except (TypeError, ValueError) as error:
            raise DataError(
                f"{name} must be numbers that broadcast against the {len(self):,} rows."
            ) from error

    def _row_by_row(self, values: Array, compute: Callable[..., Array]) -> Array:
        """compute(projection, rows, values, offsets), for every value that is not missing."""
        reserve(values.size, "The result")
        layers = values.reshape(-1, len(self)) if values.size else np.empty((0, len(self)))
        out = np.full(layers.shape, np.nan)
        for block, projection in self._projections():
            offset = np.broadcast_to(block.offset, len(block))
            for run in spans(len(layers), block.x.size, 2**20):
                wanted = layers[run, block.where]
                layer, row = np.nonzero(~np.isnan(wanted + block.noise))
                found = np.full(wanted.shape, np.nan)
                found[layer, row] = compute(projection, row, wanted[layer, row], offset[row])
                out[run, block.where] = found
        return out.reshape(values.shape)

    def logpdf(self, y: Any) -> Array:
        """The log density of each row's response, taken alone."""
        return self._row_by_row(self._values("y", y), lambda of, i, y, at: of.logpdf(i, y - at))

    def pdf(self, y: Any) -> Array:
        return np.exp(self.logpdf(y))

    def cdf(self, y: Any) -> Array:
        return self._row_by_row(self._values("y", y), lambda of, i, y, at: of.cdf(i, y - at))

    def ppf(self, q: Any) -> Array:
        """Quantiles of each row's response."""
        levels = self._values("q", q)
        if ((levels < 0) | (levels > 1)).any():
            raise ShrinkError("q must be between 0 and 1.")

        def quantile(of: Projection, rows: Indices, q: Array, offset: Array) -> Array:
            ends = (q == 0) | (q == 1)
            inner = np.where(ends, 0.5, q)
            level = inner[0] if len(q) and (inner == inner[0]).all() else inner
            found = of.quantiles(rows, [level], True, levels.size)[0]
            return np.where(ends, np.copysign(np.inf, q - 0.5), found + offset)

        return self._row_by_row(levels, quantile)

    def joint_logpdf(self, y: Any) -> float:
        """The log density of all the responses together, over the rows with nothing missing."""
        y = self._values("y", y)
        if y.shape != (len(self),) or np.isinf(y).any():
            raise DataError(f"y must hold one finite value for each of the {len(self):,} rows.")
        return self._rows.joint_logpdf(self._posterior, y)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        """Joint draws of the responses, of shape (size, rows), or (rows,) for just one."""
        shape = () if size is None else size
        count, rng = draws_wanted(shape, random_state)
        reserve(count * (len(self) + self._posterior.p), f"{count:,} draws")
        draws, out = self._posterior.component.draw(count, rng), np.full((count, len(self)), np.nan)
        for block, responses in self._rows.drawn(self._posterior, draws, rng):
            out[:, block.where] = responses
        return out.reshape(*np.atleast_1d(shape).astype(int), len(self))

    def __repr__(self) -> str:
        return f"Prediction of {len(self):,} rows, with 95% intervals\n{self.summary_frame()}"

    def _repr_html_(self) -> str:
        table = self.summary_frame().to_html(max_rows=20, float_format="{:.4g}".format)
        return f"<p>Prediction of {len(self):,} rows, with 95% intervals</p>{table}"


def _require_monotone(inverse: Callable[[Array], Array], low: Array, high: Array) -> None:
    """Quantiles carry over only through a function that never turns back within the interval."""
    rises, falls, undefined = np.zeros((3, len(low)), bool)
    with np.errstate(all="ignore"):
        values = (np.asarray(inverse(low + t * (high - low)), float) for t in np.linspace(0, 1, 33))
        for before, after in pairwise(values):
            rises, falls = rises | (after > before), falls | (after < before)
            undefined = undefined | np.isnan(before) | np.isnan(after)
    if len(bad := np.flatnonzero((rises & falls) | undefined)):
        raise ShrinkError(
            f"inverse turns back, jumps or is undefined within the interval of {len(bad):,} "
            f"row(s), such as {low[bad[0]]:.4g} to {high[bad[0]]:.4g}, so it gives no interval "
            "for them. Clip its argument to where the transform can reach, as in "
            "lambda v: 1 / np.maximum(v, 0), or apply it to draws from rvs()."
        )


def draws_wanted(size: Any, random_state: Any) -> tuple[int, np.random.Generator]:
    if not all(isinstance(n, int | np.integer) and n >= 0 for n in np.ravel(size)):
        raise ShrinkError(f"size must be a whole number of draws, not {size!r}.")
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4)
    return math.prod(np.ravel(size).tolist()), np.random.default_rng(random_state)
