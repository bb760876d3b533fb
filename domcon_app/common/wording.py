"""Counts, shares and lists as messages word them."""

from collections.abc import Iterable, Sequence

MISSING = "(missing)"
"""How a gap is shown."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 rule", or "1,200 rules"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """Only none reads as 0%, and only all as 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def clipped(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def listed(items: Sequence[object], most: int | None = 5, link: str = "and") -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    shown = [str(item) for item in items[:most]]
    if more := len(items) - len(shown):
        shown.append(f"{more:,} more")
    return f" {link} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(texts: Iterable[object], most: int = 8) -> str:
    """Users' names or values, listed in quotes."""
    shown = (clipped(str(text), 60) for text in texts)
    # Control characters would act on a terminal.
    return listed([f'"{text if text.isprintable() else repr(text)[1:-1]}"' for text in shown], most)


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Such as "row 3", or "rows 3, 8 and 9"."""
    return f"{noun}{'' if len(numbers) == 1 else 's'} {listed(numbers)}"
