"""The import preview: how a file was read, and the user's say in it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QSpinBox, QWidget

from domcon_app.common.errors import DomconError
from domcon_app.data.preview import Preview, preview
from domcon_app.data.source import ReadOptions, Source
from domcon_app.gui.jobs import Background
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import Choice, Segments, button, text_field
from domcon_app.gui.kit.layout import GAP, Card, add, panel, row, stack, titled
from domcon_app.gui.kit.notices import NoticeBanner, NoticeList
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label, Line, literal, tooltip
from domcon_app.study.opening import source_for
from domcon_app.study.workspace import Workspace
from domcon_app.views.data import importing
from domcon_app.views.documents import source_title


class ImportDialog(dialogs.Dialog):
    def __init__(
        self,
        parent: QWidget,
        source: Source,
        read: Callable[[Source], object],
        ok: str,
        work: Workspace,
    ) -> None:
        """`work` is what the table will be read into."""
        super().__init__(parent, source_title(source), ok)
        self.source, self._work = source, work
        self._preview: Preview | None = None
        self._background = Background(self)
        self._make_fields()

        self.columns = TableView("Columns", "Reading…")
        self.kind = Choice(importing.KINDS, "Kind")
        self.role = Choice(importing.ROLES, "Role")
        setters = row(Label("Selected:", tone="muted"), (self.kind, 1), (self.role, 1))
        tip = 'Numbers that mean "unknown", such as -9999 or 99999999'
        self.unknown = text_field("Codes for unknown", "None: every number is an amount", tip=tip)
        codes = row(Label("Codes for unknown:", tone="muted"), (self.unknown, 1))
        self.question = NoticeBanner("", "warning")
        self.rows, self.lines = TableView("First rows", "Reading…"), QPlainTextEdit(readOnly=True)
        self.lines.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.lines.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.lines.setTabChangesFocus(True)
        self.view = Segments({0: "As read", 1: "As in the file"})
        self._views = stack(self.rows, self.lines)
        self.notices, self.problem = NoticeList(), NoticeBanner("", "bad")
        first = Card("First rows", (self._views, 1), self.notices, tools=[self.view])
        cards = row((Card("Columns", (self.columns, 1), setters, codes), 2), (first, 3), gap=GAP)
        self.summary = Line(tone="muted")
        fields = row(*self._fields.values(), None, gap=GAP)
        add(self.body, fields, self.problem, self.question, (cards, 1))
        self.buttons.insertWidget(0, self.summary, 100)
        self.resize(self.screen().availableSize().boundedTo(parent.size()) * 0.86)

        self.view.chosen.connect(self._views.setCurrentIndex)
        self.columns.chosen.connect(self._show_selected)
        self.kind.chosen.connect(self._set_kind)
        self.role.chosen.connect(self._set_role)
        self.unknown.editingFinished.connect(self._set_unknown)
        self._background.failed.connect(self.problem.say)
        self.finished.connect(self._background.cancel)
        self.accepted.connect(lambda: read(self._confirmed()))
        self._show_selected()
        self._use(source)

    def _make_fields(self) -> None:
        self.sheet, self.separator = Choice(), Choice(importing.SEPARATORS)
        self.decimal, self.label = Choice(importing.DECIMALS), Choice(tip="Label")
        self.header = QSpinBox(maximum=9999)
        self.header.setSpecialValueText("None")
        self.header.setKeyboardTracking(False)
        self.header.setToolTip(tooltip("The line of the file that holds the column names"))
        self.header.setMinimumWidth(90)
        self.test_file = button("", self._toggle_test_file, tip="Test rows")
        self.test_file.setProperty("bare", False)
        self.test_file.setMaximumWidth(240)
        titles: dict[QWidget, str] = {
            self.label: "Label, the column to predict",
            self.sheet: "Sheet",
            self.separator: "Separator",
            self.header: "Header row",
            self.decimal: "Decimal mark",
            self.test_file: "Separate test file",
        }
        self._fields = {field: panel(titled(title, field, 3)) for field, title in titles.items()}
        self._fields[self.sheet].hide()
        self.sheet.chosen.connect(lambda sheet: self._lay_out(sheet=sheet, header_row=None))
        self.separator.chosen.connect(lambda separator: self._lay_out(separator=separator))
        self.header.valueChanged.connect(lambda line: self._lay_out(header_row=line))
        self.decimal.chosen.connect(lambda mark: self._read(replace(self._options, decimal=mark)))
        self.label.chosen.connect(
            lambda name: self._read(importing.with_label(self._options, name))
        )

    @property
    def _options(self) -> ReadOptions:
        return self.source.options

    def _lay_out(self, **layout: Any) -> None:
        self._read(importing.with_layout(self._options, **layout))

    def _read(self, options: ReadOptions) -> None:
        self._use(replace(self.source, options=options))

    def _use(self, source: Source) -> None:
        self.source = source
        name = source.test_file and Path(source.test_file).name
        self.test_file.setText(literal(f"Remove {name}") if name else "Choose…")
        self.ok.setEnabled(False)
        self._preview_job(glance=True)

    def _preview_job(self, glance: bool) -> None:
        work, source = self._work, self.source
        self._background.run(
            lambda progress: preview(source_for(work, source), progress, glance), self._show
        )

    def _show(self, found: Preview) -> None:
        first, self._preview = self._preview is None, found
        self._show_options(found)
        self.problem.say(found.error or "")
        self.ok.setEnabled(not found.error)
        self.lines.setPlainText("\n".join(found.lines))
        self.view.setVisible(bool(found.lines))
        self.view.set_value(int(found.frame is None and bool(found.lines)))
        self._views.setCurrentIndex(self.view.value)
        self.columns.empty_text = self.rows.empty_text = "Nothing could be read."
        frame, columns = found.frame, found.columns
        self.rows.fill([] if frame is None else importing.frame_columns(frame, columns))
        if columns:
            shown = importing.overview_columns(columns, found.whole)
            self.columns.fill(shown, [one.name for one in columns])
        self.notices.say([notice.text for notice in found.notices])
        self.question.say(importing.label_question(found))
        self.summary.setText(importing.summary(found))
        if first:
            self.columns.select([one.name for one in columns[:1]])
            self.ok.setFocus(Qt.FocusReason.OtherFocusReason)
        self._show_selected()
        if not found.whole:
            self._preview_job(glance=False)

    def _show_options(self, found: Preview) -> None:
        options = found.options
        self._fields[self.sheet].setVisible(len(found.sheets) > 1)
        for field in (self.separator, self.decimal):
            self._fields[field].setVisible(bool(found.lines))
        self._fields[self.header].setVisible(bool(found.lines or found.sheets))
        self.sheet.offer({name: name for name in found.sheets}, options.sheet)
        own = {options.separator: options.separator} if options.separator else {}
        self.separator.offer(importing.SEPARATORS | own | importing.SEPARATORS, options.separator)
        self.decimal.set_value(options.decimal)
        with QSignalBlocker(self.header):
            self.header.setValue(options.header_row or 0)
        if found.columns:
            self.label.offer({None: "No label"} | {one.name: one.name for one in found.columns})
            self.label.set_value(importing.label_of(found.columns))

    def _selected(self) -> list[str]:
        return self.columns.selected_keys.tolist()

    def _show_selected(self) -> None:
        names = self._selected()
        for choice in (self.kind, self.role):
            choice.setEnabled(bool(names))
        for one in self._preview.columns if self._preview else ():
            if [one.name] == names[:1]:
                self.kind.set_value(one.kind)
                self.role.set_value(one.role)
        codes = importing.codes_text(self._preview, names[0]) if self._preview and names else None
        self.unknown.setEnabled(codes is not None)
        self.unknown.setText(codes or "")

    def _set_unknown(self) -> None:
        if self.unknown.isModified():
            self.unknown.setModified(False)
            names, text = self._selected(), self.unknown.text()
            try:
                self._read(importing.with_unknown(self._options, names, text))
            except DomconError as error:
                self.problem.say(str(error))

    def _confirmed(self) -> Source:
        """Opening the table after the question about its label answers it."""
        if self._preview is None or not importing.label_question(self._preview):
            return self.source
        return replace(self.source, options=importing.with_label(self._options, self.label.value))

    def _set_kind(self) -> None:
        self._read(importing.with_kind(self._options, self._selected(), self.kind.value))

    def _set_role(self) -> None:
        names, role = self._selected(), self.role.value
        self._read(importing.with_role(self._options, names, role, self.label.value))

    def _toggle_test_file(self) -> None:
        if self.source.test_file:
            self._use(replace(self.source, test_file=None))
        elif path := dialogs.file_to_open(self, "Test rows", dialogs.TABLES):
            self._use(replace(self.source, test_file=str(path)))
