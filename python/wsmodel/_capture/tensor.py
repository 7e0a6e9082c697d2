"""A kernel's values. Each operation on one writes a line of the program."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from wsmodel._capture import dtypes
from wsmodel._capture.builder import Shape, builder, is_unit
from wsmodel._capture.dtypes import DType
from wsmodel._capture.symbolic import Split, Symbolic, Whole, formula_of, values_of
from wsmodel._errors import InputError

Number = float | Symbolic


def _operator(name: str, *, is_reflected: bool = False) -> Callable[[Tensor, Any], Tensor]:
    def method(self: Tensor, other: Any) -> Tensor:
        if not isinstance(other, (Tensor, int, float, Symbolic)):
            return NotImplemented  # type: ignore[no-any-return]
        return binary(name, other, self) if is_reflected else binary(name, self, other)

    return method


class Tensor:
    """A tile, a vector or a scalar."""

    #: The functions of the language that are methods too.
    methods: dict[str, Callable[..., Any]] = {}  # noqa: RUF012

    def __init__(self, value: str, dtype: DType, shape: Shape, known: Number | None = None) -> None:
        self.value, self.dtype, self.shape = value, dtype, shape
        #: The number that a variable was assigned, which may still serve as an extent.
        self.known = known

    @staticmethod
    def of(dtype: DType, shape: Shape, *words: object) -> Tensor:
        return Tensor(builder().define(dtype, shape, *words), dtype, shape)

    def __str__(self) -> str:
        return self.value

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape) if self.shape else ''}"

    def __bool__(self) -> bool:
        raise InputError("a value that the kernel works out stands where a constexpr must")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in self.methods:
            raise AttributeError(f"a tensor's {name} is not supported")
        return lambda *arguments, **named: self.methods[name](self, *arguments, **named)

    @property
    def type(self) -> DType:
        return self.dtype

    @property
    def numel(self) -> Whole:
        return math.prod(self.shape)

    @property
    def T(self) -> Tensor:  # noqa: N802
        return permuted(self, (1, 0))

    def to(self, dtype: DType, fp_downcast_rounding: str | None = None, bitcast: bool = False) -> Tensor:
        if not isinstance(dtype, DType):
            raise InputError(f"expected a type such as tl.float16, not {dtype}; no value becomes a pointer")
        if fp_downcast_rounding not in (None, "rtne"):
            raise InputError(f"the rounding {fp_downcast_rounding!r} is not supported")
        if bitcast and dtype.primitive_bitwidth != self.dtype.primitive_bitwidth:
            raise InputError(f"cannot take the bits of {self.dtype} as {dtype}")
        return (
            self
            if dtype == self.dtype
            else Tensor.of(dtype, self.shape, "reinterpret" if bitcast else "convert", self)
        )

    def __getitem__(self, index: Any) -> Tensor:
        return Tensor(self.value, self.dtype, indexed(self.shape, index))

    def __neg__(self) -> Tensor:
        return mapped("neg", self)

    def __pos__(self) -> Tensor:
        return self

    def __invert__(self) -> Tensor:
        return binary("xor", self, constant(1 if self.dtype.is_bool() else -1, self.dtype))

    def __gt__(self, other: Any) -> Tensor:
        return binary("lt", other, self)

    def __ge__(self, other: Any) -> Tensor:
        return binary("le", other, self)

    __add__, __radd__ = _operator("add"), _operator("add", is_reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", is_reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", is_reflected=True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", is_reflected=True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", is_reflected=True)
    __mod__, __rmod__ = _operator("rem"), _operator("rem", is_reflected=True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", is_reflected=True)
    __rshift__, __rrshift__ = _operator("shr"), _operator("shr", is_reflected=True)
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __xor__ = __rxor__ = _operator("xor")
    __lt__, __le__ = _operator("lt"), _operator("le")
    __eq__, __ne__ = _operator("eq"), _operator("ne")  # type: ignore[assignment]


Operand = Tensor | Number


def indexed(shape: Shape, index: Any) -> Shape:
    """The shape after `[:, None]`."""
    left, result = list(shape), []
    for each in index if isinstance(index, tuple) else (index,):
        if each is not None and not (isinstance(each, slice) and each == slice(None) and left):
            raise InputError(
                f"a tensor of the shape {list(shape)} takes only : for each dimension, and None, as indices"
            )
        result.append(1 if each is None else left.pop(0))
    return (*result, *left)


def constant(value: Number, dtype: DType) -> Tensor:
    if isinstance(value, Symbolic):
        return Tensor.of(type_of(value), (), "constant", formula_of(value)).to(dtype)
    if dtype.is_floating():
        return Tensor.of(dtype, (), "constant", repr(float(value)))
    whole = int(bool(value) if dtype.is_bool() else value)
    return Tensor.of(dtype, (), "constant", (whole + 2**63) % 2**64 - 2**63)


def type_of(value: Operand) -> DType:
    if isinstance(value, Tensor):
        return value.dtype
    if isinstance(value, Symbolic):
        return (
            dtypes.int1
            if isinstance(value.values[0], bool)
            else dtypes.int32
            if max(map(abs, value.values)) < 2**31
            else dtypes.int64
        )
    if not isinstance(value, (int, float)):
        raise InputError(f"expected a number or a tensor, not {value!r}")
    return dtypes.type_of_number(value)


def as_tensor(value: Operand, dtype: DType | None = None) -> Tensor:
    own = type_of(value)
    return value.to(dtype or own) if isinstance(value, Tensor) else constant(value, dtype or own)


def static(value: Any, what: str) -> Any:
    if isinstance(value, Tensor) and value.known is None:
        raise InputError(f"{what} must be a constexpr")
    return value.known if isinstance(value, Tensor) else value


def shape_of(extents: Sequence[Any]) -> Shape:
    """From a list of extents, or from the extents as arguments."""
    if len(extents) == 1 and isinstance(extents[0], (tuple, list)):
        extents = extents[0]
    shape = tuple(static(each, "an extent of a tile or an arange") for each in extents)
    if not all(isinstance(each, (int, Symbolic)) and min(values_of(each)) > 0 for each in shape):
        raise InputError(f"a shape has positive whole extents, and not {list(shape)}")
    return shape


def _common_extent(a: Whole, b: Whole) -> Whole | None:
    if is_unit(a) or is_unit(b) or values_of(a) == values_of(b):
        return b if is_unit(a) else a
    for each in (a, b):
        # They may agree, or broadcast, in some combinations of the knobs.
        if isinstance(each, Symbolic) and 1 in each.values:
            raise Split([value == 1 for value in each.values])
    return None


def common_shape(*shapes: Shape) -> Shape:
    result: Shape = ()
    for shape in shapes:
        rank = max(len(shape), len(result))
        extents = [
            _common_extent(a, b)
            for a, b in zip(
                (1,) * (rank - len(result)) + result, (1,) * (rank - len(shape)) + shape, strict=True
            )
        ]
        if any(each is None for each in extents):
            raise InputError(f"the shapes {list(result)} and {list(shape)} do not broadcast")
        result = tuple(each for each in extents if each is not None)
    return result


def is_same_shape(a: Shape, b: Shape) -> bool:
    return list(map(values_of, a)) == list(map(values_of, b))


def dimension_in_program(shape: Shape, axis: int) -> int:
    return sum(not is_unit(each) for each in shape[:axis])


def _viewed(x: Tensor, shape: Shape, places: Sequence[int]) -> Tensor:
    """`places` says where each dimension of `x` goes."""
    dimensions = [
        dimension_in_program(shape, place)
        for place, extent in zip(places, x.shape, strict=True)
        if not is_unit(extent)
    ]
    if dimensions == list(range(dimension_in_program(shape, len(shape)))):
        return Tensor(x.value, x.dtype, shape)
    return Tensor.of(x.dtype, shape, "view", x, *dimensions)


def broadcast(x: Tensor, shape: Shape) -> Tensor:
    if not is_same_shape(common_shape(x.shape, shape), shape):
        raise InputError(f"cannot broadcast {list(x.shape)} to {list(shape)}")
    return _viewed(x, shape, range(len(shape) - len(x.shape), len(shape)))


def permuted(x: Tensor, order: Sequence[int]) -> Tensor:
    if sorted(order) != list(range(len(x.shape))):
        raise InputError(f"{list(order)} is no order of the dimensions of {list(x.shape)}")
    return _viewed(
        x, tuple(x.shape[each] for each in order), [order.index(each) for each in range(len(order))]
    )


def elementwise(x: Tensor, shape: Shape) -> Tensor:
    """As an operand of an operation of this shape. A scalar may stay one."""
    common_shape(x.shape, shape)
    return x if all(map(is_unit, x.shape)) else broadcast(x, shape)


def mapped(name: str, *operands: Tensor, dtype: DType | None = None) -> Tensor:
    shape = common_shape(*(each.shape for each in operands))
    return Tensor.of(
        dtype or operands[-1].dtype, shape, name, *[elementwise(each, shape) for each in operands]
    )


def promoted(a: Operand, b: Operand, *, divides: bool = False) -> tuple[Tensor, Tensor]:
    is_weak = (not isinstance(a, Tensor), not isinstance(b, Tensor))
    dtype = dtypes.common_type(type_of(a), type_of(b), is_weak=is_weak, divides=divides)
    for each in (a, b):
        if isinstance(each, int) and dtype.is_int() and not dtypes.holds(dtype, each):
            raise InputError(f"{each} does not fit {dtype}")
    return as_tensor(a, dtype), as_tensor(b, dtype)


_ON_TRUTHS = {"add": "xor", "sub": "xor", "mul": "and"}


def binary(name: str, first: Operand, second: Operand) -> Tensor:
    a, b = promoted(first, second, divides=name in ("truediv", "floordiv", "rem"))
    if a.dtype.is_floating() and name in ("floordiv", "and", "or", "xor", "shl", "shr"):
        raise InputError(f"this operator takes integers, and not {a.dtype}")
    if name == "truediv" and a.dtype.is_int():
        a, b = a.to(dtypes.float32), b.to(dtypes.float32)
    if a.dtype.is_bool():
        name = _ON_TRUTHS.get(name, name)
    return mapped(
        "div" if name.endswith("div") else name,
        a,
        b,
        dtype=dtypes.int1 if name in ("lt", "le", "eq", "ne") else None,
    )


def iota(extent: Whole) -> Tensor:
    return (
        Tensor(constant(0, dtypes.int32).value, dtypes.int32, (1,))
        if is_unit(extent)
        else Tensor.of(dtypes.int32, (extent,), "iota")
    )


def along(vector: Tensor, axis: int, rank: int) -> Tensor:
    return vector[tuple(slice(None) if each == axis else None for each in range(rank))]
