"""For the reader: rules that say the same thing become one, and the best come first."""

import math
from collections import Counter, defaultdict

from domcon_app.theory.learners.short.candidate import RuleChoice
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Box, Numbers, Rule
from domcon_app.theory.sides import outside, union
from domcon_app.theory.theory import Entry


def merged(choices: list[RuleChoice]) -> list[RuleChoice]:
    """Exact boxes of one grade that differ in one side become one, if it is one list or range."""
    done: list[RuleChoice] = []
    families: dict[tuple, list[int]] = defaultdict(list)
    for choice in choices:
        family = [] if choice.near else families[choice.reason.grade, choice.rule.features]
        for at in family:
            if both := _joined(done[at].rule, choice.rule):
                done[at] = done[at]._replace(
                    rule=both, priority=max(done[at].priority, choice.priority)
                )
                break
        else:
            family.append(len(done))
            done.append(choice)
    return done


def _joined(one: Rule, other: Rule) -> Box | None:
    if not isinstance(one, Box) or not isinstance(other, Box):
        return None
    shared = set(one.literals) & set(other.literals)
    differing = [side for side in (*one.literals, *other.literals) if side not in shared]
    if len(differing) != 2 or any(side.missing for side in differing):
        return None
    side = union(*differing)
    if isinstance(side, Numbers) and min(len(side.intervals), len(outside(side.intervals))) > 1:
        return None
    return Box((*shared, side))


def ranked(entries: list[Entry], priority: dict[Rule, float]) -> list[Entry]:
    """Families of rules on the same features, the best first, but so that the first screens speak
    of many features."""

    def score(entry: Entry) -> float:
        return priority[entry.rule] * math.log1p(
            entry.evidence.expected / (1 + entry.evidence.exceptions)
        )

    families: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: -score(entry)):
        families[entry.rule.features].append(entry)
    queue = {names: score(family[0]) for names, family in families.items()}
    said: Counter[str] = Counter()
    order: list[tuple[str, ...]] = []
    while queue and len(order) < TUNING.varied_families:
        best = max(
            queue,
            key=lambda names: queue[names] * TUNING.repeat_factor ** sum(said[n] for n in names),
        )
        del queue[best]
        order.append(best)
        said.update(best)
    order += queue
    leading, rest = [], []
    for family in map(families.__getitem__, order):
        count = sum(
            score(entry) >= TUNING.leading_share * score(family[0])
            for entry in family[: TUNING.leading_rules]
        )
        leading += family[:count]
        rest += family[count:]
    return leading + rest
