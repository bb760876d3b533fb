"""What the Robustness page says of an audit, and the rows and rules behind each figure."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from domcon_app.adversary.figures import Detection, Exposure
from domcon_app.adversary.threat_text import describe
from domcon_app.common.progress import Progress, quiet
from domcon_app.common.wording import counted, listed, percent
from domcon_app.models.kinds import HARDENABLE
from domcon_app.study import stages
from domcon_app.study.audit import Audit, WithHabits
from domcon_app.study.ladder import Rung, interval
from domcon_app.study.results import Watcher
from domcon_app.study.rule_impact import RuleBreaches, stopping_rules
from domcon_app.study.workspace import Workspace
from domcon_app.theory.language import sentence
from domcon_app.theory.theory import Theory
from domcon_app.views.columns import ViewColumn, count_column, share_column
from domcon_app.views.examples.attempts import BLIND
from domcon_app.views.scales import short_number
from domcon_app.views.selection import Rows, Selection
from domcon_app.views.titles import model_name

Headline = tuple[str, str]
"""A figure, and the remark under it."""


def unhardened(work: Workspace) -> Audit | None:
    """For a hardened model, the same audit of the model that it was made from."""
    return work.changed(hardened=False).audit if work.study.hardened else None


def hardenable(work: Workspace) -> bool:
    return work.study.model.kind in HARDENABLE and work.study.model.file is None


def proven(seconds: float, work: Workspace, progress: Progress) -> Workspace:
    """The time is set only along with its proof, so that Cancel keeps an earlier proof."""
    work = work.changed(prove=True, proof_seconds=seconds)
    work.run(stages.AUDIT, watcher=Watcher(progress))
    return work


def settled(audit: Audit) -> bool:
    """A proof has decided every row."""
    return audit.proof is not None and audit.bracket[0] == audit.bracket[1]


def scope(work: Workspace) -> str:
    audit: Audit = work.result(stages.AUDIT)
    name = audit.arena.model.name if work.model is None else model_name(work)
    return f"{name}  ·  {counted(len(audit.attacked), 'row')} attacked"


def between(low: float, high: float) -> str:
    return f"{percent(low)} to {percent(high)}"


def robust_headline(audit: Audit) -> Headline:
    low, high = audit.bracket
    if audit.proof is None:
        spread = between(*interval(high, len(audit.attacked)))
        return percent(high), f"At most. 95% interval: {spread}"
    if settled(audit):
        return percent(high), "Exact on these rows, by proof"
    return between(low, high), "From proven safe to not broken"


def accuracy_headline(audit: Audit) -> Headline:
    accuracy = audit.accuracy
    auc = "" if accuracy.auc is None else f". AUC: {accuracy.auc:.3f}"
    return percent(accuracy.model), f"Majority baseline: {percent(accuracy.majority)}{auc}"


def rejected_headline(audit: Audit) -> Headline:
    return f"{audit.rejected.sum():,}", f"Of {len(audit.attacked):,}, by the rules alone"


def _share(share: float | None) -> str:
    return "–" if share is None else percent(share)


def detection_headline(found: Detection) -> Headline:
    remark = f"{percent(found.before)} with no attack. False alarms: {_share(found.false_alarms)}"
    return percent(found.under_attack), remark


def habits_headline(found: WithHabits) -> Headline:
    return percent(found.robust_accuracy), f"They turn away {percent(found.rejected)} of real rows"


def exposure_headline(found: Exposure) -> Headline:
    before, total = short_number(found.before), short_number(found.total)
    return short_number(
        found.under_attack
    ), f"Of {total} in {found.column}; {before} with no attack"


def habits_sentences(audit: Audit) -> list[str]:
    if audit.with_habits is None or not audit.with_habits.rejected:
        return []
    ranked = sorted(audit.with_habits.rejected_by_class, key=lambda pair: -pair[1])
    shares = [f"{percent(share)} of {audit.threat.title(name)}" for name, share in ranked if share]
    return [f"The habits, if deployed, would turn away real test rows: {listed(shares, 6)}."]


def field_figures(audit: Audit) -> list[tuple[str, str, str]]:
    """Titles, figures and glossary terms. An arrow leads to the figure under attack."""
    if (found := audit.detection) is None:
        shares = f"{percent(audit.correct.mean())} → {percent(audit.robust.mean())}"
        return [("Accuracy", shares, "Robust accuracy")]
    return [
        ("Detected", f"{percent(found.before)} → {percent(found.under_attack)}", "Detection rate"),
        ("False alarms", _share(found.false_alarms), "False alarms"),
    ]


def proof_headline(audit: Audit) -> Headline:
    if audit.proof is None:
        return "–", "This model allows no proof" if audit.arena.model.unprovable else "No proof yet"
    undecided = int((audit.robust & ~audit.ladder[-1].holds).sum())
    return percent(audit.bracket[0]), f"{counted(undecided, 'row')} undecided"


def hardening_headline(before: Audit | None) -> Headline:
    if before is None:
        return "–", "Not audited in this setting"
    return percent(before.bracket[1]), f"With no attack: {percent(before.ladder[0].share)}"


def theory_sentence(theory: Theory) -> str:
    if not theory.enforced:
        return "No rule is enforced, so every record counts as valid."
    return f"A record counts only if it obeys the {counted(len(theory.enforced), 'enforced rule')}."


def terms(audit: Audit) -> list[str]:
    """What the figures hold for."""
    arena = audit.arena
    derived = arena.reach.derived.names if arena.reach.derived else ()
    threat = describe(audit.threat, arena.schema, derived)
    cutoff = [arena.model.decision] if arena.model.cutoff else []
    return [*threat, *cutoff, theory_sentence(arena.theory), *habits_sentences(audit)]


def attacked_classes(audit: Audit) -> list[str]:
    return [audit.attacked.schema.classes[one] for one in np.unique(audit.arena.labels)]


def members(audit: Audit, class_name: str | None) -> np.ndarray:
    """[attacked row]: of this class, or of any."""
    if class_name is None:
        return np.ones(len(audit.attacked), dtype=bool)
    return audit.arena.labels == audit.attacked.schema.classes.index(class_name)


def rungs(audit: Audit, class_name: str | None) -> tuple[Rung, ...]:
    return audit.ladder if class_name is None else audit.class_ladder(class_name)


def rung_selection(audit: Audit, name: str, class_name: str | None) -> dict[str, Any]:
    """The rows behind a rung's figure, and the attack to see them under."""
    rung, attack = next(one for one in audit.ladder if one.name == name), None
    if name == "clean":
        rows, about = ~rung.holds, "wrong with no attack"
    elif name == "proven":
        rows, about = rung.holds, "proven safe"
    else:
        rows, about = audit.correct & ~rung.holds, f"fooled at “{rung.title}”"
        attack = None if name == "aware" else BLIND
    return _showing(audit, rows, about, class_name) | {"attack": attack}


