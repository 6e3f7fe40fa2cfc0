"""Which of the formula's terms the flexible prior works on."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ...arrays import Array
from ..structure import OrdinaryTerm

# Each term is a dimension of the search, and each column is paid for in the square of the width.
MOST_TERMS = 24
MOST_COLUMNS = 60
WIDEST_TERM = 30
_CHANCE = 0.1  # That any term passes the screen, if none has an effect.


def leading(
    terms: list[OrdinaryTerm], sizes: Array, x: Array, params: Array, errors: Array
) -> list[int]:
    """Their positions, from the largest of `sizes` down.

    The largest among many terms owe that mostly to the noise, which the model would take for
    signal. So if there are too many, only those are kept whose effect is clear of chance.
    """
    order = [i for i in np.argsort(-sizes, kind="stable") if len(terms[i].columns) <= WIDEST_TERM]
    if len(order) > MOST_TERMS:
        clear = set(_screened([terms[i] for i in order], x, params, np.nan_to_num(errors)))
        order = [i for place, i in enumerate(order) if place in clear]
    chosen, width = [], 0
    for i in order:
        if width + len(terms[i].columns) <= MOST_COLUMNS:
            chosen.append(int(i))
            width += len(terms[i].columns)
    return chosen


def _screened(terms: list[OrdinaryTerm], x: Array, params: Array, errors: Array) -> Iterator[int]:
    """Forward selection. A term is tested on the errors with its own fitted effect put back."""
    columns = np.concatenate([term.columns for term in terms])
    widths = np.array([len(term.columns) for term in terms])
    owner, x, params = np.repeat(np.arange(len(terms)), widths), x[:, columns], params[columns]
    squares = np.einsum("ij,ij->j", x, x) + np.finfo(float).tiny
    waiting, critical = np.ones(len(terms), bool), special.chdtri(widths, _CHANCE / len(terms))
    for _ in range(MOST_TERMS):
        explained = np.bincount(owner, (errors @ x + squares * params) ** 2 / squares) * waiting
        best = int(np.argmax(explained / critical))
        if explained[best] <= critical[best] * (errors @ errors) / len(errors):
            return
        yield best
        own, waiting[best] = x[:, owner == best], False
        errors = errors - own @ np.linalg.lstsq(own, errors, rcond=None)[0]
