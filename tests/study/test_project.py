import json
import shutil
import zipfile
from dataclasses import fields, is_dataclass, replace

import pytest

from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.data.source import Source
from domcon_app.formats.theory_records import LearningForm
from domcon_app.study import stages
from domcon_app.study.opening import open_table
from domcon_app.study.project import open_project, save_project
from domcon_app.study.project.archive import ProjectRecord
from domcon_app.study.settings import CompareSettings
from domcon_app.study.tables import DataChanged
from domcon_app.theory.language import parse


def reopened(path):
    project = open_project(path)
    project.restore(project.workspace)
    return project.workspace


def ruled(work):
    work.run(stages.LEARNED)
    study = work.study.ruled(work.theory.entries[:1], "rejected", "=not <b>true</b>")
    return work.of(study.with_rule(parse("ttl <= 300", work.theory.schema)))


def test_settings_verdicts_and_results_come_back(work, tmp_path):
    work = ruled(work).changed(rows=8, prove=True, compare=CompareSettings(("lr",), ("fgsm",), 10))
    work.run(stages.AUDIT, stages.COMPARISON)
    save_project(work, tmp_path / "a.domcon")
    back = reopened(tmp_path / "a.domcon")
    assert back.study == work.study
    assert back.theory == work.theory
    assert back.audit.summary() == work.audit.summary()
    assert back.audit.adversarial().equals(work.audit.adversarial())
    before, after = (one.result(stages.COMPARISON).trials[-1] for one in (work, back))
    assert (after.figures, after.records.tolist()) == (before.figures, before.records.tolist())


def test_a_written_rule_that_was_shown_before_the_table_was_read_gets_its_evidence(work, tmp_path):
    work = ruled(work)
    save_project(work, tmp_path / "a.domcon")
    project = open_project(tmp_path / "a.domcon")
    assert project.workspace.theory != work.theory
    project.restore(project.workspace)
    assert project.workspace.theory == work.theory


def test_data_is_found_beside_a_project_that_was_saved_on_windows(work, tmp_path):
    save_project(work, tmp_path / "a.domcon")
    with zipfile.ZipFile(tmp_path / "a.domcon") as archive:
        contents = json.loads(archive.read("project.json"))
    contents["folder"] = r"Q:\audits"
    for study in contents["studies"]:
        study["source"]["files"] = [r"Q:\audits\flows.csv"]
    with zipfile.ZipFile(tmp_path / "b.domcon", "w") as archive:
        archive.writestr("project.json", json.dumps(contents))
    assert reopened(tmp_path / "b.domcon").table.fingerprint == work.table.fingerprint


def test_results_that_were_out_of_date_come_back_as_such(audited, tmp_path):
    audited.remember()
    save_project(audited.changed(threat=Threat(share=0.3)), tmp_path / "a.domcon")
    back = reopened(tmp_path / "a.domcon")
    assert back.audit is None
    assert back.latest(stages.AUDIT).audit.summary() == audited.audit.summary()


def test_data_that_moved_along_with_the_project_is_found(work, tmp_path):
    save_project(work, tmp_path / "a.domcon")
    (tmp_path / "elsewhere").mkdir()
    for name in ("a.domcon", "flows.csv"):
        shutil.move(tmp_path / name, tmp_path / "elsewhere")
    assert reopened(tmp_path / "elsewhere/a.domcon").table.fingerprint == work.table.fingerprint


def test_moved_data_is_noticed_and_relinking_brings_the_results_back(audited, tmp_path):
    save_project(audited, tmp_path / "a.domcon")
    moved = (tmp_path / "flows.csv").rename(tmp_path / "renamed.csv")
    project = open_project(tmp_path / "a.domcon")
    with pytest.raises(DataChanged, match=r"flows\.csv"):
        project.restore(project.workspace)
    relinked = open_table(project.workspace, replace(audited.study.source, files=(str(moved),)))
    project.restore(relinked)
    assert relinked.audit.summary() == audited.audit.summary()


def test_changed_data_keeps_the_verdicts_and_drops_the_results(work, tmp_path):
    work = ruled(work)
    save_project(work, tmp_path / "a.domcon")
    data = tmp_path / "flows.csv"
    data.write_bytes(b"".join(data.read_bytes().splitlines(keepends=True)[:-5]))
    project = open_project(tmp_path / "a.domcon")
    with pytest.raises(DataChanged, match="has changed"):
        project.restore(project.workspace)
    relinked = open_table(project.workspace, Source((str(data),)))
    assert relinked.theory is None
    assert relinked.study.rulings == work.study.rulings


def test_a_project_does_not_replace_its_data(work, tmp_path):
    with pytest.raises(DomconError, match="input files"):
        save_project(work, tmp_path / "flows.csv")


def test_a_damaged_or_newer_project_is_refused_with_the_cause(work, tmp_path):
    path = tmp_path / "a.domcon"
    save_project(work, path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(DomconError, match="damaged"):
        open_project(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("project.json", json.dumps({"format": "domcon project", "version": 99}))
    with pytest.raises(DomconError, match="newer"):
        open_project(path)


def test_every_field_of_a_saved_value_has_its_place_in_the_format():
    for record in (*ProjectRecord.__subclasses__(), LearningForm):
        if is_dataclass(value := getattr(record, "builds", None)):
            assert {field.name for field in fields(value)} == set(record.model_fields), record
