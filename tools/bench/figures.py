#!/usr/bin/env python3
"""Measure the figures of the manual, and write them into its pages.

    figures.py measure GROUP...    measures anew, keeps each figure as it comes, and prints the tables
    figures.py write [FILE...]     writes what figures.json keeps into the pages, and draws the charts

`gpu` and `cpu` stand for all the groups of such a machine. A figure that fails becomes a dash, the others go
on, and the exit status is 1. FILE is what `measure --file` kept elsewhere; its groups join figures.json.
"""

import argparse
import json
import os
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import accuracy
import chips
import convert
import cpu
import fields
import frames
import gpu_predict
import gpu_tables
import int8
import ladder
import large_data
import scaling
import speed_chart
import tables
import tiny
import whole_runs
from lab import Lab, Passages
from snn_bench import HERE, ROOT

Groups = dict[str, Callable[[Lab], Passages]]
Kept = dict[str, dict[str, Any]]  # figures, by group and key

ON_A_GPU: Groups = {
    "small": gpu_tables.small,
    "large": gpu_tables.large,
    "fields": fields.passages,
    "modern": partial(gpu_tables.with_layers, "modern"),
    "larger": partial(gpu_tables.with_layers, "larger"),
    "sweep": gpu_tables.sweep,
    "members": gpu_tables.members,
    "profile": gpu_tables.profile,
    "predict": gpu_predict.passages,
    "precision": whole_runs.precisions,
    "runs": whole_runs.runs,
    "ladder": ladder.passages,
    "large-data": large_data.streamed,
    "autotune": gpu_tables.autotune,
    "ranks": scaling.shared_step,
    "ranks-sweep": scaling.shared_sweep,
    "networks": gpu_tables.networks,
    "batches": gpu_tables.batches,
}
ON_A_CPU: Groups = {
    "cpu-train": cpu.training,
    "cpu-predict": cpu.predicting,
    "cpu-denormals": cpu.denormals,
    "cpu-size": cpu.size,
    "int8-loss": int8.losses,
    "int8-speed": int8.speed,
    "chips": chips.passages,
    "convert": convert.passages,
    "python": frames.passages,
    "accuracy": accuracy.passages,
    "tables": tables.passages,
    "huge": large_data.huge,
}
GROUPS = ON_A_GPU | ON_A_CPU
MACHINES = {"gpu": ON_A_GPU, "cpu": ON_A_CPU}
KEPT = HERE / "figures.json"
DOCS, BUILD = ROOT / "docs", ROOT / "build"


def load(path: Path) -> Kept:
    kept: Kept = json.loads(path.read_text()) if path.exists() else {}
    return kept


def save(kept: Kept, path: Path) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(kept, indent=1) + "\n")
    draft.replace(path)


def measure(options: argparse.Namespace, folder: Path) -> int:
    if tiny.TINY:
        options.data = tiny.write_data(ROOT / "models/mnist_test.csv.gz", folder)
    kept, failures = load(options.file), []
    for name in [name for given in options.groups for name in MACHINES.get(given, [given])]:
        kept[name] = {}
        lab, began = Lab(options, folder, kept[name], lambda: save(kept, options.file)), time.monotonic()
        try:
            texts = [passage for passage in GROUPS[name](lab).values() if isinstance(passage, str)]
            print(f"\n## {name}, in {time.monotonic() - began:.0f} s", *texts, sep="\n\n", flush=True)
        except Exception:
            traceback.print_exc()
            lab.failed.append("its tables")
        failures += [f"{name}: {key}" for key in lab.failed]
    if failures:
        print("\nThese failed:", *failures, sep="\n", file=sys.stderr)
    return 1 if failures else 0


def put(mark: str, text: str) -> None:
    """Replaces what stands between `<!-- figures: MARK -->` and the next `<!-- end -->`."""
    passage = re.compile(f"(?<=<!-- figures: {mark} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    pages = [page for page in [ROOT / "README.md", *DOCS.rglob("*.md")] if passage.search(page.read_text())]
    if len(pages) != 1:
        sys.exit(f"{len(pages)} pages have the mark {mark}, and one must")
    pages[0].write_text(passage.sub(lambda _: text + "\n", pages[0].read_text(), count=1))


def write(options: argparse.Namespace, folder: Path) -> int:
    kept = load(KEPT)
    for path in options.files:
        kept |= json.loads(path.read_text())
    save(kept, KEPT)
    for name, figures in kept.items():
        for mark, passage in GROUPS[name](Lab(options, folder, figures)).items() if figures else ():
            if isinstance(passage, str):
                put(mark, passage)
            else:
                passage(DOCS / "internals" / mark)
    speed_chart.draw((DOCS / "internals/benchmarks.md").read_text(), DOCS / "speed.svg")
    return 0


def parse_options() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    writing, measuring = commands.add_parser("write"), commands.add_parser("measure")
    writing.set_defaults(command=write, build=BUILD)
    writing.add_argument("files", nargs="*", type=path, metavar="FILE")
    measuring.set_defaults(command=measure)
    add = measuring.add_argument
    add("groups", nargs="+", choices=[*MACHINES, *GROUPS], metavar="GROUP", help="%(choices)s")
    add("--file", type=path, default=KEPT, help="keeps the figures, beside those of other groups")
    add("--build", type=path, default=BUILD, help="has snn's bin/ and lib/")
    add("--data", type=path, default=os.environ.get("SNN_TEST_DATA", "data"), help="has mnist/, suite/, ...")
    add("--fashion", type=path, default="/usr/share/datasets/fashion-mnist", help="has its IDX files")
    add("--picture", type=path, default="china.ppm", help="scikit-learn's china.jpg, as a PPM file")
    add("--onnx-runtime", type=path, default=ROOT / "build-ort", help="has its include/ and lib/")
    add("--mpirun", default=tiny.sized("mpirun --bind-to core", "mpirun"))
    add("--recipe", default="", help="more flags for the training of `accuracy`, to try another recipe")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        return int(options.command(options, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
