"""The options that several commands share."""

import csv
import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from domcon_app.common.errors import DomconError
from domcon_app.common.files import expanded

if TYPE_CHECKING:
    from domcon_app.data.source import ReadOptions, Source
    from domcon_app.theory.theory import Theory

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA...", help="Files read as one, or a catalogue name.", callback=expanded
    ),
]
TheoryFile = Annotated[Path, typer.Argument(metavar="THEORY", help="A theory file.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file of another kind, too.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Master = Annotated[
    str | None,
    typer.Option(
        "--spark", help="Run in Spark, such as local[*], on Parquet or CSV.", metavar="MASTER"
    ),
]


def option(help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


def flag(help: str, name: str) -> Any:
    return option(help, None, name)


def names(text: str | None) -> tuple[str, ...]:
    """A list with commas between. A name that holds a comma goes in double quotes."""
    cells = next(csv.reader([text or ""], skipinitialspace=True), [])
    return tuple(cell.strip() for cell in cells if cell.strip())


def _reading(
    label: Annotated[str | None, option("The class column.", "NAME-OR-POSITION")] = None,
    no_label: Annotated[bool, flag("The table has no class column.", "--no-label")] = False,
    features: Annotated[str | None, option("Use only these columns.", "A,B")] = None,
    separator: Annotated[str | None, option("What stands between cells, or 'tab'.", "SIGN")] = None,
    header_row: Annotated[int | None, option("The line of the names; 0 for none.", "N")] = None,
    decimal: Annotated[str | None, option("The decimal mark.", "SIGN")] = None,
    sheet: Annotated[str | None, option("The sheet of a workbook.", "NAME")] = None,
    kind: Annotated[list[str] | None, option("categorical, integer or real.", "NAME=KIND")] = None,
    unknown: Annotated[
        list[str] | None, option("A column's codes for unknown, or none.", "NAME=A,B")
    ] = None,
    role: Annotated[list[str] | None, option("feature, label or ignored.", "NAME=ROLE")] = None,
) -> "ReadOptions":
    from domcon_app.data.schema import Kind
    from domcon_app.data.source import ReadOptions, Role, codes_from

    if no_label and label is not None:
        raise DomconError("Give --label or --no-label, not both.")
    return ReadOptions(
        label=label,
        no_label=no_label,
        features=names(features),
        separator=separator,
        header_row=header_row,
        decimal=decimal,
        sheet=sheet,
        kinds=_pairs("--kind", kind, get_args(Kind)),
        unknown=tuple(
            (name, codes_from(",".join(own))) for name, own in listed("--unknown", unknown).items()
        ),
        roles=_pairs("--role", role, get_args(Role)),
    )


def listed(flag: str, texts: list[str] | None) -> dict[str, tuple[str, ...]]:
    """Options of the form NAME=A,B."""
    if wrong := [text for text in texts or () if "=" not in text[1:]]:
        raise DomconError(f'{flag} "{wrong[0]}" should be a column, then =, then its values.')
    return {name: names(own) for name, _, own in (text.partition("=") for text in texts or ())}


def _pairs(flag: str, texts: list[str] | None, choices: tuple[str, ...]) -> Any:
    pairs = tuple(text.rpartition("=")[::2] for text in texts or ())
    for text, (name, choice) in zip(texts or (), pairs, strict=True):
        if not name or choice not in choices:
            wanted = ", ".join(f"NAME={choice}" for choice in choices)
            raise DomconError(f'{flag} "{text}" should be one of {wanted}.')
    return pairs


def source_of(data: list[str], reading: "ReadOptions") -> "Source":
    from domcon_app.data.source import Source

    return Source(tuple(data), options=reading)


def opened(
    data: list[str], reading: "ReadOptions", master: str | None, theory: "Theory | None" = None
) -> AbstractContextManager[Any]:
    """The files as a `Source`, or with `--spark` as a `SparkTable` that ends with the block."""
    if master is None:
        return nullcontext(source_of(data, reading))
    from domcon_app.data.reading.conform import expected_of
    from domcon_app.spark.session import spark_table

    if theory is None:
        return spark_table(master, data, reading)
    origin = theory.provenance
    return spark_table(
        master, data, reading, expected_of(theory.schema, origin.reading, origin.columns)
    )


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading a table, gathered into its `reading` parameter."""
    shared = inspect.signature(_reading).parameters
    own = [one for one in inspect.signature(command).parameters.values() if one.name != "reading"]
    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *shared.values())]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        reading = _reading(**{name: given.pop(name) for name in shared})
        command(reading=reading, **given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run
