"""Sending domcon's own code to the executors, so that they need not have it installed."""

import atexit
import shutil
import tempfile
import zipfile
from functools import cache
from pathlib import Path
from weakref import WeakSet

from pyspark.sql import SparkSession, is_remote

from domcon_app.common.version import __version__

_served: WeakSet[SparkSession] = WeakSet()


def ship_package(spark: SparkSession) -> None:
    if spark in _served:
        return
    if is_remote():
        spark.addArtifacts(str(_archive()), pyfile=True)
    elif _archive().name not in (Path(file).name for file in spark.sparkContext.listFiles):
        spark.sparkContext.addPyFile(str(_archive()))
    _served.add(spark)


@cache
def _archive() -> Path:
    package, folder = Path(__file__).parents[1], tempfile.mkdtemp(prefix="domcon-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, f"domcon-{__version__}.zip")
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for file in sorted(package.rglob("*.py")):
            archive.write(file, file.relative_to(package.parent))
    return path
