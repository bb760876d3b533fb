"""How the rows divide among the statuses, as one bar."""

from collections.abc import Iterator

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from domcon_app.gui.kit.layout import column
from domcon_app.gui.kit.plot import Legend
from domcon_app.gui.theme import colour
from domcon_app.views.examples.row_status import STATUS_WORDS, RowStatus

HEIGHT, NARROWEST = 14, 6


def _fill(status: RowStatus, strength: float = 1.0) -> QColor:
    return colour(STATUS_WORDS[status].tone, STATUS_WORDS[status].strength * strength)


class StatusStrip(QWidget):
    chosen = Signal(object)
    """A status, or None for a second click on the same."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: dict[RowStatus, int] = {}
        self._status: RowStatus | None = None
        self.legend = Legend()
        layout = column(self.legend)
        layout.setContentsMargins(0, HEIGHT + 6, 0, 0)
        self.setLayout(layout)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def draw(self, counts: dict[RowStatus, int], status: RowStatus | None) -> None:
        self._counts, self._status = counts, status
        self.legend.set(
            (f"{STATUS_WORDS[one].title} {n:,}", _fill(one)) for one, n in counts.items()
        )
        self.update()

    def areas(self) -> Iterator[tuple[RowStatus, QRectF]]:
        room, total = self.width() - NARROWEST * len(self._counts), sum(self._counts.values())
        left = 0.0
        for status, count in self._counts.items():
            width = NARROWEST + room * count / total
            yield status, QRectF(left, 0, width, HEIGHT)
            left += width

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for status, area in self.areas():
                painter.setBrush(_fill(status, 1.0 if self._status in (None, status) else 0.25))
                painter.drawRoundedRect(area.adjusted(0, 0, -2, 0), 3, 3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for status, area in self.areas():
            if area.contains(event.position()):
                self.chosen.emit(None if status == self._status else status)
                return
