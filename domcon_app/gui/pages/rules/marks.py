"""The marks that attacks leave on a picture of a rule. Places are in pixels."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from domcon_app.gui.kit.plot import pen
from domcon_app.gui.theme import colour
from domcon_app.views.rules.context import RuleContext

ATTACK, EXAMPLE = 6, 2
"""Their series of the palette."""
HEAD, DISC = 7, 8
STEPS = ("1 original", "2 attacked", "3 repaired")


def legend(context: RuleContext, attacks: bool) -> list[tuple[str, QColor]]:
    title = "Selected rows × → their attacks" if context.evasions else "Attacked × → repaired"
    entries, steps = [(title, colour(ATTACK))] * attacks, STEPS[: len(context.example)]
    return entries + [(f"Example: {', '.join(steps)}", colour(EXAMPLE))] * bool(steps)


def cross(painter: QPainter, at: QPointF, size: float = 3.5) -> None:
    painter.setPen(pen(ATTACK, 2))
    for arm in (QPointF(size, size), QPointF(size, -size)):
        painter.drawLine(at - arm, at + arm)


def arrow(
    painter: QPainter, start: QPointF, end: QPointF, series: int, width: float, bend: float = 0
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


def spread(places: Sequence[QPointF | None]) -> dict[int, QPointF]:
    """The steps of one row's path by number. Those in one place stand side by side."""
    steps: dict[int, QPointF] = {}
    for number, place in enumerate(places, 1):
        if place is not None:
            while any(QLineF(place, other).length() < 1.8 * DISC for other in steps.values()):
                place = place - QPointF(DISC, 0)
            steps[number] = place
    return steps


def trail(painter: QPainter, steps: Mapping[int, QPointF]) -> None:
    for start, end in pairwise(steps.values()):
        line = QLineF(start, end)
        arrow(painter, start, line.pointAt(1 - DISC / line.length()), EXAMPLE, 2.2)


def discs(painter: QPainter, steps: Mapping[int, QPointF]) -> None:
    for number, place in steps.items():
        disc = QRectF(-DISC, -DISC, 2 * DISC, 2 * DISC).translated(place)
        painter.setPen(pen("card", 1.5))
        painter.setBrush(colour(EXAMPLE))
        painter.drawEllipse(disc)
        painter.setPen(colour("on_accent"))
        painter.drawText(disc, Qt.AlignmentFlag.AlignCenter, str(number))
