"""A study's settings and verdicts as the project file holds them."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.data.schema import Edge, Kind
from domcon_app.data.source import ReadOptions, Role, Source
from domcon_app.formats.rule_form import RuleForm
from domcon_app.models.model import ModelSettings
from domcon_app.study.project.archive import Record
from domcon_app.study.settings import Absorbed, CompareSettings, Study
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import LearnSettings, Verdict
from domcon_app.theory.verdicts import Ruling

Names = tuple[str, ...]
FiledRule = Annotated[
    RuleForm, BeforeValidator(lambda rule: RuleForm.of(rule) if isinstance(rule, Rule) else rule)
]


class ReadingRecord(Record, of=ReadOptions):
    label: str | None
    no_label: bool
    features: Names
    separator: str | None
    header_row: int | None
    decimal: str | None
    sheet: str | None
    kinds: tuple[tuple[str, Kind], ...]
    roles: tuple[tuple[str, Role], ...]


class SourceRecord(Record, of=Source):
    files: Names
    test_file: str | None
    options: ReadingRecord


class LearningRecord(Record, of=LearnSettings):
    method: str
    budget: float
    near_rules: int
    k: int
    bins: int
    fit_features: bool
    edges: tuple[tuple[str, tuple[Edge, ...]], ...]
    seed: int


class AbsorbedRecord(Record, of=Absorbed):
    name: str
    features: Names
    cells: tuple[tuple[str | float | None, ...], ...]


def _ruling(rule: RuleForm, **said: Any) -> Ruling:
    return Ruling(rule.rule(), **said)


class RulingRecord(Record, of=_ruling):
    rule: FiledRule
    verdict: Verdict
    note: str
    written: bool


class ModelRecord(Record, of=ModelSettings):
    kind: str
    file: str | None
    hidden: tuple[int, ...]
    epochs: int | None
    batch: int | None
    learning_rate: float
    seed: int


class LimitRecord(Record, of=Limit):
    feature: str
    direction: str
    change: float | None
    low: float | None
    high: float | None


class ThreatRecord(Record, of=Threat):
    limits: tuple[LimitRecord, ...]
    share: float | None
    full_range: bool
    scale: float
    max_features: int | None
    max_categories: int | None
    class_bounds: bool
    source_class: str | None
    target_class: str | None


class AttackingRecord(Record, of=AttackSettings):
    steps: int | None
    step_size: float | None
    projector: str
    phi: float
    enforce: bool


class ComparingRecord(Record, of=CompareSettings):
    models: Names
    attacks: Names
    rows: int


class StudyRecord(Record, of=Study):
    source: SourceRecord | None
    fingerprint: str
    seed: int
    protected: Names | None
    learning: LearningRecord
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
