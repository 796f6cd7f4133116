"""Arrow's C stream interface: takes another library's stream apart into columns, and makes one of columns.

No values are copied. A struct here is a view, and holds a reference to whatever owns the memory behind it.
"""

import ctypes
import errno
from collections.abc import Callable, Iterator, Sequence
from ctypes import CFUNCTYPE, POINTER, Structure, addressof, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any, TypeVar

from numpy.typing import NDArray

from snn._library import InputError, text

NULLABLE = 2

Release = CFUNCTYPE(None, c_void_p)
Fetch = CFUNCTYPE(c_int, c_void_p, c_void_p)
LastError = CFUNCTYPE(c_char_p, c_void_p)


class Schema(Structure):
    owner: object


Schema._fields_ = (
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    ("children", POINTER(POINTER(Schema))),
    ("dictionary", POINTER(Schema)),
    ("release", Release),
    ("private_data", c_void_p),
)


class Array(Structure):
    owner: object


Array._fields_ = (
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(Array))),
    ("dictionary", POINTER(Array)),
    ("release", Release),
    ("private_data", c_void_p),
)


class Stream(Structure):
    _fields_ = (
        ("get_schema", Fetch),
        ("get_next", Fetch),
        ("get_last_error", LastError),
        ("release", Release),
        ("private_data", c_void_p),
    )


Node = TypeVar("Node", Schema, Array)

# What has been handed to the library, by its private_data, until that releases it.
lent: dict[int, Any] = {}


def releaser(struct: type[Schema | Array | Stream]) -> Any:
    def release(address: int) -> None:
        released = struct.from_address(address)
        lent.pop(released.private_data, None)
        released.release = Release()

    return Release(release)


RELEASE = {struct: releaser(struct) for struct in (Schema, Array, Stream)}


def view(node: Node, owner: object) -> Node:
    copy = type(node).from_buffer_copy(node)
    copy.release, copy.private_data, copy.owner = RELEASE[type(node)], None, owner
    return copy


def adopt(parent: Node, children: Sequence[Node]) -> Node:
    pointers = (POINTER(type(parent)) * len(children))(*map(ctypes.pointer, children))
    parent.n_children, parent.children = len(children), pointers
    return parent


# ---- Columns ----


def make_field(name: str, format_: str, values: str = "") -> Schema:
    """`values` is the format of the dictionary, if there is one."""
    field = Schema(format_.encode(), name.encode(errors="replace"), flags=NULLABLE, release=RELEASE[Schema])
    if values:
        field.dictionary = ctypes.pointer(make_field("", values))
    return field


def make_array(length: int, *buffers: NDArray[Any] | None, dictionary: Array | None = None) -> Array:
    """The first buffer is the bitmap of validity."""
    array = Array(length, 0 if buffers[0] is None else -1, n_buffers=len(buffers), release=RELEASE[Array])
    array.buffers = (c_void_p * len(buffers))(*(None if at is None else at.ctypes.data for at in buffers))
    array.owner = buffers
    if dictionary is not None:
        array.dictionary = ctypes.pointer(dictionary)
    return array


def rows_of(array: Array, first: int, count: int, owner: object = None) -> Array:
    part = view(array, owner or array)
    part.offset, part.length, part.null_count = array.offset + first, count, -1 if array.null_count else 0
    return part


# ---- Another library's stream ----

capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Received:
    """A schema or a batch, which is released with the last view of it."""

    def __init__(self, node: Any) -> None:
        self.node = node

    def __del__(self) -> None:
        if self.node.release:
            self.node.release(addressof(self.node))


class ForeignStream:
    def __init__(self, source: Any) -> None:
        self._capsule = source.__arrow_c_stream__()  # which releases the stream as it ends
        self._stream = Stream.from_address(capsule_pointer(self._capsule, b"arrow_array_stream"))
        self._schema = self._fetch(self._stream.get_schema, Schema())
        if self._schema.node.format != b"+s":
            raise InputError(f"X must be a table, but this {type(source).__name__} is a single column")
        self.metadata: int | None = self._schema.node.metadata

    def _fetch(self, get: Any, node: Node) -> Received:
        received = Received(node)
        if get(addressof(self._stream), byref(node)):
            raise InputError(
                f"X cannot be read: {text(self._stream.get_last_error(addressof(self._stream)))}"
            )
        return received

    def close(self) -> None:
        """An exception may keep this object, and an open stream blocks the connection to its database."""
        if self._stream.release:
            self._stream.release(addressof(self._stream))

    def fields(self) -> list[Schema]:
        root = self._schema.node
        return [view(root.children[i][0], self._schema) for i in range(root.n_children)]

    def batches(self) -> Iterator[list[Array]]:
        while (root := (batch := self._fetch(self._stream.get_next, Array())).node).release:
            if root.null_count and root.buffers[0]:
                raise InputError("X has rows that are null as a whole; leave them out")
            yield [
                rows_of(root.children[i][0], root.offset, root.length, batch) for i in range(root.n_children)
            ]


# ---- A stream for the library ----


def lend(node: Node, address: int) -> None:
    node.private_data = id(node)
    lent[id(node)] = node
    ctypes.memmove(address, addressof(node), ctypes.sizeof(node))


def get_schema(stream: int, out: int) -> int:
    schema, _ = lent[Stream.from_address(stream).private_data]
    lend(view(schema, schema), out)
    return 0


def get_next(stream: int, out: int) -> int:
    _, next_columns = lent[Stream.from_address(stream).private_data]
    try:
        if columns := next_columns():
            lend(adopt(make_array(columns[0].length, None), columns), out)
        else:
            Array.from_address(out).release = Release()
    except Exception:
        return errno.EIO
    return 0


STREAM_CALLS = Fetch(get_schema), Fetch(get_next), LastError(lambda _: None), RELEASE[Stream]


def make_stream(
    fields: Sequence[Schema], metadata: int | None, next_columns: Callable[[], Sequence[Array] | None]
) -> Stream:
    """`next_columns` gives a batch, or None at the end. The stream must go to a call that releases it."""
    schema = adopt(make_field("", "+s"), fields)
    schema.metadata = metadata
    state = schema, next_columns
    lent[id(state)] = state
    return Stream(*STREAM_CALLS, id(state))
