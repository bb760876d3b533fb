"""A study: every setting and every verdict. It is all that is saved, and all that is undone."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Threat
from domcon_app.data.source import Source
from domcon_app.models.model import ModelSettings
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Entry, LearnSettings, Signature, Verdict
from domcon_app.theory.verdicts import Ruling

DEFAULT_ATTACKS = ("pgd", "csp", "aware")
DEPLOYED = "Deployed as a remedy, and not yet reviewed."
"""The mark of a habit that a remedy has accepted. It leads the habit's note until the expert gives
a verdict. A note of the expert's own in its place clears the mark too."""
KEPT = "Its exceptions are genuine rows."
"""The note on a kept formula that has no other, until the expert gives a verdict."""


def is_deployed(entry: Entry) -> bool:
    return entry.note.startswith(DEPLOYED)


def own_note(note: str) -> str:
    """Without what a remedy or Keep has written there."""
    return "" if note == KEPT else note.removeprefix(DEPLOYED).lstrip()


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Absorbed:
    """Rows taken in from another table. Their values are kept, so that file may go."""

    name: str
    features: tuple[str, ...]
    cells: tuple[tuple[str | float | None, ...], ...]
    classes: tuple[str, ...] = ()
    """Each row's, if that table had them. Grades and the budget go by class."""

    @cached_property
    def key(self) -> str:
        return digest(self.features, self.cells, self.classes)


@dataclass(frozen=True)
class CompareSettings:
    models: tuple[str, ...] = ("mlp", "lr", "svm")
    attacks: tuple[str, ...] = ("fgsm", "pgd", "jsma", "deepfool", "cw", "cw_sparse", "lowprofool")
    rows: int = 200


@dataclass(frozen=True)
class Study:
    source: Source | None = None
    fingerprint: str = ""
    """Of the table as it was last read. Results hang on this, so a moved file keeps them."""
    held_out: bool = False
    """The test rows are new to a model of the user's: they came apart, or the user has said so."""
    seed: int = 0
    keep: tuple[str, ...] = ()
    """The set-aside columns that are copied into outputs."""
    amounts: str | None = None
    """The column of amounts that exposure is counted in."""
    monitored: Source | None = None
    """The later table that the Monitor page checks."""
    protected: tuple[str, ...] | None = None
    """Features whose change is counted against an attack; None leaves them to the table."""

    learning: LearnSettings = LearnSettings()
    given_theory: str | None = None
    """The text of a theory file that stands in for learning."""
    absorbed: tuple[Absorbed, ...] = ()
    retracted: tuple[int, ...] = ()
    """Positions in the table of the rows that rules are no longer learned from."""
    rulings: tuple[Ruling, ...] = ()
    habits: bool | None = None
    """Whether the learned habits are enforced too; None leaves it to the theory."""
    accepted_only: bool = False
    signature: Signature | None = None

    model: ModelSettings = ModelSettings()
    model_fingerprint: str = ""
    """Of the user's own model."""
    hardened: bool = False

    threat: Threat = Threat()
    attacks: tuple[str, ...] = ()
    """Empty for the default attacks that suit the model."""
    attack: AttackSettings = AttackSettings()
    rows: int | None = 1000
    """The size of the stratified sample of test rows to attack; None for all."""
    sweep: bool = True
    prove: bool = False
    proof_seconds: float = 60.0
    compare: CompareSettings = CompareSettings()

    @cached_property
    def theory_key(self) -> str:
        """Stands for the settings that rules are learned with, which may be long."""
        absorbed = [more.key for more in self.absorbed]
        return digest(self.given_theory or (self.learning, absorbed, self.retracted))

    def ruled(
        self, entries: Iterable[Entry], verdict: Verdict | None = None, note: str | None = None
    ) -> "Study":
        """With a verdict, a note or both on these rules."""

        def ruling(entry: Entry) -> Ruling:
            earlier = own_note(entry.note) if verdict else entry.note
            said = verdict or entry.verdict, earlier if note is None else note
            return Ruling(entry.rule, *said, entry.origin == "written")

        return self.with_rulings(map(ruling, entries))

    def with_kept(self, formulas: Iterable[Entry]) -> "Study":
        """With these formulas reviewed: they bind the attacker, and reject no row."""
        return self.with_rulings(Ruling(one.rule, "open", one.note or KEPT) for one in formulas)

    def with_deployed(self, habits: Iterable[Entry]) -> "Study":
        """With these habits enforced, and still to be reviewed."""
        return self.with_rulings(
            Ruling(one.rule, "accepted", f"{DEPLOYED} {own_note(one.note)}".rstrip())
            for one in habits
        )

    def with_rule(self, rule: Rule, note: str = "", instead_of: Entry | None = None) -> "Study":
        """With a rule of the expert's own. A learned rule that it replaces stays, as rejected."""
        study = self
        if instead_of is not None and instead_of.rule != rule:
            written = instead_of.origin == "written"
            study = (
                self.without(instead_of.rule) if written else self.ruled([instead_of], "rejected")
            )
        return study.with_rulings([Ruling(rule, "accepted", own_note(note), True)])

    def without(self, *rules: Rule) -> "Study":
        """With nothing said of these rules: written ones go, learned ones are open again."""
        gone = {rule.id for rule in rules}
        return replace(self, rulings=tuple(r for r in self.rulings if r.rule.id not in gone))

    def with_rulings(self, rulings: Iterable[Ruling]) -> "Study":
        """Each replaces what was said of its rule before."""
        merged = {ruling.rule.id: ruling for ruling in (*self.rulings, *rulings)}
        return replace(self, rulings=tuple(merged.values()))
