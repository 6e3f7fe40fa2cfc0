"""Each row's functional, and its derivative in one column, through any terms.

A term may be any function, so the derivative is numerical. Each row gets the longest one-sided
step over which formulas of the third and fourth order agree. That frees it of units, and keeps it
inside a basis's range and clear of jumps.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Indices, Mask
from ..core.block import Block
from ..core.posterior.functionals import Entries, Functionals
from ..core.posterior.posterior import Basis
from ..data.columns import Column, as_numbers, is_numbers
from ..data.frames import Chunk
from ..data.levels import Unseen
from ..errors import DataError
from ..formula.design import Design
from .variables import with_columns

# Shares of a step. They are exact in binary, and uneven so that no staircase looks straight.
_GRAIN = 1024
_NODES = np.array([229, 523, 751, 1024]) / _GRAIN
_FOURTH, _THIRD = (
    np.pad(np.linalg.inv(_NODES[:k, None] ** np.arange(1, k + 1))[0], (0, 4 - k)) for k in (4, 3)
)
_AGREEMENT = 1e-7  # Between the two formulas. The fourth order's own error is far smaller.
_NOISY = 1e-4  # This will do where a term magnifies rounding, and a shorter step is no better.
_ROUNDING = 200 * np.finfo(float).eps  # The formulas magnify a term's rounding about 50 times.
_ROUNDS = 16  # Each shortens the step 16 times.


def row_functionals(basis: Basis, block: Block) -> Functionals:
    """Each row's mean. An offset is carried as one more dense column, so that it is averaged."""
    rows = basis.rows(block)
    if not np.ndim(block.offset):
        return rows
    return Functionals(np.column_stack([rows.dense, block.offset]), rows.pooled)


def values(design: Design, basis: Basis, chunk: Chunk) -> Functionals:
    try:
        block = design.encode(chunk, labelled=False)
    except Unseen as error:  # Its remedies, after the first sentence, are for prediction.
        raise DataError(
            f"{str(error).split('. ')[0]}. Keep at= and data= to what was fitted."
        ) from None
    if block.incomplete:
        raise DataError("A term is missing in some rows at the values asked for.")
    return row_functionals(basis, block)


