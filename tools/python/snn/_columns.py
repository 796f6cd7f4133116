"""Columns of NumPy and pandas in Arrow's layout.

pandas can export itself, but only through pyarrow, which refuses a column of mixed types and adds the index.
"""

import datetime
import numbers
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn._arrow import Array, Schema, make_array, make_field, rows_of
from snn._library import InputError

WIDEST = {"b": np.bool_, "i": np.int64, "u": np.uint64, "f": np.float64}
FORMATS = {"i1": "c", "i2": "s", "i4": "i", "i8": "l", "u1": "C", "u2": "S", "u4": "I", "u8": "L"}
FORMATS |= {"f4": "f", "f8": "g"}
STRINGS = {"string": "u", "large_string": "U"}


class Column(NamedTuple):
    field: Schema
    length: int
    rows: Callable[[int, int], Array]  # from a first row on, so many


def held(field: Schema, array: Array) -> Column:
    return Column(field, array.length, partial(rows_of, array))


def as_array(values: Any) -> NDArray[Any]:
    """As np.asarray(), but it keeps a mask, and makes no words of the numbers and gaps in a list."""
    if np.ma.isMaskedArray(values):
        return np.where(np.ma.getmaskarray(values), np.array(None), np.ma.getdata(values))
    if hasattr(values, "to_pylist") and getattr(values, "null_count", False):
        return np.array(values.to_pylist(), object)  # pyarrow gives a dictionary's nulls one of its values
    array = np.asarray(values)
    if array.dtype.kind == "U" and isinstance(values, Sequence):
        objects = np.asarray(values, object)
        return array if (objects == array).all() else objects
    return array


def is_missing(value: Any) -> bool:
    """True for None, NaN, NaT, and the NA of pandas, which is not even unequal to itself."""
    return value is None or not isinstance(same := value == value, bool | np.bool_) or not same


def factorize(values: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Each value's place among the distinct ones, or -1 if it is missing; and those values."""
    if values.dtype.kind in "OT":
        places: dict[Any, int] = {}
        codes = np.fromiter((places.setdefault(value, len(places)) for value in values), np.intp, len(values))
        distinct = np.fromiter(places, object, len(places))
        present = np.array([not is_missing(value) for value in distinct], bool)
    else:
        distinct, codes = np.unique(values, return_inverse=True)
        present = distinct == distinct
    return np.where(present, np.cumsum(present) - 1, -1)[codes], distinct[present]


def bitmap(bits: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.packbits(bits, bitorder="little")


def validity(valid: NDArray[np.bool_] | None) -> NDArray[np.uint8] | None:
    return None if valid is None or valid.all() else bitmap(valid)


def of_numbers(name: str, values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> Column:
    if values.dtype.kind == "b":
        return held(make_field(name, "b"), make_array(len(values), validity(valid), bitmap(values)))
    code = values.dtype.str[1:] if values.dtype.str[1:] in FORMATS else "f8"
    array = make_array(len(values), validity(valid), np.require(values, code, ["C", "A"]))
    return held(make_field(name, FORMATS[code]), array)


def of_times(name: str, values: NDArray[Any], zone: str = "") -> Column:
    if values.dtype == "M8[D]":
        format_, ticks = "tdD", values.astype(np.int32)
    else:
        format_ = f"tsu:{zone}" if values.dtype.kind == "M" else "tDu"
        ticks = values.astype(f"{values.dtype.kind}8[us]").view(np.int64)
    return held(make_field(name, format_), make_array(len(values), validity(~np.isnat(values)), ticks))


def of_words(name: str, codes: NDArray[np.intp], words: Sequence[str]) -> Column:
    encoded = [word.encode(errors="replace") for word in words]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    dictionary = make_array(len(words), None, offsets, np.frombuffer(b"".join(encoded), np.uint8))
    array = make_array(len(codes), validity(codes >= 0), np.asarray(codes, np.int64), dictionary=dictionary)
    return held(make_field(name, "l", values="U"), array)


def of_strings(name: str, strings: Any) -> Column:
    """A chunked array of pyarrow. Only a batch that spans several chunks is copied."""

    def rows(first: int, count: int) -> Array:
        part = strings.slice(first, count)
        part = part.chunk(0) if part.num_chunks == 1 else part.combine_chunks()
        buffers = (None if buffer is None else np.frombuffer(buffer, np.uint8) for buffer in part.buffers())
        return rows_of(make_array(count, *buffers), part.offset, count)

    return Column(make_field(name, STRINGS[str(strings.type)]), len(strings), rows)


def word(value: object) -> str:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def of_objects(name: str, codes: NDArray[np.intp], distinct: NDArray[Any]) -> Column:
    """Objects become words, unless they are all booleans, all numbers or all durations."""
    types = set(map(type, distinct))

    def all_are(*kinds: type) -> bool:
        return bool(types) and all(issubclass(one, kinds) for one in types)

    if all_are(datetime.timedelta, np.timedelta64):
        return of_times(name, np.append(distinct.astype("m8[us]"), np.timedelta64("NaT", "us"))[codes])
    if (
        all_are(bool, np.bool_, numbers.Integral)
        and (whole := np.array(distinct.tolist())).dtype.kind in "biu"
    ):
        return of_numbers(name, whole[codes], codes >= 0)
    if all_are(numbers.Real, Decimal) and not all_are(numbers.Integral):
        return of_numbers(name, distinct.astype(np.float64)[codes], codes >= 0)
    return of_words(name, codes, [word(value) for value in distinct])


def of_array(name: str, values: NDArray[Any]) -> Column:
    if values.ndim != 1:
        raise InputError(f'the column "{name}" must be a list of values, but has the shape {values.shape}')
    if values.dtype.kind == "c":
        raise InputError(f'Complex data not supported, which the column "{name}" holds')
    if values.dtype.kind in WIDEST:
        return of_numbers(name, values)
    return of_times(name, values) if values.dtype.kind in "Mm" else of_objects(name, *factorize(values))


def of_series(name: str, series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return of_array(name, series.to_numpy())
    if hasattr(dtype, "tz"):
        return of_times(name, series.dt.tz_convert(None).to_numpy(), "UTC")
    if dtype.kind in WIDEST:
        widest = WIDEST[dtype.kind]
        return of_numbers(name, series.to_numpy(widest, na_value=widest(0)), series.notna().to_numpy(bool))
    if getattr(dtype, "storage", None) == "pyarrow":
        chunks = series.array.__arrow_array__()
        if str(chunks.type) in STRINGS:
            return of_strings(name, chunks)
    codes, distinct = series.factorize()
    return of_objects(name, codes, distinct.to_numpy(object))


def make_column(name: str, values: Any) -> Column:
    try:
        return of_series(name, values) if hasattr(values, "iloc") else of_array(name, as_array(values))
    except TypeError as error:
        raise TypeError(
            f'in the column "{name}", each argument must be a string, a number or a date ({error})'
        ) from None
