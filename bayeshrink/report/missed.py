"""What the formula missed, and what a model of the noise means, in plain words."""

from collections.abc import Iterator

import numpy as np

from ..core.flexible.findings import Finding, Missed
from ..core.problem import Problem

MOST_SAID = 3  # Of each kind of finding.

_VERBS = {"rise": "grows with", "fall": "falls with", "change": "varies with"}


def missed_notes(missed: Missed) -> Iterator[str]:
    yield (
        "The flexible prior adds bends, products, unequal variances and heavy tails, each shrunk "
        "toward absent. The coefficients are those that come closest to the fitted mean, and the "
        "figure for the noise is a typical row's scale."
    )
    gain = f"{missed.gain:.3f} nats a row (s.e. {missed.gain_se:.3f})"
    worth = f"Left-out rows gain {gain} over the formula alone, under ridge."
    worth = "" if np.isnan(missed.gain) else f" {worth}"
    if not missed.findings:
        diffuse = missed.gain > 2 * missed.gain_se and missed.gain > 0.01
        what = "No one thing stands out as missed" if diffuse else "Nothing was clearly missed"
        yield f"{what} by the formula.{worth}"
        return
    yield f"What the formula missed: {'; '.join(_clauses(missed.findings))}.{worth}"
    if remedies := list(dict.fromkeys(_remedies(missed.findings))):
        yield f"To say so in the model, try {_joined(remedies, len(remedies))}."


def noise_notes(problem: Problem) -> Iterator[str]:
    if problem.noise == "t":
        yield (
            "The noise is Student's t, with its degrees of freedom integrated out. The figure "
            "given for its s.d. is the t's scale."
        )
    if problem.variance is not None:
        yield (
            "The noise differs by row, and is shrunk toward equal. The figure given is a typical "
            "row's. A noise component is the factor on it for one s.d. of a number, or for a level "
            "against the reference."
        )


def _joined(items: list[str], most: int = MOST_SAID) -> str:
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _clauses(findings: list[Finding]) -> Iterator[str]:
    kinds: dict[str, list[Finding]] = {}
    for finding in findings:
        kinds.setdefault(finding.kind, []).append(finding)
    for kind, found in kinds.items():
        names = _joined([" with ".join(each.terms) or "the mean" for each in found])
        if kind == "bend":
            yield f"the effects of {names} bend" if found[1:] else f"the effect of {names} bends"
        elif kind == "product":
            yield _joined([" interacts with ".join(each.terms) for each in found])
        elif kind == "kernel":
            yield "the mean bends in several terms at once"
        elif kind == "tails":
            yield f"the tails are heavy (about {found[0].size:.0f} degrees of freedom)"
        elif kind == "skew":
            yield f"the noise is skewed to the {'right' if found[0].size > 0 else 'left'}"
        else:
            yield f"the noise {_VERBS[kind]} {names}"


def _remedies(findings: list[Finding]) -> Iterator[str]:
    """The clearest finding about the noise decides between the mean and the terms."""
    yield from [f"s({each.terms[0]})" for each in findings if each.kind == "bend"][:MOST_SAID]
    yield from [":".join(each.terms) for each in findings if each.kind == "product"][:MOST_SAID]
    if drivers := [each.terms for each in findings if each.kind in _VERBS]:
        named = " + ".join(terms[0] for terms in drivers if terms)
        yield f'variance="{named if drivers[0] else "mean"}"'
    yield from ('noise="t"' for each in findings if each.kind == "tails")
