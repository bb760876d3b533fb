"""A list of sentences."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from domcon_app.gui.kit.layout import add, clear, column, row
from domcon_app.gui.kit.text import Label


class Points(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.texts: tuple[str, ...] = ()
        self._layout = column(gap=5)
        self.setLayout(self._layout)

    def say(self, texts: Iterable[str]) -> None:
        if (texts := tuple(texts)) != self.texts:
            self.texts = texts
            clear(self._layout)
            for text in texts:
                bullet = Label("•", tone="accent")
                bullet.setAlignment(Qt.AlignmentFlag.AlignTop)
                add(self._layout, row(bullet, (Label(text, wrap=True), 1)))
