"""Starting Spark for a command, and telling its errors in plain words."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from domcon_app.common.errors import DomconError
from domcon_app.data.source import ReadOptions

if TYPE_CHECKING:
    from domcon_app.data.reading.part import Expected
    from domcon_app.spark.table import SparkTable

# Spark makes one long Java method of a check. Java interprets a method past 8,000 bytes, which is
# more than ten times slower, unless it has this option.
COMPILE_HUGE_METHODS = "-XX:-DontCompileHugeMethods"


@contextmanager
def spark_table(
    master: str, paths: Sequence[str], options: ReadOptions, expected: "Expected | None" = None
) -> Iterator["SparkTable"]:
    """The files as one table, in a session that ends with the block."""
    if find_spec("pyspark") is None:
        raise DomconError("Spark is an extra. Install it with: pip install 'domcon[spark]'")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise DomconError(
            "Spark needs Java 17 or later. Install it, on Debian with: "
            "apt install default-jre-headless"
        )
    from pyspark.sql import SparkSession

    from domcon_app.spark.files import read_files

    with tempfile.TemporaryDirectory() as folder, spark_errors():
        settings = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
        for side in ("driver", "executor"):
            settings[f"spark.{side}.defaultJavaOptions"] = COMPILE_HUGE_METHODS
        if master.startswith("local"):
            # On one machine, nothing listens to the network, and the workers use this Python.
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            settings |= {
                "spark.driver.host": "127.0.0.1",
                "spark.driver.bindAddress": "127.0.0.1",
                "spark.sql.warehouse.dir": folder,
                "spark.ui.enabled": "false",
            }
        running = SparkSession.getActiveSession()
        session = running or (
            SparkSession.builder.master(master)
            .appName("domcon")
            .config(map={**settings})
            .getOrCreate()
        )
        try:
            yield read_files(session, paths, options, expected)
        finally:
            if running is None:
                session.stop()


@contextmanager
def spark_errors() -> Iterator[None]:
    """Such an error comes with pages of Java's stack. Its innermost cause is what a user needs."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        text = str(error.java_exception.toString() if isinstance(error, Py4JJavaError) else error)
        causes = [line for line in str(error).splitlines() if line.startswith("Caused by: ")]
        cause = causes[-1] if causes else text.strip().partition("\n")[0]
        raise DomconError(f"Spark failed: {cause.rpartition('Exception: ')[2]}") from error
