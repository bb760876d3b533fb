"""How a long job reports, and how it is stopped."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the share done (0..1) and what is going on. It may raise `Cancelled`."""


def quiet(done: float, message: str) -> None:
    """Report to nobody."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """Map a step's own 0..1 onto `start`..`end` of the whole job."""
    return lambda done, message: progress(start + done * (end - start), message)


def saying(progress: Progress, message: str) -> Progress:
    """Report this message in place of the step's own."""
    return lambda done, _: progress(done, message)


def nth(progress: Progress, number: int, count: int) -> Progress:
    """The part for one of `count` equal steps, numbered from 0."""
    return part(progress, number / count, (number + 1) / count)
