"""How many columns a design may have."""

MAX_COLUMNS = 6000  # The rows are summarised in a square of this side, which is 288 MB.
WIDEST = 100_000  # With fewer rows than columns, the summary is only as large as the rows.
_MAX_CELLS = 10**8  # 800 MB.

LIMIT = (
    f"the limit of {MAX_COLUMNS:,} columns (or up to {WIDEST:,}, for data in memory with fewer "
    f"than {MAX_COLUMNS:,} rows and at most {_MAX_CELLS // 10**6} million values)"
)


def most_columns(rows: int | None) -> int:
    """`rows` is None for partitioned data, which are not counted in advance."""
    if rows is None or rows >= MAX_COLUMNS:
        return MAX_COLUMNS
    return min(WIDEST, _MAX_CELLS // max(rows, 1))
