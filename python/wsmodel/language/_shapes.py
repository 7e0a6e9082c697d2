"""Making tiles, and changing their shapes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from wsmodel._capture import dtypes
from wsmodel._capture import tensor as values
from wsmodel._capture.builder import Shape, is_unit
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


@dataclass(frozen=True)
class Unfolded:
    """A tile with more long dimensions than a program holds, on its way to `split` or `reshape`."""

    dtype: DType
    shape: Shape
    #: From an index for each dimension to the elements there.
    at: Callable[[Sequence[Tensor]], Tensor]

    def __repr__(self) -> str:
        return f"a tile of the shape {list(self.shape)}, whose dimensions only split and reshape take"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this is {self!r}")

    def __getitem__(self, index: object) -> Any:
        raise InputError(f"this is {self!r}")

    def split(self) -> tuple[Any, Any]:
        return split(self)

    def reshape(self, *shape: Any, can_reorder: bool = False) -> Any:
        return reshape(self, *shape)


def _made(dtype: DType, shape: Shape, at: Callable[[Sequence[Tensor]], Tensor]) -> Any:
    if sum(not is_unit(each) for each in shape) > 2:
        return Unfolded(dtype, shape, at)
    return values.broadcast(at(indices_of(shape)), shape)


def _elements(x: Tensor | Unfolded, indices: Sequence[Tensor]) -> Tensor:
    if isinstance(x, Unfolded):
        return x.at(indices)
    return Tensor(x.value, x.dtype, ()) if all(map(is_unit, x.shape)) else gathered(x, indices)


def reshape(input: Tensor | Unfolded, *shape: Any, can_reorder: bool = False) -> Any:
    new = shape_of(shape)
    if values_of(math.prod(input.shape)) != values_of(math.prod(new)):
        raise InputError(f"cannot reshape {list(input.shape)} to {list(new)}")
    if isinstance(input, Tensor) and values.is_same_shape(
        *(tuple(each for each in own if not is_unit(each)) for own in (input.shape, new))
    ):
        return Tensor(input.value, input.dtype, new)

    def at(new_indices: Sequence[Tensor]) -> Tensor:
        place = as_tensor(0)
        for index, extent in zip(new_indices, new, strict=True):
            place = place * extent + index
        indices = []
        for extent in reversed(input.shape):
            indices.append(place % extent)
            place //= extent
        return _elements(input, indices[::-1])

    return _made(input.dtype, new, at)


def split(a: Tensor | Unfolded) -> tuple[Any, Any]:
    if not a.shape or values_of(a.shape[-1]) != (2,):
        raise InputError(f"split takes a last dimension of 2, and not {list(a.shape)}")

    def half(which: int) -> Any:
        return _made(a.dtype, a.shape[:-1], lambda indices: _elements(a, [*indices, as_tensor(which)]))

    return half(0), half(1)


def join(a: Operand, b: Operand) -> Any:
    pair = broadcast(as_tensor(a), as_tensor(b))
    if pair[0].dtype != pair[1].dtype:
        raise InputError(f"cannot join {pair[0]!r} and {pair[1]!r}")

    def at(indices: Sequence[Tensor]) -> Tensor:
        return values.mapped("select", indices[-1] == 0, *(_elements(each, indices[:-1]) for each in pair))

    return _made(pair[0].dtype, (*pair[0].shape, 2), at)


def interleave(a: Tensor, b: Tensor) -> Any:
    both = join(a, b)
    return reshape(both, *both.shape[:-2], math.prod(both.shape[-2:]))


def ravel(x: Tensor, can_reorder: bool = False) -> Tensor:
    flat: Tensor = reshape(x, math.prod(x.shape))
    return flat
