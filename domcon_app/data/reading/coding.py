"""From a column's cells to its numbers or its category codes."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import counted, listed, numbered, quoted
from domcon_app.data.dataset import Notice
from domcon_app.data.reading import limits
from domcon_app.data.reading.cells import GAPS, HEXADECIMAL, TEXT, Cells, among, matches
from domcon_app.data.reading.matching import CategoryMatcher, Stem, case_matters, plain_stem
from domcon_app.data.reading.percent import on_one_scale
from domcon_app.data.reading.unknown import codes_in
from domcon_app.data.schema import Feature, in_order, number_text

# Among a few numbers these are answers, as in "None, 1, 2", and not gaps.
ANSWERS = ("none", "nil", "unknown", "missing")
FEW_BAD_ROWS = 100


@dataclass(frozen=True, eq=False)
class Coded:
    feature: Feature
    column: np.ndarray
    notices: tuple[Notice, ...] = ()
    unread: pd.Categorical | None = None
    """What stands in the missing cells that are not empty."""


def as_numbers(
    name: str,
    cells: Cells,
    rows: np.ndarray,
    known: Feature | None = None,
    unknown: tuple[float, ...] | None = (),
) -> Coded:
    """On the scale of `known`. `unknown` are the codes for "unknown", or None to look for them.

    `rows` are the rows' numbers, for messages.
    """
    cells, notices, unread = cells.with_truths() if known or cells.has_numbers else cells, [], None
    column, percent, rescaled = on_one_scale(cells, known)
    words = cells.by_row(cells.is_word, False) if cells.is_word.any() else None
    infinite = np.isinf(column)
    if infinite.any():
        where = numbered("row", rows[infinite])
        text = f'"{name}" is infinite in {where}. Such a cell counts as missing; the row is kept.'
        notices.append(Notice("non-finite", text, name))
    if words is not None:
        shown = quoted(pc.unique(cells.texts.filter(cells.is_word))[:100].to_pylist(), 3)
        text = f'"{name}" should hold numbers, but has {shown} in {numbered("row", rows[words])}.'
        # A few rows with text where a theory expects numbers are bad rows, not a bad file.
        if words.sum() > max(np.count_nonzero(~np.isnan(column)), FEW_BAD_ROWS if known else 0):
            raise DomconError(f"{text} Check the column, its kind and the decimal mark.")
        notices.append(Notice("stray-text", f"{text} Such a cell counts as missing.", name))
    if notices:
        unread = _unread(cells, infinite, words)
        column = np.where(infinite, np.nan, column)
    if cells.is_huge.any():
        where = numbered("row", rows[cells.by_row(cells.is_huge, False)])
        text = f'"{name}" has more digits than can be kept in {where}; they are rounded.'
        notices.append(Notice("rounded", text, name))
    if rescaled:
        text = (
            f'"{name}" is written with and without the % sign. On one scale, it reads {rescaled}.'
        )
        notices.append(Notice("percent", text, name))
    codes = codes_in(column) if unknown is None else unknown
    has_blanks = bool(codes) and bool(np.isnan(column).any())
    if codes and (count := int(np.isin(column, codes).sum())):
        notices.append(_unknown_notice(name, codes, count))
        column = Feature(name, "real", unknown=codes).without_codes(column)
    feature = replace(
        Feature.of_numbers(name, column),
        unknown=codes,
        has_blanks=has_blanks,
        has_infinite=bool(infinite.any()),
        percent=percent,
    )
    return Coded(feature, column, tuple(notices), unread)


def _unknown_notice(name: str, codes: tuple[float, ...], count: int) -> Notice:
    shown = listed([number_text(code) for code in codes], link="or")
    text = (
        f'In "{name}", {shown} is read as a code for "unknown", not as an amount '
        f"({counted(count, 'row')}). If it is an amount, clear the column's codes for unknown."
    )
    return Notice("unknown", text, name, ("--unknown",))


def _unread(cells: Cells, infinite: np.ndarray, words: np.ndarray | None) -> pd.Categorical:
    codes, strays = np.where(infinite, cells.floats > 0, -1).astype(np.int32), []
    if words is not None:
        listing = pc.unique(cells.texts.filter(cells.is_word))
        positions = pc.index_in(cells.texts, listing).fill_null(0).to_numpy()
        codes[words], strays = cells.by_row(positions, 0)[words] + 2, listing.to_pylist()
    return pd.Categorical.from_codes(codes, pd.Index([-math.inf, math.inf, *strays]))


def count_values(cells: Cells) -> int:
    """How many different cells there are, not counting gaps."""
    texts = pc.unique(cells.texts)
    numbers = np.empty(0) if cells.numbers is None else pd.unique(cells.numbers)
    return int((~among(texts, GAPS)).sum() + (~np.isnan(numbers)).sum())


def is_textual(cells: Cells) -> bool:
    """Whether the cells would lose something on becoming numbers."""
    spelt = cells.is_word.any() or cells.is_padded.any() or cells.is_huge.any()
    return bool(spelt or matches(cells.texts, HEXADECIMAL).any())


def without_mixed_truths(cells: Cells) -> Cells:
    """Where True and False are the only words among numbers, they are 1 and 0."""
    if not cells.is_word.any() or not cells.has_numbers:
        return cells
    numbers = cells.with_truths()
    return cells if numbers.is_word.any() else numbers


def has_answers(cells: Cells) -> bool:
    return bool(among(pc.utf8_lower(cells.texts), ANSWERS).any())


def as_categories(name: str, cells: Cells, stem: Stem = plain_stem) -> Coded:
    cells = without_mixed_truths(cells)
    texts, numbers, codes = _spellings(cells)
    if cells.has_numbers and not is_textual(cells) and not has_answers(cells):
        values = [number_text(number) if math.isfinite(number) else None for number in numbers]
    else:
        values = [None if text in GAPS else text for text in texts]
    same = _same_values(values, codes, stem)
    values = [value and same.get(value, value) for value in values]
    feature = Feature(name, "categorical", in_order(filter(None, values)))
    feature = replace(feature, has_infinite=None in values and any(map(math.isinf, numbers)))
    return _coded(feature, values, codes, (*_respelt(name, same), *_look_alike(feature)))


def as_known_categories(
    known: Feature, cells: Cells, rows: np.ndarray, stem: Stem = plain_stem
) -> Coded:
    """Categories that `known` does not have are added to it."""
    if count_values(cells) > len(known.values) + limits.MOST_CATEGORIES:
        raise limits.too_many_categories(known.name, count_values(cells))
    texts, numbers, codes = _spellings(cells)
    own = set(known.values)
    values = list(map(CategoryMatcher.of(known, stem).value, texts, numbers))
    pairs = zip(texts, numbers, values, strict=True)
    same = {text: value for text, n, value in pairs if value and value != text and math.isnan(n)}
    notices = _respelt(known.name, same)
    if unseen := in_order(value for value in values if value and value not in own):
        is_new = np.array([value is not None and value not in own for value in values] + [False])
        where = numbered("row", rows[is_new[codes]])
        text = f'"{known.name}" has {quoted(unseen)} in {where}, which was never seen before.'
        notices += (Notice("unseen", text, known.name),)
    return _coded(with_values(known, unseen), values, codes, notices)


def with_values(feature: Feature, values: Sequence[str]) -> Feature:
    """With more categories. Those of a one-hot feature come last, as they have no column."""
    more = in_order(set(values) - set(feature.values))
    if not more:
        return feature
    every = (*feature.values, *more)
    return replace(feature, values=every if feature.one_hot else in_order(every))


def _coded(
    feature: Feature, values: list[str | None], codes: np.ndarray, notices: tuple[Notice, ...]
) -> Coded:
    positions: dict[str | None, int] = {value: at for at, value in enumerate(feature.values)}
    column = np.array([*(positions.get(value, np.nan) for value in values), np.nan]).take(codes)
    return Coded(feature.seen_in(column), column, notices)


def _spellings(cells: Cells) -> tuple[list[str], list[float], np.ndarray]:
    """The different cells as texts and as numbers, and each row's position among them or -1."""
    texts, numbers, codes = [], [], None
    if cells.codes is not None:
        coded = cells.texts.dictionary_encode()
        positions = coded.indices.to_numpy()
        texts = coded.dictionary.to_pylist()
        numbers = cells.values[np.unique(positions, return_index=True)[1]].tolist()
        codes = cells.by_row(positions, -1)
    if cells.numbers is not None:
        positions, typed = pd.factorize(cells.numbers)
        codes = (
            positions if codes is None else np.where(positions < 0, codes, positions + len(texts))
        )
        texts, numbers = [*texts, *map(number_text, typed)], [*numbers, *typed.tolist()]
    return texts, numbers, np.asarray(codes)


