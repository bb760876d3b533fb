"""The commands that attack a model: audit and reproduce."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from domcon_app.cli.options import Json, names, option, reads_table
from domcon_app.cli.output import notify, print_json, print_table, progress_bar
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import part
from domcon_app.study import stages


def flag(help: str, name: str) -> Any:
    return option(help, None, name)


@reads_table
def audit(
    reading: Any,
    output: Annotated[Path, option("The folder to write into.", "DIR", "--output", "-o")],
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA]...", help="Files, a catalogue name or a project."),
    ] = None,
    test: Annotated[str | None, option("A file of test rows.", "FILE")] = None,
    preset: Annotated[str | None, option("paper: the paper's method.", "NAME")] = None,
    theory: Annotated[Path | None, option("Use these rules; learn none.", "FILE")] = None,
    model: Annotated[
        str | None, option("mlp, lr, svm, forest, boosting or an ONNX file.", "KIND-OR-FILE")
    ] = None,
    attack: Annotated[str | None, option("Default: pgd,csp,aware.", "A,B")] = None,
    fixed: Annotated[str | None, option("Features that may not change.", "A,B")] = None,
    protected: Annotated[str | None, option("Features whose change is counted.", "A,B")] = None,
    metadata: Annotated[Path | None, option("Limits in TabularBench's layout.", "CSV")] = None,
    change: Annotated[
        float | None, option("A number's largest change, as a share of its range.", "SHARE")
    ] = None,
    max_features: Annotated[int | None, option("The most features changed.", "N")] = None,
    max_categories: Annotated[int | None, option("The most categories changed.", "N")] = None,
    from_class: Annotated[str | None, option("Attack rows of this class only.", "CLASS")] = None,
    to_class: Annotated[str | None, option("The class the attacker wants.", "CLASS")] = None,
    no_class_bounds: Annotated[
        bool, flag("Let a row leave what was seen in its class.", "--no-class-bounds")
    ] = False,
    enforce: Annotated[bool, flag("PGD and CSP keep the rules at each step.", "--enforce")] = False,
    rows: Annotated[int | None, option("How many test rows to attack. Default: 1000.", "N")] = None,
    prove: Annotated[bool, flag("Prove rows safe where possible.", "--prove")] = False,
    proof_seconds: Annotated[float | None, option("The proof's time. Default: 60.", "S")] = None,
    harden: Annotated[bool, flag("Retrain on valid attacks first.", "--harden")] = False,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: 0.", metavar="N")] = None,
    project: Annotated[Path | None, option("Also save a project for the window.", "FILE")] = None,
    as_json: Json = False,
) -> None:
    """Learn rules, train or take a model, attack it, and write a report. Default DATA: flows."""
    from domcon_app.api import audits
    from domcon_app.common.files import PROJECT_SUFFIX
    from domcon_app.data.source import Source
    from domcon_app.study.project import save_project

    if project is not None and (project.exists() or project.suffix != PROJECT_SUFFIX):
        raise DomconError(f"--project needs the name of a new file that ends in {PROJECT_SUFFIX}.")
    if proof_seconds is not None and not proof_seconds > 0:
        raise DomconError("--proof-seconds must be a number above 0.")
    source = Source(tuple(data or ["flows"]), test, reading)
    asked: dict[str, Any] = {
        "share": change,
        "max_features": max_features,
        "max_categories": max_categories,
        "source_class": from_class,
        "target_class": to_class,
        "class_bounds": False if no_class_bounds else None,
    }
    with progress_bar() as progress:
        opened = part(progress, 0, 0.05)
        work = audits.start(source, reading, preset, theory, seed, opened)
        table, study = work.result(stages.TABLE), work.study
        notify(notice.text for notice in table.notices)
        threat = replace(study.threat, **{key: v for key, v in asked.items() if v is not None})
        if metadata is not None:
            from domcon_app.adversary.metadata import read_metadata

            threat, notices = read_metadata(metadata, table.schema, threat)
            notify(notices)
        work = work.changed(
            threat=threat,
            protected=tuple(table.schema[name].name for name in names(protected))
            or study.protected,
            attack=replace(study.attack, enforce=enforce or study.attack.enforce),
            proof_seconds=proof_seconds or study.proof_seconds,
        )
        work = audits.with_model(work, model, opened)
        work = audits.with_attacks(work, names(attack), names(fixed), rows, prove, harden)
        result = audits.AuditResult(work, tuple(one for one in (theory, metadata) if one))
        result.outputs(output)
        audits.carry_out(work, part(progress, 0.05, 0.95))
        result.save(output, part(progress, 0.95, 1))
        if project is not None:
            save_project(work, project)
    found = work.result(stages.AUDIT)
    notify([*result.theory.provenance.notices, *found.notices])
    if as_json:
        return print_json(result.results)
    print(f"{found.arena.model.name} on {table.name}, {len(found.attacked):,} rows attacked.\n")
    print_table(
        ("Attacker", "Accuracy", "95% interval"),
        (
            (rung.title, f"{rung.share:8.1%}", "{:.1%} to {:.1%}".format(*rung.interval))
            for rung in found.ladder
        ),
    )
    if found.proof is not None:
        print("\nRobust accuracy lies between {:.1%} and {:.1%}.".format(*found.bracket))
    print(f"\nThe report is {output / 'report.html'}")


def reproduce(
    source: Annotated[str, typer.Argument(metavar="paper|slides")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the paper's figures.")
    ] = Path("reproduction"),
    as_json: Json = False,
) -> None:
    """Run a source's experiments, and print its figures beside ours."""
    with progress_bar() as progress:
        if source == "paper":
            from domcon_app.reproduce.paper import reproduce_paper

            found = reproduce_paper(output, progress)
        elif source == "slides":
            from domcon_app.reproduce.slides import reproduce_slides

            found = reproduce_slides(progress)
        else:
            raise DomconError(f'There is no source "{source}". Choose paper or slides.')
    files = [str(file) for file in found.files]
    if as_json:
        return print_json({"tables": [asdict(table) for table in found.tables], "files": files})
    for table in found.tables:
        print(f"{table.title}\n")
        print_table(table.columns, table.rows)
        print(f"\n{table.note}\n" if table.note else "")
    for file in files:
        print(f"Wrote {file}")
