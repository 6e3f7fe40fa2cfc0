"""The terms of a model, as far as the mathematics needs to know them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..arrays import Array


class OrdinaryTerm(NamedTuple):
    """Some columns of X. The intercept has no factors, and a main effect has one."""

    name: str
    columns: list[int]
    factors: list[str]
    numeric: bool  # None of its factors is categorical.


class PooledTerm(NamedTuple):
    """Terms with the same `group` have the same levels and codes."""

    name: str  # As in "(x|g)".
    group: str
    effects: list[str]  # The names of the columns of z.
    levels: int
    correlated: bool


class CurveTerm(NamedTuple):
    """The part of a curve that is not straight. Its straight part is among the columns of X."""

    name: str  # As in "s(x, by=g)".
    inputs: list[str]
    by: list[str] | None  # The names of the levels that have a curve each.


@dataclass(frozen=True)
class Structure:
    ordinary: Sequence[OrdinaryTerm] = ()
    pooled: Sequence[PooledTerm] = ()
    curves: Sequence[CurveTerm] = ()
    variance: Sequence[str] = ()  # The names of the variance formula's columns, with no intercept.


class Group(NamedTuple):
    """A term with a factor, whose level effects are exchangeable a priori.

    Independent effects give the coefficients of `columns` the covariance root @ root.T. The first
    `own` are the term's. Any others are its margins, which its contrasts draw in. If the term is
    `pure` (it has no numeric factor), its variance is 1 when the levels are equally common.
    """

    columns: list[int]
    own: int
    root: Array
    pure: bool


class Terms(Protocol):
    """A design's columns. The default prior needs only their names; the rest can be costly."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def groups(self) -> Sequence[Group]: ...

    @property
    def structure(self) -> Structure: ...
