"""Models as people ship them, each with the call by which its owner gets a class from a table."""

import io
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    KBinsDiscretizer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from domcon_app.data.frames import from_frame, to_frame
from domcon_app.data.source import ReadOptions
from domcon_app.models.kinds import make_model
from domcon_app.models.model import ModelSettings
from domcon_app.models.onnx_export import export_onnx
from domcon_app.models.user_files import model_in
from domcon_app.models.user_objects import wrap

NUMBERS, CATEGORIES = ["income", "debt"], ["region", "owns_home", "plan_code"]


@cache
def loans(gaps=False, classes=2):
    """The features as pandas reads them, the labels, and the dataset."""
    frame = pd.read_csv(Path(__file__).with_name("loans.csv"))
    if gaps:
        frame.loc[::9, "debt"], frame.loc[::13, "region"] = np.nan, np.nan
    if classes == 3:
        frame.loc[(frame["label"] == "paid") & (frame["income"] > 60), "label"] = "early"
    data = from_frame(frame, ReadOptions(kinds=(("plan_code", "categorical"),)))
    return frame.drop(columns="label"), frame["label"].to_numpy(str), data


def as_read(data, records):
    """The records as the owner has them after reading domcon's file."""
    rows = data.take(np.zeros(len(records), int))
    return pd.read_csv(io.StringIO(to_frame(rows, records).to_csv(index=False))).drop(
        columns="label"
    )


def pipeline(head, numbers=None, categories=None, **options):
    numbers = StandardScaler() if numbers is None else numbers
    categories = OneHotEncoder(handle_unknown="ignore") if categories is None else categories
    parts = (numbers, NUMBERS), (categories, CATEGORIES)
    return make_pipeline(make_column_transformer(*parts, **options), head)


def imputed(head, **options):
    numbers = make_pipeline(SimpleImputer(**options), RobustScaler())
    words = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(drop="first"))
    parts = (numbers, NUMBERS), (words, ["region", "owns_home"]), (OrdinalEncoder(), ["plan_code"])
    return make_pipeline(make_column_transformer(*parts), head)


def typed(frame, like):
    """With pandas' category type, whose codes do not follow the sorted order."""
    kinds = {name: pd.CategoricalDtype(like[name].dropna().unique()) for name in CATEGORIES}
    return frame.astype(kinds)


def estimator(model, prepare=None, numbered=False, settings=None, **table):
    def made(folder):
        features, labels, data = loans(**table)
        names, codes = np.unique(labels, return_inverse=True)
        own = model() if not hasattr(model, "fit") else model
        given = (lambda frame: prepare(frame, features)) if prepare else (lambda frame: frame)
        own.fit(given(features), codes if numbered else labels)

        def answer(frame):
            if settings is not None:
                late = own.predict_proba(given(frame))[:, 0] >= settings.threshold
                return np.where(late, "late", "paid")
            answers = np.ravel(own.predict(given(frame)))
            return names[answers] if numbered else answers

        return wrap(own, data, settings or ModelSettings()), data, answer

    return made


def library(name):
    return pytest.importorskip(name, reason=f"needs the extra domcon[{name}]")


def xgboost(**options):
    options = {"n_estimators": 8, "max_depth": 3, "enable_categorical": True} | options
    return lambda: library("xgboost").XGBClassifier(n_jobs=1, **options)


def lightgbm(**options):
    options = {"n_estimators": 12, "num_leaves": 6, "min_data_per_group": 5} | options
    return lambda: library("lightgbm").LGBMClassifier(verbose=-1, n_jobs=1, **options)


def catboost(**options):
    options = {"iterations": 12, "depth": 3, "cat_features": CATEGORIES, "verbose": 0} | options
    return lambda: library("catboost").CatBoostClassifier(
        allow_writing_files=False, thread_count=1, learning_rate=0.4, **options
    )


def backwards(frame, like):
    return frame[frame.columns[::-1]].fillna({"region": "Missing"})


