"""Remakes docs/images by following the tutorial in the real window: python -m docs.screenshots"""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PySide6.QtCore import QSettings
from PySide6.QtGui import QImage

from domcon_app.data.flows import generate_flows
from domcon_app.gui.app import start
from domcon_app.gui.kit import dialogs
from domcon_app.gui.theme import theme
from domcon_app.gui.window import MainWindow
from tests.gui.driving import (
    SCREEN,
    cells,
    click_row,
    command,
    dialog_of,
    keys,
    press,
    settle,
    type_into,
)

IMAGES = Path(__file__).with_name("images")
MOST_BYTES = 150_000
TRUE_RULE = "if service not in {dns, echo, ntp} then protocol = tcp"
CHANCE_RULE = "if packets_in <= 13 and retransmits = 0 then packets_out <= 35"
FIXED = "protocol, service, retransmits, error_rate"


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


def shoot(window: MainWindow, name: str) -> None:
    settle()
    assert not window.message.text, window.message.text
    # It may name a file by its whole path.
    window.status.say("")
    path = IMAGES / f"{name}.png"
    assert in_256_colours(window.frame.grab().toImage()).save(str(path), quality=0)
    assert path.stat().st_size < MOST_BYTES, f"{path.name} is too large"


def audit_rules(window: MainWindow) -> None:
    press(window.rail, "Rules")
    table = window.page("rules").listing.table
    ids = dict(zip(cells(table, "Rule"), table.shown_keys, strict=True))
    click_row(table, table.shown_keys[0], column=1)
    keys(window, "A")
    keys(window, "A")
    assert table.selected_keys.tolist() == [ids[TRUE_RULE]]
    shoot(window, "rules")
    keys(window, "A")
    click_row(table, ids[CHANCE_RULE], column=1)
    keys(window, "R")
    keys(window, "Esc")


def set_threat(window: MainWindow) -> None:
    press(window.rail, "Robustness")
    press(window.frame, "Threat")
    search = window.page("robustness").threat.limits.search
    type_into(search, FIXED)
    keys(window, "Space")
    search.clear()
    shoot(window, "threat")
    press(window.rail, "Run audit")


def export(window: MainWindow, folder: Path) -> None:
    def answer(parent: object, title: str, name: str, kinds: dict[str, str]) -> Path:
        return (folder / name).with_suffix(min(kinds))

    with patch.object(dialogs, "file_to_save", answer):
        command(window, "Report as HTML")
        command(window, "Rules as SQL")
        press(dialog_of(window), "Export…")
        keys(window, "Ctrl+S")


def check_later_file(window: MainWindow, folder: Path) -> None:
    """New flows, in whose last quarter ssh runs over udp."""
    flows = generate_flows(4000, seed=1).drop(columns="label")
    flows.loc[(flows.index >= 3000) & (flows["service"] == "ssh"), "protocol"] = "udp"
    flows.to_csv(folder / "later.csv", index=False)
    press(window.rail, "Monitor")
    with patch.object(dialogs, "files_to_open", return_value=[folder / "later.csv"]):
        press(window.frame, "Check a table…")
    shoot(window, "monitor")


def follow_tutorial(folder: Path) -> None:
    window = open_window(folder)
    shoot(window, "start")
    press(window.frame, "Network flows (synthetic)")
    shoot(window, "data")
    press(window.rail, "Run audit")
    shoot(window, "robustness")
    audit_rules(window)
    set_threat(window)
    press(window.rail, "Examples")
    shoot(window, "examples")
    export(window, folder)
    check_later_file(window, folder)
    window.frame.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        follow_tutorial(Path(scratch))
