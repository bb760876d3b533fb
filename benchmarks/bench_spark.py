"""`check` on Spark against Spark's own scan, and the driver's memory as the rows grow."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from benchmarks.measure import Figure, seconds
from domcon_app.data.flows import generate_flows
from domcon_app.data.frames import frame_like, from_frame
from domcon_app.data.source import ReadOptions
from domcon_app.formats.theory_file import load_theory, save_theory
from domcon_app.spark.session import spark_table
from domcon_app.theory import learners
from domcon_app.theory.theory import LearnSettings

FILE_ROWS = 500_000
SIZES = (2_000_000, 20_000_000)
MASTER = "local[2]"


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, frame = Path(scratch), generate_flows(FILE_ROWS)
        theory = learners.learn(from_frame(frame[:20_000]))
        frame.loc[::100, "protocol"] = "udp"
        rejected = len(theory.check(frame_like(frame, theory.schema)).rejected)
        save_theory(theory, folder / "theory.json")
        pyarrow.parquet.write_table(pa.Table.from_pandas(frame), folder / "rows.parquet")
        small, large = (_in_a_process(folder, rows) for rows in SIZES)
    copies, rules = SIZES[1] // FILE_ROWS, len(theory.enforced)
    yield Figure(
        "Rejected rows on Spark, less those on one machine",
        abs(large["rejected"] - copies * rejected),
        at_most=0,
        detail=f"{large['rejected']:,.0f} of {SIZES[1]:,}",
    )
    yield Figure(
        f"`check` of {SIZES[1]:,} rows: times Spark's scan of the same columns",
        large["check"] / large["scan"],
        at_most=3,
        detail=f"{large['check']:.1f} s against {large['scan']:.1f} s, {rules} rules",
    )
    for step in ("check", "learn"):
        before, after = small[f"{step} memory"], large[f"{step} memory"]
        yield Figure(
            f"Python's peak memory on the driver after `{step}`, from 2 to 20 million rows: times",
            after / before,
            at_most=1.2,
            detail=f"{before:.0f} and {after:.0f} MB; {small[step]:.0f} and {large[step]:.0f} s",
        )


def _in_a_process(folder: Path, rows: int) -> dict[str, float]:
    (table := folder / str(rows)).mkdir()
    for copy in range(rows // FILE_ROWS):
        (table / f"{copy}.parquet").hardlink_to(folder / "rows.parquet")
    command = [sys.executable, "-m", "benchmarks.bench_spark", str(table)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _measured(folder: Path) -> dict[str, float]:
    """Java keeps its default heap of 1 GB, which in local mode the executors share."""
    from domcon_app.spark import checking, counting

    def megabytes() -> float:
        """Linux's own peak: `getrusage` would start from that of the parent process."""
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    theory = load_theory(folder.parent / "theory.json")
    with spark_table(MASTER, [str(folder)], ReadOptions()) as table:
        features = table.frame.select(*theory.schema.names)
        checked = checking.check(theory, features)
        found = {
            "scan": seconds(features.write.format("noop").mode("overwrite").save, 2),
            "check": seconds(checked.write.format("noop").mode("overwrite").save, 2),
            "rejected": checked.where("NOT valid").count(),
            "check memory": megabytes(),
            "learn": seconds(lambda: counting.learn(table, LearnSettings()), 1),
        }
    return found | {"learn memory": megabytes()}


if __name__ == "__main__":
    print(json.dumps(_measured(Path(sys.argv[1]))))
