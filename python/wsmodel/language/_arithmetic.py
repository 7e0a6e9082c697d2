"""Work on elements, reductions and dots."""

import builtins
import enum
import functools
import os
from collections.abc import Callable
from typing import Any

from wsmodel._capture import dtypes
from wsmodel._capture.builder import is_unit
from wsmodel._capture.dtypes import DType
from wsmodel._capture.symbolic import combined, values_of
from wsmodel._capture.tensor import (
    Operand,
    Tensor,
    as_tensor,
    binary,
    dimension_in_program,
    elementwise,
    mapped,
    promoted,
    static,
    type_of,
)
from wsmodel._errors import InputError
from wsmodel.language import math
from wsmodel.language._shapes import gathered, indices_of, ravel


class PropagateNan(enum.Enum):
    NONE = 0
    ALL = 1


def cast(
    input: Operand, dtype: DType, fp_downcast_rounding: str | None = None, bitcast: bool = False
) -> Tensor:
    return as_tensor(input).to(dtype, fp_downcast_rounding, bitcast)


def where(condition: Operand, x: Operand, y: Operand) -> Tensor:
    return mapped("select", as_tensor(condition, dtypes.int1), *promoted(x, y))


def _extreme(name: str, x: Operand, y: Operand, propagate_nan: PropagateNan) -> Tensor:
    a, b = (each.to(dtypes.float32) if each.dtype.is_bf16() else each for each in map(as_tensor, (x, y)))
    result = binary(name, a, b)
    if propagate_nan == PropagateNan.ALL and result.dtype.is_floating():
        return where((a != a) | (b != b), float("nan"), result)
    return result


def minimum(x: Operand, y: Operand, propagate_nan: PropagateNan = PropagateNan.NONE) -> Tensor:
    return _extreme("min", x, y, propagate_nan)


def maximum(x: Operand, y: Operand, propagate_nan: PropagateNan = PropagateNan.NONE) -> Tensor:
    return _extreme("max", x, y, propagate_nan)


def clamp(x: Operand, min: Operand, max: Operand, propagate_nan: PropagateNan = PropagateNan.NONE) -> Tensor:
    return minimum(maximum(x, min, propagate_nan), max, propagate_nan)


def _builtin(of_numbers: Callable[..., Any], of_tensors: Callable[..., Tensor]) -> Callable[..., Any]:
    def of_two(a: Any, b: Any) -> Any:
        if isinstance(a, Tensor) or isinstance(b, Tensor):
            return of_tensors(a, b)
        return combined(of_numbers, of_numbers.__name__ + "({},{})", a, b)

    return lambda *values: functools.reduce(of_two, values[0] if len(values) == 1 else values)


#: Python's `min` and `max` in a kernel.
least, greatest = _builtin(builtins.min, minimum), _builtin(builtins.max, maximum)


def cdiv(x: Any, div: Any) -> Any:
    return (x + (div - 1)) // div


def sigmoid(x: Tensor) -> Tensor:
    return 1 / (1 + math.exp(-x))


def swizzle2d(
    i: Operand, j: Operand, size_i: Operand, size_j: Operand, size_g: Operand
) -> tuple[Tensor, Tensor]:
    """The place of an element once groups of `size_g` rows are walked column by column."""
    place, in_group = as_tensor(i) * size_j + j, as_tensor(size_g) * size_j
    first_row = place // in_group * size_g
    rows = minimum(size_i - first_row, size_g)
    return first_row + place % in_group % rows, place % in_group // rows


def _widened(x: Tensor) -> Tensor:
    if x.dtype.primitive_bitwidth >= 32:
        return x
    return x.to(
        dtypes.float32
        if x.dtype.is_floating()
        else dtypes.int32
        if x.dtype.is_int_signed()
        else dtypes.uint32
    )


def _axis_of(x: Tensor, axis: int) -> int:
    if isinstance(axis := static(axis, "an axis"), float):
        raise InputError(f"an axis is an integer, and not {axis}; tl.maximum and tl.minimum take two values")
    if not -len(x.shape) <= axis < len(x.shape):
        raise InputError(f"a tensor of the shape {list(x.shape)} has no axis {axis}")
    return int(axis % len(x.shape))


