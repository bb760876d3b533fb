"""Trying things on the theory: a rule that is being written, or a row that might exist."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.common.wording import MISSING, counted
from domcon_app.data.schema import number_text
from domcon_app.study.settings import Study
from domcon_app.theory.evidence import applies
from domcon_app.theory.rule import Rule
from domcon_app.theory.solve.query import Answer, Value, implies
from domcon_app.theory.theory import Entry
from domcon_app.views.columns import Tone, ViewColumn
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.explanation import stopped_text
from domcon_app.views.rules.rows import RowListing, listing

IMPLIED_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class RuleTrial:
    """What a rule would do if it were added."""

    rule: Rule
    text: str
    tone: Tone
    rows: RowListing | None = None


def try_rule(context: RuleContext, rule: Rule) -> RuleTrial:
    table = context.table
    if table is None or not set(rule.features) <= set(context.names):
        return RuleTrial(rule, "There is no table to try it on.", "accent")
    broken = np.flatnonzero(rule.broken(table.schema, table.rows))
    text = f"It applies to {counted(int(applies(rule, table).sum()), 'real row')}, and rejects "
    text += f"{len(broken):,}" if broken.size else "none"
    text += f".{stopped_text(context, [rule])}"
    tone: Tone = "warning" if broken.size else "good"
    return RuleTrial(rule, text, tone, listing(table, broken, [rule]))


def novelty(context: RuleContext, rule: Rule, progress: Progress) -> str:
    """Says so if the theory has the rule already, in these words or in others."""
    if rule.id in context.theory.by_id:
        return "This rule is in the list already, and will be accepted."
    implied = implies(context.theory, rule, IMPLIED_SECONDS, progress)
    if not implied.holds:
        return ""
    if not implied.rules:
        return "It is always true: no row could break it."
    more = f" and {counted(len(implied.rules) - 1, 'other rule')}" if implied.rules[1:] else ""
    return f"It already follows from “{context.wording.sentence(implied.rules[0])}”{more}."


def written(
    context: RuleContext, study: Study, rule: Rule, note: str, instead_of: Entry | None
) -> Study:
    """The study with this rule accepted. One that the learner found keeps its origin and note."""
    study, known = study.with_rule(rule, note, instead_of), context.entries([rule.id])
    return study.ruled(known, "accepted", note or None)


def answer_view(
    context: RuleContext, answer: Answer, given: Mapping[str, Value]
) -> tuple[str, Tone, list[ViewColumn]]:
    """The reply to "can such a row exist?", with the example or the rules to list under it."""
    if answer.holds is None:
        return "Undecided: the search ran out of time. Try giving more values.", "warning", []
    if answer.example is None:
        count = len(answer.rules)
        text = "This rule forbids" if count == 1 else f"These {count} rules together forbid"
        sentences = [context.wording.sentence(rule) for rule in answer.rules]
        column = ViewColumn("Forbidden by", sentences, stretch=True, wrap=True)
        return f"No. {text} it.", "bad", [column]
    example = answer.example
    names = sorted(example, key=lambda name: name not in given)
    values = [
        MISSING if value is None else value if isinstance(value, str) else number_text(value)
        for value in map(example.__getitem__, names)
    ]

    def mark(row: int) -> Tone | None:
        return "accent" if names[row] in given else None

    near = "" if answer.near_row is None else f", close to real row {answer.near_row:,}"
    columns = [ViewColumn("Feature", names, mark=mark), ViewColumn("Value", values, mark=mark)]
    return f"Yes. Here is a valid example{near}.", "good", columns
