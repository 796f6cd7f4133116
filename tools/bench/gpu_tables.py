"""The tables of a training step in docs/internals/benchmarks.md: gpu.py's comparisons, and the profile."""

import sys
from collections import Counter
from functools import partial
from itertools import pairwise
from math import nan
from statistics import geometric_mean

import batch_chart
import gpu
from lab import Lab, Passages, Record
from snn_bench import (
    Workload,
    figure,
    layers_of,
    markdown_table,
    net_of,
    ratio_figure,
    read_workloads,
    shape_of,
)
from tiny import few, sized

JAX, PYTORCH = "jax-scan", "torch-compile-graph"
OPTIMIZERS = {"sgd": "SGD", "adam": "Adam"}
BATCHES = sized([1, 16, 256, 1000, 4096, 65536], [1, 16])

PEAK_FLOPS_A_MICROSECOND = 67e6  # of an H100, in fp32
HAND_OVER_MICROSECONDS = 0.2
HAND_OVERS = {"shallow": 2, "mnist": 4, "tabular": 2}  # on the critical path of each one's resident plan


def compare(lab: Lab, flags: str) -> list[Record]:
    """The results of gpu.py with these flags, as far as it came."""

    def measure() -> list[Record] | None:
        args = gpu.parse_arguments([*flags.split(), "--snnrun", str(lab.snnrun)])
        results: gpu.Results = {}
        for progress in gpu.measure(args, results):
            print(progress, file=sys.stderr)
            lab.keep(flags, gpu.as_records(results))
        return gpu.as_records(results) if gpu.is_complete(args, results) else None

    return lab.take(flags, measure) or []


def own_time(result: Record) -> str:
    return figure(result["snn"] and result["snn"]["us_per_step"])


def times(result: Record, *peers: str) -> list[str]:
    """snn's, the peers', and the ratio."""
    return [
        own_time(result),
        *(figure(result["rivals"].get(p)) for p in peers),
        ratio_figure(result["ratio"]),
    ]


def setting(result: Record) -> list[str]:
    workload = result["workload"]
    return [shape_of(workload, "-"), OPTIMIZERS[workload["optimizer"]], f"{workload['batch']:,}"]


def small(lab: Lab) -> Passages:
    rows = [["Workload", "Network", "Optimizer", "Batch", "snn, µs", "JAX", "PyTorch", "Ratio"]]
    rows += [[r["name"], *setting(r), *times(r, JAX, PYTORCH)] for r in compare(lab, "--jobs 3")]
    return {"small": markdown_table(rows, text_columns=3)}


def with_layers(name: str, lab: Lab) -> Passages:
    """The table of NAME.json, whose networks JAX alone takes."""
    results = compare(lab, f"--file {name}.json --peers {JAX}")
    rows = [["Workload", "Network", "Layers", "Strategy", "Batch", "snn, µs", "JAX", "Ratio"]]
    for result in results:
        workload, strategy = result["workload"], result["snn"]["strategy"] if result["snn"] else "-"
        network = [shape_of(workload, "-"), layers_of(workload), strategy, f"{workload['batch']:,}"]
        rows.append([result["name"], *network, *times(result, JAX)])
    return {name: f"{markdown_table(rows, text_columns=4)}\n\n{spread(results).capitalize()}."}


def spread(results: list[Record]) -> str:
    ratios = [result["ratio"] for result in results if result["ratio"]] or [nan]
    mean, least = ratio_figure(geometric_mean(ratios)), ratio_figure(min(ratios))
    return f"the geometric mean of the ratios is {mean} and the least is {least}"


def networks(lab: Lab) -> Passages:
    results = compare(lab, f"--file networks.json --peers {JAX}")
    strategies = Counter(result["snn"]["strategy"] for result in results if result["snn"])
    counts = ", ".join(f"{count} under `{strategy}`" for strategy, count in strategies.most_common())
    summary = f"On {len(results)} random networks, {spread(results)}.\nsnn runs {counts}."
    rows = [["Network", "Optimizer", "Batch", "snn, µs", "JAX", "Ratio"]]
    rows += [[*setting(result), *times(result, JAX)] for result in results]
    return {"networks": f"{summary}\n\n{markdown_table(rows, text_columns=2)}"}


