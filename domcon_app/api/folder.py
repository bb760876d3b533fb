"""An audit's folder. It holds the files of one run, never those of two."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from domcon_app.common.errors import DomconError
from domcon_app.common.files import file_errors, refuse_overwrite
from domcon_app.study import tables
from domcon_app.study.overwriting import (
    AUDIT_FILES,
    MODEL,
    THEORY,
    earlier_theory,
    refusal,
    require_replaceable,
)
from domcon_app.study.settings import Study
from domcon_app.theory.verdicts import Ruling, rulings_of

Writer = Callable[[Path], object]
# What a killed run leaves behind: a folder of this module's, or a file of `common.files`.
SCRATCH = re.compile(r"\.domcon-run-\w+|\.[0-9a-f]{12}\.(html|pdf|json|csv|onnx)")


def _said(rulings: Iterable[Ruling]) -> set[tuple[str, str, str]]:
    return {(ruling.rule.id, ruling.verdict, ruling.note) for ruling in rulings}


@dataclass(frozen=True)
class AuditFolder:
    path: Path
    given: tuple[Path, ...]
    """The audit's input files. Its theory and its model may lie in the folder, and then stay."""
    force: bool = False

    def require_free(self, study: Study) -> None:
        """Refuse a folder in which this run would replace what no earlier run wrote."""
        with file_errors("write into", self.path):
            there = next(path for path in (self.path, *self.path.parents) if path.exists())
            if not there.is_dir():
                raise DomconError(f"{there} is a file. Name a folder for the results.")
            tempfile.TemporaryFile(dir=there).close()
        for name, (kind, recognises) in AUDIT_FILES.items():
            path = self.path / name
            if path.is_dir():
                raise DomconError(f"Cannot write {path}: it is a folder, not a file.")
            is_model = name == MODEL and path.exists()
            if is_model and tables.file_fingerprint(path) == study.model_fingerprint:
                continue
            refuse_overwrite(path, self.given)
            require_replaceable(path, kind, recognises, self.force)
        if self.force or self._stays(THEORY) or not (earlier := earlier_theory(self.path / THEORY)):
            return
        if not _said(rulings_of(earlier)) <= _said(study.rulings):
            raise refusal(self.path / THEORY, "holds verdicts or notes that this audit lacks")
        if earlier.signature not in (None, study.signature):
            raise refusal(self.path / THEORY, "bears a signature that this audit's theory lacks")

    def write(self, writers: Mapping[str, Writer]) -> None:
        """Make every file aside first; then take the earlier run out, and move this one in."""
        with file_errors("write into", self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            for old in self.path.iterdir():
                if SCRATCH.fullmatch(old.name):
                    shutil.rmtree(old) if old.is_dir() else old.unlink()
            with tempfile.TemporaryDirectory(prefix=".domcon-run-", dir=self.path) as scratch:
                names = [name for name in (THEORY, *AUDIT_FILES) if not self._stays(name)]
                for name in filter(writers.__contains__, names):
                    writers[name](Path(scratch, name))
                # The theory is replaced and never removed, so that its verdicts are always there.
                for name in reversed(names):
                    if name != THEORY:
                        (self.path / name).unlink(missing_ok=True)
                for name in names:
                    if Path(scratch, name).exists():
                        Path(scratch, name).replace(self.path / name)

    def _stays(self, name: str) -> bool:
        return (self.path / name).resolve() in {path.resolve() for path in self.given}
