"""The marks that attacks leave on a picture of a rule. Places are in pixels."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QColor, QPainter, QPainterPath

from domcon_app.gui.kit.plot import pen
from domcon_app.gui.theme import colour

ATTACK, EXAMPLE = 6, 2
"""Their series of the palette."""
HEAD = 7
STAGES = ("original", "attacked", "projected")


def legend(attacks: bool, example: bool) -> list[tuple[str, QColor]]:
    entries = [("Attacked × → projected", colour(ATTACK))] * attacks
    return entries + [("Selected example", colour(EXAMPLE))] * example


def cross(painter: QPainter, at: QPointF, series: int = ATTACK, size: float = 3.5) -> None:
    painter.setPen(pen(series, 2))
    for arm in (QPointF(size, size), QPointF(size, -size)):
        painter.drawLine(at - arm, at + arm)


def arrow(
    painter: QPainter,
    start: QPointF,
    end: QPointF,
    series: int = ATTACK,
    width: float = 1.3,
    bend: float = 0,
) -> None:
    """With a `bend` it arches by up to that much, clear of what lies on the straight way."""
    line = QLineF(start, end)
    if line.length() > HEAD:
        aside = QLineF.fromPolar(2 * min(bend, line.length() / 6), line.angle() + 90).p2()
        path = QPainterPath(start)
        path.quadTo(line.center() + aside, end)
        back = QLineF(end, line.center() + aside).angle()
        for turn in (-25, 25):
            path.moveTo(end)
            path.lineTo(end + QLineF.fromPolar(HEAD, back + turn).p2())
        painter.strokePath(path, pen(series, width, 0.8))


def example(painter: QPainter, places: Sequence[QPointF | None], middle: float) -> None:
    """The path of one row, with each stage named on the side that faces `middle`."""
    stops: dict[tuple[float, float], list[str]] = {}
    before = None
    for place, stage in zip(places, STAGES, strict=False):
        if place is not None:
            stops.setdefault((place.x(), place.y()), []).append(stage)
            arrow(painter, place if before is None else before, place, EXAMPLE, 2.2)
            before = place
    for number, (at, stages) in enumerate(stops.items()):
        place, text = QPointF(*at), ", ".join(stages) if len(stops) > 1 else "example"
        painter.setPen(pen("card", 1.5))
        painter.setBrush(colour(EXAMPLE))
        painter.drawEllipse(place, 5, 5)
        tag = painter.fontMetrics().boundingRect(text).toRectF().adjusted(-4, 0, 4, 0)
        across = tag.width() / 2 * (1 if place.x() < middle else -1)
        tag.moveCenter(place + QPointF(across, 15 if number % 2 else -15))
        painter.drawRoundedRect(tag, 4, 4)
        painter.setPen(colour("on_accent"))
        painter.drawText(tag.adjusted(4, 0, 4, 0), text)
