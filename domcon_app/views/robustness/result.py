"""What the Robustness page says of an audit, and the rows and rules behind each figure."""

from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.threat_text import describe
from domcon_app.common.progress import Progress
from domcon_app.common.wording import counted, listed, percent
from domcon_app.models.kinds import HARDENABLE
from domcon_app.study import stages
from domcon_app.study.audit import Audit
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


def undecided(audit: Audit) -> int:
    """The rows that the audit's proof neither broke nor proved safe."""
    return int((audit.robust & ~audit.ladder[-1].holds).sum())


def scope(work: Workspace) -> str:
    audit = work.result(stages.AUDIT)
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


def headline_figures(audit: Audit, hardened: bool, before: Audit | None) -> dict[str, Headline]:
    """Those that apply, by name. `before` is the audit of the model before it was hardened."""
    accuracy, figures = audit.accuracy, {"robust": robust_headline(audit)}
    auc = "" if accuracy.auc is None else f". AUC: {accuracy.auc:.3f}"
    baseline = f"Majority baseline: {percent(accuracy.majority)}{auc}"
    figures |= {"accuracy": (percent(accuracy.model), baseline), "proven": _proof_headline(audit)}
    if before is not None:
        clean = percent(before.ladder[0].share)
        figures["before"] = percent(before.bracket[1]), f"With no attack: {clean}"
    elif hardened:
        figures["before"] = "–", "Not audited in this setting"
    if rejected := audit.rejected.sum():
        figures["rejected"] = f"{rejected:,}", f"Of {len(audit.attacked):,}, by the rules alone"
    if (found := audit.detection) is not None:
        alarms = _share(found.false_alarms)
        remark = f"{percent(found.before)} with no attack. False alarms: {alarms}"
        figures["detection"] = percent(found.under_attack), remark
    if (habits := audit.with_habits) is not None:
        remark = f"They turn away {percent(habits.rejected)} of real rows"
        figures["habits"] = percent(habits.robust_accuracy), remark
    if (sums := audit.exposure) is not None:
        total, clean, attacked = map(short_number, (sums.total, sums.before, sums.under_attack))
        figures["exposure"] = attacked, f"Of {total} in {sums.column}; {clean} with no attack"
    return figures


def _share(share: float | None) -> str:
    return "–" if share is None else percent(share)


def _habits_sentences(audit: Audit) -> list[str]:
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


def _proof_headline(audit: Audit) -> Headline:
    if audit.proof is None:
        return "–", "This model allows no proof" if audit.arena.model.unprovable else "No proof yet"
    return percent(audit.bracket[0]), f"{counted(undecided(audit), 'row')} undecided"


def _theory_sentence(theory: Theory) -> str:
    if not theory.enforced:
        return "No rule is enforced, so every record counts as valid."
    return f"A record counts only if it obeys the {counted(len(theory.enforced), 'enforced rule')}."


def terms(audit: Audit) -> list[str]:
    """What the figures hold for."""
    arena = audit.arena
    derived = arena.reach.derived.names if arena.reach.derived else ()
    threat = describe(audit.threat, arena.schema, derived)
    cutoff = [arena.model.decision] if arena.model.cutoff else []
    return [*threat, *cutoff, _theory_sentence(arena.theory), *_habits_sentences(audit)]


def attacked_classes(audit: Audit) -> list[str]:
    return [audit.attacked.schema.classes[one] for one in np.unique(audit.arena.labels)]


def members(audit: Audit, class_name: str | None) -> np.ndarray:
    """[attacked row]: of this class, or of any."""
    if class_name is None:
        return np.ones(len(audit.attacked), dtype=bool)
    return audit.arena.labels == audit.attacked.schema.classes.index(class_name)


def rungs(audit: Audit, class_name: str | None) -> tuple[Rung, ...]:
    return audit.ladder if class_name is None else audit.class_ladder(class_name)


def rung_selection(audit: Audit, name: str, class_name: str | None) -> Selection:
    """The rows behind a rung's figure, and the attack to see them under."""
    rung, attack = next(one for one in audit.ladder if one.name == name), None
    if name == "clean":
        rows, about = ~rung.holds, "wrong with no attack"
    elif name == "proven":
        rows, about = rung.holds, "proven safe"
    else:
        rows, about = audit.correct & ~rung.holds, f"fooled at “{rung.title}”"
        attack = None if name == "aware" else BLIND
    return Selection(rows=_rows(audit, rows, about, class_name), attack=attack)


def class_selection(audit: Audit, class_name: str) -> Selection:
    return Selection(rows=_rows(audit, audit.best[0], "fooled by a valid record", class_name))


def use_selection(audit: Audit, feature: str) -> Selection:
    """The feature, and the rows that were broken by changing it."""
    broken, records = audit.best
    moved = audit.arena.reach.moved(records)[:, audit.attacked.schema.index(feature)]
    rows = Rows.of(audit.attacked, broken & moved, f"fooled by a change of {feature}")
    return Selection(rows=rows, feature=feature)


def rules_on(audit: Audit, feature: str | None) -> tuple[str, ...]:
    """The ids of the enforced rules that name it."""
    return tuple(rule.id for rule in audit.arena.theory.enforced if feature in rule.features)


def _rows(audit: Audit, mask: np.ndarray, about: str, class_name: str | None) -> Rows:
    about = about if class_name is None else f"of class {audit.threat.title(class_name)} {about}"
    return Rows.of(audit.attacked, mask & members(audit, class_name), about)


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


def rule_columns(audit: Audit, progress: Progress) -> tuple[list[ViewColumn], list[str]]:
    """The rules that stop attacks, and their ids."""
    theory = audit.arena.theory
    found = stopping_rules(theory, RuleBreaches(theory, audit.attacked, audit, progress))
    sentences = [sentence(entry.rule, theory.schema) for entry, _, _ in found]
    stops, alone = [one[1] for one in found], [one[2] for one in found]
    columns = [
        ViewColumn("Rule", sentences, stretch=True, wrap=True),
        count_column("Stops", stops, tip="Records that fool the model and break it"),
        count_column("Alone", alone, tip="Of those, the ones that no other rule stops"),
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
