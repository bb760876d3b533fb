"""The start page: a table of one's own, recent work, or an example."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QLayout, QSizePolicy, QWidget

from domcon_app.data.catalogue import CATALOGUE, CatalogueEntry
from domcon_app.gui.documents import Documents
from domcon_app.gui.kit.controls import Button, button
from domcon_app.gui.kit.layout import GAP, Card, add, clear, column, panel, row, scrolled
from domcon_app.gui.kit.notices import Glyph
from domcon_app.gui.kit.text import Label, Line, plain_tooltip, remark
from domcon_app.gui.theme import app_icon
from domcon_app.views.documents import kind_of

PITCH = (
    "Learn the rules that your data obeys, review them, and see how a model stands up to an"
    " attacker who has to keep them."
)
KIND_ICONS = {"project": "folder-outline", "theory": "format-list-checks", "table": "table"}
RECENT_SHOWN = 4
COLUMNS = 3


class Tile(Button):
    """A button with labels inside."""

    def __init__(self, name: str, tip: str, layout: QLayout, clicked: Callable[[], object]) -> None:
        super().__init__()
        self._layout = layout
        self.setLayout(layout)
        self.setAccessibleName(name)
        self.setToolTip(plain_tooltip(tip))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        self.clicked.connect(lambda: clicked())

    def sizeHint(self) -> QSize:
        return self._layout.minimumSize()


class StartPage(QWidget):
    def __init__(self, documents: Documents) -> None:
        super().__init__()
        self._documents = documents
        logo = QLabel()
        logo.setPixmap(app_icon().pixmap(QSize(56, 56), self.devicePixelRatioF()))
        words = column(Label("domcon", "figure"), remark(PITCH), gap=2)
        self.open = button("Open a table…", documents.ask_for_table, icon="table", look="primary")
        saved = button("Open a project or theory…", documents.ask_for_saved)
        formats = (
            "CSV and other text, Excel, ARFF, Parquet, JSON Lines or Zeek logs. You can also drop a"
            " file on this window."
        )
        own = Card("Your own data", remark(formats), None, row(self.open, saved, None))
        self._recent = column(gap=0)
        cards = row((own, 1), (Card("Recent", self._recent, None), 1), gap=GAP)
        examples = QGridLayout()
        examples.setSpacing(GAP)
        for number, (name, listing) in enumerate(CATALOGUE.items()):
            examples.addWidget(self._example(name, listing), *divmod(number, COLUMNS))
        heading = Label("Or try an example", "heading")
        content = panel(
            column(row(logo, (words, 1), gap=16), cards, column(heading, examples), gap=18)
        )
        content.setMaximumWidth(1080)
        page = column(
            (None, 1), row(None, (content, 100), None, gap=0), (None, 2), gap=0, margin=20
        )
        self.setLayout(column(scrolled(page)))
        documents.changed.connect(self._list_recent)

    def showEvent(self, event: QShowEvent) -> None:
        self._list_recent()

    def _example(self, name: str, listing: CatalogueEntry) -> Tile:
        where = "Built in" if listing.built_in else "Public data"
        tag = Label(where, "small", "good" if listing.built_in else "muted")
        about = remark(listing.description)
        about.setAlignment(Qt.AlignmentFlag.AlignTop)
        layout = column(row((Line(listing.title, "strong"), 1), tag), (about, 1), gap=6, margin=16)
        tip = listing.credit + ("" if listing.built_in else "\nDownloaded when first opened.")
        return Tile(listing.title, tip, layout, partial(self._documents.open, [name], False))

    def _list_recent(self) -> None:
        if not self.isVisible():
            return
        clear(self._recent)
        paths = self._documents.recent()[:RECENT_SHOWN]
        add(self._recent, *map(self._recent_tile, paths))
        if not paths:
            add(self._recent, remark("Projects and tables that you open will be listed here."))

    def _recent_tile(self, path: Path) -> Tile:
        folder = Line(str(path.parent), "small", "muted")
        layout = row(
            Glyph(KIND_ICONS.get(kind_of(path), "table")), Line(path.name), (folder, 1), margin=5
        )
        tile = Tile(path.name, str(path), layout, partial(self._documents.open, [path]))
        tile.setProperty("look", "flat")
        return tile
