#!/usr/bin/env python3
"""Time `snnc convert` on the MNIST CSV against Polars, and on a file ten times as large.

Polars is given the columns' types, and only its read_csv call is timed. For snnc the whole process
is timed, with writing and syncing the .snnd file. The two take turns, and the best run of each counts.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

POLARS = """
import sys, time, polars
with open(sys.argv[1]) as table:
    schema = {f"c{i}": polars.UInt8 for i in range(table.readline().count(",") + 1)}
start = time.perf_counter()
polars.read_csv(sys.argv[1], has_header=False, schema=schema)
print(time.perf_counter() - start)
"""
TIMES_AS_LARGE = 10


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    megabytes: float


def run(command: list[str], *, times_itself: bool = False) -> Run:
    """GNU time gives the peak memory: a child of this process would count Python's own."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True, check=True)
    seconds = float(done.stdout) if times_itself else time.perf_counter() - start
    return Run(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6)


def enlarge(table: Path, copy: Path) -> None:
    with copy.open("wb") as out:
        for _ in range(TIMES_AS_LARGE):
            with table.open("rb") as rows:
                shutil.copyfileobj(rows, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="mnist_train.csv, as make_csv.py writes it")
    parser.add_argument("--snnc", default="build/bin/snnc")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        large, out = Path(folder, "large.csv"), Path(folder, "out.snnd")

        def convert(table: Path) -> Run:
            out.unlink(missing_ok=True)
            return run([args.snnc, "convert", str(table), "-o", str(out)])

        peer = [sys.executable, "-c", POLARS, str(args.table)]
        turns = [(run(peer, times_itself=True), convert(args.table)) for _ in range(args.runs)]
        enlarge(args.table, large)
        scaled = min(convert(large) for _ in range(args.runs))

    polars, ours = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
    for name, result in (("Polars", polars), ("snnc", ours), (f"snnc, {TIMES_AS_LARGE}x the rows", scaled)):
        print(f"{name:20} {result.seconds:7.3f} s {result.megabytes:7.1f} MB")
    print(f"snnc is {polars.seconds / ours.seconds:.2f}x as fast as Polars")
    print(f"{TIMES_AS_LARGE}x the rows take {scaled.seconds / ours.seconds:.2f}x as long")


if __name__ == "__main__":
    main()
