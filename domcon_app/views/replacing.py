"""Whether a file that is there may be replaced unasked. Each check raises `DomconError` if not."""

from collections.abc import Callable
from pathlib import Path

from domcon_app.data.preview import preview
from domcon_app.data.source import Source
from domcon_app.study.workspace import Workspace

# What each of the other outputs holds, by suffix.
MARKS = {".json": b'"robust_accuracy"', ".html": b"domcon", ".pdf": b"domcon", ".onnx": b"domcon"}


def require_kind(path: Path, kind: str, recognises: Callable[[Path], object]) -> None:
    from domcon_app.study.overwriting import require_replaceable

    require_replaceable(path, kind, lambda path: bool(recognises(path)))


def require_output_table(path: Path) -> None:
    def has_row_numbers(path: Path) -> bool:
        return any(one.name == "source_row" for one in preview(Source((str(path),))).columns)

    require_kind(path, "a table of an audit", has_row_numbers)


def require_output(work: Workspace, name: str, path: Path) -> None:
    """For the output of this name."""
    from domcon_app.study.overwriting import require_theory_kept

    if name == "theory":
        require_theory_kept(work.enforced, path)
    elif (mark := MARKS.get(path.suffix.lower())) is None:
        require_output_table(path)
    else:
        # A PDF file spells its creator in UTF-16.
        spellings = mark, mark.decode().encode("utf-16-be")
        require_kind(
            path,
            "of domcon's making",
            lambda path: any(map(path.read_bytes().__contains__, spellings)),
        )


def require_verdicts_kept(work: Workspace, path: Path) -> None:
    """Of the project in this file."""
    from domcon_app.study.project import open_project

    def lacks_nothing(path: Path) -> bool:
        own = {ruling.rule.id for ruling in work.study.rulings}
        return all(one.rule.id in own for one in open_project(path).workspace.study.rulings)

    require_kind(path, "a project whose verdicts this one has too", lacks_nothing)
