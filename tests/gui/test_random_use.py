"""A seeded user who never waits: no crash, nothing stale shown as current, no verdict lost."""

import random

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractScrollArea, QApplication

from domcon_app.gui.kit.plot import Canvas
from domcon_app.gui.kit.table import Table
from domcon_app.gui.pages import PAGES
from tests.gui.driving import LEFT, command, menu_action, settle

STEPS = 60


class User:
    def __init__(self, open_window, work, answers, path, seed):
        self.open_window, self.answers, self.path = open_window, answers, path
        self.window, self.random = open_window(work), random.Random(seed)
        self.past, self.future, self.verdicts = [], [], {}

    @property
    def session(self):
        return self.window.session

    def trigger(self, text):
        menu_action(self.window, text).trigger()

    def step_taken(self, study):
        if study != self.session.study:
            self.past.append(dict(self.verdicts))
            self.future.clear()

    def visit(self):
        QTest.mouseClick(self.window.rail.buttons[self.random.choice(list(PAGES))], LEFT)

    def point(self):
        areas = self.window.frame.findChildren(QAbstractScrollArea)
        if shown := [one for one in areas if isinstance(one, Table | Canvas) and one.isVisible()]:
            view = self.random.choice(shown).viewport()
            place = QPoint(*(self.random.randrange(side + 1) for side in view.size().toTuple()))
            before = self.session.study
            QTest.mouseClick(view, LEFT, pos=place)
            assert self.session.study == before

    def run(self):
        QTest.mouseClick(self.window.rail.run, LEFT)

    def cancel(self):
        self.trigger("Cancel")

    def wait(self):
        settle()

    def judge(self):
        entry = self.random.choice(self.session.work.theory.entries)
        verdict, before = self.random.choice(("accepted", "rejected")), self.session.study
        self.session.edit("Judge", before.ruled([entry], verdict))
        self.step_taken(before)
        self.verdicts[entry.rule.id] = verdict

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
        self.answers[:] = [self.path]
        self.trigger("Save as")
        settle()
        self.judge()
        self.run()
        self.answers[:] = ["Save"]
        self.window.frame.close()
        settle()
        assert not self.window.frame.isVisible()
        self.window, self.past, self.future = self.open_window(), [], []
        self.answers[:] = [self.path]
        command(self.window, "Open a project")

    def check(self):
        for _ in range(3):
            QApplication.processEvents()
        window, work = self.window, self.session.work
        given = {e.rule.id: e.verdict for e in work.theory.entries if e.verdict != "open"}
        assert given == self.verdicts
        assert not window.message.text
        page = window.page(window.current)
        if page.work.study != work.study and not page.empty.isVisible():
            assert page.banner.isVisible()
        if work.audit is not None:
            assert set(work.audit.arena.theory.enforced) == set(work.theory.enforced)
        else:
            assert not menu_action(window, "Results as JSON").isEnabled()


@pytest.mark.parametrize("seed", [1])
def test_random_use(open_window, audited, answers, tmp_path, seed):
    work = audited.changed(attacks=("pgd",), sweep=False)
    user = User(open_window, work, answers, tmp_path / "work.domcon", seed)
    weights = {
        "visit": 5,
        "point": 8,
        "run": 2,
        "cancel": 1,
        "wait": 2,
        "judge": 3,
        "undo": 2,
        "redo": 1,
    }
    acts = user.random.choices(list(weights), list(weights.values()), k=STEPS)
    acts.insert(STEPS // 2, "reopen")
    for act in acts:
        getattr(user, act)()
        user.check()
