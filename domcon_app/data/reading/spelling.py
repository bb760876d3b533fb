"""The ways in which people write numbers and pad texts."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from domcon_app.common.errors import DomconError
from domcon_app.data.dataset import Notice
from domcon_app.data.reading.cells import HEXADECIMAL, TEXT, Cells, among, matches
from domcon_app.data.reading.names import PADDING, key
from domcon_app.data.reading.part import Part, Tick

ADDRESS = r"^(\d{1,3}\.){3}\d{1,3}$"
CURRENCIES = "$€£¥₹"
INFINITIES = ("inf", "infinity", "∞")
# Enough of a column's texts to tell how it is written.
SAMPLE = 2_000
# Texts are worked on in slices, so that a job can be cancelled in between.
SLICE = 100_000

TO_ASCII = str.maketrans(
    "０１２３４５６７８９．，＋－％−–’\u00a0\u202f\u2009", "0123456789.,+-%--'   "
)
_LIKE_A_NUMBER = (
    rf"(?i)^[-+−–(.,'’%)e\d０-９．，＋－％\pZ{CURRENCIES}]+$|^[-+−]?(inf|infinity|∞)$|{HEXADECIMAL}"
)


def _pattern(mark: str, group: str) -> str:
    thousands = rf"[1-9]\d{{0,2}}([{group}' ]\d{{3}})+|[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}}"
    return rf"^[+-]?((\d+|{thousands})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+| ?%)?$"


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
"""What a number looks like, by its decimal mark."""


def tidied(cells: Cells, tick: Tick) -> Cells:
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
    if 2 * candidates.sum() <= len(texts):
        return {".": 0, ",": 0}
    bare = _bare(texts.filter(candidates))
    point, comma = (matches(bare, NUMBER[mark]) for mark in ".,")
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def decimal_mark(votes: Iterable[dict[str, int]]) -> str | None:
    """The mark that most of the evidence of a file's columns is for."""
    lead = sum(own["."] - own[","] for own in votes)
    return None if lead == 0 else "." if lead > 0 else ","


def with_numbers(
    part: Part, columns: dict[str, Cells], tick: Tick
) -> tuple[dict[str, Cells], str | None, list[Notice]]:
    """The columns with their texts read as numbers, and the file's decimal mark if it shows."""
    votes = {}
    for name, cells in columns.items():
        tick()
        votes[name] = evidence(cells.texts[:: 1 + len(cells.texts) // SLICE])
    mark = part.options.decimal or decimal_mark(votes.values()) or part.usual_decimal
    read, notices = {}, []
    for name, cells in columns.items():
        own = mark if part.told_decimal else decimal_mark([votes[name]]) or mark
        known = key(name) in part.known
        if known and mark is not None and votes[name][mark]:
            own = mark
        if own is None:
            notices += _doubts(part, name, cells.texts[:SLICE])
        elif own != mark and mark is not None:
            text = f'"{name}" is read with the decimal mark "{own}", the rest with "{mark}".'
            notices.append(Notice("decimal", text, name))
        read[name] = _with_values(cells, own or ".", known, tick)
    return read, mark, notices


def _doubts(part: Part, name: str, texts: pa.Array) -> list[Notice]:
    """Nothing in the file tells whether its 1,234 is a thousand or a little over one."""
    candidates = _candidates(texts)
    if 2 * candidates.sum() <= len(texts):
        return []
    separator, bare = part.options.separator, _bare(texts.filter(candidates))
    unsure = ".," if separator == ";" else ","
    if not len(found := bare.filter(matches(bare, rf"^[+-]?[1-9]\d?\d?[{unsure}]\d{{3}}$"))):
        return []
    cell = found[0].as_py()
    if separator in (",", None):
        text = f'{cell} in "{name}" is read as {cell.replace(",", "")}.'
        text += " If it is not, set the decimal mark to a comma."
        return [Notice("decimal", text, name, ("--decimal",))]
    raise DomconError(
        f'In "{name}" of {part.file}, {cell} may have a decimal mark or a mark between thousands, '
        "and no other number tells which. Set the decimal mark to a point or a comma.",
        ["--decimal"],
    )


def _with_values(cells: Cells, mark: str, known: bool, tick: Tick) -> Cells:
    """In a theory's `known` column, each cell is read without a look at the others."""
    values = np.full(len(cells.texts), np.nan)
    typed = cells.numbers is not None and not np.isnan(cells.numbers).all()
    for start in range(0, len(values), SLICE):
        tick()
        texts = cells.texts[start : start + SLICE]
        candidates = matches(texts, _LIKE_A_NUMBER) if known else _candidates(texts)
        if candidates.any():
            values[start : start + SLICE][candidates] = _parse(
                _bare(texts.filter(candidates), typed or known, known), mark
            )
    return replace(cells, values=values)


def _candidates(texts: pa.Array) -> np.ndarray:
    candidates = matches(texts, _LIKE_A_NUMBER)
    # Some network addresses look like numbers with points between the thousands.
    if candidates.any() and matches(texts[:SAMPLE], ADDRESS).mean() > 0.8:
        return np.zeros_like(candidates)
    return candidates


def _bare(texts: pa.Array, beside_numbers: bool = False, any_currency: bool = False) -> pa.Array:
    """In ASCII, without the column's currency sign, and with a minus for accountants' brackets."""
    texts = _beyond_ascii(texts, lambda text: text.translate(TO_ASCII))
    if not matches(texts, f"[({CURRENCIES}]").any():
        return texts
    signs = [sign for sign in CURRENCIES if matches(texts, f"[{sign}]").any()]
    if len(signs) == 1 or any_currency:
        texts = pc.replace_substring_regex(texts, f" *[{CURRENCIES}] *", "")
    # A column of nothing but (1), (2) and (3) numbers things, and holds no debts.
    if not beside_numbers and matches(texts, r"^\(").all():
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
    if (hexadecimal := matches(texts, HEXADECIMAL)).any():
        values[hexadecimal] = [int(text, 16) for text in texts.filter(hexadecimal).to_pylist()]
    return values


def _beyond_ascii(texts: pa.Array, change: Callable[[str], str]) -> pa.Array:
    odd = pc.invert(pc.string_is_ascii(texts))
    if not odd.true_count:
        return texts
    changed = pa.array([change(text) for text in texts.filter(odd).to_pylist()], TEXT)
    return pc.replace_with_mask(texts, odd, changed)
