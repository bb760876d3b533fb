"""What the user has picked, by content: it means the same in every view and in any order."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from domcon_app.common.wording import counted
from domcon_app.data.dataset import Dataset


def row_keys(data: Dataset) -> np.ndarray:
    """What a row is known by, in the table and in any part of it, such as the attacked rows.

    Its number alone will not do, since a test file counts its rows from 1 again.
    """
    return 2 * data.source_rows.astype(np.int64) + (0 if data.is_test is None else data.is_test)


def keys_of_test_rows(source_rows: np.ndarray) -> np.ndarray:
    """`row_keys` of test rows that are known only by their numbers."""
    return 2 * source_rows.astype(np.int64) + 1


@dataclass(frozen=True)
class Rows:
    """A set of rows of the study's table."""

    packed: bytes = field(default=b"", repr=False)
    about: str = ""
    """What they have in common, for a view to say: "broken by aware"."""

    @classmethod
    def of(cls, data: Dataset, index: np.ndarray, about: str = "") -> "Rows":
        """Some rows of `data`, by positions or by a mask."""
        return cls.keyed(row_keys(data)[index], about)

    @classmethod
    def keyed(cls, keys: np.ndarray, about: str = "") -> "Rows":
        return cls(np.sort(np.asarray(keys, dtype=np.int64)).tobytes(), about)

    @property
    def keys(self) -> np.ndarray:
        return np.frombuffer(self.packed, dtype=np.int64)

    def mask(self, data: Dataset) -> np.ndarray:
        return np.isin(row_keys(data), self.keys)

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True)
class Selection:
    rules: tuple[str, ...] = ()
    """Their ids."""
    rows: Rows = Rows()
    example: int | None = None
    """The key of the attacked row under inspection."""
    recipe: str | None = None
    """The text of the recipe whose records are shown in place of the attacks' own."""
    feature: str | None = None
    attack: str | None = None
    iteration: int | None = None
    """None is the last."""
    model: str | None = None
    """One of the comparison's models; None is the audited one."""
    budget: float | None = 1.0
    """With `model` and `attack`, it names a trial of the comparison. None is no limit."""
    sent_to: str | None = None
    """Another of the comparison's models, to which that trial's records are sent."""

    def with_parts(self, **parts: Any) -> "Selection":
        """Rows or rules that are picked with no word of a trial or an example leave the trial."""
        if not parts.keys().isdisjoint(("attack", "model")):
            parts = {"recipe": None} | parts
        elsewhere = parts.keys().isdisjoint(("model", "example"))
        if self.model is not None and elsewhere and (parts.get("rows") or parts.get("rules")):
            return replace(Selection(feature=self.feature), **parts)
        return replace(self, **parts)

    def summary(self) -> str:
        parts = (
            self.rules and counted(len(self.rules), "rule"),
            self.rows and f"{counted(len(self.rows), 'row')} {self.rows.about}".strip(),
            self.example is not None and f"example {self.example // 2}",
            self.recipe and not self.rows and "a recipe",
            self.feature,
            self.attack,
            self.iteration is not None and f"iteration {self.iteration}",
            self.model,
        )
        return " · ".join(str(part) for part in parts if part)
