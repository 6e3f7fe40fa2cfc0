"""Check a covariance matrix that a user supplies, and factor it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import ShrinkError, listing

_ROUNDING = 1e-12  # An eigenvalue of the correlation matrix smaller than this is zero.


def by_label(name: str, value: Any, labels: Sequence[str], axes: int) -> Any:
    """Put the first axes of a Series or frame in the labels' order. A default index is in order."""
    for axis, index in enumerate(value.axes[:axes] if hasattr(value, "loc") else ()):
        position = {str(label): i for i, label in enumerate(index)}
        if position.keys() == set(labels) and len(index) == len(labels):
            value = value.take([position[label] for label in labels], axis=axis)
        elif list(index) != list(range(len(index))):
            raise ShrinkError(f"{name} must be labelled {listing(labels)}, each once.")
    return value


def as_covariance(name: str, value: Any, labels: Sequence[str]) -> Array:
    """A symmetric matrix, from a matrix, its diagonal or one variance. Labels go by name."""
    d = len(labels)
    value = by_label(name, value, labels, axes=2)
    try:
        matrix = np.array(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise ShrinkError(f"{name} must be a matrix of numbers.") from error
    if matrix.shape in ((), (d,)):
        matrix = np.diag(np.broadcast_to(matrix, d))
    if matrix.shape != (d, d):
        raise ShrinkError(
            f"{name} must have shape ({d}, {d}), for {listing(labels)}, not {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise ShrinkError(f"{name} has missing or infinite entries.")
    unit = np.sqrt(np.abs(matrix.diagonal()))
    if (np.abs(matrix - matrix.T) > 1e-8 * np.outer(unit, unit)).any():
        raise ShrinkError(f"{name} is not symmetric, so it is not a covariance matrix.")
    return (matrix + matrix.T) / 2


def semidefinite_root(name: str, matrix: Array) -> Array:
    """L of full column rank with L L' = matrix. Rank is judged on the correlations."""
    unit = np.sqrt(np.abs(matrix.diagonal()))
    divisor = np.where(unit > 0, unit, unit.max() or 1.0)
    values, vectors = np.linalg.eigh(matrix / np.outer(divisor, divisor))
    if values[0] < -100 * _ROUNDING * len(values) or matrix[unit == 0].any():
        raise ShrinkError(
            f"{name} has a negative eigenvalue, so it is not positive semi-definite, "
            "as a covariance matrix must be."
        )
    wanted = values > _ROUNDING
    return unit[:, None] * vectors[:, wanted] * np.sqrt(values[wanted])


def covariance_root(name: str, value: Any, labels: Sequence[str]) -> Array:
    """A square root of a covariance that must be positive definite."""
    root = semidefinite_root(name, as_covariance(name, value, labels))
    if root.shape[1] < len(labels):
        raise ShrinkError(f"{name} is singular, but must be positive definite.")
    return root
