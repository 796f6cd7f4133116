"""Runs snn's tools, from the build folder that SNN_BUILD names, and ONNX Runtime beside them."""

import ctypes
import io
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SNN_BUILD", ROOT / "build")).resolve()
DATA = Path(os.environ["SNN_TEST_DATA"]).resolve() if "SNN_TEST_DATA" in os.environ else None
needs_data = pytest.mark.skipif(DATA is None, reason="SNN_TEST_DATA is not set")


def run(tool: str, *arguments: object, status: int = 0) -> subprocess.CompletedProcess[str]:
    command = [str(BUILD / "bin" / tool), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    assert result.returncode == status, result.stderr
    return result


def convert(path: object, *flags: str) -> str:
    """Imports a file as model.snn, and returns what snnc said."""
    result = run("snnc", "import", path, "-o", "model.snn", "--force", *flags)
    return result.stderr + result.stdout


def refusal(path: object, *flags: str, status: int = 1) -> str:
    message = run("snnc", "import", path, "-o", "refused.snn", *flags, status=status).stderr
    assert not Path("refused.snn").exists()
    return message


def predict(rows: np.ndarray, *flags: str, model: str = "model.snn") -> str:
    np.savetxt("rows.csv", rows.reshape(len(rows), -1), delimiter=",", fmt="%.17g")
    return run("snnrun", "predict", model, "--data", "rows.csv", "--no-header", *flags).stdout


def outputs(rows: np.ndarray, model: str = "model.snn") -> np.ndarray:
    return np.loadtxt(io.StringIO(predict(rows, "--raw", model=model)), delimiter=",", ndmin=2)


def layers(model: str = "model.snn") -> list[str]:
    """The lines of the model's .net text, from its input to its last layer."""
    lines = [line.strip() for line in run("snnc", "inspect", model).stdout.splitlines()]
    first = next(i for i, line in enumerate(lines) if re.fullmatch(r"input \w+", line))
    end = next(i for i in range(first, len(lines)) if lines[i].startswith("loss"))
    return [line for line in lines[first:end] if line]


def onnx_outputs(path: object, rows: np.ndarray) -> list:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: rows})


def c_outputs(rows: np.ndarray, width: int) -> np.ndarray:
    """The answers of model.snn, exported as C and compiled."""
    run("snnc", "export", "model.snn", "-o", "model.c")
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
    subprocess.run(["cc", *strict, "-shared", "-fPIC", "model.c", "-lm", "-o", "model.so"], check=True)
    library = ctypes.CDLL(str(Path("model.so").resolve()))
    answer = library.model_predict_f64 if rows.dtype == np.float64 else library.model_predict
    answers = np.zeros((len(rows), width), rows.dtype)
    for row, out in zip(rows, answers, strict=True):
        answer(row.ctypes, out.ctypes)
    return answers


def random(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def assert_close(got: np.ndarray, want: np.ndarray, tolerance: float = 1e-5) -> None:
    np.testing.assert_allclose(got, np.reshape(want, (len(got), -1)), rtol=tolerance, atol=tolerance)
