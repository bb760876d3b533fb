"""The stages' results as the project file holds them."""

from numpy import ndarray as Array
from pydantic import AliasChoices, Field, model_validator

from domcon_app.adversary.cheapest import Cheapest
from domcon_app.adversary.compare import Comparison, Trial
from domcon_app.adversary.recipes import Recipe, Step
from domcon_app.adversary.remedies import Remedy
from domcon_app.adversary.results import AttackResult, CurvePoint, Outcome, Proof
from domcon_app.adversary.sweep import Sweep
from domcon_app.study import stages
from domcon_app.study.audit import Accuracy, WithHabits
from domcon_app.study.project.archive import ProjectRecord
from domcon_app.study.results import Stage
from domcon_app.study.runs import Run
from domcon_app.theory.solve.result import Projection


class AccuracyRecord(ProjectRecord, of=Accuracy):
    rows: int
    model: float
    majority: float
    auc: float | None = None
    confusion: tuple[tuple[int, ...], ...] = ()


class PointRecord(ProjectRecord, of=CurvePoint):
    iteration: int
    invalid: float
    accuracy: float
    constrained_accuracy: float


class ProjectionRecord(ProjectRecord, of=Projection):
    records: Array
    status: Array
    freed: Array


class OutcomeRecord(ProjectRecord, of=Outcome):
    iteration: int
    raw_prediction: Array
    records: Array
    prediction: Array
    projection: ProjectionRecord
    projected_prediction: Array


class AttackRecord(ProjectRecord, of=AttackResult):
    name: str
    curve: tuple[PointRecord, ...]
    outcomes: tuple[OutcomeRecord, ...]
    broken: Array
    found: Array
    fooled_raw: Array
    fooled_decoded: Array
    fooled_filtered: Array


class SweepRecord(ProjectRecord, of=Sweep):
    scales: Array
    correct: Array
    broken: Array
    broken_without: Array
    found: Array
    found_without: Array


class ProofRecord(ProjectRecord, of=Proof):
    status: Array
    found: Array
    seconds: float


class TrialRecord(ProjectRecord, of=Trial):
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


class ComparisonRecord(ProjectRecord, of=Comparison):
    models: tuple[str, ...]
    attacks: tuple[str, ...]
    budgets: tuple[float | None, ...]
    rows: Array
    labels: Array
    source_rows: Array
    correct: dict[str, Array]
    trials: tuple[TrialRecord, ...]
    skipped: tuple[tuple[str, str], ...]


class HabitsRecord(ProjectRecord, of=WithHabits):
    robust_accuracy: float
    rejected: float
    rejected_by_class: tuple[tuple[str, float], ...]


class CheapestRecord(ProjectRecord, of=Cheapest):
    cost: Array
    records: Array
    exact: Array
    lifted: Array | None


class StepRecord(ProjectRecord, of=lambda feature, kind, by: Step(feature, kind, by)):
    feature: str
    kind: str
    by: float | str | None = Field(validation_alias=AliasChoices("by", "value"))


class RecipeRecord(ProjectRecord, of=Recipe):
    changes: tuple[StepRecord, ...]
    works: Array
    among: int
    unseen_rows: int
    unseen_works: int
    unseen_covered: int


class RemedyRecord(ProjectRecord, of=Remedy):
    kind: str
    text: str
    features: tuple[str, ...]
    robust_accuracy: float
    rejected: float
    price: str
    rules: tuple[str, ...]
    threshold: float | None
    positive: str | None


class ListRecord(ProjectRecord, of=lambda items: items):
    """A result that is a tuple of values."""

    @model_validator(mode="before")
    @classmethod
    def _boxed(cls, result: object) -> object:
        return {"items": result} if isinstance(result, tuple) else result


class RecipesRecord(ListRecord, of=ListRecord.builds):
    items: tuple[RecipeRecord, ...]


class RemediesRecord(ListRecord, of=ListRecord.builds):
    items: tuple[RemedyRecord, ...]


class RunRecord(ProjectRecord, of=Run):
    model: str
    model_hash: str
    cutoff: str
    rows_hash: str
    threat: str
    reach: tuple[tuple[str, str], ...]
    attacker: str
    theory_hash: str
    rules: int
    source_rows: tuple[int, ...]
    lost: tuple[bool, ...]
    recipes: tuple[str, ...]
    date: str


# Each comes after those whose results its key depends on.
AFTER_ATTACKS: dict[Stage, type[ProjectRecord]] = {
    stages.FIRST_PROOF: ProofRecord,
    stages.SWEEP: SweepRecord,
    stages.PROOF: ProofRecord,
    stages.RECIPES: RecipesRecord,
    stages.CHEAPEST: CheapestRecord,
    stages.WITH_HABITS: HabitsRecord,
    stages.REMEDIES: RemediesRecord,
    stages.COMPARISON: ComparisonRecord,
}


def record_of(stage: Stage) -> type[ProjectRecord]:
    return AccuracyRecord if stage == stages.ACCURACY else AFTER_ATTACKS.get(stage, AttackRecord)
