"""What the window and the report call attacks, models and figures."""

import re

from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.imperceptibility import Figure
from domcon_app.common.wording import clipped, percent
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.study import stages
from domcon_app.study.audit import Audit
from domcon_app.study.runs import SIGNIFICANCE, mcnemar
from domcon_app.study.workspace import Workspace


def attack_title(name: str) -> str:
    return ATTACKS[name].title if name in ATTACKS else name.capitalize()


def model_title(name: str) -> str:
    return MODEL_KINDS.get(name, name.capitalize())


def model_name(work: Workspace) -> str:
    return clipped(without_folders(work.result(stages.MODEL).name, work))


def hardening_verdict(before: Audit, after: Audit) -> tuple[str, str]:
    """What hardening did to the same test rows, and its tone. A loss is called one."""
    if before.arena.model.digest == after.arena.model.digest:
        return "No round of hardening was better, so the model is left as it was.", "warning"
    won, lost = (after.robust & ~before.robust).sum(), (before.robust & ~after.robust).sum()
    clear = mcnemar(int(lost), int(won)) < SIGNIFICANCE
    if won < lost:
        doubt = "" if clear else ", though one that chance could give"
        return f"That is a loss{doubt}: keep the model as it was.", "bad"
    if clear:
        return "That is a clear gain.", "good"
    return "On this many records, that is no clear gain.", "warning"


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
