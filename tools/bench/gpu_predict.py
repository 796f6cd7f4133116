"""The tables of prediction in docs/internals/benchmarks.md."""

from functools import partial
from typing import NamedTuple

from lab import Lab, Passages, Record
from snn_bench import HERE, figure, markdown_table
from tiny import few, sized


class Case(NamedTuple):
    widths: str
    rows: int
    precision: str
    flags: str = ""


FIELD_ROWS = sized(1 << 20, 64)
CASES = [
    Case("32x64x64x64x3", FIELD_ROWS, "fp16"),
    Case("32x64x64x64x3", FIELD_ROWS, "fp32"),
    Case("784x320x160x10", 65536, "fp32"),
    Case("784x320x160x10", 1, "fp32"),
    Case("784x320x160x10", 1, "fp32", "--batch 16"),
    Case("1024x2048x2048x100", 65536, "bf16"),
]
FIELD_LAYERS = 3 * "dense 64 relu\n" + "dense 3\n"
FIELD_INPUTS = {"32 inputs": "input 32\n", "2 inputs and `fourier 8`": "input 2\nfourier 8\n"}


def time_call(lab: Lab, case: Case, *flags: str) -> Record:
    command = ["bench", "--predict", "--json", "--device", "cuda", "--widths", case.widths]
    command += ["--rows", str(case.rows), "--precision", case.precision, *case.flags.split()]
    return lab.ask(lab.snnrun, *command, *flags)


def untrained(lab: Lab) -> str:
    rows = [["Network", "Precision", "Strategy", "Rows", "From the device, µs", "From the host, µs"]]
    for case in few(CASES):
        key = " ".join(map(str, case)).strip()
        device = lab.record(f"{key}, device", partial(time_call, lab, case, "--on-device"))
        host = lab.record(f"{key}, host", partial(time_call, lab, case))
        name = case.widths.replace("x", "-") + (f" with `{case.flags}`" if case.flags else "")
        times = [figure(timing["us_per_call"]) for timing in (device, host)]
        rows.append([name, case.precision, device.get("strategy", "-"), f"{case.rows:,}", *times])
    return markdown_table(rows, text_columns=3)


def time_trained(lab: Lab, net: str) -> Record:
    program = lab.compile_with_snn("gpu_predict", HERE / "gpu_predict.c")
    return lab.ask(program, net, CASES[0].precision, FIELD_ROWS, sized(50, 1))


def trained(lab: Lab) -> str:
    timings = {
        name: lab.record(name, partial(time_trained, lab, inputs + FIELD_LAYERS))
        for name, inputs in FIELD_INPUTS.items()
    }
    rows = [["µs", "From the device", "From pinned arrays", "From ordinary arrays, one thread"]]
    rows += [
        [name, *(figure(t[key]) for key in ("device", "pinned", "ordinary"))] for name, t in timings.items()
    ]
    copies = [figure(timings["32 inputs"][key]) for key in ("pinned_copy", "ordinary_copy")]
    rows.append(["For comparison, a copy of the 32 inputs to the device", "", *copies])
    return markdown_table(rows, text_columns=1)


def passages(lab: Lab) -> Passages:
    return {"predict": untrained(lab), "predict-trained": trained(lab)}
