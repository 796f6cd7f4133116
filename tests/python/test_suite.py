"""Real tables give the same model and the same answers from a CSV file, pandas, Polars and Parquet."""

import gzip
import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pyarrow.parquet
import pytest

import snn

SUITE = Path(os.environ.get("SNN_TEST_DATA", "/nonexistent"), "suite").resolve()
INDEX = json.loads((SUITE / "index.json").read_text()) if SUITE.exists() else {}

# Every row is read and answered. A short run of a small network shows any difference in its inputs.
QUICK = {"hidden": 8, "bins": 8, "epochs": 1, "batch": 1024, "threads": 1}


def in_pandas(table):
    """By default pandas would take the word "None" for missing."""
    options = {"keep_default_na": False, "na_values": [""]}
    return pd.read_csv("table.csv", parse_dates=table["dates"], low_memory=False, **options)


def in_polars(table):
    dates = dict.fromkeys(table["dates"], pl.Datetime)
    return pl.read_csv("table.csv", schema_overrides=dates, infer_schema_length=None)


def in_parquet(_):
    pyarrow.parquet.write_table(pyarrow.csv.read_csv("table.csv"), "table.parquet")
    file = pyarrow.parquet.ParquetFile("table.parquet")
    return pyarrow.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(batch_size=777))


@pytest.mark.parametrize("name", INDEX)
def test_every_source_gives_the_answers_of_snnrun(name, run):
    table = INDEX[name]
    Path("table.csv").write_bytes(gzip.decompress((SUITE / f"{name}.csv.gz").read_bytes()))
    regresses = table["task"] == "regress"
    flags = [word for flag, value in QUICK.items() for word in (f"--{flag}", value)]
    task = "regress" if regresses else "classify"
    run(
        "snnrun",
        "train",
        "model.snn",
        "--data",
        "table.csv",
        "--target",
        "target",
        "--task",
        task,
        "-q",
        *flags,
    )
    loaded = snn.load("model.snn")
    answer = snn.Regressor.predict if regresses else snn.Classifier.predict_proba
    wanted = answer(loaded, "table.csv")

    printed = run("snnrun", "predict", "model.snn", "--data", "table.csv", "-q")
    printed = pd.read_csv(io.StringIO(printed), keep_default_na=False)["target"]
    if regresses:
        np.testing.assert_allclose(wanted, printed, rtol=1e-6, atol=1e-6 * printed.std())
    else:
        assert list(map(str, loaded.predict("table.csv"))) == list(map(str, printed))

    for source in in_pandas, in_polars, in_parquet:
        frame, model = source(table), type(loaded)(**QUICK)
        if source is in_parquet:
            model.fit(source(table), "target")
        else:
            model.fit(frame[[column for column in frame.columns if column != "target"]], frame["target"])
        order = slice(None) if regresses else (..., match_classes(model, loaded))
        np.testing.assert_array_equal(answer(model, frame)[order], wanted, err_msg=source.__name__)


def match_classes(model, other):
    names = [str(label).lower() for label in model.classes_]
    return [names.index(str(label).lower()) for label in other.classes_]