def class_selection(audit: Audit, class_name: str) -> dict[str, Any]:
    return _showing(audit, audit.best[0], "fooled by a valid record", class_name)


def use_selection(audit: Audit, feature: str) -> dict[str, Any]:
    """The feature, and the rows that were broken by changing it."""
    broken, records = audit.best
    moved = audit.arena.reach.moved(records)[:, audit.attacked.schema.index(feature)]
    rows = _showing(audit, broken & moved, f"fooled by a change of {feature}", None)
    return rows | {"feature": feature}


def feature_selection(audit: Audit, feature: str) -> dict[str, Any]:
    rules = tuple(rule.id for rule in audit.arena.theory.enforced if feature in rule.features)
    return {"feature": feature, "rules": rules}


def _showing(audit: Audit, rows: np.ndarray, about: str, class_name: str | None) -> dict[str, Any]:
    about = about if class_name is None else f"of class {audit.threat.title(class_name)} {about}"
    chosen = Rows.of(audit.attacked, rows & members(audit, class_name), about)
    return vars(Selection(rows=chosen))


def feature_shares(audit: Audit) -> list[tuple[str, float]]:
    """The features that successes change, the most often first."""
    use, names = audit.feature_use, audit.attacked.schema.names
    return [(names[at], use[at]) for at in np.argsort(-use, kind="stable") if use[at]]


def class_columns(audit: Audit) -> list[ViewColumn]:
    classes = attacked_classes(audit)
    groups = [members(audit, name) for name in classes]
    robust = [Rung("aware", audit.robust[group]) for group in groups]
    return [
        ViewColumn("Class", list(map(audit.threat.title, classes)), stretch=True, wrap=True),
        count_column("Rows", [group.sum() for group in groups], tip="The rows attacked"),
        share_column(
            "No attack", [audit.correct[group].mean() for group in groups], tip="Accuracy"
        ),
        share_column("Robust", [rung.share for rung in robust], tip="Robust accuracy"),
        ViewColumn(
            "95% interval",
            [rung.interval[0] for rung in robust],
            lambda row: between(*robust[row].interval),
            tone=lambda _: "muted",
        ),
    ]


def rule_columns(audit: Audit, progress: Progress = quiet) -> tuple[list[ViewColumn], list[str]]:
    """The rules that stop attacks, and their ids."""
    theory = audit.arena.theory
    found = stopping_rules(theory, RuleBreaches(theory, audit.attacked, audit, progress))
    columns = [
        ViewColumn(
            "Rule", [sentence(one[0].rule, theory.schema) for one in found], stretch=True, wrap=True
        ),
        count_column(
            "Stops", [one[1] for one in found], tip="Records that fool the model and break it"
        ),
        count_column(
            "Alone", [one[2] for one in found], tip="Of those, the ones that no other rule stops"
        ),
    ]
    return columns, [entry.rule.id for entry, _, _ in found]


@dataclass(frozen=True, eq=False)
class ClauseBars:
    """By feature, in an order that the attack and the iteration do not change."""

    names: list[str]
    means: np.ndarray
    errors: np.ndarray
    real: np.ndarray
    """The means before any attack."""
    noun: str

    @classmethod
    def of(cls, audit: Audit, attack: str, iteration: int) -> "ClauseBars":
        (real, _), (means, errors) = (audit.clause_bars(attack, at) for at in (0, iteration))
        order, names = np.argsort(-real, kind="stable"), audit.attacked.schema.names
        noun = "Rules" if audit.arena.theory.clauses is None else "Clauses"
        return cls([names[one] for one in order], means[order], errors[order], real[order], noun)
