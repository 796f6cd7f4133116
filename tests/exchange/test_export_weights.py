"""`snnc export --weights`: smaller files that other runtimes take, and that come back."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import convert, onnx_outputs, outputs, random, run
from safetensors.numpy import load_file

SHARES = {"fp16": 0.55, "int8": 0.3}
ERRORS = {"fp16": 2e-3, "int8": 2e-2}  # a few times what rounding does to one weight


def train(rows: np.ndarray, *flags: str) -> np.ndarray:
    """Trains trained.snn, and returns its answers."""
    standard = (rows - rows.mean(0)) / rows.std(0)
    np.savetxt("train.csv", np.hstack([rows, standard[:, :2] * [1e6, 1e5]]), delimiter=",")
    width = rows.shape[1]
    flags = (
        "--task",
        "regress",
        "--target",
        f"{width + 1}-{width + 2}",
        "--hidden",
        "128x128x128",
        "--dropout=0",
        *flags,
    )
    run("snnrun", "train", "trained.snn", "--data", "train.csv", "--epochs", "5", "--device", "cpu", *flags)
    return outputs(rows, "trained.snn")


def unlike_columns(width: int, offset: float = 0) -> np.ndarray:
    return random(200, width).astype(float) * np.resize([1e5, 1e-3, 1, 30], width) + offset


def assert_near(got: np.ndarray, want: np.ndarray, error: float) -> None:
    assert np.all(np.linalg.norm(got - want, axis=0) <= error * np.linalg.norm(want, axis=0))


@pytest.mark.parametrize("weights", SHARES)
def test_onnx_is_smaller_answers_alike_and_comes_back(weights):
    rows = unlike_columns(40).astype(np.float32)
    want = train(rows, "--scale", "standard")
    run("snnc", "export", "trained.snn", "-o", "full.onnx")
    run("snnc", "export", "trained.snn", "-o", "m.onnx", "--weights", weights)
    onnx.checker.check_model("m.onnx", full_check=True)
    assert Path("m.onnx").stat().st_size < SHARES[weights] * Path("full.onnx").stat().st_size
    got = onnx_outputs("m.onnx", rows)[0]
    assert_near(got, want, ERRORS[weights])
    assert "half precision" not in convert("m.onnx")
    assert_near(outputs(rows), got, 1e-5)


def test_onnx_has_the_very_weights_of_a_stripped_model_with_members():
    rows = unlike_columns(8).astype(np.float32)
    train(rows, "--members", "2")
    run("snnc", "strip", "trained.snn", "-o", "int8.snn", "--weights", "int8")
    run("snnc", "strip", "int8.snn", "-o", "floats.snn")
    run("snnc", "export", "trained.snn", "-o", "m.onnx", "--weights", "int8")
    assert_near(onnx_outputs("m.onnx", rows)[0], outputs(rows, "floats.snn"), 1e-5)


@pytest.mark.parametrize("weights", SHARES)
@pytest.mark.parametrize(("width", "offset"), [(8, 0), (300, 0), (8, 2)])
def test_safetensors_keep_folded_scales_in_fp32_and_come_back(weights, width, offset):
    rows = unlike_columns(width, offset)
    want = train(rows, "--scale", "standard")
    said = run("snnc", "export", "trained.snn", "-o", "m.safetensors", "--weights", weights).stderr
    assert "stays fp32" in said and ("centres" in said) == bool(offset)
    tensors = load_file("m.safetensors")
    square = [name for name, tensor in tensors.items() if tensor.shape == (128, 128)]
    assert [tensors[name].dtype for name in square] == [np.int8 if weights == "int8" else np.float16] * 2

    x = rows
    layers = sorted({int(name.split(".")[0]) for name in tensors})
    for layer in layers:
        matrix = tensors[f"{layer}.weight"].astype(float) * tensors.get(f"{layer}.weight_scale", 1)
        x = x @ matrix.T + tensors[f"{layer}.bias"]
        x = np.maximum(x, 0) if layer + 2 in layers and layer + 1 not in layers else x
    assert_near(x, want, ERRORS[weights])
    convert("m.safetensors")
    assert_near(outputs(rows), x, 1e-4)
