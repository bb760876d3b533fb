"""The records of the theory file. Their fields are the format, whatever the values call theirs."""

from collections.abc import Callable
from typing import Any, ClassVar
from typing import Literal as OneOf

from pydantic import ConfigDict, Field

from domcon_app.data.schema import Edge, Feature, Kind
from domcon_app.data.source import ReadOptions, Role
from domcon_app.formats.rule_form import Form, RuleForm, SideForm
from domcon_app.theory.theory import Evidence, Grade, LearnSettings, Provenance, Signature, Verdict

Names = tuple[str, ...]


class ValueForm(Form):
    """A record that is read off a value's attributes, and builds that value again."""

    model_config = ConfigDict(from_attributes=True)
    builds: ClassVar[Callable[..., Any]]

    def __init_subclass__(cls, of: Callable[..., Any] = dict) -> None:
        cls.builds = of

    def value(self) -> Any:
        return type(self).builds(**{name: _built(field) for name, field in self})


def _built(field: object) -> object:
    if isinstance(field, ValueForm):
        return field.value()
    return tuple(map(_built, field)) if type(field) is tuple else field


class FeatureForm(ValueForm, of=Feature):
    name: str
    kind: Kind
    values: Names = ()
    low: float = 0.0
    high: float = 0.0
    decimals: int = 0
    has_missing: bool = False
    edges: tuple[Edge, ...] = ()
    one_hot: Names = ()
    protected: bool = False
    typical: float = 0.0
    unknown: tuple[float, ...] = ()
    has_blanks: bool = False
    has_infinite: bool = False
    percent: bool = False


class ReadingForm(ValueForm, of=ReadOptions):
    label: str | None = None
    no_label: bool = False
    features: Names = ()
    separator: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    sheet: str | None = None
    kinds: tuple[tuple[str, Kind], ...] = ()
    roles: tuple[tuple[str, Role], ...] = ()
    unknown: tuple[tuple[str, tuple[float, ...]], ...] = ()
    guess_unknown: bool = True


class LearningForm(ValueForm, of=LearnSettings):
    method: str = "rules"
    budget: float = 0.01
    near_rules: int = 50
    k: int = 1
    bins: int = 2
    fit_features: bool = False
    edges: tuple[tuple[str, tuple[Edge, ...]], ...] = ()
    seed: int = 0


class ProvenanceForm(ValueForm, of=Provenance):
    data: str = ""
    fingerprint: str = ""
    rows: int = 0
    settings: LearningForm = Field(default_factory=LearningForm)
    reading: ReadingForm = Field(default_factory=ReadingForm)
    columns: Names = ()
    expected_rejected: float | None = None
    laws_rejected: float | None = None
    class_rejected: tuple[tuple[str, int, float], ...] = ()
    label_guessed: bool = False
    notices: Names = ()
    version: str = ""


class EvidenceForm(ValueForm, of=Evidence):
    support: int = 0
    expected: float = 0.0
    exceptions: int = 0
    exception_rows: tuple[int, ...] = ()
    held_out: int | None = None
    measured: bool = True


class SignatureForm(ValueForm, of=Signature):
    """It holds while `digest` is that of the rules that the theory enforces."""

    name: str
    date: str
    digest: str


class EntryForm(Form):
    """A rule, with the id and the sentence that follow from it."""

    id: str
    text: str
    origin: OneOf["learned", "near", "written"]
    grade: Grade
    reason: str = ""
    verdict: Verdict
    note: str
    rule: RuleForm
    evidence: EvidenceForm


class SatisfiedForm(Form):
    side: SideForm
    clauses: int


class ClausesForm(Form):
    """Valiant's clauses before folding, and how many each value or bin satisfies."""

    space: int
    count: int
    satisfied: tuple[SatisfiedForm, ...]


class TheoryForm(Form):
    """The rules that a table's rows obey, as domcon saves them."""

    format: OneOf["domcon-theory"]
    version: OneOf[2]
    habits: bool = Field(description="Open habits are enforced.")
    accepted_only: bool = Field(
        default=False, description="Only accepted and written rules are enforced."
    )
    signature: SignatureForm | None = None
    provenance: ProvenanceForm
    label: str | None
    classes: Names
    features: tuple[FeatureForm, ...]
    rules: tuple[EntryForm, ...] = Field(description="Best first.")
    clauses: ClausesForm | None = None


UNGRADED = "Learned by a release that did not tell laws from habits."


def from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Version 1 enforced every learned rule, ungraded, and took infinity for a gap."""

    def parts(name: str) -> list[dict[str, Any]]:
        listed = content.get(name)
        return [p for p in listed if isinstance(p, dict)] if isinstance(listed, list) else []

    for feature in parts("features"):
        feature["has_infinite"] = feature.get("has_missing", False)
    for entry in parts("rules"):
        written = entry.get("origin") == "written"
        entry |= {"grade": "law"} if written else {"grade": "habit", "reason": UNGRADED}
        if entry.get("evidence") == {} and (written or entry.get("verdict") != "open"):
            entry["evidence"] = {"measured": False}
    provenance = content.get("provenance")
    if isinstance(provenance, dict) and isinstance(provenance.get("reading"), dict):
        provenance["reading"]["guess_unknown"] = False
    return content | {"version": 2, "habits": True}
