"""With SNN_BENCH_TINY set, the benchmarks are small enough for the emulator, and their figures mean nothing.

That shows in seconds whether they work. They then need no data, and leave out a peer that is not installed.
"""

import gzip
import json
import os
import struct
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TypeVar

TINY = bool(os.environ.get("SNN_BENCH_TINY"))
SAMPLE_ROWS = 64

T = TypeVar("T")


def sized(full: T, tiny: T) -> T:
    return tiny if TINY else full


def few(cases: list[T]) -> list[T]:
    return sized(cases, cases[:1])


def leaves_out(module: str) -> bool:
    return TINY and not find_spec(module)


def write_data(sample: Path, folder: Path) -> Path:
    """Makes stand-ins for MNIST, iris and the suite out of the first digits of `sample`, a gzipped CSV."""
    with gzip.open(sample, "rt") as lines:
        rows = [bytes(map(int, line.split(","))) for line in islice(lines, SAMPLE_ROWS)]
    images = struct.pack(">4I", 0x803, len(rows), 28, 28) + b"".join(row[1:] for row in rows)
    labels = struct.pack(">2I", 0x801, len(rows)) + bytes(row[0] for row in rows)
    (folder / "mnist").mkdir()
    for part in ("train", "t10k"):
        (folder / f"mnist/{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        (folder / f"mnist/{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels))
    (folder / "tabular").mkdir()
    with (folder / "tabular/iris.data").open("w") as table:
        for row in rows:
            print(*row[405:409], "odd" if row[0] % 2 else "even", sep=",", file=table)
    (folder / "suite").mkdir()
    index = {"pixels": {"task": "binary", "categorical": [], "dates": []}}
    (folder / "suite/index.json").write_text(json.dumps(index))
    pixels = b"a,b,c,d,target\n" + (folder / "tabular/iris.data").read_bytes()
    (folder / "suite/pixels.csv.gz").write_bytes(gzip.compress(pixels))
    return folder
