"""The command line that gives a study's results again."""

import csv
import io
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path

from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.files import PROJECT_SUFFIX
from domcon_app.data.catalogue import listed
from domcon_app.data.schema import number_text
from domcon_app.data.source import ReadOptions, Source
from domcon_app.study import stages
from domcon_app.study.presets import PRESETS, with_preset
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace

PROJECT, THEORY, THREAT = f"PROJECT{PROJECT_SUFFIX}", "theory.json", "threat.toml"

# The settings of a study that a flag sets, or that do not change the audit.
_FLAGGED = {
    *("source", "fingerprint", "held_out", "seed", "protected", "keep", "amounts", "monitored"),
    *("given_theory", "habits", "accepted_only", "model", "model_fingerprint", "hardened"),
    *("threat", "attacks", "attack", "rows", "prove", "proof_seconds", "compare"),
}
_IN_THEORY_FILE = {"learning", "absorbed", "retracted", "rulings", "signature"}

Flags = dict[str, object]
"""By flag, its value: True for one that takes none, and a tuple for a list of names."""


def command(work: Workspace) -> list[str] | None:
    """The arguments of `domcon`, to run where the files are. None if they came from Python."""
    study, source = work.study, work.study.source
    if source is None or (study.model_fingerprint and not study.model.file):
        return None
    choices = []
    if len({path.name for path in work.inputs}) == len(set(work.inputs)):
        choices = [_arguments(work, source, preset) for preset in (None, *PRESETS)]
    arguments = min(
        filter(None, choices), key=lambda own: (THREAT in own, len(own)), default=[PROJECT]
    )
    unadvised = stages.advises(work) and work.get(stages.REMEDIES) is None
    last = _as_arguments({"--prove": study.prove, "--no-remedies": unadvised, "-o": "DIR"})
    return ["audit", *arguments, *last]


def command_line(arguments: Iterable[str]) -> str:
    return " ".join(map(_quoted, ("domcon", *arguments)))


def _quoted(word: str) -> str:
    """Double quotes where they will do, since Windows knows no others."""
    if re.fullmatch(r"[\w+=:,./-]+", word):
        return word
    return shlex.quote(word) if re.search(r'["$`\\!]', word) else f'"{word}"'


def _arguments(work: Workspace, source: Source, preset: str | None) -> list[str] | None:
    study, base, implied = work.study, Study(), Source(source.files)
    if preset is not None:
        base, preset_source = with_preset(preset, base, implied)
        implied = preset_source or implied
    options, test = implied.options, source.test_file
    if study.given_theory is not None:
        options = replace(options, label=work.enforced.schema.label)
    if test is None and study.model.file and study.held_out and not listed(source.files):
        test = source.files[0]  # the user's word that the model has seen none of the table
    if not _expressible(study, base) or not _reads_alike(source.options, implied.options):
        return None
    threat: Flags = {"--threat": THREAT}
    if _by_flags(study.threat, base.threat):
        threat = _changed(_threat_flags(study.threat), _threat_flags(base.threat))
    start: Flags = {"--test": test and _name(test), "--preset": preset}
    flags = start | _changed(_flags(study), _flags(base)) | threat | {"--seed": study.seed}
    codes = _pairs("--codes", study.model.codes)
    return [
        *map(_name, source.files),
        *_reading_arguments(source.options, options),
        *codes,
        *_as_arguments(flags),
    ]


def _expressible(study: Study, base: Study) -> bool:
    """Whether flags can turn `base` into the study. Settings with no flag must be equal."""
    if study.protected == () or (study.rows is None and base.rows is not None):
        return False
    model = study.model
    rule = {name: getattr(model, name) for name in ("threshold", "positive", "columns", "codes")}
    flagged = replace(
        study,
        model=model if model.file else replace(base.model, kind=model.kind, **rule),
        attack=replace(base.attack, enforce=study.attack.enforce),
    )
    free = _FLAGGED | (_IN_THEORY_FILE if study.given_theory is not None else set())
    rest = {one.name: getattr(base, one.name) for one in fields(Study) if one.name not in free}
    return replace(flagged, **rest) == study


def _by_flags(threat: Threat, base: Threat) -> bool:
    """Whether flags can turn `base` into the threat. Any other takes a threat file."""
    names = ("share", "max_features", "max_categories", "target_class", "class_bounds")
    given = {name: value for name in names if (value := getattr(threat, name)) is not None}
    if isinstance(threat.source_class, str):
        given["source_class"] = threat.source_class
    locks = tuple(Limit(limit.feature, "fixed") for limit in threat.limits)
    return replace(base, limits=locks, **given) == threat


def _reads_alike(options: ReadOptions, implied: ReadOptions) -> bool:
    """Whether a preset would read the table as the study does."""
    named = dict(implied.kinds).keys() <= dict(options.kinds).keys()
    return named and options.guess_unknown and bool(options.features or not implied.features)


def _flags(study: Study) -> Flags:
    model = study.model
    return {
        "--theory": THEORY if study.given_theory is not None else None,
        "--habits": study.habits is True,
        "--no-habits": study.habits is False,
        "--accepted-only": study.accepted_only,
        "--model": _name(model.file) if model.file else model.kind,
        "--threshold": model.threshold,
        "--positive": model.positive,
        "--columns": model.columns,
        "--harden": study.hardened,
        "--attack": study.attacks,
        "--protected": study.protected,
        "--amounts": study.amounts,
        "--keep": study.keep,
        "--enforce": study.attack.enforce,
        "--rows": study.rows,
        "--proof-seconds": study.proof_seconds,
    }


def _threat_flags(threat: Threat) -> Flags:
    return {
        "--fixed": tuple(limit.feature for limit in threat.limits),
        "--change": threat.share,
        "--max-features": threat.max_features,
        "--max-categories": threat.max_categories,
        "--from-class": threat.source_class,
        "--to-class": threat.target_class,
        "--class-bounds": threat.class_bounds,
        "--no-class-bounds": not threat.class_bounds,
    }


def _reading_arguments(options: ReadOptions, implied: ReadOptions) -> Iterator[str]:
    def flags(own: ReadOptions) -> Flags:
        return {
            "--label": own.label,
            "--features": own.features,
            "--separator": {"\t": "tab", " ": "space"}.get(own.separator or "", own.separator),
            "--header-row": own.header_row,
            "--decimal": own.decimal,
            "--sheet": own.sheet,
        }

    yield from _as_arguments(_changed(flags(options), flags(implied)))
    pairs = {"--kind": (options.kinds, implied.kinds), "--role": (options.roles, implied.roles)}
    for flag, (own, usual) in pairs.items():
        for name, choice in own:
            if (name, choice) not in usual:
                yield from (flag, f"{name}={choice}")
    unknown = [(name, [*map(number_text, own)] or ["none"]) for name, own in options.unknown]
    yield from _pairs("--unknown", unknown)


def _pairs(flag: str, lists: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    return [word for name, own in lists for word in (flag, f"{name}={_with_commas(own)}")]


def _with_commas(names: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def _changed(flags: Flags, usual: Flags) -> Flags:
    return {flag: value for flag, value in flags.items() if value != usual[flag]}


def _as_arguments(flags: Flags) -> Iterator[str]:
    for flag, value in flags.items():
        if isinstance(value, bool):
            yield from [flag] * value
        elif isinstance(value, tuple):
            yield from (flag, _with_commas(value))
        elif value is not None:
            yield from (flag, number_text(value) if isinstance(value, float) else str(value))


def _name(file: str) -> str:
    name = Path(file).name
    return f"./{name}" if name.startswith("-") else name
