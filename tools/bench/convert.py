"""The speed of `snnc convert` in docs/internals/benchmarks.md: against Polars, and on a larger file.

Polars is given the columns' types, and only its read_csv call is timed. For snnc the whole process
is timed, with writing and syncing the .snnd file. The two take turns, and the best run of each counts.
"""

import shutil
import sys
import time
from functools import partial
from pathlib import Path

from lab import Lab, Passages, Record
from make_csv import write_mnist
from snn_bench import figure, markdown_table, under_gnu_time
from tiny import leaves_out, sized

POLARS = """
import sys, time, polars
with open(sys.argv[1]) as table:
    schema = {f"c{i}": polars.UInt8 for i in range(table.readline().count(",") + 1)}
start = time.perf_counter()
polars.read_csv(sys.argv[1], has_header=False, schema=schema)
print(time.perf_counter() - start, polars.__version__)
"""
RUNS = sized(4, 1)


def table(lab: Lab, copies: int) -> Path:
    path = lab.folder / f"mnist_{copies}.csv"
    if not path.exists() and copies == 1:
        write_mnist(lab.options.data / "mnist", "train", path)
    elif not path.exists():
        with path.open("wb") as out:
            for _ in range(copies):
                with table(lab, 1).open("rb") as rows:
                    shutil.copyfileobj(rows, out)
    return path


def with_polars(lab: Lab) -> Record:
    if leaves_out("polars"):
        return {}
    done, usage = under_gnu_time(lab.run, [sys.executable, "-c", POLARS, table(lab, 1)])
    seconds, version = done.stdout.split()
    return usage | {"seconds": float(seconds), "version": version}


def with_snn(lab: Lab, copies: int) -> Record:
    source, out = table(lab, copies), lab.folder / "out.snnd"
    start = time.perf_counter()
    _, usage = under_gnu_time(lab.run, [lab.snnc, "convert", source, "-o", out])
    seconds = time.perf_counter() - start
    out.unlink()
    return usage | {"seconds": seconds}


def passages(lab: Lab) -> Passages:
    turns = [
        (
            lab.record(f"Polars {run}", partial(with_polars, lab)),
            lab.record(f"snn {run}", partial(with_snn, lab, 1)),
        )
        for run in range(RUNS)
    ]
    scaled = [lab.record(f"ten times {run}", partial(with_snn, lab, 10)) for run in range(RUNS)]
    polars, ours = zip(*turns, strict=True)
    rows = [["The MNIST CSV, 109 MB", "Seconds", "Peak memory"]]
    for name, runs in (
        (f"Polars {polars[0].get('version', '')}, `read_csv` alone, with the types given", polars),
        ("`snnc convert`, the whole process, with the file synced", ours),
        ("`snnc convert` on ten times the rows", scaled),
    ):
        best = min(filter(None, runs), key=lambda run: run["seconds"], default=runs[0])
        rows.append([name, figure(best["seconds"]), figure(best["megabytes"], " MB")])
    note = f"These are the best of {RUNS} runs, on {lab.cpu()}."
    return {"convert": f"{markdown_table(rows, text_columns=1)}\n\n{note}"}