def _reduced(name: str, x: Tensor, axis: int | None, keep_dims: bool) -> Tensor:
    # The rows come first, as a thread holds most of one.
    for each in reversed(range(len(x.shape))) if axis is None else [_axis_of(x, axis)]:
        shape = (*x.shape[:each], *[1] * keep_dims, *x.shape[each + 1 :])
        x = (
            Tensor(x.value, x.dtype, shape)
            if is_unit(x.shape[each])
            else Tensor.of(x.dtype, shape, "reduce", name, dimension_in_program(x.shape, each), x)
        )
    return x


def sum(
    input: Tensor, axis: int | None = None, keep_dims: bool = False, dtype: DType | None = None
) -> Tensor:
    """Narrow reals are added in fp32, and rounded once."""
    x = input.to(dtype or input.dtype)
    total = _reduced("add", _widened(x), axis, keep_dims)
    return total.to(x.dtype) if dtype or x.dtype.is_floating() else total


def xor_sum(input: Tensor, axis: int | None = None, keep_dims: bool = False) -> Tensor:
    return _reduced("xor", _widened(input), axis, keep_dims).to(input.dtype)


def _extreme_along(name: str, x: Tensor, axis: int | None, with_indices: bool, keep_dims: bool) -> Any:
    wide = _widened(x)
    wide = wide.to(dtypes.int32) if wide is not x and x.dtype.is_int() else wide
    value = _reduced(name, wide, axis, keep_dims)
    if not with_indices:
        return value
    if axis is None:
        wide, axis, keep_dims = ravel(wide), 0, False
    places = where(
        wide == _reduced(name, wide, axis, True),
        indices_of(wide.shape)[_axis_of(wide, axis)],
        wide.shape[axis] - 1,
    )
    return value if x.dtype.is_bf16() else value.to(x.dtype), _reduced("min", places, axis, keep_dims)


