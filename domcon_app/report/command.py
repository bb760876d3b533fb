"""The command line that gives a study's results again."""

import csv
import io
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from pathlib import Path

from domcon_app.adversary.threat import Limit
from domcon_app.common.files import PROJECT_SUFFIX
from domcon_app.data.schema import number_text
from domcon_app.data.source import ReadOptions, Source
from domcon_app.study import stages
from domcon_app.study.presets import PRESETS, with_preset
from domcon_app.study.settings import Study
from domcon_app.study.tables import read_for
from domcon_app.study.workspace import Workspace

PROJECT, THEORY = f"PROJECT{PROJECT_SUFFIX}", "theory.json"

Flags = dict[str, object]
"""By flag, its value: True for one that takes none, and a tuple for a list of names."""


def command(work: Workspace) -> list[str] | None:
    """The arguments of `domcon`, to run where the files are. None if they came from Python."""
    study, source = work.study, work.study.source
    if source is None or (study.model_fingerprint and not study.model.file):
        return None
    proved = work.result(stages.AUDIT).proof is not None
    study, choices = replace(study, prove=proved), []
    if len({path.name for path in work.inputs}) == len(set(work.inputs)):
        choices = [_arguments(work, study, source, preset) for preset in (None, *PRESETS)]
    by_project = [PROJECT, *["--prove"] * proved]
    return ["audit", *min(filter(None, choices), key=len, default=by_project), "-o", "DIR"]


def command_line(arguments: Iterable[str]) -> str:
    return " ".join(map(_quoted, ("domcon", *arguments)))


def _quoted(word: str) -> str:
    """Double quotes where they will do, since Windows knows no others."""
    if re.fullmatch(r"[\w+=:,./-]+", word):
        return word
    return shlex.quote(word) if re.search(r'["$`\\!]', word) else f'"{word}"'


def _arguments(
    work: Workspace, study: Study, source: Source, preset: str | None
) -> list[str] | None:
    base, implied = Study(), Source(source.files)
    if preset is not None:
        base, preset_source = with_preset(preset, base, implied)
        implied = preset_source or implied
    options = implied.options
    if study.given_theory is not None:
        options = read_for(options, work.enforced.schema)
    if not _expressible(study, base) or not _holds(source.options, implied.options):
        return None
    start: Flags = {"--test": source.test_file and _name(source.test_file), "--preset": preset}
    flags = start | _changed(_flags(study), _flags(base)) | {"--seed": study.seed}
    return [*map(_name, source.files), *_reading(source.options, options), *_spelt(flags)]


def _expressible(study: Study, base: Study) -> bool:
    """Whether flags can turn `base` into the study. A setting not named here has no flag."""
    threat, model = study.threat, study.model
    optional = (
        (threat.share, base.threat.share),
        (threat.max_categories, base.threat.max_categories),
        (study.rows, base.rows),
    )
    if study.protected == () or any(own is None and usual is not None for own, usual in optional):
        return False
    flagged = replace(
        study,
        threat=replace(
            threat,
            limits=tuple(Limit(limit.feature, "fixed") for limit in threat.limits),
            full_range=base.threat.full_range,
            scale=base.threat.scale,
        ),
        model=model if model.file else replace(base.model, kind=model.kind),
        attack=replace(base.attack, enforce=study.attack.enforce),
    )
    free = {"source", "fingerprint", "seed", "protected", "given_theory", "model_fingerprint"}
    free |= {"hardened", "attacks", "rows", "prove", "proof_seconds", "compare"}
    free |= {"threat", "model", "attack"}
    if study.given_theory is not None:
        free |= {"learning", "absorbed", "retracted", "rulings"}
    rest = {one.name: getattr(base, one.name) for one in fields(Study) if one.name not in free}
    return replace(flagged, **rest) == study


def _holds(options: ReadOptions, implied: ReadOptions) -> bool:
    """Whether a preset would read the table as the study does."""
    named = dict(implied.kinds).keys() <= dict(options.kinds).keys()
    return named and bool(options.features or not implied.features)


def _flags(study: Study) -> Flags:
    threat, model = study.threat, study.model
    return {
        "--theory": THEORY if study.given_theory is not None else None,
        "--model": _name(model.file) if model.file else model.kind,
        "--attack": study.attacks,
        "--fixed": tuple(limit.feature for limit in threat.limits),
        "--protected": study.protected,
        "--change": threat.share,
        "--max-features": threat.max_features,
        "--max-categories": threat.max_categories,
        "--from-class": threat.source_class,
        "--to-class": threat.target_class,
        "--no-class-bounds": not threat.class_bounds,
        "--enforce": study.attack.enforce,
        "--rows": study.rows,
        "--prove": study.prove,
        "--proof-seconds": study.proof_seconds,
        "--harden": study.hardened,
    }


def _reading(options: ReadOptions, implied: ReadOptions) -> Iterator[str]:
    def flags(own: ReadOptions) -> Flags:
        return {
            "--label": own.label,
            "--features": own.features,
            "--separator": {"\t": "tab", " ": "space"}.get(own.separator or "", own.separator),
            "--header-row": own.header_row,
            "--decimal": own.decimal,
            "--sheet": own.sheet,
        }

    yield from _spelt(_changed(flags(options), flags(implied)))
    pairs = {"--kind": (options.kinds, implied.kinds), "--role": (options.roles, implied.roles)}
    for flag, (own, usual) in pairs.items():
        for name, choice in own:
            if (name, choice) not in usual:
                yield from (flag, f"{name}={choice}")


def _changed(flags: Flags, usual: Flags) -> Flags:
    return {flag: value for flag, value in flags.items() if value != usual[flag]}


def _spelt(flags: Flags) -> Iterator[str]:
    for flag, value in flags.items():
        if value is True:
            yield flag
        elif isinstance(value, tuple):
            line = io.StringIO()
            csv.writer(line, lineterminator="").writerow(value)
            yield from (flag, line.getvalue())
        elif value is not None:
            yield from (flag, number_text(value) if isinstance(value, float) else str(value))


def _name(file: str) -> str:
    name = Path(file).name
    return f"./{name}" if name.startswith("-") else name
