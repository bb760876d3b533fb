"""Checking a table in Spark with native expressions, from the generator of the SQL exports."""

from collections.abc import Iterator
from dataclasses import replace

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql

from domcon_app.data.dataset import Notice
from domcon_app.data.reading.conform import known_names
from domcon_app.data.reading.names import tidy
from domcon_app.formats.exports.sql.spark import SparkExpressions, spark_expressions
from domcon_app.spark.executor import BROKEN, BROKEN_LINE, ROW
from domcon_app.spark.session import COMPILE_HUGE_METHODS
from domcon_app.spark.table import SparkTable
from domcon_app.theory.sources import Rejection
from domcon_app.theory.theory import Theory


def check(theory: Theory, frame: DataFrame) -> DataFrame:
    """The frame with `valid`, and with `rules`: the ids of those that the row breaks."""
    prepared, names, checks = _prepared(theory, frame, "The frame")
    own = [_column(name).alias(given) for name, given in zip(names, frame.columns, strict=True)]
    added = []
    for name, text in (("valid", checks.valid), ("rules", checks.rules)):
        while name in map(str.lower, frame.columns):
            name = f"domcon_{name}"
        added.append(sql.expr(text).alias(name))
    return prepared.select(*own, *added)


class CheckedInSpark:
    """Like `sources.Checked`, but the rejected rows stay in Spark until they are asked for."""

    notices: tuple[Notice, ...] = ()

    def __init__(self, theory: Theory, table: SparkTable) -> None:
        self.theory, self.rows = theory, table.rows
        if mark := table.options.decimal:
            reading = replace(theory.provenance.reading, decimal=mark)
            theory = replace(theory, provenance=replace(theory.provenance, reading=reading))
        prepared, _, checks = _prepared(theory, table.numbered, table.name)
        has_lines = BROKEN_LINE in table.frame.columns
        broken = sql.col(BROKEN_LINE).isNotNull() if has_lines else sql.lit(False)
        faults = [
            sql.when(
                sql.expr(when),
                f'"{name}" is no plain number or category' if name in theory.schema else name,
            )
            for name, when in checks.unreadable.items()
        ]
        self._rejected = prepared.where(broken | ~sql.expr(checks.valid)).select(
            sql.col(ROW),
            sql.when(~broken, sql.expr(checks.rules)).alias("rules"),
            sql.coalesce(sql.when(broken, BROKEN), *faults).alias("fault"),
        )
        fault = sql.col("fault")
        # Spark refuses a query that needs only the broken lines, so `rules` is counted too.
        self.rejected, self.unreadable, self.broken_lines, _ = self._rejected.agg(
            sql.count("*"), sql.count(fault), sql.count_if(fault == BROKEN), sql.count("rules")
        ).collect()[0]

    def rejections(self) -> Iterator[Rejection]:
        """The driver holds those of one partition at a time."""
        for row, ids, fault in self._rejected.toLocalIterator() if self.rejected else ():
            rules = tuple(self.theory.by_id[one].rule for one in ids or ())
            yield Rejection(row, rules, fault or "")


def _prepared(
    theory: Theory, frame: DataFrame, title: str
) -> tuple[DataFrame, list[str], SparkExpressions]:
    """The frame under the theory's names, those names, and expressions whose steps it has."""
    _avoid_interpreted_code(frame.sparkSession)
    given = [tidy(name) for name in frame.columns]
    known = {own: name for name, own in known_names(title, given, theory.schema.features).items()}
    # Other columns go by their places, as two of them may have one name.
    names = [
        name if name in (ROW, BROKEN_LINE) else known.pop(name, f"domcon_{place}")
        for place, name in enumerate(given)
    ]
    frame = frame.toDF(*names)
    absent = {column for f in theory.schema.features for column in f.one_hot} - set(names)
    for feature in theory.schema.features:
        for column, value in zip(feature.one_hot, feature.values, strict=False):
            if column in absent:
                whole = absent.issuperset(feature.one_hot)
                cell = _column(feature.name).cast("string") == value if whole else sql.lit(None)
                frame = frame.withColumn(column, cell.cast("int"))
    checks = spark_expressions(theory, frame.columns)
    for step in checks.steps:
        frame = frame.select("*", *(sql.expr(text).alias(name) for name, text in step.items()))
    return frame, names, checks


def _avoid_interpreted_code(spark: SparkSession) -> None:
    """Where Java will not compile a long method, have Spark split it, if its limit is unset."""
    options = (
        spark.conf.get(f"spark.executor.{kind}JavaOptions", "") or ""
        for kind in ("default", "extra")
    )
    limit = "spark.sql.codegen.hugeMethodLimit"
    if COMPILE_HUGE_METHODS not in " ".join(options) and spark.conf.get(limit) == "65535":
        spark.conf.set(limit, "8000")


def _column(name: str) -> Column:
    return sql.col("`" + name.replace("`", "``") + "`")
