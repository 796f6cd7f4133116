"""What X may be, and that each form of one table gives the same model."""

import datetime
import gc
import logging
import sqlite3
import tracemalloc
import weakref
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import snn

QUICK = {"members": 1, "epochs": 2}


def quick(X, y, sample_weight=None, **settings):
    return snn.Regressor(**QUICK | settings).fit(X, y, sample_weight)


def one_batch(frame):
    return pa.table(frame.reset_index(drop=True)).combine_chunks().to_batches()[0]


def sliced(frame):
    """Batches that begin within their buffers, each with a dictionary in an order of its own."""
    parts = []
    for first in range(0, len(frame), 37):
        padded = one_batch(pd.concat([frame[-3:], frame[first : first + 37]]))
        parts.append(padded.set_column(1, "district", padded["district"].dictionary_encode()).slice(3))
    return pa.Table.from_batches(parts)


def struct_with_offset(frame):
    padded = one_batch(pd.concat([frame[-5:], frame]))
    return pa.chunked_array([padded.to_struct_array().slice(5)])


def in_pieces(frame):
    """Its strings lie in several chunks, each of which begins within its buffers."""
    return pd.concat([frame[:3], frame[3:150], frame[150:]])


FORMS = {
    "pandas": lambda frame: frame,
    "pandas in pieces": in_pieces,
    "pandas that begins within its buffers": lambda frame: pd.concat([frame[:5], frame]).take(
        range(5 + len(frame))
    )[5:],
    "pandas with an index": lambda frame: frame.set_index(frame.area.rename("key") * 7),
    "pandas of nullable types": lambda frame: frame.convert_dtypes(),
    "pandas over pyarrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "pandas of objects": lambda frame: frame.astype(object),
    "pandas of categories": lambda frame: frame.astype({"district": "category"}),
    "pyarrow with an index": lambda frame: pa.table(frame.set_axis(np.arange(len(frame))[::-1] ** 2)),
    "polars": pl.from_pandas,
    "duckdb": lambda frame: duckdb.connect().from_df(frame),
    "sliced batches": sliced,
    "a struct with an offset": struct_with_offset,
    "a list of dicts": lambda frame: frame.to_dict("records"),
    "a dict of lists": lambda frame: frame.to_dict("list"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_frame_with_targets_and_weights_gives_the_model_of_its_csv(form, homes, run):
    homes.loc[::9, "area"] = homes.loc[::11, "district"] = None
    homes["weight"] = np.arange(len(homes)) % 3
    homes.to_csv("homes.csv", index=False)
    flags = "--target rent --weight weight --members 1 --epochs 2 -q"
    run("snnrun", "train", "model.snn", "--data", "homes.csv", *flags.split())
    rent, weight = homes.pop("rent"), homes.pop("weight")
    model = quick(form(homes), rent, weight)
    assert list(model.feature_names_in_) == ["area", "district", "noise"]
    assert_array_equal(model.predict(form(homes)), snn.load("model.snn").predict("homes.csv"))


NOON = datetime.datetime(2024, 1, 31, 12)
MOMENTS = ["2024-01-31T12:00", "1960-05-06T07:08", ""]
COLUMNS = [
    (np.array(MOMENTS, "M8[m]"), MOMENTS),
    (np.array(["2024-01-31", "1960-05-06", ""], "M8[D]"), ["2024-01-31", "1960-05-06", ""]),
    (
        pd.Series(np.array(MOMENTS, "M8[ns]")).dt.tz_localize("Etc/GMT-2"),
        [m and m + "+02:00" for m in MOMENTS],
    ),
    ([NOON, datetime.datetime(1960, 5, 6, 7, 8), pd.NaT], MOMENTS),
    ([datetime.timedelta(hours=30), datetime.timedelta(hours=-6), None], ["1.25", "-0.25", ""]),
    ([Decimal("1.25"), 7, None], ["1.25", "7", ""]),
    ([True, False, None], ["true", "false", ""]),
    (pd.Series([True, False, None], dtype="boolean"), ["true", "false", ""]),
    (pd.Series([2**40, -3, None], dtype="Int64"), [str(2**40), "-3", ""]),
    (["$1,200.50", "$3", pd.NA], ['"$1,200.50"', "$3", ""]),
    (pd.Series(["ant", "bee", None], dtype="string[python]"), ["ant", "bee", ""]),
    (pd.Series(["ant", "bee", ""], dtype=pd.ArrowDtype(pa.string())), ["ant", "bee", ""]),
    ([4, "many", float("nan")], ["4", "many", ""]),
    (np.array([b"ant", b"bee", b""]), ["ant", "bee", ""]),
    (np.array([1.5, -2, np.nan], ">f2"), ["1.5", "-2", ""]),
    (np.ma.array([1, 2, 99], mask=[0, 0, 1]), ["1", "2", ""]),
]


@pytest.mark.parametrize(("values", "cells"), COLUMNS)
def test_a_column_is_read_as_its_text_would_be(values, cells):
    places = np.arange(30) % 3
    column = [values[i] for i in places] if isinstance(values, list) else values.take(places)
    Path("t.csv").write_text("x,y\n" + "".join(f"{cells[i]},{i + 0.5}\n" for i in places))
    wanted = quick("t.csv", "y").predict("t.csv")
    assert len(set(wanted.round(4))) == 3
    assert_array_equal(quick({"x": column}, places + 0.5).predict({"x": column}), wanted)


def test_columns_are_matched_by_name(homes):
    model = quick(homes, "rent")
    assert_array_equal(
        model.predict(homes[["noise", "district", "area"]].assign(more=1)), model.predict(homes)
    )
    with pytest.raises(snn.InputError, match='lacks the column "district"'):
        model.predict(homes[["area", "noise"]])


def test_a_model_of_a_frame_takes_its_values(homes):
    rent = homes.pop("rent")
    homes.insert(0, "id", range(len(homes)))
    model = quick(homes, rent, sample_weight=np.ones(len(homes)))
    assert_array_equal(model.predict(homes.to_numpy()), model.predict(homes))
    assert_array_equal(model.predict(homes.to_numpy().tolist()), model.predict(homes))


def test_a_matrix_gets_the_default_model_of_a_table_and_keeps_a_counter(run):
    X = np.column_stack([np.arange(200), np.full(200, np.nan), np.arange(200) % 2])
    model = snn.Regressor(epochs=20).fit(X, X[:, 0] / 7, sample_weight=np.ones(200))
    assert model.score(X, X[:, 0] / 7) > 0.9
    model.save("model.snn")
    assert '"members":8' in run("snnc", "inspect", "--json", "model.snn").replace(" ", "")
    assert_allclose(snn.load("model.snn").predict(X), model.predict(X), rtol=1e-5)


@pytest.mark.parametrize("settings", [{"categorical": [0]}, {"categorical": "1"}, {"missing": -999}])
def test_a_loaded_model_reads_a_matrix_as_training_did(settings):
    X = np.array([[30.0, 1], [10, 1], [-999, 1], [20, 1]] * 20)
    y = np.array([1.5, 9.5, 4.5, 0.5] * 20)
    quick(X, y, epochs=100, **settings).save("model.snn")
    assert_allclose(snn.load("model.snn").predict(X[:4]), y[:4], atol=0.5)


ZIPS = ["10115", "80331", "20095"] * 9


@pytest.mark.parametrize(
    "zips",
    [
        pd.Series(pd.Categorical(map(int, ZIPS))),
        pl.Series(ZIPS, dtype=pl.Categorical),
        pa.array(ZIPS).dictionary_encode(),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array(ZIPS).dictionary_encode())),
    ],
)
def test_a_type_of_categories_makes_numbers_categories(zips, run):
    quick({"zip": zips}, np.arange(27.0)).save("model.snn")
    assert "3 one-hot" in run("snnc", "inspect", "model.snn")


