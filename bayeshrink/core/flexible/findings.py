"""What the rows show that the formula missed, and how large each added piece is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices
from ..hierarchy.component import hierarchy_of
from ..hierarchy.tables import Share, dense_share
from ..noise import tables
from ..noise.drivers import Mean
from ..noise.estimate import SKEW, Noise
from ..noise.fit import NoiseModel
from ..posterior.posterior import Posterior
from .added import Added
from .inputs import TermDrivers

_ODDS = 10.0  # A finding's Bayes factor must be this many times the number of candidates.
_SLIGHT = 0.1  # A piece under this share of the noise's scale, or of its log, costs 0.005 nats.
_HEAVY = 12.0  # Tails are heavy if the degrees of freedom are surely under this.
_SKEWED = 3.3  # In standard errors: once in a thousand by chance.


class Finding(NamedTuple):
    """
    Attributes:
        kind: "bend", "product", "kernel"; "rise", "fall" or "change" in the noise; "tails", "skew".
        terms: Their names. For the noise, none stands for the mean.
        size: For the tails, their degrees of freedom; for the skew, its sign.
    """

    kind: str
    terms: tuple[str, ...] = ()
    size: float = np.nan


class Missed(NamedTuple):
    """The findings; and the leave-one-out gain over the formula under ridge, in nats a row."""

    findings: list[Finding]
    gain: float
    gain_se: float


def findings(posterior: Posterior, added: Added, noise: Noise, model: NoiseModel) -> list[Finding]:
    """Those about the mean, clearest first, and then those about the noise."""
    names, found = [term.name for term in added.inputs.terms], []
    for i in _supported_pieces(posterior, added):
        piece = added.pieces[i]
        found.append(Finding(piece.kind, tuple(names[j] for j in piece.terms)))
    for terms, at, direction in _supported_drivers(noise, model):
        slope = direction * noise.mode[at[0]]
        steady = abs(slope) >= np.abs(noise.mode[at]).max()  # It is not outweighed by a bend.
        found.append(Finding(("rise" if slope > 0 else "fall") if steady else "change", terms))
    if not noise.law.normal:
        median, _, upper = tables.degrees(noise, 0.05)
        if upper < _HEAVY and not model.heavy:
            found.append(Finding("tails", size=median))
        if noise.mode[SKEW] ** 2 > _SKEWED**2 * noise.covariance[SKEW, SKEW]:
            found.append(Finding("skew", size=float(np.sign(noise.mode[SKEW]))))
    return found


def added_shares(posterior: Posterior, added: Added, alpha: float) -> list[Share]:
    """Each bend, each product that is supported, the other products together, and the kernel."""
    names, supported = [t.name for t in added.inputs.terms], _supported_pieces(posterior, added)
    rows: dict[tuple[str, str], list[int]] = {}
    for i, (kind, terms, _) in enumerate(added.pieces):
        own = ":".join(names[j] for j in terms)
        name = {"bend": f"bend in {own}", "kernel": "all terms together"}.get(kind)
        if kind != "copy":
            rows.setdefault(
                (name or (own if i in supported else "other products"), kind), []
            ).append(i)
    return [_share(posterior, added, *key, pieces, alpha) for key, pieces in rows.items()]


def driver_shares(noise: Noise, model: NoiseModel, alpha: float) -> list[Share]:
    """For the terms that the noise is found to depend on."""
    found = []
    for terms, at, direction in _supported_drivers(noise, model):
        if terms:
            at = at[:1] if direction else at
            step = (direction or 1.0) * tables.typical_step(noise, at)
            found.append(tables.factor(noise, f"noise by {terms[0]}", at, step, alpha))
    return found


def _share(
    posterior: Posterior, added: Added, name: str, kind: str, pieces: list[int], alpha: float
) -> Share:
    """Of what the pieces add beyond straight lines in their own terms."""
    hierarchy, runs = hierarchy_of(posterior), added.runs
    terms = {j for i in pieces for j in added.pieces[i].terms or range(len(added.inputs.terms))}
    own, lines = (np.r_[tuple(runs[i] for i in chosen)] for chosen in (pieces, sorted(terms)))
    totals, start = hierarchy.system.totals, hierarchy.axes.shape[1]
    gram = totals.gram[start:, start:] / totals.weight
    cross = gram[np.ix_(lines, own)]
    straight = cross.T @ np.linalg.lstsq(gram[np.ix_(lines, lines)], cross, rcond=1e-8)[0]
    bent = gram[np.ix_(own, own)] * (1 + 1e-9) - straight
    return dense_share(posterior, name, kind, posterior.p + own, alpha, bent)


def _supported_pieces(posterior: Posterior, added: Added) -> list[int]:
    """The kernel can imitate the rest, and so is credited only with what they leave."""
    hierarchy, runs = hierarchy_of(posterior), added.runs
    system, mode = hierarchy.system, hierarchy.nodes.mode[None]
    solved = system.solve(mode)
    unit = np.sqrt(system.noise(solved.misfit)[0])
    precision = system.variances.dense.at(mode[:, system.variances.parts[0]])[0][0]
    spread = unit / np.sqrt(np.where(precision > 0, precision, np.nan))
    width, covariance = len(system.origin), unit**2 * solved.covariance[0]
    pieces = [i for i, piece in enumerate(added.pieces) if piece.kind != "copy"]
    at = [hierarchy.axes.shape[1] + np.r_[runs[i]] for i in pieces]
    last = sum(added.pieces[i].kind == "kernel" for i in pieces)
    chosen = _forward(solved.mean[0, :width], covariance, spread, at, last)
    noise = unit * np.sqrt(system.totals.rows / system.totals.weight)
    sizes = (_share(posterior, added, "", "", [pieces[i]], 0.5).size for i in chosen)
    return [pieces[i] for i, size in zip(chosen, sizes, strict=True) if size > _SLIGHT * noise]


class _Feature(NamedTuple):
    terms: tuple[str, ...]
    at: Indices
    direction: float  # The sign with which its first column follows a number; 0 for a factor.


def _supported_drivers(noise: Noise, model: NoiseModel) -> Iterator[_Feature]:
    features = []
    for driver, at in tables.positions(noise):
        if isinstance(driver, Mean) and not model.follows_mean:
            features.append(_Feature((), at, 1.0))
        elif isinstance(driver, TermDrivers):
            features += [
                _Feature((term.name,), at[driver.owner == i], driver.inputs.direction(i))
                for i, term in enumerate(driver.inputs.terms)
                if term.simple
            ]
    for i in _forward(noise.mode, noise.covariance, noise.spread, [f.at for f in features], 0):
        at = features[i].at
        if noise.mode[at] @ noise.gram[np.ix_(at, at)] @ noise.mode[at] > (1.5 * _SLIGHT) ** 2:
            yield features[i]


def _forward(
    mean: Array, covariance: Array, spread: Array, groups: Sequence[Indices], last: int
) -> list[int]:
    """Groups of coefficients, taken one at a time while a Bayes factor is convincing: (13).

    The posterior is normal, from independent priors with these spreads. The `last` groups are
    tried only after the others.
    """
    if not groups:
        return []
    at = np.concatenate(groups)
    owner = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    precision = np.linalg.inv(covariance[np.ix_(at, at)] / np.outer(spread[at], spread[at]))
    pull = precision @ (mean[at] / spread[at])

    def evidence(i: int) -> float:
        own, mine = precision[np.ix_(owner == i, owner == i)], pull[owner == i]
        return float(mine @ np.linalg.solve(own, mine) - np.linalg.slogdet(own)[1]) / 2

    chosen = []
    for left in map(list, np.split(np.arange(len(groups)), [len(groups) - last])):
        while left and evidence(best := max(left, key=evidence)) > np.log(_ODDS * len(groups)):
            mine = owner == best
            regression = np.linalg.solve(precision[np.ix_(mine, mine)], precision[mine]).T
            pull = pull - regression @ pull[mine]
            precision = precision - regression @ precision[mine]
            chosen.append(int(best))
            left.remove(best)
    return chosen
