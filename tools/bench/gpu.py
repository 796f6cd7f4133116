#!/usr/bin/env python3
"""Time a training step of snn and of its peers in one run, and print the ratios.

    gpu.py                                          shallow, mnist and tabular against PyTorch and JAX
    gpu.py --file networks.json --peers jax-scan    24 other networks
    gpu.py --workloads field wide --precisions fp32 tf32 bf16 fp16
    gpu.py --workloads mnist tabular --batches 1 256 4096 --json batches.json
    gpu.py --peers --strategy staged                snn alone
    gpu.py --autotune                               the planner's own choice against the measured best
    gpu.py --file modern.json --peers jax-scan      networks with norms, sums and smooth activations
    gpu.py --models 64                              a step of 64 models at once against jax.vmap

A ratio is the faster peer's time over snn's. The exit status is 1 if any timing failed.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from snn_bench import HERE, ROOT, Timing, Workload, figure, markdown_table, read_workloads, shape_of, time_snn
from tiny import TINY, few, leaves_out

SMALL_BATCH_WORKLOADS = ["shallow", "mnist", "tabular"]
AUTOTUNED = "--autotune"


@dataclass
class Result:
    name: str
    workload: Workload
    precision: str
    snn: Timing | None
    rivals: dict[str, float] = field(default_factory=dict)  # microseconds a step
    autotuned: Timing | None = None

    def ratio(self) -> float | None:
        if not self.snn or not self.rivals:
            return None
        return min(self.rivals.values()) / float(self.snn["us_per_step"])


Results = dict[tuple[str, str], Result]  # by case and precision


def at_batch(workload: Workload, batch: int) -> Workload:
    """Whole batches only, and enough of them for a peer's loop, within half a gigabyte if that holds two."""
    steps = max(2, workload["rows"] // batch, min(32, 2**27 // (batch * workload["widths"][0])))
    return {**workload, "batch": batch, "rows": steps * batch}


def list_cases(args: argparse.Namespace) -> dict[str, Workload]:
    known = read_workloads(args.file)
    if not args.batches:
        return {name: known[name] for name in args.workloads}
    return {
        f"{name}@{batch}": at_batch(known[name], batch) for name in args.workloads for batch in args.batches
    }


def time_peers(args: argparse.Namespace, cases: dict[str, Workload]) -> Iterator[Timing]:
    """Yield each figure as it comes. The peers have a process of their own, after snn has left the GPU."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(cases, file)
        file.flush()
        command = [sys.executable, str(HERE / "peers.py"), "--file", file.name, "--jobs", str(args.jobs)]
        command += ["--peers", *args.peers, "--precisions", *args.precisions]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            yield from (json.loads(line) for line in process.stdout or () if line.startswith("{"))


def measure(args: argparse.Namespace, results: Results) -> Iterator[str]:
    """Fill `results`, and yield a line of progress after each timing."""
    cases = list_cases(args)
    for (case, workload), precision in itertools.product(cases.items(), args.precisions):
        flags = ["--precision", precision, *(["--strategy", args.strategy] if args.strategy else [])]
        flags += ["--models", str(args.models)] if args.models else []
        timing = time_snn([args.snnrun], args.device, workload, flags)
        result = Result(case.partition("@")[0], workload, precision, timing)
        results[case, precision] = result
        if args.autotune:
            result.autotuned = time_snn([args.snnrun], args.device, workload, [*flags, AUTOTUNED])
        if result.autotuned:
            result.rivals[AUTOTUNED] = result.autotuned["us_per_step"]
        yield f"{case}, {precision}: snn {figure(result.snn['us_per_step'] if result.snn else None)}"
    for row in time_peers(args, cases) if args.peers else ():
        results[row["workload"], row["precision"]].rivals[row["peer"]] = row["us_per_step"]
        yield f"{row['workload']}, {row['precision']}: {row['peer']} {figure(row['us_per_step'])}"


def as_records(results: Results) -> list[dict[str, Any]]:
    return [{**asdict(result), "ratio": result.ratio()} for result in results.values()]


def rivals_of(args: argparse.Namespace) -> list[str]:
    return [AUTOTUNED] if args.autotune else list(args.peers)


def is_complete(args: argparse.Namespace, results: Results) -> bool:
    return all(result.snn and len(result.rivals) == len(rivals_of(args)) for result in results.values())


def report(results: Results, rivals: list[str]) -> str:
    rows = [["Workload", "Network", "Precision", "Strategy", "Batch", "snn", *rivals, "Ratio"]]
    for result in results.values():
        snn = result.snn or {}
        strategies = dict.fromkeys(timing["strategy"] for timing in (snn, result.autotuned) if timing)
        labels = [result.name, shape_of(result.workload), result.precision, ", tuned ".join(strategies)]
        times = [snn.get("us_per_step"), *map(result.rivals.get, rivals)]
        rows.append([*labels, f"{result.workload['batch']:,}", *map(figure, times), figure(result.ratio())])

    timings = [result.snn for result in results.values() if result.snn]
    lines = [markdown_table(rows, text_columns=4), ""]
    if timings:
        mean = geometric_mean(timing["us_per_step"] for timing in timings)
        lines.append(f"Microseconds a step on {timings[0]['device_description']}.")
        lines.append(f"snn's geometric mean over {len(timings)} workloads: {figure(mean)}.")
    ratios = {", ".join(key): ratio for key, result in results.items() if (ratio := result.ratio())}
    if ratios:
        least = min(ratios, key=ratios.__getitem__)
        lines.append(
            f"The geometric mean of {len(ratios)} ratios: {figure(geometric_mean(ratios.values()))}. "
            f"The least: {figure(ratios[least])}, on {least}."
        )
    return "\n".join(lines)


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--snnrun", type=Path, default=ROOT / "build/bin/snnrun")
    parser.add_argument("--device", default="cuda")
    parser.add_argument(
        "--file", type=Path, default=HERE / "workloads.json", help="also sought beside gpu.py"
    )
    parser.add_argument("--workloads", nargs="+", help="if not all of the file's")
    parser.add_argument("--batches", nargs="+", type=int, help="instead of each workload's own")
    parser.add_argument("--precisions", nargs="+", choices=["fp32", "tf32", "bf16", "fp16"], default=["fp32"])
    parser.add_argument("--jobs", type=int, default=1, help="cases that PyTorch compiles at once")
    parser.add_argument("--strategy", help="if not the planner's choice")
    parser.add_argument("--json", type=Path, help="keeps all figures, and is rewritten after each")
    rivals = parser.add_mutually_exclusive_group()
    rivals.add_argument("--peers", nargs="*", default=["torch-compile-graph", "jax-scan"], help="of peers.py")
    rivals.add_argument("--autotune", action="store_true", help="compare with snn's own --autotune instead")
    rivals.add_argument("--models", type=int, choices=[8, 16, 64], help="time so many at once instead")
    args = parser.parse_args(words)

    args.file = args.file if args.file.exists() else HERE / args.file
    for path in (args.file, args.snnrun):
        if not path.exists():
            parser.error(f"there is no {path}")
    known = list(read_workloads(args.file))
    args.workloads = args.workloads or [name for name in known if name in SMALL_BATCH_WORKLOADS] or known
    args.workloads = few(args.workloads)
    if unknown := [name for name in args.workloads if name not in known]:
        parser.error(f"{args.file} has no {', '.join(unknown)}")
    args.peers = [] if args.autotune else [f"jax-sweep-{args.models}"] if args.models else args.peers
    if TINY:  # PyTorch's side needs a real GPU
        args.peers = [peer for peer in args.peers if peer.startswith("jax") and not leaves_out("jax")]
    return args


def main() -> int:
    args = parse_arguments(sys.argv[1:])
    results: Results = {}
    for progress in measure(args, results):
        print(progress, file=sys.stderr)
        if args.json:
            args.json.write_text(json.dumps(as_records(results), indent=1) + "\n")
    print(report(results, rivals_of(args)))
    return 0 if is_complete(args, results) else 1


if __name__ == "__main__":
    sys.exit(main())
