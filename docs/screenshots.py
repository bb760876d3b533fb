"""Remakes docs/images by following the tutorial in the real window.

python -m docs.screenshots UNSW_NB15_testing-set.csv
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from PySide6.QtCore import QSettings
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QWidget

from domcon_app.gui.app import start
from domcon_app.gui.kit import dialogs
from domcon_app.gui.theme import theme
from domcon_app.gui.window import MainWindow
from tests.gui.driving import (
    LEFT,
    SCREEN,
    click_row,
    command,
    dialog_of,
    find_button,
    keys,
    pick,
    press,
    settle,
    type_into,
)

IMAGES = Path(__file__).with_name("images")
MOST_BYTES = 150_000
PATIENCE_SECONDS = 1200


def open_window(folder: Path) -> MainWindow:
    """With settings of its own, so that nobody's recent files are in view."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    window = start(None)[1]
    theme().apply("light")
    window.frame.resize(*SCREEN)
    settle()
    return window


def in_256_colours(image: QImage) -> QImage:
    """For a third of the size. Each colour added is the one that is most missed so far."""
    image = image.convertToFormat(QImage.Format.Format_ARGB32)
    colours, counts = np.unique(np.frombuffer(image.constBits(), np.uint32), return_counts=True)
    channels = colours.view(np.uint8).reshape(-1, 4).astype(float)
    errors, palette = np.full(len(colours), 1e6), []
    for _ in range(256):
        best = np.argmax(counts * errors)
        palette.append(int(colours[best]))
        errors = np.minimum(errors, ((channels - channels[best]) ** 2).sum(axis=1))
    return image.convertToFormat(QImage.Format.Format_Indexed8, palette)


class Tutorial:
    """Each step is one of the tutorial's, done with the mouse and the keys."""

    def __init__(self, table: Path, folder: Path, images: Path) -> None:
        self.table, self.folder, self.images = table, folder, images
        self.window = open_window(folder)
        self.frame = self.window.frame

    def shoot(self, name: str) -> None:
        settle(PATIENCE_SECONDS)
        # The map shades its ground once it has come to rest.
        QTest.qWait(300)
        settle()
        assert self.frame.size().toTuple() == SCREEN, "a page does not fit"
        assert not self.window.message.text, self.window.message.text
        # It may name a file by its whole path.
        self.window.status.say("")
        path = self.images / f"{name}.png"
        assert in_256_colours(self.frame.grab().toImage()).save(str(path), quality=0)
        assert path.stat().st_size < MOST_BYTES, f"{path.name} is too large"

    def wait_for(self, parent: QWidget, text: str) -> None:
        QTest.mouseClick(find_button(parent, text), LEFT)
        settle(PATIENCE_SECONDS)

    def open_table(self) -> None:
        self.shoot("start")
        with patch.object(dialogs, "files_to_open", return_value=[self.table]):
            press(self.frame, "Open a table…")
        press(dialog_of(self.window), "Open")
        self.window.session.select(feature="sbytes")
        self.shoot("data")
        keys(self.window, "Esc")

    def state_threat(self) -> None:
        press(self.window.rail, "Robustness")
        press(self.frame, "Choose what the attacker may change")
        tab = self.window.page("robustness").threat
        self.wait_for(self.frame, "Find derived features")
        type_into(tab.limits.search, "dur, spkts, sbytes")
        press(self.frame, "Lock all the others")
        press(self.frame, "Up only")
        for name, most in (("dur", "10"), ("spkts", "200"), ("sbytes", "20000")):
            click_row(tab.limits.table, name, column=1)
            type_into(tab.limits.fields["change_text"], most)
        type_into(tab.limits.search, "smean")
        type_into(tab.limits.fields["low"], "24")
        type_into(tab.limits.fields["high"], "1500")
        tab.limits.search.clear()
        tab.limits.table.scrollToTop()
        press(self.frame, "Name classes…")
        dialog = dialog_of(self.window)
        for field, name in zip(dialog.findChildren(QLineEdit), ("normal", "attack"), strict=True):
            QTest.keyClicks(field, name)
        press(dialog, "Set")
        pick(tab.goal.source, "attack")
        pick(tab.goal.target, "normal")
        self.shoot("threat")

    def audit(self) -> None:
        self.wait_for(self.window.rail, "Run audit")
        self.shoot("robustness")

    def name_evasion(self) -> None:
        press(self.window.rail, "Examples")
        self.shoot("examples")
        page = self.window.page("examples")
        pick(page.by, "By attack_cat")
        press(self.frame, "Recipe 1")
        self.shoot("recipe")

    def find_remedy(self) -> None:
        self.wait_for(self.frame, "What should I fix?")
        keys(self.window, "Esc")
        self.wait_for(self.frame, "Apply remedy 1")
        press(self.frame, "Undo")
        self.shoot("remedies")

    def review_rules(self) -> None:
        press(self.window.rail, "Rules")
        table = self.window.page("rules").listing.table
        click_row(table, table.shown_keys[0], column=1)
        self.shoot("rules")
        keys(self.window, "Esc")

    def export(self) -> None:
        def answer(
            parent: object, title: str, name: str, kinds: dict[str, str], *_: object
        ) -> Path:
            return (self.folder / name).with_suffix(min(kinds))

        with patch.object(dialogs, "file_to_save", answer):
            command(self.window, "Report as HTML")
            command(self.window, "Rules as SQL")
            press(dialog_of(self.window), "Export…")
            keys(self.window, "Ctrl+S")

    def check_later_file(self) -> None:
        """Flows in whose last quarter a faulty collector has doubled the bytes."""
        flows = pd.read_csv(self.table).sample(4000, random_state=0, ignore_index=True)
        flows.loc[3000:, "sbytes"] *= 2
        flows.drop(columns="label").to_csv(self.folder / "later.csv", index=False)
        press(self.window.rail, "Monitor")
        with patch.object(dialogs, "files_to_open", return_value=[self.folder / "later.csv"]):
            press(self.frame, "Check a table…")
        self.shoot("monitor")

    def follow(self) -> None:
        steps = (self.open_table, self.state_threat, self.audit, self.name_evasion)
        for step in (
            *steps,
            self.find_remedy,
            self.review_rules,
            self.export,
            self.check_later_file,
        ):
            began = time.process_time()
            step()
            print(f"{step.__name__}: {time.process_time() - began:.0f} s", flush=True)
        self.frame.may_close = lambda: True
        self.frame.close()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        Tutorial(Path(sys.argv[1]), Path(scratch), IMAGES).follow()
