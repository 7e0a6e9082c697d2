"""The C API, through ctypes, so that one build serves every Python and every PyTorch."""

import contextlib
import ctypes
import functools
import json
import operator
import os
import sys
import warnings
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from wsmodel._errors import CheckFailedError, Error, InputError, MissingResourceError
from wsmodel._locations import announce_nvidia_packages, library_path

_ERRORS = {1: CheckFailedError, 2: InputError, 3: MissingResourceError}


@functools.cache
def library() -> ctypes.CDLL:
    announce_nvidia_packages()
    try:
        loaded = ctypes.CDLL(library_path())
    except OSError as error:
        raise MissingResourceError(f"cannot load wsmodel's library: {error}") from None
    loaded.wsmodel_version.restype = loaded.wsmodel_last_error.restype = ctypes.c_char_p
    loaded.wsmodel_kernel_launch.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p]
    loaded.wsmodel_green_sms.argtypes = [ctypes.c_void_p]
    return loaded


def check(status: int) -> None:
    if status != 0:
        raise _ERRORS.get(status, Error)(library().wsmodel_last_error().decode(errors="replace"))


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].dtype):
        return str(value)
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(f"expected a whole number or a label, not {value!r}") from None


def result_of(function: str, *arguments: object) -> dict[str, Any]:
    pointer = ctypes.c_void_p()
    check(getattr(library(), f"wsmodel_{function}")(*arguments, ctypes.byref(pointer)))
    try:
        result: dict[str, Any] = json.loads(ctypes.string_at(pointer))
    finally:
        library().wsmodel_free(pointer)
    return result


def call(
    function: str, request: Mapping[str, object], *others: object, stacklevel: int = 3
) -> dict[str, Any]:
    result = result_of(function, json.dumps(request, default=_plain).encode(), *others)
    for message in result["warnings"]:
        warnings.warn(message, RuntimeWarning, stacklevel=stacklevel)
    return result


class _Buffer(ctypes.Structure):
    """CPython's `Py_buffer`. ctypes has no other way to the address of memory that is read-only."""

    _fields_ = (
        ("address", ctypes.c_void_p),
        ("owner", ctypes.c_void_p),
        ("size", ctypes.c_ssize_t),
        ("rest", ctypes.c_void_p * 8),
    )


@contextlib.contextmanager
def borrowed(data: bytes | bytearray | memoryview) -> Iterator[tuple[ctypes.c_void_p, ctypes.c_size_t]]:
    """The address and the size of memory that can be neither freed nor resized meanwhile."""
    buffer = _Buffer()
    ctypes.pythonapi["PyObject_GetBuffer"](ctypes.py_object(data), ctypes.byref(buffer), 0)
    try:
        yield ctypes.c_void_p(buffer.address), ctypes.c_size_t(buffer.size)
    finally:
        ctypes.pythonapi["PyBuffer_Release"](ctypes.byref(buffer))


class Kernel:
    """A kernel that is compiled and cached. Its methods take the bytes of its struct of arguments."""

    def __init__(self, request: Mapping[str, object]) -> None:
        self._handle = ctypes.c_void_p()
        self.facts = call("kernel_open", request, ctypes.byref(self._handle))
        weakref.finalize(self, library().wsmodel_kernel_close, self._handle).atexit = False
        #: Takes the arguments and a stream, and returns a status for `check`.
        self.launch = functools.partial(library().wsmodel_kernel_launch, self._handle)

    def workspace_bytes(self, arguments: bytes) -> int:
        size = ctypes.c_size_t()
        check(library().wsmodel_kernel_workspace_bytes(self._handle, arguments, ctypes.byref(size)))
        return size.value
