"""The figures of docs/internals/scaling.md: MNIST sorted by class, with room for all of it or for a part."""

from functools import partial
from pathlib import Path
from statistics import fmean, median

import mnist
from lab import Lab, Passages, Record
from snn_bench import figure, markdown_table, percent, under_gnu_time
from tiny import few, sized

HELD, TENTH = "auto", sized("4.7MB", "40kB")
CASES = [  # the flags, the seeds and the limits
    ("--device cuda", sized(4, 1), [HELD, TENTH]),
    ("--device cuda --threads 2", 4, [TENTH]),
    ("--device cuda --threads 1", 4, [TENTH]),
    ("--device cuda --holdout 0.1", 4, [HELD, TENTH]),
    ("--device cpu", 1, [HELD, TENTH]),
]
REPEATS = sized(92, 2)
HUGE_FLAGS = "--hidden none --memory 100M --report report.html"


def sorted_dataset(lab: Lab) -> Path:
    path = lab.folder / "sorted.snnd"
    if not path.exists():
        lab.run(lab.snnc, "convert", *mnist.write_sorted(lab, 1), "-o", path)
    return path


def train(lab: Lab, flags: str) -> Record:
    return mnist.train_and_score(lab, mnist.NET, sorted_dataset(lab), *flags.split(), weighed=True)


def summary(runs: list[Record]) -> list[str]:
    return [
        figure(1e3 * median(run["training"] / run["epochs"] for run in runs)),
        figure(median(run["cpu"] for run in runs)),
        figure(max(run["megabytes"] for run in runs)),
        percent(fmean(run["accuracy"] for run in runs), 2),
    ]


def streamed(lab: Lab) -> Passages:
    """The limits take turns, once for each seed."""
    rows = [["Flags", "`--memory`", "Seeds", "An epoch, ms", "CPU, s", "Peak, MB", "Test accuracy"]]
    for flags, seeds, limits in few(CASES):
        runs: dict[str, list[Record]] = {limit: [] for limit in limits}
        for seed in range(1, seeds + 1):
            for limit in limits:
                all_flags = f"{flags} --memory {limit} --seed {seed}"
                runs[limit] += filter(None, [lab.record(all_flags, partial(train, lab, all_flags))])
        for limit, done in runs.items():
            room = "held" if limit == HELD else f"`{limit}`"
            rows.append([f"`{flags}`", room, str(len(done)), *(summary(done) if done else 4 * ["-"])])
    note = (
        "Each run has 30 epochs. Over the seeds, a time is the median, memory the most and accuracy the mean."
    )
    return {"large-data": f"{markdown_table(rows, text_columns=2)}\n\n{note}"}


def train_huge(lab: Lab) -> Record:
    data = lab.folder / "huge.snnd"
    _, converting = under_gnu_time(
        lab.run, [lab.snnc, "convert", *mnist.write_sorted(lab, REPEATS), "-o", data]
    )
    (lab.folder / "images").unlink()
    run = mnist.train_and_score(lab, None, data, *HUGE_FLAGS.split(), "--epochs=1", weighed=True)
    run |= {"converting": converting["megabytes"], "gigabytes": data.stat().st_size / 1e9}
    data.unlink()
    return run


def huge(lab: Lab) -> Passages:
    run = lab.record("huge", partial(train_huge, lab))
    text = (
        f"A larger test repeats MNIST {REPEATS} times, sorted by class, in {figure(run['gigabytes'])} GB. "
        f"`snnc convert` takes {figure(run['converting'])} MB of memory for it.\n"
        f"An epoch with `{HUGE_FLAGS}`, a tenth held out, peaks at {figure(run['megabytes'])} MB "
        f"and gives {percent(run['accuracy'])} on the test set."
    )
    return {"huge": text}