def max(
    input: Tensor,
    axis: int | None = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    return _extreme_along("max", input, axis, return_indices, keep_dims)


def min(
    input: Tensor,
    axis: int | None = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    return _extreme_along("min", input, axis, return_indices, keep_dims)


def argmax(input: Tensor, axis: int | None, tie_break_left: bool = True, keep_dims: bool = False) -> Tensor:
    indices: Tensor = _extreme_along("max", input, axis, True, keep_dims)[1]
    return indices


def argmin(input: Tensor, axis: int | None, tie_break_left: bool = True, keep_dims: bool = False) -> Tensor:
    indices: Tensor = _extreme_along("min", input, axis, True, keep_dims)[1]
    return indices


def softmax(
    x: Tensor, dim: int | None = None, keep_dims: bool = False, ieee_rounding: bool = False
) -> Tensor:
    weights = math.exp(x - max(x, dim or 0, keep_dims=True))
    return math.fdiv(weights, sum(weights, dim or 0, keep_dims=True), ieee_rounding)


def _scanned(name: str, input: Tensor, axis: int, reverse: bool, dtype: DType | None) -> Tensor:
    own = input.to(dtype or (dtypes.float32 if input.dtype.is_bf16() else input.dtype))
    x, axis = _widened(own), _axis_of(input, axis)
    if not is_unit(x.shape[axis]):
        backwards = int(bool(static(reverse, "reverse")))
        x = Tensor.of(x.dtype, x.shape, "scan", name, dimension_in_program(x.shape, axis), backwards, x)
    return x.to(own.dtype) if dtype or own.dtype.is_floating() else x


def cumsum(input: Tensor, axis: int = 0, reverse: bool = False, dtype: DType | None = None) -> Tensor:
    return _scanned("add", input, axis, reverse, dtype)


def cumprod(input: Tensor, axis: int = 0, reverse: bool = False) -> Tensor:
    return _scanned("mul", input, axis, reverse, input.dtype if input.dtype.is_int() else None)


def associative_scan(input: Any, axis: int, combine_fn: Callable[..., Any], reverse: bool = False) -> Any:
    """Each round combines an element with one twice as far back, through shared memory."""
    tiles = list(input) if isinstance(input, tuple) else [input]
    shape, axis = tiles[0].shape, _axis_of(tiles[0], axis)
    indices, length = indices_of(shape), int(shape[axis])
    for step in range((length - 1).bit_length()):
        other = indices[axis] + (1 << step if static(reverse, "reverse") else -1 << step)
        exists = (other >= 0) & (other < length)
        places = [*indices[:axis], where(exists, other, indices[axis]), *indices[axis + 1 :]]
        made = combine_fn(*(gathered(each, places) for each in tiles), *tiles)
        pairs = zip(made if isinstance(made, tuple) else [made], tiles, strict=True)
        tiles = [where(exists, new, old).to(old.dtype) for new, old in pairs]
    return tuple(tiles) if isinstance(input, tuple) else tiles[0]


def reduce(input: Any, axis: int | None, combine_fn: Callable[..., Any], keep_dims: bool = False) -> Any:
    """The last element of a scan."""
    tiles = input if isinstance(input, tuple) else (input,)
    for each in reversed(range(len(tiles[0].shape))) if axis is None else [_axis_of(tiles[0], axis)]:
        before, length, after = tiles[0].shape[:each], tiles[0].shape[each], tiles[0].shape[each + 1 :]
        if not is_unit(length):
            places = indices_of((*before, 1, *after))
            places[each] += length - 1
            tiles = tuple(gathered(own, places) for own in associative_scan(tiles, each, combine_fn))
        tiles = tuple(Tensor(own.value, own.dtype, (*before, *[1] * keep_dims, *after)) for own in tiles)
    return tiles if isinstance(input, tuple) else tiles[0]


def _is_exact(input_precision: str | None, allow_tf32: bool | None) -> bool:
    """What asks for more than TF32 gets all of fp32."""
    allows = allow_tf32 is None or static(allow_tf32, "allow_tf32")
    precision = (
        input_precision or (os.environ.get("TRITON_F32_DEFAULT", "tf32") if allows else "ieee")
    ).lower()
    if precision not in ("tf32", "tf32x3", "ieee", "bf16x3", "bf16x6"):
        raise InputError(f"there is no input_precision {precision!r}")
    return precision != "tf32"


def multiplied(verb: str, a: Tensor, b: Tensor, acc: Operand | None, *words: int) -> Tensor:
    if not all(
        isinstance(each, Tensor) and len(each.shape) == 2 and not any(map(is_unit, each.shape))
        for each in (a, b)
    ):
        raise InputError(f"dot takes two matrices with no extent of 1, and not {a!r} and {b!r}")
    if values_of(a.shape[1]) != values_of(b.shape[0]):
        raise InputError(f"cannot multiply {a!r} by {b!r}")
    if not (a.dtype.is_fp8() and b.dtype.is_fp8()) and (
        a.dtype != b.dtype or a.dtype not in (dtypes.float32, dtypes.float16, dtypes.bfloat16)
    ):
        raise InputError(
            f"dot takes two operands of fp32, of bf16, of fp16 or of FP8, and not {a.dtype} and {b.dtype}"
        )
    shape = a.shape[0], b.shape[1]
    sums = elementwise(as_tensor(0 if acc is None else acc, dtypes.float32), shape)
    return Tensor.of(dtypes.float32, shape, verb, *words, a, b, sums)


def dot(
    input: Tensor,
    other: Tensor,
    acc: Tensor | None = None,
    input_precision: str | None = None,
    allow_tf32: bool | None = None,
    max_num_imprecise_acc: int | None = None,
    out_dtype: DType | None = None,
) -> Tensor:
    """The products are summed in fp32, but for FP8, of which the tensor core keeps about 14 bits."""
    own = type_of(input)
    promotes = (
        own.is_fp8()
        and max_num_imprecise_acc is not None
        and static(max_num_imprecise_acc, "max_num_imprecise_acc") < 2**30
    )
    exactly = [1] if own == dtypes.float32 and _is_exact(input_precision, allow_tf32) else []
    result = multiplied("dot", input, other, None if promotes else acc, *exactly)
    if promotes and static(max_num_imprecise_acc, "it") < input.shape[1]:
        raise InputError("a max_num_imprecise_acc below the dot's K is not supported")
    dtype = out_dtype or (dtypes.float32 if acc is None else acc.dtype)
    return (result + acc if promotes and acc is not None else result).to(dtype)
