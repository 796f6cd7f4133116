"""The calls of snn.h that the package makes, their failures as exceptions, and the objects that they make."""

import ctypes
from collections.abc import Callable, Iterator
from ctypes import CFUNCTYPE, POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from importlib.resources import files
from itertools import count, takewhile
from typing import Any

# Values of snn_status, snn_task, snn_date_kind and snn_file_kind.
ERROR_ARGUMENT, ERROR_MEMORY, ERROR_IO, ERROR_FORMAT, ERROR_VERSION, ERROR_DATA, ERROR_MISMATCH = range(1, 8)
ERROR_LOCKED, ERROR_LIMIT, ERROR_UNSUPPORTED = range(10, 13)
TASK_CLASSIFY = 1
DATE_NONE, DATE_DAY, DATE_TIME, DATE_TIMESTAMP, DATE_UTC, DATE_DURATION = range(6)
FILE_OTHER = 0


class Error(Exception):
    """A failure of the library, with its sentence."""


class InputError(Error, ValueError):
    """The data, the model or a setting cannot be used."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """The memory of the host or of the GPU ran out."""


EXCEPTIONS: dict[int, type[Error]] = {
    ERROR_MEMORY: OutOfMemoryError,
    **dict.fromkeys([ERROR_IO, ERROR_LOCKED], FileError),
    **dict.fromkeys([ERROR_ARGUMENT, ERROR_DATA, ERROR_MISMATCH, ERROR_LIMIT], InputError),
    **dict.fromkeys([ERROR_FORMAT, ERROR_VERSION, ERROR_UNSUPPORTED], InputError),
}


class Progress(Structure):
    _fields_ = (
        ("epoch_ended", c_bool),
        *((name, ctypes.c_uint32) for name in ("epoch", "epochs")),
        *((name, ctypes.c_uint64) for name in ("step", "steps")),
        *((name, c_double) for name in ("seconds", "loss", "valid_loss", "valid_accuracy", "valid_r2")),
    )


class ColumnInfo(Structure):
    _fields_ = (("name", c_char_p), ("kind", c_char_p), ("role", c_char_p))


class SettingInfo(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("group", c_int),
        *((name, c_char_p) for name in ("type", "default_value", "help")),
    )


class ExportLoss(Structure):
    _fields_ = (
        ("rows", c_size_t),
        *((name, c_double) for name in ("accuracy", "exported_accuracy", "rmse", "exported_rmse")),
        *((name, c_double) for name in ("changed", "largest_difference")),
    )


NoticeFunction = CFUNCTYPE(None, c_void_p, c_char_p)
RowsFunction = CFUNCTYPE(c_bool, c_void_p, c_size_t)
ProgressFunction = CFUNCTYPE(c_bool, c_void_p, POINTER(Progress))


def text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


def check(status: int, *_: object) -> None:
    if status:
        raise EXCEPTIONS.get(status, Error)(text(lib.snn_last_error()))


# The result and the arguments of each call. One whose result is STATUS raises where it fails.
STATUS, PTR, TEXT, SIZE = object(), c_void_p, c_char_p, c_size_t
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "snn_last_error": (TEXT,),
    "snn_version": (TEXT,),
    "snn_file_kind_of": (STATUS, TEXT, PTR),
    "snn_model_load": (STATUS, TEXT, PTR),
    "snn_model_load_memory": (STATUS, TEXT, SIZE, PTR),
    "snn_model_parse": (STATUS, TEXT, PTR),
    "snn_model_compile": (STATUS, TEXT, PTR),
    "snn_model_create": (STATUS, PTR, PTR, PTR),
    "snn_model_clone": (STATUS, PTR, PTR),
    "snn_model_save": (STATUS, PTR, TEXT),
    "snn_model_save_stripped": (STATUS, PTR, TEXT, PTR),
    "snn_model_save_memory": (STATUS, PTR, PTR, SIZE, PTR),
    "snn_model_free": (None, PTR),
    "snn_model_inputs": (SIZE, PTR),
    "snn_model_outputs": (SIZE, PTR),
    "snn_model_parameters": (SIZE, PTR),
    "snn_model_task": (c_int, PTR),
    "snn_model_trained": (c_bool, PTR),
    "snn_model_setting": (STATUS, PTR, TEXT, PTR, SIZE),
    "snn_model_input_name": (TEXT, PTR, SIZE),
    "snn_model_categories": (SIZE, PTR, SIZE),
    "snn_model_class_name": (TEXT, PTR, SIZE),
    "snn_model_target_date": (c_int, PTR, SIZE),
    "snn_model_history": (POINTER(Progress), PTR, SIZE),
    "snn_model_classify_rows": (None, PTR, PTR, SIZE, PTR, PTR),
    "snn_model_interval": (STATUS, PTR, c_double, PTR, SIZE, PTR, PTR),
    "snn_explain": (STATUS, PTR, PTR, PTR, PTR),
    "snn_predictor_create": (STATUS, PTR, PTR, PTR),
    "snn_predictor_free": (None, PTR),
    "snn_predict_f64": (c_int, PTR, PTR, SIZE, PTR),
    "snn_export_c": (STATUS, PTR, TEXT, PTR),
    "snn_export_c_with_data": (STATUS, PTR, TEXT, PTR, PTR, PTR),
    "snn_export_loss_free": (None, PTR),
    "snn_settings_create": (STATUS, PTR),
    "snn_settings_free": (None, PTR),
    "snn_settings_set": (STATUS, PTR, TEXT, TEXT),
    "snn_settings_on_notice": (None, PTR, NoticeFunction, PTR),
    "snn_settings_on_rows": (None, PTR, RowsFunction, PTR),
    "snn_setting_at": (POINTER(SettingInfo), SIZE),
    "snn_dataset_load": (STATUS, TEXT, PTR, PTR),
    "snn_dataset_load_for": (STATUS, PTR, TEXT, PTR, PTR),
    "snn_dataset_from_arrow": (STATUS, PTR, PTR, PTR),
    "snn_dataset_from_arrow_for": (STATUS, PTR, PTR, PTR, PTR),
    "snn_dataset_save": (STATUS, PTR, TEXT),
    "snn_dataset_free": (None, PTR),
    "snn_dataset_task": (c_int, PTR),
    "snn_dataset_class_name": (TEXT, PTR, SIZE),
    "snn_dataset_column": (POINTER(ColumnInfo), PTR, SIZE),
    "snn_reader_open": (STATUS, PTR, TEXT, PTR, PTR),
    "snn_reader_open_arrow": (STATUS, PTR, PTR, PTR, PTR),
    "snn_reader_free": (None, PTR),
    "snn_reader_next": (STATUS, PTR, PTR, SIZE, PTR),
    "snn_reader_is_bad": (c_bool, PTR, SIZE),
    "snn_trainer_create": (STATUS, PTR, PTR, PTR),
    "snn_model_train": (STATUS, PTR, PTR, PTR, ProgressFunction, PTR, PTR),
    "snn_trainer_free": (None, PTR),
    "snn_trainer_fit": (STATUS, PTR, PTR, PTR, ProgressFunction, PTR),
}
EXCHANGE_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "snn_import": (STATUS, TEXT, PTR, PTR),
    "snn_export_onnx": (STATUS, PTR, TEXT, PTR),
    "snn_export_safetensors": (STATUS, PTR, TEXT, PTR),
}


def lack_exchange(*_: object) -> None:
    raise InputError("this snn was built without ONNX and safetensors, which need protobuf-c and Jansson")


def open_library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(files("snn") / "lib" / "libsnn.so"))
    for name, (result, *arguments) in (PROTOTYPES | EXCHANGE_PROTOTYPES).items():
        if name in PROTOTYPES or hasattr(library, name):
            function = getattr(library, name)
            function.argtypes = arguments
            if result is STATUS:
                function.errcheck = check
            else:
                function.restype = result
        else:
            setattr(library, name, lack_exchange)
    return library


lib = open_library()


def version() -> str:
    return text(lib.snn_version())


def listed(entry_at: Callable[..., Any], *owner: object) -> Iterator[Any]:
    """The entries of a call that takes an index, and returns NULL past the last."""
    return takewhile(bool, (entry_at(*owner, index) for index in count()))


class Handle:
    """Owns the object that `make` gives through its last argument. Calls take it in place of the pointer."""

    def __init__(
        self, free: Callable[[c_void_p], None], make: Callable[..., None], *arguments: object
    ) -> None:
        self._free, self._as_parameter_ = free, c_void_p()
        make(*arguments, ctypes.byref(self._as_parameter_))

    def close(self) -> None:
        self._free(self._as_parameter_)
        self._as_parameter_.value = None

    __del__ = close
