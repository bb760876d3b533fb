"""What to fix: each remedy is measured by attacking again, with an attacker who knows of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.search import break_rows
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.progress import Progress, nth, part, quiet, saying
from domcon_app.common.wording import counted, listed, percent
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import number_text
from domcon_app.models.cutoff import with_cutoff
from domcon_app.models.model import Model
from domcon_app.theory.grid import Grid
from domcon_app.theory.language import name_text, sentence
from domcon_app.theory.verdicts import Ruling, apply_rulings

MOST_VERIFIED = 3
# An attack that starts from earlier records finds as much with this share of the usual work.
EFFORT = 0.1
# Habits are chosen a few at a time, and the attack runs again after each choice.
HABIT_ROUNDS, HABITS_A_ROUND = 3, 2
# The most that habits may turn away, as a share of the real rows.
HABIT_PRICE = 0.01
# A threshold moves until this share more of the harmless rows raise an alarm.
MORE_ALARMS = 0.03
# Prices are measured on at most this many test rows, evenly spread.
PRICED_ROWS = 50_000


@dataclass(frozen=True)
class Remedy:
    kind: Literal["verify", "habits", "threshold", "harden"]
    text: str
    features: tuple[str, ...]
    """Those to verify, or those that the habits speak of."""
    robust_accuracy: float
    rejected: float
    """The share of the real test rows that only this remedy gets turned away or misjudged."""
    price: str
    rules: tuple[str, ...] = ()
    """The ids of the habits to accept."""
    threshold: float | None = None
    positive: str | None = None

    def summary(self) -> dict[str, Any]:
        """Its entry in `results.json`."""
        names = ("kind", "text", "robust_accuracy", "rejected", "price", "threshold", "positive")
        lists = {"features": list(self.features), "rules": list(self.rules)}
        return {name: getattr(self, name) for name in names} | lists


def verified(threat: Threat, features: tuple[str, ...]) -> Threat:
    """The threat once these features cannot be forged."""
    return threat.with_limits(*(Limit(name, "fixed") for name in features))


def find_remedies(
    arena: Arena,
    threat: Threat,
    attacked: Dataset,
    test: Dataset,
    broken: np.ndarray,
    records: np.ndarray,
    harden: Callable[[Progress], Model] | None = None,
    progress: Progress = quiet,
) -> tuple[Remedy, ...]:
    """The remedies that raise robust accuracy, best first.

    `records` broke the rows that are `broken`. `harden` trains the hardened model, if there is one.
    """
    if not broken.any():
        return ()
    test = test.take(np.arange(0, len(test), len(test) // PRICED_ROWS + 1))
    trial = _Trials(arena, threat, attacked, test, broken, records)
    remedies = [
        *trial.verifying(part(progress, 0, 0.3)),
        *trial.deploying(part(progress, 0.3, 0.55)),
        *trial.moving_threshold(part(progress, 0.55, 0.7)),
        *(trial.hardening(harden, part(progress, 0.7, 1)) if harden else ()),
    ]
    today = trial.accuracy(broken)
    gaining = (remedy for remedy in remedies if remedy.robust_accuracy > today)
    return tuple(sorted(gaining, key=lambda remedy: (-remedy.robust_accuracy, remedy.rejected)))


@dataclass(frozen=True, eq=False)
class _Trials:
    arena: Arena
    threat: Threat
    attacked: Dataset
    test: Dataset
    broken: np.ndarray
    records: np.ndarray

    def accuracy(self, broken: np.ndarray) -> float:
        return float((self.arena.standing & ~broken).mean())

    def verifying(self, progress: Progress) -> Iterator[Remedy]:
        """Each of the features that are changed most, and the best two together if neither does."""
        arena = self.arena
        use = arena.reach.moved(self.records)[self.broken].sum(axis=0)
        order = np.argsort(-use, kind="stable")[: min(MOST_VERIFIED, np.count_nonzero(use))]
        parts = (nth(progress, number, len(order) + 1) for number in range(len(order) + 1))
        singles = [self._verify((arena.schema.names[at],), next(parts)) for at in order]
        yield from singles
        singles.sort(key=lambda remedy: -remedy.robust_accuracy)
        halfway = (self.accuracy(self.broken) + arena.standing.mean()) / 2
        if len(singles) > 2 and singles[0].robust_accuracy < halfway:
            pair = self._verify(singles[0].features + singles[1].features, next(parts))
            if pair.robust_accuracy > singles[0].robust_accuracy:
                yield pair

    def _verify(self, features: tuple[str, ...], progress: Progress) -> Remedy:
        reach = verified(self.threat, features).reach(self.arena.train, self.attacked)
        broken, _ = _attack_again(self.arena.with_reach(reach), self.broken, self.records, progress)
        names = listed([name_text(name) for name in features])
        text = f"Verify {names}, so that {'they' if features[1:] else 'it'} cannot be forged"
        price = "No real row is turned away. The price is the check itself."
        return Remedy("verify", text, features, self.accuracy(broken), 0.0, price)

    def deploying(self, progress: Progress) -> Iterator[Remedy]:
        """The few habits that stop the most attacks for the real rows that they turn away."""
        arena, theory, schema = self.arena, self.arena.theory, self.arena.schema
        waiting = [e for e in theory.entries if e.grade == "habit" and e.verdict == "open"]
        habits = Grid([e.rule for e in waiting if not e.enforced and not e.rule.defines], schema)
        real = self.test.rows[arena.grid.valid(self.test.rows)]
        turns_away = habits.broken(real[~habits.valid(real)])
        binds = ~habits.broken(arena.rows)
        chosen: list[int] = []
        broken, records, kept = self.broken, self.records, 0
        for number in range(HABIT_ROUNDS):
            stops = (habits.broken(records) & binds)[broken]
            more = _best_habits(stops, turns_away, chosen, HABIT_PRICE * len(self.test))
            if not more:
                break
            chosen += more
            rulings = (Ruling(habits.rules[at], "accepted") for at in chosen)
            stricter = arena.with_theory(apply_rulings(theory, rulings))
            still, records = _attack_again(
                stricter, broken, records, nth(progress, number, HABIT_ROUNDS)
            )
            kept, broken = len(chosen) if still.sum() < broken.sum() else kept, still
        if kept:
            rules = [habits.rules[at] for at in chosen[:kept]]
            count = int(turns_away[:, chosen[:kept]].any(axis=1).sum())
            texts = "; ".join(sentence(rule, theory.schema) for rule in rules)
            yield Remedy(
                "habits",
                f"Deploy {counted(kept, 'habit')}: {texts}",
                tuple(dict.fromkeys(name for rule in rules for name in rule.features)),
                self.accuracy(broken),
                count / len(self.test),
                f"{count:,} of the {len(self.test):,} real test rows would be turned away.",
                tuple(rule.id for rule in rules),
            )

    def moving_threshold(self, progress: Progress) -> Iterator[Remedy]:
        """Make it harder to pass for the goal, or for the class of two that attacks favour."""
        arena, model, classes = self.arena, self.arena.model, self.arena.schema.classes
        if arena.target is None and len(classes) > 2:
            return
        wanted = int(np.bincount(model.predict(self.records[self.broken])).argmax())
        # Of two classes, the threshold is the alarm's, unless the model has its own way.
        positive = 1 - wanted if len(classes) == 2 else wanted
        if model.cutoff is not None:
            positive = classes.index(model.cutoff.positive)
        harmless = self.test.rows[self.test.labels == wanted]
        if not len(harmless) or not len(passing := harmless[model.predict(harmless) == wanted]):
            return
        share = min(0.5, MORE_ALARMS * len(harmless) / len(passing))
        share = share if positive == wanted else 1 - share
        level = np.quantile(model.measure(passing, positive), share)
        threshold = _round_threshold(float(level), model.points)
        if model.points or 0 < threshold < 1:
            moved = with_cutoff(model, arena.train, threshold, classes[positive])
            measure = "its score" if model.points else "its probability"
            text = (
                f"Move the threshold: answer {self.threat.title(classes[positive])} when "
                f"{measure} is at least {number_text(threshold)}"
            )
            remedy = self._with_model("threshold", text, moved, progress)
            yield replace(remedy, threshold=threshold, positive=classes[positive])

    def hardening(
        self, harden: Callable[[Progress], Model], progress: Progress
    ) -> Iterator[Remedy]:
        model = harden(part(progress, 0, 0.7))
        if model.digest != self.arena.model.digest or not model.digest:
            text = "Harden the model: train it again with valid adversarial records"
            yield self._with_model("harden", text, model, part(progress, 0.7, 1))

    def _with_model(
        self, kind: Literal["threshold", "harden"], text: str, model: Model, progress: Progress
    ) -> Remedy:
        arena, labels = replace(self.arena, model=model), np.asarray(self.test.labels)
        broken, _ = _attack_again(arena, arena.standing, self.records, progress)
        before, after = (one.predict(self.test.rows) == labels for one in (self.arena.model, model))
        price = (
            f"Accuracy on real rows goes from {percent(before.mean())} to {percent(after.mean())}"
        )
        if (harmless := arena.target) is not None and (own := labels == harmless).any():
            name = self.threat.title(arena.schema.classes[harmless])
            alarms = (percent(1 - right[own].mean()) for right in (before, after))
            price += f", and false alarms on {name} from {' to '.join(alarms)}"
        robust = float((arena.standing & ~broken).mean())
        return Remedy(kind, text, (), robust, float((before & ~after).mean()), price + ".")


def _attack_again(
    arena: Arena, rows: np.ndarray, records: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Which of the flagged rows are broken in this arena, and with what. A record that still
    succeeds settles its row, and the others are attacked afresh, starting from theirs."""
    broken, records = rows & arena.succeeds(records), records.copy()
    left, progress = rows & ~broken, saying(progress, "Trying remedies")
    broken[left], records[left] = break_rows(arena.take(left), progress, EFFORT, [records[left]])
    return broken, records


def _best_habits(
    stops: np.ndarray, turns_away: np.ndarray, chosen: list[int], budget: float
) -> list[int]:
    """Greedily, from [attack, habit] and [real row, habit]: the habits to add to those chosen."""
    more: list[int] = []
    for _ in range(HABITS_A_ROUND if stops.size else 0):
        lost = turns_away[:, chosen + more].any(axis=1)
        prices = turns_away[~lost].sum(axis=0)
        gains = stops[~stops[:, more].any(axis=1)].sum(axis=0) * (lost.sum() + prices <= budget)
        if gains.any():
            more.append(int((gains / (1 + prices / max(1.0, budget / 4))).argmax()))
    return more


def _round_threshold(level: float, points: bool) -> float:
    """A threshold that is easy to type. A probability near 1 keeps two digits of 1 less it."""
    if points:
        return float(f"{level:.4g}")
    return float(f"{level:.2g}") if level <= 0.9 else round(1 - float(f"{1 - level:.2g}"), 12)
