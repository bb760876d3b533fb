"""Finished audits in brief, and one held against another."""

import csv
import json
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import counted, percent, quoted
from domcon_app.formats.threat_file import threat_text
from domcon_app.study import stages
from domcon_app.study.results import Results
from domcon_app.study.settings import digest
from domcon_app.theory.reach import Reach

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Run:
    model: str
    model_hash: str
    cutoff: str
    """As a phrase; empty where the highest score wins."""
    rows_hash: str
    threat: str
    """The text of its threat file."""
    reach: tuple[tuple[str, str], ...]
    """By feature, a hash of what that threat came to. Shares of a range depend on the table."""
    attacker: str
    theory_hash: str
    rules: int
    source_rows: tuple[int, ...]
    lost: tuple[bool, ...]
    """By attacked row: the model is wrong about it, or an attack broke it."""
    recipes: tuple[str, ...]
    date: str = field(default="", compare=False)

    @property
    def robust_accuracy(self) -> float:
        return 1 - sum(self.lost) / len(self.lost)


def results_of(work: Results) -> dict[str, Any]:
    """The content of `results.json`: the figures, and what they were measured on."""
    audit, theory = work.result(stages.AUDIT), stages.enforced(work)
    attacked, cutoff = audit.attacked, audit.arena.model.cutoff
    setting = {
        "model_hash": audit.arena.model.digest,
        "cutoff": f"{cutoff.positive} from {cutoff.threshold:g} up" if cutoff else "",
        "rows_hash": digest(attacked.fingerprint, attacked.source_rows.tolist()),
        "threat": threat_text(audit.threat),
        "reach": _reach_hashes(audit.arena.reach),
        "attacker": "aware" if "aware" in audit.results else ",".join(sorted(audit.results)),
        "theory_hash": theory.digest,
        "rules": len(theory.enforced),
        "signed_by": theory.signature.name if theory.signature and theory.signature_holds else None,
    }
    remedies = [remedy.summary() for remedy in work.get(stages.REMEDIES) or ()]
    results = audit.summary() | {"remedies": remedies, "setting": setting}
    if work.study.hardened and (plain := work.changed(hardened=False).get(stages.AUDIT)):
        before = plain.summary()
        figures = ("clean_accuracy", "robust_accuracy", "test_accuracy")
        results["before_hardening"] = {name: before[name] for name in figures}
    return results


def _reach_hashes(reach: Reach) -> dict[str, str]:
    # Costs limit an attacker only under a budget.
    costs = np.broadcast_to(0 if reach.max_cost is None else reach.costs, len(reach.schema))
    hashes = {}
    for at, feature in enumerate(reach.schema.features):
        if (rows := reach.movable[:, at]).any() and not feature.categorical:
            ends = np.stack([reach.low[rows, at], reach.high[rows, at]])
            hashes[feature.name] = digest(ends.astype(np.float32).tobytes(), float(costs[at]))[:8]
        elif rows.any():
            hashes[feature.name] = digest(feature.values)[:8]
    return hashes


def _run(results: Mapping[str, Any], lost: list[tuple[int, bool]], date: str = "") -> Run:
    setting = results["setting"]
    copied = ("model_hash", "cutoff", "rows_hash", "threat", "attacker", "theory_hash", "rules")
    return Run(
        model=results["model"],
        **{key: setting[key] for key in copied},
        reach=tuple(dict(setting["reach"]).items()),
        source_rows=tuple(row for row, _ in lost),
        lost=tuple(gone for _, gone in lost),
        recipes=tuple(recipe["text"] for recipe in results.get("recipes", ())),
        date=date,
    )


def run_of(work: Results) -> Run:
    audit = work.result(stages.AUDIT)
    lost = zip(audit.attacked.source_rows.tolist(), (~audit.robust).tolist(), strict=True)
    return _run(results_of(work), list(lost), f"{datetime.now():%Y-%m-%d %H:%M}")


def read_run(folder: str | Path) -> Run:
    """From the folder that `audit` wrote."""
    try:
        results = json.loads(Path(folder, "results.json").read_bytes())
        with Path(folder, "rows.csv").open(encoding="utf-8-sig", newline="") as file:
            lost = [
                (int(line["source_row"]), line["status"] not in ("proven", "held"))
                for line in csv.DictReader(file)
            ]
        if len(lost) != results["attacked_rows"]:
            raise ValueError("rows.csv and results.json count different rows")
        return _run(results, lost)
    except OSError as error:
        raise DomconError(
            f"{folder} is not the folder of an audit: {error.filename}: {error.strerror}."
        ) from error
    except (LookupError, TypeError, ValueError) as error:
        raise DomconError(
            f"The files in {folder} are not as an audit wrote them ({error}). Run it again."
        ) from error


