import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Test processes run side by side; more threads each would only make them wait on one another.
os.environ.setdefault("OMP_NUM_THREADS", "1")
if os.environ.get("DOMCON_DATA"):
    os.environ["DOMCON_DATA"] = str(Path(os.environ["DOMCON_DATA"]).resolve())

settings.register_profile(
    "domcon",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("domcon")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets. A test that asks for it is skipped without one."""
    folder = os.environ.get("DOMCON_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real data sets: set DOMCON_DATA to their folder")
    return Path(folder)


pytest_plugins = ["tests.studies", "tests.formats.exports.engines"]
