"""Guessing whether a column holds categories or numbers, and whether it is a feature at all."""

import numpy as np
import pandas as pd

from domcon_app.common.wording import quoted
from domcon_app.data.reading import limits
from domcon_app.data.reading.cells import GAPS, Cells, among, matches
from domcon_app.data.reading.coding import count_values, has_answers
from domcon_app.data.reading.names import words
from domcon_app.data.reading.spelling import ADDRESS, SAMPLE

FEW_VALUES = 12
MOST_CODES = 60
MOST_STRAY_SHARE = 0.2
# With fewer rows, cells that all differ or that count up may well do so by chance.
TELLING_ROWS = 20

CODE_WORDS = {"protocol", "proto", "code", "type", "zip", "zipcode", "postcode", "port", "id"}
AMOUNT_WORDS = {"size", "length", "len", "count", "bytes", "packets", "amount", "total", "age"} | {
    "num", "nb", "min", "max", "mean", "sum", "duration", "rate", "price", "income", "score"
}  # fmt: skip
KEY_WORDS = {"id", "uid", "uuid", "guid", "key", "index", "idx", "rowid"}
SERIAL_WORDS = KEY_WORDS | {"no", "nr", "num", "number", "row", "seq", "serial", "unnamed"}
TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "epoch", "at", "stime", "ltime"}

_MEASURE = r"^[^\w]{0,3}\d[\d.,]* ?[^\d]{0,10}$"
_WORD = "[a-zà-ÿ]{3,9}"
_MONTH = rf"{_WORD}\.?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/](\d\d){1,2}"
    r"|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    rf"|\d\d?\.?[- /]{_MONTH}[- /,]+(\d{{4}}|\d\d)|{_MONTH} +\d\d?,? \d{{4}}"
)
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[-+]\d\d:?(\d\d)?)?"
TIME = rf"(?i)^({_WORD},? )?(({_DATE})([ t,:]+{_CLOCK})?|{_CLOCK})$"


def is_categorical(name: str, cells: Cells, only_flags: bool = False) -> bool:
    """With `only_flags`, the only numbers that count as categories are 0 and 1."""
    if _are_texts(name, cells):
        return True
    if cells.is_word.any():
        return False
    named = words(name)[-1] in CODE_WORDS
    counts = few_values(cells.floats, MOST_CODES if named else FEW_VALUES)
    if counts is None:
        return False
    values = counts.index.to_numpy()
    if (values != np.floor(values)).any():
        return False
    if values.tolist() == [0, 1] or (has_answers(cells) and len(values) < FEW_VALUES):
        return True
    if only_flags or len(values) < 2:
        return False
    if named:
        return True
    # Codes such as 1, 6 and 17 are far apart, and each is seen again and again. Counts are not.
    recurring = counts.sum() >= 5 * len(counts) and 4 * (counts == 1).sum() <= len(counts)
    spaced = np.median(np.diff(values)) > 1
    return bool(recurring and spaced and _is_even(counts) and AMOUNT_WORDS.isdisjoint(words(name)))


def _is_even(counts: pd.Series) -> bool:
    """A column that is nearly always 0 is an amount that is seldom used, not a code."""
    return counts.get(0, 0) < 0.8 * counts.sum()


