"""The element types, and how an operation's operands agree on one. The rules are Triton's."""

from __future__ import annotations

from dataclasses import dataclass

from wsmodel._errors import InputError


@dataclass(frozen=True)
class DType:
    #: In Triton, and in a program file.
    name: str
    text: str
    primitive_bitwidth: int

    def __repr__(self) -> str:
        return self.name

    @property
    def element_ty(self) -> DType:
        return self

    @property
    def scalar(self) -> DType:
        return self

    @property
    def itemsize(self) -> int:
        return max(1, self.primitive_bitwidth // 8)

    def is_int(self) -> bool:
        return "int" in self.name

    def is_floating(self) -> bool:
        return not self.is_int()

    def is_int_signed(self) -> bool:
        return self.name.startswith("int") and not self.is_bool()

    def is_bool(self) -> bool:
        return self.primitive_bitwidth == 1

    def is_fp8(self) -> bool:
        return self.name.startswith("fp8")

    def is_fp16(self) -> bool:
        return self == float16

    def is_bf16(self) -> bool:
        return self == bfloat16

    def is_fp32(self) -> bool:
        return self == float32

    def is_fp64(self) -> bool:
        return self == float64

    def is_ptr(self) -> bool:
        return False


@dataclass(frozen=True)
class PointerType:
    element_ty: DType

    def is_ptr(self) -> bool:
        return True


int1 = DType("int1", "i1", 1)
int8, int16, int32, int64 = (DType(f"int{bits}", f"i{bits}", bits) for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (DType(f"uint{bits}", f"u{bits}", bits) for bits in (8, 16, 32, 64))
float8e4nv, float8e5 = DType("fp8e4nv", "e4m3", 8), DType("fp8e5", "e5m2", 8)
bfloat16 = DType("bf16", "bf16", 16)
float16, float32, float64 = (DType(f"fp{bits}", f"fp{bits}", bits) for bits in (16, 32, 64))

_INTEGERS = (int8, int16, int32, int64, uint8, uint16, uint32, uint64)
BY_TRITONS_NAME = {
    each.name: each for each in (int1, *_INTEGERS, float8e4nv, float8e5, bfloat16, float16, float32, float64)
}
#: By the name that NumPy and PyTorch both have for it.
BY_ARRAYS_NAME = {each.name: each for each in _INTEGERS} | {
    "bool": int1,
    "float8_e4m3fn": float8e4nv,
    "float8_e5m2": float8e5,
    "bfloat16": bfloat16,
    "float16": float16,
    "float32": float32,
    "float64": float64,
}


def holds(dtype: DType, value: int) -> bool:
    bits = dtype.primitive_bitwidth
    return -(1 << bits - 1) <= value < 1 << bits - 1 if dtype.is_int_signed() else 0 <= value < 1 << bits


def type_of_number(value: float) -> DType:
    if isinstance(value, bool):
        return int1
    if isinstance(value, float):
        is_too_wide = 0 < abs(value) < 2.0**-126 or (2 - 2.0**-23) * 2.0**127 < abs(value) < float("inf")
        return float64 if is_too_wide else float32
    for dtype in (int32, uint32, int64, uint64):
        if holds(dtype, value):
            return dtype
    raise InputError(f"{value} fits no integer type")


def _kind(dtype: DType) -> int:
    return 0 if dtype.is_bool() else 1 if dtype.is_int() else 2


def common_type(
    a: DType, b: DType, *, is_weak: tuple[bool, bool] = (False, False), divides: bool = False
) -> DType:
    """A Python number is weak: it takes the other operand's type, unless that is of a lower kind."""
    if is_weak[0] != is_weak[1]:
        weak, strong = (a, b) if is_weak[0] else (b, a)
        if _kind(weak) <= _kind(strong):
            a = b = strong
    for widest in (float64, float32):
        if widest in (a, b):
            return widest
    if float16 in (a, b) or bfloat16 in (a, b):
        narrow = float16 if float16 in (a, b) else bfloat16
        return float32 if divides or (narrow == bfloat16 and a != b) else narrow
    if a.is_fp8() and b.is_fp8():
        return a if a == b else float16
    if a.is_fp8() or b.is_fp8():
        raise InputError(f"{a} and {b} have no common type; convert one with .to()")
    if divides and a.is_int_signed() != b.is_int_signed():
        raise InputError(f"cannot divide {a} by {b}, as only one has a sign; convert one with .to()")
    return max(a, b, key=lambda each: (each.primitive_bitwidth, not each.is_int_signed()))
