"""The Data page."""

import numpy as np

from domcon_app.common.wording import counted
from domcon_app.data.dataset import Dataset
from domcon_app.gui.kit.controls import SearchBox, Segments, button, checkbox
from domcon_app.gui.kit.layout import Card, Splitter, add, row, stack
from domcon_app.gui.kit.notices import NoticeList
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Line
from domcon_app.gui.pages.data.feature import FeatureCard
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.views.columns import data_columns
from domcon_app.views.data import features
from domcon_app.views.selection import Rows, Selection, row_keys


class DataPage(Page):
    title = "Data"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._names: list[str] = []
        self._used: tuple[str, ...] = ()
        """The features as last listed. One that is ignored later does not stay on show."""
        self._name = ""
        self._filled: tuple[Dataset, Rows] | None = None
        self._picked = Rows()

        self.view = Segments({"features": "Features", "rows": "Rows"})
        reread = button(
            "Change how it is read…",
            lambda: session.ask("reread"),
            icon="table-edit",
            tip="The label, each column's kind and role, the separator and the test file",
        )
        add(self.tools, self.view, reread)

        self.search = SearchBox("Search columns")
        self.features = TableView("Columns", "No column matches.", single=True)
        self.notices = NoticeList()
        self.card = FeatureCard(session, self.background(), self.background())
        listing = Card("", self.search, (self.features, 1), self.notices)

        self.rows = TableView("Rows", "No rows.")
        self.only, self._about = checkbox("Only the selected rows"), Line(tone="muted")
        rows = Card("", row((self._about, 1), self.only), (self.rows, 1))
        self._views = stack(Splitter("data", (listing, 45), (self.card, 55)), rows)
        add(self.body, self._views)

        self.view.chosen.connect(self._switch)
        self.search.textChanged.connect(self.invalidate)
        self.features.chosen.connect(self._feature_chosen)
        self.rows.chosen.connect(self._rows_chosen)
        self.only.clicked.connect(self._show_rows)
        session.replaced.connect(self._forget)

    def refresh(self, work: Workspace) -> None:
        table, wanted = work.result(stages.TABLE), self.search.text().strip().casefold()
        if self._name in self._used and self._name not in table.schema:
            self._name = ""
        self._names = [one.name for one in features.listed_columns(table)]
        self._used = table.schema.names
        self.subtitle.setText(features.table_summary(table, work.study))
        self.features.fill(
            features.feature_columns(table, features.protected_names(table, work.study)),
            keys=self._names,
            rows=[row for row, name in enumerate(self._names) if wanted in name.casefold()],
        )
        self.notices.say([notice.text for notice in table.notices])

    def reselect(self, selection: Selection) -> None:
        table = self.work.result(stages.TABLE)
        numbers = (f.name for f in table.schema.features if not (f.categorical or f.constant))
        choices = (selection.feature, self._name, *numbers, *self._names)
        self._name = next(name for name in choices if name in self._names)
        self.setFocusProxy(self.features if self.view.value == "features" else self.rows)
        if self.view.value == "features":
            self.features.select([self._name])
            self.card.show_column(self._name)
            return
        if selection.rows != self._picked:
            self._picked = selection.rows
            self.only.setChecked(bool(selection.rows))
            self._show_rows()
        elif self._filled is None or self._filled[0] is not table:
            self._show_rows()

    def _show_rows(self) -> None:
        table, rows = self.work.result(stages.TABLE), self.session.selection.rows
        only = rows if self.only.isChecked() else Rows()
        if self._filled is None or self._filled[0] is not table or self._filled[1] != only:
            self._filled = (table, only)
            shown = np.flatnonzero(only.mask(table)) if only else None
            self.rows.fill(data_columns(table), row_keys(table), shown)
        self.rows.select([] if only else rows.keys)
        self.only.setEnabled(bool(rows))
        self._about.setText(f"{counted(len(only or table), 'row')} {only.about}")

    def _switch(self, view: str) -> None:
        self._views.setCurrentIndex(int(view == "rows"))
        self.reselect(self.session.selection)

    def _feature_chosen(self, names: np.ndarray) -> None:
        if names.size:
            self._name = str(names[0])
            in_schema = self._name in self.work.result(stages.TABLE).schema
            self.session.select(feature=self._name if in_schema else None)
            self.reselect(self.session.selection)

    def _rows_chosen(self, keys: np.ndarray) -> None:
        self._picked = Rows.keyed(keys)
        self.only.setEnabled(bool(self._picked) or self.only.isChecked())
        self.session.select(rows=self._picked)

    def _forget(self) -> None:
        self._name, self._filled = "", None
        self.rows.fill([])
        self.search.clear()
        self.view.set_value("features")
        self._views.setCurrentIndex(0)
