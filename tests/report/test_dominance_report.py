from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from bayeshrink import Ridge, ShrinkMeans, Stein, Targeted, datasets


def words(report):
    assert max(map(len, str(report).splitlines())) <= 80
    return " ".join(str(report).split())


def test_the_strict_sizes_match_the_closed_form(fit_crime):
    report = fit_crime(sigma=2).dominance()
    gain, risk = (5 - 2) / 2 * np.log(2), 6 / 2 * np.log(2)
    assert report.table().iloc[0].tolist() == pytest.approx([gain, gain / risk])
    text = words(report)
    assert text.index("Most that can be gained 1.04 50.0%") < text.index("dominates (by theorem)")
    assert "Worst loss none Minimax risk (least squares) 2.08" in text
    assert "joint predictive density" in text and "normal linear model" in text


def test_the_decision_comes_first_and_the_advice_last(crime, fit_crime):
    res = fit_crime(data=crime[::2])
    report = res.dominance(crime[1::2])
    text = words(report)
    order = ["Theorem 4.1", "Expected gain", "Largest plausible loss", "Worst loss", "Verdict"]
    assert sorted(order, key=text.index) == order and text.endswith(f"Advice: {report.advice}")
    assert report.expected_gain.equals(res.expected_gain(crime[1::2]))


def test_a_plausible_loss_that_matters_comes_with_its_place_and_a_remedy(crime, fit_crime):
    res, new = fit_crime(data=crime[9:21], sigma=2), crime[8:9]
    report = res.dominance(new)
    text = words(report)
    assert "for this new row" in text and "Verdict: not dominant" in text
    assert f"Worst loss {report.worst_excess:.3g}" in text
    assert f"lie {report.worst_signal:.3g} standard errors" in text
    assert report.plausible_loss.share > 0.01 and report.plausible_loss_params is not None
    assert "with_prior(Targeted(new_data))" in report.advice
    assert "Targeted" not in res.with_prior(Targeted(new)).dominance(new).advice


def test_a_loss_that_the_data_rule_out_changes_no_advice(crime, fit_crime):
    report = fit_crime(sigma=0.2).dominance(crime[:1])
    assert report.verdict == "not dominant" and report.plausible_excess < report.worst_excess / 10
    assert "negligible" in report.advice and "compare_priors()" in report.advice
    assert "Targeted" not in words(report)


def test_a_clear_gain_is_kept(fit_crime):
    assert fit_crime(sigma=10).dominance().advice.startswith("Keep this prior")


def test_a_fixed_ridge_penalty_has_no_worst_case(fit_crime):
    text = words(fit_crime(prior=Ridge(1e4), sigma=2).dominance())
    assert "Worst loss unbounded" in text and 'with_prior("stein")' in text


@pytest.mark.parametrize(
    "options, verdict, evidence",
    [
        ({"sigma": 2, "toward": "0"}, "dominates", "paper"),
        ({"sigma": 2, "toward": "urban", "prior": Stein(1)}, "dominates", "derived"),
        (
            {"sigma": 2, "terms": "urban + white + poverty + C(single > 25)"},
            "dominates",
            "numerical",
        ),
        ({}, "dominates", "numerical"),
        ({"sigma": 2, "prior": "adaptive"}, "dominates", "numerical"),
        ({"prior": "flat"}, "equal", "derived"),
        ({"prior": Stein(4)}, "undetermined", "none"),
        ({"prior": Stein(1, [1, 2, 3, 4, 5])}, "undetermined", "none"),
        ({"prior": Targeted(datasets.load("statecrime")[:25])}, "undetermined", "none"),
        ({"prior": "ridge"}, "undetermined", "none"),
        ({"prior": Ridge(1)}, "not dominant", "derived"),
    ],
)
def test_fresh_rows_claim_only_what_is_known(fit_crime, options, verdict, evidence):
    report = fit_crime(**options).dominance()
    assert (report.fresh_rows, report.fresh_evidence) == (verdict, evidence)
    assert "For fresh rows" in words(report)


def test_normal_means_have_no_rows_to_speak_of():
    report = ShrinkMeans([5, -9, 30, 2], 1.0).fit().dominance()
    assert report.fresh_rows is None and "rows" not in words(report)
    assert "compare_priors" not in report.advice and "toward=" in report.advice


def test_least_squares_equals_itself(fit_crime):
    assert "because the prior is flat" in words(fit_crime(prior="flat").dominance())


def test_finding_no_loss_is_not_called_safe(fit_crime):
    report = replace(fit_crime().dominance(), verdict="undetermined")
    assert report.minimax is None
    assert "Worst loss none found" in words(report) and "found no loss" in words(report)


def test_a_notebook_shows_the_same_words_as_text(fit_crime):
    report = replace(fit_crime(sigma=2).dominance(), prior="<script>")
    shown = " ".join(ElementTree.fromstring(report._repr_html_()).itertext())
    assert shown.split() == words(report).split()


def test_the_targeted_prior_is_tried_before_it_is_recommended(crime, fit_crime):
    res, new = fit_crime(data=crime[1::2]), crime[::2]
    first, second = (r.dominance(new) for r in (res, res.with_prior(Targeted(new))))
    left = f"{second.plausible_loss.share:.1%}"
    assert first.advice.count("Targeted") == 1 and left in first.advice
    assert "Targeted" not in second.advice


def test_no_impossible_gain_is_promised(crime, fit_crime):
    far = crime[:1].assign(urban=900)
    reports = [fit_crime(data=crime[i : i + 9], sigma=50).dominance(far) for i in range(8)]
    assert max(r.expected_gain.share for r in reports) > 1
    assert all(r.possible_gain.share < 1 for r in reports)
