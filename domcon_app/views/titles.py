"""What the window and the report call attacks, models and figures."""

import re

from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.imperceptibility import Figure
from domcon_app.common.wording import clipped, percent
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace


def attack_title(name: str) -> str:
    return ATTACKS[name].title if name in ATTACKS else name.capitalize()


def model_title(name: str) -> str:
    return MODEL_KINDS.get(name, name.capitalize())


def model_name(work: Workspace) -> str:
    name = clipped(without_folders(work.result(stages.MODEL).name, work))
    return f"{name}, hardened" if work.study.hardened and "harden" not in name.lower() else name


def figure_text(figure: Figure, value: float | None) -> str:
    if value is None:
        return "–"
    return percent(value) if figure.flag else f"{value:,.{2 if value < 100 else 0}f}"


def without_folders(text: str, work: Workspace) -> str:
    """A text that may name the study's files, with only their last names left."""
    for path in work.inputs:
        text = text.replace(str(path), path.name)
        text = re.sub(rf"[^\s\"]*[/\\](?={re.escape(path.name)})", "", text)
    return text
