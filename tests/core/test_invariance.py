"""Seeded properties: what must not change a prediction."""

import numpy as np
import pandas as pd
import pytest
from designs import regression
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bayeshrink import ShrinkOLS
from bayeshrink.core.linear.triangle import Triangle

PRIORS = st.sampled_from(["stein", "adaptive", "ridge"])
SEEDS = st.integers(0, 10**6)


def table(formula, train, new, **options):
    return (
        ShrinkOLS.from_formula(formula, train, **options).fit().get_prediction(new).summary_frame()
    )


def with_factor(seed, n):
    levels = np.r_[list("abcd"), np.random.default_rng(seed).choice(list("aaabbcd"), n - 4)]
    return regression(seed, n, 3).assign(g=levels)


@settings(max_examples=30)
@given(SEEDS, PRIORS, st.integers(-9, 9), st.sampled_from([None, "0"]))
def test_units_do_not_matter(seed, prior, power, toward):
    train, new = with_factor(seed, 20), with_factor(seed + 1, 5)
    rescaled = (d.assign(x0=d.x0 * 10.0**power, x1=-d.x1 / 7) for d in (train, new))
    options = {"prior": prior, "toward": toward}
    assert_allclose(
        table("y ~ .", *rescaled, **options), table("y ~ .", train, new, **options), atol=1e-7
    )


@settings(max_examples=40)
@given(
    SEEDS,
    PRIORS,
    st.sampled_from(["C(g, Treatment('c'))", "C(g, Sum)", "C(g, Helmert)", "C(g, Poly)"]),
    st.sampled_from([None, "0", "x1"]),
)
def test_a_factors_coding_does_not_matter(seed, prior, coded, toward):
    train, new = with_factor(seed, 20), with_factor(seed + 1, 5)
    want = table("y ~ x0 + x1 + g", train, new, prior=prior, toward=toward)
    found = table(f"y ~ I(x0 + 50) + x1 + {coded}", train, new, prior=prior, toward=toward)
    assert_allclose(found, want, atol=1e-7)


@pytest.mark.parametrize("prior", ["stein", "adaptive", "ridge"])
def test_a_constant_in_the_span_counts_as_the_intercept(prior):
    train, new = with_factor(0, 25), with_factor(1, 5)
    want = table("y ~ g + x0 + x1", train, new, prior=prior)
    assert_allclose(table("y ~ 0 + g + x0 + x1", train, new, prior=prior), want, atol=1e-7)


@pytest.mark.parametrize("prior", ["stein", "adaptive"])
@pytest.mark.parametrize("toward, reduced", [(None, None), ("twin", "x0")])
def test_an_aliased_column_leaves_the_reduced_model(prior, toward, reduced):
    train, new = (d.assign(twin=1000 * d.x0) for d in (regression(2, 25, 5), regression(3, 5, 5)))
    want = table("y ~ . - twin", train, new, prior=prior, toward=reduced)
    assert_allclose(table("y ~ .", train, new, prior=prior, toward=toward), want, atol=1e-7)


def test_aliasing_is_found_among_large_columns_that_cancel():
    train = regression(4, 50, 2)
    start = 1.7e9 + 1e5 * train.x0
    train = train.assign(start=start, stop=start + train.x1, length=train.x1)
    assert ShrinkOLS.from_formula("y ~ start + stop + length", train).fit().aliased == ["length"]


@settings(max_examples=20)
@given(SEEDS, PRIORS, st.sampled_from([1e-6, 37.0]))
def test_row_order_and_the_unit_of_weights_do_not_matter(seed, prior, unit):
    train = with_factor(seed, 20)
    weights = pd.Series(np.linspace(0.2, 4, 20))
    plain = ShrinkOLS.from_formula("y ~ .", train, prior=prior, weights=weights).fit()
    shuffled = train.sample(frac=1, random_state=0)
    other = ShrinkOLS.from_formula("y ~ .", shuffled, prior=prior, weights=unit * weights).fit()
    assert_allclose(other.credible_int(), plain.credible_int(), atol=1e-7)


@settings(max_examples=30)
@given(SEEDS, st.lists(st.integers(0, 150), min_size=1, max_size=8), st.integers(0, 10))
def test_the_triangle_is_accurate_however_rows_arrive(seed, sizes, decades):
    """Blocks differ in size and scale, and the columns are nearly dependent."""
    rng = np.random.default_rng(seed)
    mixing = np.linalg.qr(rng.normal(size=(6, 6)))[0] * np.logspace(0, -decades, 6)[:, None]
    blocks = [rng.normal(size=(n, 6)) @ mixing * rng.choice([1, 1, 1e3]) for n in [30, *sizes]]
    added = merged = Triangle.empty(6)
    for block in blocks:
        added, merged = added.add(block.copy()), merged.merge(Triangle.empty(6).add(block.copy()))
    want = np.linalg.svd(np.vstack(blocks), compute_uv=False)
    for triangle in (added, merged):
        assert_allclose(
            np.linalg.svd(triangle.r, compute_uv=False), want, rtol=0, atol=1e-14 * want[0]
        )
