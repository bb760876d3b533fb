import numpy as np
import pytest
import torch
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch import nn

from domcon_app.common.errors import DomconError
from domcon_app.models.encoding import Encoding
from domcon_app.models.storage import model_bytes
from domcon_app.models.user_objects import wrap
from tests.models.loans import dataset, frame_of, loan_frame, loans, shuffled

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("activation", "outputs", "head"),
    [(nn.ReLU, 2, nn.Identity()), (nn.ReLU, 2, nn.Softmax(1)), (nn.Tanh, 1, nn.Sigmoid())],
)
def test_a_module_gets_gradients_and_is_left_as_it_was(activation, outputs, head):
    frame, _ = loan_frame()
    frame["net income ($)"] /= 1000
    data = dataset(frame, frame["job"] == "pilot")
    encoding = Encoding.fit(data)
    given = Encoding(data.schema, np.zeros(4), np.ones(4), encoding.fill)
    inputs = torch.tensor(given.encode(data.rows)).float()
    torch.manual_seed(0)
    steps = nn.BatchNorm1d(7, momentum=1), nn.Linear(7, 9), activation(), nn.Dropout()
    module = nn.Sequential(*steps, nn.Linear(9, outputs), head)
    with torch.no_grad():
        module(inputs)
        module[4].bias -= module[:5].eval()(inputs).mean(dim=0)
        own = module(inputs).numpy()
    own = (own[:, 0] > 0.5) * 1 if outputs == 1 else own.argmax(axis=1)
    data = dataset(frame, own)

    model = wrap(module.train(), data)
    assert np.array_equal(model.predict(data.rows), own)
    assert (model.layers is not None) == (activation is nn.ReLU)
    encoded = torch.tensor(encoding.encode(data.rows), requires_grad=True)
    scores = model.net(encoded)
    np.testing.assert_allclose(
        scores.detach().softmax(1), model.probabilities(data.rows), atol=1e-5
    )
    scores[:, 0].sum().backward()
    assert encoded.grad.abs().sum() > 0
    assert module.training
    assert all(
        p.requires_grad and p.grad is None and p.dtype == torch.float32 for p in module.parameters()
    )


def test_a_pipeline_is_given_real_columns_in_its_own_order():
    frame, labels = loan_frame(classes=3, gaps=True)
    used = ["own-home", "net income ($)", "job"]
    columns = make_column_transformer((OneHotEncoder(), used[::2]), (StandardScaler(), used[1:2]))
    data = dataset(frame, labels)
    whole = frame_of(data, data.rows).fillna(
        {"job": np.nan, used[1]: frame[used[1]].median().round(2)}
    )
    pipeline = make_pipeline(columns, LogisticRegression()).fit(whole[used], labels)
    model = wrap(pipeline, data)
    np.testing.assert_allclose(model.probabilities(data.rows), pipeline.predict_proba(whole[used]))
    assert model.name == "Logistic regression pipeline"
    with pytest.raises(DomconError, match="Python code"):
        model_bytes(model)


def test_an_estimator_fitted_on_a_bare_matrix():
    frame, labels = loan_frame()
    data = dataset(frame[["age", "net income ($)"]], labels)
    estimator = make_pipeline(StandardScaler(), LogisticRegression()).fit(data.rows, labels)
    rows = shuffled(data)
    np.testing.assert_allclose(
        wrap(estimator, data).probabilities(rows), estimator.predict_proba(rows)
    )


def test_classes_are_matched_by_name():
    class Rule:
        classes_ = ("Good", "Bad")

        def predict_proba(self, frame):
            return np.array([frame["job"] == "pilot", frame["job"] != "pilot"]).T

    data = loans()
    assert np.array_equal(wrap(Rule(), data).predict(data.rows), data.rows[:, 1] == 2)


def test_refusals():
    with pytest.raises(DomconError, match="takes 12 columns"):
        wrap(nn.Linear(12, 2), loans())
    with pytest.raises(DomconError, match="5 scores"):
        wrap(nn.Linear(7, 5), loans())
    with pytest.raises(DomconError, match="neither"):
        wrap("model.pkl", loans())
