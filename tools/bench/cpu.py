#!/usr/bin/env python3
"""Compare snn on the CPU with JAX for training, and with ONNX Runtime's C API for predicting.

The two sides of a ratio take turns on the same core, and each is credited with its best round, as
whatever else the machine does can only slow a round down. Prints a JSON line for each ratio.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "runtime" / "include"
TRAINED = ["shallow", "mnist", "tabular"]
PREDICTED = {
    "shallow": "input 32\ndense 256 relu\ndense 1\n",
    "mnist": "input 784\ndense 320 relu\ndense 160 relu\ndense 10 softmax\n",
    "policy": "input 16\ndense 64 tanh\ndense 64 tanh\ndense 4\n",
}
EMPTY_PROGRAM = (
    '#include <stdio.h>\nint main(int count, char **words) { return printf("%d\\n", count) < 0; }\n'
)

Command = Sequence[str | Path | int | float]
Timer = Callable[[], float]  # gives microseconds
Result = dict[str, str | float]


@dataclass
class Bench:
    build: Path
    folder: Path
    onnx_runtime: Path | None
    cores: list[int]
    rounds: int

    def run(self, command: Command, cores: int = 1) -> str:
        os.sched_setaffinity(0, self.cores[:cores])  # which the child inherits
        environment = {**os.environ, "JAX_PLATFORMS": "cpu"}
        return subprocess.check_output([str(word) for word in command], text=True, env=environment)

    def race(self, **timers: Timer) -> dict[str, float]:
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(self.rounds)]
        return {name: min(times[name] for times in rounds) for name in timers}

    def compile(self, name: str, source: Path, *flags: str | Path) -> Path:
        self.run([os.environ.get("CC", "cc"), "-O2", source, *flags, "-o", self.folder / name])
        return self.folder / name

    def with_snn(self, name: str, source: Path, *flags: str) -> Path:
        return self.compile(name, source, f"-I{INCLUDE}", self.build / "lib/libsnn.a", "-lz", "-lm", *flags)


def ratio(what: str, slow: str, fast: str, times: dict[str, float]) -> Result:
    rounded = {f"{name}_us": round(times[name], 2) for name in (slow, fast)}
    return {"what": what, **rounded, "ratio": round(times[slow] / times[fast], 2)}


def our_step(bench: Bench, name: str, threads: int) -> float:
    workload = json.loads((HERE / "workloads.json").read_text())[name]
    flags = [f"--{key}={workload[key]}" for key in ("loss", "optimizer", "lr", "batch", "rows")]
    flags += ["--widths", "x".join(map(str, workload["widths"])), f"--threads={threads}"]
    line = bench.run([bench.build / "bin/snnrun", "bench", "--device=cpu", "--json", *flags], threads)
    return float(json.loads(line)["us_per_step"])


def jax_step(bench: Bench, name: str) -> float:
    line = bench.run([sys.executable, HERE / "peers.py", "--peers", "jax-scan", "--workloads", name])
    return float(json.loads(line)["us_per_step"])


def training(bench: Bench) -> Iterator[Result]:
    for name in TRAINED:
        times = bench.race(jax=partial(jax_step, bench, name), snn=partial(our_step, bench, name, 1))
        yield ratio(f"train {name}", "jax", "snn", times)


def threads(bench: Bench) -> Iterator[Result]:
    for name in TRAINED:
        times = bench.race(one=partial(our_step, bench, name, 1), two=partial(our_step, bench, name, 2))
        yield ratio(f"threads {name}", "one", "two", times)


def call_time(bench: Bench, command: Command) -> float:
    return float(bench.run([*command, 0.1]).split()[0])


def start_time(bench: Bench, command: Command) -> float:
    """From just before the process is spawned to its first answer."""
    times = []
    for _ in range(9):
        start = time.monotonic()
        times.append(float(bench.run([*command, 0]).split()[0]) - start * 1e6)
    return statistics.median(times)


def predicting(bench: Bench) -> Iterator[Result]:
    root = bench.onnx_runtime
    if root is None:
        sys.exit("predicting needs --onnx-runtime")
    headers = next((root / "include").rglob("onnxruntime_c_api.h")).parent
    flags = [f"-I{headers}", f"-L{root}/lib", f"-Wl,-rpath,{root}/lib", "-lonnxruntime"]
    theirs = bench.compile("theirs", HERE / "cpu_predict.c", "-DWITH_ONNX_RUNTIME", *flags)
    ours = bench.with_snn("ours", HERE / "cpu_predict.c")
    snnc = bench.build / "bin/snnc"
    for name, text in PREDICTED.items():
        net, model, exported = (bench.folder / f"{name}.{kind}" for kind in ("net", "snn", "onnx"))
        net.write_text(text)
        bench.run([snnc, "compile", net, "-o", model])
        bench.run([snnc, "export", model, "-o", exported])
        shape = json.loads(bench.run([snnc, "inspect", "--json", model]))
        for what, timer, rows in (
            ("start", start_time, 1),
            ("1 row", call_time, 1),
            ("1024 rows", call_time, 1024),
        ):
            sizes = [shape["inputs"], shape["outputs"], rows]
            commands = {"onnx_runtime": [theirs, exported, *sizes], "snn": [ours, model, *sizes]}
            want, got = (float(bench.run([*command, 0]).split()[1]) for command in commands.values())
            if abs(got - want) > 1e-4 * want:
                sys.exit(f"the two sides disagree on {name}")
            times = bench.race(**{side: partial(timer, bench, command) for side, command in commands.items()})
            yield ratio(f"{what} {name}", "onnx_runtime", "snn", times)


def denormal_time(bench: Bench, program: Path, magnitude: float, column: int) -> float:
    return float(bench.run([program, magnitude]).split()[column])


def denormals(bench: Bench) -> Iterator[Result]:
    timer = partial(denormal_time, bench, bench.with_snn("denormal", HERE / "cpu_denormal.c"))
    for column, what in enumerate(["step", "prediction"]):
        times = bench.race(denormal=partial(timer, 1e-39, column), normal=partial(timer, 0.1, column))
        yield ratio(f"denormal {what}", "denormal", "normal", times)


def size(bench: Bench) -> Iterator[Result]:
    """What the prediction example adds to a static, stripped program that only prints."""
    (bench.folder / "empty.c").write_text(EMPTY_PROGRAM)
    for what, flags in (
        ("size", ["-static", "-s"]),
        ("size, gc-sections", ["-static", "-s", "-Wl,--gc-sections"]),
    ):
        empty = bench.compile("empty", bench.folder / "empty.c", *flags)
        full = bench.with_snn("full", HERE.parents[1] / "docs/examples/predict.c", *flags)
        yield {"what": what, "added_bytes": full.stat().st_size - empty.stat().st_size}


def main() -> None:
    parts = {part.__name__: part for part in (training, threads, predicting, denormals, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--build", type=Path, default=Path("build"), help="made with -DSNN_CUDA=OFF")
    parser.add_argument("--onnx-runtime", type=Path, help="the folder that has its include/ and lib/")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cores = sorted(os.sched_getaffinity(0), reverse=True)
        bench = Bench(arguments.build, Path(folder), arguments.onnx_runtime, cores, arguments.rounds)
        for name in arguments.parts:
            for result in parts[name](bench):
                print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
