#!/usr/bin/env python3
"""Write the two reference data sets as CSV into a folder. Needs only the standard library.

mnist_train.csv, mnist_test.csv: no header, label first, pixels 0..255.
convex_{small,medium,large}.csv: no header, 32 inputs uniform in [-1, 1], then the sum of their
squares plus Gaussian noise of deviation 0.1.
"""

import argparse
import gzip
import random
from pathlib import Path

PIXELS = 784


def write_mnist(mnist: Path, prefix: str, path: Path) -> None:
    images = gzip.decompress((mnist / f"{prefix}-images-idx3-ubyte.gz").read_bytes())[16:]
    labels = gzip.decompress((mnist / f"{prefix}-labels-idx1-ubyte.gz").read_bytes())[8:]
    text = [str(value) for value in range(256)]
    with path.open("w") as out:
        for row, label in enumerate(labels):
            pixels = images[row * PIXELS : (row + 1) * PIXELS]
            print(label, ",".join([text[p] for p in pixels]), sep=",", file=out)


def write_convex(rows: int, path: Path) -> None:
    rng = random.Random(42)
    with path.open("w") as out:
        for _ in range(rows):
            x = [rng.uniform(-1, 1) for _ in range(32)]
            print(*x, sum(v * v for v in x) + rng.gauss(0, 0.1), sep=",", file=out)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where the CSV files go")
    parser.add_argument(
        "--mnist", type=Path, help="the folder of MNIST's four gzipped IDX files; else no MNIST"
    )
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    if args.mnist:
        write_mnist(args.mnist, "train", args.folder / "mnist_train.csv")
        write_mnist(args.mnist, "t10k", args.folder / "mnist_test.csv")
    for size, count in (("small", 256), ("medium", 2560), ("large", 25600)):
        write_convex(count, args.folder / f"convex_{size}.csv")


if __name__ == "__main__":
    main()
