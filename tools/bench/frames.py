"""What Python adds, in docs/internals/benchmarks.md: the installed package `snn` against snnrun and C.

The two sides take turns, and the best run of each counts. Predicting is on one thread.
"""

import ctypes
import gzip
import time
import timeit
from collections.abc import Callable
from functools import partial
from math import isnan
from statistics import median
from typing import Any

from lab import Lab, Passages, Record
from snn_bench import HERE, Word, figure, markdown_table
from tiny import leaves_out, sized

FITTED = sized(["concrete", "german_credit", "adult"], ["pixels"])
OF_NUMBERS, OF_WORDS = sized(("spambase", "adult"), ("pixels", "pixels"))
MODELS: dict[str, Record] = {"the default model": {}, "`hidden=(256, 128)`": {"hidden": (256, 128)}}
ROWS = sized(1_000_000, 100)
TURNS, SHORT_TURNS = sized((3, 20), (1, 1))
FEW_ROWS = 2000  # on which a fit is short


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_of_turns(in_c: Callable[[], float], in_python: Callable[[], float], turns: int = TURNS) -> Record:
    c, python = zip(*((in_c(), in_python()) for _ in range(turns)), strict=True)
    return {"c": min(c), "python": min(python)}


def read(lab: Lab, name: str) -> tuple[Any, Any]:
    """A table of the suite, as its inputs and its target."""
    import pandas as pd

    frame = pd.read_csv(lab.options.data / f"suite/{name}.csv.gz")
    return frame, frame.pop("target")


def fitting(lab: Lab, name: str) -> Record:
    import snn

    (frame, target), table = read(lab, name), lab.folder / f"{name}.csv"
    table.write_bytes(gzip.decompress((lab.options.data / f"suite/{name}.csv.gz").read_bytes()))
    estimator = snn.Regressor if target.dtype.kind == "f" else snn.Classifier

    def by_snnrun() -> float:
        (lab.folder / "fit.snn").unlink(missing_ok=True)
        return seconds(lambda: lab.run(lab.snnrun, "train", "fit.snn", "--data", table, "--device", "cpu"))

    by_python = partial(seconds, lambda: estimator(device="cpu").fit(frame, target))
    return best_of_turns(by_snnrun, by_python, SHORT_TURNS if len(frame) < FEW_ROWS else TURNS)


def saved_model(lab: Lab, inputs: Any, target: Any, settings: Record) -> Any:
    import snn

    model = snn.Classifier(epochs=1, **settings).fit(inputs, target)
    model.save(lab.folder / "model.snn")
    return model.set_params(threads=1)


def one_row(lab: Lab, settings: Record) -> Record:
    import numpy as np

    frame, target = read(lab, OF_NUMBERS)
    model = saved_model(lab, frame.to_numpy(), target, settings)
    row = np.random.default_rng(0).uniform(-1, 1, (1, frame.shape[1]))  # as cpu_predict.c draws it
    program = lab.compile_with_snn("ours", HERE / "cpu_predict.c")
    command: list[Word] = [program, "model.snn", row.size, len(model.classes_), 1, sized(0.15, 0.01)]
    calls = sized(100, 1)
    return best_of_turns(
        lambda: float(lab.run(*command).stdout.split()[0]),
        lambda: (
            median(timeit.repeat(lambda: model.predict_proba(row), number=calls, repeat=15)) / calls * 1e6
        ),
        SHORT_TURNS,
    )


def in_c(lab: Lab, frame: Any, outputs: Any) -> Callable[[], object]:
    """One call of snn_predict() on the frame's rows, which are floats and indices of categories already."""
    import numpy as np

    lib = ctypes.CDLL(str(lab.options.build / "lib/libsnn.so"))
    lib.snn_model_category_name.restype = ctypes.c_char_p
    model, predictor, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t
    lib.snn_model_load(bytes(lab.folder / "model.snn"), ctypes.byref(model))
    lib.snn_predictor_create(model, None, ctypes.byref(predictor))
    inputs = np.empty(frame.shape, np.float32)
    for i, (_, column) in enumerate(frame.items()):
        count = lib.snn_model_categories(model, size(i))
        places = {lib.snn_model_category_name(model, size(i), size(k)).decode(): k for k in range(count)}
        inputs[:, i] = column.map(places) if places else column
    return lambda: lib.snn_predict(predictor, inputs.ctypes, size(len(inputs)), outputs.ctypes)


def many_rows(lab: Lab, settings: Record) -> Record:
    import numpy as np

    frame, target = read(lab, OF_WORDS)
    model = saved_model(lab, frame, target, settings)
    many = frame.sample(ROWS, replace=True, random_state=0)
    outputs = np.empty((ROWS, len(model.classes_)), np.float32)
    times = best_of_turns(
        partial(seconds, in_c(lab, many, outputs)), partial(seconds, lambda: model.predict_proba(many))
    )
    np.testing.assert_allclose(model.predict_proba(many[:100]), outputs[:100], atol=1e-4)
    return times


def times_as_long(c: float, python: float) -> str:
    return "-" if isnan(python) else f"{python / c:.2f} times"


def passages(lab: Lab) -> Passages:
    def measured(key: str, measure: Callable[[Lab, Any], Record], case: object) -> tuple[float, float]:
        times = lab.record(key, lambda: {} if leaves_out("snn") else measure(lab, case))
        return times["c"], times["python"]

    rows = [["", "snnrun or C", "Python", "Python against C"]]
    for name in FITTED:
        c, python = measured(f"fit {name}", fitting, name)
        rows.append([f"Fitting {name}", figure(c, " s"), figure(python, " s"), times_as_long(c, python)])
    for name, settings in MODELS.items():
        c, python = measured(f"one row, {name}", one_row, settings)
        rows.append(
            [f"One row, {name}", figure(c, " µs"), figure(python, " µs"), figure(python - c, " µs more")]
        )
    for name, settings in MODELS.items():
        c, python = measured(f"many rows, {name}", many_rows, settings)
        rows.append(
            [f"{ROWS:,} rows, {name}", figure(c, " s"), figure(python, " s"), times_as_long(c, python)]
        )
    note = f"These are the best of {TURNS} runs, or of {SHORT_TURNS} where a run is short, on {lab.cpu()}."
    return {"python": f"{markdown_table(rows, text_columns=1)}\n\n{note}"}
