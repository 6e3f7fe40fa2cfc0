"""Stacks of positive-definite matrices: their Cholesky factors and inverses.

numpy and scipy each have their own BLAS threads, which compete when calls alternate. So scipy's
LAPACK serves only matrices large enough to repay that.
"""

import numpy as np
from scipy.linalg import lapack

from ...arrays import Array

LARGE = 500  # Columns.
_BLOCK = 24  # Above this many, halving beats numpy's general inverse.


def cholesky(matrices: Array) -> Array:
    """The lower-triangular factors. `matrices` is used as workspace."""
    if matrices.shape[1] <= LARGE:
        return np.asarray(np.linalg.cholesky(matrices), float)
    for matrix in matrices:
        if lapack.dpotrf(matrix.T, overwrite_a=True)[1]:
            raise np.linalg.LinAlgError("Matrix is not positive definite")
    return matrices


def inverses(factors: Array, borders: Array) -> tuple[Array, Array]:
    """(L L')^-1 and L'^-1 border, for each lower-triangular L."""
    if factors.shape[1] <= LARGE:
        roots = inverse_lower(factors)
        return roots.swapaxes(1, 2) @ roots, (borders[:, None] @ roots)[:, 0]
    found, solutions = np.empty(factors.shape), np.empty(borders.shape)
    for factor, border, inverse, solution in zip(factors, borders, found, solutions, strict=True):
        upper = np.array(factor.T, order="F")
        solution[:] = lapack.dtrtrs(upper, border)[0]
        upper = lapack.dpotri(upper, overwrite_c=True)[0]
        np.add(upper, upper.T, out=inverse.T)
        np.fill_diagonal(inverse, upper.diagonal())
    return found, solutions


def inverse_lower(factors: Array) -> Array:
    """Of lower-triangular matrices on the last two axes."""
    if (size := factors.shape[-1]) <= _BLOCK:  # An upper triangle needs no pivoting.
        return np.asarray(np.linalg.inv(factors.swapaxes(-1, -2)), float).swapaxes(-1, -2)
    half, out = size // 2, np.zeros(factors.shape)
    first = out[..., :half, :half] = inverse_lower(factors[..., :half, :half])
    second = out[..., half:, half:] = inverse_lower(factors[..., half:, half:])
    out[..., half:, :half] = -second @ (factors[..., half:, :half] @ first)
    return out
