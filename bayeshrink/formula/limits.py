"""How many columns a design may have."""

MAX_COLUMNS = 6000  # The rows are summarised in a square of this side, which is 288 MB.
WIDEST = 100_000  # With fewer rows than columns, the summary is only as large as the rows.
_MAX_CELLS = 10**8  # 800 MB.
_IDENTIFIER = 1000  # Among so few rows, a factor with more levels than this just names them.

LIMIT = (
    f"the limit of {MAX_COLUMNS:,} columns (which rises to {WIDEST:,}, or "
    f"{_MAX_CELLS // 10**6} million values, for data in memory with under {MAX_COLUMNS:,} rows "
    f"and no factor of over {_IDENTIFIER:,} levels)"
)


def most_columns(rows: int | None, levels: int = 0) -> int:
    """`rows` is None for partitioned data. `levels` are those of the largest ordinary factor."""
    if rows is None or rows >= MAX_COLUMNS or levels > _IDENTIFIER:
        return MAX_COLUMNS
    return min(WIDEST, _MAX_CELLS // max(rows, 1))
