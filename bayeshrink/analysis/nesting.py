"""Whether one model is a special case of another, fitted to the same responses."""

import numpy as np

from ..arrays import Array
from ..core.fit import Fit
from ..core.linear.aliasing import lengths
from ..core.linear.least_squares import LeastSquares
from ..core.linear.triangle import Triangle
from ..core.structure import Structure
from ..errors import ShrinkError
from ..sample.sample import Sample
from . import statistics

_SAME = 1e-9  # Two passes over the same numbers agree far better than this, in any order.


def nested_f(big: Sample, fit: Fit, small: Sample, restricted: Fit) -> tuple[float, float, int]:
    """Least squares' F, its p-value, and its first degrees of freedom."""
    if _extras(fit) != _extras(restricted):
        raise ShrinkError(
            "An F test compares ordinary terms, so the two models must have the same pooled terms, "
            "curves and noise. To judge those, compare the log scores of loo()."
        )
    _require_nested(big, small)
    df = big.ls.rank - small.ls.rank
    if statistics.is_classical(fit) or not fit.has_ols:
        return *statistics.f_against(fit, small.ls.rss, df), df
    if not _shares_its_columns(big, small):
        raise ShrinkError(
            "With robust or approximate errors, the restricted model's columns must be among the "
            "full model's. Otherwise state the restriction to f_test()."
        )
    kept = [big.design.names.index(small.design.names[j]) for j in small.ls.aliasing.kept]
    return *statistics.wald_f(fit, statistics.beyond(fit, big.ls.x[:, kept])), df


def _extras(fit: Fit) -> tuple[object, ...]:
    problem = fit.problem
    terms = problem.terms.structure if problem.structured else Structure()
    return (
        {t.name for t in terms.pooled},
        {t.name for t in terms.curves},
        problem.noise,
        problem.variance,
    )


def _require_nested(big: Sample, small: Sample) -> None:
    a, b = big.ls, small.ls
    if a.rank <= b.rank:
        raise ShrinkError("The restricted model must have fewer coefficients than this one.")
    if a.n != b.n:
        raise ShrinkError(
            f"The two models must be fitted to the same rows, but have {a.n:,} and {b.n:,}. "
            "Drop the rows with a missing value in either, and fit both again."
        )
    if not _shares_its_columns(big, small):
        _require_nested_rows(big, small)


def _shares_its_columns(big: Sample, small: Sample) -> bool:
    """Whether the small model's columns, response and weights have the same totals in the big."""
    position = {name: j for j, name in enumerate(big.design.names)}
    if not position.keys() >= set(small.design.names):
        return False
    columns = [position[name] for name in small.design.names]
    a = np.c_[big.ls.x[:, columns], big.ls.y, big.ls.ones]
    b = np.c_[small.ls.x, small.ls.y, small.ls.ones]
    # Cross products lose the digits of a response far from zero, so RSS is compared too.
    again = LeastSquares(Triangle.empty(a.shape[1]).add(np.array(a, order="F")), len(columns))
    return bool(
        (np.abs(a.T @ a - b.T @ b) <= _SAME * np.outer(lengths(a), lengths(b))).all()
        and np.isclose(again.rss, small.ls.rss, _SAME**0.5, 0)
    )


def _require_nested_rows(big: Sample, small: Sample) -> None:
    """One random mean of the small model lies in the big one's span only if all of them do."""
    if big.source is None or small.source is None:
        raise ShrinkError(
            "The restricted model's response, rows, weights or columns are not the full model's. "
            "Whether it is nested all the same cannot be told without the training rows."
        )
    rows, (index, other) = big.training(), (each.training().index for each in (big, small))
    order = np.arange(len(index))
    if not index.equals(other) and other.is_unique and index.isin(other).all():
        order = other.get_indexer(index)
    size = small.ls.size[: small.ls.p]
    params = np.random.default_rng(0).uniform(1, 2, len(size)) / np.where(size > 0, size, 1.0)
    observed, noise, mean = _by_row(small, params * (small.ls.size[small.ls.p] or 1.0))[:, order]
    own_observed, own_noise, own_offset = _by_row(big, np.zeros(big.ls.p))
    if not np.allclose(observed, own_observed, 0, _SAME * np.abs(observed).max()):
        raise ShrinkError("The two models must be fitted to the same response, in the same rows.")
    if not np.allclose(noise, own_noise, _SAME, 0):
        raise ShrinkError("The two models must be fitted with the same weights on their rows.")

    triangle = Triangle.empty(big.ls.p + 2)
    for block in rows.blocks():
        probe = np.c_[block.x, (mean - own_offset)[block.where], np.ones(len(block))]
        triangle = triangle.add(np.array(probe, order="F"))
    left = LeastSquares(triangle, big.ls.p)
    if np.sqrt(left.rss) > _SAME * left.size[left.p]:
        raise ShrinkError(
            "The restricted model is not nested in this one: it has a term or an offset that this "
            "one cannot express. To compare other models, use the log scores of loo()."
        )


def _by_row(sample: Sample, params: Array) -> Array:
    """Each row's response, its noise variance, and its mean under these coefficients."""
    out = np.empty((3, sample.ls.n))
    for block in sample.training().blocks():
        out[:, block.where] = block.y + block.offset, block.noise, block.x @ params + block.offset
    return out
