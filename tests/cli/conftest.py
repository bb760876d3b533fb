import json
from dataclasses import dataclass

import pytest

from domcon_app.cli import main
from domcon_app.data.flows import generate_flows


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def data(tmp_path):
    generate_flows(400).to_csv(tmp_path / "flows.csv", index=False)
    return tmp_path / "flows.csv"


@pytest.fixture
def domcon(capfd, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        ran = Ran(stop.value.code, *capfd.readouterr())
        assert ran.status == status, ran.err[-1500:]
        return ran

    return run
