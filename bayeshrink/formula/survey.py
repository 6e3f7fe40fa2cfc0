"""Learn column types, statistics, transforms and levels from the training rows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..data.columns import is_missing
from ..data.frames import Chunk
from ..data.kinds import NUMBERS, ColumnType
from ..data.sources import InMemory, Source
from ..errors import DataError
from .binding import Bound
from .design import require_unordered, usable_rows, used_columns
from .expression import Expression
from .learning import learn_statistics, needs_all_rows
from .outcomes import ends, index_levels, spread
from .shapes import Shape, limit_levels, shape_of
from .transforms import Pending
from .vocabulary import is_foreign
from .witness import witness

_NUMERIC, _VECTOR = ColumnType(NUMBERS), Shape()
_SAMPLED = 128  # Rows from each of 32 chunks, on which terms that are not simple are tested.


@dataclass
class _Findings:
    """One pass's findings. Each factor has a Shape, or is Pending on a transform's statistic."""

    parsed_apart: bool
    types: dict[str, ColumnType] = field(default_factory=dict)
    factors: dict[int, Any] = field(default_factory=dict)
    samples: list[Chunk] = field(default_factory=list)  # Complete rows from some of the chunks.
    drifted: set[str] = field(default_factory=set)  # Columns whose kind differed among chunks.
    retyped: set[str] = field(default_factory=set)  # Those whose dtype did, which code can tell.
    needing_all: str | None = None  # The name of a term that needs all the rows at once.

    def merge(self, other: "_Findings") -> "_Findings":
        types, factors = dict(self.types), dict(self.factors)
        drifted, retyped = self.drifted | other.drifted, self.retyped | other.retyped
        for name, found in other.types.items():
            known = types.get(name, found)
            if known.kind != found.kind:
                drifted.add(name)
            if not known.has_dtype_of(found):
                retyped.add(name)
            types[name] = known.merge(name, found, self.parsed_apart)
        for i, found in other.factors.items():
            if type(factors.get(i)) is type(found):
                factors[i] = factors[i].merge(found)
            elif not isinstance(factors.get(i), Pending):
                factors[i] = found
        samples = self.samples + other.samples
        samples, needy = samples[:16] + samples[16:][-16:], self.needing_all or other.needing_all
        return _Findings(self.parsed_apart, types, factors, samples, drifted, retyped, needy)


def survey(
    source: Source, factors: list[Bound], missing: str
) -> tuple[list[Shape], dict[str, ColumnType]]:
    """Teach the factors' expressions, in as few passes as their nesting allows."""
    columns, in_memory = used_columns(f.expression for f in factors), isinstance(source, InMemory)
    if isinstance(source, InMemory):
        if all(_is_numeric_column(factor, source) for factor in factors):
            arrays = (source.table.arrays[factor.expression.columns[0]] for factor in factors)
            widths = [Shape(width=each.shape[1]) if each.ndim > 1 else _VECTOR for each in arrays]
            return widths, dict.fromkeys(columns, _NUMERIC)
    else:
        require_unordered(factor.expression for factor in factors)

    shapes: dict[int, Shape] = {}
    types: dict[str, ColumnType] = {}
    size, settled = min(max(2**21 // len(columns), 512), 2**15), False
    computed = set(used_columns(f.expression for f in factors if not f.expression.is_column))
    opaque = set(used_columns(f.expression for f in factors if not f.expression.is_simple))
    while len(shapes) < len(factors):
        # Contrast objects stay behind: patsy's cannot be sent to a worker.
        portable = [f if f.contrast is None else replace(f, contrast=None) for f in factors]
        look = _Look(portable, set(shapes), types, missing, settled, not in_memory)
        findings = source.fold(look, _Findings.merge, size)
        if not (types := types or findings.types):
            raise no_rows(source)
        if findings.needing_all:
            learn_statistics(source, factors, types, missing, findings.needing_all)
        settled = settled or bool(findings.needing_all) or not findings.drifted
        if findings.needing_all or findings.drifted or findings.retyped & opaque:
            continue  # Look again, with every chunk read alike.
        if not findings.samples:
            raise no_rows(source)
        for i, found in findings.factors.items():
            if shape := _concluded(factors[i], found, findings.samples, types):
                shapes[i] = shape

    for name, kind in types.items():  # Only a term's code sees categories, which may be many.
        if kind.declared is not None and name not in computed:
            types[name] = replace(kind, declared=None)
    return [shapes[i] for i in range(len(factors))], types


def _is_numeric_column(factor: Bound, source: InMemory) -> bool:
    array = source.table.arrays[factor.expression.columns[0]]
    numeric = isinstance(array, np.ndarray) and array.dtype.kind in "fiu"
    return numeric and factor.expression.is_column and not (factor.categorical or factor.pooled)


@dataclass
class _Look:
    """A pass over one partition. `settled` says that statistics are known to have been learned."""

    factors: list[Bound]
    done: set[int]
    types: dict[str, ColumnType]
    missing: str
    settled: bool
    parsed_apart: bool

    def __call__(self, chunks: Iterable[Chunk]) -> _Findings:
        expressions = [factor.expression for factor in self.factors]
        todo = {i: factor for i, factor in enumerate(self.factors) if i not in self.done}
        opaque = [each for each in expressions if not each.is_simple]
        total = _Findings(self.parsed_apart)
        for number, chunk in enumerate(chunks):
            chunk = chunk.conformed(self.types) if self.types else chunk
            found = _Findings(self.parsed_apart, {} if self.types else _types_of(chunk))
            if opaque and not self.types:  # A column with nothing but gaps has any dtype.
                found.drifted = set(used_columns(opaque)) - found.types.keys()
            if not (self.settled or number or found.drifted):
                needy = (e.name for e in opaque if needs_all_rows(e, chunk))
                found.needing_all = next(needy, None)
            if not any(each.drifted or each.needing_all for each in (total, found)):
                rows, _ = usable_rows(chunk, expressions, True, self.missing)
                if (chunk := chunk if rows is None else chunk[rows]).size:
                    self._find(found, todo, chunk)
            total = total.merge(found) if number else found
            for i, shape in total.factors.items():
                if isinstance(shape, Shape):
                    limit_levels(self.factors[i], shape)
        return total

    def _find(self, found: _Findings, todo: dict[int, Bound], chunk: Chunk) -> None:
        try:
            found.factors = {i: _finding(factor, chunk) for i, factor in todo.items()}
        except DataError:
            if self.types:
                raise
            found.drifted = set(chunk.columns)  # The fault may go once the types are known.
        found.samples = _sample(chunk, [factor.expression for factor in todo.values()])


def _types_of(chunk: Chunk) -> dict[str, ColumnType]:
    found = {name: ColumnType.of(column) for name, column in chunk.columns.items()}
    return {name: kind for name, kind in found.items() if kind}


def _finding(factor: Bound, chunk: Chunk) -> Shape | Pending:
    expression = factor.expression
    try:
        value = expression.evaluate(chunk) if expression.is_column else expression.compute(chunk)
    except Pending as pending:
        return pending.with_traceback(None)
    return shape_of(factor, value)


def _sample(chunk: Chunk, expressions: list[Expression]) -> list[Chunk]:
    """Rows spread through the chunk, with those at the ends of what the caller's functions read."""
    if all(each.is_column for each in expressions):
        return [Chunk(0, {})]
    read = used_columns(each for each in expressions if any(map(is_foreign, each.values)))
    rows = np.r_[spread(chunk.size, _SAMPLED), *(ends(chunk.columns[c]) for c in read)]
    return [chunk[np.unique(rows)].alone()]


def _concluded(
    factor: Bound, found: Shape | Pending, samples: list[Chunk], types: dict[str, ColumnType]
) -> Shape | None:
    """The factor's shape, unless it needs another pass."""
    expression = factor.expression
    if isinstance(found, Pending):
        expression.memory[found.slot].append(found.summary.result())
        row = samples[0][np.arange(1)].conformed(types)
        if not expression.is_simple or any(
            is_missing(row.columns[c])[0] for c in expression.columns
        ):
            return None
        found = _finding(factor, row)  # One row shows how many columns of numbers it gives.
        if type(found) is not Shape or found.levels is not None:
            return None
    if expression.is_column:
        return found
    foreign = any(map(is_foreign, expression.values))
    if foreign or not expression.is_simple:
        # A function that centres seems row-wise within a chunk where its input is constant.
        sample = Chunk.join(samples, types)
        expression.index = index_levels(sample.index)
        if sample.size > 1 and not expression.follows_order:
            value = expression.evaluate(sample)
            columns = [*(sample.columns[name] for name in expression.columns[:3]), value]
            alone = np.unique([ends(column) for column in columns])[:, None]
            expression.require_row_wise(sample, value, alone)
        expression.witness = witness(expression, sample) if foreign else None
    return found


def no_rows(source: Source) -> DataError:
    cause = gaps_by_column(source)
    return DataError(f"There are no complete rows with a positive weight to fit.{cause}")


def gaps_by_column(source: Source) -> str:
    """A sentence that names the columns with the most, after a space; or nothing."""
    gaps = source.fold(_count_gaps, lambda a, b: a + b, 2**12)
    worst = ", ".join(f"{name!r} in {count:,}" for name, count in gaps.most_common(3))
    return f" Rows with missing values: {worst}." if worst else ""


def _count_gaps(chunks: Iterable[Chunk]) -> Counter[str]:
    gaps: Counter[str] = Counter()
    for chunk in chunks:
        gaps += Counter({name: int(is_missing(each).sum()) for name, each in chunk.columns.items()})
    return gaps
