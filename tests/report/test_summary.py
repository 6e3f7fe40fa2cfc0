import csv
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from bayeshrink import ShrinkMeans, ShrinkOLS, Targeted, datasets
from bayeshrink.report.text import number, percent


def words(results):
    """The summary without its line breaks, once it is known to fit the page."""
    text = str(results.summary())
    assert max(map(len, text.splitlines())) <= 80
    return " ".join(text.split())


def page(markup):
    return ElementTree.fromstring(f"<div>{markup}</div>")


def test_every_format_holds_the_shrunken_and_the_least_squares_numbers(crime, fit_crime):
    res = fit_crime(prior="ridge")
    ols = smf.ols(res.model.formula, crime).fit()
    expected = np.c_[res.params, res.credible_int(0.1), ols.params, ols.conf_int(0.1), ols.pvalues]
    summary = res.summary(alpha=0.1)
    html_rows = page(summary.as_html()).iter("tr")
    formats = {
        summary.as_text(): [line.split() for line in summary.as_text().splitlines()],
        summary.as_csv(): csv.reader(io.StringIO(summary.as_csv())),
        summary.as_html(): [[cell.text for cell in row] for row in html_rows],
        summary.as_latex().replace("\\", ""): [
            line.replace("\\", "").strip().split(" & ") for line in summary.as_latex().splitlines()
        ],
    }
    for text, rows in formats.items():
        shown = [row[1:] for row in rows if row and row[0] in res.params.index]
        assert_allclose(np.array(shown, dtype=float), expected, rtol=1e-3, atol=5e-4)
        assert "Shrunken, 90% credible" in text and "OLS, 90% confidence" in text


@pytest.mark.parametrize(
    "options, phrase",
    [
        ({}, "5 coefficients were shrunk toward zero, by 1.5% on average"),
        ({}, "Left unshrunk: 'Intercept'."),
        ({}, "51 training rows, this fit dominates least squares (on numerical evidence)"),
        ({"sigma": 2}, "dominates least squares (by theorem)"),
        ({"sigma": 2}, "P>|z|"),
        ({"prior": "adaptive"}, "this fit dominates"),
        ({"prior": "ridge"}, "not guaranteed to dominate"),
        ({"prior": "ridge", "terms": "poverty"}, "1 coefficient was shrunk"),
        ({"prior": "flat"}, "Nothing was shrunk, because the prior is flat."),
        ({"prior": "flat", "center": {"white": 1}}, "center has no effect"),
        ({"terms": "poverty"}, "fewer than three"),
        ({"terms": "poverty + urban"}, "That includes the intercept"),
        ({"toward": "poverty"}, "Left unshrunk: 'Intercept', 'poverty'."),
        ({"center": {"single": 0.5}}, "toward the given center"),
        ({"toward": "white", "center": {"white": 1}}, "center has no effect on 'white'"),
        ({"terms": "0 + C(urban > 50) + white + single"}, "Left unshrunk: the overall level."),
        ({"terms": "white + single + urban + I(2 * urban)"}, "no coefficient: 'I(2 * urban)'"),
        ({"terms": "urban + I(2 * urban)", "prior": "ridge"}, "no coefficient by OLS"),
        ({"weights": "urban"}, "51 (weighted)"),
    ],
)
def test_the_notes_say_what_was_done(fit_crime, options, phrase):
    assert phrase in words(fit_crime(**options))


def test_notes_on_the_rows(crime, fit_crime):
    holed = crime.assign(white=crime.white.mask(crime.index < 2))
    assert "2 rows were dropped for missing values" in words(fit_crime(data=holed))
    exact = words(fit_crime(data=crime.assign(murder=2 * crime.poverty)))
    assert "because the fit is exact" in exact and "only rounding error" in exact
    assert "at its target" in words(fit_crime(prior=Targeted(crime[40:])))
    assert "effective dimension of" in words(fit_crime(prior=Targeted(crime[:2])))


