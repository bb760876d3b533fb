"""Questions that must be answered before going on."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QListWidget, QListWidgetItem, QWidget

from domcon_app.common.errors import DomconError
from domcon_app.gui.jobs import Background
from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import GAP, Item, column, panel, row
from domcon_app.gui.kit.text import Label, remark

TABLES = (
    "Tables (*.csv *.tsv *.txt *.data *.test *.arff *.xlsx *.xls *.ods *.parquet"
    " *.jsonl *.ndjson *.log *.gz *.zip)"
    ";;All files (*)"
)
KEEP, REPLACE = "Keep it", "Replace it"
CHECKED = Qt.CheckState.Checked


def files_to_open(parent: QWidget, title: str, kinds: str, several: bool = True) -> list[Path]:
    dialog = QFileDialog(parent, title, _folder(), kinds)
    modes = QFileDialog.FileMode
    dialog.setFileMode(modes.ExistingFiles if several else modes.ExistingFile)
    return _chosen(dialog)


def file_to_open(parent: QWidget, title: str, kinds: str) -> Path | None:
    return next(iter(files_to_open(parent, title, kinds, several=False)), None)


def file_to_save(
    parent: QWidget,
    title: str,
    name: str,
    kinds: Mapping[str, str],
    check: Callable[[Path], object] | None = None,
) -> Path | None:
    """`kinds` is {".csv": "CSV table"}. A name without a suffix gets that of the chosen kind.

    `check` raises `DomconError` if something would be lost with the file that is there, which is
    then replaced only at the user's word.
    """
    filters = {f"{text} (*{suffix})": suffix for suffix, text in kinds.items()}
    dialog = QFileDialog(parent, title, _folder(), ";;".join(filters))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(kinds)))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    dialog.selectFile(name)
    path = next(iter(_chosen(dialog)), None)
    if check is None or path is None:
        return path
    try:
        check(path)
    except DomconError as error:
        if choose(parent, f"Replace {path.name}?", str(error), KEEP, REPLACE) != REPLACE:
            return None
    return path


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
    words = Label(question, "heading", wrap=True), remark(detail)
    dialog = Dialog(parent, "domcon", answers[0], *words, width=460)
    for code, answer in enumerate(answers[1:], 2):
        dialog.buttons.insertWidget(0, button(answer, partial(dialog.done, code)))
    return (None, *answers)[dialog.exec()]


class Dialog(QDialog):
    """A dialog with its content in `body`, over Cancel and `ok`. Show it with `ask`. With no
    `ok` text it has only Close."""

    def __init__(self, parent: QWidget, title: str, ok: str, *items: Item, width: int = 0) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        if width:
            self.setMinimumWidth(width)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.body = column(*items, gap=GAP)
        self.ok = button(ok or "Close", look="primary")
        self.ok.clicked.connect(self.accept)
        self.buttons = row(None, *([button("Cancel", self.reject)] if ok else []), self.ok)
        self._footer = panel(self.buttons)
        self._layout = column((self.body, 1), gap=16, margin=18)
        self.setLayout(self._layout)

    def ask(self, then: Callable[[], object]) -> None:
        """Open it, and call `then` if it is accepted."""
        self.accepted.connect(then)
        self.open()

    def background(self) -> Background:
        """For work that is stopped when the dialog closes. Make one per kind of work."""
        background = Background(self)
        self.finished.connect(background.stop)
        return background

    def setVisible(self, visible: bool) -> None:
        # Tab goes by the order in which widgets join a window, so the buttons join last.
        if visible and self._footer.parent() is None:
            self._layout.addWidget(self._footer)
            self.ok.setDefault(True)
        super().setVisible(visible)


class TickDialog(Dialog):
    """Some of {value: text}. `then` gets those that are ticked."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        options: Mapping[str, str],
        ticked: Collection[str],
        then: Callable[[tuple[str, ...]], object],
    ) -> None:
        self.list = QListWidget()
        self.list.setAccessibleName(title)
        self._items = {value: QListWidgetItem(text, self.list) for value, text in options.items()}
        self.tick(ticked)
        every = button("All", lambda: self.tick(options), look="flat")
        heading = row(Label(title, "heading"), None, every, button("None", self.tick, look="flat"))
        super().__init__(parent, title, "Set", heading, (self.list, 1))
        self.accepted.connect(lambda: then(self.ticked))

    def tick(self, values: Collection[str] = ()) -> None:
        for value, item in self._items.items():
            item.setCheckState(CHECKED if value in values else Qt.CheckState.Unchecked)

    @property
    def ticked(self) -> tuple[str, ...]:
        return tuple(value for value, item in self._items.items() if item.checkState() == CHECKED)
