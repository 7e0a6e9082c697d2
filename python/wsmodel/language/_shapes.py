"""Making tiles, and changing their shapes."""

import math
from collections.abc import Sequence
from typing import Any

from wsmodel._capture import dtypes
from wsmodel._capture import tensor as values
from wsmodel._capture.builder import is_unit
from wsmodel._capture.dtypes import DType
from wsmodel._capture.symbolic import Whole, values_of
from wsmodel._capture.tensor import Operand, Tensor, as_tensor, shape_of, static
from wsmodel._errors import InputError


def arange(start: Whole, end: Whole) -> Tensor:
    """Its length need not be a power of two."""
    first = static(start, "the start of an arange")
    if values_of(first) == (0,):
        return values.iota(*shape_of([end]))
    [length] = shape_of([static(end, "the end of an arange") - first])
    return values.iota(length) + as_tensor(first, dtypes.int32)


def full(shape: Sequence[Whole], value: Operand, dtype: DType) -> Tensor:
    return values.broadcast(as_tensor(value, dtype), shape_of([shape]))


def zeros(shape: Sequence[Whole], dtype: DType) -> Tensor:
    return full(shape, 0, dtype)


def zeros_like(input: Tensor) -> Tensor:
    return zeros(input.shape, input.dtype)


def broadcast_to(input: Operand, *shape: Any) -> Tensor:
    return values.broadcast(as_tensor(input), shape_of(shape))


def broadcast(input: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    shape = values.common_shape(input.shape, other.shape)
    return values.broadcast(input, shape), values.broadcast(other, shape)


def expand_dims(input: Operand, axis: int | Sequence[int]) -> Tensor:
    x = as_tensor(input)
    axes = [axis] if isinstance(axis, int) else axis
    rank = len(x.shape) + len(axes)
    added = {range(rank)[each] for each in axes}
    return x[tuple(None if each in added else slice(None) for each in range(rank))]


def permute(input: Tensor, *dims: Any) -> Tensor:
    return values.permuted(input, dims[0] if len(dims) == 1 and not isinstance(dims[0], int) else dims)


def trans(input: Tensor, *dims: Any) -> Tensor:
    """Without an order, it swaps the last two dimensions."""
    rank = len(input.shape)
    return permute(input, *(dims or (*range(rank - 2), rank - 1, rank - 2)))


def gathered(source: Tensor, indices: Sequence[Tensor]) -> Tensor:
    """There is an index for each dimension of `source`."""
    shape = values.common_shape(*(each.shape for each in indices))
    kept = [
        values.elementwise(index, shape)
        for index, extent in zip(indices, source.shape, strict=True)
        if not is_unit(extent)
    ]
    return Tensor.of(source.dtype, shape, "gather", source, *kept)


def indices_of(shape: Sequence[Whole]) -> list[Tensor]:
    return [values.along(values.iota(extent), axis, len(shape)) for axis, extent in enumerate(shape)]


def gather(src: Tensor, index: Tensor, axis: int) -> Tensor:
    indices = indices_of(index.shape)
    indices[static(axis, "an axis")] = index.to(dtypes.int32)
    return gathered(src, indices)


def flip(x: Tensor, dim: int | None = None) -> Tensor:
    axis = -1 if dim is None else static(dim, "an axis")
    indices = indices_of(x.shape)
    indices[axis] = x.shape[axis] - 1 - indices[axis]
    return gathered(x, indices)


def reshape(input: Tensor, *shape: Any, can_reorder: bool = False) -> Tensor:
    new = shape_of(shape)
    if values_of(input.numel) != values_of(math.prod(new)):
        raise InputError(f"cannot reshape {list(input.shape)} to {list(new)}")
    if values.is_same_shape(
        *(tuple(each for each in own if not is_unit(each)) for own in (input.shape, new))
    ):
        return Tensor(input.value, input.dtype, new)
    place = as_tensor(0)
    for index, extent in zip(indices_of(new), new, strict=True):
        place = place * extent + index
    indices = []
    for extent in reversed(input.shape):
        indices.append(place % extent)
        place //= extent
    return gathered(input, indices[::-1])


def ravel(x: Tensor, can_reorder: bool = False) -> Tensor:
    return reshape(x, x.numel)
