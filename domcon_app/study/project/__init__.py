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

from domcon_app.common.errors import DomconError
from domcon_app.common.files import file_errors, refuse_overwrite, replacing
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.common.version import __version__
from domcon_app.formats.theory_file import theory_from_text, theory_text
from domcon_app.study import stages
from domcon_app.study.cache import Memo
from domcon_app.study.project.archive import ProjectRecord, read_content, write_record
from domcon_app.study.project.migration import from_version_1
from domcon_app.study.project.result_records import AFTER_ATTACKS, RunRecord, record_of
from domcon_app.study.project.study_records import StudyRecord
from domcon_app.study.results import Stage, Watcher
from domcon_app.study.settings import Study
from domcon_app.study.tables import with_paths
from domcon_app.study.workspace import Workspace

FORMAT, VERSION = "domcon project", 2
CONTENTS = "project.json"


class FiledRecord(ProjectRecord):
    study: int
    stage: str
    member: str


class ContentsRecord(ProjectRecord):
    format: str
    version: int
    written_by: str
    folder: str
    """Where the project was saved, to find data that has moved along with it."""
    studies: tuple[StudyRecord, ...]
    """The study itself, then those whose results are shown beside it or as out of date."""
    last: dict[str, int]
    results: tuple[FiledRecord, ...]
    runs: tuple[RunRecord, ...] = ()


@dataclass(frozen=True)
class Project:
    """An opened project. Its rules and verdicts are at hand; the rest waits for the table."""

    workspace: Workspace
    waiting: tuple[tuple[Study, Stage, Any], ...]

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
                earlier.put(stage, _revived(value, earlier) if stage == stages.MODEL else value)
                studies.append(study)
        for study in dict.fromkeys(studies):
            work.of(study).gather(part(progress, 1, 1))
        for name, (study, _) in dict(work.cache.last).items():
            work.cache.hold(name, work.of(study).keys())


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
            member = _write(archive, number, stage, value)
            filed.append(FiledRecord(study=study, stage=stage.name, member=member))
        contents = ContentsRecord(
            format=FORMAT,
            version=VERSION,
            written_by=__version__,
            folder=str(Path(path).absolute().parent),
            studies=tuple(map(StudyRecord.model_validate, studies)),
            last={stage: studies.index(study) for stage, study in last.items()},
            results=tuple(filed),
            runs=tuple(map(RunRecord.model_validate, work.runs)),
        )
        write_record(archive, CONTENTS, contents)


def open_project(path: str | Path) -> Project:
    try:
        with file_errors("read", path), zipfile.ZipFile(path) as archive:
            content = read_content(archive, CONTENTS)
            if content["format"] != FORMAT or content["version"] > VERSION:
                raise DomconError(f"{path} was saved by a newer domcon. Update it to open this.")
            if content["version"] == 1:
                from_version_1(content, lambda name: read_content(archive, name))
            contents = ContentsRecord.model_validate(content)
            return _read(archive, contents, Path(path).absolute().parent)
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise DomconError(f"{path} is damaged, or is not a domcon project ({cause}).") from error


def _results(
    work: Workspace, studies: list[Study], everything: bool
) -> Iterator[tuple[int, Stage, Any]]:
    """Each result once, after those that its key depends on."""
    seen = set()
    for number, study in enumerate(studies):
        one = work.of(study)
        rest = (stages.MODEL, stages.ACCURACY, *stages.attacks(one).values(), *AFTER_ATTACKS)
        for stage in (stages.LEARNED, *(rest if everything else ())):
            if (value := one.get(stage)) is not None and one.key(stage) not in seen:
                seen.add(one.key(stage))
                yield number, stage, value


def _write(archive: zipfile.ZipFile, number: int, stage: Stage, value: Any) -> str:
    stem = f"results/{number}-{stage.name.replace(':', '-')}"
    if stage == stages.MODEL:
        from domcon_app.models.storage import model_bytes

        archive.writestr(f"{stem}.npz", model_bytes(value))
        return f"{stem}.npz"
    if stage == stages.LEARNED:
        archive.writestr(f"{stem}.json", theory_text(value))
    else:
        write_record(archive, f"{stem}.json", record_of(stage).model_validate(value))
    return f"{stem}.json"


def _read(archive: zipfile.ZipFile, contents: ContentsRecord, folder: Path) -> Project:
    studies = [_followed(study.value(), contents.folder, folder) for study in contents.studies]
    work, waiting = Workspace(studies[0]), []
    for filed in contents.results:
        study, stage = studies[filed.study], stages.named(filed.stage)
        if stage == stages.LEARNED:
            text = archive.read(filed.member).decode()
            work.of(study).put(stage, theory_from_text(text, "the project's theory"))
        elif stage == stages.MODEL:
            waiting.append((study, stage, archive.read(filed.member)))
        else:
            record = record_of(stage).model_validate(read_content(archive, filed.member))
            waiting.append((study, stage, record.value()))
    for name, number in contents.last.items():
        work.cache.last[name] = studies[number], Memo()
    work.cache.runs = tuple(run.value() for run in contents.runs)
    return Project(work, tuple(waiting))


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

    return replace(
        study,
        source=study.source and with_paths(study.source, follow),
        monitored=study.monitored and with_paths(study.monitored, follow),
        model=replace(study.model, file=study.model.file and follow(study.model.file)),
    )
