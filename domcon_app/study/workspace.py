"""A study together with the results at hand: what the commands, the API and the window all use."""

from dataclasses import replace
from pathlib import Path

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.load import input_files
from domcon_app.models.model import Model
from domcon_app.study import stages
from domcon_app.study.audit import Audit
from domcon_app.study.results import Results, Stage, T, Watcher
from domcon_app.study.runs import Run, differences, run_of
from domcon_app.theory.theory import Theory


class Workspace(Results):
    def get(self, stage: Stage[T]) -> T | None:
        value = super().get(stage)
        if stage != stages.AUDIT:
            return value
        # The audit's key moves with each sweep or proof, a moment before the audit does.
        if value is not None:
            self.memo.audit = value
        return self.memo.audit

    @property
    def table(self) -> Dataset | None:
        return self.get(stages.TABLE)

    @property
    def model(self) -> Model | None:
        return self.get(stages.MODEL)

    @property
    def theory(self) -> Theory | None:
        """The learned or given rules, with the expert's verdicts."""
        return None if self.get(stages.LEARNED) is None else self.enforced

    @property
    def enforced(self) -> Theory:
        """`theory`, for callers that know it is at hand."""
        return stages.enforced(self)

    @property
    def audit(self) -> Audit | None:
        """Once the attacks have run. It takes in a later sweep or proof."""
        return self.get(stages.AUDIT)

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files that no export may overwrite."""
        sources, model = (self.study.source, self.study.monitored), self.study.model.file
        tables = (file for source in sources if source for file in input_files(source))
        return (*tables, *([Path(model)] if model else ()))

    @property
    def runs(self) -> tuple[Run, ...]:
        """The project's finished audits, oldest first."""
        return self.cache.runs

    def gather(self, progress: Progress = quiet, again: bool = False) -> None:
        """Work out the audit's figures as soon as the attacks are done."""
        if not again and super().get(stages.AUDIT) is not None:
            return
        before = (stages.TABLE, stages.LEARNED, stages.MODEL, stages.ACCURACY)
        if all(self.get(one) is not None for one in (*before, *stages.attacks(self).values())):
            self.put(stages.AUDIT, stages.AUDIT.make(self, Watcher(progress)))

    def remember(self) -> None:
        """Note what is at hand now, so that it can stay on show once it is out of date."""
        keys = self.keys()
        if super().get(stages.AUDIT) is not None and self.cache.noted != self.key(stages.AUDIT):
            self.cache.noted, run = self.key(stages.AUDIT), run_of(self)
            # A later proof or sweep sharpens a run; it is not another one.
            runs = [
                old if differences(old, run) else replace(run, date=old.date) for old in self.runs
            ]
            self.cache.runs = (*runs, *[run] * (run not in runs))
        self.cache.hold("current", keys)
        for stage in (stages.LEARNED, stages.AUDIT, stages.COMPARISON):
            if self.get(stage) is not None:
                self.cache.last[stage.name] = self.study, self.memo
                self.cache.hold(stage.name, keys)

    def keys(self) -> frozenset[str]:
        """Of all the study's results, and of those before hardening, which stand beside them."""
        before = self.changed(hardened=False).keys() if self.study.hardened else frozenset()
        return before.union(map(self.key, (*stages.FIXED, *stages.attacks(self).values())))

    def latest(self, stage: Stage) -> "Workspace | None":
        """This workspace if it has the result, else the last one remembered that still does."""
        if self.get(stage) is not None:
            return self
        study, memo = self.cache.last.get(stage.name, (self.study, self.memo))
        earlier = Workspace(study, self.cache, memo)
        return earlier if earlier.get(stage) is not None else None
