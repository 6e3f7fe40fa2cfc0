"""The model given r, which is conjugate: its evidence, coefficients and their derivatives.

Arrays have a leading axis of nodes, so that a small model pays Python's overhead only once.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...arrays import Array, spans
from ...progress import progress
from ..linear.cholesky import cholesky, inverses
from .elimination import Eliminated
from .scales import Variances, runs_of
from .totals import Totals

# Each diagonal total grows by this share of itself, which is more than its rounding error. The
# equations then stay positive definite, however large a variance is.
JITTER = 1e-12
_TINY = 1e-295  # Stands in for a sum of squares of zero.
_SPARSE = 0.05  # The share of nonzero entries below which sparse products are the quicker.


class Factored(NamedTuple):
    """Equations (2) and (3) at some nodes."""

    log_evidence: Array
    misfit: Array  # S.
    factor: Array  # The Cholesky factor of A, bordered by the response.
    reference: Array  # The coefficients from which the response is measured.


class Solved(NamedTuple):
    """The posterior of the retained coefficients at some nodes: N(mean, s^2 covariance)."""

    r: Array
    log_evidence: Array
    misfit: Array
    mean: Array
    covariance: Array
    residual: Array  # The weights on the columns and the response that give the residuals.

    def take(self, nodes: slice) -> "Solved":
        return Solved(*(part[nodes] for part in self))


@dataclass(frozen=True)
class System:
    """The retained coefficients are the dense coordinates, and all pools' but the eliminated one.

    Attributes:
        totals: Their response is y less the fit at `origin`, so that it keeps its digits.
        origin: Dense coordinates, near least squares'.
    """

    totals: Totals
    variances: Variances
    origin: Array
    sigma: float | None

    def with_totals(self, other: Totals, sign: int = 1) -> "System":
        return replace(self, totals=self.totals.merge(other, sign))

    def repeated(self, coordinate: int, count: int) -> "System":
        """With `count` of a dense coordinate that the rows do not see."""
        times = np.ones(len(self.origin), np.intp)
        times[coordinate] = count
        at, dense = np.repeat(np.arange(len(times)), times), self.variances.dense
        dense = dense._replace(
            floor=dense.floor[at], offset=dense.offset[at], loadings=dense.loadings[at]
        )
        totals = self.totals.mixed(np.eye(len(times) + 1)[:, [*at, -1]])
        return System(totals, replace(self.variances, dense=dense), self.origin[at], self.sigma)

    @cached_property
    def largest(self) -> int | None:
        """The pool to eliminate."""
        sizes = [len(sums.own) * len(sums.counts) for sums in self.totals.pools]
        return int(np.argmax(sizes)) if sizes else None

    @cached_property
    def retained(self) -> dict[int, slice]:
        """Where each other pool's effects lie, a run for each level."""
        others = {i: sums for i, sums in enumerate(self.totals.pools) if i != self.largest}
        sizes = [len(sums.own) * len(sums.counts) for sums in others.values()]
        return dict(zip(others, runs_of(sizes, len(self.origin)), strict=True))

    @cached_property
    def width(self) -> int:
        return max([len(self.origin), *(at.stop for at in self.retained.values())])

    @cached_property
    def df(self) -> float:
        return self.totals.rows - int(np.isinf(self.variances.dense.floor).sum())

    @cached_property
    def cost(self) -> float:
        """Of the evidence at one node, roughly, in nanoseconds."""
        own = 2000 + 12 * self.width**2 + self.width**3 / 80
        return own + (self.eliminated.cost if self.eliminated else 0.0)

    @cached_property
    def _dense(self) -> Any:
        """Where the totals' dense columns and response lie."""
        return np.r_[: len(self.origin), self.width]

    def _level_blocks(self, pool: int) -> tuple[Any, Any]:
        """The index of a retained pool's diagonal blocks: levels by effects by effects."""
        at = np.r_[self.retained[pool]].reshape(-1, len(self.totals.pools[pool].own))
        return at[:, :, None], at[:, None, :]

    @cached_property
    def gram(self) -> Array:
        """Of the retained columns and the response."""
        totals, gram = self.totals, np.zeros((self.width + 1, self.width + 1))
        gram[np.ix_(self._dense, self._dense)] = totals.gram
        for i, at in self.retained.items():
            cross = totals.pools[i].cross.transpose(2, 0, 1).reshape(-1, len(self._dense))
            gram[at, self._dense], gram[self._dense, at] = cross, cross.T
            gram[self._level_blocks(i)] = totals.pools[i].own.transpose(2, 0, 1)
            for j in self.retained.keys() - {i}:
                rows, columns, values = totals.overlap(i, j)
                gram[at.start + rows, self.retained[j].start + columns] = values
        np.fill_diagonal(gram, gram.diagonal() * (1 + JITTER) + _TINY)
        return gram

    @cached_property
    def eliminated(self) -> Eliminated | None:
        if self.largest is None:
            return None
        counts, own, cross = self.totals.pools[self.largest]
        q = len(own)
        own = own * (1 + JITTER * np.eye(q)[:, :, None])
        if not self.retained:
            return Eliminated(own, list(cross))
        overlaps = [self.totals.overlap(i, self.largest) for i in self.retained]
        starts = [at.start for at in self.retained.values()]
        rows = np.concatenate([o.rows + start for o, start in zip(overlaps, starts, strict=True)])
        level, effect = np.divmod(np.concatenate([o.columns for o in overlaps]), q)
        values, shape = np.concatenate([o.values for o in overlaps]), (self.width + 1, len(counts))
        if len(values) + cross.size > _SPARSE * q * np.prod(shape) or np.prod(shape) < 1e5:
            whole = np.zeros((q, *shape))
            whole[:, self._dense], whole[effect, rows, level] = cross, values
            return Eliminated(own, list(whole))
        place = sparse.eye_array(self.width + 1, format="csr")[:, self._dense]
        return Eliminated(
            own,
            [
                sparse.csr_array((values[mine], (rows[mine], level[mine])), shape)
                + place @ sparse.csr_array(dense)
                for mine, dense in zip(effect == np.arange(q)[:, None], cross, strict=True)
            ],
        )

    def batches(self, nodes: int) -> Iterator[slice]:
        """Runs of nodes whose work arrays stay in the cache."""
        cells = (self.width + 1) ** 2
        if self.eliminated:
            cells += self.eliminated.own[0].size * (self.width + 1)
        return progress(spans(nodes, cells, 2**17), "Integrating", "nodes", nodes, _length)

    def evidence(self, r: Array) -> tuple[Array, Array]:
        """The log evidence and S at each node."""
        found = [self.factor(r[run])[:2] for run in self.batches(len(r))]
        log_evidence, misfit = map(np.concatenate, zip(*found, strict=True))
        return log_evidence, misfit

    def log_posterior(self, r: Array) -> tuple[Array, Array]:
        """The log density of r at each node, up to a constant; and S."""
        log_evidence, misfit = self.evidence(r)
        return log_evidence + self.variances.log_density(r).sum(axis=1), misfit

    def solve(self, r: Array) -> Solved:
        found = [self._solve(r[run]) for run in self.batches(len(r))]
        if len(found) == 1:
            return found[0]
        return Solved(*map(np.concatenate, zip(*found, strict=True)))

    def factor(self, r: Array) -> Factored:
        dense, m = self.variances.dense, self.width
        precision = dense.at(r[:, : len(dense.start)])[0]
        roots = self.variances.roots(r)
        half_log_det = np.log(precision[:, np.isfinite(dense.floor)]).sum(axis=1) / 2
        for sums, root in zip(self.totals.pools, roots, strict=True):
            half_log_det -= len(sums.counts) * _log_diagonal(root).sum(axis=1)

        if self.eliminated and self.largest is not None:
            level_roots = self.eliminated.roots(precision_of(roots[self.largest]))
            a = self.gram - self.eliminated.products(level_roots[0, :1])
            for effect in range(1, len(level_roots)):
                a -= self.eliminated.products(level_roots[effect, : effect + 1])
            half_log_det += np.log(level_roots.diagonal().prod(axis=2)).sum(axis=1)
        else:
            a = np.repeat(self.gram[None], len(r), axis=0)

        # Measured from a rough posterior mean, S is no small difference of large numbers.
        k = np.arange(len(self.origin))
        information = self.gram[k, k]
        reference = self.origin * (information / (information + precision))
        shift = self.origin - reference
        border = a[:, m] + np.einsum("kj,kji->ki", shift, a[:, : len(k)])
        border[:, m] += (shift * border[:, k] + precision * reference**2).sum(axis=1)
        border[:, k] -= precision * reference
        a[:, m], a[:, :, m] = border, border
        a[:, k, k] += precision
        for i in self.retained:
            a[:, *self._level_blocks(i)] += precision_of(roots[i])[:, None]

        factor = cholesky(a)
        misfit = factor[:, m, m] ** 2
        half_log_det -= _log_diagonal(factor)[:, :m].sum(axis=1)
        log_evidence = half_log_det + self.log_likelihood(misfit, self.df)
        return Factored(log_evidence, misfit, factor, reference)

    def _solve(self, r: Array) -> Solved:
        m, k = self.width, len(self.origin)
        log_evidence, misfit, factor, reference = self.factor(r)
        covariance, mean = inverses(factor[:, :m, :m], factor[:, m, :m])
        residual = np.c_[-mean, np.ones(len(mean))]
        residual[:, :k] += self.origin - reference
        mean[:, :k] += reference
        return Solved(r, log_evidence, misfit, mean, covariance, residual)

    def log_likelihood(self, misfit: Array, df: Any) -> Array:
        """The part of the log evidence that depends on S."""
        return -df / 2 * np.log(misfit) if self.sigma is None else -misfit / (2 * self.sigma**2)

    def noise(self, misfit: Array, df: Any = None) -> Array:
        """s^2, as each node estimates it."""
        if self.sigma is None:
            return misfit / (self.df if df is None else df)
        return np.full(misfit.shape, self.sigma**2)

    def second_moments(self, solved: Solved, roots: list[Array], signal: Any) -> list[Array]:
        """For each pool, the sum over levels of Cov(u) / s^2 + signal u u', at each node."""
        found, m = {}, self.width
        signal = np.reshape(signal, (-1, 1, 1))
        for i, at in self.retained.items():
            u = solved.mean[:, at].reshape(len(solved.mean), -1, len(self.totals.pools[i].own))
            spread = solved.covariance[:, *self._level_blocks(i)].sum(axis=1)
            found[i] = spread + signal * (u.swapaxes(1, 2) @ u)
        if self.eliminated and self.largest is not None:
            level_roots = self.eliminated.roots(precision_of(roots[self.largest]))
            inverse = np.einsum("cakl,cbkl->abkl", level_roots, level_roots)
            u = self.eliminated.effects(level_roots, solved.residual).swapaxes(0, 1)
            moment = inverse.sum(axis=3).transpose(2, 0, 1) + signal * (u @ u.swapaxes(1, 2))
            for a, b in zip(*np.tril_indices(len(inverse)), strict=True):
                products = self.eliminated.products(inverse[a], None if a == b else inverse[b])
                moment[:, a, b] += np.einsum("kij,kij->k", products[:, :m, :m], solved.covariance)
                moment[:, b, a] = moment[:, a, b]
            found[self.largest] = moment
        return [found[i] for i in range(len(found))]


def _length(run: slice) -> int:
    return run.stop - run.start


def precision_of(roots: Array) -> Array:
    inverse: Any = np.linalg.inv(roots)
    return inverse.swapaxes(1, 2) @ inverse


def _log_diagonal(matrices: Array) -> Array:
    return np.log(matrices.diagonal(axis1=1, axis2=2))
