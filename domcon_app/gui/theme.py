"""Light and dark: the colours, the style sheet and the icons."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QIcon,
    QIconEngine,
    QPainter,
    QPalette,
    QPixmap,
)
from PySide6.QtWidgets import QApplication

from domcon_app.common.files import resource

MODES = ("system", "light", "dark")


@dataclass(frozen=True)
class Colours:
    window: str
    card: str
    raised: str
    line: str
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    selection: str
    good: str
    warning: str
    bad: str
    series: tuple[str, ...]
    """After Okabe and Ito: they stay apart under every common colour blindness."""


LIGHT = Colours(
    window="#f3f5f8",
    card="#ffffff",
    raised="#e9edf3",
    line="#dbe0e8",
    text="#1b2330",
    muted="#596577",
    faint="#a3acba",
    accent="#1f63c6",
    on_accent="#ffffff",
    selection="#dce9fb",
    good="#007a5a",
    warning="#966000",
    bad="#bd4500",
    series=("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7a68b8", "#77808c"),
)
DARK = Colours(
    window="#14171d",
    card="#1d2129",
    raised="#292f3a",
    line="#333a47",
    text="#e6eaf0",
    muted="#9ea9ba",
    faint="#606b7c",
    accent="#72acff",
    on_accent="#0d1a2d",
    selection="#263c5c",
    good="#45c9a0",
    warning="#ebb84f",
    bad="#ff8f5a",
    series=("#56b4e9", "#f0b030", "#2fbf95", "#dd8fba", "#f07830", "#3d85d6", "#a999e6", "#a5aebb"),
)

_ROLES = {
    "window": ("Window",),
    "card": ("Base", "Button", "ToolTipBase", "Light"),
    "raised": ("AlternateBase", "Midlight"),
    "line": ("Mid", "Dark"),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText", "HighlightedText"),
    "muted": ("PlaceholderText",),
    "accent": ("Link", "Accent"),
    "selection": ("Highlight",),
}
_TINTED = ("accent", "good", "warning", "bad", "muted")


class Theme(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.mode = ""
        self.colours = LIGHT
        QApplication.setStyle("Fusion")
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def apply(self, mode: str) -> None:
        system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.mode = mode
        self.colours = DARK if mode == "dark" or (mode != "light" and system_dark) else LIGHT
        named = {name: value for name, value in asdict(self.colours).items() if name != "series"}
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.setPalette(self._palette())
        tints = {f"{name}_tint": tint(name).name() for name in _TINTED}
        size = app.font().pointSizeF()
        sizes = {"small": 0.92, "heading": 1.1, "title": 1.55, "figure": 2.0}
        points = {name: f"{size * scale:.1f}pt" for name, scale in sizes.items()}
        sheet = Template(resource("style.qss").read_text(encoding="utf-8"))
        app.setStyleSheet(
            sheet.substitute(named | tints | points, icons=resource("icons").as_posix())
        )
        self.changed.emit()

    def _palette(self) -> QPalette:
        palette = QPalette(colour("card"), colour("window"))
        for name, roles in _ROLES.items():
            for role in roles:
                palette.setColor(QPalette.ColorRole[role], colour(name))
        for role in _ROLES["text"]:
            palette.setColor(
                QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], colour("faint")
            )
        return palette

    def _follow_system(self) -> None:
        self.apply(self.mode)


@cache
def theme() -> Theme:
    return Theme()


def colour(name: str | int, alpha: float = 1.0) -> QColor:
    """A field of `Colours` by name, or a series' colour by number."""
    colours = theme().colours
    series = colours.series
    found = QColor(getattr(colours, name) if isinstance(name, str) else series[name % len(series)])
    found.setAlphaF(alpha)
    return found


def tint(name: str | int, strength: float = 0.13) -> QColor:
    """A colour mixed into that of a card."""
    card, full = colour("card"), colour(name)
    pairs = zip(card.getRgb(), full.getRgb(), strict=True)  # type: ignore[call-overload]
    return QColor(*(round(back + strength * (front - back)) for back, front in pairs))


@cache
def _icon_font() -> tuple[str, dict[str, str]]:
    """QtAwesome's copy of the font. Importing it would load twelve, and install them on Windows."""
    package = find_spec("qtawesome")
    assert package is not None and package.origin is not None
    fonts = Path(package.origin).with_name("fonts")
    font, codes = (next(fonts.glob(f"materialdesignicons6*.{kind}")) for kind in ("ttf", "json"))
    families = QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFont(str(font)))
    return families[0], json.loads(codes.read_bytes())


class _Letter(QIconEngine):
    """A letter of the icon font, coloured as it is painted."""

    def __init__(self, letter: str, tone: str) -> None:
        super().__init__()
        self._letter, self._tone = letter, tone

    def clone(self) -> QIconEngine:
        return _Letter(self._letter, self._tone)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        font = QFont(_icon_font()[0])
        font.setPixelSize(max(1, round(0.9 * rect.height())))
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        painter.save()
        painter.setFont(font)
        painter.setPen(colour("faint" if mode == QIcon.Mode.Disabled else self._tone))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, self._letter)
        painter.restore()

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, pixmap.rect(), mode, state)
        return pixmap


@cache
def icon(name: str, tone: str = "muted") -> QIcon:
    """A Material Design icon, such as "play". It follows the theme."""
    return QIcon(_Letter(chr(int(_icon_font()[1][name], 16)), tone))


def app_icon() -> QIcon:
    return QIcon(str(resource("icons/domcon.svg")))
