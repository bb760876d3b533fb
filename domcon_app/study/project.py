"""The project file: a study and its results in one zip.

Results are filed under the study they answer, not under their keys, so they stay current in a
release that hashes settings another way.
"""

import ntpath
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from domcon_app.adversary.results import AttackResult, Proof
from domcon_app.common.errors import DomconError
from domcon_app.common.files import refuse_overwrite, replacing
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.common.version import __version__
from domcon_app.formats.archive import read_value, write_value
from domcon_app.formats.theory_file import theory_from_text, theory_text
from domcon_app.study import stages
from domcon_app.study.audit import Accuracy
from domcon_app.study.cache import Memo
from domcon_app.study.results import Watcher
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace

FORMAT, VERSION = "domcon project", 1
CONTENTS = "project.json"


@dataclass(frozen=True)
class Header:
    format: str
    version: int


@dataclass(frozen=True)
class Filed:
    study: int
    stage: str
    member: str


@dataclass(frozen=True)
class Contents(Header):
    written_by: str
    folder: str
    """Where the project was saved, to find data that has moved along with it."""
    studies: tuple[Study, ...]
    """The study itself, then those whose results are shown beside it or as out of date."""
    last: dict[str, int]
    results: tuple[Filed, ...]


@dataclass(frozen=True)
class Project:
    """An opened project. Its rules and verdicts are at hand; the rest waits for the table."""

    workspace: Workspace
    waiting: tuple[tuple[Study, str, Any], ...]

    def restore(self, work: Workspace, progress: Progress = quiet) -> None:
        """Read the table and bring back the results. Raises `DataChanged` if it has moved or
        changed: call `open_table` on the file that the user points to, and then this again."""
        if work.study.source is None:
            return
        work.run(stages.TABLE, watcher=Watcher(part(progress, 0, 0.7)))
        progress(0.7, "Restoring results")
        studies = []
        for study, stage, value in self.waiting:
            earlier = work.of(study)
            if earlier.table is not None:
                earlier.put(
                    stages.named(stage), _revived(value, earlier) if stage == "model" else value
                )
                studies.append(study)
        for study in dict.fromkeys(studies):
            work.of(study).gather(part(progress, 1, 1))
        for stage, (study, _) in dict(work.cache.last).items():
            work.cache.hold(stage, work.of(study).keys())


def save_project(
    work: Workspace, path: str | Path, progress: Progress = quiet, *, results: bool = True
) -> None:
    """Without `results`, only the settings, verdicts and rules go in, which is quick."""
    refuse_overwrite(path, work.inputs)
    last = {stage: study for stage, (study, _) in dict(work.cache.last).items()}
    other = replace(work.study, hardened=not work.study.hardened)
    studies = list(dict.fromkeys([work.study, *last.values(), other]))
    kept = list(_results(work, studies, results))
    filed = []
    with (
        replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for number, (study, stage, value) in enumerate(kept):
            progress(number / len(kept), "Saving the project")
            filed.append(Filed(study, stage, _write(archive, number, stage, value)))
        contents = Contents(
            FORMAT,
            VERSION,
            __version__,
            str(Path(path).absolute().parent),
            tuple(studies),
            {stage: studies.index(study) for stage, study in last.items()},
            tuple(filed),
        )
        write_value(archive, CONTENTS, Contents, contents)


def open_project(path: str | Path) -> Project:
    try:
        with zipfile.ZipFile(path) as archive:
            header = read_value(archive, CONTENTS, Header)
            if header.format != FORMAT or header.version > VERSION:
                raise DomconError(f"{path} was saved by a newer domcon. Update it to open this.")
            return _read(archive, Path(path).absolute().parent)
    except OSError as error:
        raise DomconError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise DomconError(f"{path} is damaged, or is not a domcon project ({cause}).") from error


def _results(
    work: Workspace, studies: list[Study], everything: bool
) -> Iterator[tuple[int, str, Any]]:
    """Each result once, after those that its key depends on."""
    seen = set()
    for number, study in enumerate(studies):
        one = work.of(study)
        rest = (
            stages.MODEL,
            stages.ACCURACY,
            *stages.attacks(one).values(),
            stages.SWEEP,
            stages.PROOF,
            stages.COMPARISON,
        )
        for stage in (stages.LEARNED, *(rest if everything else ())):
            if (value := one.get(stage)) is not None and one.key(stage) not in seen:
                seen.add(one.key(stage))
                yield number, stage.name, value


def _write(archive: zipfile.ZipFile, number: int, stage: str, value: Any) -> str:
    stem = f"results/{number}-{stage.replace(':', '-')}"
    if stage == "model":
        from domcon_app.models.storage import model_bytes

        archive.writestr(f"{stem}.npz", model_bytes(value))
        return f"{stem}.npz"
    if stage == "learned":
        archive.writestr(f"{stem}.json", theory_text(value))
    else:
        write_value(archive, f"{stem}.json", _kind(stage), value)
    return f"{stem}.json"


def _read(archive: zipfile.ZipFile, folder: Path) -> Project:
    contents = read_value(archive, CONTENTS, Contents)
    studies = [_followed(study, contents.folder, folder) for study in contents.studies]
    work, waiting = Workspace(studies[0]), []
    for filed in contents.results:
        study = studies[filed.study]
        if filed.stage == "learned":
            text = archive.read(filed.member).decode()
            work.of(study).put(stages.LEARNED, theory_from_text(text, "the project's theory"))
        elif filed.stage == "model":
            waiting.append((study, filed.stage, archive.read(filed.member)))
        else:
            value = read_value(archive, filed.member, _kind(filed.stage))
            waiting.append((study, filed.stage, value))
    for stage, number in contents.last.items():
        work.cache.last[stage] = studies[number], Memo()
    return Project(work, tuple(waiting))


def _kind(stage: str) -> type:
    from domcon_app.adversary.compare import Comparison
    from domcon_app.adversary.sweep import Sweep

    kinds = {
        "accuracy": Accuracy,
        "attack": AttackResult,
        "sweep": Sweep,
        "proof": Proof,
        "comparison": Comparison,
    }
    return kinds[stage.partition(":")[0]]


def _revived(raw: bytes, work: Workspace) -> object:
    from domcon_app.models.storage import model_from_bytes

    return model_from_bytes(raw, work.result(stages.TABLE).train)


def _followed(study: Study, old: str, new: Path) -> Study:
    """With the paths of files that have moved along with the project, from any system."""
    paths = posixpath if posixpath.isabs(old) else ntpath

    def follow(name: str) -> str:
        if not paths.isabs(name) or Path(name).exists():
            return name
        try:
            moved = new.joinpath(*paths.relpath(name, old).split(paths.sep)).resolve()
        except ValueError:  # on another drive
            return name
        return str(moved) if moved.exists() else name

    source, file = study.source, study.model.file
    if source is not None:
        test_file = source.test_file and follow(source.test_file)
        source = replace(source, files=tuple(map(follow, source.files)), test_file=test_file)
    return replace(study, source=source, model=replace(study.model, file=file and follow(file)))
