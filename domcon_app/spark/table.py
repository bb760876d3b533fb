"""A Spark frame as a table: its numbered rows, a sample of them, and its partitions as batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import accumulate
from typing import Any

import pyarrow as pa
from pyspark.cloudpickle import dumps, loads
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.common.wording import counted
from domcon_app.data import stream
from domcon_app.data.dataset import Dataset, Notice
from domcon_app.data.reading import limits
from domcon_app.data.reading.build import build
from domcon_app.data.reading.table import Table, joined
from domcon_app.data.schema import Schema
from domcon_app.data.source import ReadOptions
from domcon_app.spark.executor import BROKEN_LINE, ROW, batches_of, cells_of_arrow
from domcon_app.spark.shipping import ship_package
from domcon_app.theory.learners.batches import Count, Partitioned

# The counts of more partitions than this are merged on the executors before they are collected.
MOST_COLLECTED = 16
_PLACE_BITS = 33


@dataclass(frozen=True, eq=False)
class SparkTable:
    frame: DataFrame
    name: str = "table"
    options: ReadOptions = ReadOptions()

    @property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if name != BROKEN_LINE]

    @cached_property
    def sizes(self) -> list[int]:
        """[partition]: its rows."""
        if self.frame.isStreaming:
            raise DomconError("A streaming frame can be checked, but not sampled or counted.")
        counts = self.frame.groupBy(sql.spark_partition_id()).count().collect()
        sizes = {row[0]: row[1] for row in counts}
        return [sizes.get(partition, 0) for partition in range(1 + max(sizes, default=0))]

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    @cached_property
    def numbered(self) -> DataFrame:
        """With each row's number in the column `ROW`, counted through the partitions from 1."""
        firsts = sql.lit(list(accumulate(self.sizes, initial=1))).cast("array<bigint>")
        place = sql.monotonically_increasing_id() % (1 << _PLACE_BITS)
        return self.frame.withColumn(ROW, sql.get(firsts, sql.spark_partition_id()) + place)

    def sample(
        self, seed: int, progress: Progress = quiet, test: "SparkTable | None" = None
    ) -> Dataset:
        """On the driver: all the rows if they are few, else a sample that a notice tells of."""
        progress(0.0, "Sampling the rows")
        cells = joined([self._cells(seed)], None if test is None else test._cells(seed))
        data = build(cells, self.options, partial(progress, 0.9, "Reading the columns"))
        notices = [
            Notice(
                "sampled",
                f"Of {counted(one.rows, 'row')} in Spark, about {one.most_rows:,} are sampled.",
            )
            for one in filter(None, [self, test])
            if one.rows > one.most_rows
        ]
        return replace(data, notices=(*notices, *data.notices))

    @property
    def most_rows(self) -> int:
        """Of a sample."""
        return min(stream.SAMPLE_ROWS, stream.MOST_SAMPLE_CELLS // max(1, len(self.columns)))

    def _cells(self, seed: int) -> Table:
        limits.check_columns(self.name, len(self.columns))
        if not self.rows:
            raise DomconError(f"{self.name} is empty: it has no rows.")
        # The row's number alone decides, so the sample is the same for any partitioning.
        drawn = sql.pmod(sql.xxhash64(ROW, sql.lit(seed)), self.rows) < self.most_rows
        return cells_of_arrow(self.numbered.where(drawn).toArrow(), self.name, self.options)


class Partitions(Partitioned):
    """The table's rows, coded by `schema` on the executors."""

    def __init__(
        self, table: SparkTable, schema: Schema, decimal: str | None, learning: bool
    ) -> None:
        self.rows, self._table = table.rows, table
        # A partition must not work out a decimal mark of its own.
        options = ReadOptions(decimal=decimal or ".", known=schema.features)
        self._read = partial(batches_of, table.name, schema, options, learning)

    def merged(
        self,
        count: Callable[[Iterable[Dataset]], Count],
        merge: Callable[[Count, Count], Count],
        progress: Progress,
    ) -> Count:
        progress(0.0, "Counting on the executors")
        ship_package(self._table.frame.sparkSession)
        read = self._read

        def counting(pieces: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            try:
                yield _packed(count(read(pieces)))
            except DomconError as error:
                yield _packed(error)

        def both(one: Any, other: Any) -> Any:
            """Of counts, or of errors in their place."""
            if isinstance(one, DomconError):
                return one
            return other if isinstance(other, DomconError) else merge(one, other)

        def merging(pieces: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            counts = (loads(cell.as_py()) for piece in pieces for cell in piece["counts"])
            yield _packed(reduce(both, counts, count([])))

        frame = self._table.numbered.mapInArrow(counting, "counts binary")
        if len(self._table.sizes) > MOST_COLLECTED:
            frame = frame.repartition(MOST_COLLECTED).mapInArrow(merging, "counts binary")
        result = reduce(both, (loads(row.counts) for row in frame.collect()), count([]))
        if isinstance(result, DomconError):
            raise result
        return result


def _packed(counts: object) -> pa.RecordBatch:
    """Serialised as Spark serialises whatever passes between its own processes."""
    return pa.record_batch({"counts": pa.array([dumps(counts)], pa.binary())})
