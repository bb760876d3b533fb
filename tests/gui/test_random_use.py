"""A seeded user who never waits: no crash, nothing stale shown as current, no verdict lost."""

import random
import time
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog

from domcon_app.data.flows import generate_flows
from domcon_app.formats.theory_file import save_theory
from domcon_app.gui.jobs import Worker
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import Choice
from domcon_app.gui.kit.plot import Canvas
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.pages import PAGES
from domcon_app.study import stages
from domcon_app.views.robustness.result import robust_headline
from tests.gui.driving import LEFT, command, menu_action, settle

STEPS_A_PAGE = 16
ACTS = {"press": 9, "point": 6, "pick": 2, "judge": 2, "run": 2, "cancel": 1, "undo": 3, "redo": 1}
PATIENCE_SECONDS = 0.05


def verdicts(study):
    return {one.rule.id: one.verdict for one in study.rulings if one.verdict != "open"}


class User:
    def __init__(self, open_window, work, folder, seed):
        self.open_window, self.folder, self.random = open_window, folder, random.Random(seed)
        self.begin(work)
        self.verdicts = {}

    def begin(self, work=None):
        self.window, self.past, self.future = self.open_window(work), [], []
        self.session = self.window.session
        for name in PAGES:
            self.window.page(name)

    def files(self, dialog):
        names = {
            "Save the project": "work.domcon",
            "Open": "work.domcon",
            "Check a table": "later.csv",
            "Compare with a theory": "earlier.json",
        }
        return [self.folder / names[title]] if (title := dialog.windowTitle()) in names else []

    @property
    def page(self):
        return self.window.page(self.window.current)

    def any(self, kind):
        usable = [
            one for one in self.page.findChildren(kind) if one.isVisible() and one.isEnabled()
        ]
        return self.random.choice(usable) if usable else None

    def trigger(self, text):
        menu_action(self.window, text).trigger()

    def visit(self, name):
        QTest.mouseClick(self.window.rail.buttons[name], LEFT)

    def press(self):
        if button := self.any(QAbstractButton):
            button.click()
        for dialog in self.window.frame.findChildren(QDialog):
            if dialog.isVisible():
                self.linger()
                if self.random.random() < 0.7:
                    dialog.ok.click()
                dialog.reject()
        if self.window.current == "rules":
            self.gave(verdicts(self.session.study))

    def point(self):
        if area := self.any(self.random.choice((TableView, Canvas))):
            view = area.viewport()
            place = QPoint(*(self.random.randrange(side + 1) for side in view.size().toTuple()))
            QTest.mouseClick(view, LEFT, pos=place)

    def pick(self):
        if choice := self.any(Choice):
            QTest.keyClick(choice, self.random.choice((Qt.Key.Key_Up, Qt.Key.Key_Down)))

    def judge(self):
        entry = self.random.choice(self.session.latest(stages.LEARNED).enforced.entries)
        verdict = self.random.choice(("accepted", "rejected"))
        self.session.edit("Judge", self.session.study.ruled([entry], verdict))
        self.gave(self.verdicts | {entry.rule.id: verdict})

    def gave(self, given):
        """Each new step of the history can be undone to the verdicts as they were."""
        if steps := len(self.session.history.past) - len(self.past):
            self.past, self.future = self.past + steps * [self.verdicts], []
        self.verdicts = given

    def run(self):
        QTest.mouseClick(self.window.rail.run, LEFT)

    def cancel(self):
        self.trigger("Cancel")

    def undo(self):
        self.trigger("Undo")
        if self.past:
            self.future.append(self.verdicts)
            self.verdicts = self.past.pop()

    def redo(self):
        self.trigger("Redo")
        if self.future:
            self.past.append(self.verdicts)
            self.verdicts = self.future.pop()

    def reopen(self):
        self.session.change("Another seed", seed=self.session.study.seed + 1)
        self.run()
        self.window.frame.close()
        settle()
        assert not self.window.frame.isVisible()
        self.begin()
        command(self.window, "Open a project")

    def linger(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while Worker.running and time.monotonic() < deadline:
            time.sleep(0.005)
            QApplication.processEvents()
        # A job may end at any turn of the loop, and the page catches up at the next.
        while True:
            QApplication.processEvents()
            if not self.page._timer.isActive():
                return

    def check(self):
        self.linger()
        self.gave(self.verdicts)
        window, work, page = self.window, self.session.work, self.page
        assert verdicts(work.study) == self.verdicts
        for entry in work.theory.entries if work.theory else ():
            assert entry.verdict == self.verdicts.get(entry.rule.id, "open")
        assert menu_action(window, "Results as JSON").isEnabled() == (work.audit is not None)
        if work.audit is None:
            assert "Robust accuracy" not in window.status.text.text()
        else:
            assert set(work.audit.arena.theory.enforced) == set(work.theory.enforced)
        if page.banner.isVisible() or page.empty.isVisible():
            return
        if window.current != "robustness":
            assert page.work.study == work.study
        elif page.result.isVisible():
            assert page.result.stats["robust"].figure.text() == robust_headline(work.audit)[0]


@pytest.mark.parametrize("seed", [1])
def test_random_use(open_window, audited, monkeypatch, tmp_path, seed):
    compare = replace(audited.study.compare, models=("mlp",), attacks=("fgsm", "pgd"), rows=20)
    work = audited.changed(attacks=("pgd",), sweep=False, compare=compare)
    work.run(stages.AUDIT, stages.COMPARISON)
    generate_flows().head(300).to_csv(tmp_path / "later.csv", index=False)
    save_theory(work.theory, tmp_path / "earlier.json")
    user = User(open_window, work, tmp_path, seed)
    monkeypatch.setattr(dialogs, "_chosen", user.files)
    monkeypatch.setattr(dialogs, "choose", lambda parent, question, detail, first, *more: first)

    places = user.random.sample(list(PAGES), len(PAGES))
    for place in places:
        for act in user.random.choices(list(ACTS), list(ACTS.values()), k=STEPS_A_PAGE):
            user.visit(place)
            getattr(user, act)()
            user.check()
        if place == places[2]:
            user.reopen()
            user.check()
    user.cancel()
    settle()
    user.check()
