"""Results by key. Nothing is ever marked dirty: a result is current when its key is asked for."""

import threading
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field
from typing import Any

from domcon_app.study.settings import Study
from domcon_app.theory.theory import Evidence, Theory


@dataclass
class Memo:
    """What has been worked out for one study."""

    keys: dict[str, tuple[int, str]] = field(default_factory=dict)
    """By stage, the cache's version and the key at that time."""
    theories: dict[bool, tuple[Theory, str]] = field(default_factory=dict)
    """By whether the table was at hand: the rules with their verdicts, and their key."""
    habits_key: str = ""
    """The digest of its theory with the habits enforced, once the rules are at hand."""
    audit: Any = None
    """Its latest audit, which stands while a later result is being taken in."""


class Cache:
    """Jobs add to it while the window reads it."""

    def __init__(self) -> None:
        self._results: defaultdict[str, OrderedDict[str, Any]] = defaultdict(OrderedDict)
        self._held: dict[str, frozenset[str]] = {}
        self._lock = threading.Lock()
        self.last: dict[str, tuple[Study, Memo]] = {}
        """By stage, the study for which it last had a result: what stays on show when stale."""
        self.version = 0
        """Rises with each result. Until it does, a study's keys stay as they are."""
        self.runs: tuple[Any, ...] = ()
        """The audits that were finished, in brief. Undo does not take them back."""
        self.noted = ""
        """The key of the audit that the last of them stands for."""
        self.evidence: dict[str, Evidence] = {}
        """For the rules that no learner measured, by table and rule."""

    def hold(self, holder: str, keys: frozenset[str]) -> None:
        """Keep these results, however many follow, until the same holder asks for others."""
        with self._lock:
            self._held[holder] = keys

    def get(self, stage: str, key: str) -> Any:
        with self._lock:
            results = self._results[stage]
            if key in results:
                results.move_to_end(key)
            return results.get(key)

    def put(self, stage: str, key: str, value: object, kept: int) -> None:
        with self._lock:
            results = self._results[stage]
            results[key] = value
            over = len(results) - kept
            held = {key}.union(*self._held.values())
            for old in [one for one in results if one not in held][: max(over, 0)]:
                del results[old]
            self.version += 1
