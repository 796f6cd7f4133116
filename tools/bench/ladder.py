#!/usr/bin/env python3
"""Measure what each optimisation buys, by switching them on one after another in the planner.

Writes ladder.md and ladder.svg, and the figures as ladder.json, from which --redraw makes the other two.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import TypedDict

from snn_bench import ROOT, Workload, add_snn_options, figure, markdown_table, read_workloads, time_snn

PLAIN = "--strategy staged --fuse=off --replay=off"
RUNGS = {
    "Host round trip every step": f"{PLAIN} --tile 8 --round-trip=on",
    "Data on the device, tiles of 8": f"{PLAIN} --tile 8",
    "Tiles of 16": f"{PLAIN} --tile 16",
    "Tiles of 32": f"{PLAIN} --tile 32",
    "Tiles of 64": f"{PLAIN} --tile 64",
    "The planner's tiles": PLAIN,
    "Fusion": "--strategy staged --replay=off",
    "Graph replay": "--strategy staged",
    "Resident": "--strategy resident",
}


class Ladder(TypedDict):
    device: str
    columns: dict[str, dict[str, float | None]]  # microseconds a step, by workload and rung


def ladder_workloads() -> dict[str, Workload]:
    known = read_workloads()
    shallow = {f"shallow, {rows:,} rows": {**known["shallow"], "rows": rows} for rows in (256, 2560, 25600)}
    return {**shallow, "mnist": known["mnist"]}


def measure(args: argparse.Namespace) -> Ladder:
    ladder: Ladder = {"device": args.device, "columns": {}}
    for name, workload in ladder_workloads().items():
        column = ladder["columns"][name] = {}
        for rung, flags in RUNGS.items():
            timing = time_snn(args, workload, flags.split())
            column[rung] = timing["us_per_step"] if timing else None
            ladder["device"] = timing["device_description"] if timing else ladder["device"]
            print(f"{name}: {rung}: {figure(column[rung])}", file=sys.stderr)
    return ladder


def page(ladder: Ladder) -> str:
    def cell(column: dict[str, float | None], rung: str) -> str:
        first, own = next(iter(column.values())), column[rung]
        return f"{figure(own)} ({first / own:.1f}x)" if first and own else figure(own)

    rows = [["Rung", "Flags of `snnrun bench`", *ladder["columns"]]]
    for rung, flags in RUNGS.items():
        rows.append([rung, f"`{flags}`", *(cell(column, rung) for column in ladder["columns"].values())])
    return f"""# What each optimisation buys

Microseconds for a training step in fp32, and the speed-up over the first rung, on {ladder["device"]}.
`shallow` is 32-256-1 at a batch of 256, and `mnist` 784-320-160-10 at 64.
The rungs are switches of one planner. `tools/bench/ladder.py` measures them and writes this page.

{markdown_table(rows, text_columns=2)}

![Microseconds a step on each rung](ladder.svg)
"""


def draw(ladder: Ladder, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "snn"})
    chart = Figure(figsize=(10, 3.4), layout="constrained")
    panels = chart.subplots(1, len(ladder["columns"]), sharey=True)
    for panel, (name, column) in zip(panels, ladder["columns"].items(), strict=True):
        bars = panel.barh(list(column), [time or 0 for time in column.values()], height=0.7, color="#3b6ea5")
        panel.bar_label(bars, [figure(time) for time in column.values()], padding=3)
        panel.set(title=name, xticks=[])
        panel.margins(x=0.25)
        panel.tick_params(length=0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    chart.supxlabel(f"Microseconds a step on {ladder['device']}. Each panel has its own scale.", fontsize=9)
    chart.savefig(path, metadata={"Date": None})


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_snn_options(parser)
    parser.add_argument("--out", type=Path, default=ROOT / "docs", help="the folder to write to")
    parser.add_argument("--redraw", type=Path, metavar="JSON", help="take the figures of an earlier run")
    args = parser.parse_args()
    if not (args.redraw or args.snnrun).exists():
        parser.error(f"there is no {args.redraw or args.snnrun}")

    ladder: Ladder = json.loads(args.redraw.read_text()) if args.redraw else measure(args)
    times = [time for column in ladder["columns"].values() for time in column.values()]
    if not any(times):
        return 1
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "ladder.json").write_text(json.dumps(ladder, indent=1) + "\n")
    (args.out / "ladder.md").write_text(page(ladder))
    print(page(ladder))
    draw(ladder, args.out / "ladder.svg")
    return 0 if all(times) else 1


if __name__ == "__main__":
    sys.exit(main())
