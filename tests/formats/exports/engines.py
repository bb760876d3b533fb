"""Session fixtures for the engines that run as processes of their own, and are thrown away."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest


def _postgres_folder():
    """Debian keeps the server's programs off the path."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(one).resolve().parent for one in found if one), None)


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server that listens only on a socket in its own folder."""
    driver = pytest.importorskip("pg8000.native", reason="needs the pg8000 driver")
    if (programs := _postgres_folder()) is None or os.name != "posix":
        pytest.skip("needs PostgreSQL's server programs, such as initdb, on a Unix system")
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="domcon-pg-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-c listen_addresses='' -c fsync=off -c port=5432 -k {folder}"
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", options)
        try:
            socket = f"{folder}/.s.PGSQL.5432"
            with driver.Connection("tester", database="postgres", unix_sock=socket) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A session on two local threads, bound to loopback."""
    sql = pytest.importorskip("pyspark.sql", reason="needs pyspark: install domcon[spark]")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java")
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        # The tests' queries are many and small, so the slower compiler would only cost time.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.local.dir": str(folder / "local"),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()
