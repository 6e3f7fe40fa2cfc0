"""Fits in the real statsmodels, stargazer and maketables."""

import subprocess
import sys

import maketables
import statsmodels.formula.api as smf
from stargazer.stargazer import Stargazer
from statsmodels.iolib.summary2 import summary_col

RENDERERS = [
    lambda fits: summary_col(fits, stars=True, float_format="%.3f").as_text(),
    lambda fits: Stargazer(fits).render_latex(),
    lambda fits: Stargazer(fits).render_html(),
    lambda fits: maketables.ETable(fits).make(type="tex"),
]


def test_the_flat_prior_gives_the_table_of_statsmodels(crime, fit_crime):
    flat = fit_crime(prior="flat")
    ols = smf.ols(flat.model.formula, crime).fit()
    for render in RENDERERS:
        assert render([flat]) == render([ols])


def test_a_shrunken_fit_stands_beside_statsmodels(crime, fit_crime):
    res = fit_crime(prior="ridge")
    ols = smf.ols(res.model.formula, crime).fit()
    for render in RENDERERS:
        table = render([res, ols])
        for fit in res, ols:
            assert f"{fit.params['single']:.3f}" in table and f"({fit.bse['single']:.3f})" in table


def test_no_test_gets_no_stars(fit_crime, wide):
    for render in RENDERERS:
        table = render([wide])
        assert f"{wide.params['x_040']:.3f}" in table
        assert table.count("***") <= 1  # The legend's.
    assert "nan" not in Stargazer([fit_crime("white + I(2 * white)"), wide]).render_latex()


def test_stargazer_may_be_imported_after_the_fit():
    script = """
import sys
from bayeshrink import ShrinkOLS, datasets
res = ShrinkOLS.from_formula("TOTEMP ~ .", datasets.load("longley")).fit()
assert not {"matplotlib", "sklearn", "stargazer", "statsmodels"} & set(sys.modules)
from stargazer.stargazer import Stargazer
assert f"{res.params['YEAR']:.3f}" in Stargazer([res]).render_html()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_shrunken_estimate_gets_no_stars(fit_crime):
    res = fit_crime()
    for render in RENDERERS[1:]:
        plain, starred = (
            render([fit]).split(f"{fit.params['single']:.3f}")[1] for fit in (res, res.ols)
        )
        assert "*" in starred[:12] and "*" not in plain[:12]
