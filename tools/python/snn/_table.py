"""Whatever a user gives as X, with its targets and weights, as a table that the library reads."""

import ctypes
import numbers
import os
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn._arrow import Array, ForeignStream, Schema, make_stream
from snn._columns import Column, as_array, make_column
from snn._job import Job, logger
from snn._library import Handle, InputError, lib, text
from snn._settings import KNOWN, Keywords, Settings, is_list

Path = str | os.PathLike[str]

BATCH_ROWS = 1 << 17  # of columns that lie in memory; more than a model answers at a time

# The metadata by which the library knows that pandas has read words such as "None" as missing.
FROM_PANDAS = ctypes.create_string_buffer(struct.pack("=ii6si2s", 1, 6, b"pandas", 2, b"{}"))
PANDAS_INDEX = re.compile(rb"__index_level_\d+__")
LAST = re.compile(r"(?<![^,-])last(?![^,])")  # in a list of columns, or as the end of a range


def is_records(X: Any) -> bool:
    return isinstance(X, list) and bool(X) and isinstance(X[0], Mapping)


def is_matrix(X: Any) -> bool:
    """Whether it is known by its shape alone, without names for its columns."""
    if isinstance(X, np.ndarray) or hasattr(X, "toarray"):  # a sparse matrix may be a dict too
        return True
    is_frame = hasattr(X, "__arrow_c_stream__") or hasattr(X, "iloc")
    return not (is_frame or is_records(X) or isinstance(X, str | os.PathLike | Mapping))


def is_categorical(values: Any) -> bool:
    """By its type in pandas, Polars or pyarrow."""
    kind = getattr(values, "dtype", getattr(values, "type", ""))
    return not isinstance(kind, np.dtype) and str(kind).lower().startswith(("categor", "enum", "dictionary"))


