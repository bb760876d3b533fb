"""The two exceptions that users may meet."""


class DomconError(Exception):
    """Bad input. The message names the cause in plain words and is shown as it is."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the job that called it."""
