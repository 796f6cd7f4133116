"""The figures of docs/internals/ladder.md: the planner's optimisations, switched on one after another."""

from functools import partial
from math import isnan
from pathlib import Path

from lab import Lab, Passages
from snn_bench import Workload, figure, markdown_table, ratio_figure, read_workloads, time_snn
from tiny import sized

STAGED = "--specialize off --strategy staged"
PLAIN = f"{STAGED} --fuse=off --replay=off"
RUNGS = {
    "Host round trip every step": f"{PLAIN} --tile 8 --round-trip=on",
    "Data on the device, tiles of 8": f"{PLAIN} --tile 8",
    "Tiles of 16": f"{PLAIN} --tile 16",
    "Tiles of 32": f"{PLAIN} --tile 32",
    "Tiles of 64": f"{PLAIN} --tile 64",
    "The planner's tiles": PLAIN,
    "Fusion": f"{STAGED} --replay=off",
    "Graph replay": STAGED,
    "Resident": "--specialize off --strategy resident",
    "Specialized": "--strategy resident",
}

Columns = dict[str, dict[str, float]]  # microseconds a step, by workload and rung


def ladder_workloads() -> dict[str, Workload]:
    known = read_workloads()
    shallow = {f"shallow, {rows:,} rows": {**known["shallow"], "rows": rows} for rows in (256, 2560, 25600)}
    return sized(shallow, {}) | {"mnist": known["mnist"]}


def measure(lab: Lab, name: str, workload: Workload, rung: str) -> float:
    timer = partial(time_snn, [lab.snnrun], "cuda", workload, RUNGS[rung].split())
    return float(lab.record(f"{name}: {rung}", timer)["us_per_step"])


def table(columns: Columns) -> str:
    def cell(column: dict[str, float], rung: str) -> str:
        first, own = next(iter(column.values())), column[rung]
        return f"{figure(own)} ({ratio_figure(first / own)}x)"

    rows = [["Rung", "Flags of `snnrun bench`", *columns]]
    for rung, flags in RUNGS.items():
        rows.append([rung, f"`{flags}`", *(cell(column, rung) for column in columns.values())])
    return markdown_table(rows, text_columns=2)


def draw(columns: Columns, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "snn"})
    chart = Figure(figsize=(10, 3.4), layout="constrained")
    panels = chart.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for panel, (name, column) in zip(panels, columns.items(), strict=True):
        lengths = [0 if isnan(time) else time for time in column.values()]
        bars = panel.barh(list(column), lengths, height=0.7, color="#3b6ea5")
        panel.bar_label(bars, [figure(time) for time in column.values()], padding=3)
        panel.set(title=name, xticks=[])
        panel.margins(x=0.25)
        panel.tick_params(length=0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    chart.supxlabel("Microseconds a step. Each panel has its own scale.", fontsize=9)
    chart.savefig(path, metadata={"Date": None})


def passages(lab: Lab) -> Passages:
    columns = {
        name: {rung: measure(lab, name, workload, rung) for rung in RUNGS}
        for name, workload in ladder_workloads().items()
    }
    return {"ladder": table(columns), "ladder.svg": partial(draw, columns)}
