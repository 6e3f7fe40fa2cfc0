"""What is too large, or too small, to fit. All of it is known before the rows are summed."""

from collections.abc import Sequence

from ...errors import DataError, listing
from ..structure import Structure

MOST_RETAINED = 5000  # Each node factors a dense matrix this wide, in about a second.
MOST_SUMS = 10**8  # Of levels times effects times columns: 800 MB, and about thrice that to fit.


def check_groups(structure: Structure) -> None:
    effects: dict[str, int] = {}
    for term in structure.pooled:
        if term.levels < 2:
            raise DataError(
                f"The group in {term.name} has only one level, so there is nothing to pool. "
                "Drop the term, or fit rows from more levels."
            )
        effects[term.group] = effects.get(term.group, 0) + term.levels * len(term.effects)
    check_retained(list(effects.values()), listing(sorted(effects, key=effects.__getitem__)[:-1]))


def check_retained(effects: Sequence[int], culprit: str) -> None:
    """`effects` counts each group's: its levels times its columns."""
    if (retained := sum(effects) - max(effects, default=0)) > MOST_RETAINED:
        raise DataError(
            f"Apart from the largest group, the pooled terms may have {MOST_RETAINED:,} effects "
            f"in all, and with {culprit} they have {retained:,}. Merge rare levels, or use fewer "
            "groups or slopes."
        )


def check_columns(structure: Structure, curves: Sequence[int], width: int) -> None:
    """`curves` counts each curve's columns, and `width` all the dense ones."""
    if sum(curves) > MOST_RETAINED:
        name = structure.curves[curves.index(max(curves))].name
        raise DataError(
            f"Curves may have {MOST_RETAINED:,} columns in all, and with {name} they have "
            f"{sum(curves):,}. Merge the levels of its by=, or pool slopes instead, as in (x|g)."
        )
    effects = sum(term.levels * len(term.effects) for term in structure.pooled)
    if effects * width > MOST_SUMS:
        name = max(structure.pooled, key=lambda term: term.levels).name
        raise DataError(
            f"Pooled effects times other columns may be at most {MOST_SUMS:,}, and with {name} "
            f"they are {effects:,} times {width:,}. Use fewer columns, or merge rare levels."
        )
