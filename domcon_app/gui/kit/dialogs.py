"""Questions that must be answered before going on."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import GAP, Item, column, panel, row
from domcon_app.gui.kit.text import Label

TABLES = (
    "Tables (*.csv *.tsv *.txt *.data *.test *.arff *.xlsx *.xls *.ods *.parquet *.gz *.zip)"
    ";;All files (*)"
)


def files_to_open(parent: QWidget, title: str, kinds: str, several: bool = True) -> list[Path]:
    dialog = QFileDialog(parent, title, _folder(), kinds)
    modes = QFileDialog.FileMode
    dialog.setFileMode(modes.ExistingFiles if several else modes.ExistingFile)
    return _chosen(dialog)


def file_to_open(parent: QWidget, title: str, kinds: str) -> Path | None:
    return next(iter(files_to_open(parent, title, kinds, several=False)), None)


def file_to_save(parent: QWidget, title: str, name: str, kinds: Mapping[str, str]) -> Path | None:
    """`kinds` is {".csv": "CSV table"}. A name without a suffix gets that of the chosen kind."""
    filters = {f"{text} (*{suffix})": suffix for suffix, text in kinds.items()}
    dialog = QFileDialog(parent, title, _folder(), ";;".join(filters))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(kinds)))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    dialog.selectFile(name)
    return next(iter(_chosen(dialog)), None)


def _folder() -> str:
    return str(QSettings().value("folder", ""))


def _chosen(dialog: QFileDialog) -> list[Path]:
    paths = [Path(name) for name in dialog.selectedFiles()] if dialog.exec() else []
    dialog.deleteLater()
    if paths:
        QSettings().setValue("folder", str(paths[0].parent))
    return paths


def choose(parent: QWidget, question: str, detail: str, *answers: str) -> str | None:
    """One of the answers, of which the first is the default; None for Cancel."""
    words = Label(question, "heading", wrap=True), Label(detail, tone="muted", wrap=True)
    dialog = Dialog(parent, "domcon", answers[0], *words)
    for code, answer in enumerate(answers[1:], 2):
        dialog.buttons.insertWidget(0, button(answer, partial(dialog.done, code)))
    dialog.setMinimumWidth(460)
    return (None, *answers)[dialog.exec()]


class Dialog(QDialog):
    """A dialog with its content in `body`, over Cancel and `ok`. Show it with `open()`, and
    connect to `accepted`. With no `ok` text it has only Close."""

    def __init__(self, parent: QWidget, title: str, ok: str, *items: Item) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.body = column(*items, gap=GAP)
        self.ok = button(ok or "Close", look="primary")
        self.ok.clicked.connect(self.accept)
        self.buttons = row(None, *([button("Cancel", self.reject)] if ok else []), self.ok)
        self._footer = panel(self.buttons)
        self._layout = column((self.body, 1), gap=16, margin=18)
        self.setLayout(self._layout)

    def setVisible(self, visible: bool) -> None:
        # Tab goes by the order in which widgets join a window, so the buttons join last.
        if visible and self._footer.parent() is None:
            self._layout.addWidget(self._footer)
            self.ok.setDefault(True)
        super().setVisible(visible)
