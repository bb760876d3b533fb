"""Fixtures: a small study, opened and audited."""

import pytest

from domcon_app.data.flows import generate_flows
from domcon_app.data.source import Source
from domcon_app.models.model import ModelSettings
from domcon_app.study import stages
from domcon_app.study.cache import Cache
from domcon_app.study.opening import open_table
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace


@pytest.fixture
def work(tmp_path):
    """A small table, just opened."""
    generate_flows(900).to_csv(tmp_path / "flows.csv", index=False)
    study = Study(model=ModelSettings(kind="lr"), rows=30)
    return open_table(Workspace(study), Source((str(tmp_path / "flows.csv"),)))


@pytest.fixture(scope="session")
def shared_results():
    return Cache()


@pytest.fixture
def audited(work, shared_results):
    """`work`, audited. Results hang on the table's content, so one run serves every test."""
    work = Workspace(work.study, shared_results)
    work.run(stages.AUDIT)
    return work
