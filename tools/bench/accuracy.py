"""The scores of docs/internals/benchmarks.md: snn's default model beside scikit-learn's MLP.

snn runs on the CPU, with no other flag but the target. A table without a test file has a random fifth set
aside for each seed, and both sides get the same rows. A score is accuracy or R², as the mean over the seeds.
"""

import shlex
import warnings
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from math import isnan
from pathlib import Path
from statistics import fmean
from typing import Any

import mnist
from lab import Lab, Passages, Record
from snn_bench import Word, markdown_table, percent
from tiny import few, sized

Frame = Any  # of pandas, which only the measuring needs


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
    "red wine": Table("winequality-red.csv", [11], reading={"sep": ";"}),
    "abalone": Table("abalone.csv", [8], reading=BARE),
    "carbon nanotubes": Table("carbon_nanotubes.csv", [5, 6, 7], reading={"sep": ";", "decimal": ","}),
}
CALIFORNIA = Table("california_housing.csv", [8])
LARGE = sized(["adult", "California housing", "MNIST", "Fashion-MNIST"], ["MNIST"])
SEEDS = few([1, 2, 3])


def score(lab: Lab, train: list[Word], test: list[Word], seed: int) -> Record:
    """`train` and `test` are each a file, and the flags that name its target."""
    (lab.folder / "model.snn").unlink(missing_ok=True)
    flags = ["--device=cpu", *mnist.DEFAULT_MODEL, *shlex.split(lab.options.recipe)]
    lab.run(lab.snnrun, "train", "model.snn", "--data", *train, "--seed", seed, *flags)
    scores = lab.ask(lab.snnrun, "eval", "model.snn", "--json", "--data", *test)
    classifies = "accuracy" in scores
    return {"snn": scores["accuracy" if classifies else "r2"], "classifies": classifies}


def split(folder: Path, table: Table, seed: int) -> tuple[Frame, Frame, list[str]]:
    import pandas as pd

    frame = pd.read_csv(folder / table.file, **table.reading)
    frame.columns = [f"c{i}" for i in range(frame.shape[1])]
    frame = frame.drop(columns=[f"c{i}" for i in table.drop])
    test = frame.sample(frac=0.2, random_state=seed)
    return frame.drop(test.index), test, [f"c{i}" for i in table.targets]


def score_peer(train: Frame, test: Frame, targets: list[str], classifies: bool, seed: int) -> float:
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


def run(lab: Lab, name: str, seed: int) -> Record:
    tabular = lab.options.data / "tabular"
    if name == "adult":
        return score(lab, [tabular / "adult.data"], [tabular / "adult.test"], seed)
    if name.endswith("MNIST"):
        folder = lab.options.data / "mnist" if name == "MNIST" else lab.options.fashion
        return score(lab, mnist.idx_words(folder, "train"), mnist.idx_words(folder, "t10k"), seed)
    train, test, targets = split(tabular, SMALL.get(name, CALIFORNIA), seed)
    train.to_csv(lab.folder / "train.csv", index=False)
    test.to_csv(lab.folder / "test.csv", index=False)
    result = score(lab, ["train.csv", "--target", ",".join(targets)], ["test.csv"], seed)
    if name in SMALL:
        result["peer"] = score_peer(train, test, targets, result["classifies"], seed)
    return result


def means(runs: list[Record], *, as_percent: bool) -> list[str]:
    ours, theirs = (fmean(result[side] for result in runs) for side in ("snn", "peer"))
    return [percent(mean) if as_percent or isnan(mean) else f"{mean:.3f}" for mean in (ours, theirs)]


def passages(lab: Lab) -> Passages:
    peer = lab.take("version", partial(version, "scikit-learn"))
    rows = [["Data", "Score", "snn", f"scikit-learn {peer}"]]
    small_runs = []
    for name in [*LARGE, *few(list(SMALL))]:
        runs = [lab.record(f"{name}, seed {seed}", partial(run, lab, name, seed)) for seed in SEEDS]
        classifies = any(result.get("classifies") for result in runs)
        rows.append([name, "accuracy" if classifies else "R²", *means(runs, as_percent=classifies)])
        small_runs += runs if name in SMALL else []
    rows.append(["The mean of the small sets, from iris on", "", *means(small_runs, as_percent=False)])
    return {"accuracy": f"{markdown_table(rows, text_columns=2)}\n\nThe machine: {lab.cpu()}."}
