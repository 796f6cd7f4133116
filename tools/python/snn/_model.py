"""A model of the library: its files, its training and its answers."""

import ctypes
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from snn._job import Job
from snn._library import (
    ERROR_DATA,
    FILE_OTHER,
    ExportLoss,
    Handle,
    InputError,
    Progress,
    ProgressFunction,
    check,
    lib,
    text,
)
from snn._settings import Keywords, Settings
from snn._table import Path, Table

Doubles: TypeAlias = NDArray[np.float64]
# Turns outputs into what the caller keeps of them. It gets a block at a time, which is still in the cache.
Finish: TypeAlias = Callable[[Doubles], NDArray[Any]]

BLOCK_VALUES = 1 << 18  # of inputs and outputs, that are answered at a time
LARGE_MULTIPLICATIONS = 2e8  # some 10 ms on one core, which repays starting threads

EXPORTS = {".c": lib.snn_export_c, ".onnx": lib.snn_export_onnx, ".safetensors": lib.snn_export_safetensors}

# Passes a writable array in C's order to a call, in a fraction of the time that its `ctypes` takes.
pointer = (ctypes.c_char * 0).from_buffer


def doubles(values: NDArray[Any]) -> Doubles:
    return values.astype(np.float64, order="C")


class Model(Handle):
    """It never changes, so threads may share it."""

    def __init__(self, make: Callable[..., None], *arguments: object) -> None:
        super().__init__(lib.snn_model_free, make, *arguments)
        self.inputs: int = lib.snn_model_inputs(self)
        self.outputs: int = lib.snn_model_outputs(self)
        self.input_names = [text(lib.snn_model_input_name(self, i)) for i in range(self.inputs)]
        has_categories = any(lib.snn_model_categories(self, i) for i in range(self.inputs))
        # Whether a table's numbers are just what snn_predict_f64() takes.
        self.takes_plain_numbers = not has_categories and not self._remembers_missing()
        self._block_rows = BLOCK_VALUES // (self.inputs + self.outputs + 1) + 1
        self._many_rows = min(
            LARGE_MULTIPLICATIONS / max(lib.snn_model_parameters(self), 1), self._block_rows
        )
        self._idle: list[Handle] = []  # predictors without threads, each for one caller at a time

    def _remembers_missing(self) -> bool:
        try:
            lib.snn_model_setting(self, b"missing", ctypes.create_string_buffer(1), 1)
        except InputError:  # only the empty text fits
            return True
        return False

    @cached_property
    def doubts_fractions(self) -> bool:
        """Whether a table's 0.5 is refused, as the model takes pixels from 0 to 255, or percentages."""
        try:
            self.predict_table(
                Table(np.full((1, self.inputs), 0.5), self.input_names), {}, np.asarray, logging.NOTSET
            )
        except InputError:
            return True
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        size = ctypes.c_size_t()
        lib.snn_model_save_memory(self, None, 0, ctypes.byref(size))
        file = ctypes.create_string_buffer(size.value)
        lib.snn_model_save_memory(self, file, size, ctypes.byref(size))
        return from_bytes, (file.raw,)

    def save(self, path: Path, keywords: Keywords) -> None:
        job = Job()
        settings, name = Settings(keywords, job), os.fsencode(path)
        if write := EXPORTS.get(PurePath(path).suffix, lib.snn_model_save_stripped if keywords else None):
            job.run(lambda: write(self, name, settings))
        else:
            lib.snn_model_save(self, name)

    def export_c(self, path: Path, data: Handle, settings: Settings) -> dict[str, float]:
        """Returns what the export loses on the data."""
        made = Handle(
            lib.snn_export_loss_free, lib.snn_export_c_with_data, self, os.fsencode(path), data, settings
        )
        loss = ctypes.cast(made._as_parameter_, ctypes.POINTER(ExportLoss))[0]
        return {field[0]: getattr(loss, field[0]) for field in ExportLoss._fields_}

    def _predictor(self, settings: Settings | None = None) -> Handle:
        return Handle(lib.snn_predictor_free, lib.snn_predictor_create, self, settings)

    def _answer(self, predictor: Handle, inputs: Doubles, blanks: bool = False) -> Doubles:
        outputs = np.empty((len(inputs), self.outputs))
        status = lib.snn_predict_f64(predictor, pointer(inputs), len(inputs), pointer(outputs))
        if blanks and status == ERROR_DATA:
            outputs[~np.isfinite(outputs).all(axis=1)] = np.nan
        elif status:
            check(status)
        return outputs

    def _answer_few(self, inputs: Doubles, blanks: bool = False) -> Doubles:
        try:
            predictor = self._idle.pop()
        except IndexError:
            predictor = self._predictor()
        outputs = self._answer(predictor, inputs, blanks)
        self._idle.append(predictor)
        return outputs

    def predict_matrix(
        self, inputs: NDArray[Any], keywords: Callable[[], Keywords], finish: Finish
    ) -> NDArray[Any]:
        """Many rows go to the threads or the GPU of `keywords`. None outlive the call, so a fork is safe."""
        if len(inputs) < self._many_rows:
            return finish(self._answer_few(doubles(inputs)))
        with closing(self._predictor(Settings(keywords()))) as predictor:
            starts = range(0, len(inputs), self._block_rows)
            return np.concatenate(
                [
                    finish(self._answer(predictor, doubles(inputs[at : at + self._block_rows])))
                    for at in starts
                ]
            )

    def _blocks(self, reader: Handle) -> Iterator[Doubles]:
        inputs, rows = np.empty((self._block_rows, self.inputs)), ctypes.c_size_t(1)
        while rows.value:
            lib.snn_reader_next(reader, pointer(inputs), len(inputs), ctypes.byref(rows))
            yield inputs[: rows.value]

    def predict_table(
        self, table: Table, keywords: Keywords, finish: Finish, level: int = logging.WARNING
    ) -> NDArray[Any]:
        """Under bad_rows="blank", a row that has no answer gets NaN. Any notice puts some answer in doubt."""
        job = Job(level)
        settings, blanks = Settings(keywords, job), keywords.get("bad_rows") == "blank"

        def work() -> NDArray[Any]:
            answers, large = [], None
            with closing(table.reader(job, settings, self)) as reader:
                for inputs in self._blocks(reader):
                    if not large and len(inputs) >= self._many_rows:
                        large = self._predictor(settings)
                    outputs = (
                        self._answer(large, inputs, blanks) if large else self._answer_few(inputs, blanks)
                    )
                    if blanks:
                        outputs[[row for row in range(len(inputs)) if lib.snn_reader_is_bad(reader, row)]] = (
                            np.nan
                        )
                    answers.append(finish(outputs))
                    if not job.wanted:
                        break
            return np.concatenate(answers)

        return job.run(work)

    def classify(self, outputs: Doubles) -> tuple[NDArray[np.intp], Doubles]:
        """Each row's class, which is -1 for outputs of NaN, and its probabilities."""
        rows = len(outputs)
        classes, probabilities = np.empty(rows, np.intp), np.empty((rows, max(self.outputs, 2)))
        lib.snn_model_classify_rows(self, pointer(outputs), rows, pointer(classes), pointer(probabilities))
        return classes, probabilities

    def interval(self, outputs: Doubles, share: float) -> tuple[Doubles, Doubles]:
        low, high = np.empty_like(outputs), np.empty_like(outputs)
        lib.snn_model_interval(self, share, pointer(outputs), len(outputs), pointer(low), pointer(high))
        return low, high

    def explain(self, data: Handle) -> Doubles:
        importances = np.empty(self.inputs)
        Job().run(lambda: lib.snn_explain(self, data, None, pointer(importances)))
        return importances


