"""Safe writing, and the files that ship with the package."""

import glob
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from domcon_app.common.errors import DomconError

PROJECT_SUFFIX = ".domcon"


@contextmanager
def file_errors(action: str, path: str | Path) -> Iterator[None]:
    """Turn what the system refuses, such as a locked folder or an overlong name, into a message."""
    try:
        yield
    except OSError as error:
        raise DomconError(f"Cannot {action} {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Give a scratch path to write; it takes the place of `path` only once it is whole."""
    with file_errors("write", path):
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise DomconError(f"Cannot write {path}: it is a folder or a device, not a file.")
        scratch = target.with_name(f".{uuid.uuid4().hex[:12]}{target.suffix}")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def is_file(path: str | Path) -> bool:
    """False too where the system refuses to look, as for an overlong name."""
    return os.path.isfile(path)  # noqa: PTH113


def read_text(path: str | Path) -> str | None:
    """A small file in whichever usual encoding it has; None if it holds no text."""
    import charset_normalizer

    with file_errors("read", path):
        raw = Path(path).read_bytes()
    best = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    return None if best is None else str(best)


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def refuse_overwrite(path: str | Path, inputs: Iterable[str | Path]) -> None:
    """Stop an export that would replace one of the files it was made from."""
    with file_errors("write", path):
        target = Path(path)
        if target.exists() and any(is_file(one) and target.samefile(one) for one in inputs):
            raise DomconError(f"{path} is one of the input files. Choose another name.")


def expanded(names: Iterable[str]) -> list[str]:
    """With wildcards filled in, which Windows leaves to the program. A file's own name wins."""
    found = []
    for name in names:
        is_pattern = any(sign in name for sign in "*?[") and not is_file(name)
        matching = glob.glob(str(Path(name).expanduser())) if is_pattern else []  # noqa: PTH207
        found += sorted(matching) or [name]
    return found


def resource(name: str) -> Path:
    """A file of `resources/`, which a wheel carries inside the package."""
    package = Path(__file__).parents[1]
    installed = package / "_resources"
    return (installed if installed.is_dir() else package.parent / "resources") / name
