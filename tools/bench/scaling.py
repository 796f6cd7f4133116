"""The figures of docs/internals/scaling.md: a sweep on two ranks, and a model of a step that ranks share.

A shared step is a rank's part of the batch, then the sum of the gradients; on a GPU, they go to the host and
back. The constants come from two probes with one row a rank. The networks that check the model, and those
that it is carried on to, have no part in them. The CPU's timings need 8 idle cores.
"""

import shlex
import shutil
import time
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import ceil, nan

import mnist
from lab import Lab, Passages
from snn_bench import Workload, figure, markdown_table, read_workloads, shape_of, time_snn
from tiny import few, sized

WORKLOADS = read_workloads()
SMALL_PROBE = {"widths": [4, 4], "loss": "mse", "optimizer": "sgd", "lr": 1e-6, "batch": 1}
LARGE_PROBE = SMALL_PROBE | {"widths": sized([1024, 512], [16, 16])}
CPU_CASES = [WORKLOADS["mnist"], WORKLOADS["mnist"] | {"batch": 1024}, WORKLOADS["field"]]
GPU_CASES = [WORKLOADS["mnist"], WORKLOADS["field"], WORKLOADS["wide"], WORKLOADS["wide"] | {"batch": 32768}]

EPOCH_FLOATS = sized(1 << 23, 1)
CPU_RANKS = few([2, 4, 8])
SLICE_BYTES = 4 << 16  # the most that a rank sums at once, as in tools/snnrun-mpi/transport.c
GPUS_A_MACHINE = 8
SWEEP = (
    f"--hidden {sized('320x160', '8')} --optimizer sgd --batch 64 --epochs 1 "
    "--try lr=0.1,0.03 --try seed=1-4 --device cpu --threads 1"
)


@dataclass(frozen=True)
class Network:
    """Assumed, not measured. Times are in microseconds throughout."""

    name: str
    latency: float
    bytes_a_microsecond: float  # for each rank, each way


NETWORKS = [Network("InfiniBand", 2, 25_000), Network("Ethernet", 30, 3_125 / GPUS_A_MACHINE)]


def on_ranks(lab: Lab, ranks: int) -> list[str]:
    return [*shlex.split(lab.options.mpirun), "-n", str(ranks), f"{lab.snnrun}-mpi"]


