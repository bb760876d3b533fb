"""Whether a file that is there may be replaced unasked. Each check raises `DomconError` if not."""

from collections.abc import Callable
from pathlib import Path

from domcon_app.data.preview import preview
from domcon_app.data.source import Source
from domcon_app.study.workspace import Workspace


def require_kind(path: Path, kind: str, recognises: Callable[[Path], object]) -> None:
    # Imported here, so that the window starts without the file formats.
    from domcon_app.study.overwriting import require_replaceable

    require_replaceable(path, kind, recognises)


def require_output_table(path: Path) -> None:
    def has_row_numbers(path: Path) -> bool:
        return any(one.name == "source_row" for one in preview(Source((str(path),))).columns)

    require_kind(path, "a table of an audit", has_row_numbers)


def require_output(work: Workspace, name: str, path: Path) -> None:
    """For the output of this name."""
    from domcon_app.study.overwriting import AUDIT_FILES, require_theory_kept

    file = name + path.suffix.lower()
    if name == "theory":
        require_theory_kept(work.enforced, path)
    elif file in AUDIT_FILES and not file.endswith(".csv"):
        require_kind(path, *AUDIT_FILES[file])
    else:
        require_output_table(path)


def require_verdicts_kept(work: Workspace, path: Path) -> None:
    """Of the project in this file."""
    from domcon_app.study.project import open_project

    def lacks_nothing(path: Path) -> bool:
        own = {ruling.rule.id for ruling in work.study.rulings}
        return all(one.rule.id in own for one in open_project(path).workspace.study.rulings)

    require_kind(path, "a project whose verdicts this one has too", lacks_nothing)
