"""An imported model keeps what its file says of its columns, and learns the rest from its first table."""

import json

import numpy as np
import onnx
import pytest
from harness import assert_close, convert, outputs, random, run
from onnx import TensorProto, helper, numpy_helper

NAMES = ["area", "age", "floor"]
WEIGHTS = np.float32([[1], [2], [3]])
ROWS = random(60, 3)


def column(name, width):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", width])


def write_network(inputs):
    """Its answer is ROWS @ WEIGHTS, whichever way it takes its inputs."""
    first = {
        "plain": helper.make_node("Identity", ["x"], ["z"]),
        "scaled": helper.make_node("Div", ["x", "two"], ["z"]),
        "named": helper.make_node("Concat", NAMES, ["z"], axis=1),
    }[inputs]
    constants = {"w": WEIGHTS * (2 if inputs == "scaled" else 1), "two": np.float32([2, 2, 2])}
    graph = helper.make_graph(
        [first, helper.make_node("MatMul", ["z", "w"], ["y"])],
        "network",
        [column(name, 1) for name in NAMES] if inputs == "named" else [column("x", 3)],
        [column("y", 1)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "m.onnx")


def write_table(headed, target_at):
    header = ",".join([*NAMES[:target_at], "rent", *NAMES[target_at:]]) if headed else ""
    table = np.insert(ROWS, target_at, (ROWS @ WEIGHTS)[:, 0], axis=1)
    np.savetxt("t.csv", table, delimiter=",", header=header, comments="")


@pytest.mark.parametrize("data", ["t.csv", "t.snnd"])
@pytest.mark.parametrize("target_at", [0, 3])
@pytest.mark.parametrize("headed", [True, False])
@pytest.mark.parametrize("task", [[], ["--task", "regress"]], ids=["no task", "regress"])
@pytest.mark.parametrize("inputs", ["plain", "scaled", "named"])
def test_a_tuned_model_opens_and_reads_its_table_as_before(inputs, task, headed, target_at, data):
    write_network(inputs)
    write_table(headed, target_at)
    convert("m.onnx", *task)
    target = ["--target", target_at + 1]
    run("snnc", "convert", "t.csv", *target)
    flags = [*(target if data == "t.csv" else []), "--device", "cpu", "--lr", "1e-7"]
    run("snnrun", "train", "model.snn", "--data", data, "--epochs", 1, *flags)
    run("snnrun", "train", "model.snn", "--epochs", 2)

    assert_close(outputs(ROWS), ROWS @ WEIGHTS, 1e-4)
    whole = run("snnrun", "predict", "model.snn", "--data", "t.csv").stdout.split()[-len(ROWS) :]
    assert_close(np.float32(whole)[:, None], ROWS @ WEIGHTS, 1e-4)
    for table in ("t.csv", "t.snnd"):
        assert json.loads(run("snnrun", "eval", "model.snn", "--data", table, "--json").stdout)["r2"] > 0.999


@pytest.mark.parametrize("command", [["train"], ["sweep", "--try", "seed=1,2"]], ids=["train", "sweep"])
def test_a_tuned_model_knows_where_its_named_columns_stood(command):
    write_network("named")
    table = np.column_stack([ROWS[:, 2], ROWS @ WEIGHTS, random(60), ROWS[:, 0], ROWS[:, 1]])
    np.savetxt("t.csv", table, delimiter=",", header="floor,rent,noise,area,age", comments="")
    np.savetxt("bare.csv", table, delimiter=",")
    convert("m.onnx", "--task", "regress")
    flags = ["--target", "rent", "--drop", "noise", "--device", "cpu", "--lr", "1e-7", "--epochs", 1]
    run("snnrun", *command[:1], "model.snn", "--data", "t.csv", *flags, *command[1:])
    run("snnrun", "train", "model.snn", "--data", "bare.csv", "--epochs", 2)

    answers = run("snnrun", "predict", "model.snn", "--data", "bare.csv").stdout.split()
    assert_close(np.float32(answers)[:, None], ROWS @ WEIGHTS, 1e-4)
    assert_close(outputs(ROWS), ROWS @ WEIGHTS, 1e-4)