def test_normal_means_are_not_described_as_rows():
    text = words(ShrinkMeans([1, 0.2, -1, 2], 1.0).fit())
    assert "For a new draw with the same covariance" in text and "rows" not in text


def test_least_squares_is_left_out_where_it_does_not_exist(wide):
    meats = datasets.load("tecator").drop_duplicates().iloc[[*range(20), 0]]
    repeated = ShrinkOLS.from_formula("fat ~ . - water - protein", meats, prior="ridge").fit()
    for text in map(words, [wide, repeated]):
        assert "too few distinct rows" in text
        assert "nan" not in text and "P>|t|" not in text


@pytest.mark.parametrize("unit", [1e-30, -1e-12, 1e6, 1e12, -1e30])
def test_any_units_keep_three_digits(crime, fit_crime, unit):
    res = fit_crime(data=crime.assign(murder=crime.murder * unit))
    shown = re.search(r" poverty (\S+)", words(res))[1]
    assert float(shown) == pytest.approx(res.params["poverty"], rel=5e-3, abs=0)


def test_long_names_are_wrapped_and_kept_whole(crime):
    y, x = "y" * 100, "x" * 200
    data = crime.rename(columns={"murder": y, "urban": x})
    text = words(ShrinkOLS.from_formula(f"{y} ~ {x} + white", data).fit()).replace(" ", "")
    assert x in text and y in text


def test_names_stay_text_in_html(hostile):
    assert hostile._repr_html_() == hostile.summary()._repr_html_()
    tree = page(hostile._repr_html_())
    assert {e.tag for e in tree.iter()} == {
        "div",
        "table",
        "caption",
        "thead",
        "tr",
        "th",
        "td",
        "p",
    }
    assert {"<script>alert(1)</script>", "<b>$y^$</b>"} <= set(tree.itertext())


def test_names_stay_text_in_latex(hostile):
    text = hostile.summary().as_latex()
    assert r"\textbackslash{}input\{x\} \& 5\% \$a\_b\textasciicircum{}\$ & " in text
    assert not re.search(r"(?<!\\)[$%_#^<>]|\\input", text)
    assert text.count(r"\begin{tabular}") == 2


def test_names_stay_text_in_csv(hostile):
    rows = {row[0]: row for row in csv.reader(io.StringIO(hostile.summary().as_csv())) if row}
    assert len(rows["'=SUM(A1,B1)"]) == len(rows[r"two\nlines"]) == 8


def test_levels_stay_text(crime, fit_crime):
    data = crime.assign(g=np.resize(["!", "<i>&", "a_b"], len(crime)))
    summary = fit_crime("g + white", data, toward="g", prior="ridge").summary()
    assert "g[T.<i>&]" in set(page(summary.as_html()).itertext())
    assert "a_b" not in summary.as_latex()


def test_extra_text_reaches_every_format(fit_crime):
    summary = fit_crime().summary()
    summary.add_extra_txt(["My own note."])
    for text in summary.as_text(), summary.as_html(), summary.as_latex(), summary.as_csv():
        assert "My own note." in text


def test_a_prediction_shows_its_rows_in_a_notebook(crime, fit_crime):
    prediction = fit_crime().get_prediction(crime[:2].set_axis(["<i>", "b"]))
    cells = set(page(prediction._repr_html_()).itertext())
    assert {"<i>", "obs_ci_upper", f"{prediction.predicted_mean[0]:.4g}"} <= cells


def test_numbers():
    values = [0.0, -0.0, 0.99999999, -46.871, 0.03521, 0.004991, 1234567.8, 1.234e-12, np.nan]
    expected = ["0", "0", "1.000", "-46.87", "0.0352", "0.00499", "1234568", "1.23e-12", "nan"]
    assert list(map(number, values)) == expected
    assert list(map(percent, [0, 0.4251, -0.011, 2e-4])) == ["0.0%", "42.5%", "-1.1%", "0.02%"]
