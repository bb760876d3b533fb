"""The command that opens the window."""

from typing import Annotated

import typer


def open_window(
    file: Annotated[
        str | None, typer.Argument(help="A table, a catalogue name, a theory or a project.")
    ] = None,
) -> None:
    """Open the window."""
    from domcon_app.gui.app import launch

    raise typer.Exit(launch(file))
