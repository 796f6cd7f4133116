"""The two estimators, and loading a model as one of them."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn import _labels, _library, _model, _settings, _sklearn
from snn._base import Estimator, as_weights
from snn._columns import as_array, factorize, is_missing, make_column, of_words
from snn._job import logger
from snn._library import InputError, lib, text
from snn._model import Doubles, Model
from snn._table import Path, Table, extend

KEYWORDS = f"""
    net: the text of a .net file, or its path. Without it, the networks are chosen to suit the table.
    verbose: whether a fit shows a progress bar. By default it does at a terminal and in a notebook.

The other keywords are the flags of `snnrun train`. What is not given is chosen to suit the data, and threads
to suit the machine. COLS is a name, a position from 0, a list of them, or a mask.

{_settings.describe()}
"""

DAY_ZERO = np.datetime64("1899-12-30")


def target_names(y: Any, count: int) -> list[str]:
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    if len(names) == count and all(name and isinstance(name, str) for name in names):
        return names
    return ["target"] if count == 1 else [f"target_{i + 1}" for i in range(count)]


def weights_for(rows: int, answers: int, sample_weight: Any) -> Doubles:
    if rows != answers:
        raise InputError(f"y has {rows} values, but the table has {answers} rows")
    return np.ones(rows) if sample_weight is None else as_weights(sample_weight)


def values_of(y: Any) -> Any:
    if isinstance(y, str):
        raise InputError(f'score() takes the targets themselves, such as X["{y}"], and not their name')
    return y


def as_labels(y: Any) -> NDArray[Any]:
    labels = as_array(y)
    if labels.dtype.kind == "f" and hasattr(y, "to_list") and np.isnan(labels).any():
        labels = np.array(y.to_list(), object)  # a series of integers with gaps, which NumPy made floats
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, _sklearn.theirs(_sklearn.DataConversionWarning), stacklevel=2)
        return labels[:, 0]
    if labels.ndim != 1:
        raise InputError(
            f"y should be a 1d array, but has the shape {labels.shape}; "
            'snn.Regressor(loss="binary_cross_entropy") predicts several yes-or-no labels'
        )
    return labels


class Classifier(Estimator):
    __doc__ = f"Predicts a class, as a label of the type that fit() was given.\n{KEYWORDS}"
    _task = "classify"

    classes_: NDArray[Any]

    def _add_targets(self, table: Table, y: Any, keywords: dict[str, Any]) -> tuple[NDArray[Any], list[str]]:
        codes, labels, names = _labels.encode(as_labels(y), keywords.get("decimal"))
        keywords["target"] = table.add(of_words(target_names(y, 1)[0], codes, names))
        extend(keywords, "categorical", keywords["target"])
        return labels, names

    def _adopt(self, model: Model, targets: Any, target_format: str = "") -> None:
        names = [text(lib.snn_model_class_name(model, i)) or str(i) for i in range(max(model.outputs, 2))]
        if targets:
            given = {name: place for place, name in enumerate(targets[1])}
            labels = targets[0][[given[name] for name in names]]
        elif target_format in ("u", "U", "vu"):
            labels = np.array(names, object)
        elif target_format.startswith(("td", "ts")):
            labels = np.array([name.removesuffix("Z") for name in names], "M8")
        else:
            labels = np.array(names, float) if target_format in ("f", "g") else _labels.guess_labels(names)
        self._labels, self._order = labels, _labels.sort_order(labels)  # by the model's outputs
        self.classes_ = labels[self._order]
        super()._adopt(model, targets)

    def _probabilities(self, outputs: Doubles) -> NDArray[np.float32]:
        return self._model.classify(outputs)[1].take(self._order, axis=1).astype(np.float32)

    def predict_proba(self, X: Any) -> NDArray[np.float32]:
        """A row of probabilities for each row of X, in the order of `classes_`."""
        return self._outputs(X, self._probabilities)

    def predict(self, X: Any, threshold: float | None = None) -> NDArray[Any]:
        """The likeliest labels. `threshold` is the probability from which the second of two is the answer."""
        return self._outputs(X, partial(self._decisions, threshold))

    def _decisions(self, threshold: float | None, outputs: Doubles) -> NDArray[Any]:
        classes, probabilities = self._model.classify(outputs)
        blanks = classes < 0
        if threshold is not None:
            if len(self.classes_) != 2 or not 0 <= threshold <= 1:
                raise InputError("a threshold is from 0 to 1, and needs a model of two classes")
            classes = np.where(probabilities[:, self._order[1]] >= threshold, self._order[1], self._order[0])
        labels = self._labels[classes]
        return np.where(blanks, np.array(None), labels) if np.count_nonzero(blanks) else labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, over the rows that have a label."""
        answers, (codes, labels) = self.predict(X), factorize(as_labels(values_of(y)))
        weights, known = weights_for(len(codes), len(answers), sample_weight), codes >= 0
        answers, truth = answers[known], labels[codes[known]]
        right = (answers == truth) | (answers.astype(str) == truth.astype(str))  # a file keeps only the text
        return float(np.average(right, weights=weights[known]))


