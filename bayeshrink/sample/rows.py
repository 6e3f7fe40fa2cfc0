"""Rows that can be read any number of times, as blocks of numbers: fitted ones, and new ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..core.block import Block, T
from ..core.linear.aliasing import Aliasing
from ..core.posterior.component import Draws
from ..core.posterior.posterior import Posterior
from ..data.frames import Chunk, aligned
from ..data.sources import InMemory, Source
from ..errors import listing, warn
from ..formula.design import Design


class Rows(ABC):
    """Each has a place in the output, which the `where` of its block gives."""

    @property
    @abstractmethod
    def index(self) -> pd.Index:
        """The label of each row of the output."""

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...

    def align(self, values: Any, name: str) -> Any:
        """One value a row. A Series goes by label, unless the rows came with none."""
        return aligned(values, self.index, name)

    def held(self) -> "Rows":
        """The same rows, read once and for all."""
        return HeldRows(self, list(self.blocks()))

    def means(self, posterior: Posterior) -> Array:
        out = np.full(len(self.index), np.nan)
        for block in self.blocks():
            out[block.where] = posterior.mean(block) + block.offset
        return out

    def joint_logpdf(self, posterior: Posterior, y: Array) -> float:
        """Of these responses, over the rows with a response and a positive weight."""

        def answered() -> Iterator[tuple[Any, Block]]:
            for block in self.blocks():
                block = replace(block, matrix=np.c_[block.x, y[block.where] - block.offset])
                block = block.take(np.flatnonzero(~np.isnan(block.y + block.noise)))
                if len(block):
                    yield posterior.basis.rows(block), block

        return posterior.component.joint_logpdf(answered())

    def drawn(self, posterior: Posterior, draws: Draws, rng: Any) -> Iterator[tuple[Block, Array]]:
        """Each block, with draws of its responses."""
        for block in self.blocks():
            rows = posterior.basis.rows(block)
            yield block, draws.means(rows) + block.offset + draws.errors(rows, block)


@dataclass(frozen=True)
class HeldRows(Rows):
    original: Rows
    kept: list[Block]

    @property
    def index(self) -> pd.Index:
        return self.original.index

    def align(self, values: Any, name: str) -> Any:
        return self.original.align(values, name)

    def blocks(self) -> Iterator[Block]:
        return iter(self.kept)


@dataclass(frozen=True)
class SourceRows(Rows):
    design: Design
    source: Source

    @abstractmethod
    def encoder(self) -> Callable[[Iterable[Chunk]], Iterator[Block]]:
        """It may be sent to another process, so it must not hold the source."""

    def align(self, values: Any, name: str) -> Any:
        return aligned(values, self.index, name, self.source.labelled)

    def blocks(self) -> Iterator[Block]:
        return self.encoder()(self.source.chunks(self.design.chunk_size))

    def fold(self, summarise: Callable[[Iterable[Block]], T], merge: Callable[[T, T], T]) -> T:
        """Summarise the blocks of each partition where it lies, and merge the summaries."""
        job = partial(_summarised, summarise, self.encoder())
        return self.source.fold(job, merge, self.design.chunk_size)


def _summarised(summarise: Callable[[Any], T], encode: Any, chunks: Iterable[Chunk]) -> T:
    return summarise(encode(chunks))


def _placed(encode: Callable[[Chunk], Block], chunks: Iterable[Chunk]) -> Iterator[Block]:
    """Blocks whose `where` counts from the first chunk. Empty ones are left out."""
    start = 0
    for chunk in chunks:
        block, whole = encode(chunk), slice(start, start + chunk.size)
        if len(block):
            where = whole if len(block) == chunk.size else start + np.r_[block.where]
            yield replace(block, where=where)
        start = whole.stop


@dataclass(frozen=True)
class TrainingRows(SourceRows):
    """The `n` rows that were fitted, with their responses. The others have no place."""

    n: int
    weights: Array | None = None  # In place of their own.

    def encoder(self) -> Callable[[Iterable[Chunk]], Iterator[Block]]:
        return partial(_placed, partial(self.design.encode, labelled=True))

    @cached_property
    def positions(self) -> Any:
        """Among the source's rows."""
        if isinstance(self.source, InMemory) and len(self.source.table) == self.n:
            return slice(None)
        return np.concatenate([np.r_[block.where] for block in super().blocks()])

    @cached_property
    def index(self) -> pd.Index:
        return self.source.index[self.positions]

    def blocks(self) -> Iterator[Block]:
        start = 0
        for block in super().blocks():
            where = slice(start, start := start + len(block))
            if start <= self.n:  # If there are more, the source has changed, and will say so.
                weights = block.weights if self.weights is None else self.weights[where]
                yield replace(block, where=where, weights=weights)


@dataclass(frozen=True)
class NewRows(SourceRows):
    """One output row for each input row. Those that cannot be predicted are in no block."""

    aliasing: Aliasing
    scored: bool = False  # They come with responses.
    unseen: str = "raise"
    idle: Aliasing | None = None  # Columns that the fit could not use, as they never varied.

    @property
    def index(self) -> pd.Index:
        return self.source.index

    def encoder(self) -> Callable[[Iterable[Chunk]], Iterator[Block]]:
        encode = partial(self.design.encode, labelled=self.scored, unseen=self.unseen)
        return partial(_screened, encode, self.design.names, self.aliasing, self.idle)


def _screened(
    encode: Callable[[Chunk], Block],
    names: list[str],
    aliasing: Aliasing,
    idle: Aliasing | None,
    chunks: Iterable[Chunk],
) -> Iterator[Block]:
    lost, moved = 0, set[int]()
    for block in _placed(encode, chunks):
        if len(aliasing.aliased):
            estimable = np.flatnonzero(aliasing.estimable(block.x))
            lost, block = lost + len(block) - len(estimable), block.take(estimable)
        if idle:
            odd = block.x[~idle.estimable(block.x)]
            usual = np.isclose(odd[:, idle.aliased], odd[:, idle.kept] @ idle.relation, atol=0)
            moved.update(idle.aliased[~usual.all(axis=0)].tolist())
        if len(block):
            yield block
    if lost:
        warn(
            f"{lost:,} new row(s) are left out: they depend on a coefficient that least "
            "squares cannot estimate from the training rows, among "
            f"{listing(names[j] for j in aliasing.aliased)}."
        )
    if moved:
        warn(
            "Some columns vary in the new rows, but never varied in the training rows: "
            f"{listing(names[j] for j in sorted(moved))}. Predictions and intervals leave out "
            "their unknown effects. Fit rows in which they vary, or state a Ridge(penalty)."
        )
