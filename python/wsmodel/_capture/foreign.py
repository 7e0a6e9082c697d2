"""Triton's objects as ours. They are told by their names, so that Triton need not be installed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from wsmodel import language
from wsmodel._capture.dtypes import BY_TRITONS_NAME
from wsmodel._errors import InputError
from wsmodel.language import math

#: The kernels of `triton.jit`, with and without its interpreter, and ours.
_KERNEL_CLASSES = ("JITFunction", "InterpretedFunction", "JitKernel")


def is_of_triton(value: object) -> bool:
    return any(each.__module__.startswith("triton.") for each in type(value).__mro__)


def source_function(value: Any) -> Callable[..., Any] | None:
    """The Python function of a kernel or a helper."""
    return value.fn if type(value).__name__ in _KERNEL_CLASSES else None


def own(value: Any) -> Any:
    """Ours in the place of a type, a constexpr or a function of Triton's language. Anything else stays."""
    kind = type(value).__name__ if is_of_triton(value) else ""
    if kind == "constexpr":
        return own(value.value)
    if kind == "dtype":
        if value.name not in BY_TRITONS_NAME:
            raise InputError(f"the type {value.name} is not supported")
        return BY_TRITONS_NAME[value.name]
    if type(value).__name__ == "PROPAGATE_NAN":
        return language.PropagateNan[value.name]
    function = getattr(value, "fn", value) if kind else value
    module = getattr(function, "__module__", None) if callable(value) else None
    if value is function and isinstance(value, tuple):
        return tuple(map(own, value))
    if module in ("triton", "triton.language.standard") and function.__name__ == "cdiv":
        return language.cdiv
    if not isinstance(module, str) or not module.startswith("triton.language"):
        return value
    found = getattr(math if module.endswith("libdevice") else language, function.__name__, None)
    if found is None:
        raise InputError(
            f"{'libdevice' if module.endswith('libdevice') else 'tl'}.{function.__name__} is not supported"
        )
    return found
