"""Numbers and users' text as the report shows them."""

import re
from pathlib import Path

from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.models.kinds import MODEL_KINDS
from domcon_app.common.wording import clipped, counted, percent
from domcon_app.study.report.blocks import Cell
from domcon_app.study.workspace import Workspace


def shaded(share: float | None) -> Cell:
    return Cell("–") if share is None else Cell(percent(share), share=share)


def attack_title(name: str) -> str:
    return ATTACKS[name].title if name in ATTACKS else name.capitalize()


def model_title(name: str) -> str:
    return MODEL_KINDS.get(name, name.capitalize())


def data_name(work: Workspace) -> str:
    source = work.study.source
    if source is None:
        return clipped(work.result("table").name)
    first, more = clipped(Path(source.files[0]).name), len(source.files) - 1
    return f"{first} and {counted(more, 'more file')}" if more else first


def without_folders(text: str, work: Workspace) -> str:
    """A text that may name the study's files, with only their last names left."""
    for path in work.inputs:
        text = text.replace(str(path), path.name)
        text = re.sub(rf"[^\s\"]*[/\\](?={re.escape(path.name)})", "", text)
    return text
