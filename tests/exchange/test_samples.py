"""Files that other people's programs wrote."""

import gzip

import numpy as np
import pytest
from harness import DATA, ROOT, assert_close, convert, layers, needs_data, outputs, predict, refusal

pytestmark = needs_data

# The index of the output that is chosen, where it is not the first.
CHOSEN = {"skl2onnx16_scaler_binary": 1, "skl2onnx_binary_zipmap": 1, "skl2onnx_multiclass_zipmap": 1}
REFUSED = {"skl2onnx_binary_int8": "(DynamicQuantizeLinear): snn runs dense networks"}
MODELS = sorted((DATA / "onnx").rglob("*.onnx")) if DATA else []


def expected(name: str, part: str) -> np.ndarray:
    return np.loadtxt(DATA / "onnx" / "expected" / f"{name}.{part}.csv", delimiter=",", ndmin=2)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_onnx_gives_the_outputs_of_onnx_runtime_or_is_refused(path):
    name = path.stem if path.parent.name == "onnx" else path.parent.name
    if name in REFUSED:
        assert REFUSED[name] in refusal(path)
        return
    convert(path)
    if name == "flux_small":  # ONNX Runtime does not load it
        assert layers() == ["input 1", "dense 2 relu", "dense 2 relu", "dense 1 relu"]
        return
    rows = expected(name, "in").reshape(-1, int(layers()[0].split()[1]))
    assert_close(outputs(rows), expected(name, f"out{CHOSEN.get(name, 0)}"), 1e-4)
    if name in CHOSEN:
        assert [float(line) for line in predict(rows).split()] == list(expected(name, "out0").ravel())


def test_another_output_can_be_selected():
    name = "sb3_ppo_tanh_two_outputs"
    path = DATA / "onnx" / f"{name}.onnx"
    assert "of 2 outputs, took" in convert(path)
    convert(path, "--select", "2")
    assert_close(outputs(expected(name, "in")), expected(name, "out1"), 1e-4)
    assert "--select takes" in refusal(path, "--select", "nothing", status=2)


def test_two_outputs_become_the_heads_of_one_network():
    name = "sb3_ppo_tanh_two_outputs"
    convert(DATA / "onnx" / f"{name}.onnx", "--select", "2,21")
    assert layers()[-1].startswith("concat")
    both = np.hstack([expected(name, "out1"), expected(name, "out0")])
    assert_close(outputs(expected(name, "in")), both, 1e-4)


@pytest.mark.parametrize(
    ("name", "widths"),
    [
        ("dfdx_mnist", [784, 512, 128, 32, 10]),
        ("incin_mnist_trailing_dot", [784, 128, 10]),
        ("r_pjrt_in_out_layout", [4, 8, 2]),
        ("tinygrad_mnist_layers02", [784, 128, 10]),
        ("torch_fc1_fc2", [10, 20, 10]),
    ],
)
def test_safetensors_layers_come_in_order(name, widths):
    convert(DATA / "safetensors" / f"{name}.safetensors", "--activation", "relu")
    assert [int(line.split()[1]) for line in layers()] == widths


def test_a_trained_safetensors_model_reads_digits():
    convert(DATA / "safetensors" / "dfdx_mnist.safetensors", "--activation", "relu", "--task", "classify")
    with gzip.open(ROOT / "models" / "mnist_test.csv.gz") as file:
        digits = np.loadtxt(file, delimiter=",")
    assert np.mean(np.array(predict(digits[:, 1:] / 255).split(), float) == digits[:, 0]) > 0.9


def test_a_convolutional_network_is_refused():
    assert "not a dense network" in refusal(DATA / "safetensors" / "not_mlp_cnn.safetensors")
