"""Where an export goes, and what every export says of itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from domcon_app.common.files import write_text
from domcon_app.common.version import __version__
from domcon_app.formats.theory_file import data_name
from domcon_app.theory.language import value_text
from domcon_app.theory.theory import Theory


@dataclass(frozen=True)
class Target:
    path: Path
    dialect: str
    table: str

    def write(self, lines: Iterable[str]) -> None:
        write_text(self.path, "\n".join(lines) + "\n")


def preamble(theory: Theory, mark: str, *lines: str) -> list[str]:
    """The comment that opens a file. Users' text must come in as sentences, which are one line."""
    name = data_name(theory)
    source = f" of {value_text(name)}" if name else ""
    title = f"The rules{source}, exported by domcon {__version__}."
    # Python would take "coding=..." in either of the first two lines for the file's encoding.
    title = title.replace("coding=", "coding =").replace("coding:", "coding :")
    return [f"{mark} {line}".strip() for line in (title, "", *lines)]


def switched_off(theory: Theory) -> tuple[str, ...]:
    """The notice of a format that holds only the rules in force."""
    count = len(theory.entries) - len(theory.enforced)
    subject = "1 rule is" if count == 1 else f"{count:,} rules are"
    notice = f"{subject} switched off (rejected, or near-rules not yet accepted) and left out."
    return (notice,) if count else ()
