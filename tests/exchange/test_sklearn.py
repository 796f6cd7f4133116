"""scikit-learn's networks and pipelines, as skl2onnx writes them."""

from pathlib import Path

import numpy as np
import pytest
from harness import assert_close, convert, outputs, predict, random

skl2onnx = pytest.importorskip("skl2onnx")

from sklearn.impute import SimpleImputer  # noqa: E402
from sklearn.linear_model import LogisticRegression, Ridge  # noqa: E402
from sklearn.neural_network import MLPClassifier, MLPRegressor  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = random(60, 4) * 5 + 3


def export(pipeline, rows, targets, **options):
    pipeline.fit(rows, targets)
    model = skl2onnx.to_onnx(pipeline, rows[:1], options={id(pipeline[-1]): options} if options else None)
    Path("m.onnx").write_bytes(model.SerializeToString())
    convert("m.onnx")


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("classes", [["no", "yes"], ["cat", "dog", "émeu"], [-1, 1], [3, 5, 10]])
def test_a_classifier_keeps_its_labels(classes, zipmap):
    pipeline = make_pipeline(StandardScaler(), MLPClassifier((6, 5), max_iter=20, random_state=0))
    export(pipeline, ROWS, np.resize(classes, len(ROWS)), zipmap=zipmap)
    assert_close(outputs(ROWS), pipeline.predict_proba(ROWS))
    assert predict(ROWS).split() == [str(label) for label in pipeline.predict(ROWS)]


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("labels", [3, 4])
def test_a_multi_label_classifier_answers_for_each_label(labels, zipmap):
    pipeline = make_pipeline(MLPClassifier((6,), max_iter=20, random_state=0))
    export(pipeline, ROWS, (ROWS[:, :labels] > 3).astype(int), zipmap=zipmap)
    assert_close(np.loadtxt(predict(ROWS).splitlines(), delimiter=","), pipeline.predict_proba(ROWS))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scaler", [MinMaxScaler, RobustScaler])
def test_a_regressor_keeps_its_scaler(scaler, dtype):
    pipeline = make_pipeline(
        scaler(), MLPRegressor(hidden_layer_sizes=6, activation="logistic", max_iter=20, random_state=0)
    )
    export(pipeline, ROWS.astype(dtype), ROWS[:, :2])
    assert_close(outputs(ROWS), pipeline.predict(ROWS))


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("classes", [[-1, 1], ["cat", "dog", "émeu"]])
def test_a_logistic_regression_is_one_layer(classes, zipmap):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    export(pipeline, ROWS, np.resize(classes, len(ROWS)), zipmap=zipmap)
    for output in ("1", "2"):
        convert("m.onnx", "--select", output)
        assert_close(outputs(ROWS), pipeline.predict_proba(ROWS))
        assert predict(ROWS).split() == [str(label) for label in pipeline.predict(ROWS)]


@pytest.mark.parametrize("targets", [1, 3])
def test_a_linear_regression_is_one_layer(targets):
    pipeline = make_pipeline(Ridge())
    export(pipeline, ROWS, random(len(ROWS), targets))
    assert_close(outputs(ROWS), pipeline.predict(ROWS))


def test_an_imputer_fills_the_same_gaps():
    rows = ROWS.copy()
    rows[::5, 1] = np.nan
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), MLPRegressor(max_iter=20, random_state=0))
    export(pipeline, rows, ROWS[:, 0])
    assert_close(outputs(rows), pipeline.predict(rows))
