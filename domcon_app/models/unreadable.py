"""Giving up on a copy of the user's model. The model is then attacked without one."""

from domcon_app.common.errors import DomconError


class Unreadable(Exception):
    """The model does something that a copy of it cannot."""


# A library's inner parts differ between versions. Whatever goes wrong there costs only the copy.
READING_FAULTS = (Unreadable, DomconError, ValueError, LookupError, TypeError, AttributeError)


def need(condition: object) -> None:
    if not condition:
        raise Unreadable
