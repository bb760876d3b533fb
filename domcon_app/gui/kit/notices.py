"""Things said in place: notices, headline figures, and what to do on an empty page."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QLayout, QScrollArea, QWidget

from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import add, clear, column, row, scrolled
from domcon_app.gui.kit.text import Label, Line, literal, remark, restyle, tooltip
from domcon_app.gui.theme import colour, icon

ICONS = {"good": "check-circle-outline", "warning": "alert-outline", "bad": "alert-circle-outline"}


class Glyph(QWidget):
    """An icon by itself."""

    def __init__(
        self, name: str = "information-outline", tone: str = "muted", size: int = 18
    ) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.set(name, tone)

    def set(self, name: str, tone: str) -> None:
        self._icon = icon(name, tone)
        self.update()

    def show_tone(self, tone: str) -> None:
        self.set(ICONS.get(tone, "information-outline"), tone)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._icon.paint(painter, self.rect())


class ShareBar(QWidget):
    """A share as a thin bar. Up to `start`, it is grey."""

    def __init__(self, share: float, tone: str | int, width: int = 0, start: float = 0.0) -> None:
        super().__init__()
        self._parts = (1.0, "muted", 0.16), (share, tone, 1.0), (start, "faint", 1.0)
        self.setFixedHeight(6)
        if width:
            self.setFixedWidth(width)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for share, tone, alpha in self._parts:
                if share:
                    painter.setBrush(colour(tone, alpha))
                    painter.drawRoundedRect(0, 0, max(4, round(share * self.width())), 6, 3, 3)


class NoticeBanner(QFrame):
    """A tinted line of text, hidden while it has none. `buttons` stand at its right."""

    def __init__(self, text: str = "", tone: str = "accent", *buttons: QWidget) -> None:
        super().__init__()
        self._glyph, self._label = Glyph(), Label(wrap=True, selectable=True)
        self.row = row(self._glyph, (self._label, 1), *buttons)
        self.row.setContentsMargins(10, 6, 8, 6)
        self.setLayout(self.row)
        self.say(text, tone)

    @property
    def text(self) -> str:
        return self._label.text()

    def say(self, text: str, tone: str = "") -> None:
        self._label.setText(text)
        if tone:
            self._glyph.show_tone(tone)
            restyle(self, tone=tone)
        # Showing a widget that has no parent yet would open it as a window.
        if not text or self.parent() is not None:
            self.setVisible(bool(text))


def _bulleted(text: str) -> QLayout:
    bullet = Label("•", tone="accent")
    bullet.setAlignment(Qt.AlignmentFlag.AlignTop)
    return row(bullet, (Label(text, wrap=True), 1))


class Notices(QWidget):
    """Several sentences, one under another: as banners, or as a plain list with `bullets`."""

    def __init__(self, bullets: bool = False) -> None:
        super().__init__()
        self._bullets = bullets
        self.texts: tuple[str, ...] = ()
        self._layout = column(gap=6)
        self.setLayout(self._layout)
        self.hide()

    def say(self, texts: Iterable[str], tone: str = "accent") -> None:
        if (texts := tuple(texts)) != self.texts:
            self.texts = texts
            clear(self._layout)
            for text in texts:
                add(self._layout, _bulleted(text) if self._bullets else NoticeBanner(text, tone))
            self.setVisible(bool(texts))


class NoticeList(QScrollArea):
    """Any number of notices, in no more than a few lines of room."""

    MOST, TALLEST = 40, 150

    def __init__(self) -> None:
        super().__init__()
        self.notices = Notices()
        scrolled(column(self.notices), self)
        self.hide()

    def say(self, texts: Sequence[str]) -> None:
        more = [f"And {len(texts) - self.MOST:,} more."] if len(texts) > self.MOST else []
        self.notices.say([*texts[: self.MOST], *more])
        self.setVisible(bool(texts))

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            wanted = self.notices.heightForWidth(self.width())
            self.setFixedHeight(max(0, min(self.TALLEST, wanted)))
        return super().event(event)


class Stat(QFrame):
    """A headline figure on a card, with its name above and a remark below."""

    def __init__(self, title: str, tip: str = "") -> None:
        super().__init__()
        self.figure, self.remark = Label("–", "figure"), remark(look="small")
        self.setToolTip(tooltip(tip))
        self.setLayout(
            column(Line(title, tone="muted"), self.figure, self.remark, None, gap=1, margin=10)
        )

    def set(self, figure: str, below: str = "", tone: str = "") -> None:
        self.figure.say(figure, tone)
        self.remark.setText(below)


@dataclass(frozen=True)
class Advice:
    """Why there is nothing to show, and the button that changes that."""

    title: str
    text: str
    button: str = ""
    clicked: Callable[[], object] | None = None
    icon: str = "lightbulb-on-outline"


class EmptyState(QWidget):
    def __init__(self, advice: Advice | None = None) -> None:
        super().__init__()
        self._glyph = Glyph("lightbulb-on-outline", size=56)
        self.title, self.text = Label(look="title"), remark()
        self.button = button("Go", self._clicked, look="primary")
        self.text.setFixedWidth(420)
        self.text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        parts = (self._glyph, self.title, self.text, self.button)
        self.setLayout(
            column((None, 2), *(row(None, one, None) for one in parts), (None, 3), gap=14)
        )
        self.advise(advice or Advice("", ""))

    def advise(self, advice: Advice) -> None:
        self.advice = advice
        self._glyph.set(advice.icon, "faint")
        self.title.setText(advice.title)
        self.text.setText(advice.text)
        self.button.setText(literal(advice.button))
        self.button.setAccessibleName(advice.button)
        self.button.setVisible(bool(advice.button))

    def _clicked(self) -> None:
        if self.advice.clicked is not None:
            self.advice.clicked()
