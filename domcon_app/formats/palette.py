"""The colours of charts and reports. They are for white paper, and safe for colour-blind eyes."""

COLOURS = {
    "text": "#1b2330",
    "muted": "#596577",
    "faint": "#a3acba",
    "line": "#dbe0e8",
    "wash": "#f3f5f8",
    "accent": "#1f63c6",
    "good": "#007a5a",
    "warning": "#966000",
    "bad": "#bd4500",
}
SERIES = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#56b4e9",
    "#7a68b8",
    "#77808c",
    "#8c6d31",
    "#1b2330",
)


def colour(name: str | int, strength: float = 1.0) -> str:
    """A colour by name, or a series' by number, mixed with white."""
    full = COLOURS[name] if isinstance(name, str) else SERIES[name % len(SERIES)]
    return "#" + bytes(round(255 - strength * (255 - one)) for one in bytes.fromhex(full[1:])).hex()


def shade(share: float) -> str:
    """A background that deepens with a share, and still leaves dark text readable."""
    return colour("accent", 0.04 + 0.42 * share)
