"""Numbers and users' text as the report shows them."""

import re
from pathlib import Path

from domcon_app.adversary.attacks import ATTACKS
from domcon_app.study.report.blocks import Cell
from domcon_app.study.workspace import Workspace

NAME = 80
"""The most characters of a name, so that none can push the layout apart."""


def percent(share: float) -> str:
    """Only none reads as 0%, and only all as 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def shaded(share: float | None) -> Cell:
    return Cell("–") if share is None else Cell(percent(share), share=share)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def clipped(text: str, most: int = NAME) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def attack_title(name: str) -> str:
    return ATTACKS[name].title if name in ATTACKS else name.capitalize()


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