def autotune(lab: Lab) -> Passages:
    results = compare(lab, "--autotune") + compare(lab, "--file networks.json --autotune")
    ratios = [result["ratio"] for result in results if result["ratio"]]
    gain = max([0, *(1 / ratio - 1 for ratio in ratios)])
    return {"autotune": f"On {len(ratios)} networks of this section, `--autotune` gains at most {gain:.0%}."}


def large(lab: Lab) -> Passages:
    results = compare(lab, f"--workloads field wide --precisions {sized('fp32 tf32 bf16', 'bf16')} --jobs 6")
    results = results + compare(lab, "--workloads field wide --precisions fp16 --peers")
    rows = [["Workload", "Precision", "snn, µs", "JAX", "PyTorch", "Ratio"]]
    for result in sorted(results, key=lambda result: result["name"]):
        rows.append([result["name"], result["precision"], *times(result, JAX, PYTORCH)])
    return {"large": markdown_table(rows, text_columns=2)}


def batches(lab: Lab) -> Passages:
    cases = f"--workloads mnist tabular --precisions {sized('fp32 bf16', 'fp32')}"
    results = compare(lab, f"{cases} --batches {' '.join(map(str, BATCHES))} --jobs 24")
    lines: dict[str, list[str]] = {}
    for result in results:
        cells = lines.setdefault(f"{result['name']}, {result['precision']}", [])
        cells.append(f"{own_time(result)} ({ratio_figure(result['ratio'])})")
    rows = [["µs a step (ratio), at a batch of", *(f"{batch:,}" for batch in BATCHES)]]
    rows += [[name, *cells, *["-"] * (len(BATCHES) - len(cells))] for name, cells in lines.items()]
    return {
        "batches": markdown_table(rows, text_columns=1),
        "batches.svg": partial(batch_chart.draw, results),
    }


def sweep(lab: Lab) -> Passages:
    results = compare(lab, "--models 64")
    rows = [["Workload", "snn, µs", "`jax.vmap`", "Ratio"]]
    rows += [[result["name"], *times(result, "jax-sweep-64")] for result in results]
    return {"sweep": markdown_table(rows, text_columns=1)}


def members(lab: Lab) -> Passages:
    rows = [["Models", "snn, µs", "`jax.vmap`", "Ratio"]]
    for count in few([8, 16]):
        results = compare(lab, f"--file group.json --models {count}")
        rows += [[str(count), *times(result, f"jax-sweep-{count}")] for result in results]
    return {"members": markdown_table(rows, text_columns=1)}


def arithmetic(workload: Workload) -> float:
    """Each weight is in three products, but no gradient goes back to the inputs."""
    weights = [fan_in * fan_out for fan_in, fan_out in pairwise(workload["widths"])]
    return float(2 * workload["batch"] * (3 * sum(weights) - weights[0]) / PEAK_FLOPS_A_MICROSECOND)


def shares_of_step(lab: Lab, workload: Workload) -> Record:
    model = lab.compile_net(net_of(workload))
    where = sized(["--device=cuda", "--strategy=resident"], ["--device=cpu"])
    plan = lab.ask(lab.snnrun, "profile", model, *where, "--json")
    gather, *stages, wait = plan["stages"]
    work = sum(stage["us"] for stage in stages if not stage["geometry"].endswith("meanwhile"))
    return {
        "gather": gather["us"],
        "work": work,
        "wait": wait["us"],
        "step": gather["us"] + work + wait["us"],
    }


def profile(lab: Lab) -> Passages:
    columns = [
        [
            "µs",
            "Arithmetic at peak",
            "Hand-overs on the critical path",
            "**Floor**",
            "Gathering batches, and starting launches",
            "Blocks at work on the critical path",
            "Blocks waiting for each other",
            "**A profiled step**",
        ]
    ]
    for name, count in few(list(HAND_OVERS.items())):
        workload = read_workloads()[name]
        shares, at_peak = lab.record(name, partial(shares_of_step, lab, workload)), arithmetic(workload)
        floor = [figure(at_peak), str(count), f"**{figure(at_peak + count * HAND_OVER_MICROSECONDS)}**"]
        parts = [figure(shares[part]) for part in ("gather", "work", "wait")]
        columns.append([name, *floor, *parts, f"**{figure(shares['step'])}**"])
    return {"profile": markdown_table(list(zip(*columns, strict=True)), text_columns=1)}