def differences(old: Run, new: Run) -> tuple[str, ...]:
    """What was set otherwise in the two."""
    found = list(_other_settings(old, new))
    if old.model != new.model:
        found.insert(0, f"the model is {new.model} (was {old.model})")
    elif old.model_hash != new.model_hash and old.cutoff == new.cutoff:
        found.insert(0, f"the model is another {new.model}")
    if old.cutoff != new.cutoff:
        now, was = (run.cutoff or "the highest score" for run in (new, old))
        found.append(f"the cut-off is {now} (was {was})")
    return tuple(found)


def _other_settings(old: Run, new: Run) -> Iterator[str]:
    if old.rows_hash != new.rows_hash:
        counts = f"{len(new.lost):,}, was {len(old.lost):,}"
        cause = "another test table, order or seed" if len(new.lost) == len(old.lost) else counts
        yield f"other rows were attacked ({cause})"
    elif old.threat == new.threat and old.reach != new.reach:
        names = quoted(sorted({name for name, _ in set(old.reach) ^ set(new.reach)}))
        yield f"the threat reaches otherwise in {names}, whose ranges come from other training rows"
    if old.attacker != new.attacker:
        yield f"the attack is {new.attacker} (was {old.attacker})"
    before, after = _threat_parts(old), _threat_parts(new)
    for part in before | after:
        if before.get(part) != after.get(part):
            now, was = (one.get(part, "the default") for one in (after, before))
            yield f"in the threat, {part} is {now} (was {was})"
    if old.theory_hash != new.theory_hash:
        yield f"the theory enforces other rules ({old.rules:,} and {new.rules:,} of them)"


def _threat_parts(run: Run) -> dict[str, str]:
    """Each setting of its threat and each feature's limits, in words."""
    parts = tomllib.loads(run.threat)
    features = {f'"{name}"': limit for name, limit in parts.pop("features", {}).items()}
    return {name: _spelt(value) for name, value in (parts | features).items()}


def _spelt(value: object) -> str:
    if isinstance(value, dict):
        return (
            ", ".join(
                _spelt(own) if key == "direction" else f"{key} {_spelt(own)}"
                for key, own in value.items()
            )
            or "free"
        )
    return " and ".join(map(str, value)) if isinstance(value, list) else str(value)


@dataclass(frozen=True)
class RunComparison:
    old: Run
    new: Run
    newly_broken: tuple[int, ...]
    newly_safe: tuple[int, ...]
    p_value: float

    @property
    def rows(self) -> int:
        return len(self.new.lost)

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        if self.p_value >= SIGNIFICANCE:
            return "unclear"
        return "worse" if len(self.newly_broken) > len(self.newly_safe) else "better"

    @property
    def recipes_came(self) -> tuple[str, ...]:
        return tuple(text for text in self.new.recipes if text not in self.old.recipes)

    @property
    def recipes_gone(self) -> tuple[str, ...]:
        return tuple(text for text in self.old.recipes if text not in self.new.recipes)

    @property
    def summary(self) -> str:
        finding = "No clear difference" if self.verdict == "unclear" else self.verdict.capitalize()
        return (
            f"{finding}: robust accuracy went from {percent(self.old.robust_accuracy)} to"
            f" {percent(self.new.robust_accuracy)}. Of {counted(self.rows, 'row')},"
            f" {len(self.newly_broken):,} newly broken and {len(self.newly_safe):,} newly safe"
            f" (paired test, p = {self.p_value:.2g})."
        )


def compare_runs(old: Run, new: Run, strict: bool = True) -> RunComparison:
    """The rows must be the same; if `strict`, the threat and the theory too."""
    other = list(_other_settings(old, new))
    if old.rows_hash != new.rows_hash or (strict and other):
        raise DomconError(
            f"These audits cannot be compared: {'; '.join(other)}. Audit both models on the same"
            " data and test rows, with one threat and one theory."
        )
    rows = list(zip(new.source_rows, old.lost, new.lost, strict=True))
    broken = tuple(row for row, was, now in rows if now and not was)
    safe = tuple(row for row, was, now in rows if was and not now)
    return RunComparison(old, new, broken, safe, mcnemar(len(broken), len(safe)))


def mcnemar(lost: int, won: int) -> float:
    """McNemar's exact test: how often chance alone would split the changed rows so unevenly."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(lost, won), lost + won, 0.5)))
