"""The figures of docs/internals/cpu.md: training against JAX, and predicting against ONNX Runtime's C API.

The two sides of a ratio take turns on the same core, and each is credited with its best round, as
whatever else the machine does can only slow a round down.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from lab import Lab, Passages, Record
from snn_bench import HERE, ROOT, Word, bench_words, figure, markdown_table, read_workloads
from tiny import TINY, few, leaves_out, sized

TRAINED = few(["shallow", "mnist", "tabular"])
PREDICTED = {
    "shallow": "input 32\ndense 256 relu\ndense 1\n",
    "policy": "input 16\ndense 64 tanh\ndense 64 tanh\ndense 4\n",
    "mnist": "input 784\ndense 320 relu\ndense 160 relu\ndense 10 softmax\n",
}
EMPTY_PROGRAM = (
    '#include <stdio.h>\nint main(int count, char **words) { return printf("%d\\n", count) < 0; }\n'
)
ROUNDS = sized(9, 1)
STATIC = sized(["-static", "-s"], ["-s"])  # the sanitizers cannot be linked statically

Command = Sequence[Word]
Timers = dict[str, Callable[[], float]]  # each gives microseconds


def run_pinned(command: Command, cores: int = 1) -> str:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cores:])  # which the child inherits
    try:
        environment = {**os.environ, "JAX_PLATFORMS": "cpu"}
        return subprocess.check_output([str(word) for word in command], text=True, env=environment)
    finally:
        os.sched_setaffinity(0, allowed)


def race(timers: Timers) -> Record:
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
    return {name: min(times[name] for times in rounds) for name in timers}


def row(name: str, times: Record, slow: str, fast: str) -> list[str]:
    return [name, figure(times[slow]), figure(times[fast]), figure(times[slow] / times[fast])]


def our_step(lab: Lab, name: str, threads: int) -> float:
    with bench_words(lab.snnrun, read_workloads()[name]) as words:
        flags = ["--device=cpu", "--json", f"--threads={threads}"]
        line = run_pinned([lab.snnrun, "bench", *words, *flags], threads)
    return float(json.loads(line)["us_per_step"])


def jax_step(name: str) -> float:
    line = run_pinned([sys.executable, HERE / "peers.py", "--peers", "jax-scan", "--workloads", name])
    return float(json.loads(line)["us_per_step"])


def training(lab: Lab) -> Passages:
    jax = lab.take("version", lambda: "" if leaves_out("jax") else version("jax"))
    alone = [["Training step, one thread", f"JAX {jax}, `lax.scan`", "snn", "Ratio"]]
    shared = [["Training step", "One thread", "Two", "Ratio"]]
    for name in TRAINED:
        one, two = (partial(our_step, lab, name, threads) for threads in (1, 2))
        peer: Timers = {"jax": partial(jax_step, name)} if jax else {}
        alone.append(row(name, lab.record(name, partial(race, peer | {"snn": one})), "jax", "snn"))
        times = lab.record(f"{name}, threads", partial(race, {"one": one, "two": two}))
        shared.append(row(name, times, "one", "two"))
    return {
        "cpu-machine": f"Measured on {lab.cpu()}.",
        "cpu-train": markdown_table(alone, 1),
        "cpu-threads": markdown_table(shared, 1),
    }


def call_time(command: Command) -> float:
    return float(run_pinned([*command, 0.1]).split()[0])


def start_time(command: Command) -> float:
    """From just before the process is spawned to its first answer."""
    times = []
    for _ in range(9):
        start = time.monotonic()
        times.append(float(run_pinned([*command, 0]).split()[0]) - start * 1e6)
    return statistics.median(times)


def onnx_runtime_version(lab: Lab) -> str:
    libraries = (lab.options.onnx_runtime / "lib").glob("libonnxruntime.so.*.*")
    found = next((library.name.partition(".so.")[2] for library in libraries), "")
    if not found and not TINY:
        raise RuntimeError(f"there is no ONNX Runtime in {lab.options.onnx_runtime}")
    return found


def with_onnx_runtime(lab: Lab, root: Path) -> Path:
    headers = next((root / "include").rglob("onnxruntime_c_api.h")).parent
    flags = [f"-I{headers}", f"-L{root}/lib", f"-Wl,-rpath,{root}/lib", "-lonnxruntime"]
    return lab.compile("theirs", HERE / "cpu_predict.c", "-DWITH_ONNX_RUNTIME", *flags)


def race_predictions(lab: Lab, name: str, rows: int, timer: Callable[[Command], float]) -> Record:
    model = lab.compile_net(PREDICTED[name])
    shape = lab.ask(lab.snnc, "inspect", "--json", model)
    sizes = [shape["inputs"], shape["outputs"], rows]
    commands = {"snn": [lab.compile_with_snn("ours", HERE / "cpu_predict.c"), model, *sizes]}
    if lab.options.onnx_runtime.exists():
        exported = lab.folder / f"{name}.onnx"
        lab.run(lab.snnc, "export", model, "-o", exported)
        commands = {"peer": [with_onnx_runtime(lab, lab.options.onnx_runtime), exported, *sizes], **commands}
        want, got = (float(run_pinned([*command, 0]).split()[1]) for command in commands.values())
        if abs(got - want) > 1e-4 * want:
            raise RuntimeError(f"the two sides disagree on {name}")
    return race({side: partial(timer, command) for side, command in commands.items()})


def predicting(lab: Lab) -> Passages:
    peer = lab.take("version", partial(onnx_runtime_version, lab))
    lines = [["Prediction, one thread", f"ONNX Runtime {peer}, C API", "snn", "Ratio"]]
    for what, rows, timer in (
        ("1 row", 1, call_time),
        ("1,024 rows", 1024, call_time),
        ("process start to first answer", 1, start_time),
    ):
        for name in few(list(PREDICTED)):
            times = lab.record(f"{name}, {what}", partial(race_predictions, lab, name, rows, timer))
            lines.append(row(f"{name}, {what}", times, "peer", "snn"))
    return {"cpu-predict": markdown_table(lines, 1)}


def denormal_time(lab: Lab, magnitude: float, column: int) -> float:
    program = lab.compile_with_snn("denormal", HERE / "cpu_denormal.c")
    return float(run_pinned([program, magnitude]).split()[column])


def denormals(lab: Lab) -> Passages:
    def slowdown(what: str, column: int) -> str:
        timers: Timers = {
            "denormal": partial(denormal_time, lab, 1e-39, column),
            "normal": partial(denormal_time, lab, 0.1, column),
        }
        times = lab.record(what, partial(race, timers))
        return figure(times["denormal"] / times["normal"])

    step, prediction = slowdown("step", 0), slowdown("prediction", 1)
    ratios = f"a step takes {step} times as long and a prediction {prediction} times"
    return {"cpu-denormals": f"With denormal inputs and weights, {ratios}."}


def added_size(lab: Lab, name: str, *flags: str) -> Record:
    (lab.folder / "empty.c").write_text(EMPTY_PROGRAM)
    empty = lab.compile(f"empty_{name}", lab.folder / "empty.c", *flags)
    full = lab.compile_with_snn(f"full_{name}", ROOT / "docs/examples/predict.c", *flags)
    return {"kilobytes": (full.stat().st_size - empty.stat().st_size) / 1e3}


def size(lab: Lab) -> Passages:
    whole, collected = (
        figure(lab.record(name, partial(added_size, lab, name, *STATIC, *flags))["kilobytes"])
        for name, flags in (("whole", []), ("collected", ["-Wl,--gc-sections"]))
    )
    text = (
        f"A static, stripped [predict.c](../examples/predict.c) is {whole} KB larger than a program that "
        f"only prints, or {collected} KB\nwith `-Wl,--gc-sections`."
    )
    return {"cpu-size": text}
