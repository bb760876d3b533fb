"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from domcon_app.cli import main
from domcon_app.cli.commands import COMMANDS
from domcon_app.data.flows import generate_flows

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def first_block(page, language, start=""):
    return re.search(rf"```{language}\n({start}.*?)```", text_of(page), re.S)[1]


def status_of(line):
    with pytest.raises(SystemExit) as stop:
        main(shlex.split(line)[1:])
    return stop.value.code


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)(.*?)\)", text_of(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / (file or page.name)
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert [
        page.name
        for page in PAGES[1:]
        if page.relative_to(ROOT).as_posix() not in text_of("README.md")
    ] == []


def test_every_command_is_described():
    described = text_of("docs/commands.md")
    assert [name for name in COMMANDS if not re.search(f"`(domcon )?{name} ", described)] == [
        "open"
    ]


def test_the_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in first_block("docs/commands.md", "sh").splitlines():
        assert status_of(line) == 0, line
    assert (tmp_path / "audit/report.html").exists()


def test_the_gate_for_ci_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flows = generate_flows(340)
    flows[:300].to_csv("train.csv", index=False)
    flows[300:].to_csv("test.csv", index=False)
    Path("threat.toml").write_text('others = "fixed"\n[features]\nttl = { change = 5 }\n')
    first = "audit train.csv --test test.csv --model lr --threat threat.toml --no-pdf -o in-use"
    assert status_of(f"domcon {first} --project signed.domcon") == 0
    shutil.copy("in-use/model.onnx", "candidate.onnx")
    shutil.copy("in-use/theory.json", "theory.json")
    lines = [line for line in text_of("docs/releases.md").splitlines() if line[:7] == "domcon "]
    assert [status_of(line) for line in lines] == [0, 0, 0]
    assert status_of(lines[-1].replace("0.5", "1")) == 1


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(first_block("docs/api.md", "python"), {})
    exec(first_block("docs/threat.md", "python"), {})
    monkeypatch.chdir("audit")
    scored = {}
    exec(first_block("docs/models.md", "python", "import onnxruntime"), scored)
    assert (scored["labels"] != scored["rows"]["label"]).all()
