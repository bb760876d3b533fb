"""The card on which the model is chosen, and its accuracy shown before any attack."""

from functools import partial
from pathlib import Path

from domcon_app.common.wording import counted, percent
from domcon_app.gui.exporting import export_output, output_named
from domcon_app.gui.kit.controls import Choice, button
from domcon_app.gui.kit.layout import Card, add, row
from domcon_app.gui.kit.notices import Notices, Stat
from domcon_app.gui.kit.text import remark
from domcon_app.gui.own_model import OwnModel
from domcon_app.gui.session import Session
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.study import stages
from domcon_app.study.opening import with_model_kind
from domcon_app.study.workspace import Workspace
from domcon_app.views.robustness.attacking import model_options, plain_settings


class ModelCard(Card):
    def __init__(self, session: Session) -> None:
        super().__init__("Model")
        self.session, self._own = session, OwnModel(session, self)
        tip = "The kind of model to train. An MLP is a small neural network."
        self.kind = Choice(MODEL_KINDS, tip, "Model")
        own = button(
            "Open your own…",
            self._own.ask_for_file,
            icon="folder-open-outline",
            tip="A file of ONNX, XGBoost, LightGBM or CatBoost",
        )
        self._train = button(
            "Train now", lambda: session.run(stages.ACCURACY), icon="play", look="flat"
        )
        export = partial(export_output, session, self, output_named("model"))
        self._export = button("Export as ONNX…", export, icon="tray-arrow-down", look="flat")
        self.accuracy = Stat("Accuracy with no attack", "Accuracy")
        self.majority = Stat("Majority baseline", "Majority baseline")
        self.notices, self.decision = Notices(), remark()
        cutoff = button("Threshold…", self._own.ask_for_settings, icon="tune", tip="Threshold")
        add(self.tools, self._train, self._export)
        figures = row((self.accuracy, 1), (self.majority, 1))
        add(self.body, row((self.kind, 1), own, cutoff), figures, self.decision, self.notices)
        self.setFocusProxy(self.kind)
        self.kind.chosen.connect(self._choose)

    def refresh(self, work: Workspace) -> None:
        accuracy = work.get(stages.ACCURACY)
        options = model_options(work.study, self.session.history)
        self.kind.offer(options, None if None in options else work.study.model.kind)
        self._train.setVisible(accuracy is None and not self.session.jobs.busy)
        self._export.setVisible(work.model is not None and work.study.model.file is None)
        self.notices.say(work.model.notices if work.model else ())
        self.decision.show_if_any(work.model.decision if work.model else "")
        majority = "–" if accuracy is None else percent(accuracy.majority)
        self.majority.set(majority, "Always the commonest class")
        if accuracy is None:
            self.accuracy.set("–", "Not measured yet")
            return
        tone = "warning" if accuracy.model <= accuracy.majority else ""
        self.accuracy.set(percent(accuracy.model), f"On {counted(accuracy.rows, 'test row')}", tone)

    def _choose(self, kind: Path | str | None) -> None:
        if isinstance(kind, Path):
            self._own.open(kind)
        elif kind is not None:
            work = self.session.work
            if work.study.model.file is not None:
                work = work.changed(model=plain_settings(work.study.model))
            self.session.edit("Choose the model", with_model_kind(work, kind).study)
