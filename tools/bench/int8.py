"""The figures of docs/internals/int8.md: what int8 weights lose, the room that they save, and their speed."""

import struct
from functools import partial
from itertools import product
from math import isnan
from pathlib import Path

import cpu
import mnist
import tables
from lab import Lab, Passages, Record
from snn_bench import HERE, Word, figure, markdown_table
from tiny import few, leaves_out, sized

TABLES = sized(
    ["airfoil", "ames", "california_housing", "concrete", "hpc_jobs", "phoneme", "spambase", "wine_white"],
    ["pixels"],
)
TYPES = ["fp32", "int8"]


def stripped(lab: Lab, model: Path, weights: str) -> Path:
    path = lab.folder / f"{weights}.snn"
    lab.run(lab.snnc, "strip", model, "-o", path, "--weights", weights, "--force")
    return path


def weight_bytes(model: Path) -> int:
    """Of the sections that hold the members' parameters."""
    data, at, total = model.read_bytes(), 32, 0
    while at < len(data):
        kind, _, size = struct.unpack_from("<4sIQ", data, at)
        total += size if kind in (b"WGHT", b"WI08") else 0
        at += 32 + size + (32 - size) % 64
    return total


def compare(lab: Lab, test: Word) -> Record:
    """Scores model.snn in either type."""
    result: Record = {}
    for weights in TYPES:
        model = stripped(lab, lab.folder / "model.snn", weights)
        scores = lab.ask(lab.snnrun, "eval", model, "--data", test, "--json", "--device=cpu")
        result["classifies"] = "accuracy" in scores
        result[weights] = scores["accuracy" if result["classifies"] else "rmse"]
        result |= {f"{weights} weights": weight_bytes(model), f"{weights} file": model.stat().st_size}
    return result


def train_and_compare(lab: Lab, name: str) -> Record:
    if name == "mnist.net":
        mnist.train(lab, mnist.NET, mnist.dataset(lab, "train"), "--device=cpu")
        return compare(lab, mnist.dataset(lab, "t10k"))
    suite = Path(lab.options.data, "suite")
    task = "regress" if tables.read_index(suite)[name]["task"] == "regress" else "classify"
    train, test = next(tables.splits(suite / f"{name}.csv.gz"))
    train.to_csv(lab.folder / "train.csv", index=False)
    test.to_csv(lab.folder / "test.csv", index=False)
    (lab.folder / "model.snn").unlink(missing_ok=True)
    flags = ["--data=train.csv", "--device=cpu", "--task", task, *mnist.DEFAULT_MODEL]
    lab.run(lab.snnrun, "train", "model.snn", *flags)
    return compare(lab, "test.csv")


def score_cells(result: Record) -> list[str]:
    before, after = (result[weights] for weights in TYPES)
    if isnan(before):
        return ["-"] * 4
    if result["classifies"]:
        return ["accuracy", f"{before:.2%}", f"{after:.2%}", f"{100 * (before - after):z.2f} points"]
    return ["RMSE", f"{before:.5g}", f"{after:.5g}", f"{after / before - 1:z.2%}"]


def losses(lab: Lab) -> Passages:
    lines = [["Model", "Score", "fp32", "int8", "Lost", "Room of the weights", "Of the file"]]
    for name in ["mnist.net", *TABLES]:
        result = lab.record(name, partial(train_and_compare, lab, name))
        shares = [result[f"int8 {part}"] / result[f"fp32 {part}"] for part in ("weights", "file")]
        lines.append([name, *score_cells(result), *(tables.figure(share, ".3f") for share in shares)])
    return {"int8-loss": markdown_table(lines, 2)}


def quantised_by_peer(lab: Lab, model: Path) -> Path:
    from onnxruntime.quantization import quantize_dynamic

    lab.run(lab.snnc, "export", model, "-o", "floats.onnx")
    quantize_dynamic(lab.folder / "floats.onnx", lab.folder / "bytes.onnx")
    return lab.folder / "bytes.onnx"


def race(lab: Lab, trained: bool, rows: int) -> Record:
    model = lab.compile_net(cpu.PREDICTED["mnist"])
    if trained:
        lab.run(
            lab.snnrun, "train", model, "--data", mnist.dataset(lab, "t10k"), "--epochs=1", "--device=cpu"
        )
    ours = lab.compile_with_snn("ours", HERE / "cpu_predict.c")
    sides = {weights: [ours, stripped(lab, model, weights)] for weights in TYPES}
    if lab.options.onnx_runtime.exists() and not leaves_out("onnxruntime"):
        sides["peer"] = [cpu.with_onnx_runtime(lab, lab.options.onnx_runtime), quantised_by_peer(lab, model)]
    commands: dict[str, cpu.Command] = {side: [*words, 784, 10, rows] for side, words in sides.items()}
    want, *others = (float(cpu.run_pinned([*command, 0]).split()[1]) for command in commands.values())
    if any(abs(got - want) > 0.02 * want for got in others):
        raise RuntimeError("the sides disagree")
    return cpu.race({side: partial(cpu.call_time, command) for side, command in commands.items()})


def speed(lab: Lab) -> Passages:
    peer = lab.take("version", partial(cpu.onnx_runtime_version, lab))
    lines = [["mnist, µs on one thread", "snn, fp32", f"ONNX Runtime {peer}, quantised", "snn, int8"]]
    for trained, rows in few(list(product([True, False], [1, 1024]))):
        what = f"{'trained' if trained else 'untrained'}, {rows:,} row{'s' * (rows > 1)}"
        times = lab.record(what, partial(race, lab, trained, rows))
        lines.append([what, *(figure(times[side]) for side in ("fp32", "peer", "int8"))])
    return {"int8-speed": f"{markdown_table(lines, 1)}\n\nMeasured on {lab.cpu()}."}