@pytest.mark.parametrize("drop", ["last", "3-last", -1, [False, False, True], np.arange(3) == 2], ids=str)
def test_columns_are_counted_among_those_of_x(drop, homes):
    inputs = homes.drop(columns="rent")
    assert_array_equal(
        quick(inputs, homes.rent, drop=drop).predict(inputs),
        quick(inputs, homes.rent, drop="noise").predict(inputs),
    )


def test_a_mask_of_another_length_is_refused(homes):
    with pytest.raises(snn.InputError, match="mask of 2 columns, but X has 4"):
        quick(homes, "rent", categorical=[False, True])


@pytest.mark.parametrize(
    ("change", "words"), [({"district": 1}, "is new"), ({"area": None}, "has no values")]
)
def test_a_notice_about_answers_is_a_warning(change, words, homes, caplog):
    model = quick(homes, "rent")
    model.predict(homes)
    assert not caplog.text
    model.predict(homes.assign(**change))
    assert words in caplog.text


def test_a_matrix_of_pixels_on_another_scale_is_refused():
    pixels = np.random.default_rng(0).integers(0, 256, (100, 64))
    model = snn.Classifier(**QUICK).fit(pixels, np.arange(100) % 2)
    assert_array_equal(model.predict_proba(pixels * 1.0), model.predict_proba(pixels))
    with pytest.raises(snn.InputError, match="multiply them by 255"):
        model.predict(pixels / 255)


def test_one_connection_gives_the_training_rows_and_the_validation_rows(homes):
    connection = duckdb.connect()
    connection.register("homes", homes)
    first, rest = (connection.sql(f"from homes {part}") for part in ("limit 300", "offset 300"))
    model = snn.Regressor(**QUICK).fit(first, "rent", valid=(rest, "rent"))
    assert model.history_[-1]["valid_r2"] == pytest.approx(
        model.score(homes[300:], homes.rent[300:]), abs=0.01
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda model, X: model.fit(X, "rent"),
        lambda model, X: model.predict(X),
        lambda model, X: model.explain(X),
        lambda model, X: snn.convert(X, "homes.snnd", target="rent"),
    ],
)
def test_a_failure_frees_the_connection_though_its_exception_is_kept(call, homes):
    connection = duckdb.connect()
    with pytest.raises(snn.InputError) as kept:
        call(quick(homes, "rent"), connection.sql("select 1 as other"))
    assert connection.sql("select 2").fetchall() == [(2,)], kept


