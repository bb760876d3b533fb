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
    """The comment that opens a file. No text of the user's can end one of its lines."""
    name = data_name(theory)
    source = f" of {value_text(name)}" if name else ""
    title = f"The rules{source}, exported by domcon {__version__}."
    # Python would take "coding=..." in either of the first two lines for the file's encoding.
    title = title.replace("coding=", "coding =").replace("coding:", "coding :")
    signed = [theory.signature_text] if theory.signature else []
    comments = (" ".join(line.splitlines()) for line in (title, "", *lines, *signed))
    return [f"{mark} {line}".strip() for line in comments]


def switched_off(theory: Theory) -> tuple[str, ...]:
    """The notice of a format that holds only the rules in force."""
    count = len(theory.entries) - len(theory.enforced)
    subject = "1 rule is" if count == 1 else f"{count:,} rules are"
    notice = f"{subject} switched off (rejected, or waiting to be accepted) and left out."
    return (notice,) if count else ()
