"""What is said of a remedy, before and after it is applied."""

from domcon_app.adversary.remedies import Remedy
from domcon_app.common.wording import percent
from domcon_app.views.history import History

APPLY = "Apply a remedy: "
"""How the name of the step that applies one begins."""


def title_and_habits(remedy: Remedy) -> tuple[str, list[str]]:
    title, _, habits = remedy.text.partition(": ")
    return (title, habits.split("; ")) if remedy.kind == "habits" and habits else (remedy.text, [])


def applied_text(history: History, robust: float | None) -> str:
    """Empty unless the last step applied a remedy. `robust` is None until it is audited."""
    last = history.past[-1].name if history.past else ""
    after = "" if robust is None else f" Robust accuracy is {percent(robust)}."
    return f"Applied: {last.removeprefix(APPLY).rstrip('.')}.{after}" * last.startswith(APPLY)
