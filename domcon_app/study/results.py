"""Stages, and a study's results by stage. What the stages are is in `stages/`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

from domcon_app.adversary.results import CurvePoint
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.study.cache import Cache, Memo
from domcon_app.study.settings import Study, digest

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Stage(Generic[T]):
    """One step of a study, whose result is a `T`. Stages of one name are equal."""

    name: str
    needs: Callable[["Results"], Iterable["Stage"]] = field(compare=False)
    inputs: Callable[["Results"], object] = field(compare=False)
    """All that the result depends on; its key is the hash of this."""
    make: Callable[["Results", "Watcher"], T] = field(compare=False)
    weight: float = 1.0
    """Its rough share of the time, for the progress bar."""
    kept: int = 6
    """How many of its results are kept for undo."""


@dataclass(frozen=True)
class Watcher:
    """Told of a job's course, on the job's own thread."""

    progress: Progress = quiet
    point: Callable[[str, CurvePoint], None] = lambda attack, point: None
    finished: Callable[[Stage], None] = lambda stage: None

    def part(self, start: float, end: float) -> "Watcher":
        return replace(self, progress=part(self.progress, start, end))


@dataclass(frozen=True, eq=False)
class Results:
    """Reading a result is quick and gives None if it is not at hand. Only `run` does work.

    Those made from one another share a cache, so a job fills it for the window, whatever it
    finished before failing is kept, and undo finds earlier results again.
    """

    study: Study = Study()
    cache: Cache = field(default_factory=Cache)
    memo: Memo = field(default_factory=Memo, repr=False)

    def of(self, study: Study) -> Self:
        return type(self)(study, self.cache)

    def changed(self, **settings: Any) -> Self:
        return self.of(replace(self.study, **settings))

    def get(self, stage: Stage[T]) -> T | None:
        return self.cache.get(stage.name, self.key(stage))

    def result(self, stage: Stage[T]) -> T:
        """`get`, for callers that know the result is at hand."""
        if (value := self.get(stage)) is None:
            raise DomconError("This needs results that are out of date. Run the audit again.")
        return value

    def put(self, stage: Stage, value: object) -> None:
        self.cache.put(stage.name, self.key(stage), value, stage.kept)

    def key(self, stage: Stage) -> str:
        # Keys build on one another and on the results at hand; the window asks for hundreds.
        version, known = self.cache.version, self.memo.keys.get(stage.name)
        if known is None or known[0] != version:
            self.memo.keys[stage.name] = known = version, digest(stage.name, stage.inputs(self))
        return known[1]

    def run(self, *stages: Stage, watcher: Watcher = Watcher()) -> None:
        """Make what is missing of these stages and of those they need."""
        done = 0.0
        # The plan is made anew after each stage, since the model decides which attacks can run.
        while missing := [stage for stage in self._plan(stages) if self.get(stage) is None]:
            stage = missing[0]
            end = done + (1 - done) * stage.weight / sum(one.weight for one in missing)
            self.put(stage, stage.make(self, watcher.part(done, end)))
            self.gather(part(watcher.progress, end, end))
            watcher.finished(stage)
            done = end
        self.gather()

    def gather(self, progress: Progress = quiet) -> None:
        """Called after each stage, for results that can be shown before the plan is through."""

    def _plan(self, stages: Iterable[Stage]) -> list[Stage]:
        plan = (one for stage in stages for one in (*self._plan(stage.needs(self)), stage))
        return list(dict.fromkeys(plan))
