"""Trained models, out to other runtimes and back."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import (
    assert_close,
    c_outputs,
    convert,
    layers,
    onnx_outputs,
    outputs,
    predict,
    random,
    refusal,
    run,
)
from safetensors.numpy import load_file

ACTIVATIONS = ["relu", "tanh", "sigmoid", "leaky_relu 0.2", "elu 0.5", "gelu", "gelu_tanh", "silu"]
ACTIVATIONS += ["softplus", "clamp 0.5"]
CHAINS = [
    *(f"dense 6 {name}/dense 3" for name in ACTIVATIONS),
    "dense 6 no_bias/layer_norm/relu/dropout 0.25/dense 5/layer_norm 0.01 no_bias/dense 3 softmax",
    "dense 6/dense 3 log_softmax",
    "dense 1 sigmoid",
    "dense 6/rms_norm 0.01/relu/dense 5/rms_norm/dense 3",
]
BRANCHED = ["h2: dense 6 relu/layer_norm/dense 6 gelu/h6: add h2/dense 6 from input/add h6/dense 3"]
BRANCHED += ["dense 6 sin 3/dense 6 sin/dense 4 exp/dense 3"]  # no Sequential either
BRANCHED += ["h2: dense 6 relu/h4: dense 2 tanh/h5: dense 1 from h2/concat h4 h5"]
NORMS_FIRST = ["layer_norm/dense 3", "dropout 0.5/dense 4/add input/tanh/dense 3"]


def train(net: str, classes: int = 0) -> np.ndarray:
    """Trains trained.snn on four columns of different scales, and returns some rows."""
    rows = random(200, 4) * np.float32([1, 10, 0.1, 3]) + np.float32([0, 20, -0.3, 1])
    targets = rows[:, :1] * 100 // 7 % classes + 1 if classes else rows[:, :3] * 0.5 + 2
    np.savetxt("train.csv", np.hstack([rows, targets]), delimiter=",")
    Path("m.net").write_text("\n".join(["input 4", *net.split("/"), "epochs 3", "lr 0.01"]))
    run("snnc", "compile", "m.net", "-o", "trained.snn")
    flags = ["--task", "classify", "--target", "5"] if classes else ["--task", "regress", "--target", "5-7"]
    run("snnrun", "train", "trained.snn", "--data", "train.csv", "--device", "cpu", *flags)
    return rows[:20]


def train_for(net: str) -> np.ndarray:
    return train(net, 3 if net.endswith("softmax") else 2 if net.endswith("sigmoid") else 0)


@pytest.mark.parametrize("net", CHAINS + BRANCHED + NORMS_FIRST)
def test_onnx_is_valid_gives_the_same_outputs_and_comes_back(net):
    rows = train_for(net)
    want = outputs(rows, "trained.snn")
    run("snnc", "export", "trained.snn", "-o", "m.onnx")
    onnx.checker.check_model("m.onnx", full_check=True)
    scores, *labels = onnx_outputs("m.onnx", rows)
    assert_close(want, scores)
    convert("m.onnx")
    assert layers() == layers("trained.snn")
    assert_close(outputs(rows), want)
    if net.endswith(("softmax", "sigmoid")):
        assert list(labels[0]) == predict(rows, model="trained.snn").split() == predict(rows).split()


@pytest.mark.parametrize("net", CHAINS + BRANCHED + NORMS_FIRST)
def test_safetensors_come_back(net):
    rows = train_for(net)
    run("snnc", "export", "trained.snn", "-o", "m.safetensors")
    assert all(tensor.dtype == np.float32 for tensor in load_file("m.safetensors").values())
    assert "assumed" not in convert("m.safetensors")
    assert_close(outputs(rows), outputs(rows, "trained.snn"))
    if net.endswith("softmax"):
        assert predict(rows) == predict(rows, model="trained.snn")


@pytest.mark.parametrize("net", CHAINS + NORMS_FIRST[:1])
def test_safetensors_load_strictly_into_the_sequential_that_is_printed(net):
    torch = pytest.importorskip("torch")
    rows = train_for(net)
    said = run("snnc", "export", "trained.snn", "-o", "m.safetensors").stderr
    source = next(
        line[line.index("nn.Sequential") :] for line in said.splitlines() if "nn.Sequential" in line
    )
    network = eval(source, {"nn": torch.nn}).eval()
    network.load_state_dict({k: torch.tensor(v) for k, v in load_file("m.safetensors").items()}, strict=True)
    assert_close(outputs(rows, "trained.snn"), network(torch.tensor(rows)).detach().numpy())


def test_fourier_features_go_to_onnx_and_are_refused_elsewhere():
    rows = train("fourier 4 3/dense 6 relu/dense 3")
    run("snnc", "export", "trained.snn", "-o", "m.onnx")
    onnx.checker.check_model("m.onnx", full_check=True)
    assert_close(outputs(rows, "trained.snn"), onnx_outputs("m.onnx", rows)[0])
    assert "Fourier features" in refusal("m.onnx")
    said = run("snnc", "export", "trained.snn", "-o", "m.safetensors", status=1).stderr
    assert "Fourier features" in said and not Path("m.safetensors").exists()


def table_outputs(model: str) -> np.ndarray:
    text = run("snnrun", "predict", model, "--data", "table.csv", "--raw").stdout
    return np.genfromtxt(io.StringIO(text), delimiter=",")[-300:]


def test_onnx_carries_categories_gaps_names_and_values_far_from_zero():
    colours = ["grün", 'say "red"', "blue, dark"]
    size, near = random(300), 16e6 + np.round(3 * random(300, seed=1))
    size[::7] = np.nan
    with Path("table.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["size", "colour", "far", "label"])
        for i in range(300):
            writer.writerow(["" if np.isnan(size[i]) else size[i], colours[i % 3], near[i], "ab"[i % 5 < 2]])
    run("snnrun", "train", "trained.snn", "--data", "table.csv", "--epochs", "3", "--hidden", "16")
    assert "category" in run("snnc", "export", "trained.snn", "-o", "m.onnx").stderr
    onnx.checker.check_model("m.onnx", full_check=True)

    metadata = {entry.key: json.loads(entry.value) for entry in onnx.load("m.onnx").metadata_props}
    assert metadata["snn.columns"] == ["size", "colour", "far"]
    places = [metadata["snn.categories"][1].index(colours[i % 3]) for i in range(300)]
    want = table_outputs("trained.snn")
    assert_close(want, onnx_outputs("m.onnx", np.float64([size, places, near]).T)[0])
    convert("m.onnx")
    assert_close(table_outputs("model.snn"), want)

    said = run("snnc", "export", "trained.snn", "-o", "m.safetensors").stderr
    assert "0 or 1 for each category" in said and "far from 0" in said


def train_beside(column: np.ndarray) -> np.ndarray:
    """Trains trained.snn on that column and an ordinary one with missing values, and returns their rows."""
    rows = np.float64([column, random(300)]).T
    target = (column - column.mean()) / column.std() + rows[:, 1]
    table = np.column_stack([rows, target])
    table[-1, 1] = np.nan
    np.savetxt("table.csv", table, delimiter=",", fmt="%.17g", header="a,b,y", comments="")
    flags = ["--hidden", "8", "--dropout", "0", "--device", "cpu"]
    run("snnrun", "train", "trained.snn", "--data", "table.csv", *flags)
    return table[:, :2]


NOISE = np.float64(random(300, seed=2))
FAR = {
    "seconds of an hour": 1.7e9 + np.round(1000 * NOISE),
    "seconds of a year": 1.7e9 + np.round(9e6 * NOISE),
    "milliseconds": 1.7e12 + np.round(5000 * NOISE),
    "days with a time": 45000 + NOISE,
    "latitudes in a town": -33.9 + 0.01 * NOISE,
}
ORDINARY = {"years": np.round(2008 + NOISE), "pressures": np.round(1013 + 7 * NOISE, 1), "sizes": NOISE}


@pytest.mark.parametrize("name", FAR | ORDINARY)
def test_onnx_takes_doubles_only_where_floats_would_change_the_answers(name):
    rows = train_beside((FAR | ORDINARY)[name])
    said = run("snnc", "export", "trained.snn", "-o", "m.onnx").stderr
    assert ("takes doubles" in said) == (name in FAR)
    onnx.checker.check_model("m.onnx", full_check=True)
    want = table_outputs("trained.snn")
    assert_close(want[:, None], onnx_outputs("m.onnx", rows if name in FAR else np.float32(rows))[0])
    convert("m.onnx")
    assert_close(table_outputs("model.snn")[:, None], want)


@pytest.mark.parametrize("name", FAR)
def test_safetensors_keep_the_digits_of_a_column_far_from_zero(name):
    rows = train_beside(FAR[name])[:-1]
    run("snnc", "export", "trained.snn", "-o", "m.safetensors")
    tensors = load_file("m.safetensors")

    def linear(module: int, x: np.ndarray) -> np.ndarray:
        return x @ tensors[f"{module}.weight"].T + tensors[f"{module}.bias"]

    want = table_outputs("trained.snn")[:-1]
    assert_close(linear(3, np.maximum(linear(1, np.float32(linear(0, rows))), 0)), want)
    convert("m.safetensors")
    assert_close(outputs(rows), want)


@pytest.mark.parametrize("task", ["regress", "classify"])
def test_the_exports_of_a_default_model_average_its_members(task):
    generator = np.random.default_rng(1)
    shops, hours, x = (
        generator.integers(50, size=600),
        generator.integers(24 * 60, size=600),
        random(600).round(3),
    )
    y = 1000 + 30 * np.sin(shops) + 20 * (hours % 24 > 8) + 10 * x
    times = np.datetime64("2024-01-01T00:00") + hours.astype("timedelta64[h]")
    targets = (
        y.round(2) if task == "regress" else np.where(y > 1020, "high", np.where(y > 1000, "mid", "low"))
    )
    lines = [
        f"s{shop:02},{time},{v:.3f},{t}" for shop, time, v, t in zip(shops, times, x, targets, strict=True)
    ]
    Path("table.csv").write_text("\n".join(["shop,time,x,y", *lines]) + "\n")
    run("snnrun", "train", "model.snn", "--data", "table.csv", "--epochs", 3)
    answers = run("snnrun", "predict", "model.snn", "--data", "table.csv", "--raw").stdout
    want = np.loadtxt(io.StringIO(answers), delimiter=",", skiprows=1, ndmin=2)
    rows = np.column_stack([shops, 45292 + hours / 24, [float(f"{v:.3f}") for v in x]])

    run("snnc", "export", "model.snn", "-o", "model.onnx")
    assert np.abs(onnx_outputs("model.onnx", rows)[0] - want).max() <= 1e-5 * np.abs(want).max()

    assert np.abs(c_outputs(rows, want.shape[1]) - want).max() <= 1e-5 * np.abs(want).max()

    assert "--hidden" in run("snnc", "export", "model.snn", "-o", "model.safetensors", status=1).stderr
