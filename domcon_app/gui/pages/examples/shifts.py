"""An example's changes, each as an arrow between two classes' distributions."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from domcon_app.gui.kit.layout import add, clear, column
from domcon_app.gui.kit.plot import Legend
from domcon_app.gui.kit.text import Label
from domcon_app.gui.pages.examples.map_layers import paint_arrows
from domcon_app.gui.theme import colour
from domcon_app.views.examples.groups import class_tone
from domcon_app.views.examples.shifts import Shift, Shifts

HALF = 17


class ShiftStrip(QWidget):
    """The true class stands above the line, and the other hangs below."""

    def __init__(self, shift: Shift, fills: list[QColor]) -> None:
        super().__init__()
        self._shift, self._fills = shift, fills
        self.setFixedHeight(2 * HALF + self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shift, width = self._shift, self.width()
        # By the root, so that one towering bar does not flatten the others.
        heights = HALF * np.sqrt(shift.shares / max(shift.shares.max(), 1e-9))
        pitch = width / heights.shape[1]
        with QPainter(self) as painter:
            for below, bar in np.argwhere(heights > 0).tolist():
                height = max(1.0, heights[below, bar])
                top = HALF if below else HALF - height
                painter.fillRect(QRectF(bar * pitch, top, pitch - 1, height), self._fills[below])
            font = painter.font()
            font.setPointSizeF(0.85 * font.pointSizeF())
            painter.setFont(font)
            painter.setPen(colour("muted"))
            free = 0.0
            for place, text in shift.ticks:
                room = painter.fontMetrics().horizontalAdvance(text)
                if (left := min(max(place * width - room / 2, 0), width - room)) >= free:
                    painter.drawText(QPointF(left, self.height() - 4), text)
                    free = left + room + 10
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            tail, head = (np.array([[at * width, HALF]]) for at in (shift.before, shift.after))
            paint_arrows(painter, tail, head, colour("card"), 4.5)
            paint_arrows(painter, tail, head, colour("muted" if shift.followed else "text"), 2)
            painter.setBrush(colour("card"))
            painter.drawEllipse(QPointF(*tail[0]), 3, 3)


class ShiftsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.shifts = Shifts()
        self._legend, self._lines = Legend(), column(gap=1)
        self.setLayout(column(self._legend, self._lines, None, gap=2))

    def draw(self, shifts: Shifts) -> None:
        self.shifts, fills = shifts, [colour(class_tone(one), 0.6) for one in shifts.classes]
        self._legend.set(zip(shifts.legend, fills, strict=True) if shifts.shown else ())
        clear(self._lines)
        for shift in shifts.shown:
            look = ("", "muted") if shift.followed else ("strong", "")
            text = shift.text + " (followed)" * shift.followed
            title = Label(text, *look, wrap=True, selectable=True, shrinks=True)
            add(self._lines, title, ShiftStrip(shift, fills))
        if shifts.more or not shifts.shown:
            rest = f"And {shifts.more:,} more." if shifts.more else "Nothing was changed."
            add(self._lines, Label(rest, tone="muted"))
