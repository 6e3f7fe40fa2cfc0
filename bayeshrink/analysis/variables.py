"""The data's columns as a question sees them: their levels, their means, and whom they meet."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from ..arrays import Indices
from ..data.columns import Column, Labels, as_labels, as_numbers, plain_column, unwrap
from ..data.frames import Chunk
from ..data.kinds import DATES, DURATIONS, ZONED_DATES
from ..data.levels import label_keys, positions_of
from ..errors import DataError, ShrinkError, listing, suggestion
from ..formula.design import Design, Factor
from ..formula.expression import Expression

FEW = 10  # A column of numbers with no more distinct values than this can stand for its levels.


def require_predictor(design: Design, name: Any) -> None:
    columns = design.columns(labelled=False)
    if not isinstance(name, str) or name not in columns:
        inside = [e.columns[0] for e in design.expressions(False) if e.name == name and e.columns]
        hint = f"Name the column, {inside[0]!r}." if inside else suggestion(str(name), columns)
        raise ShrinkError(f"The model has no predictor column {name!r}. {hint}")


def require_unordered(design: Design, names: Iterable[str]) -> None:
    """Refuse to set a column whose value in one row reaches the terms of others."""
    for each in design.expressions(labelled=False):
        for name in set(names).intersection(each.columns) if each.follows_order else ():
            raise ShrinkError(
                f"{name!r} cannot be set or moved row by row, because the term {each.name!r} "
                "follows the order of the rows. Compute that term as a column before the fit, "
                "or use estimate()."
            )


def own_factor(design: Design, name: str) -> Factor | None:
    """The categorical factor that is this column as it stands."""
    plain = (f for f in design.factors if f.levels is not None and f.expression.is_column)
    return next((f for f in plain if f.expression.columns == [name]), None)


def as_values(design: Design, name: str, given: Any) -> pd.Index:
    """One value of a column or several, as the column holds them. Dates may be given as text."""
    values = list(given) if is_list_like(given) else [given]
    if not values or any(is_list_like(value) or pd.isna(value) for value in values):
        raise ShrinkError(f"at= must give {name!r} a value or a list of values, none missing.")
    held = design.types.get(name)
    if held and held.kind in (DATES, ZONED_DATES, DURATIONS):
        try:
            values = [_time(value, held.kind, held.zone) for value in values]
        except (TypeError, ValueError) as error:
            raise DataError(f"{name!r} holds {held.kind}, which {values} are not.") from error
    return pd.Index(values, name=name, tupleize_cols=False)


def _time(value: Any, kind: str, zone: Any) -> Any:
    if isinstance(value, int | float):
        raise TypeError("A number has no unit.")
    if kind == DURATIONS:
        return pd.Timedelta(value)
    date = pd.Timestamp(value.to_timestamp() if isinstance(value, pd.Period) else value)
    return date.tz_convert(zone) if date.tz and zone else date.tz_localize(date.tz or zone)


def require_levels(design: Design, values: pd.Index) -> None:
    """Only a pooled group can take a level that was not fitted."""
    name = str(values.name)
    factor = own_factor(design, name)
    if factor and factor.levels and not factor.pooled:
        column, known = as_column(values), set(factor.levels)
        column = design.types[name].conform(name, column) if name in design.types else column
        if unknown := [key for key in label_keys(as_labels(column).values) if key not in known]:
            raise DataError(
                f"{name!r} has no level {listing(unknown)}. Choose from {listing(factor.levels)}."
            )


def shown(value: Any) -> str:
    """A value in a label."""
    if isinstance(value, pd.Timestamp) and value == value.normalize():
        return str(value.date())
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def as_column(values: pd.Index) -> Column:
    return plain_column(str(values.name), unwrap(values))


def with_columns(chunk: Chunk, columns: Mapping[str, Column]) -> Chunk:
    return replace(chunk, columns={**chunk.columns, **columns})


def in_order(design: Design, name: str, values: Iterable[Any], declared: Any = None) -> pd.Index:
    """Distinct values in the order of the model's levels, of their categories, or of their own."""
    values, factor = list(values), own_factor(design, name)
    order = factor.levels if factor else declared and label_keys(declared.categories.tolist())
    if not order:
        values.sort(key=lambda value: (isinstance(value, str), value))
    else:
        places = positions_of(order)
        ranks = [places.get(key, len(places)) for key in label_keys(values)]
        values = [values[i] for i in np.argsort(ranks, kind="stable")]
    return pd.Index(values, name=name, tupleize_cols=False)


def cells(columns: Sequence[Column], within: Indices) -> tuple[Indices, Indices]:
    """Split the cells `within` by the columns' values. Returns each row's, and a row of each."""
    cell = within
    for column in columns:
        codes = (column.codes if isinstance(column, Labels) else pd.factorize(column)[0]) + np.intp(
            1
        )
        cell = pd.factorize(cell * (int(codes.max()) + 1) + codes)[0]
    example = np.empty(cell.max() + 1, np.intp)
    example[cell] = np.arange(len(cell))
    return cell, example


def products(design: Design) -> list[list[Expression]]:
    """For each term that adds to the mean, of whatever kind, the factors that it depends on."""
    terms, richer = [term.factors for term in design.terms], design.richer
    if richer is not None:
        for term, pieces in zip(richer.pooled, richer.effect_pieces, strict=True):
            slopes = [i for piece in pieces for i in piece.factors]
            terms.append([*richer.groups[term.group].factors, *slopes])
        terms += [[*inputs, *([] if by is None else [by])] for inputs, by in richer.curve_factors]
    factors = [[design.factors[i] for i in term] for term in terms] + [[f] for f in design.offsets]
    return [[factor.expression for factor in term] for term in factors]


def columns_of(product: Iterable[Expression]) -> set[str]:
    return {name for each in product for name in each.columns}


@dataclass(frozen=True)
class Outline:
    """What one pass learns of a column.

    Attributes:
        distinct: Its values; for numbers and times, only until they are more than FEW.
        total, count, ends: Of numbers, or of times in days. None for labels.
    """

    distinct: frozenset[Any]
    declared: Any = None
    total: Any = None
    count: int = 0
    ends: tuple[Any, ...] = ()

    @staticmethod
    def of(name: str, column: Column) -> "Outline":
        if isinstance(column, Labels):
            return Outline(frozenset(column.present()), column.declared)
        numbers = as_numbers(name, column)
        if numbers.ndim == 2:
            return Outline(frozenset(), None, np.nansum(numbers, axis=0), len(numbers))
        known = ~np.isnan(numbers)
        column, numbers = column[known], numbers[known]
        ends = (column.min(), column.max()) if len(column) else ()
        distinct = frozenset(pd.unique(column)[: FEW + 1].tolist())
        return Outline(distinct, None, numbers.sum(), len(numbers), ends)

    def merge(self, other: "Outline") -> "Outline":
        distinct = self.distinct if self.many else self.distinct | other.distinct
        if self.total is None:
            return Outline(distinct, self.declared)
        ends = self.ends + other.ends
        ends = ends and (min(ends), max(ends))
        return Outline(distinct, None, self.total + other.total, self.count + other.count, ends)

    @property
    def many(self) -> bool:
        return self.total is not None and not 0 < len(self.distinct) <= FEW

    def mean(self) -> Any:
        mean = self.total / max(self.count, 1)
        if not (self.ends and isinstance(self.ends[0], pd.Timestamp | pd.Timedelta)):
            return mean
        first = as_numbers("", pd.array(self.ends[:1]))[0]
        return self.ends[0] + pd.Timedelta(round(86400e6 * (mean - first)), "us")
