"""The versions of a row as tiles: the model's scores, and the word of the rules and the threat."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from domcon_app.common.wording import percent
from domcon_app.gui.kit.table import RIGHT
from domcon_app.gui.kit.text import plain_tooltip
from domcon_app.gui.theme import colour, icon, tint
from domcon_app.views.examples.groups import class_tone
from domcon_app.views.examples.inspection import RowVersion

PADDING = 6
# A score gives way where it would leave a class's name fewer letters than this.
LEAST_LETTERS = 6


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
        scores = (
            f"{classes[one]} {percent(version.scores[one])}" for one in version.leading(label)
        )
        self.setToolTip(plain_tooltip(", ".join([*scores, *said[1:]])))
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
            width = self.fontMetrics().horizontalAdvance
            start = max(
                QFontMetrics(bold).horizontalAdvance(classes[one][:LEAST_LETTERS])
                for one in version.leading(label)
            )
            scored = start + width("00.0%") + 13 <= line.width()
            for one in version.leading(label):
                line.translate(0, self._line)
                bar = line.adjusted(0, 1, 0, -1)
                bar.setWidth(max(2, round(version.scores[one] * line.width())))
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colour(class_tone(one), 0.35))
                painter.drawRoundedRect(bar, 3, 3)
                score = percent(version.scores[one]) if scored else ""
                room = width(score) + 8 if scored else 0
                painter.setFont(bold if one == version.answer else self.font())
                self._write(painter, line.adjusted(5, 0, -room, 0), classes[one], "text")
                painter.setFont(self.font())
                painter.drawText(line.adjusted(0, 0, -4, 0), RIGHT, score)
            line.translate(0, 2)
            for text, fine in version.checks:
                line.translate(0, self._line)
                glyph = icon("check", "good") if fine else icon("close", "bad")
                glyph.paint(painter, QRect(line.x(), line.center().y() - 7, 16, 16))
                area = line.adjusted(20, 0, 0, 0)
                words = text if width(text) <= area.width() else text.split()[0]
                self._write(painter, area, words, "muted" if fine else "bad")

    def _write(self, painter: QPainter, area: QRect, text: str, tone: str) -> None:
        painter.setPen(colour(tone))
        text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, area.width())
        painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)