def _same_values(values: list[str | None], codes: np.ndarray, stem: Stem) -> dict[str, str]:
    """For each value that is another one retyped, that other one: the most used, with no dot."""
    present = list(filter(None, values))
    alike: dict[str, set[str]] = {}
    for value in present:
        alike.setdefault(stem(value), set()).add(value)
    groups = [forms for forms in alike.values() if len(forms) > 1]
    if not groups or case_matters(present):
        return {}
    uses = dict(zip(values, np.bincount(codes + 1)[1:].tolist(), strict=False))
    same: dict[str, str] = {}
    for forms in groups:
        best = min(forms, key=lambda form: (form.endswith("."), -uses.get(form, 0), form))
        same |= dict.fromkeys(sorted(forms - {best}), best)
    return same


def _respelt(name: str, same: dict[str, str]) -> tuple[Notice, ...]:
    if not same:
        return ()
    pairs = [f"{quoted([text])} as {quoted([value])}" for text, value in sorted(same.items())]
    return (Notice("respelt", f'In "{name}", read {listed(pairs, 8)}.', name),)


def _look_alike(feature: Feature) -> tuple[Notice, ...]:
    """Categories that differ only in a last full stop, or in the width of their letters."""
    shapes = [unicodedata.normalize("NFKC", value).removesuffix(".") for value in feature.values]
    uses = Counter(shapes)
    alike = [value for value, shape in zip(feature.values, shapes, strict=True) if uses[shape] > 1]
    text = f'In "{feature.name}", {quoted(alike)} look alike, but are kept as different categories.'
    return (Notice("look-alike", text, feature.name),) if alike else ()


