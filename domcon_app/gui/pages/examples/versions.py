"""The versions of a row as tiles: the model's scores, and the word of the rules and the threat."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from domcon_app.common.wording import percent
from domcon_app.gui.kit.table import RIGHT
from domcon_app.gui.theme import colour, icon, tint
from domcon_app.views.examples.groups import class_tone
from domcon_app.views.examples.inspection import RowVersion

PADDING = 8


class VersionTile(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[RowVersion, Sequence[str], int] | None = None

    def draw(self, version: RowVersion, classes: Sequence[str], label: int) -> None:
        self._shown = version, classes, label
        lines = 1 + len(version.leading(label)) + len(version.checks)
        self.setFixedHeight(lines * self._line + 2 * PADDING)
        said = [classes[version.answer], *(text for text, _ in version.checks)]
        self.setAccessibleName(f"{version.title}: {', '.join(said)}")
        self.update()

    @property
    def _line(self) -> int:
        return self.fontMetrics().height() + 4

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._shown is None:
            return
        version, classes, label = self._shown
        line = QRect(PADDING, PADDING, self.width() - 2 * PADDING, self._line)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(tint("muted", 0.08))
            painter.drawRoundedRect(self.rect(), 7, 7)
            bold = self.font()
            bold.setBold(True)
            painter.setFont(bold)
            self._write(painter, line, version.title, "text")
            painter.setFont(self.font())
            for one in version.leading(label):
                line.translate(0, self._line)
                bar = line.adjusted(0, 1, 0, -1)
                bar.setWidth(max(2, round(version.scores[one] * line.width())))
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colour(class_tone(one), 0.35))
                painter.drawRoundedRect(bar, 3, 3)
                score = percent(version.scores[one])
                room = painter.fontMetrics().horizontalAdvance(score) + 8
                painter.setFont(bold if one == version.answer else self.font())
                self._write(painter, line.adjusted(5, 0, -room, 0), classes[one], "text")
                painter.setFont(self.font())
                painter.drawText(line.adjusted(0, 0, -4, 0), RIGHT, score)
            line.translate(0, 2)
            for text, fine in version.checks:
                line.translate(0, self._line)
                glyph = icon("check", "good") if fine else icon("close", "bad")
                glyph.paint(painter, QRect(line.x(), line.center().y() - 7, 16, 16))
                self._write(painter, line.adjusted(20, 0, 0, 0), text, "muted" if fine else "bad")

    def _write(self, painter: QPainter, area: QRect, text: str, tone: str) -> None:
        painter.setPen(colour(tone))
        text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, area.width())
        painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)
