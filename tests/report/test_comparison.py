import pickle

import numpy as np
import pandas as pd
import pytest

from bayeshrink.report.comparison import with_recommendation

GUARANTEES = {"flat": "equals OLS", "stein": "dominates OLS (numerical)"}


def compared(se=0.01, **means):
    """Scores with these means, any two of which differ with the standard error `se`."""
    noise = np.random.default_rng(0).normal(size=(50, len(means)))
    noise = np.linalg.qr(noise - noise.mean(axis=0))[0] * se * np.sqrt(50 * 49 / 2)
    scores = pd.DataFrame(noise + list(means.values()), columns=list(means))
    guarantees = [GUARANTEES.get(name, "none") for name in means]
    table = pd.DataFrame({"log_score": scores.mean(), "guarantee": guarantees})
    return with_recommendation(table, scores)


@pytest.mark.parametrize(
    "means, choice, reason",
    [
        ({"flat": 0, "stein": 0.05, "ridge": 0.04}, "stein", "none scores better"),
        ({"flat": 0, "stein": 0.05, "ridge": 0.065}, "stein", "leads it by 0.015 nats a row"),
        ({"flat": 0, "stein": 0.05, "ridge": 0.08}, "ridge", "(s.e. 0.01), but has no guarantee"),
        ({"flat": 0, "stein": -0.01}, "stein", "flat leads it"),
        ({"flat": 0, "stein": -0.03}, "flat", "clearly beats stein"),
        ({"flat": 0, "flexible": 0.11, "ridge": 0.1}, "ridge", "clearly beats flat"),
        ({"flat": 0, "flexible": 0.2, "ridge": 0.1}, "flexible", "clearly beats flat"),
        ({"stein": 0, "ridge": 0.015, "flexible": 0.03}, "ridge", "flexible clearly beats stein"),
        ({"flat": 0, "ridge": 0.01}, "flat", "is the simplest"),
        ({"flat": 0, "ridge": 1e-4, "se": 1e-6}, "flat", "is the simplest"),
        ({"ridge": 0}, "ridge", "No other prior"),
    ],
)
def test_the_safer_prior_is_kept_unless_another_is_clearly_better(means, choice, reason):
    table = compared(**means)
    assert table.recommended == choice and reason in table.recommendation


def test_the_recommendation_is_shown_only_while_it_holds():
    table = compared(**{"flat": 0, "<b>": 0.1})
    for same in (table, table.round(2), pickle.loads(pickle.dumps(table))):
        assert " ".join(str(same).split()).endswith(table.recommendation)
        assert "<p>Recommended: &lt;b&gt;." in same._repr_html_()
    derived = [table[:1], table.T, table.drop("<b>"), table[["log_score"]], table.assign(a=1)]
    table.loc["flat", "log_score"] = 1.0
    for other in (*derived, table, table.round(2)):
        assert "Recommended" not in str(other) + other._repr_html_()