def gap_notice(features: Sequence[Coded]) -> list[Notice]:
    gappy = [one for one in features if one.feature.has_missing]
    gappy = [one for one in gappy if one.feature.has_blanks or not one.feature.unknown]
    if not gappy:
        return []
    counts = [f'"{one.feature.name}" ({np.isnan(one.column).sum():,})' for one in gappy]
    text = f"Cells are missing in {counted(len(gappy), 'column')}: {listed(counts, 12)}."
    return [Notice("gaps", f"{text} Their rows are kept.")]


def as_they_are(cells: Cells) -> object:
    """The cells as a DataFrame's column: numbers if they all are, else texts."""
    if cells.has_numbers and not is_textual(cells):
        return tidy_numbers(cells.floats)
    texts = pa.nulls(len(cells), TEXT)
    if cells.codes is not None:
        texts = cells.texts.take(pa.array(cells.codes, mask=cells.codes < 0))
    if cells.numbers is not None:
        texts = pc.coalesce(texts, pa.array(cells.numbers, from_pandas=True).cast(TEXT))
    return pd.arrays.ArrowStringArray(pc.if_else(pc.equal(texts, ""), None, texts))


def tidy_numbers(column: np.ndarray) -> object:
    """As integers if they are all whole, so that 3 is not written 3.0."""
    missing = np.isnan(column)
    filled = np.where(missing, 0, column)
    if not ((filled == np.floor(filled)) & (np.abs(filled) < 2.0**63)).all():
        return column
    return pd.arrays.IntegerArray(filled.astype(np.int64), missing)
