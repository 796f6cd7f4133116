"""Safetensors files with the names and layouts that people give them, against NumPy."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from harness import assert_close, convert, layers, outputs, random, refusal
from safetensors.numpy import save_file


def save_chain(names: list[str], widths: list[int], roles=("weight", "bias"), in_out=False, dtype=np.float32):
    """Writes m.safetensors, and returns some rows with the outputs of a tanh network."""
    tensors, rows = {}, random(5, widths[0])
    y = rows.astype(float)
    for i, name in enumerate(names):
        weights = (random(widths[i + 1], widths[i], seed=i) / 2).astype(dtype)
        biases = random(widths[i + 1], seed=i).astype(dtype)
        tensors[name.format(roles[0])] = np.ascontiguousarray(weights.T) if in_out else weights
        tensors[name.format(roles[1])] = biases
        y = (np.tanh(y) if i else y) @ weights.T + biases
    save_file(tensors, "m.safetensors")
    return rows, y


def check(sample, *flags: str) -> str:
    said = convert("m.safetensors", "--activation", "tanh", *flags)
    assert_close(outputs(sample[0]), sample[1])
    return said


@pytest.mark.parametrize(
    ("names", "widths"),
    [
        ([f"layer{i}.{{}}" for i in range(12)], [3] * 13),
        (["net.0.{}", "net.2.{}", "net.10.{}"], [4, 4, 4, 2]),
        (["stem.{}", "middle.{}", "answer.{}"], [3, 5, 4, 2]),
        (["fc_in.{}", "blocks.0.{}", "blocks.1.{}", "fc_out.{}"], [4, 4, 4, 4, 4]),
        (["encoder.0.{}", "encoder.2.{}", "decoder.0.{}", "decoder.2.{}"], [6, 4, 2, 4, 6]),
        (["fc1_{}", "fc2_{}"], [3, 5, 2]),
        (["{}"], [3, 2]),
    ],
)
def test_names_and_widths_give_the_order(names, widths):
    check(save_chain(names, widths))


def test_an_order_that_cannot_be_told_is_asked_for():
    sample = save_chain(["red.{}", "green.{}", "blue.{}"], [3, 3, 3, 3])
    assert "more than one order; --order" in refusal("m.safetensors")
    assert 'no layer "pink"' in refusal("m.safetensors", "--order", "red,pink", status=2)
    check(sample, "--order", "red,green,blue")


def test_the_layout_comes_from_the_shapes_or_is_stated():
    assert "--layout" not in check(save_chain(["{}1", "{}2"], [3, 5, 2], ("W", "b"), in_out=True))
    keras = ["dense/{}:0", "dense_1/{}:0"]
    assert "assumed in-out" in check(save_chain(keras, [3, 3, 3], ("kernel", "bias"), in_out=True))
    assert "assumed out-in" in check(save_chain(["0.{}", "2.{}"], [3, 3, 3]))
    check(save_chain(["0.{}", "2.{}"], [3, 3, 3], in_out=True), "--layout", "in-out")
    save_chain(["{}1", "{}2"], [3, 3, 3], ("W", "b"), in_out=True)
    assert "--layout" in refusal("m.safetensors", "--activation", "tanh")


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_types_at_odd_offsets(dtype):
    sample = save_chain(["0.{}", "2.{}"], [3, 5, 2], dtype=dtype)
    data = Path("m.safetensors").read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    Path("m.safetensors").write_bytes(
        struct.pack("<Q", length + 1) + data[8 : 8 + length] + b" " + data[8 + length :]
    )
    check(sample)


@pytest.mark.parametrize("spaces", ["", " ", "\n\t \r" * 9])
@pytest.mark.parametrize("metadata", [None, {"note": "a\0b", "k\0ey": "\\u0000"}])
def test_a_header_may_be_any_json(spaces, metadata):
    sample = save_chain(["0.{}", "2.{}"], [3, 5, 2])
    data = Path("m.safetensors").read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    header = (spaces + json.dumps({"__metadata__": metadata, **json.loads(data[8 : 8 + length])})).encode()
    Path("m.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + data[8 + length :])
    check(sample)


@pytest.mark.parametrize(
    ("matrix", "parts", "epsilon"),
    [
        ("weight", "weight bias", 1e-5),
        ("weight", "weight bias running_mean running_var", 1e-5),
        ("kernel", "gamma beta", 1e-3),
        ("kernel", "gamma beta moving_mean moving_variance", 1e-3),
        ("kernel", "scale bias", 1e-6),
        ("kernel", "scale bias mean var", 1e-5),
    ],
)
def test_a_norm_has_the_usual_epsilon_of_the_framework_that_named_it(matrix, parts, epsilon):
    weights, rows = random(3, 4), random(5, 3) / 500
    gains, biases, means, variances = vectors = [
        random(4),
        random(4, seed=1),
        random(4) / 500,
        random(4) ** 2 / 1e5,
    ]
    tensors = {f"norm.{part}": vector for part, vector in zip(parts.split(), vectors, strict=False)}
    save_file(
        {f"fc.{matrix}": weights if matrix == "kernel" else weights.T.copy(), **tensors}, "m.safetensors"
    )
    y = rows.astype(float) @ weights
    if len(tensors) == 2:
        means, variances = y.mean(1, keepdims=True), y.var(1, keepdims=True)
    convert("m.safetensors", "--layout", "in-out" if matrix == "kernel" else "out-in")
    assert_close(outputs(rows), (y - means) / np.sqrt(variances + epsilon) * gains + biases)


def test_the_activation_is_asked_for_and_never_assumed():
    save_chain(["0.{}", "2.{}"], [3, 5, 2])
    assert "--activation" in refusal("m.safetensors")
    convert("m.safetensors", "--activation", "relu")
    assert layers() == ["input 3", "dense 5 relu", "dense 2"]


@pytest.mark.parametrize(
    ("tensors", "words"),
    [
        ({"fc.weight": random(2, 3), "log_std": random(2)}, '"log_std" is not the weight or bias'),
        ({"fc1.weight": random(2, 3), "fc2.weight": random(4, 5)}, "do not form one chain"),
        ({"fc.weight": random(2, 3), "fc.bias": random(5)}, "do not form one chain"),
        ({"0.weight": random(2, 3), "1.weight": random(2)}, "only a vector of weights"),
        ({"fc.weight": np.ones((2, 3), np.int8)}, "quantised"),
        ({"fc.weight": np.full((2, 3), 1e300)}, "not finite"),
        ({"fc.bias": random(2)}, "lacks its weight"),
    ],
)
def test_what_is_no_chain_of_dense_layers_is_refused(tensors, words):
    save_file(tensors, "m.safetensors")
    assert words in refusal("m.safetensors")


def entry(shape: list[int], begin: int, end: int, dtype: str = "F32") -> dict:
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


@pytest.mark.parametrize(
    ("header", "words"),
    [
        (json.dumps({"weight": entry([2, 3], 0, 16)}), "6 values, and 16 bytes"),
        (json.dumps({"weight": entry([2, 3], 0, 24)}), "cut short"),
        (json.dumps({"weight": entry([1, 2], 0, 8)}), "8 bytes follow"),
        (json.dumps({"weight": entry([1, 2], 8, 16)}), "does not start where"),
        (json.dumps({"weight": entry([2, 2], 0, 16), "bias": entry([2], 8, 16)}), "does not start where"),
        (json.dumps({"weight": entry([2, 2], 16, 0)}), "lacks a proper"),
        (json.dumps({"weight": entry([1 << 62, 4], 0, 0)}), "past the limit"),
        (json.dumps({"weight": entry([4, 4], 0, 16, "F8_E4M3")}), "F8_E4M3"),
        ('{"weight": 1, "weight": 2}', "duplicate"),
        (
            json.dumps(
                {"__metadata__": {"snn.net": "input 30000\ndense 30000"}, "0.weight": entry([4], 0, 16)}
            ),
            "not those",
        ),
    ],
)
def test_an_inconsistent_header_is_refused(header, words):
    Path("m.safetensors").write_bytes(struct.pack("<Q", len(header)) + header.encode() + bytes(16))
    assert words in refusal("m.safetensors")
