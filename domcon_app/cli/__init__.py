"""The `domcon` command. Each command imports what it needs, so that the light ones start fast."""

import atexit
import gc
import sys
import traceback
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path

import typer

from domcon_app.cli import audits, tables, theories, window
from domcon_app.common.errors import DomconError
from domcon_app.common.version import __version__

BAD_INPUT, FAULT = 2, 3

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


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        print(f"domcon {__version__}")
        return
    if len(arguments) < 2 and not any(map(_is_command, arguments)):
        arguments = ["open", *arguments]
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    # Collecting garbage on the way out takes a tenth of a short command's time, and gains nothing.
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="domcon")
    except DomconError as error:
        print(f"domcon: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception:
        # Python's own status for this is 1, which would read as "check rejected rows".
        traceback.print_exc()
        sys.exit(FAULT)
