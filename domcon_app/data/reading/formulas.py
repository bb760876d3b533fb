"""Keeping a text from being a formula when a CSV file is opened in a spreadsheet.

Such a text is written with an apostrophe in front, which is taken off again on reading.
"""

import pyarrow as pa
import pyarrow.compute as pc

# A text that has apostrophes in front already gets one more, so that it too comes back the same.
_RISKY = r"'*\s*[=+\-@＝＋－＠]"
_HARMLESS = r"^([-+]|[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)$"


def escape(texts: pa.Array) -> pa.Array:
    escaped = pc.replace_substring_regex(texts, f"^({_RISKY})", r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(texts, _HARMLESS), texts, escaped)


def unescape(texts: pa.Array) -> pa.Array:
    if not len(texts) or not pc.starts_with(texts, "'").true_count:
        return texts
    return pc.replace_substring_regex(texts, f"^'({_RISKY})", r"\1", max_replacements=1)
