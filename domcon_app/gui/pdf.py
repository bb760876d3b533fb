"""The report as PDF pages.

The report's blocks are cut into strips, and the strips fill the pages. Text is drawn as plain text
and charts as vectors. No widget is involved, so a worker thread may do it.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextLayout,
    QTextOption,
)
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from domcon_app.common.errors import DomconError
from domcon_app.common.files import refuse_overwrite, replacing
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.common.version import __version__
from domcon_app.common.wording import clipped
from domcon_app.formats.palette import colour, shade
from domcon_app.report import blocks
from domcon_app.report.charts import WIDTH, Chart, printable
from domcon_app.report.contents import MESSAGE, compose
from domcon_app.study.workspace import Workspace

# In hundredths of an inch, on A4, so that a chart's own width fills the page between the margins.
UNITS_AN_INCH, LEFT, TOP, HEIGHT = 100, 53, 50, 1055
BODY, SMALL, PAD = 13, 11, 6
FONT = "Arial"
# A table of up to this many rows is kept on one page.
SHORT_TABLE = 12


class PdfText:
    """Plain text, wrapped to a width."""

    def __init__(
        self,
        text: str,
        width: float = WIDTH,
        size: int = BODY,
        tone: str = "text",
        *,
        bold: bool = False,
        right: bool = False,
    ) -> None:
        font = QFont(FONT)
        font.setPixelSize(size)
        font.setBold(bold)
        # A ligature would be copied out of the PDF as one letter, and spoil a name or a command.
        font.setStyleStrategy(QFont.StyleStrategy.PreferNoShaping)
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        option = QTextOption(Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setUseDesignMetrics(True)
        self.layout, self.tone, self.height = QTextLayout(printable(text), font), tone, 0.0
        self.layout.setTextOption(option)
        self.layout.beginLayout()
        while text and (line := self.layout.createLine()).isValid():
            line.setLineWidth(width)
            line.setPosition(QPointF(0, self.height + 0.1 * size))
            self.height += 1.34 * size
        self.layout.endLayout()


@dataclass
class Strip:
    """What is never split between pages. Places are from its own top left corner."""

    height: float = 0.0
    words: list[tuple[float, float, PdfText]] = field(default_factory=list)
    fills: list[tuple[QRectF, str]] = field(default_factory=list)
    chart: Chart | None = None
    above: float = 0.0
    """The space before it, except at the top of a page."""
    sticky: bool = False
    """It stays on the page of the strip that follows."""
    header: "Strip | None" = None
    """Repeated above it at the top of a page."""

    def write(self, x: float, y: float, *texts: PdfText, below: float = 0.0) -> "Strip":
        for words in texts:
            self.words.append((x, y, words))
            y += words.height
        self.height = max(self.height, y + below)
        return self

    def fill(self, fill: str, x: float = 0.0, width: float = WIDTH) -> "Strip":
        self.fills.append((QRectF(x, 0, width, self.height), fill))
        return self

    def underline(self, tone: str) -> "Strip":
        self.fills.append((QRectF(0, self.height - 0.7, WIDTH, 0.7), colour(tone)))
        return self

    def draw(self, painter: QPainter, top: float) -> None:
        painter.save()
        painter.translate(LEFT, top)
        for area, fill in self.fills:
            painter.fillRect(area, QColor(fill))
        if self.chart is not None:
            area = QRectF(0, 0, self.chart.width, self.chart.height)
            QSvgRenderer(self.chart.svg(FONT).encode()).render(painter, area)
        for x, y, words in self.words:
            painter.setPen(QColor(colour(words.tone)))
            words.layout.draw(painter, QPointF(x, y))
        painter.restore()


def write_pdf(work: Workspace, path: str | Path, progress: Progress = quiet) -> None:
    """It needs no screen, and starts Qt if nothing has."""
    refuse_overwrite(path, work.inputs)
    _start_qt()
    report = compose(work, part(progress, 0, 0.4))
    pages = [page for run in _runs(report, part(progress, 0.4, 0.6)) for page in _pages(run)]
    # QPdfWriter says nothing when a disk is full, so it writes to memory.
    memory = QBuffer()
    memory.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(memory)
    writer.setTitle(printable(report.title))
    writer.setCreator(f"domcon {__version__}")
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    painter = QPainter(writer)
    try:
        for number, page in enumerate(pages):
            progress(0.6 + 0.4 * number / len(pages), MESSAGE)
            if number:
                writer.newPage()
            painter.resetTransform()
            painter.scale(*[writer.resolution() / UNITS_AN_INCH] * 2)
            for top, strip in page:
                strip.draw(painter, TOP + top)
            _footer(report.title, f"{number + 1} of {len(pages)}").draw(painter, TOP + HEIGHT + 14)
    finally:
        painter.end()
    with replacing(path) as scratch:
        scratch.write_bytes(memory.data().data())


def _start_qt() -> None:
    if QApplication.instance() is None:
        # Windows and macOS need no screen, and have no fonts in Qt's offscreen mode.
        offscreen = sys.platform not in ("win32", "darwin")
        QApplication(["domcon", *("-platform", "offscreen") * offscreen])
    if not QFontDatabase.families():
        raise DomconError(
            "A PDF needs a font, and none is installed. Install Liberation or DejaVu."
        )


def _runs(report: blocks.Report, progress: Progress) -> list[list[Strip]]:
    """Each run starts a page: the summary, the sections, and the appendix."""
    title = Strip().write(
        0, 0, PdfText(report.title, size=25, bold=True), PdfText(report.subtitle, tone="muted")
    )
    runs = [[title, *(strip for block in report.summary for strip in _strips(block))], []]
    for number, section in enumerate(report.sections):
        if section.appendix:
            runs.append([])
        heading = PdfText(section.title, size=19, bold=True)
        strip = Strip(above=28, sticky=True).write(0, 0, heading, below=3)
        runs[-1].append(strip.underline("text"))
        for block in section.blocks:
            progress(number / len(report.sections), MESSAGE)
            runs[-1] += _strips(block)
    return runs


def _pages(strips: Sequence[Strip]) -> list[list[tuple[float, Strip]]]:
    groups: list[list[Strip]] = [[]]
    for strip in strips:
        groups[-1].append(strip)
        if not strip.sticky:
            groups.append([])
    pages: list[list[tuple[float, Strip]]] = [[]]
    top = 0.0
    for group in groups:
        whole = sum(strip.above + strip.height for strip in group)
        for strip in group:
            needed = whole if strip is group[0] and whole <= HEIGHT else strip.above + strip.height
            if pages[-1] and top + needed > HEIGHT:
                pages.append([(0.0, strip.header)] if strip.header else [])
                top = strip.header.height if strip.header else 0.0
            top += strip.above if pages[-1] else 0.0
            pages[-1].append((top, strip))
            top += strip.height
    return pages


def _footer(title: str, page: str) -> Strip:
    footer = Strip().write(0, 0, PdfText(clipped(title, 90), size=10, tone="muted"))
    return footer.write(0, 0, PdfText(page, size=10, tone="muted", right=True))


def _strips(block: blocks.Block) -> Iterator[Strip]:
    match block:
        case blocks.Heading(text):
            yield Strip(above=14, sticky=True).write(0, 0, PdfText(text, size=14, bold=True))
        case blocks.Text(text, small):
            words = PdfText(text, size=SMALL, tone="muted") if small else PdfText(text)
            yield Strip(above=6, sticky=not small).write(0, 0, words)
        case blocks.Bullets(items):
            for item in items:
                bullet = Strip(above=3).write(4, 0, PdfText("•"))
                yield bullet.write(16, 0, PdfText(item, WIDTH - 16))
        case blocks.Command(text):
            yield from _command(text)
        case blocks.Verdict(headline, text, tone):
            texts = PdfText(headline, WIDTH - 32, 19, tone, bold=True), PdfText(text, WIDTH - 32)
            strip = Strip(above=12).write(18, 10, *texts, below=11)
            yield strip.fill(colour(tone, 0.08)).fill(colour(tone), width=4)
        case blocks.Tiles(items):
            yield _tiles(items)
        case blocks.Picture(chart, caption):
            words = PdfText(caption, size=SMALL, tone="muted")
            yield Strip(chart=chart, above=5).write(0, chart.height + 3, words)
        case blocks.ReportTable():
            yield from _table(block)


def _command(text: str) -> Iterator[Strip]:
    """One that names hundreds of features may be longer than a page."""
    most = 2000
    lines = [line[at : at + most] for line in text.split("\n") for at in range(0, len(line), most)]
    for number, line in enumerate(lines, 1):
        first, words = number == 1, PdfText(line, WIDTH - 24, 12, bold=True)
        strip = Strip(above=6 * first).write(12, 9 * first, words, below=9 * (number == len(lines)))
        yield strip.fill(colour("wash"))


def _tiles(items: Sequence[tuple[str, str]]) -> Strip:
    strip, pitch = Strip(above=8), (WIDTH + 8) / len(items)
    for number, (figure, meaning) in enumerate(items):
        texts = PdfText(figure, pitch, 23, bold=True), PdfText(meaning, pitch - 26, SMALL, "muted")
        strip.write(number * pitch + 11, 5, *texts, below=7)
    for number in range(len(items)):
        strip.fill(colour("wash"), number * pitch, pitch - 8)
    return strip


def _table(table: blocks.ReportTable) -> Iterator[Strip]:
    widths = [WIDTH * share for share in table.widths]
    columns = list(zip(table.columns, accumulate(widths, initial=0.0), widths, strict=False))
    header = Strip(above=5, sticky=True)
    for column, x, width in columns if table.headed else ():
        title = PdfText(
            column.title, width - 2 * PAD, SMALL, "muted", bold=True, right=column.numbers
        )
        header.write(x + PAD, 3, title, below=3)
    yield header.underline("faint") if table.headed else header
    for number, row in enumerate(table.cells, 1):
        sticky = number < len(table.rows) <= SHORT_TABLE
        strip = Strip(sticky=sticky, header=header)
        for cell, (column, x, width) in zip(row, columns, strict=True):
            text = PdfText(cell.text, width - 2 * PAD, 12, cell.tone, right=column.numbers)
            note = PdfText(cell.note, width - 2 * PAD, SMALL, "muted", right=column.numbers)
            strip.write(x + PAD, 3, text, note, below=4)
        for cell, (_, x, width) in zip(row, columns, strict=True):
            if cell.share is not None:
                strip.fill(shade(cell.share), x, width)
        yield strip.underline("line")
