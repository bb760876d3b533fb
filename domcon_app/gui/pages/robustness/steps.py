"""The attacks, iteration by iteration: their curves, and the clause-satisfaction bars."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider

from domcon_app.common.wording import counted
from domcon_app.gui.kit.bars import Bar, BarsPlot
from domcon_app.gui.kit.controls import Choice, button
from domcon_app.gui.kit.layout import GAP, Card, Splitter, column, panel, row
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.text import Label, Line
from domcon_app.gui.pages.robustness.curves import curve_plots
from domcon_app.gui.pages.robustness.tab import Tab
from domcon_app.gui.theme import colour
from domcon_app.study import stages
from domcon_app.study.audit import Audit
from domcon_app.study.workspace import Workspace
from domcon_app.views.robustness.attacking import attack_tone
from domcon_app.views.robustness.result import ClauseBars, rules_on
from domcon_app.views.selection import Rows, Selection
from domcon_app.views.titles import attack_title


class StepsTab(Tab):
    _audit: Audit

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._background = page.background()
        self._counted: Audit | None = None
        self._shown: tuple[str, int] | None = None
        self.attack, self.iteration = Choice(tip="Attack"), QSlider(Qt.Orientation.Horizontal)
        self.iteration.setAccessibleName("Iteration")
        self._where = Label(tip="Iteration")
        self._where.setMinimumWidth(self.fontMetrics().horizontalAdvance("Iteration 000 of 000"))
        examples = button("Show these records", self._show_records, icon="arrow-right")
        title = Label("Attack", tone="muted")
        controls = row(title, self.attack, self._where, (self.iteration, 1), examples, gap=GAP)

        self.plots = curve_plots()
        self.bars = BarsPlot(
            "Rules kept, by feature (clause satisfaction)",
            "How many rules a feature's value satisfies in the attack's records, with 95%"
            " intervals. A value that satisfies many leaves the other features more freedom.",
        )
        self._about = Line(tone="muted")
        self.rules = button("Show its rules", self._show_rules, icon="arrow-right")
        curves = panel(column(*((Card("", plot), 1) for plot in self.plots), gap=GAP))
        bars = Card("", (self.bars, 1), row((self._about, 1), self.rules))
        below = Splitter("steps", (curves, 55), (bars, 45))
        self.setLayout(column(Card("", controls), (below, 1), gap=GAP))

        for plot in self.plots:
            plot.chosen.connect(self._choose)
            plot.stepped.connect(self._step)
        self.attack.chosen.connect(
            lambda name: self.session.select(attack=name, iteration=None, model=None)
        )
        self.iteration.valueChanged.connect(self._slid)
        self.bars.chosen.connect(self._bar_chosen)
        self.bars.opened.connect(self.rules.click)

    def refresh(self, work: Workspace) -> None:
        if work.audit is not self._counted:
            self._counted = work.audit
            self.bars.draw([], 1, "Counting…")
        self._audit, self._shown = work.result(stages.AUDIT), None
        self.attack.offer({name: attack_title(name) for name in self._audit.results})

    def reselect(self, selection: Selection) -> None:
        audit, feature = self._audit, selection.feature
        self.attack.set_value(selection.attack)
        name = self.attack.value
        iteration = audit.results[name].at(selection.iteration).iteration
        if (name, iteration) != self._shown:
            self._show(name, iteration)
        self.bars.mark(feature)
        known = feature is not None and feature in audit.attacked.schema
        rules = rules_on(audit, feature)
        self.rules.setEnabled(bool(rules))
        about = f"{feature} is in {counted(len(rules), 'rule')}"
        self._about.setText(about if known else "Click a bar for its rules")

    def _kept(self) -> list[int]:
        """The iterations whose records are at hand: a large audit keeps only some."""
        return [outcome.iteration for outcome in self._audit.results[self.attack.value].outcomes]

    def _show(self, name: str, iteration: int) -> None:
        audit, kept, self._shown = self._audit, self._kept(), (name, iteration)
        with QSignalBlocker(self.iteration):
            self.iteration.setMaximum(len(kept) - 1)
            self.iteration.setValue(kept.index(iteration))
        self._where.setText(f"Iteration {iteration} of {kept[-1]}")
        curves = {one: result.curve for one, result in audit.results.items()}
        for plot in self.plots:
            plot.draw(curves, len(audit.attacked), self._shown)
        self._background.run(
            lambda _: ClauseBars.of(audit, name, iteration),
            lambda found: self._draw_bars(found, name, iteration),
        )

    def _draw_bars(self, found: ClauseBars, attack: str, iteration: int) -> None:
        tone, most = attack_tone(attack), max((found.means + found.errors).max(), found.real.max())
        bars = []
        for name, mean, error, real in zip(
            found.names, found.means, found.errors, found.real, strict=True
        ):
            tip = f"{name}: {mean:,.2f} ± {error:,.2f}\nIn the real rows: {real:,.2f}"
            bars.append(Bar(name, name, mean, tone, tip, "", (mean - error, mean + error), real))
        self.bars.draw(bars if most else [], most or 1, "No rule is enforced.")
        self.bars.label(f"{found.noun} that the value satisfies, on average")
        title = f"{attack_title(attack)} at iteration {iteration}"
        self.bars.explain("Real rows", (title, colour(tone)))

    def _choose(self, name: str, iteration: int) -> None:
        kept = self._audit.results[name].at(iteration).iteration
        self.session.select(attack=name, iteration=kept, model=None)

    def _slid(self, position: int) -> None:
        self._choose(self.attack.value, self._kept()[position])

    def _step(self, right: int, up: int) -> None:
        if up:
            names = list(self._audit.results)
            other = names[(names.index(self.attack.value) - up) % len(names)]
            self._choose(other, self._kept()[self.iteration.value()])
        else:
            self.iteration.setValue(self.iteration.value() + right)

    def _bar_chosen(self, feature: str) -> None:
        self.session.select(feature=feature, rules=rules_on(self._audit, feature))

    def _show_records(self) -> None:
        self._slid(self.iteration.value())
        self.session.select(rows=Rows(), rules=(), feature=None)
        self.session.ask("examples")

    def _show_rules(self) -> None:
        if self.bars.current is not None:
            self._bar_chosen(self.bars.current)
            self.session.ask("rules")
