"""The list of commands, and which of them a command line means."""

from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path

import typer

from domcon_app.cli import audits, tables, theories, window

COMMANDS: dict[str, Callable[..., None]] = {
    "inspect": tables.inspect,
    "learn": theories.learn,
    "rules": theories.rules,
    "check": tables.check,
    "project": tables.project,
    "export": theories.export,
    "diff": theories.diff,
    "audit": audits.audit,
    "reproduce": audits.reproduce,
    "open": window.open_window,
}

app = typer.Typer(
    help="Learn the rules that a table's rows obey, and measure how a classifier stands up to"
    " attacks that keep them. With a FILE or nothing in place of a command, open the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name, _command in COMMANDS.items():
    app.command(_name)(_command)


def _is_command(word: str) -> bool:
    """A command, an option or a slip for a command, as against something to open."""
    slip = get_close_matches(word, COMMANDS, cutoff=0.75) and not Path(word).is_file()
    return word in COMMANDS or word.startswith("-") or bool(slip)


def run(arguments: list[str]) -> None:
    if len(arguments) == 1 and not _is_command(arguments[0]):
        arguments = ["open", *arguments]
    app(arguments, prog_name="domcon")
