"""The stages' results as the project file holds them."""

from numpy import ndarray as Array

from domcon_app.adversary.compare import Comparison, Trial
from domcon_app.adversary.results import AttackResult, CurvePoint, Outcome, Proof
from domcon_app.adversary.sweep import Sweep
from domcon_app.study import stages
from domcon_app.study.audit import Accuracy
from domcon_app.study.project.archive import Record
from domcon_app.study.results import Stage
from domcon_app.theory.solve.result import Projection


class AccuracyRecord(Record, of=Accuracy):
    rows: int
    model: float
    majority: float


class PointRecord(Record, of=CurvePoint):
    iteration: int
    invalid: float
    accuracy: float
    constrained_accuracy: float


class ProjectionRecord(Record, of=Projection):
    records: Array
    status: Array
    freed: Array


class OutcomeRecord(Record, of=Outcome):
    iteration: int
    raw_prediction: Array
    records: Array
    prediction: Array
    projection: ProjectionRecord
    projected_prediction: Array


class AttackRecord(Record, of=AttackResult):
    name: str
    curve: tuple[PointRecord, ...]
    outcomes: tuple[OutcomeRecord, ...]
    broken: Array
    found: Array
    fooled_raw: Array
    fooled_decoded: Array
    fooled_filtered: Array


class SweepRecord(Record, of=Sweep):
    scales: Array
    correct: Array
    broken: Array
    broken_without: Array
    found: Array
    found_without: Array


class ProofRecord(Record, of=Proof):
    status: Array
    found: Array
    seconds: float


class TrialRecord(Record, of=Trial):
    model: str
    attack: str
    budget: float | None
    records: Array
    measures: Array
    predictions: dict[str, Array]
    fools: dict[str, Array]
    success: float | None
    success_of_all: float
    figures: dict[str, float | None]
    changes: Array


class ComparisonRecord(Record, of=Comparison):
    models: tuple[str, ...]
    attacks: tuple[str, ...]
    budgets: tuple[float | None, ...]
    rows: Array
    labels: Array
    source_rows: Array
    correct: dict[str, Array]
    trials: tuple[TrialRecord, ...]
    skipped: tuple[tuple[str, str], ...]


# Each comes after those whose results its key depends on.
AFTER_ATTACKS: dict[Stage, type[Record]] = {
    stages.SWEEP: SweepRecord,
    stages.PROOF: ProofRecord,
    stages.COMPARISON: ComparisonRecord,
}


def record_of(stage: Stage) -> type[Record]:
    return {stages.ACCURACY: AccuracyRecord, **AFTER_ATTACKS}.get(stage, AttackRecord)
