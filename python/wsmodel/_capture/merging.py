"""The values that a loop carries, or that the two sides of a branch give."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from wsmodel._capture.pointers import BlockPointer, Pointer, TensorDescriptor
from wsmodel._capture.symbolic import Symbolic
from wsmodel._capture.tensor import Tensor, is_same_shape
from wsmodel._errors import InputError

_NUMBERS = (int, float, Symbolic, Tensor)
#: The fields of each that the kernel works out as it runs.
_PARTS = {
    Pointer: ("shift", "spread"),
    TensorDescriptor: ("base", "shape", "strides"),
    BlockPointer: ("tensor", "offsets"),
}


def merged(name: str, a: Any, b: Any, merge: Callable[[Any, Any], Tensor]) -> Any:
    """Two values of one structure as one, with `merge` for each pair of numbers or tensors in them."""
    if isinstance(a, _NUMBERS) and isinstance(b, _NUMBERS):
        if (
            isinstance(a, Tensor)
            and isinstance(b, Tensor)
            and (a.dtype != b.dtype or not is_same_shape(a.shape, b.shape))
        ):
            raise InputError(
                f"{name} is {a!r} on one path and {b!r} on the other, and must keep its type and shape"
            )
        if any(
            isinstance(each, Tensor) and each.shape and not isinstance(other, Tensor)
            for each, other in ((a, b), (b, a))
        ):
            raise InputError(
                f"{name} is a number on one path and a tile on the other; make it with tl.full or tl.zeros"
            )
        return merge(a, b)
    if isinstance(a, (tuple, list)) and isinstance(b, (tuple, list)) and len(a) == len(b):
        return tuple(merged(name, first, second, merge) for first, second in zip(a, b, strict=True))
    if type(a) is type(b) and type(a) in _PARTS:
        if isinstance(a, Pointer) and a.argument != b.argument:
            raise InputError(
                f"{name} points into {a.argument} on one path and {b.argument} on the other, "
                "which is not supported"
            )
        return dataclasses.replace(
            a, **{part: merged(name, getattr(a, part), getattr(b, part), merge) for part in _PARTS[type(a)]}
        )
    if type(a) is not type(b) or a != b:
        raise InputError(f"{name} is {a!r} on one path and {b!r} on the other")
    return a
