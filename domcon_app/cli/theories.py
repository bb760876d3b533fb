"""The commands on theories: learn, rules, export and diff."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from domcon_app.cli.options import (
    Files,
    Force,
    Json,
    Master,
    Output,
    TheoryFile,
    flag,
    opened,
    option,
    reads_table,
    source_of,
)
from domcon_app.cli.output import notify, print_json, print_table, progress_bar
from domcon_app.common.files import refuse_overwrite
from domcon_app.common.wording import counted


@reads_table
def learn(
    data: Files,
    output: Output,
    reading: Any,
    method: Annotated[str, typer.Option(help="rules or valiant.", metavar="NAME")] = "rules",
    budget: Annotated[float, typer.Option(help="The share of real rows it may reject.")] = 0.01,
    k: Annotated[int, typer.Option("--k", help="Valiant: the most values in a literal.")] = 1,
    bins: Annotated[int, typer.Option(help="Valiant: the most bins of a number.")] = 2,
    seed: Annotated[int, typer.Option(min=0, help="The same seed, the same result.")] = 0,
    habits: Annotated[bool, flag("Enforce the habits too.", "--habits")] = False,
    spark: Master = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Learn rules from all the rows of a table.

    Verdicts, notes and written rules in a theory already at the output are carried over.
    """
    from domcon_app.data.load import input_files
    from domcon_app.formats.theory_file import save_theory
    from domcon_app.study.overwriting import earlier_theory, with_earlier_verdicts
    from domcon_app.theory.sources import learn_from
    from domcon_app.theory.theory import LearnSettings

    refuse_overwrite(output, input_files(source_of(data, reading)))
    earlier_theory(output, force)  # another file there is refused before the work, not after it
    settings = LearnSettings(method=method, budget=budget, k=k, bins=bins, seed=seed)
    with progress_bar() as progress, opened(data, reading, spark) as table:
        if spark is None:
            learned = learn_from(table, settings, progress)
        else:
            from domcon_app.spark import counting

            learned = counting.learn(table, settings, progress)
        theory, kept = with_earlier_verdicts(replace(learned.theory, habits=habits), output, force)
        theory = learned.measured(theory, progress)
    save_theory(theory, output)
    notify([*(notice.for_command for notice in learned.notices), *theory.provenance.notices, *kept])
    rows, rules = theory.provenance.rows, len(theory.enforced)
    off = len(theory.entries) - rules
    if as_json:
        clauses = theory.clauses.count if theory.clauses else None
        counts = {"rows": rows, "rules": len(theory.entries), "enforced": rules, "clauses": clauses}
        return print_json({**counts, "seconds": learned.seconds})
    folded = f", folded from {theory.clauses.count:,} clauses" if theory.clauses else ""
    print(f"Learned {counted(rules, 'rule')}{folded} from {counted(rows, 'row')}.", end=" ")
    print(f"Listed but not enforced: {off:,} more. " if off else "", f"Wrote {output}.", sep="")


def rules(
    theory: TheoryFile,
    cnf: Annotated[bool, flag("Show clauses in place of sentences.", "--cnf")] = False,
    as_json: Json = False,
) -> None:
    """List a theory's rules, best first."""
    from domcon_app.api.theories import listed, theory_of
    from domcon_app.theory.language import clause

    loaded = theory_of(theory)
    lines = listed(loaded)
    if cnf:
        for line, entry in zip(lines, loaded.entries, strict=True):
            line["text"] = clause(entry.rule, loaded.schema)
    if as_json:
        return print_json(lines)
    print_table(
        ("Id", "Grade", "Enforced", "Applies to", "Exceptions", "Rule"),
        (
            (
                line["id"],
                line["grade"],
                "yes" if line["enforced"] else "no",
                *(
                    "not measured" if line[key] is None else f"{line[key]:,}"
                    for key in ("support", "exceptions")
                ),
                line["text"],
            )
            for line in lines
        ),
    )


def export(
    theory: TheoryFile,
    output: Output,
    format: Annotated[str, option("text, csv, dimacs, smt2, sql, python or pandera.", "F")],
    dialect: Annotated[
        str, typer.Option(help="SQL: sqlite, duckdb, postgres or spark.")
    ] = "sqlite",
    table: Annotated[str, typer.Option(help="SQL: the table to query.")] = "data",
    habits: Annotated[
        bool | None, flag("With the learned habits too.", "--habits/--no-habits")
    ] = None,
    accepted_only: Annotated[
        bool | None, flag("With accepted rules alone.", "--accepted-only")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a theory's rules for another tool."""
    from domcon_app.api import theories

    notices = theories.export(
        theory,
        format,
        output,
        dialect=dialect,
        table=table,
        habits=habits,
        accepted_only=accepted_only,
        force=force,
    )
    notify(notices)
    if as_json:
        return print_json({"format": format, "file": str(output), "notices": notices})
    print(f"Wrote {output}.")


def diff(
    old: Annotated[Path, typer.Argument(help="A theory file.")],
    new: Annotated[Path, typer.Argument(help="A later one.")],
    as_json: Json = False,
) -> None:
    """Say what changed from one theory to another."""
    from domcon_app.api import theories

    found = theories.diff(old, new)
    if as_json:
        return print_json(
            {
                "added": [entry.rule.id for entry in found.added],
                "removed": [entry.rule.id for entry in found.removed],
                "unchanged": found.unchanged,
                "changes": [asdict(change) for change in found.changes],
            }
        )
    print(found.summary)
    for change in found.changes:
        print(f"{change.kind:>9}  {change.text}")
        if change.before:
            print(f"{'was':>9}  {change.before}")