def as_matrix(X: Any) -> NDArray[Any]:
    if hasattr(X, "toarray"):
        raise TypeError("X is sparse, and snn takes dense data; X.toarray() converts it")
    matrix = as_array(X)
    if matrix.ndim == 0:
        raise TypeError(f"X must be a data frame, an array or a table's path, but is a {type(X).__name__}")
    if matrix.ndim != 2:
        raise InputError(f"X has the shape {matrix.shape}. Reshape your data to rows and columns.")
    if not matrix.shape[1]:
        raise InputError(f"X has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    return matrix.astype(np.uint8) if matrix.dtype.kind == "b" else matrix


class Table:
    """A file, or the columns of a frame and those that were added. It can be read once."""

    def __init__(self, X: Any, names: Sequence[str] = ()) -> None:
        """The columns of a matrix get `names`, or else their numbers from 0, as pandas would give them."""
        self.path = os.fsencode(X) if isinstance(X, str | os.PathLike) else None
        self.fields: list[Schema] = []
        self.categorical: list[int] = []  # columns whose type says so, from 1
        self.named = not is_matrix(X)
        self._columns: list[Column] = []  # of the fields that no foreign stream has
        self._foreign: ForeignStream | None = None
        self._metadata: int | None = None
        if not self.named:
            matrix = as_matrix(X)
            self._take(zip(names or range(matrix.shape[1]), matrix.T, strict=True))
        elif getattr(X, "ndim", 2) != 2:
            raise InputError(f"X is a {type(X).__name__}. Reshape your data to rows and columns.")
        elif is_records(X):
            keys = dict.fromkeys(key for record in X for key in record)
            self._take((key, [record.get(key) for record in X]) for key in keys)
        elif isinstance(X, Mapping) or hasattr(X, "iloc"):
            self._take(X.items())
            self._metadata = ctypes.addressof(FROM_PANDAS) if hasattr(X, "iloc") else None
        elif not self.path:
            self._take_stream(ForeignStream(X))
        if not (self.path or self.fields):
            raise InputError("X has no columns")

    def close(self) -> None:
        if self._foreign:
            self._foreign.close()

    def _take(self, columns: Any) -> None:
        for name, values in columns:
            self._append(make_column(str(name), values))
            if is_categorical(values):
                self.categorical.append(len(self.fields))

    def _take_stream(self, stream: ForeignStream) -> None:
        self._foreign, self._metadata = stream, stream.metadata
        fields = stream.fields()
        self._kept = [i for i, field in enumerate(fields) if not PANDAS_INDEX.fullmatch(field.name or b"")]
        self.fields = [fields[i] for i in self._kept]
        self.categorical = [number for number, field in enumerate(self.fields, 1) if field.dictionary]

    def _append(self, column: Column) -> None:
        if self._columns and column.length != self._columns[0].length:
            raise self._unequal(column, self._columns[0].length)
        self.fields.append(column.field)
        self._columns.append(column)

    @staticmethod
    def _unequal(column: Column, rows: object) -> InputError:
        return InputError(
            f'"{text(column.field.name)}" has {column.length} values, but the table has {rows} rows'
        )

    @property
    def names(self) -> list[str]:
        return [text(field.name) for field in self.fields]

    def format_of(self, index: int) -> str:
        """Arrow's format of a column's values, or nothing for a file."""
        if self.path:
            return ""
        field = self.fields[index]
        return text((field.dictionary[0] if field.dictionary else field).format)

    def add(self, column: Column) -> int:
        """Puts a column last, under a name that no other has. Returns its number, from 1."""
        if self.path:
            raise InputError("X is a file, so its target and its weights must be named among its columns")
        names = self.names
        if (name := text(column.field.name)) in names:
            logger.warning('X too has a column "%s", which stays an input', name)
        while text(column.field.name) in names:
            column.field.name += b"_2"
        self._append(column)
        return len(self.fields)

    def resolve(self, keywords: Keywords) -> dict[str, Any]:
        """Words the keywords that take columns as their flags do."""
        resolved = dict(keywords)
        for name, value in keywords.items():
            if value is not None and name in KNOWN and text(KNOWN[name].type).startswith("COL"):
                resolved[name] = (
                    ",".join(self._words(name, list(value) if is_list(value) else [value])) or None
                )
        return resolved

    def _words(self, keyword: str, columns: Sequence[Any]) -> list[str]:
        if not columns or not all(isinstance(column, bool | np.bool_) for column in columns):
            return [self._word(column) for column in columns]
        if not self.path and len(columns) != len(self.fields):
            raise InputError(f"{keyword} is a mask of {len(columns)} columns, but X has {len(self.fields)}")
        return [str(number) for number, chosen in enumerate(columns, 1) if chosen]

    def _word(self, column: Any) -> str:
        """What is no column's name is a position from 0, or a string that is worded for the flag already."""
        if str(column) in (names := self.names) and self.named:
            return str(names.index(str(column)) + 1)
        if isinstance(column, numbers.Integral):
            return str(int(column) + 1 + (len(names) if int(column) < 0 else 0))
        # To the library, the last column would be the target that is yet to be added.
        return str(column) if self.path or "last" in names else LAST.sub(str(len(names)), str(column))

    def _batches(self) -> Iterator[list[Array]]:
        done, columns = 0, self._columns
        if not self._foreign:
            for first in range(0, length := columns[0].length, BATCH_ROWS):
                yield [column.rows(first, min(BATCH_ROWS, length - first)) for column in columns]
            return
        for batch in self._foreign.batches():
            rows = batch[0].length
            if columns and done + rows > columns[0].length:
                raise self._unequal(columns[0], "more")
            yield [batch[i] for i in self._kept] + [column.rows(done, rows) for column in columns]
            done += rows
        if columns and done != columns[0].length:
            raise self._unequal(columns[0], done)

    def _source(self, job: Job) -> Any:
        batches = self._batches()
        stream = make_stream(self.fields, self._metadata, lambda: job.ask(lambda: next(batches, None)))
        return ctypes.byref(stream)

    def dataset(self, job: Job, settings: Settings, model: Handle | None = None) -> Handle:
        """With a model, the columns are read as its own."""
        if model:
            load = lib.snn_dataset_load_for if self.path else lib.snn_dataset_from_arrow_for
            return Handle(lib.snn_dataset_free, load, model, self.path or self._source(job), settings)
        load = lib.snn_dataset_load if self.path else lib.snn_dataset_from_arrow
        return Handle(lib.snn_dataset_free, load, self.path or self._source(job), settings)

    def reader(self, job: Job, settings: Settings, model: Handle) -> Handle:
        open_ = lib.snn_reader_open if self.path else lib.snn_reader_open_arrow
        return Handle(lib.snn_reader_free, open_, model, self.path or self._source(job), settings)

    def for_training(self, keywords: Keywords) -> dict[str, Any]:
        """As resolve(), with what the table knows of its own columns."""
        resolved = self.resolve(keywords)
        extend(resolved, "categorical", *self.categorical)
        if not self.named:  # an array holds only what its owner chose, so nothing in it is a row counter
            extend(resolved, "drop", "none")
        return resolved


def extend(keywords: dict[str, Any], name: str, *items: object) -> None:
    keywords[name] = ",".join(str(item) for item in (keywords.get(name), *items) if item) or None


def convert(table: Any, path: Path, **settings: Any) -> None:
    """Writes a data frame, or any other X of an estimator, as a .snnd file for snnrun and C programs.

    The keywords are the flags of `snnc convert`, such as `target`. A stream need not fit in memory.
    """
    if not os.fspath(path).endswith(".snnd"):
        raise InputError(f"the name of a dataset ends in .snnd, and {os.fspath(path)} does not")
    with closing(Table(table)) as source:
        reading = Settings(source.for_training(settings), job := Job())
        job.run(lambda: lib.snn_dataset_save(source.dataset(job, reading), os.fsencode(path)))
