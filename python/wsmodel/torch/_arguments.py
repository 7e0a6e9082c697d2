"""The struct that a launch takes, as its kernel's signature lays it out."""

import ctypes
import functools
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from wsmodel import _native

_CODES = {"int64": "q", "int32": "i", "float": "f", "pointer": "Q"}
Value = float | Sequence[int]
#: From the fields that change between calls, in the order of their names, to the struct's bytes.
Packer = Callable[..., bytes]


class Field(NamedTuple):
    offset: int
    #: For the module `struct`.
    format: str


class Layout(NamedTuple):
    size: int
    fields: dict[str, Field]


@functools.cache
def layout_of(kernel: str) -> Layout:
    found = _native.call("arguments", {"problem": {"kernel": kernel}})
    fields = {
        each["name"]: Field(each["offset"], "=" + _CODES[each["type"]] * max(1, each["count"]))
        for each in found["fields"]
    }
    return Layout(found["size"], fields)


def packer(kernel: str, fixed: Mapping[str, Value], changing: Sequence[str]) -> Packer:
    """Few fields change between calls, so one call of `struct` puts them among the bytes of the rest.

    They are addresses and sizes of 64 bits, and the packer takes an array's one by one. `changing` has them
    in the order of the struct.
    """
    size, fields = layout_of(kernel)
    rest = bytearray(size)
    for name, value in {"size": size, **fixed}.items():
        offset, form = fields[name]
        struct.pack_into(form, rest, offset, *(value if isinstance(value, Sequence) else [value]))
    width = ctypes.sizeof(ctypes.c_void_p)
    offsets = [
        fields[name].offset + i
        for name in changing
        for i in range(0, struct.calcsize(fields[name].format), width)
    ]
    if offsets != sorted(offsets):
        raise ValueError(f"the struct has another order than {changing}")
    starts = [0, *(offset + width for offset in offsets)]
    pieces = [bytes(rest[start:end]) for start, end in zip(starts, [*offsets, size], strict=True)]
    pack = struct.Struct("=" + "Q".join(f"{len(piece)}s" for piece in pieces)).pack
    slots: list[bytes | int] = [each for piece in pieces for each in (piece, 0)][:-1]

    def packed(*values: int) -> bytes:
        own = slots.copy()
        own[1::2] = values
        return pack(*own)

    return packed
