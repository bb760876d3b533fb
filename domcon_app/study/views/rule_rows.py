"""The real rows that concern a rule, whether it is in the theory or still being written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.common.wording import counted
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import number_text
from domcon_app.study.settings import Study
from domcon_app.study.views.columns import Column, Tone, data_columns
from domcon_app.study.views.desk import Desk
from domcon_app.study.views.reject_box import BLOCK
from domcon_app.study.views.selection import Rows, row_keys
from domcon_app.theory.evidence import applies, nearest_rows
from domcon_app.theory.query import Answer, Value
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Entry

# The Data page has all rows and columns; here a glance is enough.
MOST_ROWS, MOST_COLUMNS = 5_000, 24
NEAREST, CANDIDATES = 20, 100


@dataclass(frozen=True, eq=False)
class Listing:
    count: int
    columns: list[Column]
    keys: np.ndarray


def listing(table: Dataset, positions: np.ndarray, first: Sequence[str]) -> Listing:
    """The features named in `first` lead, and stand out."""
    data = table.take(positions[:MOST_ROWS])
    number, *rest = data_columns(data, first)
    label = [rest.pop(0)] if data.labels is not None else []
    own = [replace(column, tone=lambda _: "accent") for column in rest[: len(first)]]
    if data.is_test is not None:
        parts = np.where(data.is_test, "test", "training").tolist()
        label.insert(0, Column("Part", parts, tip="Test rows", tone=lambda _: "muted"))
    columns = [number, *own, *label, *rest[len(first) : MOST_COLUMNS]]
    return Listing(len(positions), columns, row_keys(data))


def concerned(
    desk: Desk, rules: Sequence[Rule], picked: Rows, progress: Progress
) -> dict[str, Listing]:
    """The rows that break the rules, the nearest that keep the first, and the selected ones."""
    table, none = desk.table, np.arange(0)
    assert table is not None
    first = rules[0].features if len(rules) == 1 else ()
    positions = {
        "breaking": desk.breaking(rules),
        "nearest": _nearest(table, rules[0], progress) if len(rules) == 1 else none,
        "selected": np.flatnonzero(picked.mask(table)) if picked else none,
    }
    return {name: listing(table, rows, first) for name, rows in positions.items()}


def _nearest(table: Dataset, rule: Rule, progress: Progress) -> np.ndarray:
    """Rows that repeat another's values go last, since a table may have a thousand such."""
    best = []
    for start in range(0, len(table), BLOCK):
        progress(start / len(table), "Finding the nearest rows")
        block = replace(table, rows=table.rows[start : start + BLOCK])
        best.append(start + nearest_rows(rule, block, CANDIDATES))
    rows = np.concatenate(best)
    rows = rows[nearest_rows(rule, replace(table, rows=table.rows[rows]), len(rows))]
    values = table.rows[np.ix_(rows, [table.schema.index(name) for name in rule.features])]
    repeats = np.ones(len(rows), dtype=bool)
    repeats[np.unique(values, axis=0, return_index=True)[1]] = False
    return rows[np.argsort(repeats, kind="stable")[:NEAREST]]


def rejected_by(desk: Desk, ids: Sequence[str]) -> Rows:
    """What selecting these rules selects of the rows."""
    rows = desk.breaking([entry.rule for entry in desk.entries(ids)])
    if desk.table is None or not rows.size:
        return Rows()
    return Rows.of(desk.table, rows, f"breaking the selected {'rules' if ids[1:] else 'rule'}")


@dataclass(frozen=True, eq=False)
class Trial:
    """What a rule would do if it were added."""

    rule: Rule
    text: str
    tone: Tone
    rows: Listing | None = None


def try_rule(desk: Desk, rule: Rule) -> Trial:
    table = desk.table
    if table is None or not set(rule.features) <= set(desk.names):
        return Trial(rule, "There is no table to try it on.", "accent")
    broken = np.flatnonzero(rule.broken(table.schema, table.rows))
    text = f"It applies to {counted(int(applies(rule, table).sum()), 'real row')}, and rejects "
    text += f"{len(broken):,}." if broken.size else "none."
    if desk.stakes is not None and desk.audit is not None:
        attacks = desk.stakes.attacks
        own = rule.broken(attacks.schema, attacks.rows)
        new = int((attacks.counts(desk.theory)[own] == 0).sum())
        text += f" It blocks {counted(int(own.sum()), 'attack')}"
        text += f", of which no other rule blocks {new:,}." if new else "."
    tone: Tone = "warning" if broken.size else "good"
    return Trial(rule, text, tone, listing(table, broken, rule.features))


def novelty(desk: Desk, rule: Rule, implied: Answer) -> str:
    """Says so if the theory has the rule already, in these words or in others."""
    if rule.id in desk.theory.by_id:
        return "This rule is in the list already, and will be accepted."
    if not implied.holds:
        return ""
    if not implied.rules:
        return "It is always true: no row could break it."
    more = f" and {counted(len(implied.rules) - 1, 'other rule')}" if implied.rules[1:] else ""
    return f"It already follows from “{desk.wording.sentence(implied.rules[0])}”{more}."


def written(desk: Desk, study: Study, rule: Rule, note: str, instead_of: Entry | None) -> Study:
    """The study with this rule accepted. One that the learner found keeps its origin and note."""
    study, known = study.with_rule(rule, note, instead_of), desk.entries([rule.id])
    return study.ruled(known, "accepted", note or None)


def answer_view(
    desk: Desk, answer: Answer, given: Mapping[str, Value]
) -> tuple[str, Tone, list[Column]]:
    """The reply to "can such a row exist?", with the example or the rules to list under it."""
    if answer.holds is None:
        return "Undecided: the search ran out of time. Try giving more values.", "warning", []
    if answer.example is None:
        count = len(answer.rules)
        text = (
            "No. This rule forbids it."
            if count == 1
            else f"No. These {count} rules together forbid it."
        )
        sentences = [desk.wording.sentence(rule) for rule in answer.rules]
        return text, "bad", [Column("Forbidden by", sentences, stretch=True)]
    example = answer.example
    names = sorted(example, key=lambda name: name not in given)
    values = [
        "(missing)" if value is None else value if isinstance(value, str) else number_text(value)
        for value in map(example.__getitem__, names)
    ]

    def mark(row: int) -> Tone | None:
        return "accent" if names[row] in given else None

    near = "" if answer.near_row is None else f", close to real row {answer.near_row:,}"
    columns = [Column("Feature", names, mark=mark), Column("Value", values, mark=mark)]
    return f"Yes. Here is a valid example{near}.", "good", columns
