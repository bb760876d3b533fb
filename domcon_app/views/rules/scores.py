"""The figures above the list, which verdicts and switches move."""

from dataclasses import dataclass

from domcon_app.common.wording import counted, percent
from domcon_app.views.columns import Tone
from domcon_app.views.rules.context import RuleContext


@dataclass(frozen=True)
class Score:
    figure: str
    remark: str = ""
    tone: Tone = "muted"
    aside: str = ""
    """What keeps the figure from being misread."""


def review_score(context: RuleContext) -> Score:
    return Score(f"{context.review.done:,} of {context.review.total:,} reviewed")


def rejected_score(context: RuleContext) -> Score:
    table, rows, before = context.table, context.rejected, context.rejected_before
    if table is None or rows is None:
        return Score("–", "not measured" if table is None else "counting…")
    unseen = 0 if table.is_test is None else int(table.is_test[rows].sum())
    aside = f"{'all' if unseen == len(rows) else f'{unseen:,}'} in the test rows" * bool(unseen)
    figure = f"{len(rows):,} of {len(table):,}"
    if before is None or not (change := len(rows) - len(before)):
        return Score(figure, percent(len(rows) / len(table)), aside=aside)
    remark = f"{abs(change):,} {'more' if change > 0 else 'let in'}"
    return Score(figure, remark, "warning" if change > 0 else "good", aside)


def rejected_text(context: RuleContext) -> str:
    """The real rows that the theory rejects. Counting them may take time."""
    if (table := context.table) is None:
        return "not measured"
    count = len(context.breaking(context.theory.enforced))
    return f"{count:,} of {counted(len(table), 'real row')} ({percent(count / len(table))})"


def robust_score(context: RuleContext, current: bool) -> Score:
    """`current` says that the audit was made under the rules and settings as they stand."""
    if (audit := context.audit) is None:
        return Score("–", "an audit also ranks the review")
    figure, theory = percent(float(audit.robust.mean())), audit.arena.theory
    habits, aside = audit.with_habits, ""
    if habits is not None and not theory.habits and any(e.grade == "habit" for e in theory.entries):
        aside = f"with habits {percent(habits.robust_accuracy)}"
        aside += f", rejecting {percent(habits.rejected)} of test rows"
    if not current:
        return Score(figure, "out of date", "warning")
    under = "laws and habits" if theory.habits else "the laws"
    return Score(
        figure, "under " + ("accepted rules only" if theory.accepted_only else under), aside=aside
    )
