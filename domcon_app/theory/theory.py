"""A theory: rules, the evidence for each, and what the expert said of them."""

import datetime
import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal as OneOf

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.common.version import __version__
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Edge, Schema
from domcon_app.data.source import ReadOptions
from domcon_app.theory.grid import Grid
from domcon_app.theory.rule import Formula, Literal, Rule

Verdict = OneOf["open", "accepted", "rejected"]
Grade = OneOf["law", "habit"]

CHECK_BLOCK = 50_000


@dataclass(frozen=True)
class LearnSettings:
    method: str = "rules"
    budget: float = 0.01
    """Short rules: the share of unseen real rows that the theory may reject."""
    near_rules: int = 50
    k: int = 1
    """Valiant: the most values in a literal."""
    bins: int = 2
    """Valiant: the most bins of a numeric feature."""
    fit_features: bool = False
    """Valiant: past the limit on the space, take the features that fit instead of refusing."""
    edges: tuple[tuple[str, tuple[Edge, ...]], ...] = ()
    """Bins to use as they are, by feature."""
    seed: int = 0


@dataclass(frozen=True)
class Evidence:
    support: int = 0
    """The rows that the rule applies to: those that meet its "if"."""
    expected: float = 0.0
    """The rows that would break it if its features were independent."""
    exceptions: int = 0
    """The rows it was learned from that do break it."""
    exception_rows: tuple[int, ...] = ()
    """The source row numbers of the first of those."""
    held_out: int | None = None
    """The rows that broke it among those set aside; None when none were."""
    measured: bool = True
    """False when there were no rows to count, so that the zeros above mean nothing."""

    @property
    def broken_by(self) -> int:
        """The rows that break it, those set aside included."""
        return self.exceptions + (self.held_out or 0)


UNMEASURED = Evidence(measured=False)


@dataclass(frozen=True)
class Entry:
    rule: Rule
    evidence: Evidence = UNMEASURED
    origin: OneOf["learned", "near", "written"] = "learned"
    verdict: Verdict = "open"
    note: str = ""
    grade: Grade = "law"
    """A law says that a record cannot exist; a habit only that none was seen."""
    reason: str = ""
    """Why it has that grade."""
    waits: bool = field(default=False, compare=False)
    """One of its theory's switches keeps it off until it is accepted. The theory sets this."""

    @property
    def enforced(self) -> bool:
        """A near-rule waits for the expert's yes, as a habit may. Others hold until a no."""
        if self.verdict != "open":
            return self.verdict == "accepted"
        return self.origin != "near" and not self.waits

    @property
    def near_formula(self) -> bool:
        """A formula that works out a feature, and was learned with exceptions."""
        return self.origin == "near" and bool(self.rule.defines)

    @property
    def kept(self) -> bool:
        """The expert holds this formula right and its exceptions genuine. To accept it would
        reject those rows, so it stays open, and a note records the review."""
        return self.near_formula and self.verdict == "open" and bool(self.note)


@dataclass(frozen=True)
class Signature:
    name: str
    date: str
    """As 2027-01-31."""
    digest: str
    """The theory's `digest` when it was signed."""


@dataclass(frozen=True)
class Clauses:
    """What is kept of Valiant's clauses once they are folded."""

    space: int
    count: int
    satisfied: tuple[tuple[Literal, int], ...]
    """Each value or bin of each feature, and how many of the clauses it satisfies."""


@dataclass(frozen=True)
class Provenance:
    data: str = ""
    fingerprint: str = ""
    rows: int = 0
    settings: LearnSettings = LearnSettings()
    reading: ReadOptions = ReadOptions()
    columns: tuple[str, ...] = ()
    """The file's columns in order, so that a later file with no header can be matched."""
    expected_rejected: float | None = None
    """The cross-validated share of real rows that the laws and habits reject."""
    notices: tuple[str, ...] = ()
    version: str = __version__
    laws_rejected: float | None = None
    """Like `expected_rejected`, for the laws alone."""
    class_rejected: tuple[tuple[str, int, float], ...] = ()
    """Each class, its rows, and its own `expected_rejected`."""
    label_guessed: bool = False
    """Neither the user nor a usual name said which column is the label."""


@dataclass(frozen=True, eq=False)
class Check:
    """Which rows break which rules, as pairs sorted by row."""

    rules: tuple[Rule, ...]
    valid: np.ndarray
    row_index: np.ndarray
    rule_index: np.ndarray

    @property
    def rejected(self) -> np.ndarray:
        return np.flatnonzero(~self.valid)

    @property
    def counts(self) -> np.ndarray:
        """[rule]: the rows that break it."""
        return np.bincount(self.rule_index, minlength=len(self.rules))

    def rules_of(self, row: int) -> tuple[Rule, ...]:
        start, end = np.searchsorted(self.row_index, [row, row + 1])
        return tuple(self.rules[number] for number in self.rule_index[start:end])


