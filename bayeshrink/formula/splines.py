"""R's natural cubic splines."""

import numpy as np

from ..arrays import Array


def natural_basis(x: Array, inner: Array, low: float, high: float, intercept: bool) -> Array:
    """The cubic B-splines with no curvature at `low` and `high`, and straight beyond them.

    The columns are R's: those of the complete Q, in the QR of the two constraints, that follow
    the first two.
    """
    from scipy.interpolate import BSpline

    knots = np.sort(np.r_[[low] * 4, inner, [high] * 4])
    each = np.eye(len(knots) - 4)[:, 0 if intercept else 1 :]
    curvature = BSpline(knots, each, 3)([low, high], nu=2)
    splines = BSpline(knots, each @ np.linalg.qr(curvature.T, mode="complete")[0][:, 2:], 3)
    inside = np.clip(x, low, high)
    basis, (beyond,) = splines(inside), (x != inside).nonzero()
    basis[beyond] += (x - inside)[beyond, None] * splines(inside[beyond], nu=1)
    return basis


def moved_inside(inner: Array, low: float, high: float) -> Array:
    """Ties can put a quantile on a boundary. R moves it an eighth of the way to the next knot."""
    inner = inner.copy()
    for edge, nearest in ((low, np.min), (high, np.max)):
        if (on_edge := inner == edge).any():
            if on_edge.all():
                raise ValueError(f"ties put all its knots at {edge:g}. Pass knots=")
            inner[on_edge] += (nearest(inner[~on_edge]) - edge) / 8
    return inner
