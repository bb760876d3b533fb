"""How large a table may be."""

from domcon_app.common.errors import DomconError

MOST_ROWS = 5_000_000
MOST_COLUMNS = 1_000
MOST_CELLS = 300_000_000
MOST_CATEGORIES = 1_000
MOST_CLASSES = 100
MOST_LINE_BYTES = 16 << 20
# Past this size, a compressed file may hold at most so many times its own bytes.
MOST_UNPACKED_BYTES = 1 << 30
MOST_PACKING = 100

STREAMING = "The commands learn and check can stream a CSV or Parquet file of any length."


def most_rows(columns: int) -> int:
    return min(MOST_ROWS, MOST_CELLS // max(columns, 1))


def check_columns(file: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise DomconError(
            f"{file} has {columns:,} columns, and the limit is {MOST_COLUMNS:,} columns. "
            "Save a copy with fewer."
        )


def check_rows(file: str, rows: int, columns: int) -> None:
    if rows > most_rows(columns):
        limit = (
            f"{MOST_ROWS:,} rows" if most_rows(columns) == MOST_ROWS else f"{MOST_CELLS:,} cells"
        )
        raise DomconError(f"{file} is past the limit of {limit} that load whole. {STREAMING}")


def unpacks_too_large(file: str) -> DomconError:
    return DomconError(
        f"{file} unpacks too large: past the limit of {MOST_UNPACKED_BYTES >> 30} GB. "
        "If it is a real table, save it as a plain CSV or Parquet file and open that."
    )


def too_many_categories(column: str, count: int) -> DomconError:
    return DomconError(
        f'"{column}" has {count:,} different values, and the limit is {MOST_CATEGORIES:,} '
        "categories a column. Leave the column out, or group its values."
    )
