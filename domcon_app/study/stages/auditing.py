"""What is made of the broken rows, and the audit that gathers it all."""

from dataclasses import replace
from typing import TYPE_CHECKING

from domcon_app.common.progress import Progress
from domcon_app.models.model import Model
from domcon_app.study.audit import Audit, WithHabits
from domcon_app.study.results import Results, Stage, Watcher
from domcon_app.study.rule_impact import with_habits
from domcon_app.study.stages.attacking import PROOF, SWEEP, after_attacks, assemble, attacks
from domcon_app.study.stages.learning import LEARNED, TABLE, enforced
from domcon_app.study.stages.training import MODEL
from domcon_app.theory.theory import Theory

if TYPE_CHECKING:
    from domcon_app.adversary.cheapest import Cheapest
    from domcon_app.adversary.recipes import Recipe
    from domcon_app.adversary.remedies import Remedy


def _searches(work: Results) -> list[Stage]:
    """The stages that break rows, as far as the study asks for them."""
    study, chosen = work.study, attacks(work)
    model = work.get(MODEL)
    by_default = advises(work) and model is not None and not model.unprovable
    asked = {SWEEP: study.sweep and "aware" in chosen, PROOF: study.prove or by_default}
    return [*chosen.values(), *(stage for stage, wanted in asked.items() if wanted)]


def _keys_at_hand(work: Results, *stages: Stage) -> list[str]:
    return [work.key(stage) for stage in stages if work.get(stage) is not None]


def _after_searches(work: Results) -> object:
    return after_attacks(work), _keys_at_hand(work, SWEEP, PROOF)


def _searched(work: Results, watcher: Watcher) -> Audit:
    """The audit with all the rows that anything has broken."""
    audit = assemble(work, watcher)
    return replace(audit, sweep=work.get(SWEEP), proof=work.get(PROOF))


def advises(work: Results) -> bool:
    """The bracket, costs, recipes and remedies come with the rule-aware attack."""
    return "aware" in attacks(work) and not work.study.threat.paper_counting


def _recipes(work: Results, watcher: Watcher) -> "tuple[Recipe, ...]":
    from domcon_app.adversary.recipes import find_recipes

    audit = _searched(work, watcher)
    return find_recipes(audit.arena, *audit.best, watcher.progress)


def _all_finds(work: Results) -> list[Stage]:
    """A recipe, too, can break a row that every search has missed."""
    return [*_searches(work), *[RECIPES] * advises(work)]


def _after_finds(work: Results) -> object:
    return _after_searches(work), _keys_at_hand(work, RECIPES)


def _found(work: Results, watcher: Watcher) -> Audit:
    return replace(_searched(work, watcher), recipes=work.get(RECIPES) or ())


def _cheapest(work: Results, watcher: Watcher) -> "Cheapest":
    from domcon_app.adversary.cheapest import find_cheapest

    audit = _found(work, watcher)
    return find_cheapest(audit.arena, *audit.best, watcher.progress)


def _remedies(work: Results, watcher: Watcher) -> "tuple[Remedy, ...]":
    from domcon_app.adversary.remedies import find_remedies
    from domcon_app.models.kinds import HARDENABLE

    def hardened(progress: Progress) -> Model:
        other = work.changed(hardened=True)
        other.run(MODEL, watcher=Watcher(progress))
        return other.result(MODEL)

    audit, study, test = _found(work, watcher), work.study, work.result(TABLE).test
    can = study.model.kind in HARDENABLE and not (study.model_fingerprint or study.hardened)
    return find_remedies(
        audit.arena,
        audit.threat,
        audit.attacked,
        test,
        *audit.best,
        hardened if can else None,
        watcher.progress,
    )


def _habits(work: Results) -> Theory:
    return replace(enforced(work), habits=True, accepted_only=False)


def _under_habits(work: Results) -> object:
    if work.get(LEARNED) is not None and not work.memo.habits_key:
        work.memo.habits_key = _habits(work).digest
    return _after_finds(work), work.memo.habits_key


def _with_habits(work: Results, watcher: Watcher) -> WithHabits:
    audit, test = _found(work, watcher), work.result(TABLE).test
    return with_habits(audit, _habits(work), test, watcher.progress)


def _auditing(work: Results) -> object:
    study = work.study
    later = _keys_at_hand(work, CHEAPEST, WITH_HABITS)
    return _after_finds(work), later, study.protected, study.keep, study.amounts


def _audit(work: Results, watcher: Watcher) -> Audit:
    audit = replace(
        _found(work, watcher), cheapest=work.get(CHEAPEST), with_habits=work.get(WITH_HABITS)
    )
    audit.summary()  # works out its figures now, so that reading them is quick
    return audit


RECIPES: "Stage[tuple[Recipe, ...]]" = Stage("recipes", _searches, _after_searches, _recipes)
CHEAPEST: "Stage[Cheapest]" = Stage("cheapest", _all_finds, _after_finds, _cheapest, 2)
REMEDIES: "Stage[tuple[Remedy, ...]]" = Stage("remedies", _all_finds, _under_habits, _remedies, 8)
WITH_HABITS: Stage[WithHabits] = Stage("with_habits", _all_finds, _under_habits, _with_habits, 2)
AUDIT: Stage[Audit] = Stage(
    "audit", lambda work: (*[CHEAPEST] * advises(work), WITH_HABITS), _auditing, _audit, 1e-9
)
