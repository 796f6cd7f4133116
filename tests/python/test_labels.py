"""Labels come back as they were given."""

import enum
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import snn


class Suit(enum.Enum):
    CLUBS, HEARTS = 1, 2


STORED = [
    [7, -1, 100],
    [2**62 + 1, 2**62],
    [True, False],
    [2.0, 10.0],
    ["b", "a", "Ä"],
    ["10", "9", "x"],
    ["007", "7"],
    ["yes", "Yes", "no", "true"],
    ["NA", "None", "?", "", "nan", "EU"],
    ["1.50", "1.5", "-0", "0", "1e3", "none", "-"],
    ["a  b", '"q"', "'q'", "1,5", "\0", "a\xa0b", "str('x')"],
    [" a", "a", "a\n", "e\u0301"],
]
ONLY_PICKLED = [
    ["10", "9"],
    np.array([3, 1], np.int8),
    np.array(["2024-01-31", "2023-05-06"], "M8[D]"),
    [Suit.HEARTS, Suit.CLUBS],
    [1, "one"],
]


def fitted(labels):
    """Each label belongs to one value of the only input."""
    places = np.arange(60) % len(labels)
    y = labels[places] if isinstance(labels, np.ndarray) else [labels[i] for i in places]
    return snn.Classifier(hidden=32, dropout=0, lr=0.03, epochs=150, holdout=0).fit(places[:, None], y)


def assert_answers(model, labels):
    X = np.arange(len(labels))[:, None]
    answers = model.predict(X)
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], answers)
    if isinstance(labels, np.ndarray):
        assert_array_equal(answers, labels, strict=True)
    else:
        assert [(type(label), label) for label in answers.tolist()] == [
            (type(label), label) for label in labels
        ]


@pytest.mark.parametrize("labels", STORED, ids=str)
def test_labels_survive_a_file(labels):
    model = fitted(labels)
    model.save("model.snn")
    for one in model, snn.load("model.snn"):
        assert one.classes_.tolist() == sorted(labels)
        assert_answers(one, labels)


@pytest.mark.parametrize("labels", ONLY_PICKLED, ids=str)
def test_labels_of_any_type_survive_a_pickle(labels):
    assert_answers(pickle.loads(pickle.dumps(fitted(labels))), labels)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("labels", [[5, 30], [False, True], [1.0, 2.0], ["10", "9"]], ids=str)
def test_a_named_column_keeps_its_type(form, labels):
    model = snn.Classifier(members=1, epochs=1).fit(form({"y": labels * 5, "x": [0.5, 1.5] * 5}), "y")
    assert [(type(label), label) for label in model.classes_.tolist()] == [(type(one), one) for one in labels]


@pytest.mark.parametrize(
    "y", [np.array(["10", "9"] * 30), pd.Series(pd.date_range("2024", periods=2)).repeat(30)]
)
def test_a_score_knows_labels_that_a_file_or_a_column_has_held(y):
    X = pd.DataFrame({"x": pd.factorize(y)[0]})
    model = snn.Classifier(members=1, epochs=30)
    assert model.fit(X.assign(y=np.asarray(y)), "y").score(X, y) == 1
    model.fit(X, y).save("model.snn")
    assert snn.load("model.snn").score(X, y) == 1
    with pytest.raises(snn.InputError, match="not their name"):
        model.score(X, "y")


def test_a_score_leaves_out_the_gaps_of_pandas(homes):
    y = homes[["rent", "noise"]].convert_dtypes().mask(homes.area > 100)
    X, known = homes[["area"]], homes.area <= 100
    model = snn.Regressor(members=1, epochs=2).fit(X, y)
    assert model.score(X, y) == pytest.approx(model.score(X[known], y[known].astype(float)))


@pytest.mark.parametrize(
    "series",
    [
        lambda values: pd.Series(values).convert_dtypes(),
        pl.Series,
        lambda values: pa.chunked_array([values]).dictionary_encode(),
    ],
)
@pytest.mark.parametrize(("first", "second"), [("a", "b"), (1, 2), (False, True)])
def test_rows_without_a_label_are_left_out(series, first, second):
    y = series([first, None, second] * 20)
    X = np.arange(60)[:, None] % 3
    model = snn.Classifier(members=1, epochs=30).fit(X, y)
    assert repr(model.classes_.tolist()) == repr([first, second])
    assert model.score(X, y) == 1


def test_labels_that_are_written_alike_are_refused():
    with pytest.raises(snn.InputError, match="both written 1"):
        fitted([1, "1"])


def test_a_threshold_is_about_the_second_of_the_classes():
    model = fitted(["9", "10"])  # which the library orders as numbers
    X = np.linspace(0, 1, 50)[:, None]
    assert_array_equal(model.predict(X, threshold=0.1) == "9", model.predict_proba(X)[:, 1] >= 0.1)


@pytest.mark.parametrize(
    "origin", [np.datetime64("2020-01-01"), np.datetime64("2020-01-01T06:30"), np.timedelta64(1, "h")]
)
def test_a_regressor_answers_times_with_times(origin):
    days = np.arange(200) % 100
    X, y = days[:, None], origin + days.astype("m8[D]")
    model = snn.Regressor(hidden="none", epochs=100).fit(X, y)
    assert np.abs(model.predict(X) - y).max() <= np.timedelta64(1, "D")
    assert model.score(X, y) > 0.99


def test_a_decimal_comma_leaves_labels_alone():
    labels = ["1.000", "1,0", "1", "x"]
    places = np.arange(60) % len(labels)
    model = snn.Classifier(decimal=",", hidden=8, epochs=1).fit(places[:, None], [labels[i] for i in places])
    assert model.classes_.tolist() == sorted(labels)