def test_a_target_may_have_the_name_of_an_input(homes, caplog):
    inputs = homes[["area", "noise"]]
    model = quick(inputs, homes.rent.rename("area"), epochs=30)
    assert 'X too has a column "area"' in caplog.text
    assert list(model.feature_names_in_) == ["area", "noise"]
    assert model.score(inputs, homes.rent) > 0.7


def test_notices_are_logged_and_what_is_left_out_is_a_warning(homes, caplog):
    caplog.set_level(logging.INFO, "snn")
    homes.loc[:6, "rent"] = None
    quick(homes.assign(row=range(len(homes))), "rent")
    warnings = [record.message for record in caplog.records if record.levelno == logging.WARNING]
    assert len(warnings) == 2
    assert '"row"' in warnings[0]
    assert "7 of the 400 rows" in warnings[1]
    assert "training on CPU" in caplog.text


def test_a_cursor_is_read_in_its_own_thread_into_a_dataset(homes, run):
    database = sqlite3.connect(":memory:")
    homes.to_sql("homes", database, index=False)
    chunks = map(pa.record_batch, pd.read_sql("select * from homes", database, chunksize=64))
    snn.convert(
        pa.RecordBatchReader.from_batches(pa.table(homes).schema, chunks), "homes.snnd", target="rent"
    )
    database.close()
    run("snnrun", "train", "model.snn", "--members", 1, "--epochs", 2, "-q")
    assert_array_equal(snn.load("model.snn").predict(homes), quick(homes, "rent").predict(homes))


def test_convert_replaces_no_other_kind_of_file(homes):
    Path("homes.parquet").write_text("precious")
    with pytest.raises(snn.InputError, match=r"ends in \.snnd"):
        snn.convert(homes, "homes.parquet")
    assert Path("homes.parquet").read_text() == "precious"


def test_batches_are_released_as_they_are_read():
    alive, most = weakref.WeakValueDictionary(), []

    def batches():
        for i in range(20):
            alive[i] = values = np.random.default_rng(i).normal(size=50)
            most.append(len(alive))
            yield pa.record_batch({"x": values})

    stream = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), batches())
    gc.disable()
    try:
        quick(stream, np.arange(1000.0))
    finally:
        gc.enable()
    assert max(most) <= 3
    assert len(alive) <= 1


def test_many_rows_of_strings_are_answered_with_no_copy_of_their_column(homes):
    model = snn.Classifier(hidden=[4], **QUICK).fit(homes[["district"]], homes.rent > 800)
    places = np.random.default_rng(0).integers(0, len(homes), 2_000_000)
    many = in_pieces(homes[["district"]].take(places))
    tracemalloc.start()
    try:
        answers = model.predict(many)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert_array_equal(answers, model.predict(homes)[places])
    assert peak < 8 * len(many)


def test_a_failing_stream_gives_its_own_reason(homes):
    def batches():
        yield pa.record_batch(homes)
        raise OSError("the disk is gone")

    with pytest.raises(snn.Error, match="the disk is gone"):
        quick(pa.RecordBatchReader.from_batches(pa.table(homes).schema, batches()), "rent")


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, sliced])
@pytest.mark.parametrize("count", [399, 401])
def test_targets_of_another_length_are_refused(form, count, homes):
    with pytest.raises(snn.InputError, match=f"has {count} values"):
        quick(form(homes), np.arange(count))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_lists_is_refused_by_name(form):
    with pytest.raises((TypeError, snn.InputError), match='"tags"'):
        quick(form({"x": [1.5, 2.5], "tags": [[1], [2, 3]]}), [1.0, 2.0])


def test_a_bad_row_fails_or_is_left_blank():
    X = np.linspace(0, 1, 40).reshape(20, 2)
    regressor, classifier = quick(X, X[:, 0]), snn.Classifier(**QUICK).fit(X, ["a", "b"] * 10)
    X[1, 1] = np.inf
    with pytest.raises(snn.InputError, match=r"(row|line) 2"):
        regressor.predict(X)
    assert list(np.isnan(regressor.set_params(bad_rows="blank").predict(X[:3]))) == [False, True, False]
    assert [label is None for label in classifier.set_params(bad_rows="blank").predict(X[:3])] == [
        False,
        True,
        False,
    ]


def test_no_rows_get_no_answers(homes):
    assert quick(homes, "rent").predict(homes[:0]).shape == (0,)
    X = homes[["area"]].to_numpy()
    assert snn.Classifier(**QUICK).fit(X, homes.district).predict_proba(X[:0]).shape == (0, 3)
