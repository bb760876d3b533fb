"""Learning, listing, checking, projecting and exporting rules. None of it loads torch."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from domcon_app.api.tables import (
    Data,
    PandasTable,
    dataset_of,
    names_of,
    options_of,
    source_of,
    table_of,
)
from domcon_app.common.errors import DomconError
from domcon_app.common.files import refuse_overwrite
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import frame_like
from domcon_app.data.source import Source
from domcon_app.formats import theory_file
from domcon_app.spark import is_spark_frame
from domcon_app.study.overwriting import require_replaceable, require_theory_kept
from domcon_app.study.repaired import repaired
from domcon_app.study.settings import own_note
from domcon_app.theory import learners
from domcon_app.theory.diff import TheoryDiff
from domcon_app.theory.diff import diff as compare_theories
from domcon_app.theory.groups import group_ids
from domcon_app.theory.language import parse, sentence, tag
from domcon_app.theory.sources import read_to_check, verdict_frame
from domcon_app.theory.theory import Evidence, LearnSettings, Theory, Verdict
from domcon_app.theory.verdicts import Ruling, apply_rulings

TheoryOrFile = Theory | Path | str


def learn(
    data: Data,
    *,
    label: str | bool | None = None,
    features: Sequence[str] = (),
    method: str = "rules",
    budget: float = 0.01,
    k: int = 1,
    seed: int = 0,
    habits: bool = False,
    progress: Progress = quiet,
) -> Theory:
    """Learn from all the rows. `budget` is the share of unseen real rows that may be rejected."""
    settings = LearnSettings(method=method, budget=budget, k=k, seed=seed)
    table = table_of(data, options_of(label, features))
    if isinstance(table, Source | PandasTable):
        rows = dataset_of(table, part(progress, 0, 0.2))
        return replace(learners.learn(rows, settings, part(progress, 0.2, 1)), habits=habits)
    from domcon_app.spark import counting

    return replace(counting.learn(table, settings, progress).theory, habits=habits)


def rules(theory: TheoryOrFile) -> pd.DataFrame:
    """A line a rule, best first, with its evidence and verdict."""
    return pd.DataFrame(listed(theory_of(theory)))


def with_rules(
    theory: TheoryOrFile, *, accept: Sequence[str] = (), reject: Sequence[str] = ()
) -> Theory:
    """The theory with rules accepted or rejected. Each is an id, or a sentence, old or new."""
    theory = theory_of(theory)
    said: dict[Verdict, Sequence[str]] = {"accepted": accept, "rejected": reject}
    named = {sentence(entry.rule, theory.schema): entry.rule for entry in theory.entries}
    named |= {entry.rule.id: entry.rule for entry in theory.entries}
    for verdict, texts in said.items():
        for text in names_of(texts):
            rule = named.get(text) or parse(text, theory.schema, beside=theory.own_formulas)
            known = theory.by_id.get(rule.id)
            ruling = Ruling(rule, verdict, own_note(known.note) if known else "", not known)
            theory = apply_rulings(theory, [ruling])
    return theory


def check(theory: TheoryOrFile, data: Any, *, progress: Progress = quiet) -> Any:
    """For each row: whether it is `valid`, and the ids and sentences of the rules it breaks."""
    theory = theory_of(theory)
    if is_spark_frame(data):
        from domcon_app.spark import checking

        return checking.check(theory, data)
    table = _read_like(theory, data, part(progress, 0, 0.5))
    return _indexed(verdict_frame(theory, table, part(progress, 0.5, 1)), data)


def project(theory: TheoryOrFile, data: Data, *, progress: Progress = quiet) -> pd.DataFrame:
    """Each row's nearest valid record, in order, with a `status` column."""
    theory = theory_of(theory)
    table = _read_like(theory, data, part(progress, 0, 0.1))
    return _indexed(repaired(theory, table, part(progress, 0.1, 1))[0], data)


def export(
    theory: TheoryOrFile,
    format: str,
    path: str | Path,
    *,
    dialect: str = "sqlite",
    table: str = "data",
    habits: bool | None = None,
    accepted_only: bool | None = None,
    force: bool = False,
) -> tuple[str, ...]:
    """Write the rules for another tool. Returns notices of what the format cannot hold."""
    from domcon_app.formats import exports

    switches = {"habits": habits, "accepted_only": accepted_only}
    given: dict[str, Any] = {name: on for name, on in switches.items() if on is not None}
    loaded = replace(theory_of(theory), **given)
    refuse_overwrite(path, [] if isinstance(theory, Theory) else [theory])
    kind = f"an earlier {format} export with nothing added to it"
    require_replaceable(path, kind, lambda there: exports.is_export(there, format, loaded), force)
    return exports.export(loaded, format, path, dialect=dialect, table=table)


def save_theory(theory: Theory, path: str | Path, *, force: bool = False) -> None:
    """Write a theory file. It replaces only a theory, whose verdicts and notes it must cover."""
    require_theory_kept(theory, path, force)
    theory_file.save_theory(theory, path)


def diff(old: TheoryOrFile, new: TheoryOrFile) -> TheoryDiff:
    """What changed from one theory to another."""
    return compare_theories(theory_of(old), theory_of(new))


def theory_of(theory: TheoryOrFile) -> Theory:
    if not isinstance(theory, TheoryOrFile):
        raise DomconError(f"The theory must be a Theory or a file, not {type(theory).__name__}.")
    return theory if isinstance(theory, Theory) else theory_file.load_theory(theory)


def listed(theory: Theory) -> list[dict[str, Any]]:
    groups = group_ids(theory)
    return [
        {
            "id": entry.rule.id,
            "text": sentence(entry.rule, theory.schema),
            "features": list(entry.rule.features),
            "kind": entry.rule.kind,
            "defines": entry.rule.defines,
            "grade": entry.grade,
            "reason": entry.reason,
            "group": groups[entry.rule.id],
            "enforced": entry.enforced,
            "origin": entry.origin,
            "tag": tag(entry.rule, theory.schema),
            "verdict": entry.verdict,
            "note": entry.note,
            **_figures(entry.evidence),
        }
        for entry in theory.entries
    ]


def _figures(evidence: Evidence) -> dict[str, Any]:
    figures = asdict(evidence)
    return figures if figures.pop("measured") else dict.fromkeys(figures)


def _read_like(theory: Theory, data: Data, progress: Progress) -> Dataset:
    if isinstance(data, pd.DataFrame):
        return frame_like(data, theory.schema)
    return read_to_check(theory, source_of(data), progress)


def _indexed(frame: pd.DataFrame, data: Data) -> pd.DataFrame:
    """On a DataFrame's own index, in place of row numbers."""
    return frame.set_axis(data.index[frame.index - 1]) if isinstance(data, pd.DataFrame) else frame