def booster_file(model, file, prepare=typed, **table):
    def made(folder):
        features, labels, data = loans(**table)
        names, codes = np.unique(labels, return_inverse=True)
        own = model().fit(prepare(features, features), codes)
        options = {"format": "json"} if file == "catboost.json" else {}
        getattr(own, "booster_", own).save_model(str(folder / file), **options)
        opened = model_in((folder / file).read_bytes(), file, data)
        return opened, data, lambda frame: names[np.ravel(own.predict(prepare(frame, features)))]

    return made


def run_onnx(raw, frame):
    session = onnxruntime.InferenceSession(raw)
    types = {"tensor(float)": "f4", "tensor(double)": "f8", "tensor(int64)": "i8"}
    feed = {
        one.name: frame[[one.name]].to_numpy(types[one.type])
        if one.type in types
        else frame[[one.name]].fillna("missing").astype(str).to_numpy(object)
        for one in session.get_inputs()
    }
    return session.run(None, feed)[0]


def onnx_file(model, **table):
    def made(folder):
        from skl2onnx import to_onnx

        features, labels, data = loans(**table)
        features = features.fillna({"region": "missing"}).astype(dict.fromkeys(NUMBERS, "f4"))
        features = features.astype(dict.fromkeys(CATEGORIES, str)).astype(
            dict.fromkeys(CATEGORIES, object)
        )
        raw = to_onnx(model.fit(features, labels), features[:1]).SerializeToString()
        return model_in(raw, "own.onnx", data), data, lambda frame: run_onnx(raw, frame)

    return made


def trained(kind, **options):
    def made(folder):
        data = loans(gaps=True, classes=options.get("classes", 2))[2]
        cutoff = {"threshold": 0.3, "positive": "late"} if options.get("cut") else {}
        model = make_model(ModelSettings(kind, epochs=30, hidden=(8,), **cutoff), data)
        export_onnx(model, path := folder / "model.onnx")
        return model, data, lambda frame: run_onnx(path, frame)

    return made


def scorecard(folder):
    def points(frame):
        return 600 + 2 * frame["income"] - 4 * frame["debt"] + 15 * (frame["owns_home"] == "yes")

    data = loans()[2]
    model = wrap(points, data, ModelSettings(threshold=620, positive="paid"))
    return model, data, lambda frame: np.where(points(frame) >= 620, "paid", "late")


def torch_module(folder):
    import torch

    features, _, data = loans()
    torch.manual_seed(0)
    layers = torch.nn.BatchNorm1d(2), torch.nn.Linear(2, 6), torch.nn.ReLU(), torch.nn.Linear(6, 2)
    module, cells = torch.nn.Sequential(*layers), torch.tensor(features[NUMBERS].to_numpy("f4"))
    steps = torch.optim.Adam(module.parameters(), 0.05)
    for _ in range(40):
        steps.zero_grad()
        torch.nn.functional.cross_entropy(
            module(cells), torch.tensor(data.labels).long()
        ).backward()
        steps.step()

    def answer(frame):
        scores = module.eval()(torch.tensor(frame[NUMBERS].to_numpy("f4")))
        return np.array(["late", "paid"])[scores.argmax(1).numpy()]

    return wrap(module, data, ModelSettings(columns=tuple(NUMBERS))), data, answer


class Cautious(LogisticRegression):
    def predict(self, cells):
        return np.where(self.predict_proba(cells)[:, 0] > 0.25, "late", "paid")


def forest(kind=RandomForestClassifier):
    return kind(5, max_depth=4, random_state=0)


def bins():
    return KBinsDiscretizer(4, encode="onehot-dense", quantile_method="averaged_inverted_cdf")


LOW = ModelSettings(threshold=0.3, positive="late")
MLP = MLPClassifier((5,), solver="lbfgs", max_iter=60, alpha=1, random_state=0)
BOOSTING = {"n_estimators": 6, "max_depth": 2, "learning_rate": 0.5, "random_state": 0}