def from_bytes(file: bytes) -> Model:
    return Model(lib.snn_model_load_memory, file, len(file))


def from_file(path: Path, keywords: Keywords) -> Model:
    """A .snn file, or else an ONNX or safetensors file."""
    name, kind, job = os.fsencode(path), ctypes.c_int(), Job()
    lib.snn_file_kind_of(name, ctypes.byref(kind))
    if kind.value != FILE_OTHER or name.endswith(b".snn"):
        return Model(lib.snn_model_load, name)
    settings = Settings(keywords, job)
    return job.run(lambda: Model(lib.snn_import, name, settings))


def from_net(net: Path) -> Handle:
    """The text of a network has several lines, and its path has one."""
    is_text = isinstance(net, str) and "\n" in net
    return Handle(
        lib.snn_model_free, lib.snn_model_parse if is_text else lib.snn_model_compile, os.fsencode(net)
    )


def columns_of(data: Handle) -> Handle:
    """The cheapest model that has the columns of `data`, by which to read validation rows."""
    return Handle(lib.snn_model_free, lib.snn_model_create, data, Settings({"hidden": "none"}))


def train(
    net: Handle | None,
    settings: Settings,
    data: Handle,
    valid: Handle | None,
    go_on: Callable[[Progress], bool],
) -> Model:
    progress = ProgressFunction(lambda _, now: go_on(now[0]))
    if not net:
        return Model(lib.snn_model_train, data, valid, settings, progress, None)
    with closing(Handle(lib.snn_trainer_free, lib.snn_trainer_create, net, settings)) as trainer:
        lib.snn_trainer_fit(trainer, data, valid, progress, None)
    return Model(lib.snn_model_clone, net)
