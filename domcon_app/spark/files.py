"""Parquet and CSV files, or folders of them, as a table in Spark."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pyspark.sql import SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from domcon_app.common.errors import DomconError
from domcon_app.data.reading.conform import expected_by
from domcon_app.data.reading.files import Files
from domcon_app.data.reading.layout import HEAD_ROWS
from domcon_app.data.reading.part import Expected, Part
from domcon_app.data.source import ReadOptions
from domcon_app.spark.executor import BROKEN_LINE
from domcon_app.spark.table import SparkTable


def read_files(
    spark: SparkSession,
    paths: Sequence[str],
    options: ReadOptions,
    expected: Expected | None = None,
) -> SparkTable:
    name = PurePosixPath(paths[0]).name
    head = spark.read.text(list(paths)).select("value").head(HEAD_ROWS)
    if head and head[0].value.startswith("PAR1"):
        return SparkTable(spark.read.parquet(*paths), name, options)
    part = _layout(name, [row.value for row in head], options, expected or expected_by(options))
    layout = part.options
    if layout.separator is None or layout.header_row not in (0, 1):
        raise DomconError(
            f"Spark cannot read {name}. It reads Parquet, and CSV with any names on the first line."
        )
    # Otherwise Spark does not notice the cells that a line has too many or too few.
    spark.conf.set("spark.sql.csv.parser.columnPruning.enabled", "false")
    reader = spark.read.options(
        sep=layout.separator,
        header=bool(layout.header_row),
        escape='"',
        columnNameOfCorruptRecord=BROKEN_LINE,
    )
    # Spark reads every file by position. Given the header's own names, it refuses another order.
    own = reader.csv(list(paths)).columns if layout.header_row else []
    comparable = all(part.header) and part.header == part.names and len(own) == len(part.names)
    fields = [
        StructField(n, StringType()) for n in (*(own if comparable else part.names), BROKEN_LINE)
    ]
    frame = reader.csv(list(paths), StructType(fields), enforceSchema=not comparable)
    resolved = replace(
        options,
        separator=layout.separator,
        header_row=layout.header_row,
        decimal=layout.decimal or part.usual_decimal,
    )
    return SparkTable(frame.toDF(*part.names, BROKEN_LINE), name, resolved)


def _layout(name: str, lines: list[str], options: ReadOptions, expected: Expected) -> Part:
    """The separator, the header and the decimal mark, found as for a file on this machine."""
    with tempfile.TemporaryDirectory() as folder:
        start = Path(folder, name or "table")
        start.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return Files.open([str(start)], options, expected).parts[0]
