"""Which features constrain which: the enforced rules that each two have in common."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from domcon_app.common.wording import counted
from domcon_app.theory.theory import Theory


@dataclass(frozen=True, eq=False)
class Links:
    names: tuple[str, ...]
    counts: np.ndarray
    """[feature, feature]. The diagonal holds all of a feature's rules."""
    caption: str

    def describe(self, one: int, other: int) -> str:
        names = dict.fromkeys((self.names[one], self.names[other]))
        return f"{counted(int(self.counts[one, other]), 'rule')} on {' and '.join(names)}"


def links(theory: Theory, most: int, around: str | None = None) -> Links:
    """Of more than `most` linked features it takes the busiest, or those closest to `around`."""
    shared: dict[str, Counter[str]] = {}
    for rule in theory.enforced:
        for one, other in combinations(rule.features, 2):
            shared.setdefault(one, Counter())[other] += 1
            shared.setdefault(other, Counter())[one] += 1
    near = shared.get(around or "", Counter())
    ranked = sorted(shared, key=lambda name: (name != around, -near[name], -shared[name].total()))
    left = sorted(ranked[:most], key=lambda name: (-shared[name].total(), name))
    # Each is followed by its closest partner, so that families show as blocks.
    names = left[:1]
    while left := [name for name in left if name != names[-1]]:
        names.append(max(left, key=shared[names[-1]].__getitem__))
    own = Counter(name for rule in theory.enforced for name in rule.features)
    counts = [[own[a] if a == b else shared[a][b] for b in names] for a in names]
    caption = f"{len(shared):,} of {counted(len(theory.schema), 'feature')} share a rule."
    if len(shared) > most:
        caption += f" Shown: the {most} {f'closest to {around}' if near else 'with most rules'}."
    return Links(tuple(names), np.array(counts, dtype=int), caption)
