"""The unit-free scaling on which the adaptive and ridge priors rest: equation (11).

A priori each term of the formula adds the same variance to the mean of a row.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ...arrays import Array, Indices
from ..linear.aliasing import TOLERANCE, lengths
from ..structure import Group
from .canonical import Axes, Canonical

_DENSE_CELLS = 2**20  # A root this small is quicker dense, however many zeros it has.


def standard_axes(canonical: Canonical) -> Axes:
    """For numeric columns, the variances are the eigenvalues L of their correlation matrix."""
    return canonical.axes(standard_root(canonical))


def standard_root(canonical: Canonical) -> Any:
    """A root of the shrunk coefficients' prior covariance.

    A numeric column is divided by its spread. A factor's level effects are exchangeable, whatever
    its coding, and a rare level is not scaled up. A constant that is itself shrunk is an axis of
    its own, and the rest are centred.
    """
    r, constant = canonical.r, canonical.constant
    if constant is not None:
        constant = constant / np.linalg.norm(r @ constant)
        means = (r @ constant) @ r
        r = r - np.outer(r @ constant, means)

    # A column that does not vary has no spread to be scaled by, and so gets no variance.
    spread, total_weight = lengths(r), np.linalg.norm(canonical.ls.ones)
    scale = np.divide(1, spread, np.zeros(len(spread)), where=spread > TOLERANCE * canonical.size)

    blocks, groups = [], canonical.terms.groups
    for group, (rows, block) in zip(groups, _on_shrunk_columns(canonical, groups), strict=True):
        scale[np.isin(canonical.columns, group.columns[: group.own])] = 0.0
        length = total_weight if group.pure else np.linalg.norm(r[:, rows] @ block)
        rounding = TOLERANCE * np.linalg.norm(canonical.size[rows] @ np.abs(block))
        if len(rows) and (group.pure or length > rounding):
            blocks.append((rows, block / length))
    if constant is None and not blocks:
        return scale

    root = _assembled(scale, blocks)
    if constant is not None:
        centring = sparse.csr_array(constant[:, None]) @ sparse.csr_array((means @ root)[None])
        root = sparse.hstack([constant[:, None], root - centring], format="csr")
    return root.toarray() if np.prod(root.shape) <= max(_DENSE_CELLS, 4 * r.size) else root


def _on_shrunk_columns(
    canonical: Canonical, groups: Sequence[Group]
) -> Iterator[tuple[Indices, Array]]:
    """Each group's rows among the shrunk columns, and its root on them.

    A column that was left out, as a repeat of others, passes its share of the root on to them.
    """
    ls, fold = canonical.ls, None
    for columns, _, root, _ in groups:
        present = np.isin(columns, canonical.columns)
        if not canonical.full_rank or (present | np.isin(columns, canonical.free)).all():
            yield np.searchsorted(canonical.columns, np.array(columns)[present]), root[present]
            continue
        if fold is None:  # Every column's coefficients on the shrunk ones.
            axes = canonical.axes()
            fold = axes.coefficients @ (ls.x @ canonical.basis(axes)[:, canonical.p0 :]).T @ ls.x
        yield np.arange(canonical.d), fold[:, columns] @ root


def _assembled(scale: Array, blocks: list[tuple[Indices, Array]]) -> Any:
    """A sparse root, with a column for each scale that is not zero, and then the blocks'."""
    own = np.flatnonzero(scale)
    rows, values, counts = [own], [scale[own]], [np.ones(len(own), np.intp)]
    for at, block in blocks:
        rows.append(np.tile(at, block.shape[1]))
        values.append(block.T.ravel())
        counts.append(np.full(block.shape[1], len(at)))
    starts = np.cumsum(np.concatenate([[0], *counts]))
    entries = np.concatenate(values), np.concatenate(rows), starts
    return sparse.csc_array(entries, (len(scale), len(starts) - 1))
