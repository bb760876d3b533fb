"""Text on screen. Qt reads HTML in labels and tooltips, so users' text passes through here."""

import html

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from domcon_app.gui.theme import colour
from domcon_app.views.glossary import GLOSSARY


def tooltip(text: str) -> str:
    """A tooltip that shows a term's explanation from the glossary, or else the text as typed."""
    return plain_tooltip(GLOSSARY.get(text, text))


def plain_tooltip(text: str) -> str:
    return "<qt>" + html.escape(text).replace("\n", "<br>") + "</qt>" if text else ""


def literal(text: str) -> str:
    """For buttons, tabs and menus, where & would mark a shortcut."""
    return text.replace("&", "&&")


def restyle(widget: QWidget, **properties: object) -> None:
    """Set properties that the style sheet looks at."""
    if any(widget.property(name) != value for name, value in properties.items()):
        for name, value in properties.items():
            widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def paint_message(widget: QWidget, text: str) -> None:
    """In the middle of a table or a plot that has nothing to show."""
    with QPainter(widget) as painter:
        painter.fillRect(widget.rect(), colour("card"))
        painter.setPen(colour("muted"))
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(widget.rect().adjusted(16, 0, -16, 0), flags, text)


class Label(QLabel):
    """Plain text. `look` is title, heading, figure, strong or small; `tone` names a colour.

    With `shrinks`, a long word is cut off and does not widen the pane.
    """

    def __init__(
        self,
        text: str = "",
        look: str = "",
        tone: str = "",
        *,
        wrap: bool = False,
        tip: str = "",
        selectable: bool = False,
        shrinks: bool = False,
    ) -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
        self.setToolTip(tooltip(tip))
        self.setMinimumWidth(int(shrinks))
        self.setProperty("look", look)
        self.setProperty("tone", tone)
        if selectable:
            self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def say(self, text: str, tone: str) -> None:
        self.setText(text)
        restyle(self, tone=tone)

    def show_if_any(self, text: str) -> None:
        """Without a text it takes no room."""
        self.setText(text)
        self.setVisible(bool(text))


def remark(text: str = "", look: str = "") -> Label:
    """Muted text that wraps."""
    return Label(text, look, "muted", wrap=True)


class Line(Label):
    """One line that ends in … when it has no room, so that long names never widen the window."""

    _own_tip = ""

    def minimumSizeHint(self) -> QSize:
        return QSize(24, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        if self.toolTip() in ("", self._own_tip):
            self._own_tip = "" if text == self.text() else plain_tooltip(self.text())
            self.setToolTip(self._own_tip)
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment() | Qt.TextFlag.TextSingleLine, text)
