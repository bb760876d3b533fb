"""Logistic regression and the linear SVM, with scikit-learn's default settings."""

from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from domcon_app.common.progress import Progress
from domcon_app.data.dataset import Dataset
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import ModelSettings, encoded
from domcon_app.models.network import Network, placed
from domcon_app.models.training.fitting import fit, sample

MOST_ROWS, MOST_CELLS = 200_000, 16_000_000


def train(
    name: str, settings: ModelSettings, data: Dataset, encoding: Encoding, progress: Progress
) -> Network:
    classes = len(data.schema.classes)
    most = min(MOST_ROWS, MOST_CELLS // encoding.width) * 5 // max(classes, 5)
    data, notices = sample(data, most, settings.seed)
    seed = settings.seed % 2**32
    estimator = LogisticRegression() if settings.kind == "lr" else LinearSVC(random_state=seed)
    text = f"Training: {name}"
    fit(estimator, encoded(encoding, data.rows, float, progress, text), data, progress, text)
    layers = placed(((estimator.coef_, estimator.intercept_),), estimator.classes_, classes)
    return Network(name, encoding, layers, notices)
