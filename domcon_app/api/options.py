"""The options of an audit, which the command and the API share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from domcon_app.adversary.attacks import listing
from domcon_app.adversary.threat import Threat
from domcon_app.api.tables import Data, names_of
from domcon_app.api.theories import TheoryOrFile
from domcon_app.common.errors import DomconError


@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    """What is left out keeps its default, or what the project or the preset says."""

    label: str | None = None
    features: Sequence[str] = ()
    test: Data | None = None
    preset: str | None = None
    seed: int | None = None
    keep: Sequence[str] = ()
    protected: Sequence[str] = ()
    amounts: str | None = None

    theory: TheoryOrFile | None = None
    habits: bool | None = None
    accepted_only: bool | None = None

    model: object = None
    threshold: float | None = None
    positive: object = None
    columns: Sequence[str] = ()
    codes: Mapping[str, Sequence[object]] | None = None
    harden: bool = False
    retraining: bool = False

    threat: Threat | str | Path | None = None
    metadata: str | Path | None = None
    fixed: Sequence[str] = ()
    change: float | None = None
    max_features: int | None = None
    max_categories: int | None = None
    from_class: object = None
    to_class: object = None
    class_bounds: bool | None = None

    attacks: Sequence[str] = ()
    enforce: bool = False
    rows: int | None = None
    prove: bool = False
    proof_seconds: float | None = None
    remedies: bool = True
    fail_under: float | None = None

    def __post_init__(self) -> None:
        for name in names_of(self.attacks):
            listing(name)
        if self.rows is not None and self.rows < 1:
            raise DomconError("The number of rows to attack must be at least 1.", ["--rows"])
        if self.proof_seconds is not None and not self.proof_seconds > 0:
            raise DomconError("The proof's seconds must be above 0.", ["--proof-seconds"])
        if self.fail_under is not None and not 0 <= self.fail_under <= 1:
            text = "The least robust accuracy is a share from 0 to 1, such as 0.8 for 80%."
            raise DomconError(text, ["--fail-under"])

    @property
    def files(self) -> tuple[Path, ...]:
        """The input files that the study does not name."""
        given = (self.theory, self.threat, self.metadata)
        return tuple(Path(one) for one in given if isinstance(one, str | Path))
