"""A study's settings and verdicts as the project file holds them.

A field has a default only if version 1 lacks it, and the default is what version 1 did.
"""

from typing import Annotated, Any

from pydantic import BeforeValidator

from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.data.source import ReadOptions, Source
from domcon_app.formats.rule_form import RuleForm
from domcon_app.formats.theory_records import (
    FeatureForm,
    LearningForm,
    Names,
    ReadingForm,
    SignatureForm,
)
from domcon_app.models.model import ModelSettings
from domcon_app.study.project.archive import ProjectRecord
from domcon_app.study.settings import Absorbed, CompareSettings, Study
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Verdict
from domcon_app.theory.verdicts import Ruling

FiledRule = Annotated[
    RuleForm, BeforeValidator(lambda rule: RuleForm.of(rule) if isinstance(rule, Rule) else rule)
]


class ReadingRecord(ProjectRecord, ReadingForm, of=ReadOptions):
    known: tuple[FeatureForm, ...] = ()
    known_columns: Names = ()


class SourceRecord(ProjectRecord, of=Source):
    files: Names
    test_file: str | None
    options: ReadingRecord


class AbsorbedRecord(ProjectRecord, of=Absorbed):
    name: str
    features: Names
    cells: tuple[tuple[str | float | None, ...], ...]
    classes: Names = ()


def _ruling(rule: RuleForm, **said: Any) -> Ruling:
    return Ruling(rule.rule(), **said)


class RulingRecord(ProjectRecord, of=_ruling):
    rule: FiledRule
    verdict: Verdict
    note: str
    written: bool


class ModelRecord(ProjectRecord, of=ModelSettings):
    kind: str
    file: str | None
    hidden: tuple[int, ...]
    epochs: int | None
    batch: int | None
    learning_rate: float
    seed: int
    threshold: float | None = None
    positive: str | None = None
    columns: Names = ()
    codes: tuple[tuple[str, Names], ...] = ()


class LimitRecord(ProjectRecord, of=Limit):
    feature: str
    direction: str
    change: float | None
    low: float | None
    high: float | None
    own_share: float | None = None
    unlimited: bool = False
    to: Names | None = None
    may_blank: bool = False
    cost: float | None = None
    blank_cost: float | None = None


class ThreatRecord(ProjectRecord, of=Threat):
    limits: tuple[LimitRecord, ...]
    share: float | None
    full_range: bool
    scale: float
    max_features: int | None
    max_categories: int | None
    class_bounds: bool
    source_class: str | Names | None
    target_class: str | None
    others: str = "free"
    max_cost: float | None = None
    ties: Names = ()
    class_names: tuple[tuple[str, str], ...] = ()
    paper_counting: bool = False


class AttackingRecord(ProjectRecord, of=AttackSettings):
    steps: int | None
    step_size: float | None
    projector: str
    phi: float
    enforce: bool


class ComparingRecord(ProjectRecord, of=CompareSettings):
    models: Names
    attacks: Names
    rows: int


class StudyRecord(ProjectRecord, of=Study):
    source: SourceRecord | None
    fingerprint: str
    seed: int
    protected: Names | None
    learning: LearningForm
    given_theory: str | None
    absorbed: tuple[AbsorbedRecord, ...]
    retracted: tuple[int, ...]
    rulings: tuple[RulingRecord, ...]
    model: ModelRecord
    model_fingerprint: str
    hardened: bool
    threat: ThreatRecord
    attacks: Names
    attack: AttackingRecord
    rows: int | None
    sweep: bool
    prove: bool
    proof_seconds: float
    compare: ComparingRecord
    held_out: bool = False
    keep: Names = ()
    amounts: str | None = None
    monitored: SourceRecord | None = None
    habits: bool | None = True
    accepted_only: bool = False
    signature: SignatureForm | None = None
