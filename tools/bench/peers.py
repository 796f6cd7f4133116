#!/usr/bin/env python3
"""Time one training step of PyTorch and JAX, each in its fastest form, on a GPU.

Prints a JSON line per (workload, peer, precision): the median microseconds per step.
Data is on the device, batches are contiguous slices (no shuffle), no metric is read back, and
compilation is not timed. All of that favours the peers.

A hidden layer is dense with biases. Then come "norm" (layer norm), the "activation" (ReLU unless named),
"dropout", and with "residual" the sum with its input where both are hidden layers of one width. Only JAX
takes those four.

Compiling takes nearly all of the time. With --jobs, so many of PyTorch's cases compile side by side;
when all are ready, each is timed while the others wait. JAX compiles one case at a time, with the GPU to
itself, since it times kernels as it goes. JAX_COMPILATION_CACHE_DIR keeps its work for the next run.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import statistics
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

Workload = dict[str, Any]
Runner = tuple[Callable[[], None], int]  # runs some steps to completion; how many
MAX_STEPS = 200
PATIENCE_SECONDS = 300  # with a case whose process has died
DTYPES = {"fp32": "float32", "tf32": "float32", "bf16": "bfloat16", "fp16": "float16"}  # fp16 is not scaled
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def problem(w: Workload) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Return He-initialised parameters and batches shaped (steps, batch, ...)."""
    rng = np.random.default_rng(1)
    widths, shape = w["widths"], (min(w["rows"] // w["batch"], MAX_STEPS), w["batch"])
    params = []
    for fan_in, fan_out in itertools.pairwise(widths):
        params.append(rng.normal(0, (2 / fan_in) ** 0.5, (fan_in, fan_out)).astype("f4"))
        params.append(np.zeros(fan_out, "f4"))
    x = rng.random((*shape, widths[0]), "f4") * 2 - 1
    if w["loss"] == "ce":
        return params, x, rng.integers(0, widths[-1], shape)
    return params, x, rng.normal(0, 1, (*shape, widths[-1])).astype("f4")


def torch_runner(w: Workload, precision: str, mode: str) -> Runner:
    import torch
    from torch.nn import functional

    if w.keys() & {"norm", "activation", "dropout", "residual"}:
        raise SystemExit("only the JAX peer takes this workload")
    torch.set_float32_matmul_precision("highest" if precision == "fp32" else "high")
    initial, host_x, host_y = problem(w)
    dtype = getattr(torch, DTYPES[precision])
    params = [torch.tensor(p, device="cuda") for p in initial]
    xs = list(torch.tensor(host_x, device="cuda").to(dtype))
    ys = list(torch.tensor(host_y, device="cuda"))
    criterion = functional.cross_entropy if w["loss"] == "ce" else functional.mse_loss

    def loss(params: list[Any], x: Any, y: Any) -> Any:
        for i in range(0, len(params), 2):
            x = torch.addmm(params[i + 1].to(dtype), x.relu() if i else x, params[i].to(dtype))
        return criterion(x.float(), y)

    if mode == "compile":
        first, second = ([torch.zeros_like(p) for p in params] for _ in range(2))
        count = torch.zeros((), device="cuda")

        @torch.compile(dynamic=False, fullgraph=True)
        def step(x: Any, y: Any) -> None:
            grads = torch.func.grad(loss)(params, x, y)
            if w["optimizer"] == "adam":
                count.add_(1)
            for p, g, m, v in zip(params, grads, first, second, strict=True):
                if w["optimizer"] == "adam":
                    m.copy_(BETA1 * m + (1 - BETA1) * g)
                    v.copy_(BETA2 * v + (1 - BETA2) * g * g)
                    g = m / (1 - BETA1**count) / ((v / (1 - BETA2**count)).sqrt() + EPSILON)
                p.sub_(w["lr"] * g)

    else:
        for p in params:
            p.requires_grad_()
        optimizer = (
            torch.optim.Adam(params, w["lr"], fused=True, capturable=True)
            if w["optimizer"] == "adam"
            else torch.optim.SGD(params, w["lr"], fused=True)
        )

        def step(x: Any, y: Any) -> None:
            optimizer.zero_grad()
            loss(params, x, y).backward()
            optimizer.step()

    def steps() -> None:
        for x, y in zip(xs, ys, strict=True):
            step(x, y)

    launch = steps
    if mode != "eager":
        with torch.cuda.stream(torch.cuda.Stream()):
            steps()
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, capture_error_mode="relaxed"):
            steps()
        launch = graph.replay

    def run() -> None:
        launch()
        torch.cuda.synchronize()

    run.keep_alive = steps  # type: ignore[attr-defined]  # the graph holds raw pointers only
    return run, len(xs)


def jax_runner(w: Workload, precision: str, models: int = 1) -> Runner:
    import jax
    import jax.numpy as jnp
    import optax

    initial, host_x, host_y = problem(w)
    dtype = getattr(jnp, DTYPES[precision])
    exactness = "highest" if precision == "fp32" else "default"
    xs, ys = jnp.asarray(host_x, dtype), jnp.asarray(host_y)
    optimizer = optax.adam(w["lr"]) if w["optimizer"] == "adam" else optax.sgd(w["lr"])

    activations = {"relu": jax.nn.relu, "tanh": jnp.tanh, "silu": jax.nn.silu, "gelu_tanh": jax.nn.gelu}
    activate = activations[w.get("activation", "relu")]
    hidden, kept = w["widths"][1:-1], 1 - w.get("dropout", 0)
    initial += [np.full(width, value, "f4") for width in hidden for value in (1, 0) if w.get("norm")]
    norms = 2 * len(hidden) + 2  # where their gains and biases start
    masks = (*host_x.shape[:2], sum(hidden))  # drawn ahead, and not timed
    drawn = jax.random.bernoulli(jax.random.key(1), kept, masks) if kept < 1 else None

    def loss(params: list[Any], x: Any, y: Any, mask: Any) -> Any:
        for layer in range(len(hidden) + 1):
            i, before = 2 * layer, x
            x = jnp.dot(x, params[i].astype(dtype), precision=exactness) + params[i + 1].astype(dtype)
            if layer == len(hidden):
                break
            if w.get("norm"):
                gains, shifts = params[norms + i].astype(dtype), params[norms + i + 1].astype(dtype)
                x = jax.nn.standardize(x) * gains + shifts
            x = activate(x)
            if kept < 1:
                x = jnp.where(mask[:, sum(hidden[:layer]) : sum(hidden[: layer + 1])], x / kept, 0)
            if w.get("residual") and layer and before.shape == x.shape:
                x += before
        x = x.astype(jnp.float32)
        if w["loss"] == "ce":
            return optax.softmax_cross_entropy_with_integer_labels(x, y).mean()
        return ((x - y) ** 2).mean()

    def step(carry: Any, batch: Any) -> tuple[Any, None]:
        params, state = carry
        updates, state = optimizer.update(jax.grad(loss)(params, *batch), state)
        return (optax.apply_updates(params, updates), state), None

    def scan(carry: Any, data: Any) -> Any:
        return jax.lax.scan(step, carry, data, unroll=8)[0]

    epoch = jax.jit(jax.vmap(scan, (0, None)) if models > 1 else scan)
    params = [jnp.asarray(p) for p in initial]
    carry = (params, optimizer.init(params))
    if models > 1:
        carry = jax.tree.map(lambda leaf: jnp.stack([leaf] * models), carry)

    def run() -> None:
        nonlocal carry
        for _ in range(4):
            carry = epoch(carry, (xs, ys, drawn))
        jax.block_until_ready(carry)

    return run, 4 * len(host_x)


PEERS: dict[str, Callable[[Workload, str], Runner]] = {
    "torch-eager": lambda w, precision: torch_runner(w, precision, "eager"),
    "torch-graph": lambda w, precision: torch_runner(w, precision, "graph"),
    "torch-compile-graph": lambda w, precision: torch_runner(w, precision, "compile"),
    "jax-scan": jax_runner,
    **{f"jax-sweep-{n}": partial(jax_runner, models=n) for n in (8, 16, 64)},  # one step of n models
}


def microseconds_per_step(run: Callable[[], None], steps: int) -> float:
    times = []
    for _ in range(9):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:]) / steps * 1e6


