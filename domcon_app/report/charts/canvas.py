"""A sheet to draw on. Text goes in as XML text, so a user's names are never markup."""

import unicodedata
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from domcon_app.formats.palette import colour

WIDTH = 720
"""Of a chart that fills the page."""
TEXT = 11.0
GAP = 24

LegendEntry = tuple[str, str | int, bool]
"""Its name, its colour, and whether it is dashed."""


def printable(text: str) -> str:
    """XML cannot hold control characters, and those that turn the writing round can mislead."""
    return "".join(
        one if one.isprintable() or one in "\u200c\u200d" else " " if one.isspace() else "\ufffd"
        for one in text
    )


def text_width(text: str, size: float = TEXT) -> float:
    """An estimate that errs on the wide side, since the reader's font is not known."""
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in "MWm@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    return 0.32 if letter in " .,:;'()Iijlft" else 0.74 if letter.isupper() else 0.58


def shortened(text: str, room: float, size: float = TEXT) -> str:
    """Cut in the middle, since long names often differ only at their ends."""
    kept, shown = min(len(text), int(room)), text
    while kept > 1 and text_width(shown, size) > room:
        kept -= 1
        shown = f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"
    return shown


class Chart:
    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.group = Element("g")

    def add(self, tag: str, **attributes: str | float) -> Element:
        written = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 2):g}"
            for name, value in attributes.items()
        }
        return SubElement(self.group, tag, written)

    def box(self, x: float, y: float, width: float, height: float, fill: str) -> None:
        self.add("rect", x=x, y=y, width=width, height=height, fill=fill)

    def line(
        self,
        points: Iterable[tuple[float, float]],
        stroke: str | int = "line",
        weight: float = 1.0,
        dashed: bool = False,
    ) -> None:
        dashes = {"stroke_dasharray": "5,4"} if dashed else {}
        path, ink = _path(points), colour(stroke)
        self.add("polyline", points=path, fill="none", stroke=ink, stroke_width=weight, **dashes)

    def area(self, points: Iterable[tuple[float, float]], fill: str | int) -> None:
        self.add("polygon", points=_path(points), fill=colour(fill), fill_opacity=0.16)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "start",
        *,
        tone: str | int = "text",
        size: float = TEXT,
        bold: bool = False,
        room: float = WIDTH,
        turn: float = 0,
    ) -> None:
        """`y` is the middle of the letters. Text that is wider than `room` is cut."""
        element = self.add(
            "text", x=x, y=y + 0.35 * size, text_anchor=anchor, font_size=size, fill=colour(tone)
        )
        element.text = shortened(printable(text), room, size)
        if bold:
            element.set("font-weight", "bold")
        if turn:
            element.set("transform", f"rotate({turn:g} {x:.1f} {y:.1f})")

    def head(self, title: str, keys: Sequence[LegendEntry] = ()) -> float:
        """Write the title and the legend, make room for them, and say where they end."""
        top, x = 0.0, self.width
        if title:
            self.text(0, 9, title, size=12, bold=True, room=self.width)
            top = 22
        for name, tone, dashed in keys:
            room = 32 + text_width(name)
            if x + room - 10 > self.width:
                x, top = 0, top + 17
            self.line([(x, top - 9), (x + 15, top - 9)], tone, 2 if dashed else 4, dashed)
            self.text(x + 20, top - 9, name, tone="muted", room=self.width - 20)
            x += room
        self.height += top
        return top

    def place(self, other: "Chart", x: float, y: float) -> None:
        self.add("g", transform=f"translate({x:g} {y:g})").append(other.group)

    def svg(self, fonts: str = "Arial, sans-serif") -> str:
        """Qt reads `fonts` as the name of one font."""
        width, height = f"{self.width:g}", f"{self.height:g}"
        root = Element(
            "svg",
            {"xmlns": "http://www.w3.org/2000/svg", "font-family": fonts},
            width=width,
            height=height,
            viewBox=f"0 0 {width} {height}",
        )
        SubElement(root, "rect", width=width, height=height, fill="#ffffff")
        root.append(self.group)
        return tostring(root, encoding="unicode")


HALF = (WIDTH - GAP) / 2
"""The width of each of two charts side by side."""


def beside(*charts: Chart) -> Chart:
    whole = Chart(-GAP, max(chart.height for chart in charts))
    for chart in charts:
        whole.place(chart, whole.width + GAP, whole.height - chart.height)
        whole.width += GAP + chart.width
    return whole


def stacked(*charts: Chart) -> Chart:
    whole = Chart(max(chart.width for chart in charts), -GAP)
    for chart in charts:
        whole.place(chart, 0, whole.height + GAP)
        whole.height += GAP + chart.height
    return whole


def framed(chart: Chart) -> Chart:
    """With a margin, for a chart that is a file of its own."""
    whole = Chart(chart.width + 2 * GAP, chart.height + 2 * GAP)
    whole.place(chart, GAP, GAP)
    return whole


def _path(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
