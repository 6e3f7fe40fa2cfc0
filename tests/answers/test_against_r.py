"""Under the flat prior, the values of emmeans 2.0.4 and marginaleffects 0.32.0, after:

d <- na.omit(read.csv("datasets/penguins.csv", na.strings = c("", "NA")))
fit <- lm(body_mass_g ~ species * sex + factor(year) + species:log(bill_length_mm) +
          poly(flipper_length_mm, 2), d)
w <- lm(body_mass_g ~ species * sex + bill_depth_mm, d, weights = year - 2006)
"""

import pytest
from numpy.testing import assert_allclose

from bayeshrink import ShrinkOLS, datasets

PENGUINS = datasets.load("penguins")


@pytest.fixture(scope="module")
def res():
    terms = "species * sex + factor(year) + species:log(bill_length_mm)"
    formula = f"body_mass_g ~ {terms} + poly(flipper_length_mm, 2)"
    return ShrinkOLS.from_formula(formula, PENGUINS, prior="flat").fit()


def agree(table, expected, rtol=1e-8):
    """Each row is an estimate, its standard error, and perhaps its bounds."""
    for columns in (
        ["estimate", "se", "lower", "upper"],
        ["ols", "ols_se", "ols_lower", "ols_upper"],
    ):
        assert_allclose(table[columns[: len(expected[0])]], expected, rtol)


def test_emmeans(res):
    # emmeans(fit, "species")
    expected = [
        [4027.806694, 65.08167141, 3899.764690, 4155.848698],
        [3709.921986, 80.77916534, 3550.996655, 3868.847318],
        [4636.700211, 68.53405223, 4501.865976, 4771.534446],
    ]
    agree(res.means("species", average="levels"), expected)
    # emmeans(fit, "sex", at = list(flipper_length_mm = 210, year = 2008))
    table = res.means("sex", at={"flipper_length_mm": 210, "year": 2008}, average="levels")
    agree(table, [[4115.996458, 54.17651184], [4497.232260, 54.54051068]])


def test_emmeans_contrasts(res):
    # contrast(emmeans(fit, "species", by = "sex"), "revpairwise", adjust = "none")
    expected = {
        ("female", "Chinstrap - Adelie"): [-119.4749297, 99.41960558, 2.303590616e-01],
        ("female", "Gentoo - Adelie"): [619.2329845, 108.61408618, 2.704002892e-08],
        ("female", "Gentoo - Chinstrap"): [738.7079141, 96.58400520, 2.406404191e-13],
        ("male", "Chinstrap - Adelie"): [-516.2944845, 124.30142273, 4.203926357e-05],
        ("male", "Gentoo - Adelie"): [598.5540504, 117.28687977, 5.734356290e-07],
        ("male", "Gentoo - Chinstrap"): [1114.8485350, 150.35174793, 1.098656981e-12],
    }
    table = res.contrasts("species", by="sex", compare="pairwise", average="levels")
    assert list(table.index) == list(expected) and table.index.names == ["sex", "species"]
    assert_allclose(table[["estimate", "se", "pvalue"]], list(expected.values()), 1e-8)


def test_emtrends(res):
    # emtrends(fit, "species", var = "bill_length_mm", delta.var = 1e-6)
    expected = [[16.56781208, 9.699052186], [28.35293328, 15.66594876], [31.36313091, 13.220437635]]
    agree(res.slopes("bill_length_mm", by="species", average="levels"), expected, 1e-7)


def test_marginaleffects(res):
    """Each with numderiv = "richardson". Its slopes are two-point differences."""
    # avg_predictions(fit, variables = "species")
    expected = [[4025.973201, 62.71882146], [3702.257431, 86.9107257], [4629.697155, 65.37886661]]
    agree(res.means("species"), expected, 1e-7)
    # avg_comparisons(fit, variables = "sex", by = "species")
    expected = [[520.4019653, 58.82540045], [123.5824105, 96.38451752], [499.7230313, 73.33251058]]
    agree(res.contrasts("sex", by="species"), expected, 1e-7)
    # avg_slopes(fit, variables = "bill_length_mm", by = "sex")
    expected = [[24.88745574, 7.547449005], [22.96617186, 6.950701265]]
    agree(res.slopes("bill_length_mm", by="sex"), expected, 1e-6)
    # avg_slopes(fit, variables = "flipper_length_mm")
    agree(res.slopes("flipper_length_mm"), [[21.06729038, 3.1015621]], 1e-6)


def test_a_weighted_fit_counts_each_row_once():
    formula, weights = "body_mass_g ~ species * sex + bill_depth_mm", PENGUINS.year - 2006
    res = ShrinkOLS.from_formula(formula, PENGUINS, prior="flat", weights=weights).fit()
    # emmeans(w, "sex")
    expected = [[3942.372835, 27.80894361], [4395.573303, 29.09574297]]
    agree(res.means("sex", average="levels"), expected)
    # avg_comparisons(w, variables = "species")
    agree(res.contrasts("species"), [[22.34182729, 43.38894816], [1755.164146, 71.7535672]], 1e-6)
