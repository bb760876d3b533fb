"""The map with its choice of axes. Scenes and shading are worked out in the background."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from domcon_app.gui.kit.controls import Choice, button
from domcon_app.gui.kit.layout import add, column
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.text import Label, remark
from domcon_app.gui.pages.examples.map_plot import MapPlot
from domcon_app.gui.theme import colour, theme
from domcon_app.views.examples import map_scene as maps
from domcon_app.views.examples.examples import Examples
from domcon_app.views.examples.groups import Grouping, class_tone

HINT = "Click an arrow, drag to select rows, or scroll to zoom."


class MapView(QWidget):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._drawing, self._shading = page.background(), page.background()
        self.plot, self.caption = MapPlot(), remark(HINT, "small")
        self.across, self.up = Choice(tip="Across", narrowest=90), Choice(tip="Up", narrowest=90)
        self.log = button(
            "Log", self._rescale, look="flat", tip="A log scale spreads out a long tail"
        )
        self.log.setCheckable(True)
        fit = button(
            "", self.plot.fit, icon="fit-to-screen-outline", look="flat", tip="Show the whole map"
        )
        add(self.plot.tools, self.across, Label("by", tone="muted"), self.up, self.log, fit)
        self.plot.heading.setMinimumWidth(self.plot.heading.sizeHint().width() + 8)
        self.caption.setMinimumHeight(2 * self.caption.fontMetrics().lineSpacing())
        self.setLayout(column((self.plot, 1), self.caption, gap=2))
        self.setFocusProxy(self.plot.canvas)

        self._examples: Examples | None = None
        self._drawn: Examples | None = None
        self._pair: maps.Pair = None
        self._own_axes = False
        """Until the user chooses, the axes follow the attacks."""
        self._log: bool | None = None
        """Until the user chooses, only a long tail gets a logarithmic scale."""
        self._focus: tuple[Grouping, int | None, np.ndarray, int | None] | None = None
        self._codes: tuple[object, np.ndarray] = None, np.arange(0)
        self._shaded: object = None
        self.plot.moved.connect(self._shade)
        self.across.chosen.connect(self._axes_chosen)
        self.up.chosen.connect(self._axes_chosen)

    def forget(self) -> None:
        self._own_axes, self._log = False, None

    def show_examples(self, examples: Examples | None) -> None:
        self._examples, self._focus = examples, None
        self._draw()

    def focus_on(
        self, grouping: Grouping, group: int | None, listed: np.ndarray, current: int | None
    ) -> None:
        """Colour the points and keep those of one group; light the arrows of the `listed` rows."""
        self._focus = grouping, group, listed, current
        scene, examples = self.plot.scene, self._examples
        if scene is None or examples is None or examples is not self._drawn:
            return
        if self._codes[0] != (scene, grouping):
            codes = np.concatenate([grouping.codes(one) for one in (scene.real, examples.attacked)])
            self._codes = (scene, grouping), codes
        codes = self._codes[1]
        self.plot.colour_points(grouping.tones()[codes], (codes == group) | (group is None))
        self.plot.legend.set((name, colour(tone, 0.8)) for name, tone in grouping.legend())
        self.plot.light(listed, current)
        self._shade()

    def _axes_chosen(self) -> None:
        across, up = self.across.value, self.up.value
        if across == up:
            # The same feature twice would put every row on one line.
            first, second = map(self.up.itemText, (0, 1))
            up = (second if first == up else first) or up
        self._pair = None if across is None or up is None else (across, up)
        self._own_axes = True
        self._draw()

    def _rescale(self) -> None:
        self._log = self.log.isChecked()
        self._draw()

    def _draw(self) -> None:
        examples, pair, log = self._examples, self._pair, self._log
        self._shading.cancel()
        self.plot.resting.stop()
        if examples is None:
            self._drawing.cancel()
            self.plot.say(" ")
            return
        arena = examples.arena
        own = self._own_axes and all(name in arena.schema for name in pair or ())

        def make(_: object) -> maps.MapScene:
            drawn, records = examples.drawn, examples.sent
            chosen = pair if own else maps.most_changed_pair(arena, records, drawn)
            recipes = examples.recipe_numbers
            return maps.map_scene(arena, examples.attacked, records, drawn, recipes, chosen, log)

        self._drawing.run(make, lambda scene: self._show(examples, scene))

    def _show(self, examples: Examples, scene: maps.MapScene) -> None:
        names = {name: name for name in examples.attacked.schema.names}
        self.across.offer({None: "Overview", **names}, scene.x.feature and scene.x.feature.name)
        self.up.offer(names, scene.y.feature and scene.y.feature.name)
        self.up.setEnabled(scene.x.feature is not None)
        numbers = [one for one in (scene.x, scene.y) if one.feature and not one.feature.categorical]
        self.log.setEnabled(bool(numbers))
        self.log.setChecked(any(one.scale.unit is not None for one in numbers))
        self._drawn, self._shaded = examples, None
        self.plot.show_scene(scene)
        if self._focus is not None:
            self.focus_on(*self._focus)

    def _shade(self) -> None:
        scene, examples, window = self.plot.scene, self._drawn, self.plot.window_shown
        if scene is None or examples is None or examples is not self._examples or not self._focus:
            return
        position, by_class = self._focus[3], self._focus[0].column is None
        if self._shaded == (wanted := (position, window, by_class, theme().colours)):
            return
        self._shaded = wanted
        if position is None:
            self._shading.cancel()
            self._clear_shading()
            return
        record = examples.sent[position]
        self._shading.run(
            lambda _: maps.surroundings(scene, examples.arena, position, record, window),
            partial(self._show_shading, examples, position, by_class),
        )

    def _clear_shading(self) -> None:
        self.plot.shade(None, ())
        self.caption.setText(HINT)

    def _show_shading(
        self, examples: Examples, position: int, by_class: bool, around: maps.Surroundings | None
    ) -> None:
        if around is None:
            return self._clear_shading()
        classes = np.arange(len(examples.class_titles))
        if by_class:
            fills = [colour(class_tone(at), 0.13) for at in classes.tolist()]
        else:
            # The classes' colours would be read as those of the groups.
            fooled = examples.arena.take(np.full(len(classes), position)).fooled(classes)
            fills = [colour("text", 0.1 * flag) for flag in fooled]
        self.plot.shade(around, fills)
        shaded = "the model's answer for" if by_class else "the model is fooled by"
        self.caption.setText(
            f"Shaded: {shaded} row {examples.attacked.source_rows[position]},"
            f" with its other changes made. Dashed: its reach. Hatched: not allowed. {HINT}"
        )
