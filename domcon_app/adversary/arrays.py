"""Array helpers that the attacks and the proof share."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np


class Batch:
    """A dataclass of many items, as parallel arrays or batches. Any other field is common."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def take(self, index: np.ndarray | slice) -> Self:
        def taken(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                return value[index]
            return value.take(index) if isinstance(value, Batch) else value

        return type(self)(*(taken(getattr(self, name)) for name in self.__dataclass_fields__))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        def join(values: list[Any]) -> Any:
            if isinstance(first := values[0], np.ndarray):
                return np.concatenate(values)
            return first.joined(values) if isinstance(first, Batch) else first

        names = cls.__dataclass_fields__
        return cls(*(join([getattr(part, name) for part in parts]) for name in names))


def chunks(values: np.ndarray, size: int) -> list[np.ndarray]:
    return [values[start : start + size] for start in range(0, len(values), size)]


def runs(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ranges laid end to end: for each element, the number of its range and its value."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(counts) + counts)[owner]


def best_of(groups: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The position of the first highest score in each group. `groups` is sorted."""
    if not groups.size:
        return groups
    opens = np.append(True, groups[1:] != groups[:-1])
    tops = np.maximum.reduceat(scores, np.flatnonzero(opens))
    best = np.flatnonzero(scores == tops[np.cumsum(opens) - 1])
    return best[np.append(True, groups[best[1:]] != groups[best[:-1]])]


def least_of(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The position of the first least key in each group, by rising group. They may be unsorted."""
    order = np.argsort(keys, kind="stable")
    return order[np.unique(groups[order], return_index=True)[1]]


def top(values: np.ndarray, count: int | np.ndarray) -> np.ndarray:
    """Marks the `count` greatest of each row; of equal values, the first."""
    values, count = np.fmax(values, -np.inf), np.clip(count, 0, values.shape[1])
    rising = np.pad(np.sort(values, axis=1), ((0, 0), (1, 0)), constant_values=-np.inf)
    floor = rising[np.arange(len(values)), values.shape[1] - count, None]
    above, level = values > floor, values == floor
    return above | (level & (level.cumsum(axis=1) <= (count - above.sum(axis=1))[:, None]))


def normalised(values: np.ndarray) -> np.ndarray:
    """As shares of the largest in their row."""
    return values / (np.abs(values).max(axis=1, keepdims=True) + 1e-300)