def derivatives(design: Design, basis: Basis, name: str, chunk: Chunk) -> Functionals:
    """To the right if it exists there, and otherwise to the left. Times count in days."""
    if (kind := design.types.get(name)) and kind.single:  # A step must not be rounded away.
        design = replace(design, types={**design.types, name: replace(kind, double=True)})
    here, line = values(design, basis, chunk), _Line.of(design, name, chunk.columns[name])
    x, start = line.ticks, _flattened(here)
    if np.isnan(x).any():
        raise DataError(f"{name!r} has no slope where it is missing. Pass the other rows as data=.")
    found, pending = np.zeros_like(start), np.ones(chunk.size, bool)
    least = np.full(chunk.size, np.inf)  # Each row's best disagreement so far.
    # One value says nothing of the units. Too long a step is put right, and too short a one is not.
    reach = max(np.abs(x).max(), 1e-3 if x.min() == x.max() else 0.0, 2**20 * line.tick)
    step, typical = 2.0 ** np.floor(np.log2(reach) - 10), np.full(start.shape[1], np.nan)
    shortest = _GRAIN * np.maximum(np.spacing(np.abs(x)), line.tick)

    def attempt(wanted: Mask, step: float) -> bool:
        """Settle the rows for which this step serves. False if a term refused some point."""
        rows = np.flatnonzero(wanted & (abs(step) >= shortest))
        if not len(rows):
            return True
        part, base = (chunk, start) if len(rows) == chunk.size else (chunk[rows], start[rows])
        try:
            moved = (with_columns(part, {name: line.moved(rows, t * step)}) for t in _NODES)
            points = [_evaluated(design, basis, each, base) for each in moved]
        except DataError:
            return False
        inside = np.all([valid for valid, _ in points], axis=0)
        (moving,) = np.any([(each != base).any(axis=0) for _, each in points], axis=0).nonzero()
        changes = np.array([each[:, moving] - base[:, moving] for _, each in points]) / step
        slope, error = np.tensordot([_FOURTH, _FOURTH - _THIRD], changes, 1)
        if inside.any():  # Against this, from its longest step, a column's small slopes are judged.
            usual = np.abs(changes[-1, inside]).mean(axis=0)
            typical[moving] = np.where(np.isnan(typical[moving]), usual, typical[moving])
        # Terms see times as fractions of a day, so those are rounded on the way in too.
        noise = np.abs(start[:, moving]).max(axis=0) + np.abs(x[rows, None] * slope) * line.tick
        excess = np.maximum(np.abs(error) - _ROUNDING * noise / abs(step), 0.0)
        size = np.maximum(np.fmax(np.abs(slope), typical[moving]), np.finfo(float).tiny)
        with np.errstate(over="ignore"):
            miss = np.where(inside, (excess / size).max(axis=1, initial=0.0), np.inf)
        better = miss < least[rows]
        found[rows[better]], least[rows[better]] = 0.0, miss[better]
        found[np.ix_(rows[better], moving)] = slope[better]
        pending[rows[miss <= _AGREEMENT]] = False
        return True

    for _ in range(_ROUNDS):
        before = least.copy()
        forward, backward = attempt(pending, step), attempt(pending, -step)
        if not (forward or backward):  # The terms' domain ends near both ends of the data.
            attempt(pending & (x <= np.median(x[pending])), step)
        pending &= (least < before) | (least > _NOISY)
        if not pending.any():
            return _unflattened(found * line.per_unit, here)
        step /= 16
    raise DataError(
        f"The model has no slope in {name!r} at {line.column[np.flatnonzero(pending)[0]]}, where a "
        f"term jumps or is infinitely steep. Use contrasts({name!r}, at=[low, high]) instead."
    )


@dataclass(frozen=True)
class _Line:
    """A column as numbers to step along. Times count whole ticks of their `unit`."""

    column: Column
    ticks: Array
    unit: Any = None
    per_unit: float = 1.0  # Ticks in a day.

    @staticmethod
    def of(design: Design, name: str, column: Column) -> "_Line":
        if is_numbers(column):
            return _Line(column, as_numbers(name, column))
        unit = design.types[name].unit or column.unit
        per_day = pd.Timedelta(days=1) / pd.Timedelta(1, unit)
        return _Line(column, as_numbers(name, column) * per_day, unit, per_day)

    @property
    def tick(self) -> float:
        return float(self.unit is not None)

    def moved(self, rows: Indices, by: float) -> Column:
        if self.unit is None:
            return self.ticks[rows] + by
        return self.column[rows] + np.timedelta64(int(by), self.unit)


def _evaluated(design: Design, basis: Basis, chunk: Chunk, base: Array) -> tuple[Mask, Array]:
    """Which rows are within every basis's range, and their functionals. The rest keep `base`."""
    block, inside = design.encode(chunk, False, unseen="nan"), np.zeros(chunk.size, bool)
    inside[block.where] = True
    if inside.all():
        return inside, _flattened(row_functionals(basis, block))
    out = base.copy(order="F")
    if len(block):
        out[inside] = _flattened(row_functionals(basis, block))
    return inside, out


def _flattened(rows: Functionals) -> Array:
    """The groups' codes come last, so that a move into another group shows as a jump."""
    codes = [np.maximum(term.codes, -1)[:, None] for term in rows.pooled]
    return (
        np.hstack([rows.dense, *(term.z for term in rows.pooled), *codes]) if codes else rows.dense
    )


def _unflattened(matrix: Array, like: Functionals) -> Functionals:
    widths = [like.dense.shape[1], *(term.z.shape[1] for term in like.pooled)]
    dense, *zs, _ = np.split(matrix, np.cumsum(widths), axis=1)
    pooled = (Entries(term.rows, term.codes, z) for term, z in zip(like.pooled, zs, strict=True))
    return Functionals(dense, tuple(pooled))
