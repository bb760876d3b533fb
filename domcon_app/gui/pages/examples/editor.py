"""The field in which one cell of a record is given another value."""

import math

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import MISSING
from domcon_app.data.schema import Feature
from domcon_app.gui.kit.controls import Choice
from domcon_app.gui.kit.layout import row
from domcon_app.gui.kit.text import Label
from domcon_app.views.examples.inspection import typed_cell

FIELD_WIDTH, NAME_WIDTH = 96, 110


class CellEditor(QWidget):
    edited = Signal(object)
    """The value, as the schema codes it."""

    def __init__(self) -> None:
        super().__init__()
        self._feature: Feature | None = None
        self._allowed = ""
        self.number, self.category = QLineEdit(placeholderText=MISSING), Choice()
        self.hint = Label(look="small", tone="muted", wrap=True, shrinks=True)
        for field in (self.number, self.category):
            field.setFixedWidth(FIELD_WIDTH)
        self.setLayout(row(Label("Try a value"), self.number, self.category, (self.hint, 1)))
        self.number.textEdited.connect(self._typed)
        self.category.chosen.connect(self._picked)

    def show_cell(self, feature: Feature, value: float, allowed: str) -> None:
        name = self.fontMetrics().elidedText(feature.name, Qt.TextElideMode.ElideMiddle, NAME_WIDTH)
        self._feature, self._allowed = feature, f"{name} {allowed}"
        field = self.category if feature.categorical else self.number
        for one in (self.number, self.category):
            one.setVisible(one is field)
        field.setAccessibleName(f"Value of {feature.name}")
        self.setFocusProxy(field)
        if feature.categorical:
            code = None if math.isnan(value) else int(value)
            self.category.offer({**dict(enumerate(feature.values)), None: MISSING}, code)
        else:
            self.number.setText(feature.text(value))
        self.hint.say(self._allowed, "muted")

    def _picked(self, code: int | None) -> None:
        self.edited.emit(math.nan if code is None else float(code))

    def _typed(self, text: str) -> None:
        assert self._feature is not None
        try:
            value = typed_cell(self._feature, text)
        except DomconError as error:
            self.hint.say(str(error), "bad")
        else:
            self.hint.say(self._allowed, "muted")
            self.edited.emit(value)
