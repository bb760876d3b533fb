"""The files that the window opens and saves."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

from domcon_app.common.files import PROJECT_SUFFIX
from domcon_app.data.catalogue import CATALOGUE, listed
from domcon_app.data.source import Source
from domcon_app.models.kinds import is_model_file
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace

Kind = Literal["project", "theory", "model", "table"]
KINDS: dict[str, Kind] = {PROJECT_SUFFIX: "project", ".json": "theory"}


def kind_of(name: str | Path) -> Kind:
    """A .json file may be a theory or a model, and a .txt file a table or a model."""
    return "model" if is_model_file(Path(name)) else KINDS.get(Path(name).suffix.lower(), "table")


def state_to_save(work: Workspace) -> tuple[object, ...]:
    """What a user would miss: the study, and the results that take long to make."""
    slow = (
        work.key(stage)
        for stage in (stages.AUDIT, stages.COMPARISON)
        if work.get(stage) is not None
    )
    return (work.study, *slow)


def source_title(source: Source) -> str:
    if found := listed(source.files):
        name, part = found
        return CATALOGUE[name].title + (f", {part} rows" if part else "")
    more = f" and {len(source.files) - 1} more" if len(source.files) > 1 else ""
    return Path(source.files[0]).name + more


def file_stem(text: str) -> str:
    """A name that every file system takes."""
    return "-".join(re.findall(r"\w+", text))[:60]


def data_stem(work: Workspace) -> str:
    source = work.study.source
    return (source and file_stem(Path(source.files[0]).stem)) or "domcon"


def missing_files(source: Source) -> list[str]:
    names = (*(() if listed(source.files) else source.files), source.test_file)
    return [name for name in names if name and not Path(name).is_file()]


def relinked(source: Source, lost: str, found: Path) -> Source:
    """With `found` in the place of `lost`, and other missing files looked for beside it."""
    missing = missing_files(source)

    def follow(name: str) -> str:
        beside = found.with_name(Path(name).name)
        if name == lost:
            return str(found)
        return str(beside) if name in missing and beside.is_file() else name

    test_file = source.test_file and follow(source.test_file)
    return replace(source, files=tuple(map(follow, source.files)), test_file=test_file)
