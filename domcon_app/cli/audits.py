"""The commands that attack a model: audit, compare and reproduce."""

import sys
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from os.path import lexists
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from domcon_app.cli.options import (
    Force,
    Json,
    Master,
    flag,
    listed,
    names,
    opened,
    option,
    reads_table,
)
from domcon_app.cli.output import notify, print_json, print_table, progress_bar
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import part
from domcon_app.common.wording import counted

if TYPE_CHECKING:
    from domcon_app.adversary.remedies import Remedy
    from domcon_app.study.audit import Audit
    from domcon_app.study.workspace import Workspace

SHOWN_ROWS = 20


@reads_table
def audit(
    reading: Any,
    output: Annotated[Path, option("The folder to write into.", "DIR", "--output", "-o")],
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA]...", help="Files, a catalogue name or a project."),
    ] = None,
    test: Annotated[str | None, option("The test rows. Your own model needs them.", "FILE")] = None,
    preset: Annotated[str | None, option("paper: the paper's method.", "NAME")] = None,
    theory: Annotated[Path | None, option("Use these rules; learn none.", "FILE")] = None,
    habits: Annotated[
        bool | None, flag("Enforce the learned habits too.", "--habits/--no-habits")
    ] = None,
    accepted_only: Annotated[
        bool | None, flag("Enforce accepted rules alone.", "--accepted-only")
    ] = None,
    model: Annotated[
        str | None,
        option("mlp, lr, svm, forest, boosting, or a file of your model.", "KIND-OR-FILE"),
    ] = None,
    threshold: Annotated[float | None, option("The model's cut-off.", "P")] = None,
    positive: Annotated[str | None, option("The class from the cut-off up.", "CLASS")] = None,
    columns: Annotated[str | None, option("The model's inputs, in order.", "A,B")] = None,
    codes: Annotated[
        list[str] | None, option("A column's categories in the model's order.", "NAME=A,B")
    ] = None,
    harden: Annotated[bool, flag("Retrain on valid attacks first.", "--harden")] = False,
    retraining: Annotated[
        bool, flag("Write records to train your model on.", "--retraining")
    ] = False,
    threat: Annotated[Path | None, option("A threat file.", "FILE.toml")] = None,
    fixed: Annotated[str | None, option("Features that may not change.", "A,B")] = None,
    metadata: Annotated[Path | None, option("Limits in TabularBench's layout.", "CSV")] = None,
    change: Annotated[
        float | None, option("A number's largest change, as a share of its range.", "SHARE")
    ] = None,
    max_features: Annotated[int | None, option("The most features changed.", "N")] = None,
    max_categories: Annotated[int | None, option("The most categories changed.", "N")] = None,
    from_class: Annotated[str | None, option("Attack rows of this class only.", "CLASS")] = None,
    to_class: Annotated[str | None, option("The class the attacker wants.", "CLASS")] = None,
    class_bounds: Annotated[
        bool | None,
        flag("A row keeps to what was seen in its class.", "--class-bounds/--no-class-bounds"),
    ] = None,
    attack: Annotated[str | None, option("Default: pgd,csp,aware.", "A,B")] = None,
    enforce: Annotated[bool, flag("PGD and CSP keep the rules at each step.", "--enforce")] = False,
    rows: Annotated[int | None, option("How many test rows to attack. Default: 1000.", "N")] = None,
    prove: Annotated[bool, flag("Spend more time on the proof.", "--prove")] = False,
    proof_seconds: Annotated[float | None, option("That time. Default: 60.", "S")] = None,
    remedies: Annotated[bool, flag("Measure what to fix.", "--remedies/--no-remedies")] = True,
    protected: Annotated[str | None, option("Features whose change is counted.", "A,B")] = None,
    amounts: Annotated[
        str | None, option("The column that exposure is counted in.", "NAME")
    ] = None,
    keep: Annotated[str | None, option("Set-aside columns to copy into outputs.", "A,B")] = None,
    fail_under: Annotated[
        float | None, option("Exit with 1 if robust accuracy is lower.", "SHARE")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: 0.", metavar="N")] = None,
    project: Annotated[Path | None, option("Also save a project for the window.", "FILE")] = None,
    pdf: Annotated[bool, flag("Write the report as PDF too.", "--pdf/--no-pdf")] = True,
    spark: Master = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Learn rules, train or take a model, attack it, and write a report. Default DATA: flows."""
    given = dict(locals())
    from domcon_app.api.audits import AuditResult, carry_out
    from domcon_app.api.options import AuditOptions
    from domcon_app.api.studies import workspace_for
    from domcon_app.common.files import PROJECT_SUFFIX, expanded
    from domcon_app.study import stages
    from domcon_app.study.project import save_project

    if project is not None and (
        project.suffix != PROJECT_SUFFIX or (lexists(project) and not force)
    ):
        raise DomconError(f"--project needs the name of a new file that ends in {PROJECT_SUFFIX}.")
    if project is not None and spark is not None:
        raise DomconError("A project names files on this machine. Leave out --project or --spark.")
    given |= {name: names(given[name]) for name in ("fixed", "protected", "keep", "columns")}
    given |= {"attacks": names(attack), "codes": listed("--codes", codes)}
    options = AuditOptions(
        **{f.name: given[f.name] for f in fields(AuditOptions) if f.name in given}
    )
    files = expanded(data or ["flows"])
    with progress_bar() as progress:
        with opened(files, reading, spark) as table:
            if spark is not None and test is not None:
                from domcon_app.spark.files import read_files

                session = table.frame.sparkSession
                tests = table if [test] == files else read_files(session, [test], reading)
                options = replace(options, test=tests.frame)
            work, notices = workspace_for(table, options, part(progress, 0, 0.05))
        notify([*(notice.for_command for notice in work.result(stages.TABLE).notices), *notices])
        result = AuditResult(work, options)
        result.folder(output, force)
        carry_out(work, options, part(progress, 0.05, 0.95))
        result.save(output, part(progress, 0.95, 1), force=force, more=_pdf(work) if pdf else {})
        if project is not None:
            work.remember()
            save_project(work, project)
    found = work.result(stages.AUDIT)
    notify([*result.theory.provenance.notices, *found.notices])
    if as_json:
        print_json(result.results)
    else:
        _print_audit(found, work.get(stages.REMEDIES) or ())
        if work.study.hardened:
            from domcon_app.views.titles import hardening_verdict

            before = work.changed(hardened=False).result(stages.AUDIT)
            verdict, _ = hardening_verdict(before, found)
            print(f"Before hardening, robust accuracy was {before.bracket[1]:.1%}. {verdict}")
        print(f"\nThe report is {output / 'report.html'}")
    if not result.passed:
        robust = found.robust.mean()
        print(f"Failed: robust accuracy {robust:.2%} is under {fail_under:.2%}.", file=sys.stderr)
        raise typer.Exit(1)


def _pdf(work: "Workspace") -> dict[str, Callable[[Path], None]]:
    """A server may lack the system libraries that Qt draws with. The HTML report needs none."""
    try:
        from domcon_app.gui.pdf import write_pdf
    except ImportError as error:
        notify([f"The report is not written as PDF, since Qt cannot be loaded: {error}"])
        return {}
    return {"report.pdf": lambda path: write_pdf(work, path)}


def _print_audit(found: "Audit", remedies: "tuple[Remedy, ...]") -> None:
    name, attacked = found.arena.model.name, found.attacked
    rows = counted(len(attacked), "row")
    print(f'{name} for "{attacked.schema.label}" on {attacked.name}, {rows} attacked.\n')
    print_table(
        ("Attacker", "Accuracy", "95% interval"),
        (
            (rung.title, f"{rung.share:8.1%}", "{:.1%} to {:.1%}".format(*rung.interval))
            for rung in found.ladder
        ),
    )
    if found.proof is not None:
        low, high = found.bracket
        figure = (
            f"is exactly {low:.1%}" if low == high else f"lies between {low:.1%} and {high:.1%}"
        )
        print(f"\nRobust accuracy {figure}.")
    if (habits := found.with_habits) and habits.robust_accuracy > found.bracket[1]:
        print(
            f"With the habits it would be {habits.robust_accuracy:.1%};"
            f" they turn away {habits.rejected:.1%} of real rows."
        )
    for recipe in found.recipes[:1]:
        print(f"Main recipe: {recipe.text}; it {recipe.reach_text}.")
    for remedy in remedies[:1]:
        print(f"Best remedy, for {remedy.robust_accuracy:.1%}: {remedy.text}. {remedy.price}")


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD_DIR", help="The folder of an audit.")],
    new: Annotated[Path, typer.Argument(metavar="NEW_DIR", help="That of a later one.")],
    as_json: Json = False,
) -> None:
    """Hold two audits of the same rows against each other. Exits with 1 if the new is worse."""
    from domcon_app.api.audits import compare

    found = compare(old, new)
    if as_json:
        keys = "rows newly_broken newly_safe verdict p_value recipes_came recipes_gone"
        print_json({key: getattr(found, key) for key in keys.split()})
    else:
        print(found.summary)
        for title, rows in (("broken", found.newly_broken), ("safe", found.newly_safe)):
            if rows:
                more = ", … (--json lists them all)" * (len(rows) > SHOWN_ROWS)
                print(f"Newly {title} rows: {', '.join(map(str, rows[:SHOWN_ROWS]))}{more}")
        for title, recipes in (("New", found.recipes_came), ("Gone", found.recipes_gone)):
            for text in recipes:
                print(f"{title} recipe: {text}")
    raise typer.Exit(int(found.verdict == "worse"))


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
