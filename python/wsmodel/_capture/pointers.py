"""Pointers, and the two ways in which Triton describes a block of a tensor."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from wsmodel._capture import dtypes
from wsmodel._capture.builder import Shape, builder, is_unit
from wsmodel._capture.dtypes import DType, PointerType
from wsmodel._capture.tensor import (
    Operand,
    Tensor,
    along,
    as_tensor,
    broadcast,
    common_shape,
    constant,
    elementwise,
    indexed,
    iota,
)
from wsmodel._errors import InputError

#: The fewest bits of a real that each takes.
_REAL_ATOMICS = {"add": 16, "min": 32, "max": 32, "exchange": 32}


@dataclass(frozen=True, eq=False)
class Pointer:
    """Into one argument's tensor. A loop that moves a tile of them then changes only `shift`."""

    argument: str
    element: DType
    #: In elements: what all have in common, and what each has beyond that, in the pointer's shape.
    shift: Tensor
    spread: Tensor

    @staticmethod
    def to_start(argument: str, element: DType) -> Pointer:
        zero = constant(0, dtypes.int64)
        return Pointer(argument, element, zero, zero)

    def __repr__(self) -> str:
        return f"a pointer into {self.argument}"

    @property
    def shape(self) -> Shape:
        return self.spread.shape

    @property
    def dtype(self) -> PointerType:
        return PointerType(self.element)

    @property
    def type(self) -> PointerType:
        return self.dtype

    def to(self, dtype: object) -> Pointer:
        if dtype != self.dtype:
            raise InputError("a pointer cannot be converted; pass a view of the tensor with the other type")
        return self

    def __add__(self, other: Operand) -> Pointer:
        offset = as_tensor(other)
        if not offset.dtype.is_int():
            raise InputError(f"a pointer moves by an integer, and not by {offset.dtype}")
        offset = offset.to(dtypes.int64)
        if not all(map(is_unit, offset.shape)):
            return replace(self, spread=self.spread + offset)
        shift = self.shift + Tensor(offset.value, offset.dtype, ())
        return replace(
            self, shift=shift, spread=broadcast(self.spread, common_shape(self.shape, offset.shape))
        )

    __radd__ = __add__

    def __sub__(self, other: Operand) -> Pointer:
        return self + -as_tensor(other, dtypes.int64)

    def __getitem__(self, index: Any) -> Pointer:
        return replace(self, spread=Tensor(self.spread.value, dtypes.int64, indexed(self.shape, index)))

    def operands(self, mask: Operand | None, value: Operand) -> tuple[Shape, list[object]]:
        on, content = as_tensor(True if mask is None else mask), as_tensor(value, self.element)
        if not on.dtype.is_bool():
            raise InputError(f"a mask is of int1, and not of {on.dtype}")
        shape = common_shape(self.shape, on.shape, content.shape)
        return shape, [
            self.argument,
            broadcast(self.spread + self.shift, shape),
            elementwise(on, shape),
            elementwise(content, shape),
        ]

    def load(self, mask: Operand | None = None, other: Operand | None = None) -> Tensor:
        shape, operands = self.operands(mask, 0 if other is None else other)
        return Tensor.of(self.element, shape, "load", *operands)

    def _written(self, value: Operand, mask: Operand | None) -> tuple[Shape, list[object]]:
        shape, operands = self.operands(mask, value)
        if sum(not is_unit(each) for each in shape) > sum(
            not is_unit(each) for each in common_shape(self.shape, getattr(mask, "shape", ()))
        ):
            raise InputError(
                f"cannot store a value of the shape {list(shape)} "
                f"through pointers of the shape {list(self.shape)}"
            )
        return shape, operands

    def store(self, value: Operand, mask: Operand | None = None) -> None:
        builder().write([], "store", *self._written(value, mask)[1])

    def update(self, operation: str, value: Operand, mask: Operand | None = None) -> Tensor:
        """Atomically. It gives what was there."""
        shape, operands = self._written(value, mask)
        least_bits = _REAL_ATOMICS.get(operation, math.inf) if self.element.is_floating() else 32
        if self.element.primitive_bitwidth < least_bits:
            raise InputError(f"the GPU has no atomic {operation} of {self.element}")
        return Tensor.of(self.element, shape, "atomic", operation, *operands)


@dataclass(frozen=True, eq=False)
class TensorDescriptor:
    """A tensor that is accessed block by block. What lies outside it is padded, or not stored."""

    base: Pointer
    shape: tuple[Tensor, ...]
    strides: tuple[Tensor, ...]
    block_shape: Shape
    padding: str | None = "zero"

    def __post_init__(self) -> None:
        if not isinstance(self.base, Pointer) or self.base.shape:
            raise InputError(f"the base must be one pointer, and not {self.base!r}")
        if not len(self.shape) == len(self.strides) == len(self.block_shape):
            raise InputError("the shape, the strides and the block's shape must be equally long")

    @property
    def dtype(self) -> DType:
        return self.base.element

    def block(
        self, offsets: Sequence[Operand], checked: Sequence[int] | None = None
    ) -> tuple[Pointer, Tensor | None]:
        """Its pointers, and its mask along the `checked` dimensions."""
        rank = len(self.shape)
        if len(offsets) != rank:
            raise InputError(f"expected {rank} offsets, not {len(offsets)}")
        pointer, inside = self.base, []
        for axis, offset in enumerate(offsets):
            index = along(as_tensor(offset) + iota(self.block_shape[axis]), axis, rank)
            pointer += index.to(dtypes.int64) * self.strides[axis]
            if checked is None or axis in checked:
                inside += [index >= 0, index < self.shape[axis]]
        return pointer, functools.reduce(operator.and_, inside) if inside else None

    def load(self, offsets: Sequence[Operand], latency: int | None = None) -> Tensor:
        pointer, mask = self.block(offsets)
        return pointer.load(mask, padding_value(self.padding))

    def store(self, offsets: Sequence[Operand], value: Operand) -> None:
        pointer, mask = self.block(offsets)
        pointer.store(value, mask)

    def atomic_add(self, offsets: Sequence[Operand], value: Operand) -> None:
        pointer, mask = self.block(offsets)
        pointer.update("add", value, mask)


@dataclass(frozen=True, eq=False)
class BlockPointer:
    tensor: TensorDescriptor
    offsets: tuple[Tensor, ...]

    @property
    def dtype(self) -> PointerType:
        return self.tensor.base.dtype

    @property
    def type(self) -> PointerType:
        return self.dtype

    def advance(self, offsets: Sequence[Operand]) -> BlockPointer:
        return replace(
            self, offsets=tuple((a + b).to(a.dtype) for a, b in zip(self.offsets, offsets, strict=True))
        )


def padding_value(padding: str | None) -> float:
    if padding not in (None, "", "zero", "nan"):
        raise InputError(f"the padding is 'zero' or 'nan', and not {padding!r}")
    return float("nan") if padding == "nan" else 0