def check_rows(grid: Grid, rows: np.ndarray, progress: Progress = quiet) -> Check:
    valid = np.ones(len(rows), dtype=bool)
    pairs = [np.empty((2, 0), dtype=np.intp)]
    for start in range(0, len(rows), CHECK_BLOCK):
        progress(start / len(rows), "Checking rows")
        block = slice(start, start + CHECK_BLOCK)
        valid[block] = grid.valid(rows[block])
        rejected = start + np.flatnonzero(~valid[block])
        row, rule = np.nonzero(grid.broken(rows[rejected]))
        pairs.append(np.stack([rejected[row], rule]))
    row_index, rule_index = np.concatenate(pairs, axis=1)
    return Check(grid.rules, valid, row_index, rule_index)


@dataclass(frozen=True)
class Theory:
    schema: Schema
    """The features as the learner saw them, with their bins. Sentences are worded against it."""
    entries: tuple[Entry, ...]
    """Best first."""
    provenance: Provenance = Provenance()
    clauses: Clauses | None = None
    habits: bool = False
    """Learned habits are enforced like laws."""
    accepted_only: bool = False
    """Only what the expert accepted or wrote is enforced, and only kept formulas bind besides."""
    signature: Signature | None = None

    def __post_init__(self) -> None:
        entries = []
        for entry in self.entries:
            left_out = self.accepted_only and not entry.kept
            held_back = left_out or (entry.grade == "habit" and not self.habits)
            waits = held_back and entry.origin != "written"
            entries.append(entry if entry.waits == waits else replace(entry, waits=waits))
        object.__setattr__(self, "entries", tuple(entries))

    @cached_property
    def enforced(self) -> tuple[Rule, ...]:
        return tuple(entry.rule for entry in self.entries if entry.enforced)

    @cached_property
    def near_formulas(self) -> tuple[Formula, ...]:
        """Open formulas with exceptions. They reject no row, but bind the attacker in the rows
        that keep them."""
        return tuple(
            entry.rule
            for entry in self.entries
            if isinstance(entry.rule, Formula) and entry.near_formula
            if entry.verdict == "open" and not entry.waits
        )

    @cached_property
    def binding(self) -> frozenset[str]:
        """The ids of the rules that bind an attacker."""
        return frozenset(rule.id for rule in (*self.enforced, *self.near_formulas))

    @cached_property
    def own_formulas(self) -> tuple[Formula, ...]:
        """The enforced formulas that the expert wrote or accepted. A further one must fit these."""
        return tuple(
            entry.rule
            for entry in self.entries
            if isinstance(entry.rule, Formula) and entry.rule.defines and entry.enforced
            if entry.origin == "written" or entry.verdict == "accepted"
        )

    @cached_property
    def digest(self) -> str:
        """A hash of the rules that are enforced, and of the formulas that bind besides."""
        ids = [sorted(rule.id for rule in rules) for rules in (self.enforced, self.near_formulas)]
        return hashlib.sha256(repr(ids).encode()).hexdigest()[:16]

    def signed(self, name: str, date: str | None = None) -> "Theory":
        if not name.strip():
            raise DomconError("A signature needs a name.")
        date = date or datetime.date.today().isoformat()
        return replace(self, signature=Signature(" ".join(name.split()), date, self.digest))

    @property
    def signature_holds(self) -> bool:
        return self.signature is not None and self.signature.digest == self.digest

    @property
    def signature_text(self) -> str:
        if (signature := self.signature) is None:
            return "Not signed."
        signed = f"by {signature.name} on {signature.date}"
        if self.signature_holds:
            return f"Signed {signed} ({signature.digest})."
        return f"The signature is void: the enforced rules changed after they were signed {signed}."

    @cached_property
    def by_id(self) -> dict[str, Entry]:
        return {entry.rule.id: entry for entry in self.entries}

    def grid(self, schema: Schema) -> Grid:
        """The enforced rules, compiled for rows that are coded by `schema`."""
        # Of two formulas for one feature, the first is the one that works it out.
        own = {formula.id for formula in self.own_formulas}
        rules = sorted(self.enforced, key=lambda rule: rule.id not in own)
        near = [f for f in self.near_formulas if all(name in schema for name in f.features)]
        evidence = {rule_id: self.by_id[rule_id].evidence for rule_id in own}
        refuted = (
            rule_id for rule_id, seen in evidence.items() if 2 * seen.exceptions > seen.support
        )
        return Grid(rules, schema, near, frozenset(refuted))

    def check(self, data: Dataset, progress: Progress = quiet) -> Check:
        """A row with an unreadable cell is not valid, whether or not it breaks a rule."""
        check = check_rows(self.grid(data.schema), data.rows, progress)
        return replace(check, valid=check.valid & ~data.unreadable)
