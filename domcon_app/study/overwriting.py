"""An output replaces only an earlier one of its own kind, and only if nothing is lost by it."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from domcon_app.common.errors import DomconError
from domcon_app.common.files import file_errors
from domcon_app.data.preview import preview
from domcon_app.data.schema import Schema
from domcon_app.data.source import ReadOptions, Source
from domcon_app.formats.theory_file import load_theory
from domcon_app.study.tables import file_fingerprint
from domcon_app.theory.theory import Theory
from domcon_app.theory.verdicts import apply_rulings, left_out, rulings_of

Recogniser = Callable[[Path], object]
"""True for a file of its kind. For another it may also raise."""
THEORY, RESULTS, MODEL = "theory.json", "results.json", "model.onnx"


def _holds(*marks: bytes) -> Recogniser:
    return lambda path: all(mark in path.read_bytes() for mark in marks)


def _headed(*columns: str) -> Recogniser:
    def recognises(path: Path) -> bool:
        with path.open(encoding="utf-8-sig") as file:
            header = file.readline()
        return all(column in header for column in columns)

    return recognises


def _is_audited_model(path: Path) -> bool:
    """Exported by domcon, or the copy of a user's file that the results beside it name."""
    if re.search(rb"domcon/(export|cutoff)", path.read_bytes()):
        return True
    results = json.loads(path.with_name(RESULTS).read_bytes())
    return file_fingerprint(path) in str(results)


# In the order in which they are put in place: a folder that has its results is whole.
AUDIT_FILES: dict[str, tuple[str, Recogniser]] = {
    "report.html": ("a report of domcon's", _holds(b"<html", b"Data fingerprint", b"domcon")),
    "report.pdf": ("a report of domcon's", _holds(b"%PDF", "domcon".encode("utf-16-be"))),
    "adversarial.csv": ("a table of adversarial records", _headed("source_row", "attack")),
    "rows.csv": ("a table of outcomes", _headed("source_row", "class", "status")),
    "retraining.csv": ("a table of records to train on", _headed("source_row")),
    MODEL: ("the model of an earlier audit", _is_audited_model),
    RESULTS: ("the results of an audit", _holds(b'"robust_accuracy"', b'"ladder"')),
}


def _occupied(path: Path) -> bool:
    with file_errors("write", path):
        return path.is_file() and path.stat().st_size > 0


def refusal(path: str | Path, reason: str) -> DomconError:
    text = f"{path} {reason}. It is left as it is: choose another name, or have it replaced."
    return DomconError(text, flags=("--force",))


def require_replaceable(
    path: str | Path, kind: str, recognises: Recogniser, force: bool = False
) -> None:
    if force or not _occupied(Path(path)):
        return
    try:
        known = recognises(Path(path))
    except (DomconError, OSError, ValueError):
        known = False
    if not known:
        raise refusal(path, f"is there already, and is not {kind}")


def is_repaired_table(path: Path, schema: Schema) -> bool:
    """As `project` writes it: these features, and last what became of each row."""
    frame = preview(Source((str(path),), options=ReadOptions(no_label=True)), glance=True).frame
    if frame is None or "status" not in frame.columns[-1]:
        return False
    names = set(frame.columns)
    if any(names.isdisjoint([feature.name, *feature.one_hot]) for feature in schema.features):
        return False
    return set(frame.iloc[:, -1]) <= {"valid", "projected", "failed", "unreadable"}


def earlier_theory(path: str | Path, force: bool = False) -> Theory | None:
    """The theory that a new one would replace. Any other file there is refused."""
    if not _occupied(Path(path)):
        return None
    try:
        return load_theory(path)
    except DomconError as error:
        if force:
            return None
        damaged = "damaged" in str(error) or "newer" in str(error)
        reason = (
            "may hold verdicts, but is damaged or of a newer release"
            if damaged
            else "is there already, and is not a theory"
        )
        raise refusal(path, reason) from error


def require_theory_kept(theory: Theory, path: str | Path, force: bool = False) -> None:
    """Refuse to drop verdicts or notes. Another verdict on the same rule is the expert's will."""
    if force or (earlier := earlier_theory(path)) is None:
        return
    said = {ruling.rule.id: ruling for ruling in rulings_of(theory)}
    for ruling in rulings_of(earlier):
        now = said.get(ruling.rule.id)
        if now is None or (ruling.note and not now.note):
            raise refusal(path, "holds verdicts or notes that this theory lacks")
    if earlier.signature is not None and theory.signature is None:
        raise refusal(path, "bears a signature that this theory lacks")


def with_earlier_verdicts(
    theory: Theory, path: Path, force: bool = False
) -> tuple[Theory, tuple[str, ...]]:
    """A newly learned theory with the verdicts of the one it replaces, and a notice of that."""
    earlier = earlier_theory(path, force)
    if earlier is None:
        return theory, ()
    # The signature stays on show, and holds only if the same rules are enforced.
    theory = replace(theory, signature=earlier.signature)
    if not (rulings := rulings_of(earlier)):
        return theory, ()
    if (lost := left_out(theory, rulings)) and not force:
        raise refusal(path, f"holds verdicts that would be lost, since {lost[0][1]}")
    notice = f"The verdicts and notes on {len(rulings) - len(lost):,} rules in {path} were kept."
    return apply_rulings(theory, rulings), (notice,)
