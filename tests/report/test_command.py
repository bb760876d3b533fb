"""The command that a report prints must be true, so these tests run it."""

import html
import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.cli import main
from domcon_app.data.flows import generate_flows
from domcon_app.formats.threat_file import read_threat, threat_from_text
from domcon_app.report.command import command, command_line
from domcon_app.study import stages
from domcon_app.study.project import save_project
from domcon_app.study.runs import results_of
from domcon_app.study.workspace import Workspace
from domcon_app.theory.theory import LearnSettings, Signature
from tests.report.reading import page_of


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(arguments))
    assert stop.value.code == 0


def printed(source):
    program, *arguments = shlex.split(html.unescape(re.search("<pre>(.*)</pre>", source)[1]))
    assert program == "domcon"
    return arguments


def read(folder, name):
    return Path(folder, name).read_text(encoding="utf-8")


def repeats(*arguments):
    """Audit, and then run what the report says to. Both the results and the report must agree."""
    run("audit", *arguments, "-o", "first")
    again = printed(read("first", "report.html"))
    run(*again)
    for name in ("results.json", "report.html"):
        assert read("DIR", name) == read("first", name)
    return again


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = generate_flows(300).rename(columns={"ttl": 'it\'s $ttl, "hops"'})
    frame.to_csv("my flows.csv", index=False, sep="\t")
    return str(tmp_path / "my flows.csv")


def test_the_threat_and_the_reading_are_repeated(table):
    repeats(
        table,
        *("--model", "lr", "--attack", "fgsm,csp", "--rows", "20", "--seed", "3"),
        *("--fixed", '"it\'s $ttl, ""hops""",flag', "--protected", "service", "--change", "0.05"),
        *("--max-features", "3", "--max-categories", "0", "--class-bounds", "--enforce"),
        *("--from-class", "scan", "--to-class", "normal", "--separator", "tab"),
        *("--label", "label", "--kind", "retransmits=categorical", "--role", "duration=ignored"),
        *("--threshold", "0.4", "--positive", "normal", "--habits", "--keep", "duration"),
        *("--amounts", "packets", "--unknown", "bytes=-1"),
    )


def test_a_preset_is_named_and_not_spelt_out(table):
    flags = ("--preset", "paper", "--model", "svm", "--attack", "csp", "--rows", "20")
    again = repeats(table, "--features", "flag,packets,error_rate", *flags)
    assert again[1:-4] == ["my flows.csv", "--features", "flag,packets,error_rate", *flags]


def test_a_given_theory_and_model_are_named_without_their_folder(table):
    quick = ("--attack", "fgsm", "--rows", "20")
    run("audit", table, "--model", "lr", *quick, "-o", ".")
    own = [str(Path(name).absolute()) for name in ("theory.json", "model.onnx")]
    again = repeats(table, "--theory", own[0], "--model", own[1], "--test", table, *quick)
    files = ["--test", "my flows.csv", "--theory", "theory.json", "--model", "model.onnx"]
    assert again[2:-4] == [*files, *quick]


def test_a_threat_that_no_flags_can_state_is_given_as_its_file(table):
    Path("threat.toml").write_text('others = "fixed"\n[features]\npackets = { change = "50%" }\n')
    again = repeats(table, "--threat", "threat.toml", "--model", "lr", "--attack", "fgsm")
    shown = html.unescape(
        re.findall("<pre>(.*?)</pre>", read("first", "report.html"), re.DOTALL)[1]
    )
    assert "--threat" in again and threat_from_text(shown, "") == read_threat("threat.toml")


def test_a_study_with_verdicts_and_limits_is_repeated_from_its_project(work, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    work.run(stages.LEARNED)
    work = work.of(work.study.ruled(work.enforced.entries[:3], "rejected"))
    work = work.changed(threat=Threat((Limit("ttl", "up", 2),)), attacks=("fgsm",))
    work.run(stages.AUDIT)
    page = page_of(work, tmp_path)
    assert printed(page.source) == ["audit", "PROJECT.domcon", "-o", "DIR"]
    save_project(work, "PROJECT.domcon", results=False)
    run(*printed(page.source))
    assert json.loads(read("DIR", "results.json")) == results_of(work)
    assert read("DIR", "report.html") == page.source


@pytest.mark.parametrize(
    "settings",
    [
        {"signature": Signature("A. Reviewer", "2027-01-31", "")},
        {"learning": LearnSettings(budget=0.05)},
        {"attack": AttackSettings(steps=3)},
        {"retracted": (0,)},
        {"protected": ()},
        {"sweep": False},
        {"rows": None},
    ],
)
def test_a_setting_that_has_no_flag_calls_for_the_project(audited, settings):
    assert command(audited)[1] == "flows.csv"
    assert command(_as_audited(audited, replace(audited.study, **settings)))[1] == "PROJECT.domcon"


@pytest.mark.parametrize(
    "threat",
    [Threat(share=None), Threat(max_categories=None), Threat(source_class=("dos", "scan"))],
)
def test_a_threat_that_has_no_flag_calls_for_its_file(audited, threat):
    assert "threat.toml" in command(_as_audited(audited, replace(audited.study, threat=threat)))


def _as_audited(work, study):
    other = Workspace(study)
    other.put(stages.AUDIT, work.audit)
    return other


@pytest.mark.parametrize("word", ["a b", "it's", "$(x) `y`", 'say "hi"', "a\\b", ">50K", "", "é;"])
def test_a_shell_reads_each_word_back(word):
    assert shlex.split(command_line([word])) == ["domcon", word]
