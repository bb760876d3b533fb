"""The commands on a table's rows: inspect, check, monitor and project."""

import json
from functools import partial
from itertools import islice
from typing import Any

import typer

from domcon_app.cli.options import (
    Files,
    Force,
    Json,
    Master,
    Output,
    TheoryFile,
    opened,
    reads_table,
    source_of,
)
from domcon_app.cli.output import notify, print_json, print_table, progress_bar
from domcon_app.common.files import refuse_overwrite
from domcon_app.common.wording import counted

SHOWN_ROWS = 20
SHOWN_RULES = 10


@reads_table
def inspect(data: Files, reading: Any, as_json: Json = False) -> None:
    """Say how a table is read."""
    from domcon_app.api.tables import described
    from domcon_app.data.load import load

    with progress_bar() as progress:
        table = load(source_of(data, reading), progress)
    found = described(table)
    notify(notice.for_command for notice in table.notices)
    if as_json:
        return print_json(found)
    print(f"{counted(found['rows'], 'row')} used, {found['rows_set_aside']:,} set aside.")
    classes = ", ".join(f"{name} ({count:,})" for name, count in found["classes"].items())
    print(f"Label: {found['label']}. Classes: {classes}.\n" if classes else "No label.\n")
    print_table(("Column", "Kind", "Role"), (column.values() for column in found["columns"]))


@reads_table
def check(
    theory: TheoryFile, data: Files, reading: Any, spark: Master = None, as_json: Json = False
) -> None:
    """Certify rows. Exits with 1 if any breaks a rule or cannot be read."""
    from domcon_app.formats.theory_file import load_theory
    from domcon_app.theory.sources import check_source

    rules = load_theory(theory)
    with opened(data, reading, spark, rules) as table:
        if spark is None:
            with progress_bar() as progress:
                found = check_source(rules, table, progress)
            return _report_check(found, as_json)
        from domcon_app.spark.checking import CheckedInSpark

        _report_check(CheckedInSpark(rules, table), as_json)


def _report_check(found: Any, as_json: bool) -> None:
    notify(notice.for_command for notice in found.notices)
    if as_json:
        # Written a row at a time: a large file may have millions of rejections.
        print(f'{{"rows": {found.rows}, "rows_set_aside": {found.broken_lines},', end=" ")
        print(f'"unreadable": {found.unreadable},', end=" ")
        print(f'"rejected": {found.rejected}, "rejections": [', end="")
        for number, (row, rules, fault) in enumerate(found.rejections()):
            line = {"row": row, "rules": [rule.id for rule in rules]}
            line |= {"unreadable": fault} if fault else {}
            print("," if number else "", json.dumps(line), sep="\n", end="")
        print("]}")
    else:
        _print_rejections(found)
    raise typer.Exit(1 if found.rejected else 0)


def _print_rejections(found: Any) -> None:
    from domcon_app.theory.drift_counts import grade_of
    from domcon_app.theory.language import sentence

    share = found.rejected / max(1, found.rows)
    print(f"{found.rejected:,} of {counted(found.rows, 'row')} rejected ({share:.2%}).")
    if found.unreadable:
        print(f"{found.unreadable:,} of them could not be read.")
    for row, rules, fault in islice(found.rejections(), SHOWN_ROWS):
        opening = f"Row {row:,} cannot be read: {fault}." if fault else f"Row {row:,} breaks:"
        print(f"\n{opening}{' It also breaks:' if fault and rules else ''}")
        for rule in rules:
            grade = grade_of(found.theory.by_id[rule.id])
            print(f"  {rule.id}  {grade:5}  {sentence(rule, found.theory.schema)}")
    if found.rejected > SHOWN_ROWS:
        print(f"\n… and {found.rejected - SHOWN_ROWS:,} more. --json lists them all.")


@reads_table
def monitor(
    theory: TheoryFile, data: Files, reading: Any, spark: Master = None, as_json: Json = False
) -> None:
    """Test a later table for bad data (laws) and drift (habits). Exits with 1 on either."""
    from domcon_app.api.monitoring import drift_in, drift_record
    from domcon_app.formats.theory_file import load_theory

    rules = load_theory(theory)
    with progress_bar() as progress, opened(data, reading, spark, rules) as table:
        drift, notices = drift_in(rules, table, progress)
    notify(notice.for_command for notice in notices)
    found = drift_record(rules, drift)
    if as_json:
        print_json(found)
    else:
        _print_breaches("Law", found["laws"])
        print()
        if drift.formulas.verdict:
            _print_breaches("Formula", found["formulas"])
            print()
        _print_breaches("Habit", found["habits"])
    raise typer.Exit(1 if drift.alarm else 0)


def _print_breaches(title: str, found: dict[str, Any]) -> None:
    print(found["verdict"])
    if rules := found["rules"]:
        print()
        lines = ((r["id"], f"{r['rows']:,}", f"{r['expected']:,.1f}", r["text"]) for r in rules)
        print_table(("Id", "Rows", "Expected", title), islice(lines, SHOWN_RULES))
    if len(rules) > SHOWN_RULES:
        print(f"… and {len(rules) - SHOWN_RULES:,} more. --json lists them all.")


@reads_table
def project(
    theory: TheoryFile,
    data: Files,
    output: Output,
    reading: Any,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write each row's nearest valid record, with a status. Exits with 1 if any is unreadable."""
    from domcon_app.common.progress import part
    from domcon_app.data.load import input_files
    from domcon_app.data.write import write_table
    from domcon_app.formats.theory_file import load_theory
    from domcon_app.study.overwriting import is_repaired_table, require_replaceable
    from domcon_app.study.repaired import repaired
    from domcon_app.theory.sources import read_to_check

    source, rules = source_of(data, reading), load_theory(theory)
    refuse_overwrite(output, [theory, *input_files(source)])
    recognises = partial(is_repaired_table, schema=rules.schema)
    require_replaceable(output, "a table of repaired rows", recognises, force)
    with progress_bar() as progress:
        table = read_to_check(rules, source, part(progress, 0, 0.1))
        frame, counts = repaired(rules, table, part(progress, 0.1, 1))
        write_table(frame, output)
    notify(notice.for_command for notice in table.notices)
    if as_json:
        print_json({"rows": len(frame), **counts})
    else:
        outcome = ", ".join(f"{count:,} {word}" for word, count in counts.items())
        print(f"Wrote {counted(len(frame), 'row')} to {output}: {outcome}.")
    raise typer.Exit(1 if table.broken_lines or table.unreadable.any() else 0)
