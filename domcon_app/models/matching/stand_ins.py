"""Usual values in place of the gaps and categories that the user's model cannot take."""

from collections.abc import Callable, Sequence

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.models.encoding import Encoding


class StandIns:
    def __init__(self, encoding: Encoding, sample: Dataset) -> None:
        self._encoding, self._schema = encoding, sample.schema
        self._usual, self._refused = usual_row(encoding, sample), dict[int, list[int]]()
        self.gaps = np.full(len(sample.schema), np.nan)
        """[feature]: what a gap is given as."""

    def find(self, runs_on: Callable[[np.ndarray], bool], reads_gaps: bool) -> tuple[str, ...]:
        """Try each gap and category on the model, and give the notices. The encoding follows."""

        def takes(position: int, cells: Sequence[float]) -> bool:
            rows = np.tile(self._usual, (len(cells), 1))
            rows[:, position] = cells
            try:
                return runs_on(rows)
            except DomconError:
                return False

        runs_on(self._usual[None])  # a model that takes nothing fails here, with its own error
        schema, filled, notices = self._schema, [], []
        for at, feature in enumerate(schema.features):
            codes = range(len(feature.values))
            if codes and not takes(at, codes):
                self._refused[at] = refused = [code for code in codes if not takes(at, [code])]
                notices.append(
                    f"The model refuses {quoted(feature.values[code] for code in refused)} in "
                    f'"{feature.name}": it is given the commonest category there.'
                )
            coded = feature.unknown and not feature.has_blanks
            if not (coded or ((feature.categorical or reads_gaps) and takes(at, [np.nan]))):
                filled.append(at)
        self.gaps[filled] = self._encoding.fill[filled] = self._usual[filled]
        if names := [schema.names[at] for at in filled if schema.features[at].has_missing]:
            notices.append(
                f"The model takes no missing cells in {quoted(names)}: it is given the median or "
                "the commonest category there."
            )
        return tuple(notices)

    def put_in(self, position: int, column: np.ndarray) -> np.ndarray:
        """A feature's cells as the model is given them, with its codes for "unknown"."""
        column = self._schema.features[position].with_codes(column)
        if refused := self._refused.get(position):
            column = np.where(np.isin(column, refused), self._usual[position], column)
        return np.where(np.isnan(column), self.gaps[position], column)

    def put(self, rows: np.ndarray) -> np.ndarray:
        given = self._schema.with_codes(rows)
        given = np.where(np.isnan(given), self.gaps, given)
        for position in self._refused:
            given[:, position] = self.put_in(position, rows[:, position])
        return given


def usual_row(encoding: Encoding, sample: Dataset) -> np.ndarray:
    """The medians and the commonest categories."""
    usual = encoding.fill.copy()
    for position, feature in enumerate(sample.schema.features):
        column = sample.rows[:, position]
        if not feature.categorical:
            # A value that occurs, in case the model takes this number as a category.
            seen = np.sort(column[~np.isnan(column)])
            usual[position] = seen[len(seen) // 2] if seen.size else usual[position]
            if feature.has_missing:
                usual[position] = np.round(encoding.fill[position], feature.decimals)
        elif feature.values:
            codes = column[~np.isnan(column)].astype(np.intp)
            usual[position] = np.bincount(codes, minlength=1).argmax()
        else:
            usual[position] = np.nan
    return usual
