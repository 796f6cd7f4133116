"""What the benchmarks share: workloads, calls to `snnrun bench`, and Markdown tables."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import isnan
from pathlib import Path
from typing import Any

from tiny import TINY, sized

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

Word = str | Path | float  # of a command
Workload = dict[str, Any]
Timing = dict[str, Any]  # a line of `snnrun bench --json`


def shrunk(workload: Workload) -> Workload:
    return workload | {"widths": [min(width, 8) for width in workload["widths"]], "batch": 8, "rows": 16}


def read_workloads(path: Path = HERE / "workloads.json") -> dict[str, Workload]:
    return {name: sized(w, shrunk(w)) for name, w in json.loads(path.read_text()).items()}


def shape_of(workload: Workload, joint: str = "x") -> str:
    return joint.join(map(str, workload["widths"]))


def layers_of(workload: Workload) -> str:
    """What its hidden layers have beside their weights."""
    extras = [word for word in ("norm", "dropout", "residual") if workload.get(word)]
    return ", ".join([workload.get("activation", "relu").removesuffix("_tanh"), *extras])


def hidden_layers(workload: Workload) -> Iterator[str]:
    """The lines of the network that peers.py builds."""
    widths = workload["widths"][1:-1]
    for index, width in enumerate(widths):
        lines = [f"dense {width}", *["layer_norm"] * workload.get("norm", False)]
        lines.append(workload.get("activation", "relu"))
        if workload.get("dropout"):
            lines.append(f"dropout {workload['dropout']}")
        if workload.get("residual") and index and widths[index - 1] == width:
            lines.append(f"add h{index - 1}")
        yield from lines[:-1]
        yield f"h{index}: {lines[-1]}"


def net_of(workload: Workload) -> str:
    """The text of its .net file."""
    inputs, *_, outputs = workload["widths"]
    lines = [f"input {inputs}", *hidden_layers(workload)]
    lines.append(f"dense {outputs} softmax" if workload["loss"] == "ce" else f"dense {outputs}")
    lines += [f"{key} {workload[key]}" for key in ("loss", "optimizer", "lr", "batch")]
    return "\n".join(lines) + "\n"


@contextmanager
def bench_words(snnrun: Word, workload: Workload) -> Iterator[list[str]]:
    """What tells `snnrun bench` the workload: its model, made by the snnc beside `snnrun`, and its rows."""
    with tempfile.TemporaryDirectory() as folder:
        net = Path(folder, "bench.net")
        net.write_text(net_of(workload))
        model = net.with_suffix(".snn")
        snnc = Path(str(snnrun)).with_name("snnc")
        subprocess.run([snnc, "compile", net, "-o", model, "--quiet"], check=True)
        yield [str(model), f"--rows={workload['rows']}"]


def time_snn(snnrun: Sequence[Word], device: str, workload: Workload, flags: Sequence[str]) -> Timing | None:
    """Time a training step. If that fails, snnrun has said why, and the other timings go on."""
    if TINY:  # a timing has thousands of steps, which take the emulator many seconds
        device, flags = "cpu", []
    with bench_words(snnrun[-1], workload) as words:
        command = [*map(str, snnrun), "bench", "--json", "--device", device, *words, *flags]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        print("failed:", *command, file=sys.stderr)
        return None
    timing: Timing = json.loads(done.stdout)
    return timing


def under_gnu_time(
    run: Callable[..., subprocess.CompletedProcess[str]], command: Sequence[Word]
) -> tuple[subprocess.CompletedProcess[str], dict[str, Any]]:
    """Also gives the CPU seconds and the peak memory. A child of this process would count Python's own."""
    done = run("time", "-f", "%U %S %M", *command)
    user, system, kibibytes = map(float, done.stderr.split()[-3:])
    return done, {"cpu": user + system, "megabytes": kibibytes * 1024 / 1e6}


def figure(value: float | None, unit: str = "") -> str:
    """Three significant digits, or a dash for what was not measured."""
    if value is None or isnan(value):
        return "-"
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}{unit}"


def ratio_figure(ratio: float | None) -> str:
    return "-" if ratio is None or isnan(ratio) else f"{ratio:.1f}"


def percent(share: float, decimals: int = 1) -> str:
    return "-" if isnan(share) else f"{share:.{decimals}%}"


def markdown_table(rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """The first row is the heading. Columns after the first `text_columns` hold numbers."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width if i < text_columns else "-" * (width - 1) + ":" for i, width in enumerate(widths)]

    def line(cells: Sequence[str]) -> str:
        padded = (c.ljust(widths[i]) if i < text_columns else c.rjust(widths[i]) for i, c in enumerate(cells))
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [rows[0], rule, *rows[1:]]))
