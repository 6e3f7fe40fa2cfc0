"""The triangle, however its rows arrive, against one QR decomposition of them all."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayeshrink.core.linear.cholesky import cholesky, inverses
from bayeshrink.core.linear.least_squares import LeastSquares
from bayeshrink.core.linear.triangle import Triangle


def rows(levels, order, shift, seed=0):
    """A constant, a factor's dummies with a level that never occurs, two numbers and y."""
    rng = np.random.default_rng(seed)
    codes = np.r_[np.arange(levels), rng.zipf(1.4, 3000) % levels]
    codes = np.sort(codes) if order == "sorted" else rng.permutation(codes)
    x = np.c_[
        np.ones(len(codes)), np.eye(levels + 1)[codes, 1:], rng.normal(shift, 1, (len(codes), 2))
    ]
    return np.c_[x, x @ rng.normal(size=x.shape[1]) + rng.normal(size=len(x))]


@pytest.mark.parametrize("shift", [0, 300, 1e6])
@pytest.mark.parametrize("order", ["sorted", "shuffled"])
@pytest.mark.parametrize("levels, size", [(5, 300), (80, 30), (80, 400), (80, 5000), (300, 700)])
def test_chunks_give_the_fit_of_the_whole(levels, size, order, shift):
    a = rows(levels, order, shift)
    triangle = Triangle.empty(a.shape[1])
    for start in range(0, len(a), size):
        triangle = triangle.add(a[start : start + size].copy(order="F"))
    ls, used = LeastSquares(triangle, a.shape[1] - 1), a.any(axis=0)
    r = np.linalg.qr(a[:, used], mode="r")
    assert ls.aliasing.aliased.tolist() == [levels]
    assert_allclose(ls.rss, r[-1, -1] ** 2, rtol=1e-8)
    slopes = np.linalg.solve(r[:-1, :-1], r[:-1, -1])[1:]
    assert_allclose(ls.params[used[:-1]][1:], slopes, atol=1e-11 * (1 + shift))


@pytest.mark.parametrize("unit", [1e-140, 1e140])
def test_extreme_units_lose_no_digits(unit):
    a = rows(5, "shuffled", 0)
    a = a[:, a.any(axis=0)]
    scale = np.where(np.arange(a.shape[1]) == 5, unit, 1.0)
    found = Triangle.empty(a.shape[1]).add(np.asfortranarray(a * scale)).r / scale
    assert_allclose(abs(found), abs(np.linalg.qr(a, mode="r")), atol=1e-10)


@pytest.mark.parametrize("size", [1, 24, 77, 510])
def test_stacked_inverses(size):
    rng = np.random.default_rng(size)
    x, border = rng.normal(size=(2, size, 2 * size)), rng.normal(size=(2, size))
    a = x @ x.swapaxes(1, 2)
    factors = np.tril(cholesky(a.copy()))
    inverse, solution = inverses(factors, border)
    assert_allclose(inverse, np.linalg.inv(a), atol=1e-10)
    assert_allclose(np.einsum("kji,kj->ki", factors, solution), border, atol=1e-10)
