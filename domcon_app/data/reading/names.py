"""Column names: tidying them and matching them."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted

PADDING = " \t\r\n\0\u00a0\u2007\u202f\u3000\u200b\ufeff"
LABEL_NAMES = ("label", "labels", "classlabel", "class", "target", "groundtruth", "y")


def tidy(name: str) -> str:
    return re.sub(r"\s*[\r\n]\s*", " ", unicodedata.normalize("NFC", name).strip(PADDING))


def key(name: str) -> str:
    """What stays of a name when it is typed again: no letter case, spaces or underscores."""
    return re.sub(r"[\s_-]+", "", tidy(name).casefold())


def words(name: str) -> list[str]:
    """The words of `flowID`, `flow_id` or `Flow ID`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def distinct(header: Sequence[str]) -> list[str]:
    """A name of its own for each column. Repeats are numbered as pandas numbers them."""
    names: dict[str, None] = {}
    given = set(header)
    for position, own in enumerate(header, 1):
        name = stem = own or f"column_{position}"
        copy = 0
        while name in names or (name != own and name in given):
            copy += 1
            name = f"{stem}.{copy}"
        names[name] = None
    return list(names)


def match(wanted: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """For each wanted name, the one among `names` that is it, or else the only one like it."""
    wanted, names = list(wanted), set(names)
    found = {name: name for name in wanted if name in names}
    alike: dict[str, list[str]] = {}
    for name in names - set(found):
        alike.setdefault(key(name), []).append(name)
    for name in wanted:
        if name not in found and len(alike.get(key(name), ())) == 1:
            found[name] = alike.pop(key(name))[0]
    return found


def find(wanted: str, names: Sequence[str], purpose: str) -> str:
    if found := match([wanted], names):
        return found[wanted]
    near = difflib.get_close_matches(wanted, names, n=1)
    hint = f"Did you mean {quoted(near)}?" if near else f"The columns are {quoted(names, 12)}."
    raise DomconError(f'There is no column "{wanted}" {purpose}. {hint}')