def few_values(column: np.ndarray, most: int) -> pd.Series | None:
    """How often each finite number occurs, in order of size; None if there are over `most`."""
    if np.isfinite(np.unique(column[:: 1 + len(column) // SAMPLE])).sum() > most:
        return None
    counts = pd.Series(column, copy=False).value_counts(sort=False)
    counts = counts[np.isfinite(counts.index)]
    return counts.sort_index() if len(counts) <= most else None


def _has_strays(cells: Cells) -> bool:
    """Whether it holds numbers with a word here and there, and not categories like 1, 2, 3+."""
    numbers = cells.floats[np.isfinite(cells.floats)]
    strays = cells.by_row(cells.is_word, False).sum()
    if strays > MOST_STRAY_SHARE * (strays + len(numbers)) or cells.is_padded.any():
        return False
    counts = few_values(numbers, FEW_VALUES)
    return counts is None or 2 * len(counts) > len(numbers)


def _are_tags(name: str, cells: Cells) -> bool:
    """Whether the digits name something, like 00501 or a card's number, and measure nothing."""
    if 2 * cells.is_huge.sum() > len(cells.texts) and cells.numbers is None:
        return True
    if not cells.is_padded.any():
        return False
    long = bool(matches(cells.texts, r"^0\d{4}").any())
    return words(name)[-1] in CODE_WORDS | SERIAL_WORDS or long


def why_no_feature(
    name: str, header: str, cells: Cells, rows: np.ndarray
) -> tuple[str, str] | None:
    """The code and the cause, if the column says nothing about what a row is like."""
    if cells.blank:
        return "empty", "it is empty"
    return (
        _why_not_texts(name, cells)
        if _are_texts(name, cells)
        else _why_not_numbers(name, header, cells.floats, rows)
    )


def _are_texts(name: str, cells: Cells) -> bool:
    return (
        not cells.has_numbers
        or (bool(cells.is_word.any()) and not _has_strays(cells))
        or _are_tags(name, cells)
    )


def _why_not_texts(name: str, cells: Cells) -> tuple[str, str] | None:
    some = cells.texts[:: 1 + len(cells.texts) // SAMPLE]
    some = some.filter(~among(some, GAPS))
    count = count_values(cells)
    if len(some) and matches(some, TIME).mean() >= 0.9:
        return "time", "it holds dates or times"
    many = count > (1 if "ip" in words(name) else FEW_VALUES)
    if len(some) and many and matches(some, ADDRESS).mean() >= 0.8:
        return "identifier", "it holds network addresses"
    gaps = among(cells.texts, GAPS)
    filled = len(cells) - (cells.by_row(gaps, False).sum() if gaps.any() else 0)
    keyed = words(name)[-1] in KEY_WORDS and count > min(MOST_CODES, filled / 2)
    if count > 2 and (keyed or (count >= TELLING_ROWS and 2 * count > filled)):
        if measure := measure_among(cells):
            return "not-numbers", f"it has texts such as {quoted([measure])} in place of numbers"
        return "identifier", f"it has {count:,} different texts, like an identifier"
    if count > limits.MOST_CATEGORIES:
        limit = f"the limit of {limits.MOST_CATEGORIES:,} categories"
        return "too-many-categories", f"its {count:,} different texts are past {limit}"
    return None


def measure_among(cells: Cells) -> str | None:
    """A text such as "12 ms", if the column is one of many amounts that do not read as numbers."""
    step = 1 + len(cells.texts) // SAMPLE
    some, is_word = cells.texts[::step], cells.is_word[::step]
    if len(some) <= FEW_VALUES or not is_word.any():
        return None
    amounts = matches(some, _MEASURE) | ~is_word
    return some.filter(is_word)[0].as_py() if amounts.mean() > 0.5 else None


def _why_not_numbers(
    name: str, header: str, column: np.ndarray, rows: np.ndarray
) -> tuple[str, str] | None:
    own = words(name)
    some = column[:: 1 + len(column) // SAMPLE]
    some = some[np.isfinite(some)]
    if len(pd.unique(some)) < 3:
        return None
    if _is_time(own, some):
        return "time", "it holds dates or times"
    if (some != np.floor(some)).any():
        return None
    serial = not header or own[-1] in SERIAL_WORDS or own[0] == "unnamed"
    if serial or len(column) >= TELLING_ROWS:
        # Against the rows' own numbers, which have holes in a sample.
        steps = np.diff(column[:SAMPLE]) - np.diff(rows[:SAMPLE])
        if np.mean(steps == 0) > 0.9:
            return "identifier", "it counts the rows"
    distinct = len(pd.unique(some))
    if own[-1] in KEY_WORDS - {"index"} and distinct > min(MOST_CODES, len(some) / 2):
        return "identifier", "its name and its many values are those of an identifier"
    # A column with no name may be an amount, unless it comes first and never repeats in many rows.
    enough = TELLING_ROWS if header else 5 * TELLING_ROWS if name == "column_1" else np.inf
    if serial and distinct == len(some) >= enough:
        return "identifier", "it differs in every row, like an identifier"
    return None


def _is_time(own: list[str], numbers: np.ndarray) -> bool:
    """Seconds since 1970, or thousandths or less of them, or dates like 20240131."""
    low, high = numbers.min(), numbers.max()
    epoch = any(6e8 * unit < low and high < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    if TIME_WORDS.isdisjoint(own):
        return epoch and len(numbers) >= TELLING_ROWS and bool((np.diff(numbers) >= 0).all())
    return epoch or (low > 19000100 and high < 21000000)
