"""The menu bar. Each command says when it can be used."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QSettings, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QStackedWidget, QWidget

from domcon_app.gui import auditing
from domcon_app.gui.documents import PROJECTS, THEORIES, Documents
from domcon_app.gui.exporting import ALL_OUTPUTS, export_output, export_rules
from domcon_app.gui.frame import Frame
from domcon_app.gui.help import TOPICS, HelpDialog
from domcon_app.gui.kit.controls import SearchBox, finish_typing
from domcon_app.gui.kit.text import literal
from domcon_app.gui.rail import PLACES, Rail
from domcon_app.gui.theme import MODES, theme
from domcon_app.study import stages
from domcon_app.study.results import Stage

Condition = Callable[[], object]


class Menus(QObject):
    def __init__(
        self,
        frame: Frame,
        rail: Rail,
        pages: QStackedWidget,
        documents: Documents,
        enter: Callable[[str], object],
    ) -> None:
        """`enter` goes to a page by its name, and gives it the focus."""
        super().__init__(frame)
        self._frame, self._rail, self._pages, self._enter = frame, rail, pages, enter
        self._documents, self._session = documents, documents.session
        self._conditions: dict[QAction, Condition] = {}
        bar = frame.menuBar()
        self._file(bar.addMenu("&File"))
        self._edit(bar.addMenu("&Edit"))
        self._view(bar.addMenu("&View"))
        self._audit(bar.addMenu("&Audit"))
        self._help(bar.addMenu("&Help"))
        self._session.changed.connect(self._update)
        self._session.jobs.changed.connect(self._update)
        self._update()

    def _add(
        self,
        menu: QMenu,
        text: str,
        command: Callable[[], object],
        *keys: str,
        when: Condition | None = None,
    ) -> QAction:
        action = menu.addAction(text)
        action.setShortcuts([QKeySequence(one) for one in keys])
        action.triggered.connect(finish_typing)
        action.triggered.connect(lambda: command())
        if when is not None:
            self._conditions[action] = when
        return action

    def _can_run(self) -> bool:
        return self._session.can_run

    def _has_source(self) -> bool:
        return self._session.study.source is not None

    def _has_work(self) -> bool:
        return self._has_source() or self._session.study.given_theory is not None

    def _is_current(self, stage: Stage) -> bool:
        return self._session.work.get(stage) is not None

    def _file(self, menu: QMenu) -> None:
        add, documents = partial(self._add, menu), self._documents
        add("&Open a table…", documents.ask_for_table, "Ctrl+O")
        add("Open a &project…", partial(documents.ask_for_saved, PROJECTS), "Ctrl+Shift+O")
        add("Open a &theory…", partial(documents.ask_for_saved, THEORIES))
        add("Open a &model…", documents.ask_for_model, when=self._has_source)
        self._recent = menu.addMenu("Open &recent")
        menu.aboutToShow.connect(self._list_recent)
        menu.addSeparator()
        add("Use a separate test &file…", documents.ask_for_test_file, when=self._has_source)
        add("Change &how the table is read…", documents.reread, when=self._has_source)
        menu.addSeparator()
        add("&Save", documents.save, "Ctrl+S", when=self._has_work)
        add("Save &as…", documents.save_as, "Ctrl+Shift+S", when=self._has_work)
        self._export(menu.addMenu("&Export"))
        menu.addSeparator()
        add("&Close the project", documents.close_project, "Ctrl+W", when=self._has_work)
        add("&Quit", self._frame.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _export(self, menu: QMenu) -> None:
        add, session = partial(self._add, menu), self._session
        has_rules = partial(self._is_current, stages.LEARNED)
        rules = partial(export_rules, session, self._frame)
        add("Rules as SQL, Python and more…", rules, "Ctrl+E", when=has_rules)
        for output in ALL_OUTPUTS:
            save = partial(export_output, session, self._frame, output)
            add(f"{output.title}…", save, when=partial(self._is_current, output.needs))
        menu.addSeparator()
        run = partial(session.ask, "audit")
        self._why = add("Run the audit to make these available", run, when=self._can_run)

    def _list_recent(self) -> None:
        documents = self._documents
        self._recent.clear()
        for path in documents.recent():
            self._add(self._recent, literal(str(path)), partial(documents.open, [path]))
        self._recent.setEnabled(not self._recent.isEmpty())

    def _edit(self, menu: QMenu) -> None:
        add, session = partial(self._add, menu), self._session
        self._undo = add("&Undo", session.undo, "Ctrl+Z", when=lambda: session.history.past)
        self._redo = add(
            "&Redo", session.redo, "Ctrl+Shift+Z", "Ctrl+Y", when=lambda: session.history.future
        )
        menu.addSeparator()
        # These keys belong to the widget with the focus; the menu only shows them.
        add("&Copy\tCtrl+C", partial(_tell_focused, "copy"))
        add("Select &all\tCtrl+A", partial(_tell_focused, "selectAll"))
        add("Select &nothing\tEsc", session.clear_selection)
        add("&Find", self._find, "Ctrl+F")

    def _view(self, menu: QMenu) -> None:
        for number, (name, place) in enumerate(PLACES.items()):
            self._add(menu, place.title, partial(self._enter, name), f"Ctrl+{number}")
        self._add(menu, "&Switch between rail and page", self._switch_focus, "F6")
        menu.addSeparator()
        themes, group = menu.addMenu("&Theme"), QActionGroup(self)
        for mode in MODES:
            action = self._add(themes, f"&{mode.title()}", partial(_use_theme, mode))
            action.setCheckable(True)
            action.setChecked(mode == theme().mode)
            group.addAction(action)

    def _audit(self, menu: QMenu) -> None:
        add, session = partial(self._add, menu), self._session
        run = partial(session.ask, "audit")
        add("&Run audit", run, "Ctrl+R", "F5", when=self._can_run)
        add("&Learn rules from the table", partial(auditing.learn, session), when=self._can_run)
        add("&Cancel", session.jobs.cancel, "Ctrl+.", when=lambda: session.jobs.busy)
        menu.addSeparator()
        paper = partial(auditing.use_paper_settings, session)
        add("Use the &paper's settings", paper, when=self._has_source)
        seed = partial(auditing.ask_for_seed, session, self._frame)
        add("Random &seed…", seed, when=self._has_source)

    def _help(self, menu: QMenu) -> None:
        for number, topic in enumerate(TOPICS):
            keys = () if number else ("F1",)
            self._add(menu, topic, partial(self._show_help, topic), *keys)

    def _show_help(self, topic: str) -> None:
        HelpDialog(self._frame, topic).show()

    def _update(self) -> None:
        for action, condition in self._conditions.items():
            action.setEnabled(bool(condition()))
        history = self._session.history
        for action, word, steps in (
            (self._undo, "&Undo", history.past),
            (self._redo, "&Redo", history.future),
        ):
            action.setText(f"{word}: {literal(steps[-1].name)}" if steps else word)
        self._why.setVisible(not self._is_current(stages.AUDIT))

    def _page(self) -> QWidget:
        return self._pages.currentWidget() or self._pages

    def _find(self) -> None:
        for box in self._page().findChildren(SearchBox):
            if box.isVisible():
                box.setFocus()
                box.selectAll()
                return

    def _switch_focus(self) -> None:
        page, reason = self._page(), Qt.FocusReason.TabFocusReason
        candidates = page.focusProxy(), *page.findChildren(QWidget)
        if page.isAncestorOf(QApplication.focusWidget() or self._rail):
            next(one for one in self._rail.buttons.values() if one.isChecked()).setFocus(reason)
        elif stops := [one for one in candidates if one is not None and _takes_tab(one)]:
            stops[0].setFocus(reason)


def _takes_tab(widget: QWidget) -> bool:
    tab = widget.focusPolicy() & Qt.FocusPolicy.TabFocus
    return bool(tab) and widget.isVisible() and widget.isEnabled()


def _tell_focused(method: str) -> None:
    if command := getattr(QApplication.focusWidget(), method, None):
        command()


def _use_theme(mode: str) -> None:
    QSettings().setValue("theme", mode)
    theme().apply(mode)