# By name: how it is made, and what a proof works on.
SHIPPED = {
    "mlp": (trained("mlp"), "layers"),
    "mlp, cut-off, three classes": (trained("mlp", cut=True, classes=3), None),
    "lr, cut-off": (trained("lr", cut=True), "layers"),
    "svm": (trained("svm"), "layers"),
    "forest, cut-off": (trained("forest", cut=True), "ensemble"),
    "boosting, three classes": (trained("boosting", classes=3), "ensemble"),
    "torch": (torch_module, "layers"),
    "points": (scorecard, None),
    "mixed": (estimator(pipeline(LogisticRegression())), "layers"),
    "mixed, strict": (estimator(pipeline(LogisticRegression(), None, OneHotEncoder())), "layers"),
    "fixed threshold": (
        estimator(
            FixedThresholdClassifier(
                pipeline(LogisticRegression()), threshold=0.2, pos_label="late"
            )
        ),
        "layers",
    ),
    "tuned threshold": (
        estimator(TunedThresholdClassifierCV(pipeline(forest()), cv=2)),
        "ensemble",
    ),
    "threshold in predict": (estimator(pipeline(Cautious())), None),
    "calibrated": (estimator(CalibratedClassifierCV(pipeline(LinearSVC()), cv=2)), None),
    "linear svc": (estimator(pipeline(LinearSVC(), MinMaxScaler())), "layers"),
    "imputers": (estimator(imputed(LogisticRegression(), add_indicator=True), gaps=True), "layers"),
    "network pipeline": (estimator(imputed(MLP), gaps=True, classes=3), "layers"),
    "binned scorecard": (
        estimator(
            pipeline(
                LogisticRegression(), make_pipeline(SimpleImputer(), StandardScaler(), bins())
            ),
            settings=LOW,
            gaps=True,
        ),
        "ensemble",
    ),
    "tree": (
        estimator(pipeline(DecisionTreeClassifier(max_depth=5), "passthrough"), gaps=True),
        "ensemble",
    ),
    "extra trees": (
        estimator(imputed(forest(ExtraTreesClassifier)), gaps=True, classes=3),
        "ensemble",
    ),
    "gradient boosting": (
        estimator(pipeline(GradientBoostingClassifier(**BOOSTING), bins())),
        "ensemble",
    ),
    "histogram boosting": (
        estimator(HistGradientBoostingClassifier(max_iter=8, learning_rate=0.4), typed, gaps=True),
        "ensemble",
    ),
    "xgboost": (estimator(xgboost(), typed, numbered=True, gaps=True), "ensemble"),
    "xgboost on a sparse matrix": (
        estimator(lambda: pipeline(xgboost()(), "passthrough", sparse_threshold=1), numbered=True),
        "ensemble",
    ),
    "lightgbm": (estimator(lightgbm(), typed, settings=LOW, gaps=True), "ensemble"),
    "lightgbm, zero missing": (
        estimator(lambda: pipeline(lightgbm(zero_as_missing=True)())),
        "ensemble",
    ),
    "catboost in another order": (
        estimator(catboost(one_hot_max_size=1), backwards, gaps=True),
        None,
    ),
    "xgboost.json": (
        booster_file(xgboost(max_cat_to_onehot=1), "m.json", gaps=True, classes=3),
        "ensemble",
    ),
    "xgboost.ubj": (booster_file(xgboost(booster="dart", rate_drop=0.3), "m.ubj"), "ensemble"),
    "lightgbm.txt": (booster_file(lightgbm(), "m.txt", gaps=True, classes=3), "ensemble"),
    "catboost.cbm": (
        booster_file(catboost(one_hot_max_size=9), "m.cbm", backwards, gaps=True),
        "ensemble",
    ),
    "catboost.json": (
        booster_file(
            catboost(one_hot_max_size=9, grow_policy="Depthwise"),
            "catboost.json",
            backwards,
            classes=3,
        ),
        "ensemble",
    ),
    "onnx, own word for a gap": (
        onnx_file(
            pipeline(LogisticRegression(), make_pipeline(SimpleImputer(), StandardScaler())),
            gaps=True,
        ),
        "layers",
    ),
    "onnx svc": (onnx_file(pipeline(SVC())), None),
    "onnx forest": (onnx_file(pipeline(forest())), "ensemble"),
    "onnx boosting": (
        onnx_file(pipeline(GradientBoostingClassifier(**BOOSTING)), classes=3),
        "ensemble",
    ),
}