@dataclass(frozen=True)
class Timings:
    lab: Lab

    def step(self, device: str, case: Workload, batch: int, ranks: int = 1, flags: str = "") -> float:
        def measure() -> float | None:
            rows = batch * max(1, min(256, EPOCH_FLOATS // (batch * case["widths"][0])))
            snnrun = on_ranks(self.lab, ranks) if ranks > 1 else [str(self.lab.snnrun)]
            workload = case | {"batch": batch, "rows": rows}
            timing = time_snn(snnrun, device, workload, ["--threads", "1", *flags.split()])
            return round(timing["us_per_step"], 2) if timing else None

        key = f"{device} {shape_of(case)} batch {batch} ranks {ranks} {flags}".strip()
        return float(self.lab.take(key, measure) or nan)


def gradient_bytes(case: Workload) -> int:
    return 4 * sum((inputs + 1) * outputs for inputs, outputs in pairwise(case["widths"]))


def sent_share(ranks: int) -> float:
    """What a rank sends in the two rounds of a sum, in gradients."""
    return 2 * (ranks - 1) / ranks


def staged_part(timings: Timings, case: Workload, ranks: int) -> float:
    return timings.step("cuda", case, ceil(case["batch"] / ranks), flags="--strategy staged")


@dataclass(frozen=True)
class Model:
    message: float  # for each message that a rank sends
    sent_byte: float  # through shared memory, with the additions
    stored_byte: float  # on a CPU, for storing a gradient that a lone step applies at once
    trip: float  # on a GPU, for launching a step from the host and waiting for it
    trip_byte: float  # to the host and back

    def sum(self, case: Workload, ranks: int, network: Network | None = None) -> float:
        size = gradient_bytes(case)
        rounds = 2 * ceil(size / (ranks * SLICE_BYTES))
        time = rounds * (ranks - 1) * self.message + sent_share(ranks) * size * self.sent_byte
        if not network:
            return time
        leaving = 2 * size * (ranks - GPUS_A_MACHINE) / ranks
        return time + rounds * network.latency + leaving / network.bytes_a_microsecond

    def cpu_step(self, timings: Timings, case: Workload, ranks: int) -> float:
        """A part of a batch may fit a cache on its own, but all the parts share that cache."""
        part, whole = (timings.step("cpu", case, ceil(case["batch"] / n)) for n in (ranks, 1))
        own = max(part, whole / ranks)
        return own + gradient_bytes(case) * self.stored_byte + self.sum(case, ranks)

    def on_gpu(self, timings: Timings, case: Workload, ranks: int) -> float:
        return staged_part(timings, case, ranks) + self.trip + gradient_bytes(case) * self.trip_byte

    def break_even(self, timings: Timings, case: Workload, ranks: int) -> float | None:
        """The batch at which the ranks catch up with one GPU, if arithmetic grows in proportion to it."""
        part = staged_part(timings, case, ranks)
        saved = timings.step("cuda", case, case["batch"]) - part
        fixed = self.on_gpu(timings, case, ranks) - part + self.sum(case, ranks)
        return float(round(case["batch"] * fixed / saved, -4)) if saved > 0 else None


def calibrate(timings: Timings) -> Model:
    def sharing(probe: Workload, ranks: int) -> float:
        return timings.step("cpu", probe, ranks, ranks) - timings.step("cpu", probe, 1)

    def trip(probe: Workload) -> float:
        staged = "--strategy staged"
        with_trip = timings.step("cuda", probe, 1, flags=f"{staged} --round-trip on")
        return with_trip - timings.step("cuda", probe, 1, flags=staged)

    size = gradient_bytes(LARGE_PROBE)
    message = sharing(SMALL_PROBE, 4) / (2 * 3)
    messages = Model(message, 0, 0, 0, 0)
    two, four = ((sharing(LARGE_PROBE, n) - messages.sum(LARGE_PROBE, n)) / size for n in (2, 4))
    sent_byte = (four - two) / (sent_share(4) - sent_share(2))
    trip_byte = (trip(LARGE_PROBE) - trip(SMALL_PROBE)) / size
    return Model(message, sent_byte, two - sent_byte, trip(SMALL_PROBE), trip_byte)


def describe(model: Model) -> str:
    rows = [
        ["Constant", "Value"],
        ["A message", figure(model.message, " µs")],
        ["Sending and adding", figure(1e-3 / model.sent_byte, " GB/s")],
        ["Storing a gradient, on a CPU", figure(1e3 * model.stored_byte, " µs/kB")],
        ["A step launched from the host, on a GPU", figure(model.trip, " µs")],
        ["A gradient to the host and back", figure(1e-3 / model.trip_byte, " GB/s")],
    ]
    return markdown_table(rows, 1)


def name_of(case: Workload) -> str:
    return f"{shape_of(case)}, batch {case['batch']:,}"


def check(timings: Timings, model: Model) -> str:
    def row(device: str, case: Workload, ranks: int, modelled: float) -> list[str]:
        alone, shared = (timings.step(device, case, case["batch"], n) for n in (1, ranks))
        error = f"{modelled / shared - 1:+.0%}"
        place = "cores" if device == "cpu" else "on one GPU"
        return [name_of(case), f"{ranks} {place}", *map(figure, (alone, shared, modelled)), error]

    rows = [["Network", "Ranks", "Alone, µs", "Shared, µs", "Model, µs", "Error"]]
    rows += [row("cpu", c, n, model.cpu_step(timings, c, n)) for c in few(CPU_CASES) for n in CPU_RANKS]
    # Processes take turns on a GPU.
    rows += [row("cuda", c, 2, 2 * model.on_gpu(timings, c, 2) + model.sum(c, 2)) for c in few(GPU_CASES)]
    return markdown_table(rows, 2)


def carry_on(timings: Timings, model: Model) -> str:
    clusters = [(GPUS_A_MACHINE, None), *((64, network) for network in NETWORKS)]
    names = [f"{n} GPUs{f', {network.name}' if network else ''}" for n, network in clusters]
    rows = [["Network", "1 GPU, µs", *names, "64, if sums were free", "8 break even at batch"]]
    for case in few(GPU_CASES):
        alone = timings.step("cuda", case, case["batch"])
        steps = [model.on_gpu(timings, case, n) + model.sum(case, n, network) for n, network in clusters]
        steps.append(model.on_gpu(timings, case, 64))
        speeds = [f"{alone / step:.2g}" for step in steps]
        rows.append([name_of(case), figure(alone), *speeds, figure(model.break_even(timings, case, 8))])
    return markdown_table(rows, 1)


def shared_step(lab: Lab) -> Passages:
    timings = Timings(lab)
    model = calibrate(timings)
    return {
        "ranks-constants": describe(model),
        "ranks-check": check(timings, model),
        "ranks-speed": carry_on(timings, model),
    }


def sweep_seconds(lab: Lab, ranks: int) -> float:
    data, model = mnist.dataset(lab, "train"), lab.folder / "swept.snn"
    model.unlink(missing_ok=True)
    shutil.rmtree(f"{model}.sweep", ignore_errors=True)
    began = time.perf_counter()
    lab.run(*on_ranks(lab, ranks), "sweep", model, "--data", data, *SWEEP.split())
    return time.perf_counter() - began


def shared_sweep(lab: Lab) -> Passages:
    one, two = (lab.take(f"ranks {ranks}", partial(sweep_seconds, lab, ranks)) or nan for ranks in (1, 2))
    text = (
        f"Two ranks finish a sweep on MNIST in {figure(two)} s and one rank in {figure(one)} s, "
        f"start-up included, which is {figure(one / two)} times as fast.\nIts flags are `{SWEEP}`."
    )
    return {"ranks-sweep": text}