class Case(NamedTuple):
    name: str
    workload: Workload
    peer: str
    precision: str


def report(case: Case, runner: Runner) -> None:
    row = {"workload": case.name, "peer": case.peer, "precision": case.precision}
    print(json.dumps({**row, "us_per_step": round(microseconds_per_step(*runner), 2)}), flush=True)


def measure_in_turn(case: Case, all_ready: Any, alone: Any) -> None:
    """Compile, wait for the rest of the wave, and take a turn on the GPU. A failure holds nobody up."""
    runner = None
    try:
        runner = PEERS[case.peer](case.workload, case.precision)
        runner[0]()
    except Exception:
        runner = None
        traceback.print_exc()
    all_ready.wait(PATIENCE_SECONDS)
    with alone:
        if runner:
            report(case, runner)
    all_ready.wait(PATIENCE_SECONDS)  # freeing memory would disturb those who are still timed


def measure_wave(cases: list[Case]) -> None:
    workers = multiprocessing.get_context("spawn")
    shared = workers.Barrier(len(cases)), workers.Lock()
    wave = [workers.Process(target=measure_in_turn, args=(case, *shared)) for case in cases]
    for worker in wave:
        worker.start()
    for worker in wave:
        worker.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, default=Path(__file__).with_name("workloads.json"))
    parser.add_argument("--workloads", nargs="+")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=["torch-compile-graph", "jax-scan"])
    parser.add_argument("--precisions", nargs="+", choices=DTYPES, default=["fp32"])
    parser.add_argument("--jobs", type=int, default=1, help="cases that PyTorch compiles at once")
    args = parser.parse_args()
    if args.jobs > 1:
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    workloads = json.loads(args.file.read_text())
    for peer in args.peers:
        names = itertools.product(args.workloads or workloads, args.precisions)
        cases = [Case(name, workloads[name], peer, precision) for name, precision in names]
        if peer.startswith("jax"):
            for case in cases:
                report(case, PEERS[peer](case.workload, case.precision))
        else:
            for first in range(0, len(cases), args.jobs):
                measure_wave(cases[first : first + args.jobs])


if __name__ == "__main__":
    main()
