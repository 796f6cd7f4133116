"""The sizes and scores of docs/internals/export-to-c.md: a digit reader in each kind of exported C."""

import shutil
from functools import partial

import mnist
from lab import Lab, Passages, Record
from snn_bench import figure, markdown_table, percent
from tiny import TINY, few, sized

COMPILER = "arm-none-eabi-gcc"
LINKING = ["-mcpu=cortex-m0", "-Os", "-nostartfiles", "-ffunction-sections", "-Wl,--gc-sections"]
EXPORTS = ["--integer", "--integer --bits 16", "--weights int8", "--weights fp16", "--weights fp32"]


def export(lab: Lab, flags: str) -> Record:
    if TINY and not shutil.which(COMPILER):
        return {}
    model = lab.folder / "reader.snn"
    if not model.exists():
        shape = ["--hidden=32", "--device=cpu", *sized([], ["--epochs=1"])]
        lab.run(lab.snnrun, "train", model, "--data", mnist.dataset(lab, "train"), *shape)
    test = mnist.dataset(lab, "t10k")
    loss = lab.ask(lab.snnc, "export", model, "reader.c", "--data", test, "--json", *flags.split())
    entry = "reader_predict_int" if "--integer" in flags else "reader_predict"
    lab.run(COMPILER, *LINKING, f"-Wl,--entry={entry}", "reader.c", "-lm", "-o", "reader.elf")
    text, data = lab.run("arm-none-eabi-size", "reader.elf").stdout.splitlines()[1].split()[:2]
    return {"kilobytes": (int(text) + int(data)) / 1000, "accuracy": loss["exported_accuracy"]}


def passages(lab: Lab) -> Passages:
    rows = [["Exported with", "Flash", "Accuracy"]]
    for flags in few(EXPORTS):
        found = lab.record(flags, partial(export, lab, flags))
        rows.append([f"`{flags}`", figure(found["kilobytes"], " KB"), percent(found["accuracy"], 2)])
    return {"chips": markdown_table(rows, 1)}