class Regressor(Estimator):
    __doc__ = f"Predicts one or more numbers, or a date, a time or a duration.\n{KEYWORDS}"
    _task = "regress"

    def _add_targets(self, table: Table, y: Any, keywords: dict[str, Any]) -> None:
        targets = y if hasattr(y, "iloc") else as_array(y)
        if targets.ndim not in (1, 2):
            raise InputError(f"y should be a 1d array or a matrix, but has the shape {targets.shape}")
        by_position = getattr(targets, "iloc", targets)
        columns = [targets] if targets.ndim == 1 else [by_position[:, i] for i in range(targets.shape[1])]
        named = zip(target_names(y, len(columns)), columns, strict=True)
        keywords["target"] = [table.add(make_column(name, values)) for name, values in named]

    def _adopt(self, model: Model, targets: Any, target_format: str = "") -> None:
        kinds = {lib.snn_model_target_date(model, i) for i in range(model.outputs)}
        self._date_kind = kinds.pop() if len(kinds) == 1 else _library.DATE_NONE
        if model.outputs == 1 and target_format.startswith("tD"):  # which the library holds as plain days
            self._date_kind = _library.DATE_DURATION
        super()._adopt(model, targets)

    def _answers(self, outputs: Doubles) -> NDArray[Any]:
        values = outputs[:, 0] if outputs.shape[1] == 1 else outputs
        if self._date_kind == _library.DATE_NONE:
            return values
        if self._date_kind == _library.DATE_DAY:
            return np.round(values).astype("m8[D]") + DAY_ZERO
        spans = np.round(values * 86_400e3).astype("m8[ms]")
        return spans if self._date_kind in (_library.DATE_TIME, _library.DATE_DURATION) else DAY_ZERO + spans

    def predict(self, X: Any) -> NDArray[Any]:
        """A value for each row of X, or a row of them if there are several targets."""
        return self._answers(self._outputs(X))

    def predict_interval(self, X: Any, share: float = 0.9) -> tuple[NDArray[Any], NDArray[Any]]:
        """The low and the high bounds that hold this share of true values, going by the validation errors."""
        low, high = self._fitted().interval(self._outputs(X), share)
        return self._answers(low), self._answers(high)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², over the rows that have their targets. Of several targets, it is the mean."""
        answers, truth = self.predict(X), as_array(values_of(y))
        if truth.dtype == object:
            truth = np.where(np.vectorize(is_missing, [bool])(truth), np.array(None), truth)
        weights = weights_for(len(truth), len(answers), sample_weight)
        if answers.dtype.kind in "Mm":
            origin, day = answers.flat[0], np.timedelta64(1, "D")
            answers, truth = (
                (answers - origin) / day,
                (truth.astype(f"{answers.dtype.kind}8[ms]") - origin) / day,
            )
        answers = answers.reshape(len(truth), -1)
        truth = truth.astype(np.float64).reshape(answers.shape)
        known = ~np.isnan(truth).any(axis=1)
        answers, truth, weights = answers[known], truth[known], weights[known]
        error = weights @ (truth - answers) ** 2
        spread = weights @ (truth - np.average(truth, axis=0, weights=weights)) ** 2
        return float(np.mean(1 - np.divide(error, spread, out=(error > 0) * 1.0, where=spread > 0)))


def load(path: Path, **settings: Any) -> Classifier | Regressor:
    """Reads a .snn file, or imports an ONNX or safetensors file with the flags of `snnc import`.

    A model without classes is a Regressor, which answers with its outputs. A file stores labels as text: they
    come back as integers, floats or booleans if all are written so.
    """
    model = _model.from_file(path, settings)
    if not lib.snn_model_trained(model):
        logger.warning("%s is untrained, so its answers mean nothing yet", path)
    estimator = Classifier if lib.snn_model_task(model) == _library.TASK_CLASSIFY else Regressor
    return estimator._from_model(model, settings)
