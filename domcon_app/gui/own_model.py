"""Opening the user's own model, and asking for what its file does not say."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.common.wording import clipped
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import Choice, button
from domcon_app.gui.kit.layout import add, form, panel, row, scrolled
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.text import Label, tooltip
from domcon_app.gui.session import Session
from domcon_app.models.kinds import MODEL_SUFFIXES
from domcon_app.models.model import ModelSettings, NeedsCodes, NeedsColumns
from domcon_app.study import opening, stages
from domcon_app.study.results import Watcher
from domcon_app.study.workspace import Workspace
from domcon_app.views.robustness.attacking import names_in, names_text, plain_settings
from domcon_app.views.robustness.threats import field_text, typed_number

MODELS = f"ONNX, XGBoost, LightGBM and CatBoost models (*{' *'.join(MODEL_SUFFIXES)})"
TEST_FILE, UNSEEN = "Choose the test file…", "It has seen none of this table"
WHY_TEST_ROWS = (
    "A model looks far more robust on the rows that it was trained on. Choose a file of rows that"
    " were kept from it; the open table then serves as the training rows."
)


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
        self.threshold = QLineEdit(
            field_text(settings.threshold), placeholderText="The model's own"
        )
        self.threshold.setToolTip(tooltip("Threshold"))
        self.positive = Choice(
            {None: "Choose a class", **{one: title(one) for one in schema.classes}}
        )
        self.positive.set_value(settings.positive)
        about = "The answer is the positive class when its probability, or the model's only score,"
        cutoff = Label(f"{about} is at least the threshold.", tone="muted", wrap=True)
        fields = form(("Threshold", self.threshold), ("Positive class", self.positive))
        super().__init__(
            parent, "How the model is used", "Use the model", self.problem, cutoff, fields
        )
        self.problem.say(problem)
        self.columns = QLineEdit(
            names_text(settings.columns), placeholderText="As its file names them"
        )
        codes, categories = dict(settings.codes), [f for f in schema.features if f.categorical]
        self.codes = {
            one.name: QLineEdit(
                names_text(codes.get(one.name, ())), placeholderText=names_text(one.values)
            )
            for one in categories
            if settings.file and (not coded or one.name in (*coded, *codes))
        }
        if settings.file:
            own = button("As in the table", lambda: self.columns.setText(names_text(schema.names)))
            order = Label("The model's columns in its order, with commas between:", tone="muted")
            self.columns.setAccessibleName("The model's columns")
            add(self.body, order, panel(row((self.columns, 1), own)))
        if self.codes:
            text = (
                "The categories of a column, in the order of the model's codes 0, 1, 2 and so on:"
            )
            lines = form(*((clipped(name, 30), field) for name, field in self.codes.items()))
            add(self.body, Label(text, tone="muted"), (scrolled(lines), 1))
        self.setMinimumWidth(620)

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
        # What was said of this file before still holds, and what was said of another does not.
        models = [
            session.study.model,
            *(step.study.model for step in reversed(session.history.past)),
        ]
        fresh = replace(plain_settings(session.study.model), file=file)
        self._use(next((one for one in models if one.file == file), fresh), test_file, then)

    def ask_for_settings(self) -> None:
        ModelDialog(
            self._parent, self._session.work, self._session.study.model, self._adjust
        ).open()

    def _adjust(self, settings: ModelSettings) -> None:
        self._use(settings, None, None, "Change how the model is used")

    def _use(
        self,
        settings: ModelSettings,
        test_file: Path | None,
        then: Callable[[], object] | None,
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

            def again(answered: ModelSettings) -> None:
                self._use(answered, test_file, then, name)

            ModelDialog(self._parent, session.work, settings, again, str(error), coded).open()

        session.apply(name, step, then, failed)
