"""The two exceptions that users may meet."""

from collections.abc import Sequence


def with_flags(text: str, flags: Sequence[str]) -> str:
    """A message as the command prints it."""
    return f"{text} ({', '.join(flags)})" if flags else text


class DomconError(Exception):
    """Bad input. The message names the cause in plain words and is shown as it is.

    It words a choice as the window's control does. `flags` make that choice in the command.
    """

    def __init__(self, message: str, flags: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.flags = tuple(flags)

    @property
    def for_command(self) -> str:
        return with_flags(str(self), self.flags)


class Cancelled(Exception):
    """Raised by a progress callback to stop the job that called it."""
