"""Keeping a text from being a formula when a CSV file is opened in a spreadsheet.

Such a text is written with an apostrophe in front, which is taken off again on reading.
"""

import re

# A text that has apostrophes in front already gets one more, so that it too comes back the same.
_RISKY = r"'*[\s]*[=+\-@＝＋－＠]"
ESCAPED = rf"^'({_RISKY})"

_FORMULA = re.compile(_RISKY)
_HARMLESS = re.compile(r"[-+]|[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def unescape(text: str) -> str:
    return re.sub(ESCAPED, r"\1", text)
