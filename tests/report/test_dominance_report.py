from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from bayeshrink import Ridge


def words(report):
    assert max(map(len, str(report).splitlines())) <= 80
    return " ".join(str(report).split())


def test_the_sizes_come_first_and_match_the_closed_form(fit_crime):
    report = fit_crime(sigma=2).dominance()
    gain, risk = (5 - 2) / 2 * np.log(2), 6 / 2 * np.log(2)
    assert report.table().iloc[0].tolist() == pytest.approx([gain, gain / risk])
    text = words(report)
    assert text.index("Most that can be gained 1.04 50.0%") < text.index("dominates (by theorem)")
    assert "Worst loss none Minimax risk (least squares) 2.08" in text
    assert "joint predictive density" in text and "normal linear model" in text
    assert "If no loss is acceptable" not in text


def test_a_loss_comes_with_its_place_and_a_remedy(crime, fit_crime):
    report = fit_crime(sigma=2).dominance(crime[:1])
    text = words(report)
    assert "for this new row" in text and "Verdict: not dominant" in text
    assert f"Worst loss {report.worst_excess:.3g}" in text
    assert f"lie {report.worst_signal:.3g} standard errors" in text
    assert "with_prior(Targeted(new_data))" in text


def test_a_fixed_ridge_penalty_has_no_worst_case(fit_crime):
    text = words(fit_crime(prior=Ridge(100), sigma=2).dominance())
    assert "Worst loss unbounded" in text and 'with_prior("stein")' in text


def test_least_squares_equals_itself(fit_crime):
    assert "because the prior is flat" in words(fit_crime(prior="flat").dominance())


def test_finding_no_loss_is_not_called_safe(fit_crime):
    report = replace(fit_crime().dominance(), verdict="undetermined")
    assert report.minimax is None
    assert "Worst loss none found" in words(report) and "If no loss is" in words(report)


def test_a_notebook_shows_the_same_words_as_text(fit_crime):
    report = replace(fit_crime(sigma=2).dominance(), prior="<script>")
    shown = " ".join(ElementTree.fromstring(report._repr_html_()).itertext())
    assert shown.split() == words(report).split()
