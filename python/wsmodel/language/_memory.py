"""Loads and stores. Hints about caches and memory order change no result, and are not used."""

from collections.abc import Callable, Sequence

from wsmodel._capture.builder import builder
from wsmodel._capture.pointers import BlockPointer, Pointer, TensorDescriptor, padding_value
from wsmodel._capture.symbolic import Whole
from wsmodel._capture.tensor import Operand, Tensor, as_tensor, shape_of
from wsmodel._errors import InputError


def addressed(
    pointer: Pointer | BlockPointer, mask: Operand | None, checked: Sequence[int] | int
) -> tuple[Pointer, Operand | None]:
    if isinstance(pointer, BlockPointer):
        if mask is not None:
            raise InputError("a block pointer takes boundary_check, and no mask")
        return pointer.tensor.block(pointer.offsets, [checked] if isinstance(checked, int) else checked)
    if not isinstance(pointer, Pointer):
        raise InputError(f"expected a pointer, not {pointer!r}")
    return pointer, mask


def load(
    pointer: Pointer | BlockPointer,
    mask: Operand | None = None,
    other: Operand | None = None,
    boundary_check: Sequence[int] | int = (),
    padding_option: str = "",
    cache_modifier: str = "",
    eviction_policy: str = "",
    volatile: bool = False,
) -> Tensor:
    """Where the mask is off it gives `other`, or zero."""
    if volatile:
        raise InputError("a volatile load waits for another program, which may not be running")
    addresses, mask = addressed(pointer, mask, boundary_check)
    return addresses.load(mask, padding_value(padding_option) if other is None else other)


def store(
    pointer: Pointer | BlockPointer,
    value: Operand,
    mask: Operand | None = None,
    boundary_check: Sequence[int] | int = (),
    cache_modifier: str = "",
    eviction_policy: str = "",
) -> None:
    addresses, mask = addressed(pointer, mask, boundary_check)
    addresses.store(value, mask)


def _atomic(operation: str) -> Callable[..., Tensor]:
    def update(
        pointer: Pointer,
        val: Operand,
        mask: Operand | None = None,
        sem: str | None = None,
        scope: str | None = None,
    ) -> Tensor:
        """Where its result is used, it acquires and releases throughout the GPU."""
        addresses, mask = addressed(pointer, mask, ())
        return addresses.update(operation, val, mask)

    update.__name__ = update.__qualname__ = "atomic_" + operation.replace("exchange", "xchg")
    return update


atomic_add, atomic_min, atomic_max, atomic_and, atomic_or, atomic_xor, atomic_xchg = map(
    _atomic, ["add", "min", "max", "and", "or", "xor", "exchange"]
)


def debug_barrier() -> None:
    builder().write([], "barrier")


def make_tensor_descriptor(
    base: Pointer,
    shape: Sequence[Operand],
    strides: Sequence[Operand],
    block_shape: Sequence[Whole],
    padding_option: str = "zero",
) -> TensorDescriptor:
    return TensorDescriptor(
        base,
        tuple(map(as_tensor, shape)),
        tuple(map(as_tensor, strides)),
        shape_of(block_shape),
        padding_option,
    )


def load_tensor_descriptor(desc: TensorDescriptor, offsets: Sequence[Operand]) -> Tensor:
    return desc.load(offsets)


def store_tensor_descriptor(desc: TensorDescriptor, offsets: Sequence[Operand], value: Operand) -> None:
    desc.store(offsets, value)


def make_block_ptr(
    base: Pointer,
    shape: Sequence[Operand],
    strides: Sequence[Operand],
    offsets: Sequence[Operand],
    block_shape: Sequence[Whole],
    order: Sequence[int] = (),
) -> BlockPointer:
    return BlockPointer(
        make_tensor_descriptor(base, shape, strides, block_shape), tuple(map(as_tensor, offsets))
    )


def advance(base: BlockPointer, offsets: Sequence[Operand]) -> BlockPointer:
    return base.advance(offsets)
