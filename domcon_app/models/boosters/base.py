"""What the three boosting libraries' models have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.models.library_trees import LibraryTrees


class LibraryBooster(ABC):
    """A booster, which its own library reads and runs. It is called like a scikit-learn model."""

    library: ClassVar[str]
    takes_texts: ClassVar[bool] = False
    """It takes a category as its text, and not as a code."""
    names: list[str] | None
    width: int
    threshold: float | None = None
    """Its own cut-off for the second class."""
    notices: tuple[str, ...] = ()

    def __init__(self, native: Any, raw: bytes = b"") -> None:
        self.native, self._raw = native, raw

    @classmethod
    def module(cls) -> ModuleType:
        name = cls.library.lower()
        try:
            return import_module(name)
        except ImportError as error:
            raise DomconError(
                f"This is a model of {cls.library}, which is not installed. Install it with: pip "
                f'install "domcon[{name}]"'
            ) from error

    @classmethod
    @abstractmethod
    def load(cls, raw: bytes) -> "LibraryBooster": ...

    @abstractmethod
    def saved(self) -> bytes: ...

    @abstractmethod
    def predict_proba(self, cells: Any) -> np.ndarray:
        """Probabilities, or the raw scores of a model that has none."""

    @abstractmethod
    def trees(self) -> LibraryTrees:
        """Raises `Unreadable` for a kind of model that cannot be copied."""

    @property
    def raw(self) -> bytes:
        return self._raw or self.saved()

    @abstractmethod
    def categories_for(self, values: Sequence[Sequence[str]]) -> dict[int, Sequence[object] | None]:
        """By categorical column: its values in the order of their codes, if the model names them.
        The table's `values` for each column settle what the file leaves open."""

    @cached_property
    def categories(self) -> dict[int, Sequence[object] | None]:
        return self.categories_for([()] * self.width)

    def score_random_rows(self) -> None:
        """They reach all over the trees, so that a damaged one shows."""
        rng, rows = np.random.default_rng(0), min(500, 1 + 10**6 // self.width)
        cells = np.round(rng.standard_cauchy((rows, self.width)) * 10, 1)
        cells[:, list(self.categories)] = rng.integers(2, size=(rows, len(self.categories)))
        frame = pd.DataFrame(cells).astype(dict.fromkeys(self.categories, int))
        self.predict_proba(frame.to_numpy(object) if self.takes_texts else cells)


def coded_matrix(cells: Any) -> np.ndarray:
    """A frame as numbers, with the code of each category."""
    if not isinstance(cells, pd.DataFrame):
        return np.asarray(cells, dtype=float)
    matrix = np.empty(cells.shape, order="F")
    for at, (_, column) in enumerate(cells.items()):
        own = column.array
        coded = isinstance(own, pd.Categorical)
        matrix[:, at] = np.where(own.codes < 0, np.nan, own.codes) if coded else own
    return matrix
