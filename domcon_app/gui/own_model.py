"""Opening the user's own model, and asking for what its file does not say."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.common.wording import clipped
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import Choice, button, text_field
from domcon_app.gui.kit.layout import add, form, panel, row, scrolled
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.text import Label, remark
from domcon_app.gui.session import Session
from domcon_app.models.kinds import MODEL_SUFFIXES
from domcon_app.models.model import ModelSettings, NeedsCodes, NeedsColumns
from domcon_app.study import opening, stages
from domcon_app.study.results import Watcher
from domcon_app.study.workspace import Workspace
from domcon_app.views.fields import field_text, names_in, names_text, typed_number
from domcon_app.views.robustness.attacking import settings_for

MODELS = f"ONNX, XGBoost, LightGBM and CatBoost models (*{' *'.join(MODEL_SUFFIXES)})"
TEST_FILE, UNSEEN = "Choose the test file…", "It has seen none of this table"
WHY_TEST_ROWS = (
    "A model looks far more robust on the rows that it was trained on. Choose a file of rows that"
    " were kept from it; the open table then serves as the training rows."
)
ABOUT_THRESHOLD = (
    "The answer is the positive class when its probability, or the model's only score, is at least"
    " the threshold."
)
ABOUT_COLUMNS = "The model's columns in its order, with commas between:"
ABOUT_CODES = "The categories of a column, in the order of the model's codes 0, 1, 2 and so on:"


class ModelDialog(dialogs.Dialog):
    """The cut-off; and for a file, the order of its columns and the codes of its categories."""

    def __init__(
        self,
        parent: QWidget,
        work: Workspace,
        settings: ModelSettings,
        then: Callable[[ModelSettings], object],
        problem: str = "",
        coded: Sequence[str] = (),
    ) -> None:
        self._settings, self._then, self.problem = settings, then, NoticeBanner("", "warning")
        schema, title = work.result(stages.TABLE).schema, work.study.threat.title
        hint, cutoff = "The model's own", field_text(settings.threshold)
        self.threshold = text_field("Threshold", hint, cutoff, tip="Threshold")
        self.positive, classes = Choice(), {one: title(one) for one in schema.classes}
        self.positive.offer({None: "Choose a class"} | classes, settings.positive)
        fields = form(("Threshold", self.threshold), ("Positive class", self.positive))
        parts = self.problem, remark(ABOUT_THRESHOLD), fields
        super().__init__(parent, "How the model is used", "Use the model", *parts, width=620)
        self.problem.say(problem)
        self.columns = text_field(
            "The model's columns", "As its file names them", names_text(settings.columns)
        )
        codes, categories = dict(settings.codes), [f for f in schema.features if f.categorical]
        self.codes = {
            one.name: text_field("", names_text(one.values), names_text(codes.get(one.name, ())))
            for one in categories
            if settings.file and (not coded or one.name in (*coded, *codes))
        }
        if settings.file:
            own = button("As in the table", lambda: self.columns.setText(names_text(schema.names)))
            add(self.body, Label(ABOUT_COLUMNS, tone="muted"), panel(row((self.columns, 1), own)))
        if self.codes:
            lines = form(*((clipped(name, 30), field) for name, field in self.codes.items()))
            add(self.body, Label(ABOUT_CODES, tone="muted"), (scrolled(lines), 1))

    def accept(self) -> None:
        try:
            codes = ((name, names_in(field.text())) for name, field in self.codes.items())
            settings = replace(
                self._settings,
                threshold=typed_number(self.threshold.text()),
                positive=self.positive.value,
                columns=names_in(self.columns.text()),
                codes=tuple(pair for pair in codes if pair[1]),
            )
        except DomconError as error:
            self.problem.say(str(error))
            return
        super().accept()
        self._then(settings)


class OwnModel:
    """Nothing changes until the model has opened and been scored."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        self._session, self._parent = session, parent

    def ask_for_file(self, then: Callable[[], object] | None = None) -> None:
        if path := dialogs.file_to_open(self._parent, "Open a model", MODELS):
            self.open(path, then)

    def open(self, path: Path, then: Callable[[], object] | None = None) -> None:
        session, file, test_file = self._session, str(path.absolute()), None
        if (table := session.work.table) is None or table.labels is None:
            session.tell("Open the model's table first, with its label column.", "warning")
            return
        if not session.study.held_out:
            question = f"Which rows has {path.name} never seen?"
            answer = dialogs.choose(self._parent, question, WHY_TEST_ROWS, TEST_FILE, UNSEEN)
            if answer == TEST_FILE:
                test_file = dialogs.file_to_open(self._parent, "Test rows", dialogs.TABLES)
            if answer != UNSEEN and test_file is None:
                return
        self._use(settings_for(file, session.study, session.history), test_file, then)

    def ask_for_settings(self) -> None:
        work, use = self._session.work, partial(self._use, name="Change how the model is used")
        ModelDialog(self._parent, work, work.study.model, use).open()

    def _use(
        self,
        settings: ModelSettings,
        test_file: Path | None = None,
        then: Callable[[], object] | None = None,
        name: str = "Open a model",
    ) -> None:
        session = self._session

        def step(work: Workspace, progress: Progress) -> Workspace:
            if settings.file is None:
                work = work.changed(model=settings)
                work.run(stages.ACCURACY, watcher=Watcher(progress))
                return work
            if test_file is not None and (source := work.study.source) is not None:
                work = opening.open_table(work, replace(source, test_file=str(test_file)), progress)
            work = work.changed(model=settings, held_out=True)
            return opening.with_model_file(work, settings.file, progress)

        def failed(error: BaseException) -> None:
            table = session.work.table
            asks = isinstance(error, NeedsColumns | NeedsCodes)
            if table is None or not isinstance(error, DomconError) or not (asks or error.flags):
                session.report(error)
                return
            coded = error.columns if isinstance(error, NeedsCodes) else ()
            again = partial(self._use, test_file=test_file, then=then, name=name)
            ModelDialog(self._parent, session.work, settings, again, str(error), coded).open()

        session.apply(name, step, then, failed)
