"""Scores snn's default model on rows that it never trained on, beside scikit-learn's MLP.

snn gets no flag but the target. A table without a test file has a random fifth set aside for each seed, and
both sides get the same rows. A score is accuracy or R², as the mean over the seeds.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Table:
    """A file of the tabular folder, and how pandas reads it. Columns count from 0."""

    file: str
    targets: list[int]
    drop: list[int] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)


BARE: dict[str, Any] = {"header": None}
SMALL = {
    "iris": Table("iris.data", [4], reading=BARE),
    "glass": Table("glass.data", [10], [0], BARE),
    "penguins": Table("penguins.csv", [0]),
    "ionosphere": Table("ionosphere.csv", [34], reading=BARE),
    "auto-mpg": Table("auto-mpg.data", [0], [8], BARE | {"sep": r"\s+", "na_values": "?"}),
    "wdbc": Table("wdbc_kaggle.csv", [1], [0, 32]),
    "energy": Table("ENB2012_data.csv", [8, 9]),
    "titanic": Table("titanic_train.csv", [1], [0, 3, 8, 10]),
    "wine": Table("winequality-red.csv", [11], reading={"sep": ";"}),
    "abalone": Table("abalone.csv", [8], reading=BARE),
    "nanotubes": Table("carbon_nanotubes.csv", [5, 6, 7], reading={"sep": ";", "decimal": ","}),
}
CALIFORNIA = Table("california_housing.csv", [8])
LARGE = ["adult", "california", "mnist", "fashion"]


@dataclass(frozen=True)
class Result:
    score: float
    seconds: float
    classifies: bool


@dataclass(frozen=True)
class Snn:
    programs: Path
    folder: Path
    flags: list[str]

    def call(self, program: str, *arguments: str | Path) -> str:
        command = [self.programs / program, *arguments, "--quiet"]
        return subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    def score(self, train: list[str | Path], test: list[str | Path], seed: int) -> Result:
        """`train` and `test` are each a file, and the flags that name its target."""
        (self.folder / "model.snn").unlink(missing_ok=True)
        began = time.perf_counter()
        self.call("snnrun", "train", "model.snn", "--data", *train, "--seed", str(seed), *self.flags)
        seconds = time.perf_counter() - began
        scores = json.loads(self.call("snnrun", "eval", "model.snn", "--json", "--data", *test))
        classifies = "accuracy" in scores
        return Result(scores["accuracy" if classifies else "r2"], seconds, classifies)

    def score_frames(self, train: pd.DataFrame, test: pd.DataFrame, targets: list[str], seed: int) -> Result:
        train.to_csv(self.folder / "train.csv", index=False)
        test.to_csv(self.folder / "test.csv", index=False)
        return self.score(["train.csv", "--target", ",".join(targets)], ["test.csv"], seed)


def split(folder: Path, table: Table, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    frame = pd.read_csv(folder / table.file, **table.reading)
    frame.columns = [f"c{i}" for i in range(frame.shape[1])]
    frame = frame.drop(columns=[f"c{i}" for i in table.drop])
    test = frame.sample(frac=0.2, random_state=seed)
    return frame.drop(test.index), test, [f"c{i}" for i in table.targets]


def score_peer(
    train: pd.DataFrame, test: pd.DataFrame, targets: list[str], classifies: bool, seed: int
) -> float:
    """scikit-learn's MLP at its defaults, with inputs filled, scaled and one-hot, and targets scaled."""
    from sklearn import compose, exceptions, impute, neural_network, pipeline, preprocessing

    numbers = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    categories = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = compose.make_column_transformer(
        (numbers, compose.make_column_selector(dtype_include="number")), remainder=categories
    )
    if classifies:
        network = neural_network.MLPClassifier(random_state=seed)
    else:
        network = compose.TransformedTargetRegressor(
            neural_network.MLPRegressor(random_state=seed), transformer=preprocessing.StandardScaler()
        )
    with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):
        model = pipeline.make_pipeline(columns, network)
        model.fit(train.drop(columns=targets), train[targets].squeeze(axis=1))
    return float(model.score(test.drop(columns=targets), test[targets].squeeze(axis=1)))


def images(folder: Path, part: str) -> list[str | Path]:
    return [folder / f"{part}-images-idx3-ubyte.gz", "--labels", folder / f"{part}-labels-idx1-ubyte.gz"]


def run(snn: Snn, name: str, seed: int, options: argparse.Namespace) -> tuple[Result, float | None]:
    tabular = options.data / "tabular"
    if name == "adult":
        return snn.score([tabular / "adult.data"], [tabular / "adult.test"], seed), None
    if name in ("mnist", "fashion"):
        folder = options.data / "mnist" if name == "mnist" else options.fashion
        return snn.score(images(folder, "train"), images(folder, "t10k"), seed), None
    train, test, targets = split(tabular, SMALL.get(name, CALIFORNIA), seed)
    result = snn.score_frames(train, test, targets, seed)
    if name not in SMALL or options.no_peer:
        return result, None
    return result, score_peer(train, test, targets, result.classifies, seed)


def parse_options() -> argparse.Namespace:
    def folder(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=folder, help="the folder that holds tabular/ and mnist/")
    parser.add_argument("--sets", nargs="+", choices=[*SMALL, *LARGE, "small"], default=["small", *LARGE])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--bin", type=folder, default="build/bin", help="the folder of snnrun")
    parser.add_argument("--fashion", type=folder, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--flags", default="", help="more flags for snnrun train, to try another recipe")
    parser.add_argument("--no-peer", action="store_true", help="leave scikit-learn out")
    return parser.parse_args()


def mean_text(scores: list[float]) -> str:
    return f"{statistics.mean(scores):.4f}" if scores else ""


def main() -> None:
    options = parse_options()
    names = [name for given in options.sets for name in (SMALL if given == "small" else [given])]
    small_ours: list[float] = []
    small_theirs: list[float] = []
    print("| Data | Score | snn | scikit-learn | Seconds a run |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        snn = Snn(options.bin, Path(folder), shlex.split(options.flags))
        for name in names:
            runs = [run(snn, name, seed, options) for seed in range(1, options.seeds + 1)]
            ours = [result.score for result, _ in runs]
            theirs = [peer for _, peer in runs if peer is not None]
            kind = "accuracy" if runs[0][0].classifies else "R²"
            seconds = statistics.mean(result.seconds for result, _ in runs)
            print(
                f"| {name} | {kind} | {mean_text(ours)} | {mean_text(theirs)} | {seconds:.2f} |", flush=True
            )
            if name in SMALL:
                small_ours += ours
                small_theirs += theirs
    if small_ours:
        print(f"| mean of the small sets | | {mean_text(small_ours)} | {mean_text(small_theirs)} | |")


if __name__ == "__main__":
    main()
