"""The unit-free scaling on which the adaptive and ridge priors rest."""

import numpy as np

from ..linear.aliasing import TOLERANCE, lengths
from ..linear.triangle import triangular
from .canonical import Axes, Canonical


def standard_axes(canonical: Canonical) -> Axes:
    """The principal axes of the shrunk columns, once each term has been given unit variance.

    For numeric columns, the variances are the eigenvalues L of their correlation matrix. A
    factor's level effects are exchangeable, whatever its coding, and a rare level is not scaled
    up. A constant that is itself shrunk is an axis of its own, and the rest are centred.
    """
    r, constant = canonical.r, canonical.constant
    if constant is not None:
        constant = constant / np.linalg.norm(r @ constant)
        means = (r @ constant) @ r
        r = r - np.outer(r @ constant, means)

    # A column that does not vary has no spread to be scaled by, and so its size must do.
    spread, total_weight = lengths(r), np.linalg.norm(canonical.ls.ones)
    size = np.where(canonical.size > 0, canonical.size, total_weight)
    scale, groups = 1 / np.where(spread > TOLERANCE * size, spread, size), canonical.groups
    if constant is None and not groups:
        return canonical.axes(scale)

    root = np.diag(scale)
    for columns, block, pure in groups:
        block = triangular(block.T).T
        length = total_weight if pure else np.linalg.norm(r[:, columns] @ block)
        if length > TOLERANCE * size[columns].max():
            root[np.ix_(columns, columns)] = 0.0
            root[np.ix_(columns, columns[: block.shape[1]])] = block / length

    if constant is not None:
        root = np.c_[constant, root - np.outer(constant, means @ root)]
    return canonical.axes(root)
