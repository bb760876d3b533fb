"""The `domcon` command. Each command imports what it needs, so that the light ones start fast."""

import atexit
import gc
import sys
import traceback

from domcon_app.common.errors import DomconError
from domcon_app.common.version import __version__

BAD_INPUT, FAULT = 2, 3


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        print(f"domcon {__version__}")
        return
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    # Collecting garbage on the way out takes a tenth of a short command's time, and gains nothing.
    atexit.register(gc.freeze)
    try:
        if not arguments:
            # With nothing to parse, the window need not wait for the parser.
            from domcon_app.gui.app import launch

            sys.exit(launch(None))
        from domcon_app.cli.commands import run

        run(arguments)
    except DomconError as error:
        print(f"domcon: {error.for_command}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception:
        # Python's own status for this is 1, which would read as "check rejected rows".
        traceback.print_exc()
        sys.exit(FAULT)
