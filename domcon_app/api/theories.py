"""Learning, listing, checking, projecting and exporting rules. None of it loads torch."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from domcon_app.api.tables import Data, dataset_of, names_of, options_of, source_of
from domcon_app.common.errors import DomconError
from domcon_app.common.files import refuse_overwrite
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import frame_like
from domcon_app.formats.theory_file import load_theory
from domcon_app.study.repaired import repaired
from domcon_app.theory import learners
from domcon_app.theory.diff import TheoryDiff
from domcon_app.theory.diff import diff as compare_theories
from domcon_app.theory.language import parse, sentence, tag
from domcon_app.theory.sources import read_to_check
from domcon_app.theory.theory import LearnSettings, Theory, Verdict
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
    progress: Progress = quiet,
) -> Theory:
    """Learn from all the rows. `budget` is the share of unseen real rows that may be rejected."""
    settings = LearnSettings(method=method, budget=budget, k=k, seed=seed)
    table = dataset_of(data, options_of(label, features), part(progress, 0, 0.2))
    return learners.learn(table, settings, part(progress, 0.2, 1))


def rules(theory: TheoryOrFile) -> pd.DataFrame:
    """A line a rule, best first, with its evidence and verdict."""
    return pd.DataFrame(listed(theory_of(theory)))


def with_rules(
    theory: TheoryOrFile, *, accept: Sequence[str] = (), reject: Sequence[str] = ()
) -> Theory:
    """The theory with rules accepted or rejected. Each is an id, or a sentence, old or new."""
    theory = theory_of(theory)
    rulings = []
    said: dict[Verdict, Sequence[str]] = {"accepted": accept, "rejected": reject}
    for verdict, texts in said.items():
        for text in names_of(texts):
            rule = theory.by_id[text].rule if text in theory.by_id else parse(text, theory.schema)
            known = theory.by_id.get(rule.id)
            rulings.append(Ruling(rule, verdict, known.note if known else "", not known))
    return apply_rulings(theory, rulings)


def check(theory: TheoryOrFile, data: Data, *, progress: Progress = quiet) -> pd.DataFrame:
    """For each row: whether it is `valid`, and the ids and sentences of the rules it breaks."""
    theory = theory_of(theory)
    table = _read_like(theory, data, part(progress, 0, 0.5))
    checked = theory.check(table, part(progress, 0.5, 1))
    texts = {rule.id: sentence(rule, theory.schema) for rule in checked.rules}
    ids: list[tuple[str, ...]] = [()] * len(table)
    for row in checked.rejected:
        ids[row] = tuple(rule.id for rule in checked.rules_of(row))
    reasons = [tuple(texts[one] for one in own) for own in ids]
    columns = {"valid": checked.valid, "rules": ids, "reasons": reasons}
    return pd.DataFrame(columns, index=_index(data, table))


def project(theory: TheoryOrFile, data: Data, *, progress: Progress = quiet) -> pd.DataFrame:
    """Each row's nearest valid record, in order, with a `status` column."""
    theory = theory_of(theory)
    table = _read_like(theory, data, part(progress, 0, 0.1))
    frame, _ = repaired(theory, table, part(progress, 0.1, 1))
    return frame.set_axis(_index(data, table))


def export(
    theory: TheoryOrFile,
    format: str,
    path: str | Path,
    *,
    dialect: str = "sqlite",
    table: str = "data",
) -> tuple[str, ...]:
    """Write the rules for another tool. Returns notices of what the format cannot hold."""
    from domcon_app.formats import exports

    loaded = theory_of(theory)
    refuse_overwrite(path, [] if isinstance(theory, Theory) else [theory])
    return exports.export(loaded, format, path, dialect=dialect, table=table)


def diff(old: TheoryOrFile, new: TheoryOrFile) -> TheoryDiff:
    """What changed from one theory to another."""
    return compare_theories(theory_of(old), theory_of(new))


def theory_of(theory: TheoryOrFile) -> Theory:
    if not isinstance(theory, TheoryOrFile):
        raise DomconError(f"The theory must be a Theory or a file, not {type(theory).__name__}.")
    return theory if isinstance(theory, Theory) else load_theory(theory)


def listed(theory: Theory) -> list[dict[str, Any]]:
    return [
        {
            "id": entry.rule.id,
            "text": sentence(entry.rule, theory.schema),
            "features": list(entry.rule.features),
            "enforced": entry.enforced,
            "origin": entry.origin,
            "tag": tag(entry.rule, theory.schema),
            "verdict": entry.verdict,
            "note": entry.note,
            **asdict(entry.evidence),
        }
        for entry in theory.entries
    ]


def _read_like(theory: Theory, data: Data, progress: Progress) -> Dataset:
    if isinstance(data, pd.DataFrame):
        return frame_like(data, theory.schema)
    return read_to_check(theory, source_of(data), progress)


def _index(data: Data, table: Dataset) -> pd.Index:
    """A DataFrame's own index, or a file's row numbers."""
    if isinstance(data, pd.DataFrame):
        return data.index[np.asarray(table.source_rows) - 1]
    return pd.Index(table.source_rows, name="row")
