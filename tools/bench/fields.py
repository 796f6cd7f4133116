"""The table of neural fields in docs/internals/benchmarks.md: hash grids, and a network 128 wide, in fp16."""

import re
from functools import partial
from math import log10, nan
from pathlib import Path
from typing import NamedTuple

from lab import Lab, Passages, Record
from snn_bench import figure, markdown_table
from tiny import TINY, sized

RECIPE = "loss mse\noptimizer adam\nlr 0.01\nbeta2 0.99\nepsilon 1e-15\nscale none\n"
PREDICTED_ROWS, EPOCH_STEPS, PICTURE_STEPS = sized(1 << 20, 64), sized(16, 2), sized(200, 4)


class Field(NamedTuple):
    inputs: int
    grid: str
    widths: list[int]
    batch: int
    rival: tuple[float, float] = (nan, nan)  # tiny-cuda-nn's µs on an H200, for a step and for predicting

    def net(self) -> str:
        lines = [f"input {self.inputs}", *[f"hash_grid {sized(self.grid, '2 2 4 2')}"] * bool(self.grid)]
        lines += [f"dense {sized(width, 8)} relu" for width in self.widths[:-1]]
        return "\n".join([*lines, f"dense {self.widths[-1]}", f"batch {sized(self.batch, 8)}", RECIPE])


FIELDS = {
    "picture": Field(2, "16 2 15 16 1.5", [64, 64, 3], 1 << 16, (141, 232)),
    "volume": Field(3, "16 2 19 16 1.382", [64, 64, 1], 1 << 18, (770, 614)),
    "128 wide": Field(32, "", [128, 128, 128, 128, 3], 1 << 16),
}
ON_THE_GPU = sized(["--device=cuda", "--precision=fp16"], ["--device=cpu"])


def time_field(lab: Lab, field: Field) -> Record:
    bench = [str(lab.snnrun), "bench", str(lab.compile_net(field.net())), "--json"]
    step = lab.ask(*bench, *ON_THE_GPU, f"--rows={EPOCH_STEPS * sized(field.batch, 8)}")
    call = lab.ask(
        *bench, "--predict", "--on-device", "--device=cuda", "--precision=fp16", f"--rows={PREDICTED_ROWS}"
    )
    return {"step": step["us_per_step"], "predict": call["us_per_call"], "strategy": step["strategy"]}


def write_pixels(picture: bytes, path: Path) -> int:
    """A row for each pixel of a binary PPM file, with its centre and its colour from 0 to 1. Counts them."""
    header = re.match(rb"P6\s+(\d+)\s+(\d+)\s+255\s", picture)
    if not header:
        raise ValueError("--picture is not a binary PPM file of 8 bits")
    width, height, colours = int(header[1]), int(header[2]), picture[header.end() :]
    with path.open("w") as table:
        print("x,y,red,green,blue", file=table)
        for at in range(width * height):
            centre = (at % width + 0.5) / width, (at // width + 0.5) / height
            print(*centre, *(colour / 255 for colour in colours[3 * at : 3 * at + 3]), sep=",", file=table)
    return width * height


def fit_picture(lab: Lab, device: list[str]) -> float:
    """The peak signal-to-noise ratio over all pixels, in decibels."""
    field, table = FIELDS["picture"], lab.folder / "pixels.csv"
    picture = b"P6 4 4 255 " + bytes(range(48)) if TINY else lab.options.picture.read_bytes()
    epochs = PICTURE_STEPS // (write_pixels(picture, table) // sized(field.batch, 8))
    model, data = lab.compile_net(field.net()), lab.folder / "pixels.snnd"
    data.unlink(missing_ok=True)
    lab.run(lab.snnc, "convert", table, "-o", data, "--target=red,green,blue")
    plainly = ["--holdout=0", "--last-batch=drop", "--schedule=constant", "--average=0", "--weight-decay=0"]
    lab.run(lab.snnrun, "train", model, "--data", data, f"--epochs={epochs}", *plainly, *device)
    return -20 * log10(lab.ask(lab.snnrun, "eval", model, "--data", data, "--json", "--device=cpu")["rmse"])


def passages(lab: Lab) -> Passages:
    rows = [
        [
            "Workload",
            "Grid",
            "Layers",
            "Batch",
            "A step, µs",
            "tiny-cuda-nn",
            "2²⁰ predictions, µs",
            "tiny-cuda-nn",
        ]
    ]
    for name, field in FIELDS.items():
        times = lab.record(name, partial(time_field, lab, field))
        shape = [
            f"`{field.grid}`" if field.grid else "-",
            "-".join(map(str, [32, *field.widths])),
            f"{field.batch:,}",
        ]
        rows.append(
            [name, *shape, *map(figure, [times["step"], field.rival[0], times["predict"], field.rival[1]])]
        )
    on_gpu = lab.take("decibels", partial(fit_picture, lab, ON_THE_GPU))
    on_cpu = lab.take("decibels on the CPU", partial(fit_picture, lab, ["--device=cpu"]))
    quality = (
        f"After 200 steps the picture has {figure(on_gpu, ' dB')}, and {figure(on_cpu, ' dB')} on the CPU."
    )
    return {"fields": f"{markdown_table(rows, text_columns=3)}\n\n{quality}"}
