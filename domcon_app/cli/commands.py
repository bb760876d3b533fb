"""The list of commands, and which of them a command line means."""

from collections import Counter
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

from domcon_app.cli import audits, tables, theories, window
from domcon_app.common.errors import DomconError

COMMANDS: dict[str, Callable[..., None]] = {
    "inspect": tables.inspect,
    "learn": theories.learn,
    "rules": theories.rules,
    "check": tables.check,
    "project": tables.project,
    "monitor": tables.monitor,
    "export": theories.export,
    "diff": theories.diff,
    "audit": audits.audit,
    "compare": audits.compare,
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


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """An option that takes one value is refused a second: the last would win unseen."""
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple:
                raise DomconError(f"{max(option.opts, key=len)} is given twice. Give it once.")
        return super().parse_args(ctx, args)


for _name, _command in COMMANDS.items():
    app.command(_name, cls=StrictCommand)(_command)


def _is_command(word: str) -> bool:
    """A command, an option or a slip for a command, as against something to open."""
    slip = get_close_matches(word, COMMANDS, cutoff=0.75) and not Path(word).is_file()
    return word in COMMANDS or word.startswith("-") or bool(slip)


def run(arguments: list[str]) -> None:
    if len(arguments) == 1 and not _is_command(arguments[0]):
        arguments = ["open", *arguments]
    app(arguments, prog_name="domcon")
