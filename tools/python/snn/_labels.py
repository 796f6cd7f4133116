"""Between a classifier's labels, which have any type, and the names of classes, which a model stores."""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn._columns import factorize, of_words, word
from snn._job import Job
from snn._library import InputError, lib, listed, text
from snn._settings import Settings
from snn._table import Table


def surviving(names: Sequence[str], decimal: str | None) -> set[str]:
    """Those that the library keeps as they are. It takes "NA" for missing, for instance, and trims spaces."""
    rows = [*names, "two classes", "at least"]
    table, job = Table({"input": np.arange(len(rows)) / 2}), Job()
    table.add(of_words("class", np.arange(len(rows)), rows))
    settings = Settings({"target": 2, "categorical": 2, "task": "classify", "decimal": decimal})
    data = job.run(lambda: table.dataset(job, settings))
    return {text(name) for name in listed(lib.snn_dataset_class_name, data)}


def name_labels(labels: Sequence[Any], decimal: str | None) -> list[str]:
    """A label's name is its text. One that would not survive is written in Python, as str('NA')."""
    names = [word(label) for label in labels]
    kept = {name for name in surviving(names, decimal) if unescaped(name) == name}
    return [name if name in kept else f"str({name!a})" for name in names]


def encode(y: NDArray[Any], decimal: str | None) -> tuple[NDArray[np.intp], NDArray[Any], list[str]]:
    """Each row's place among the distinct labels, or -1 if it has none; those labels; and their names."""
    codes, labels = factorize(y)
    if set(map(type, labels)) in ({int}, {bool}, {float}):  # as objects, scikit-learn's metrics refuse them
        labels = np.array(labels.tolist())
    if any(isinstance(label, float | complex | np.inexact) and not is_whole(label) for label in labels):
        raise InputError("y is continuous, and a classifier needs classes; snn.Regressor predicts numbers")
    names = name_labels(list(labels), decimal)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"y has two labels of different types that are both written {twice}")
    return codes, labels, names


def is_whole(number: Any) -> bool:
    return bool(np.isrealobj(number) and float(number).is_integer())


def unescaped(name: str) -> str:
    with suppress(SyntaxError, ValueError):
        if re.fullmatch(r"""str\((['"]).*\1\)""", name):
            return str(ast.literal_eval(name.removeprefix("str")))
    return name


def guess_labels(names: Sequence[str]) -> NDArray[Any]:
    """Booleans, integers or floats if the names are just how those are written, and otherwise words."""
    parsers: list[Callable[[str], object]] = [lambda name: name.lower() == "true", int, float]
    for parse in parsers:
        with suppress(ValueError):
            labels = [parse(name) for name in names]
            exact = [str(label).lower() for label in labels] == [name.lower() for name in names]
            if exact and len(set(labels)) == len(labels):
                return np.array(labels)
    return np.array([unescaped(name) for name in names], object)


def sort_order(labels: NDArray[Any]) -> NDArray[np.intp]:
    try:
        return np.argsort(labels)
    except TypeError:  # of several types, or of one without an order
        return np.argsort([word(label) for label in labels])
