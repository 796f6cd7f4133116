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


def write_reordered():
    """Tables whose inputs are not in the model's order, with a header and without."""
    write_network("named")
    convert("m.onnx", "--task", "regress")
    inputs = ROWS[:, [2, 0, 1]]
    np.savetxt(
        "t.csv", np.hstack([ROWS @ WEIGHTS, inputs]), delimiter=",", header="rent,floor,area,age", comments=""
    )
    np.savetxt("bare.csv", np.hstack([ROWS @ WEIGHTS, inputs]), delimiter=",")
    np.savetxt("x.csv", inputs, delimiter=",", header="floor,area,age", comments="")
    np.savetxt("bare_x.csv", inputs, delimiter=",")
    np.savetxt("y.csv", ROWS @ WEIGHTS, header="rent", comments="")


GENTLY = ["--device", "cpu", "--lr", "1e-7", "--epochs", 1]


@pytest.mark.parametrize("data", [["t.csv", "--target", "rent"], ["x.csv", "--labels", "y.csv"]])
@pytest.mark.parametrize("command", [["train"], ["sweep", "--try", "seed=1,2"]])
def test_a_model_tuned_on_reordered_columns_asks_for_their_names(command, data):
    write_reordered()
    run("snnrun", *command, "model.snn", "--data", *data, *GENTLY)

    answers = run("snnrun", "predict", "model.snn", "--data", "x.csv").stdout.split()[1:]
    assert_close(np.float32(answers)[:, None], ROWS @ WEIGHTS, 1e-4)
    for use, table in [("predict", "bare_x.csv"), ("eval", "bare.csv"), ("train", "bare.csv")]:
        assert "needs a header" in run("snnrun", use, "model.snn", "--data", table, status=1).stderr


def test_validation_rows_without_names_are_not_guessed_at_in_a_first_training():
    write_reordered()
    flags = ["--data", "t.csv", "--target", 1, "--valid", "bare.csv", *GENTLY]
    assert "needs a header" in run("snnrun", "train", "model.snn", *flags, status=1).stderr
