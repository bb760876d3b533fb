"""The ways in which people write numbers and pad texts."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from domcon_app.data.reading.cells import TEXT, Cells, among, matches
from domcon_app.data.reading.names import PADDING

ADDRESS = r"^(\d{1,3}\.){3}\d{1,3}$"
CURRENCIES = "$€£¥₹"
INFINITIES = ("inf", "infinity", "∞")
# Enough of a column's texts to tell how it is written.
SAMPLE = 2_000
# Texts are worked on in slices, so that a job can be cancelled in between.
SLICE = 100_000

_TO_ASCII = str.maketrans("０１２３４５６７８９．，＋－％−–’\u00a0\u202f\u2009", "0123456789.,+-%--'   ")
_LIKE_A_NUMBER = rf"(?i)^[-+−–(.,'’%)e\d０-９．，＋－％\pZ{CURRENCIES}]+$|^[-+−]?(inf|infinity|∞)$"


def _pattern(mark: str, group: str) -> str:
    thousands = rf"[1-9]\d{{0,2}}([{group}' ]\d{{3}})+|[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}}"
    return rf"^[+-]?((\d+|{thousands})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+| ?%)?$"


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
"""What a number looks like, by its decimal mark."""


def tidied(cells: Cells, tick: Callable[[], None]) -> Cells:
    """Without padding, and with accents stored in one way."""
    pieces = []
    for start in range(0, len(cells.texts), SLICE):
        tick()
        trimmed = pc.utf8_trim(cells.texts[start : start + SLICE], PADDING)
        pieces.append(_beyond_ascii(trimmed, lambda text: unicodedata.normalize("NFC", text)))
    return replace(cells, texts=pa.concat_arrays(pieces)) if pieces else cells


def evidence(texts: pa.Array) -> dict[str, int]:
    """For each decimal mark, how many of a column's texts are numbers only with that mark."""
    candidates = _candidates(texts)
    if 2 * candidates.sum() < len(texts):
        return {".": 0, ",": 0}
    bare = _bare(texts.filter(candidates))
    point, comma = (matches(bare, NUMBER[mark]) for mark in ".,")
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def decimal_mark(votes: Iterable[dict[str, int]]) -> str | None:
    """The mark that most of the evidence of a file's columns is for."""
    lead = sum(own["."] - own[","] for own in votes)
    return None if lead == 0 else "." if lead > 0 else ","


def with_values(cells: Cells, mark: str, tick: Callable[[], None]) -> Cells:
    values = np.full(len(cells.texts), np.nan)
    for start in range(0, len(values), SLICE):
        tick()
        texts = cells.texts[start : start + SLICE]
        if (candidates := _candidates(texts)).any():
            values[start : start + SLICE][candidates] = _parse(_bare(texts.filter(candidates)), mark)
    return replace(cells, values=values)


def _candidates(texts: pa.Array) -> np.ndarray:
    candidates = matches(texts, _LIKE_A_NUMBER)
    # Some network addresses look like numbers with points between the thousands.
    if candidates.any() and matches(texts[:SAMPLE], ADDRESS).mean() > 0.8:
        return np.zeros_like(candidates)
    return candidates


def _bare(texts: pa.Array) -> pa.Array:
    """In ASCII, without the column's currency sign, and with a minus for accountants' brackets."""
    texts = _beyond_ascii(texts, lambda text: text.translate(_TO_ASCII))
    if not matches(texts, f"[({CURRENCIES}]").any():
        return texts
    signs = [sign for sign in CURRENCIES if matches(texts, f"[{sign}]").any()]
    if len(signs) == 1:
        texts = pc.replace_substring_regex(texts, f" *[{signs[0]}] *", "")
    if matches(texts, r"^\(").all():
        return texts
    return pc.replace_substring_regex(texts, r"^\((.+)\)$", r"-\1")


def _parse(texts: pa.Array, mark: str) -> np.ndarray:
    values = np.full(len(texts), np.nan)
    fits = matches(texts, NUMBER[mark])
    digits = pc.replace_substring_regex(texts.filter(fits), rf"^\+|[^-+\deE%{mark}]", "")
    # Moving the point in the text keeps 7% the very float that 0.07 is.
    digits = pc.replace_substring(pc.replace_substring(digits, ",", "."), "%", "e-2")
    values[fits] = digits.cast(pa.float64()).to_numpy()
    rest = pc.utf8_lower(texts.filter(~fits))
    infinite = among(pc.utf8_ltrim(rest, "+-"), INFINITIES)
    values[~fits] = np.where(infinite, np.where(matches(rest, "^-"), -np.inf, np.inf), np.nan)
    return values


def _beyond_ascii(texts: pa.Array, change: Callable[[str], str]) -> pa.Array:
    odd = pc.invert(pc.string_is_ascii(texts))
    if not odd.true_count:
        return texts
    changed = pa.array([change(text) for text in texts.filter(odd).to_pylist()], TEXT)
    return pc.replace_with_mask(texts, odd, changed)
