"""The notices, and all that is needed to make the same figures again."""

from collections.abc import Iterator
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from domcon_app.common.version import __version__
from domcon_app.common.wording import clipped, counted, percent
from domcon_app.data.catalogue import CATALOGUE, listed
from domcon_app.formats.threat_file import threat_text
from domcon_app.report.blocks import Block, Bullets, Command, Text, fact_table
from domcon_app.report.command import PROJECT, THEORY, THREAT, command, command_line
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.theory.learners import LEARNERS
from domcon_app.views.titles import attack_title, model_name, without_folders

LIBRARIES = ("numpy", "torch", "scikit-learn", "highspy", "onnxruntime")
MOST_NOTICES, MOST_FILES = 25, 10
# The reader's other notices on a whole file may quote its lines, identifiers and all.
HARMLESS = ("gaps", "constant", "telling", "files")


def notices(work: Workspace) -> Iterator[Block]:
    table = work.result(stages.TABLE)
    texts = [*work.result(stages.AUDIT).notices, *work.enforced.provenance.notices]
    used = {*table.schema.names, table.schema.label} - {None}
    kept = [one for one in table.notices if one.column in used or one.code in HARMLESS]
    texts += [notice.text for notice in kept]
    if ignored := sum(column.role == "ignored" for column in table.columns):
        texts.append(f"Not used, and left out of this report: {counted(ignored, 'column')}.")
    if table.rows_set_aside:
        texts.append(f"Set aside as the file was read: {counted(table.rows_set_aside, 'row')}.")
    if withheld := len(table.notices) - len(kept):
        texts.append(
            f"Not shown: {counted(withheld, 'notice')} on reading the file, which may quote unused"
            " columns. The Data page and domcon inspect give them all."
        )
    shown = [clipped(without_folders(text, work), 600) for text in dict.fromkeys(texts)]
    if len(shown) > MOST_NOTICES:
        shown[MOST_NOTICES:] = [f"And {len(shown) - MOST_NOTICES:,} more: see domcon inspect."]
    if shown:
        yield Bullets(shown)


def record(work: Workspace) -> Iterator[Block]:
    yield fact_table(_facts(work), 4.6)
    arguments = command(work)
    if arguments is None:
        yield Text(
            "This audit was run from Python, on a table or a model held in memory. The same call"
            " with the same seed gives the same figures."
        )
        return
    if PROJECT in arguments:
        text = (
            "This audit has verdicts, a signature or settings that the command’s options cannot"
            " express. To get the same figures, save it as a project (File, Save, or --project),"
            f" and run this with its name for {PROJECT}:"
        )
    else:
        files = " in a folder that holds the files named" if work.inputs else ""
        rules = f", where {THEORY} is this audit’s theory" if THEORY in arguments else ""
        text = f"To get the same figures, run this{files}{rules}:"
    yield Text(text)
    yield Command(command_line(arguments))
    if THREAT in arguments:
        yield Text(f"{THREAT} holds:")
        yield Command(threat_text(work.study.threat).strip())
    timed = " The proof has a time limit, so a slower machine may leave more undecided."
    yield Text(
        "DIR is the folder to write into. Other versions or another processor may round"
        " differently." + timed * ("--prove" in arguments),
        small=True,
    )


def _facts(work: Workspace) -> dict[str, str]:
    table, audit = work.result(stages.TABLE), work.result(stages.AUDIT)
    study, schema, provenance = work.study, table.schema, work.enforced.provenance
    method = LEARNERS.get(provenance.settings.method, provenance.settings.method)
    given = ", taken from a theory file" if study.given_theory is not None else ""
    repair = {"nearest": "the nearest valid record", "dpll": "DPLL"}[study.attack.projector]
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    if own := audit.arena.model.library:
        libraries += f", {own} {import_module(own).__version__}"
    return {
        "Data": _data(work),
        "Size": f"{counted(len(table), 'row')} ({len(audit.arena.train):,} for training and"
        f" {audit.accuracy.rows:,} for testing), {counted(len(schema), 'feature')}, and"
        f" {counted(len(schema.classes), 'class', 'classes')} of “{clipped(schema.label or '')}”",
        "Data fingerprint": table.fingerprint,
        "Rules": f"{method}, learned from {counted(provenance.rows, 'row')}{given}",
        "Theory fingerprint": work.enforced.digest,
        "Model": f"{model_name(work)}: {percent(audit.accuracy.model)} right on the test rows,"
        f" where always answering the commonest class gives {percent(audit.accuracy.majority)}",
        "Attacks": f"{', '.join(map(attack_title, audit.results))}; repair by {repair}",
        "Seed": str(study.seed),
        "Versions": f"domcon {__version__}, Python {python_version()}, {libraries}",
    }


def _data(work: Workspace) -> str:
    source = work.study.source
    if source is None:
        return "A table held in memory"
    if found := listed(source.files):
        listing = CATALOGUE[found[0]]
        return f"{listing.title}. {listing.credit}"
    names = [Path(file).name for file in source.files]
    if len(names) > MOST_FILES:
        names[MOST_FILES:] = [f"and {len(names) - MOST_FILES:,} more"]
    tested = f"; tested on {Path(source.test_file).name}" if source.test_file else ""
    return ", ".join(names) + tested
