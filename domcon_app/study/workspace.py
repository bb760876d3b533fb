"""A study together with the results at hand: what the commands, the API and the window all use."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import select
from domcon_app.data.load import input_files
from domcon_app.models.model import Model
from domcon_app.study import tables
from domcon_app.study.audit import Audit
from domcon_app.study.cache import Cache, Memo
from domcon_app.study.settings import DEFAULT_ATTACKS, Study, digest
from domcon_app.study.stages import STAGES, Watcher
from domcon_app.theory.evidence import evidence
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Evidence, Theory
from domcon_app.theory.verdicts import apply_rulings, misfit


@dataclass(frozen=True, eq=False)
class Workspace:
    """Reading a result is quick and gives None if it is not at hand. Only `run` does work.

    Workspaces made from one another share a cache, so a job fills it for the window, whatever
    it finished before failing is kept, and undo finds earlier results again.
    """

    study: Study = Study()
    cache: Cache = field(default_factory=Cache)
    memo: Memo = field(default_factory=Memo, repr=False)

    def of(self, study: Study) -> "Workspace":
        return Workspace(study, self.cache)

    def changed(self, **settings: Any) -> "Workspace":
        return self.of(replace(self.study, **settings))

    @property
    def table(self) -> Dataset | None:
        return self.get("table")

    @property
    def model(self) -> Model | None:
        return self.get("model")

    @property
    def theory(self) -> Theory | None:
        """The learned or given rules, with the expert's verdicts."""
        return None if self.get("learned") is None else self.enforced

    @property
    def enforced(self) -> Theory:
        """`theory`, for callers that know it is at hand."""
        return self._ruled()[0]

    def _ruled(self) -> tuple[Theory, str]:
        # A project's rules are shown before its table is read, and must not stay unmeasured.
        if (measured := self.table is not None) not in self.memo.theories:
            theory = apply_rulings(self.result("learned"), self.study.rulings, self._evidence)
            key = digest(self.key("learned"), sorted(rule.id for rule in theory.enforced))
            self.memo.theories[measured] = theory, key
        return self.memo.theories[measured]

    def _evidence(self, rule: Rule) -> Evidence:
        """Of a rule that the learner did not give, such as a written one."""
        table = self.table
        if table is None or misfit(rule, table.schema):
            return Evidence()
        key = self.key("table") + rule.id
        if key not in self.cache.evidence:
            own = select(replace(table, ignored=None), rule.features)
            self.cache.evidence[key] = evidence(rule, own.train, own.test)
        return self.cache.evidence[key]

    @property
    def audit(self) -> Audit | None:
        """Once `run("audit")` has gone through. It takes in a later sweep or proof."""
        return self.cache.get("audit", self.key("audit"))

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files that no export may overwrite."""
        source, model = self.study.source, self.study.model.file
        return (*(input_files(source) if source else ()), *([Path(model)] if model else ()))

    def get(self, stage: str) -> Any:
        return self.cache.get(stage, self.key(stage))

    def result(self, stage: str) -> Any:
        """`get`, for callers that know the result is at hand."""
        if (value := self.get(stage)) is None:
            raise DomconError("This needs results that are out of date. Run the audit again.")
        return value

    def put(self, stage: str, value: object) -> None:
        self.cache.put(stage, self.key(stage), value)

    def key(self, stage: str) -> str:
        # Keys build on one another and on the results at hand; the window asks for hundreds.
        version, known = self.cache.version, self.memo.keys.get(stage)
        if known is None or known[0] != version:
            self.memo.keys[stage] = known = version, self._key(stage)
        return known[1]

    def _key(self, stage: str) -> str:
        if stage == "audit":
            extras = [self.key(one) for one in ("sweep", "proof") if self.get(one) is not None]
            return digest(
                [self.key(one) for one in self.attack_stages], extras, self.study.protected
            )
        return digest(stage, STAGES[stage.partition(":")[0]].inputs(self))

    @property
    def rules_key(self) -> str:
        """Stands for what the theory enforces, so that a note leaves results current."""
        return "" if self.get("learned") is None else self._ruled()[1]

    @property
    def attack_stages(self) -> tuple[str, ...]:
        names, model = self.study.attacks, self.model
        if not names:
            names = tuple(n for n in DEFAULT_ATTACKS if model is None or ATTACKS[n].suits(model))
        return tuple(f"attack:{name}" for name in names)

    def run(self, *stages: str, watcher: Watcher = Watcher()) -> None:
        """Make what is missing of these stages and of those they need.

        Besides the names in `STAGES` there are "attacks", and "audit", which is the attacks with
        the proof and the rule-aware attack's sweep if the study asks for them.
        """
        done = 0.0
        # The plan is made anew after each stage, since the model decides which attacks can run.
        while missing := [stage for stage in self._plan(stages) if self.get(stage) is None]:
            weights = [STAGES[stage.partition(":")[0]].weight for stage in missing]
            end = done + (1 - done) * weights[0] / sum(weights)
            name, _, argument = missing[0].partition(":")
            self.put(missing[0], STAGES[name].run(self, argument, watcher.part(done, end)))
            self.gather(part(watcher.progress, end, end))
            watcher.finished(missing[0])
            done = end
        self.gather()

    def gather(self, progress: Progress = quiet, again: bool = False) -> None:
        """Work out the audit's figures if its parts are at hand, so that reading them is quick."""
        parts = ("table", "learned", "model", "accuracy", *self.attack_stages)
        if (again or self.audit is None) and all(self.get(one) is not None for one in parts):
            audit = self.assemble(progress)
            audit = replace(audit, sweep=self.get("sweep"), proof=self.get("proof"))
            audit.summary()
            self.put("audit", audit)

    def assemble(self, progress: Progress = quiet) -> Audit:
        """The audit of the attacks alone."""
        arena, attacked = self.contest(progress)
        results = {stage.partition(":")[2]: self.result(stage) for stage in self.attack_stages}
        return Audit(arena, self.study.threat, attacked, self.result("accuracy"), results)

    def contest(self, progress: Progress = quiet) -> tuple[Arena, Dataset]:
        """The arena, and the rows that are attacked in it."""
        study = self.study
        train, attacked = self.rows_to_attack(study.rows)
        model, theory = self.result("model"), self.enforced
        arena = Arena.of(model, theory, study.threat, train, attacked, study.seed, progress)
        return arena, attacked

    def rows_to_attack(self, size: int | None) -> tuple[Dataset, Dataset]:
        """The training rows, and the sample of test rows."""
        study = self.study
        table = tables.with_protected(self.result("table"), study.protected)
        return table.train, table.take(tables.attack_sample(table, study.threat, size, study.seed))

    def remember(self) -> None:
        """Note what is at hand now, so that it can stay on show once it is out of date."""
        keys = self.keys()
        self.cache.hold("current", keys)
        for stage in ("learned", "audit", "comparison"):
            if self.get(stage) is not None:
                self.cache.last[stage] = self.study, self.memo
                self.cache.hold(stage, keys)

    def keys(self) -> frozenset[str]:
        """Of all the study's results, and of those before hardening, which stand beside them."""
        stages = {*STAGES, *self.attack_stages, "audit"} - {"attack"}
        before = self.changed(hardened=False).keys() if self.study.hardened else frozenset()
        return before.union(map(self.key, stages))

    def latest(self, stage: str) -> "Workspace | None":
        """This workspace if it has the result, else the last one remembered that still does."""
        if self.get(stage) is not None:
            return self
        study, memo = self.cache.last.get(stage, (self.study, self.memo))
        earlier = Workspace(study, self.cache, memo)
        return earlier if earlier.get(stage) is not None else None

    def _plan(self, stages: Iterable[str]) -> list[str]:
        plan: list[str] = []
        for stage in stages:
            if stage == "audit":
                sweep = self.study.sweep and "attack:aware" in self.attack_stages
                asked = {"attacks": True, "sweep": sweep, "proof": self.study.prove}
                plan += self._plan(name for name, wanted in asked.items() if wanted)
            elif stage == "attacks":
                plan += self._plan(self.attack_stages)
            elif stage == "learned" and self.study.given_theory is not None:
                plan.append(stage)
            else:
                plan += [*self._plan(STAGES[stage.partition(":")[0]].needs), stage]
        return list(dict.fromkeys(plan))
