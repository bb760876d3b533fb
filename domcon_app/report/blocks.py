"""What a report is made of. All text is plain, so the HTML and the PDF say the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from domcon_app.common.wording import percent
from domcon_app.report.charts import Chart


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    small: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Verdict:
    headline: str
    text: str
    tone: str


@dataclass(frozen=True)
class Tiles:
    items: Sequence[tuple[str, str]]
    """Each a figure, and what it is."""


@dataclass(frozen=True)
class Picture:
    chart: Chart
    caption: str


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    """A smaller line beneath."""
    tone: str = "text"
    share: float | None = None
    """Shades the cell."""


@dataclass(frozen=True)
class ReportColumn:
    title: str
    weight: float = 1.0
    """Its width against the other columns'."""
    numbers: bool = True


@dataclass(frozen=True)
class ReportTable:
    columns: Sequence[ReportColumn]
    rows: Sequence[Sequence[str | Cell]]

    @property
    def widths(self) -> list[float]:
        total = sum(column.weight for column in self.columns)
        return [column.weight / total for column in self.columns]

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(one) if isinstance(one, str) else one for one in row] for row in self.rows]

    @property
    def headed(self) -> bool:
        return any(column.title for column in self.columns)


Block = Heading | Text | Bullets | Command | Verdict | Tiles | Picture | ReportTable


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    appendix: bool = False
    """On a screen it starts folded away."""


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    summary: Sequence[Block]
    """The first page."""
    sections: Sequence[Section]


def text_column(title: str, weight: float = 1.0) -> ReportColumn:
    return ReportColumn(title, weight, numbers=False)


def fact_table(facts: Mapping[str, str | Cell], weight: float) -> ReportTable:
    """With no header. Each fact is `weight` times as wide as its name."""
    return ReportTable((text_column(""), text_column("", weight)), list(facts.items()))


def shaded(share: float | None) -> Cell:
    return Cell("–") if share is None else Cell(percent(share), share=share)
